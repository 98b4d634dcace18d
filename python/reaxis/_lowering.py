"""Has an array library do an operation with its own functions, where the memory is not ours.

A tracer then sees all of it, and what it records needs no reaxis.
"""

import math
from typing import Any

import numpy as np

from reaxis import _checks, _core, _formula
from reaxis._arguments import as_threads
from reaxis._arrays import Library, Vocabulary, as_element, describe, library_of
from reaxis._operations import Operation, Request
from reaxis._steps import Step
from reaxis._symbols import Shape, examples, have_examples


def run(operation: Operation, x: Any, library: Library, request: Request) -> Any:
    """As `_direct.run`. Shapes are checked on the example that the tracer has, if it has one."""
    words, out = library.vocabulary(), request.out
    _check_options(library, request)
    named = request.named(x)
    arrays = [array for _, array in named]
    elements = [words.element_of(array, name) for name, array in named]
    types = _checks.settle_types(elements, request)
    views = [describe(examples(a.shape), e) for a, e in zip(arrays, elements, strict=True)]
    source = _checks.moved_source(views, types, request)
    if all(map(have_examples, [request.symbols, *(array.shape for array in arrays)])):
        shapes = _checks.result_shapes(operation, source, types, request)
        if types.arithmetic is not None and not request.splits:
            types.arithmetic.for_core(source, describe(shapes[0], types.result))

    if types.is_packed:
        arrays = [_formula.to_nibbles(words, array) for array in arrays]
    elif len(set(elements)) > 1:
        # Every cast is exact in the type that the formula computes in.
        common = _formula.common_type(words, elements, types)
        arrays = [_formula.cast(words, a, e, common) for a, e in zip(arrays, elements, strict=True)]
        elements = [common]
    shape: Any = [tuple(a.shape) for a in arrays] if request.joins else tuple(arrays[0].shape)
    steps = operation.steps(shape, types.moved)
    if steps is None:
        steps = _gather(operation, shape, types.moved)
    moved = follow(words, steps, arrays if request.joins else arrays[0])

    if out is not None:
        result_shape = list(examples(moved.shape))
        if types.is_packed:
            result_shape[-1] //= 2 * types.result.itemsize
        out_element = words.element_of(out, "out")
        _checks.check_out(out_element, examples(out.shape), tuple(result_shape), types, request)

    def finish(y: Any) -> Any:
        if request.device is not None:
            y = words.to_device(y, request.device)
        if types.is_packed:
            return _formula.from_nibbles(words, y, types.result)
        if types.arithmetic is None:
            return y
        return _formula.evaluate(words, types.arithmetic, y, elements[0], types.result, out, shape)

    if request.splits:
        return list(map(finish, moved))
    return finish(moved) if out is None else words.assign(out, finish(moved))


def adopt(x: Any, library: Library, out_library: Library, request: Request) -> Any:
    """Return arrays in host memory as constants of the library that alone can write ``out``."""
    adopted = []
    for name, array in request.named(x):
        operand = library.read(array, name, 0)
        if not isinstance(operand.owner, np.ndarray):
            raise TypeError(f"out is traced, so {name} must be of its library, or from NumPy")
        values = operand.owner.copy()
        adopted.append(out_library.vocabulary().as_array(values, operand.element, request.out))
    return adopted if request.joins else adopted[0]


def follow(words: Vocabulary, steps: list[Step], x: Any) -> Any:
    """Return what the steps make of ``x``."""
    for name, argument in steps:
        x = getattr(words, name)(x) if argument is None else getattr(words, name)(x, argument)
    return x


def _check_options(library: Library, request: Request) -> None:
    as_threads(request.threads)
    where = f"where {request.name} is traced, or left to the array's own library"
    if request.stream is not None:
        raise ValueError(f"stream cannot be used {where}")
    if request.out is not None and library_of(request.out, "out") is not library:
        raise TypeError(f"out must be of the same library as x {where}")


def _gather(operation: Operation, shape: Shape, dtype: _core.DType) -> list[Step]:
    """Any operation at all, for one shape: run it on the positions of the elements."""
    if not have_examples(shape):
        raise ValueError(f"this change of layout needs a fixed shape under a tracer, not {shape}")
    shape = tuple(map(int, shape))
    count = math.prod(shape)
    index = as_element("int32" if count < 2**31 - 1 else "int64")
    # Padding is written as 0, so the elements count from 1.
    positions = np.arange(1, count + 1, dtype=index.name).reshape(shape)
    result_shape = operation.result_shape(_core.View(0, shape, None, dtype, _core.Device()), dtype)
    table = np.empty(result_shape, index.name)
    source, result = (_core.numpy_view(array, index.core) for array in (positions, table))
    operation.run(source, result, _core.Options(0, None, 0))
    table = (table - 1) % (count + 1)
    return [("reshape", (count,)), ("pad", (1,)), ("take", table)]
