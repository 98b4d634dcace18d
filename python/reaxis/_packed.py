"""Integer arrays that hold 4-bit elements along their last axis, lowest nibble first."""

import re
from typing import Final

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims, as_int
from reaxis._arrays import Element

NIBBLE: Final = _core.DType("", 4)

# PyTorch's types that hold several elements in each byte, and the bits of one element.
PACKED_TYPES: Final = {"float4_e2m1fn_x2": 4, "bits4x2": 4, "bits2x4": 2, "bits1x8": 1}

_INTEGERS = re.compile(r"u?int(8|16|32|64)")


class _GatheredView(_core.View):
    """A dense copy of a view, which owns its memory."""

    def __init__(self, view: _core.View) -> None:
        self._memory = _core.new_numpy_array((view.dense_bytes,), np.dtype(np.uint8))
        dense = _core.View(self._memory.ctypes.data, view.shape, None, view.dtype, view.device)
        _core.Permutation(tuple(range(len(view.shape)))).run(view, dense, _core.Options(0, None, 0))
        nibbles = _core.as_nibbles(dense, "x")
        super().__init__(dense.address, nibbles.shape, None, NIBBLE, view.device)


def is_packed(bits: int | None, source: Element, result: Element) -> bool:
    """Check the ``bits`` option against the element types."""
    if bits is None:
        return False
    if as_int(bits, "bits") != 4:
        raise ValueError(f"bits must be 4 or None, not {bits}")
    for element in (source, result):
        if not _INTEGERS.fullmatch(element.name) and PACKED_TYPES.get(element.name) != 4:
            raise TypeError(
                f"bits=4 needs little-endian integers that the elements are packed in, such as "
                f"uint8 or int32, not dtype {element}"
            )
    return True


def implied_bits(element: Element) -> int | None:
    """Return the ``bits`` that an element type stands for, where the caller gave none."""
    bits = PACKED_TYPES.get(element.name)
    if bits not in (None, 4):
        raise TypeError(
            f"{element} packs {bits}-bit elements, which cannot be moved one by one; "
            "to move whole bytes, view it as uint8"
        )
    return bits


def check_whole_items(element: Element, order: Dims, name: str) -> None:
    """For what can move only whole items: refuse an order that would take packed ones apart."""
    if element.name in PACKED_TYPES and order and order[-1] != len(order) - 1:
        raise TypeError(
            f"{name} has dtype {element}, which is packed along its last axis, and only permute "
            "can move that axis"
        )


def as_nibbles(view: _core.View, name: str) -> _core.View:
    """Return the same memory as 4-bit elements; ``name`` is how an error refers to it.

    Where the items of the last axis are not adjacent, no stride leads from nibble to nibble. Such
    an ``"x"`` is first gathered, still packed.
    """
    has_gaps = view.shape and view.shape[-1] > 1 and 8 * view.strides[-1] != view.dtype.bits
    if has_gaps and name == "x" and view.device.is_cpu:
        return _GatheredView(view)
    return _core.as_nibbles(view, name)


def packed_shape(shape: Dims, element: Element) -> Dims:
    """Return the shape of the array that holds 4-bit elements of this shape."""
    return _core.packed_shape(shape, element.core)
