"""What happens to one tensor."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._tensors.elements import per_item, view_of
from reaxis.files._tensors.layout_records import Record
from reaxis.files._tensors.stored import Tensor, checked_shape

Lowering: TypeAlias = Callable[[_core.View, _core.View], _core.FileJob]

BYTE = _core.DType("", 8)


def keep_order(src: _core.View, dst: _core.View) -> _core.FileJob:
    """Lower the move of each element to the same index."""
    return _core.FileJob.of(_core.Operation.permutation(tuple(range(len(src.shape)))), src, dst)


@dataclass(frozen=True, slots=True)
class Change:
    """Makes ``after`` from ``before``."""

    before: Tensor
    after: Tensor
    lower: Lowering = keep_order
    bits: int | None = None
    # The new order, if it only permutes.
    axes: Dims | None = None

    def job(self) -> _core.FileJob:
        """Return the work, between the first bytes of the two."""
        return self.lower(view_of(self.before, self.bits), view_of(self.after, self.bits))


def bytes_view(offset: int, shape: Dims, strides: Dims | None = None) -> _core.View:
    """Return a view of single bytes, with its offset for an address."""
    return _core.View(offset, shape, strides, BYTE, _core.Device())


def with_extent(shape: Dims, axis: int, extent: int) -> Dims:
    """Return a shape in which one axis differs."""
    return (*shape[:axis], extent, *shape[axis + 1 :])


def copy_job(size: int) -> _core.FileJob:
    """Return the work of copying bytes."""
    return keep_order(bytes_view(0, (size,)), bytes_view(0, (size,)))


def result_of(
    tensor: Tensor, shape: Dims, stored: Element, bits: int | None, record: Record | None = None
) -> Tensor:
    """Return the C-ordered tensor that holds elements of this shape."""
    if per_item(stored, bits) > 1:
        shape = _core.packed_shape(shape, stored.little_endian().core)
    elif math.prod(shape) * stored.bits % 8 != 0:
        raise ValueError(f"the result's shape {list(shape)} of {stored} does not fill whole bytes")
    return Tensor(tensor.name, stored, checked_shape(shape, stored.bits), record=record)
