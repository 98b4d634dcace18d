"""Says a regrouping, which is how C++ describes patterns and layouts, in an array library's words.

Nothing here compares an extent, unless it is a plain integer: so a trace holds for every shape.
"""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from reaxis import _core
from reaxis._symbols import Shape

# The name of a method of `Vocabulary`, and its argument after the array, or None.
Step: TypeAlias = tuple[str, Any]
Groups: TypeAlias = list[list[int]]

DENSE: Step = ("dense", None)


def product(extents: Iterable[Any]) -> Any:
    """Unlike ``math.prod``, this adds no multiplication by 1 to a trace."""
    return functools.reduce(operator.mul, tuple(extents) or (1,))


@dataclass(frozen=True, slots=True)
class Regrouped:
    """A regrouping of a source of this shape, with the extent of every factor."""

    shape: Shape
    source: Groups
    result: Groups
    extents: Shape
    # For each axis of the source, the zeros that complete it.
    padding: Shape

    @property
    def result_shape(self) -> Shape:
        return self._joined(self.result)

    def forward(self) -> list[Step]:
        """Return the steps from the source to a dense result."""
        kept, repeated = self._factors()
        order = _flat(self.result)
        steps: list[Step] = [("pad", self.padding)] if self._is_padded() else []
        if repeated or _joins(self.source):
            steps.append(("reshape", (*self._of(kept), *[1] * len(repeated))))
        steps += _transposition(kept + repeated, order)
        if repeated:
            steps.append(("broadcast", self._of(order)))
        steps.append(DENSE)
        if _joins(self.result):
            steps.append(("reshape", self.result_shape))
        return steps

    def backward(self) -> list[Step]:
        """Return the steps from the result to the source, which add up its repeats."""
        kept, repeated = self._factors()
        order = _flat(self.result)
        steps: list[Step] = [("reshape", self._of(order))] if _joins(self.result) else []
        if repeated:
            steps.append(("sum", tuple(order.index(factor) for factor in repeated)))
        steps += _transposition([factor for factor in order if factor in kept], kept)
        if _joins(self.source):
            steps.append(("reshape", self._joined(self.source)))
        if self._is_padded():
            steps.append(("crop", self.shape))
        return steps

    def _factors(self) -> tuple[list[int], list[int]]:
        kept = _flat(self.source)
        return kept, [factor for factor in _flat(self.result) if factor not in kept]

    def _of(self, factors: list[int]) -> Shape:
        return tuple(self.extents[factor] for factor in factors)

    def _joined(self, groups: Groups) -> Shape:
        return tuple(product(self._of(group)) for group in groups)

    def _is_padded(self) -> bool:
        return any(type(zeros) is not int or zeros != 0 for zeros in self.padding)


def solve(
    regrouping: _core.Regrouping,
    shape: Sequence[Any],
    sizes: Mapping[str, Any] | None = None,
    *,
    pads: bool = False,
) -> Regrouped:
    """Apply a regrouping to a source, whose shape has been checked if that is possible."""
    factors, source = regrouping.factors, regrouping.source
    extents = [(sizes or {}).get(factor.name, factor.extent) for factor in factors]
    padding = []
    for group, extent in zip(source, shape, strict=True):
        unknown = [factor for factor in group if extents[factor] is None]
        if len(unknown) == 1:
            known = product(extents[factor] for factor in group if factor not in unknown)
            rounded_up = extent + (known - 1) if pads and len(group) > 1 else extent
            extents[unknown[0]] = extent if len(group) == 1 else rounded_up // known
        is_padded = pads and len(group) > 1 and len(unknown) <= 1
        padding.append(product(extents[factor] for factor in group) - extent if is_padded else 0)
    missing = [f.name for f, extent in zip(factors, extents, strict=True) if extent is None]
    if missing:
        raise ValueError(f"the pattern needs more sizes: it leaves {', '.join(missing)} open")
    return Regrouped(tuple(shape), source, regrouping.result, tuple(extents), tuple(padding))


def source_shape(regrouping: _core.Regrouping, result_shape: Sequence[Any]) -> Shape:
    """Return the largest source that gives this result, each axis of which is one factor."""
    extents = dict(zip(_flat(regrouping.result), result_shape, strict=True))
    return tuple(product(extents[factor] for factor in group) for group in regrouping.source)


def _flat(groups: Groups) -> list[int]:
    return [factor for group in groups for factor in group]


def _joins(groups: Groups) -> bool:
    return any(len(group) != 1 for group in groups)


def _transposition(before: list[int], after: list[int]) -> list[Step]:
    return [] if before == after else [("transpose", tuple(map(before.index, after)))]
