"""A stored tensor as the core sees it: a view of elements, which may be packed."""

import math

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import NIBBLE, Element
from reaxis.files._errors import Unfit
from reaxis.files._tensors.stored import Tensor


def core_type(stored: Element, bits: int | None) -> _core.DType:
    """Return the type of the elements that move, which ``bits`` may pack into an integer type."""
    if stored.pickled:
        raise Unfit("a pickled array", "it is a pickled array of Python objects")
    if stored.bits == 6:
        raise Unfit("6-bit elements, whose packing is not specified")
    if stored.packs_several:
        raise Unfit(f"{stored} items, whose packing is not specified")
    if bits is None or stored.bits == bits:
        return stored.core
    if not stored.is_integer or stored.big_endian:
        raise Unfit(f"{stored} items, not packed integers")
    return NIBBLE


def per_item(stored: Element, bits: int | None) -> int:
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
    """Return the tensor's elements, from address 0 on."""
    shape, dtype = element_shape(tensor, bits), core_type(tensor.type, bits)
    if tensor.is_dense:
        return _core.View(0, shape, None, dtype, _core.Device())
    strides = tensor.strides or tuple(math.prod(shape[:axis]) for axis in range(len(shape)))
    if shape != tensor.shape:
        if tensor.fortran_order or strides[-1] != 1:
            order = "Fortran order" if tensor.fortran_order else f"strides {list(strides)}"
            raise ValueError(f"4-bit elements must be packed along a contiguous axis, not {order}")
        strides = (*(stride * per_item(tensor.type, bits) for stride in strides[:-1]), 1)
    width = 1 if dtype.bits == 4 else dtype.bits // 8
    return _core.View(0, shape, tuple(width * each for each in strides), dtype, _core.Device())


def permuted_view(view: _core.View, axes: Dims | None) -> _core.View:
    """Return the same elements with their axes in another order."""
    if axes is None:
        return view
    shape, strides = (_core.permuted_shape(dims, axes) for dims in (view.shape, view.strides))
    return _core.View(view.address, shape, strides, view.dtype, view.device)
