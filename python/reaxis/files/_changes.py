"""What happens to one tensor, and the views through which the core sees it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays import as_element
from reaxis._packed import NIBBLE, packed_shape
from reaxis.files._errors import OptionError
from reaxis.files._records import Record
from reaxis.files._stored import StoredType, Tensor, checked_shape

Lowering: TypeAlias = Callable[[_core.View, _core.View], _core.FileJob]

BYTE = _core.DType("", 8)


class Unfit(Exception):
    """The operation is not defined for this tensor. The message says why, in a few words."""


class NotNeeded(Exception):
    """The tensor is rightly left as it is. The message says why, in a few words."""


def core_type(stored: StoredType, bits: int | None) -> _core.DType:
    """Return the type of the elements that move, which ``bits`` may pack into an integer type."""
    if stored.pickled:
        raise Unfit("a pickled array of Python objects")
    if stored.bits == 6:
        raise Unfit("6-bit elements, whose packing is not specified")
    if bits is None or stored.bits == bits:
        return stored.core
    if not re.fullmatch(r"u?int\d+", str(stored)):
        raise Unfit(f"{stored} items, not packed integers")
    return NIBBLE


def _per_item(stored: StoredType, bits: int | None) -> int:
    return 1 if bits is None else stored.bits // bits


def element_shape(tensor: Tensor, bits: int | None) -> Dims:
    """Return the shape in elements, where each item along the last axis may hold several."""
    if _per_item(tensor.type, bits) == 1:
        return tensor.shape
    if not tensor.shape:
        raise Unfit("rank 0")
    return (*tensor.shape[:-1], tensor.shape[-1] * _per_item(tensor.type, bits))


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


@dataclass(frozen=True, slots=True)
class Change:
    """Makes ``after`` from ``before``. Without ``lower`` the bytes are copied."""

    before: Tensor
    after: Tensor
    lower: Lowering | None = None
    bits: int | None = None
    left_alone: str | None = None

    @property
    def swaps_bytes(self) -> bool:
        """Whether the source must be made little-endian first."""
        return self.before.type.big_endian and not self.after.type.big_endian

    def job(self, src_offset: int, dst_offset: int) -> _core.FileJob:
        """Return the work between these offsets, once any bytes have been swapped."""
        before = replace(self.before, offset=src_offset)
        if self.lower is None:
            return copy_job(src_offset, dst_offset, before.nbytes)
        if self.swaps_bytes:
            before = replace(before, type=before.type.little_endian())
        after = replace(self.after, offset=dst_offset)
        return self.lower(view_of(before, self.bits), view_of(after, self.bits))


def keep_order(src: _core.View, dst: _core.View) -> _core.FileJob:
    """Lower the move of each element to the same index."""
    return _core.FileJob.permute(src, dst, tuple(range(len(src.shape))))


def _bytes_view(offset: int, shape: Dims, strides: Dims | None = None) -> _core.View:
    return _core.View(offset, shape, strides, BYTE, _core.Device())


def copy_job(src_offset: int, dst_offset: int, size: int) -> _core.FileJob:
    """Return the work of copying bytes."""
    return keep_order(_bytes_view(src_offset, (size,)), _bytes_view(dst_offset, (size,)))


def swap_job(tensor: Tensor) -> _core.FileJob:
    """Return the work of reversing the bytes of each number, to the start of another file."""
    width = tensor.type.bits // (16 if tensor.type.name.startswith("complex") else 8)
    shape = (tensor.nbytes // width, width)
    backwards = _bytes_view(tensor.offset + width - 1, shape, (width, -1))
    return keep_order(backwards, _bytes_view(0, shape))


def result_of(
    tensor: Tensor, shape: Dims, stored: StoredType, bits: int | None, record: Record | None = None
) -> Tensor:
    """Return the C-ordered tensor that holds elements of this shape."""
    if _per_item(stored, bits) > 1:
        shape = packed_shape(shape, as_element(stored.name))
    return Tensor(
        tensor.name, stored, checked_shape(shape, stored.bits), tensor.offset, False, record
    )


class Operation(Protocol):
    """Permuting or converting."""

    def default_choice(self, tensors: list[Tensor]) -> list[Tensor]:
        """Return those of a checkpoint's tensors that are tried when the user names none."""

    def change(self, tensor: Tensor, cast: StoredType | None) -> Change:
        """Return the change to a tensor, or raise ``Unfit`` or ``NotNeeded``."""


@dataclass(frozen=True)
class Permutation:
    """By ``axes``, by ``pattern`` or, with neither, by reversing all axes."""

    axes: Dims | None
    pattern: str | None
    sizes: Mapping[str, int]
    bits: int | None

    def __post_init__(self) -> None:
        if self.axes is not None and self.pattern is not None:
            raise OptionError("give either --axes or --pattern, not both")
        if self.sizes and self.pattern is None:
            raise OptionError("sizes of axes go with --pattern")

    def default_choice(self, tensors: list[Tensor]) -> list[Tensor]:
        """All: those of another rank are then left alone."""
        return tensors

    def _takes_rank(self, rank: int) -> bool:
        if self.pattern is None:
            return self.axes is None or len(self.axes) == rank
        if self.pattern.count("->") != 1:
            return True  # the core says what is wrong
        groups = re.sub(r"\([^()]*\)", " group ", self.pattern.partition("->")[0]).split()
        open_ended = "..." in groups or "\N{HORIZONTAL ELLIPSIS}" in groups
        return rank >= len(groups) - 1 if open_ended else rank == len(groups)

    def change(self, tensor: Tensor, cast: StoredType | None) -> Change:
        """Return the permutation of a tensor."""
        core_type(tensor.type, self.bits)
        shape = element_shape(tensor, self.bits)
        if not self._takes_rank(len(shape)):
            raise Unfit(f"rank {len(shape)}")
        if tensor.record is not None:
            raise ValueError(
                f"it is stored as {tensor.record.layout}; convert it back to ND first, "
                "or leave it out with --exclude"
            )
        lower: Lowering
        if self.pattern is None:
            axes = _core.reversed_axes(len(shape)) if self.axes is None else self.axes
            shape = _core.permuted_shape(shape, axes)
            lower = lambda src, dst: _core.FileJob.permute(src, dst, axes)  # noqa: E731
        else:
            moved = _core.Rearrangement(shape, self.pattern, list(self.sizes.items()))
            shape = moved.result_shape
            lower = lambda src, dst: _core.FileJob.rearrange(src, dst, moved)  # noqa: E731
        after = result_of(tensor, shape, cast or tensor.type, self.bits)
        return Change(tensor, after, lower, self.bits)
