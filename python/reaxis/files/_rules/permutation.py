"""Permuting a tensor: by an order of axes, by a pattern, or by the names of its dimensions."""

import functools
from dataclasses import dataclass

from reaxis import _core
from reaxis._arguments import Dims, Sizes
from reaxis._elements import Element
from reaxis.files._errors import NotNeeded, OptionError, Unfit, option, quote
from reaxis.files._rules.changes import Change, result_of
from reaxis.files._tensors.elements import core_type, element_shape
from reaxis.files._tensors.stored import Tensor


@dataclass(frozen=True)
class Permutation:
    """The options of ``permute``: ``axes``, ``pattern``, ``dims`` or, to reverse all axes, none."""

    axes: Dims | None
    pattern: str | None
    sizes: Sizes
    dims: tuple[str, ...] | None
    bits: int | None

    def __post_init__(self) -> None:
        given = [
            option(name) for name in ("axes", "pattern", "dims") if getattr(self, name) is not None
        ]
        if len(given) > 1:
            raise OptionError(f"give either {given[0]} or {given[1]}, not both")
        if self.sizes and self.pattern is None:
            raise OptionError(f"{option('sizes')} goes with {option('pattern')}")
        if self.pattern is not None:
            _core.pattern_sides(self.pattern)  # refuses a malformed one
        if self.dims is not None and not 2 <= len(set(self.dims)) == len(self.dims):
            raise OptionError(f"{option('dims')} needs two or more names, each once")

    def check_dims(self, tensors: list[Tensor]) -> None:
        """Refuse names that no tensor has, or none has together."""
        if self.dims is None:
            return
        known = dict.fromkeys(name for tensor in tensors for name in tensor.dimensions if name)
        if not known:
            raise ValueError(
                f"its dimensions have no names; give their order with {option('axes')}"
            )
        for name in self.dims:
            if name not in known:
                raise ValueError(f"it has no dimension {quote(name)}, only {', '.join(known)}")
        if all(len({*tensor.dimensions} & {*self.dims}) < 2 for tensor in tensors):
            raise ValueError(f"no array has two of the dimensions {', '.join(self.dims)}")

    def change(self, tensor: Tensor, cast: Element | None) -> Change:
        """Return the permutation of a tensor."""
        is_text = tensor.metadata is not None and tensor.metadata.is_text
        if not is_text:
            core_type(tensor.type, self.bits)
        shape = element_shape(tensor, self.bits)
        operation = self._operation(tensor, shape)
        if tensor.record is not None:
            raise ValueError(
                f"it is stored as {tensor.record.layout}; convert it back to ND first, "
                f"or leave it out with {option('exclude')}"
            )
        new_shape, axes = operation.result_shape(shape), self._order(operation, tensor, shape)
        if is_text and axes is None:
            raise Unfit("strings of varying length")
        after = result_of(tensor, new_shape, cast or tensor.type, self.bits)
        return Change(
            tensor, after, functools.partial(_core.FileJob.of, operation), self.bits, axes
        )

    def _operation(self, tensor: Tensor, shape: Dims) -> _core.Operation:
        rank = len(shape)
        if self.dims is not None:
            return _core.Operation.permutation(self._by_names(tensor.dimensions, self.dims))
        if self.pattern is None and (self.axes is None or len(self.axes) == rank):
            return _core.Operation.permutation(self.axes)
        if self.pattern is None:
            conflict = f"but {option('axes')} is for rank {len(self.axes or ())}"
        elif _core.pattern_takes_rank(self.pattern, rank):
            return _core.Operation.pattern(self.pattern, self.sizes)
        else:
            conflict = f"which the left side of {option('pattern')} does not match"
        raise Unfit(f"rank {rank}", f"its shape {list(shape)} has rank {rank}, {conflict}")

    def _order(self, operation: _core.Operation, tensor: Tensor, shape: Dims) -> Dims | None:
        """Return the axes, if each stays whole and none comes or goes."""
        if (solved := operation.factoring(shape)) is None:
            return None if self.bits else operation.axes(len(shape))
        left, right = solved.source, solved.result
        _check_names(tensor.dimensions, [[solved.names[i] for i in group] for group in left])
        is_plain = all(len(group) == 1 for group in left) and sorted(left) == sorted(right)
        return tuple(map(left.index, right)) if is_plain and not self.bits else None

    @staticmethod
    def _by_names(names: tuple[str | None, ...], dims: tuple[str, ...]) -> Dims:
        """The named axes take each other's places, and the others stay."""
        places = [axis for axis, name in enumerate(names) if name in dims]
        if len(places) < 2:
            raise NotNeeded("without two of the dimensions")
        ordered = iter(sorted(places, key=lambda axis: dims.index(names[axis] or "")))
        return tuple(next(ordered) if axis in places else axis for axis in range(len(names)))


def _check_names(names: tuple[str | None, ...], groups: list[list[str]]) -> None:
    """Refuse a pattern that has one of an array's own names in another place."""
    own = [(name or "").lower() for name in names]
    for axis, group in enumerate(groups if names else ()):
        for word in group:
            if word and word.lower() in own and word.lower() != own[axis]:
                listed = ", ".join(name or "?" for name in names)
                raise ValueError(
                    f"its dimensions are ({listed}), but {option('pattern')} has "
                    f"{word} as axis {axis}"
                )
