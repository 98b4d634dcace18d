"""The rarer forms of the arguments of NumPy's verbs, in the forms that the binding takes."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from reaxis._backends import library_of
from reaxis._backends.meaning import is_kept
from reaxis._backends.numpy import NumPyLibrary, as_numpy
from reaxis._elements import Element, as_element
from reaxis._tracing.symbols import is_symbol


def as_array(x: Any) -> Any:
    """Return lists and numbers as NumPy's arrays, and anything else as it is."""
    return np.asarray(x) if isinstance(x, list | tuple | range | int | float | complex) else x


def is_one_number(value: Any) -> bool:
    return bool(getattr(value, "ndim", None) == 0 or not hasattr(value, "__iter__"))


def _is_tensor(x: Any) -> bool:
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def _described(x: Any, name: str = "x") -> tuple[int, Element]:
    """Return the rank and the element type of any array."""
    library = library_of(x, name)
    if _is_tensor(x) or library.is_opaque(x):
        return x.ndim, library.primitives().element_of(x, name)
    operand = library.read(x, name, 0)
    return len(operand.view.shape), operand.element


def promoted(arrays: Any, out: Any, dtype: Any, casting: Any) -> tuple[list[Any], Any]:
    """Return the arrays of a join, and the type that their library would give its result."""
    if not hasattr(arrays, "__getitem__") or isinstance(arrays, dict):
        raise TypeError(f"arrays must be a sequence of arrays, not {type(arrays).__name__}")
    arrays = [as_array(array) for array in arrays]
    if not arrays:
        raise ValueError("arrays is empty, so there is nothing to join")
    if dtype is None and out is not None:
        dtype = getattr(out, "dtype", None) or _described(out, "out")[1]
    if all(map(_is_tensor, arrays)):
        common = functools.reduce(sys.modules["torch"].promote_types, (x.dtype for x in arrays))
        return arrays, common if dtype is None else dtype
    types = [
        x.dtype if type(x) is np.ndarray else _described(x, f"arrays[{i}]")[1].numpy_dtype()
        for i, x in enumerate(arrays)
    ]
    is_jax = isinstance(arrays[0], getattr(sys.modules.get("jax"), "Array", ()))
    if dtype is None:
        dtype = (sys.modules["jax.numpy"] if is_jax else np).result_type(*types)
    elif not isinstance(dtype, np.dtype):
        dtype = as_element(dtype).numpy_dtype()
    for own in set(types):
        if dtype.kind != "V" and not np.can_cast(own, dtype, casting or "same_kind"):
            raise TypeError(
                f"{own} cannot be cast to {dtype} by the rule {casting or 'same_kind'!r}"
            )
    if dtype.kind in "SUMm":  # only NumPy casts to strings and times
        arrays = [x.astype(dtype, copy=False) if type(x) is np.ndarray else x for x in arrays]
    return arrays, dtype


def as_pairs(widths: Any, x: Any) -> Sequence[Sequence[Any]]:
    """Return a pair of widths for each axis."""
    rank = _described(x)[0]
    if isinstance(widths, dict):
        pairs = [(0, 0)] * rank
        for axis, width in widths.items():
            pairs[axis] = (width, width) if is_one_number(width) else tuple(width)
        return pairs
    if is_one_number(widths):
        return [(widths, widths)] * rank
    if isinstance(widths, list | tuple) and any(map(is_symbol, widths)) and len(widths) <= 2:
        return [(widths[0], widths[-1])] * rank
    if (
        isinstance(widths, list | tuple)
        and len(widths) == rank
        and all(isinstance(p, list | tuple) and len(p) == 2 for p in widths)
    ):
        return widths
    return np.broadcast_to(np.asarray(widths), (rank, 2)).tolist()  # type: ignore[no-any-return]


def as_constants(values: Any, x: Any, dtype: Any) -> Any:
    """Return one value, or a pair for each axis, as NumPy would assign them; ``None`` for zeros."""
    rank, element = _described(x)
    element = element if dtype is None else as_element(dtype)
    if values is None and _is_tensor(x):
        return None
    given = np.asarray(0 if values is None else values)
    # NumPy may not know the small floats, and reaxis casts to them.
    is_small_float = element.name == "bfloat16" or (element.kind, element.bits) == ("float", 8)
    constants = np.empty(
        (rank, 2) if given.size != 1 else (), "f8" if is_small_float else element.numpy_dtype()
    )
    constants[...] = given if given.size != 1 else given.ravel()[0]
    return constants if any(constants.tobytes()) else None


def with_constants(padded: Any, constants: Any, widths: Any, x: Any, out: Any) -> Any:
    """Return a traced array that has zeros round it, with the constants in their place."""
    words, result = library_of(padded, "x").primitives(), padded
    element = words.element_of(padded, "x")
    pairs = np.broadcast_to(constants, (padded.ndim, 2)).tolist()
    for axis, ((before, _), pair) in enumerate(zip(as_pairs(widths, x), pairs, strict=True)):
        positions = words.arange(padded.shape[axis], padded) - before
        positions = words.reshape(positions, (-1,) + (1,) * (padded.ndim - 1 - axis))
        for border, value in zip((positions < 0, positions >= x.shape[axis]), pair, strict=True):
            result = words.namespace.where(border, words.as_array(value, element, padded), result)
    return result if out is None else words.assign(out, result)


def as_dense(x: Any, dtype: Any, is_fortran: bool) -> tuple[Any, bool]:
    """Return ``x`` with an axis at least, and whether it has that order and type already."""
    x = as_array(x)
    if isinstance(library_of(x, "x"), NumPyLibrary) and not is_kept(type(x)):
        x = as_numpy(x, "x")
    rank, element = _described(x)
    if rank == 0 and hasattr(x, "reshape"):
        x = x.reshape(1)
    if _is_tensor(x):
        is_dense = (transposed(x) if is_fortran else x).is_contiguous()
    elif hasattr(x, "flags"):
        is_dense = x.flags.f_contiguous if is_fortran else x.flags.c_contiguous
    else:  # JAX's arrays show no order
        is_dense = isinstance(x, getattr(sys.modules.get("jax"), "Array", ()))
    return x, is_dense and (dtype is None or as_element(dtype) == element)


def transposed(x: Any) -> Any:
    """Return a view with the axes reversed."""
    return x.permute(tuple(range(x.ndim))[::-1]) if _is_tensor(x) else x.T
