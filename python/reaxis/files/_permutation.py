"""Permuting a tensor, by an order of axes or by a pattern."""

from dataclasses import dataclass

from reaxis import _core
from reaxis._arguments import Dims, Sizes
from reaxis.files._changes import Change, Lowering, result_of
from reaxis.files._elements import core_type, element_shape
from reaxis.files._errors import OptionError, Unfit, option
from reaxis.files._stored import StoredType, Tensor


@dataclass(frozen=True)
class Permutation:
    """The options of ``permute``: ``axes``, ``pattern`` or, to reverse all axes, neither."""

    axes: Dims | None
    pattern: str | None
    sizes: Sizes
    bits: int | None

    def __post_init__(self) -> None:
        if self.axes is not None and self.pattern is not None:
            raise OptionError(f"give either {option('axes')} or {option('pattern')}, not both")
        if self.sizes and self.pattern is None:
            raise OptionError(f"{option('sizes')} goes with {option('pattern')}")
        if self.pattern is not None:
            _core.pattern_takes_rank(self.pattern, 0)  # refuses a malformed one

    @property
    def only_reorders(self) -> bool:
        """Whether each axis stays whole, and none comes or goes."""
        words = (self.pattern or "").replace("->", " ").split()
        return self.bits is None and "(" not in (self.pattern or "") and "1" not in words

    def order(self, rank: int) -> Dims:
        """Return the axes, if it only reorders."""
        if self.pattern is None:
            return _core.reversed_axes(rank) if self.axes is None else self.axes
        # An empty array may have any other extents, and these number its axes.
        return _core.Rearrangement(tuple(range(rank)), self.pattern, ()).result_shape

    def default_choice(self, tensors: list[Tensor]) -> list[Tensor]:
        """All: those of another rank are then left alone."""
        return tensors

    def change(self, tensor: Tensor, cast: StoredType | None) -> Change:
        """Return the permutation of a tensor."""
        core_type(tensor.type, self.bits)
        shape = element_shape(tensor, self.bits)
        self._check_rank(shape)
        if tensor.record is not None:
            raise ValueError(
                f"it is stored as {tensor.record.layout}; convert it back to ND first, "
                f"or leave it out with {option('exclude')}"
            )
        shape, lower = self._lowering(shape)
        after = result_of(tensor, shape, cast or tensor.type, self.bits)
        return Change(tensor, after, lower, self.bits)

    def _check_rank(self, shape: Dims) -> None:
        rank = len(shape)
        if self.axes is not None and len(self.axes) != rank:
            conflict = f"but {option('axes')} is for rank {len(self.axes)}"
        elif self.pattern is not None and not _core.pattern_takes_rank(self.pattern, rank):
            conflict = f"which the left side of {option('pattern')} does not match"
        else:
            return
        raise Unfit(f"rank {rank}", f"its shape {list(shape)} has rank {rank}, {conflict}")

    def _lowering(self, shape: Dims) -> tuple[Dims, Lowering]:
        """Return the result's shape, and the way there."""
        if self.pattern is not None:
            moved = _core.Rearrangement(shape, self.pattern, self.sizes)
            return moved.result_shape, lambda src, dst: _core.FileJob.rearrange(src, dst, moved)
        axes = self.order(len(shape))
        return _core.permuted_shape(shape, axes), lambda src, dst: _core.FileJob.permute(
            src, dst, axes
        )
