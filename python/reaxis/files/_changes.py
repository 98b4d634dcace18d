"""What happens to one tensor."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeAlias

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays import as_element
from reaxis._packed import packed_shape
from reaxis.files._elements import per_item, view_of
from reaxis.files._records import Record
from reaxis.files._report import TensorReport
from reaxis.files._stored import StoredFile, StoredType, Tensor, checked_shape

Lowering: TypeAlias = Callable[[_core.View, _core.View], _core.FileJob]

BYTE = _core.DType("", 8)


@dataclass(frozen=True, slots=True)
class Change:
    """Makes ``after`` from ``before``. Without ``lower`` the bytes are copied."""

    before: Tensor
    after: Tensor
    lower: Lowering | None = None
    bits: int | None = None
    left_alone: str | None = None
    spared_cast: bool = False

    def report(self) -> TensorReport:
        """Return the public description."""
        before, after = self.before.info(), self.after.info()
        return TensorReport(before, after, self.left_alone, self.spared_cast)

    def job(self, src_offset: int, dst_offset: int) -> _core.FileJob:
        """Return the work between these offsets."""
        before = replace(self.before, offset=src_offset)
        if self.lower is None:
            return copy_job(src_offset, dst_offset, before.nbytes)
        after = replace(self.after, offset=dst_offset)
        return self.lower(view_of(before, self.bits), view_of(after, self.bits))


class FileChanges(NamedTuple):
    """A change for each tensor of a file."""

    file: StoredFile
    changes: list[Change]


def keep_order(src: _core.View, dst: _core.View) -> _core.FileJob:
    """Lower the move of each element to the same index."""
    return _core.FileJob.permute(src, dst, tuple(range(len(src.shape))))


def _bytes_view(offset: int, shape: Dims, strides: Dims | None = None) -> _core.View:
    return _core.View(offset, shape, strides, BYTE, _core.Device())


def copy_job(src_offset: int, dst_offset: int, size: int) -> _core.FileJob:
    """Return the work of copying bytes."""
    return keep_order(_bytes_view(src_offset, (size,)), _bytes_view(dst_offset, (size,)))


def result_of(
    tensor: Tensor, shape: Dims, stored: StoredType, bits: int | None, record: Record | None = None
) -> Tensor:
    """Return the C-ordered tensor that holds elements of this shape."""
    if per_item(stored, bits) > 1:
        shape = packed_shape(shape, as_element(stored.name))
    elif math.prod(shape) * stored.bits % 8 != 0:
        raise ValueError(f"the result's shape {list(shape)} of {stored} does not fill whole bytes")
    return Tensor(
        tensor.name, stored, checked_shape(shape, stored.bits), tensor.offset, False, record
    )


class Operation(Protocol):
    """Permuting or converting."""

    def default_choice(self, tensors: list[Tensor]) -> list[Tensor]:
        """Return those of a checkpoint's tensors that are tried when the user names none."""

    def change(self, tensor: Tensor, cast: StoredType | None) -> Change:
        """Return the change to a tensor, or raise ``Unfit`` or ``NotNeeded``."""
