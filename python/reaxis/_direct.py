"""Runs an operation on the arrays' own memory: borrows the input, checks or makes the result."""

from typing import Any

from reaxis import _checks, _core, _packed
from reaxis._arguments import as_threads
from reaxis._arrays import Library, Operand, as_device, library_of
from reaxis._arrays.devices import as_stream
from reaxis._arrays.records import Spans
from reaxis._operations import Operation, Request


def run(operation: Operation, x: Any, library: Library, request: Request) -> Any:
    """Return ``request.out``, or a new array of ``x``'s kind, that holds the result."""
    out, first = request.out, x[0] if request.joins else x
    out_library = library if out is None else library_of(out, "out")
    threads = as_threads(request.threads)
    source_device = library.device_of(first)
    device = _result_device(source_device, out_library, request)
    if request.stream is not None:
        stream = as_stream(request.stream)
    elif not source_device.is_cpu:
        stream = library.current_stream(source_device)
    else:
        stream = 0 if device.is_cpu else out_library.current_stream(device)
    sources = [library.read(array, name, stream) for name, array in request.named(x)]
    types = _checks.settle_types([operand.element for operand in sources], request)
    source = _checks.moved_source([operand.view for operand in sources], types, request)
    shapes = _checks.result_shapes(operation, source, types, request)

    if out is None:
        results = [library.empty(shape, types.result, device, stream) for shape in shapes]
    else:
        results = [written := out_library.write_fields(out, "out", stream)]
        _checks.check_out(written.element, written.view.shape, shapes[0], types, request)
        written.view.check_destination("out")
    if request.splits:
        result: Any = [operand.view for operand in results]
    else:
        result = _packed.as_nibbles(results[0].view, "out") if types.is_packed else results[0].view
    arithmetic = None if types.arithmetic is None else types.arithmetic.for_core(source, result)
    options = _core.Options(threads, arithmetic, stream)
    if out is not None and written.element.spans is not None:
        staged = out_library.empty(shapes[0], types.result, device, stream)
        operation.run(source, staged.view, options)
        _copy_spans(staged, written, written.element.spans, options)
    else:
        operation.run(source, result, options)
        if sources[0].owner is x and not (types.is_packed or request.splits):
            _core.teach_shortcut(operation, x, results[0].owner, source, result, options)
    if out is not None:
        out_library.note_written(out)
        return out
    finished = [library.finish(operand, first, stream) for operand in results]
    return finished if request.splits else finished[0]


def _copy_spans(source: Operand, out: Operand, spans: Spans, options: _core.Options) -> None:
    """Assign records as NumPy does, leaving the gaps between their fields alone."""
    unmoved = _core.Permutation(tuple(range(len(out.view.shape))))
    for first, end in spans:
        dtype = _core.DType("", 8 * (end - first))
        src, dst = (
            _core.View(view.address + first, view.shape, view.strides, dtype, view.device)
            for view in (source.view, out.view)
        )
        unmoved.run(src, dst, options)


def _result_device(source: _core.Device, out_library: Library, request: Request) -> _core.Device:
    asked = None if request.device is None else as_device(request.device)
    if request.out is None:
        return source if asked is None else asked
    actual = out_library.device_of(request.out)
    if asked is not None and asked != actual:
        raise ValueError(f"device is {asked}, but out is on {actual}")
    return actual
