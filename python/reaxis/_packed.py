"""Integer arrays that hold 4-bit elements along their last axis, lowest nibble first."""

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays import Element


def is_packed(bits: int | None, source: Element, result: Element) -> bool:
    """Check the ``bits`` option against the element types."""
    if bits is None:
        return False
    raise ValueError("this build cannot move 4-bit elements")


def as_nibbles(view: _core.View, name: str) -> _core.View:
    """Return the same memory as 4-bit elements."""
    raise NotImplementedError


def packed_shape(shape: Dims, element: Element) -> Dims:
    """Return the shape of the array that holds 4-bit elements of this shape."""
    raise NotImplementedError
