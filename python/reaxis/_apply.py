"""Runs an operation on any kind of array: borrows the input, checks or makes the result."""

from dataclasses import dataclass
from typing import Any, Protocol

from reaxis import _autograd, _core, _packed
from reaxis._arguments import Dims, as_threads
from reaxis._arithmetic import CAST_ONLY, Arithmetic
from reaxis._arrays import Element, Library, Operand, as_device, as_element, library_of
from reaxis._arrays.devices import as_stream
from reaxis._arrays.records import Spans


class Operation(Protocol):
    """A rearrangement of elements. Its shapes count 4-bit elements where the data is packed."""

    def result_shape(self, source: _core.View, dtype: _core.DType) -> Dims:
        """Check the source, and return the shape of a result of type ``dtype``."""

    def run(self, source: _core.View, result: _core.View, options: _core.Options) -> None:
        """Move the data."""

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Operation":
        """Return the operation that takes the result's gradient to the source's."""


@dataclass(slots=True)
class Request:
    """The options that all array functions share, as the caller gave them."""

    out: Any = None
    threads: int | None = None
    stream: Any = None
    dtype: Any = None
    device: Any = None
    bits: int | None = None
    arithmetic: Arithmetic | None = None
    # The element type that x must have, where a plan has fixed it.
    source_dtype: Element | None = None


def apply(operation: Operation, x: Any, request: Request) -> Any:
    """Return ``request.out``, or a new array of ``x``'s kind, that holds the result."""
    library = library_of(x, "x")
    out = request.out
    out_library = library if out is None else library_of(out, "out")
    tracked = library.tracks_gradient(x)
    if out is not None and (tracked or out_library.tracks_gradient(out)):
        raise ValueError("out cannot be used where x or out requires grad; leave it out, or detach")
    if tracked:
        return _autograd.apply_tracked(operation, x, request)

    threads = as_threads(request.threads)
    source_device = library.device_of(x)
    device = _result_device(source_device, out_library, request)
    if request.stream is not None:
        stream = as_stream(request.stream)
    elif not source_device.is_cpu:
        stream = library.current_stream(source_device)
    else:
        stream = 0 if device.is_cpu else out_library.current_stream(device)
    source = library.read(x, "x", stream)
    if request.source_dtype is not None and request.source_dtype.name != source.element.name:
        raise TypeError(
            f"x has dtype {source.element}, but the plan was made for {request.source_dtype}"
        )
    element = source.element if request.dtype is None else as_element(request.dtype)
    wanted = request.arithmetic or (None if element.name == source.element.name else CAST_ONLY)

    bits = _packed.implied_bits(source.element) if request.bits is None else request.bits
    packed = bits is not None and _packed.is_packed(bits, source.element, element)
    source_view = _packed.as_nibbles(source.view, "x") if packed else source.view
    shape = operation.result_shape(source_view, source_view.dtype if packed else element.core)
    arithmetic = None
    if wanted is not None:
        if packed:
            raise TypeError("4-bit elements can be moved, but neither cast nor scaled")
        if wanted.beta != 0 and out is None:
            raise ValueError(f"beta is {wanted.beta}, which needs an out to add to")
        arithmetic = wanted.checked(source.element, element)
    if packed:
        shape = _packed.packed_shape(shape, element)

    if out is None:
        result = library.empty(shape, element, device, stream)
    else:
        result = out_library.write_fields(out, "out", stream)
        _check_out(result, shape, element, request)
    result_view = _packed.as_nibbles(result.view, "out") if packed else result.view
    if wanted is not None and (wanted.scale or wanted.offset):
        arithmetic = wanted.with_channels(result_view)
    options = _core.Options(threads, arithmetic, stream)
    if out is not None and result.element.spans is not None:
        staged = out_library.empty(shape, element, device, stream)
        operation.run(source_view, staged.view, options)
        _copy_spans(staged.view, result_view, result.element.spans, options)
    else:
        operation.run(source_view, result_view, options)
        if source.owner is x and not packed:
            _core.teach_shortcut(operation, x, result.owner, source_view, result_view, options)
    if out is None:
        return library.finish(result, x, stream)
    out_library.note_written(out)
    return out


def _copy_spans(source: _core.View, out: _core.View, spans: Spans, options: _core.Options) -> None:
    """Assign records as NumPy does, leaving the gaps between their fields alone."""
    unmoved = _core.Permutation(tuple(range(len(out.shape))))
    for first, end in spans:
        dtype = _core.DType("", 8 * (end - first))
        src, dst = (
            _core.View(view.address + first, view.shape, view.strides, dtype, view.device)
            for view in (source, out)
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


def _check_out(out: Operand, shape: Dims, element: Element, request: Request) -> None:
    if out.element.name != element.name:
        hint = "; a cast must be asked for with dtype" if request.dtype is None else ""
        raise TypeError(f"out has dtype {out.element}, but the result has dtype {element}{hint}")
    if out.view.shape != shape:
        raise ValueError(f"out has shape {out.view.shape}, but the result has shape {shape}")
    out.view.check_destination("out")
