"""A stored tensor as the core sees it: a view of elements, which may be packed."""

import re

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._packed import NIBBLE
from reaxis.files._errors import Unfit
from reaxis.files._stored import StoredType, Tensor


def core_type(stored: StoredType, bits: int | None) -> _core.DType:
    """Return the type of the elements that move, which ``bits`` may pack into an integer type."""
    if stored.pickled:
        raise Unfit("a pickled array", "it is a pickled array of Python objects")
    if stored.bits == 6:
        raise Unfit("6-bit elements, whose packing is not specified")
    if bits is None or stored.bits == bits:
        return stored.core
    if not re.fullmatch(r"u?int\d+", str(stored)):
        raise Unfit(f"{stored} items, not packed integers")
    return NIBBLE


def per_item(stored: StoredType, bits: int | None) -> int:
    """Return how many elements one stored item holds."""
    return 1 if bits is None else stored.bits // bits


def element_shape(tensor: Tensor, bits: int | None) -> Dims:
    """Return the shape in elements, where each item along the last axis may hold several."""
    if per_item(tensor.type, bits) == 1:
        return tensor.shape
    if not tensor.shape:
        raise Unfit("rank 0")
    return (*tensor.shape[:-1], tensor.shape[-1] * per_item(tensor.type, bits))


def view_of(tensor: Tensor, bits: int | None) -> _core.View:
    """Return the tensor's elements, with its offset for an address."""
    shape, dtype = element_shape(tensor, bits), core_type(tensor.type, bits)
    if not tensor.fortran_order:
        return _core.View(tensor.offset, shape, None, dtype, _core.Device())
    if shape != tensor.shape:
        raise ValueError("4-bit elements must be packed along a contiguous axis, not Fortran order")
    stored = _core.View(tensor.offset, shape[::-1], None, dtype, _core.Device())
    return permuted_view(stored, _core.reversed_axes(len(shape)))


def permuted_view(view: _core.View, axes: Dims | None) -> _core.View:
    """Return the same elements with their axes in another order."""
    if axes is None:
        return view
    shape, strides = (_core.permuted_shape(dims, axes) for dims in (view.shape, view.strides))
    return _core.View(view.address, shape, strides, view.dtype, view.device)
