"""``reaxis.permute_inplace``."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from reaxis import _core, _packed
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_threads
from reaxis._arrays import Library, Operand, as_element, describe, library_of
from reaxis._arrays.subclasses import is_kept
from reaxis._arrays.torch_arrays import TorchLibrary


def permute_inplace(x: Any, axes: DimsLike | None = None, *, threads: int | None = None) -> Any:
    """Reorder the axes of ``x`` within its own memory, and return that memory with the new shape.

    ``x`` and its other views keep their old shapes over the moved data, so use only the result.

    Args:
        x: A writable CPU array whose elements fill their memory without gaps, in C, Fortran or any
            other order.
        axes: As for `permute`.
        threads: The most threads to use; by default `num_threads`.

    Raises:
        ValueError, TypeError, MemoryError: The data is then untouched.
    """
    library = library_of(x, "x")
    library.check_untraced("permute_inplace")
    if library.tracks_gradient(x):
        raise ValueError("x requires grad, and cannot be permuted in place; use permute, or detach")
    if not (device := library.device_of(x)).is_cpu:
        raise ValueError(f"x is on {device}, but only a CPU array can be permuted in place")
    operand = library.write(x, "x", 0)
    order = as_axes(axes, len(operand.view.shape))
    _packed.check_whole_items(operand.element, order, "x")
    shape = _core.permuted_shape(operand.view.shape, order)
    # Made first, so that nothing can fail once the data has moved.
    result = _reshaped(library, x, operand, shape)
    _core.permute_inplace(operand.view, order, as_threads(threads))
    library.note_written(x)
    return result


def inplace_scratch_bytes(
    shape: DimsLike, axes: DimsLike | None, dtype: Any, *, threads: int | None = None
) -> int:
    """Return the scratch memory that `permute_inplace` takes for a C-ordered array."""
    view = describe(as_dims(shape, "shape"), as_element(dtype))
    return _core.inplace_scratch_bytes(view, as_axes(axes, len(view.shape)), as_threads(threads))


def _reshaped(library: Library, x: Any, operand: Operand, shape: Dims) -> Any:
    """Return the memory of a dense array as a C-ordered one; for any other array, ``None``."""
    strides = operand.view.strides
    slowest_first = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    if isinstance(library, TorchLibrary):
        tensor = x.permute(slowest_first)
        return tensor.view(shape) if tensor.is_contiguous() else None
    array = x if isinstance(x, np.ndarray) else _as_numpy(operand)
    if not isinstance(array, np.memmap) and not is_kept(type(array)):  # a memmap has its flush()
        array = np.asarray(array)
    array = array.transpose(slowest_first)
    return array.reshape(shape) if array.flags.c_contiguous else None


def _as_numpy(operand: Operand) -> Any:
    """Return the very memory that was borrowed: a second export may be a copy, or read-only."""
    view = operand.view
    interface = {
        "version": 3,
        "data": (view.address, False),
        "shape": view.shape,
        "strides": view.strides,
        "typestr": f"|V{operand.element.itemsize}",
    }
    holder = SimpleNamespace(__array_interface__=interface, owner=operand.owner)
    return np.asarray(holder).view(operand.element.numpy_dtype())
