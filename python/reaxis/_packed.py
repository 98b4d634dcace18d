"""Integer arrays that hold 4-bit elements along their last axis, lowest nibble first."""

import re
from typing import Final

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims, as_int
from reaxis._arrays import Element

NIBBLE: Final = _core.DType("", 4)

# PyTorch's own pair of 4-bit floats is packed in the same way.
_CONTAINERS = re.compile(r"u?int(8|16|32|64)|float4_e2m1fn_x2")


class _GatheredView(_core.View):
    """A dense copy of a view, which owns its memory."""

    def __init__(self, view: _core.View) -> None:
        self._memory = np.empty(view.dense_bytes, np.uint8)
        dense = _core.View(self._memory.ctypes.data, view.shape, None, view.dtype, view.device)
        _core.permute(view, dense, tuple(range(len(view.shape))), _core.Options(0, None, 0))
        super().__init__(dense.address, _unpacked_shape(view), None, NIBBLE, view.device)


def is_packed(bits: int | None, source: Element, result: Element) -> bool:
    """Check the ``bits`` option against the element types."""
    if bits is None:
        return False
    if as_int(bits, "bits") != 4:
        raise ValueError(f"bits must be 4 or None, not {bits}")
    for element in (source, result):
        if not _CONTAINERS.fullmatch(element.name):
            raise TypeError(
                f"bits=4 needs little-endian integers that the elements are packed in, such as "
                f"uint8 or int32, not dtype {element}"
            )
    return True


def as_nibbles(view: _core.View, name: str) -> _core.View:
    """Return the same memory as 4-bit elements; ``name`` is ``"x"`` or ``"out"``.

    Where the items of the last axis are not adjacent, no stride leads from nibble to nibble. Such
    an ``x`` is first gathered, still packed.
    """
    if not view.shape:
        raise ValueError(f"bits=4 packs along the last axis, but {name} has rank 0")
    itemsize = view.dtype.bits // 8
    if view.strides[-1] != itemsize and view.shape[-1] > 1 and view.dense_bytes > 0:
        if name == "x" and view.device.is_cpu:
            return _GatheredView(view)
        raise ValueError(
            f"with bits=4 the last axis of {name} must be contiguous, but its items of "
            f"{itemsize} bytes are {view.strides[-1]} bytes apart"
        )
    strides = (*(2 * stride for stride in view.strides[:-1]), 1)
    return _core.View(view.address, _unpacked_shape(view), strides, NIBBLE, view.device)


def packed_shape(shape: Dims, element: Element) -> Dims:
    """Return the shape of the array that holds 4-bit elements of this shape."""
    per_item = 2 * element.itemsize
    if not shape or shape[-1] % per_item != 0:
        raise ValueError(
            f"the result has shape {shape} in 4-bit elements, and its last axis does not fill "
            f"whole items of {element}, which hold {per_item} each"
        )
    return (*shape[:-1], shape[-1] // per_item)


def _unpacked_shape(view: _core.View) -> Dims:
    return (*view.shape[:-1], view.shape[-1] * (view.dtype.bits // 4))
