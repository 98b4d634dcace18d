"""The shapes that a rule was given, worked out from those that it made.

The caller runs the rule on the answer, so a wrong one is refused and never used.
"""

import math
from collections.abc import Sequence

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._recipes.chain import then_operation
from reaxis.files._recipes.rule import Rule
from reaxis.files._recipes.sharding import Factor, axis_of, places_of, shares
from reaxis.files._rules.changes import with_extent


class _Unwinding:
    """``names`` has those of the pattern on each axis, as it is before ``then``."""

    def __init__(self, rule: Rule, rank: int, cuts: int) -> None:
        self._rule, self._cuts = rule, cuts
        if rule.then is not None:
            rank += len(rule.then.left) - len(rule.then.right)
        names = rule.pattern.right[len(rule.made.axes) :] if rule.pattern else [["..."]]
        if ["..."] in names:
            at = names.index(["..."])
            names = [*names[:at], *[[""]] * (rank - len(names) + 1), *names[at + 1 :]]
        if len(names) != rank:
            raise ValueError(f"the rule would have given rank {len(names)}, not {rank}")
        self._names = [own or [""] for own in names]
        self._axis = None if rule.axis is None else axis_of(rank, rule.axis, "axis")
        self._padded = None if rule.pad is None else axis_of(rank, rule.pad.axis, "pad.axis")
        places = places_of(rule, self._names) if cuts > 1 else []
        self._cut = {self._names[axis][at]: axis for axis, at in places}
        # Joining and padding change the first factor of their axes.
        changed = {self._names[axis][0] for axis in (self._axis, self._padded) if axis is not None}
        self._sizes = {name: size for name, size in rule.sizes.items() if name not in changed}

    def _counts(self, rank: int) -> dict[str, int]:
        """Return how many units a rank has of the names that are cut, as far as sizes tell."""
        # Every share of the ranks divides their number, which so stands in for what is not known.
        units = [Factor(name, self._sizes.get(name, self._cuts)) for name in self._cut]
        counts = {}
        for name, own in zip(self._cut, shares(self._rule, units, self._cuts, rank), strict=True):
            if name not in self._sizes:
                break
            counts[name] = len(own)
        return counts

    def before_then(self, shape: Dims, rank: int) -> Dims:
        rule, axis = self._rule, self._axis
        if rule.then is None:
            return shape
        known = {name: size for name, size in self._sizes.items() if name not in self._cut}
        known |= self._counts(rank)
        is_as_listed = axis not in (self._padded, *self._cut.values()) and rule.parts is not None
        if (
            axis is not None
            and is_as_listed
            and len(rule.made.templates) == len(self._names[axis]) == 1
        ):
            known[self._names[axis][0]] = sum(rule.parts or ())
        return then_operation(rule, rule.then.reversed(), known).result_shape(shape)

    def _uncut(self, shards: Sequence[Dims], axis: int) -> int:
        names = [name for name, own in self._cut.items() if own == axis]
        if not names:
            return shards[0][axis]
        if not self._rule.replicate and len(self._cut) == 1:
            return sum(shape[axis] for shape in shards)
        counts = self._counts(0)
        if unknown := [name for name in self._cut if name not in counts and name in names]:
            what = (
                f"the size of {unknown[0]}"
                if unknown[0]
                else f"a pattern and a size for axis {axis}"
            )
            raise ValueError(f"to tell shards from replicas, the rule needs {what}")
        units = math.prod(self._sizes[name] for name in names)
        return shards[0][axis] * units // max(math.prod(counts[name] for name in names), 1)

    def wholes(self, shards: Sequence[Sequence[Dims]]) -> list[Dims]:
        """Return the shape after the pattern for each template, from those of each rank."""
        rule, axis = self._rule, self._axis
        firsts = [shapes[0] for shapes in shards]
        if any(len(shape) != len(self._names) for shapes in shards for shape in shapes):
            raise ValueError("it and its partners must have one rank")
        shape = tuple(
            0 if own in (axis, self._padded) else self._uncut(firsts, own)
            for own in range(len(self._names))
        )
        if rule.pad is not None and self._padded not in (None, axis):
            if rule.pad.extent is None:
                raise ValueError(
                    "no file records how much is padding, so the rule needs pad.extent"
                )
            shape = with_extent(shape, self._padded or 0, rule.pad.extent)
        if axis is None:
            return [shape]
        if rule.parts is None:
            raise ValueError("to split it again, the rule needs parts")
        if axis != self._padded and not rule.replicate and len(self._cut) < 2:
            found = sum(self._uncut(own, axis) for own in zip(*shards, strict=True))
            if found != sum(rule.parts):
                raise ValueError(
                    f"parts {list(rule.parts)} add up to {sum(rule.parts)}, "
                    f"but there are {found} along axis {axis}"
                )
        lengths = rule.parts if len(rule.source.templates) > 1 else [sum(rule.parts)]
        return [with_extent(shape, axis, length) for length in lengths]


def _before_reordering(rule: Rule, shape: Dims) -> Dims:
    if rule.pattern is not None:
        back = rule.pattern.reversed().operation(rule.sizes)
        return back.result_shape((*rule.made.extents, *shape))[len(rule.source.axes) :]
    if rule.axes is None or len(rule.axes) != len(shape):
        return shape  # the chain refuses another rank
    return _core.permuted_shape(shape, _core.inverse_axes(rule.axes))


def source_shapes(rule: Rule, results: Sequence[Sequence[Dims]]) -> list[Dims]:
    """Return a shape for each template of ``from``, given one for each of ``to`` on each rank."""
    unwinding = _Unwinding(rule, len(results[0][0]), len(results))
    shards = [[unwinding.before_then(s, rank) for s in own] for rank, own in enumerate(results)]
    return [_before_reordering(rule, shape) for shape in unwinding.wholes(shards)]
