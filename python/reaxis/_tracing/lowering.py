"""Has an array library do an operation with its own functions, where the memory is not ours.

A tracer then sees all of it, and what it records needs no reaxis.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._backends import Library, Primitives, library_of
from reaxis._elements import as_element
from reaxis._tracing import formula
from reaxis._tracing.symbols import Shape, examples, have_examples

# The name of a method of `Primitives`, and its arguments after the array.
Step: TypeAlias = tuple[Any, ...]


def run(call: _core.Call, x: Any) -> Any:
    """Return what the call gives. Shapes are checked on the tracer's example, if it has one."""
    named = [(f"x[{i}]", item) for i, item in enumerate(x)] if call.takes_list else [("x", x)]
    library, named = _settle_library(call, named)
    words, out = library.primitives(), call.out
    arrays = [array for _, array in named]
    elements = [words.element_of(array, name) for name, array in named]
    checked = _core.TracedCall(call, elements)
    if all(map(have_examples, [call.symbols, *(array.shape for array in arrays)])):
        checked.check_shapes([examples(array.shape) for array in arrays])

    result, terms = checked.result, call.terms
    if checked.is_packed:
        arrays = [formula.to_nibbles(words, array) for array in arrays]
    elif call.casts_as_numpy and len(set(elements)) > 1:
        arrays = [words.cast(array, result) for array in arrays]
    elif len(set(elements)) > 1:
        # Every cast is exact in the type that the formula computes in.
        common = formula.common_type(words, elements, result, terms)
        arrays = [formula.cast(words, a, e, common) for a, e in zip(arrays, elements, strict=True)]
        elements = [common]
    shapes = [tuple(array.shape) for array in arrays]
    steps = checked.steps(shapes)
    if steps is None:
        steps = _gather(call.operation, shapes[0], checked.moved)
    moved = follow(steps, arrays if call.takes_list else arrays[0], words)

    if out is not None:
        wanted = list(examples(moved.shape))
        if checked.is_packed:
            wanted[-1] //= 2 * result.itemsize
        checked.check_out(words.element_of(out, "out"), examples(out.shape), tuple(wanted))

    def finish(y: Any) -> Any:
        if call.device is not None:
            y = words.to_device(y, call.device)
        if checked.is_packed:
            return formula.from_nibbles(words, y, result)
        if call.casts_as_numpy:
            return words.cast(y, result)
        if terms is None:
            return formula.cast(words, y, elements[0], result)
        return formula.evaluate(words, terms, y, elements[0], result, out, checked.channels(shapes))

    if call.operation.splits:
        return list(map(finish, moved))
    return finish(moved) if out is None else words.assign(out, finish(moved))


def follow(steps: list[Step], x: Any, words: Primitives | None = None) -> Any:
    """Return what the steps make of ``x``; by default in the words of its library."""
    words = words or library_of(x, "x").primitives()
    for name, *arguments in steps:
        x = getattr(words, name)(x, *arguments)
    return x


def _settle_library(
    call: _core.Call, named: list[tuple[str, Any]]
) -> tuple[Library, list[tuple[str, Any]]]:
    """Return the library that does the work, and the arrays as it takes them."""
    where = f"where {call.name} is traced, or left to the array's own library"
    if call.has_stream:
        raise ValueError(f"stream cannot be used {where}")
    library = library_of(named[0][1], "x")
    if call.out is None or (writer := library_of(call.out, "out")) is library:
        return library, named
    if not writer.is_opaque(call.out) or any(library.is_opaque(array) for _, array in named):
        raise TypeError(f"out must be of the same library as x {where}")
    # Arrays in host memory become constants of the library that alone can write `out`.
    adopted = []
    for name, array in named:
        operand = library.read(array, name, 0)
        if not isinstance(operand.owner, np.ndarray):
            raise TypeError(f"out is traced, so {name} must be of its library, or from NumPy")
        constant = writer.primitives().as_array(operand.owner.copy(), operand.element, call.out)
        adopted.append((name, constant))
    return writer, adopted


def _gather(operation: _core.Operation, shape: Shape, dtype: _core.DType) -> list[Step]:
    """Any operation at all, for one shape: run it on the positions of the elements."""
    if not have_examples(shape):
        raise ValueError(f"this change of layout needs a fixed shape under a tracer, not {shape}")
    shape = tuple(map(int, shape))
    count = math.prod(shape)
    index = as_element("int32" if count < 2**31 - 1 else "int64")
    # Padding is written as 0, so the elements count from 1.
    positions = np.arange(1, count + 1, dtype=index.name).reshape(shape)
    table = np.empty(operation.result_shape(shape, dtype), index.name)
    operation.run(_core.numpy_view(positions, index.core), _core.numpy_view(table, index.core))
    table = (table - 1) % (count + 1)
    return [("reshape", (count,)), ("pad", (0,), (1,)), ("take", table)]
