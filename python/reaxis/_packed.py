"""Integer arrays that hold 4-bit elements along their last axis, lowest nibble first."""

from typing import TYPE_CHECKING, Final

from reaxis import _core
from reaxis._arguments import Dims

if TYPE_CHECKING:
    from reaxis._backends import Element

NIBBLE: Final = _core.DType("", 4)


def packed_shape(shape: Dims, element: "Element") -> Dims:
    """Return the shape of the array that holds 4-bit elements of this shape."""
    return _core.packed_shape(shape, element.core)
