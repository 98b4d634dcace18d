"""The middle of a rule's work, as a chain of the core's operations.

    stack -> axes or pattern -> unstack -> cut into parts -> pad -> shard -> join -> then

It moves positions of dense tensors that never exist. The way back is the inverse of the same chain.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from reaxis._arguments import Dims
from reaxis._core import FileJob, Operation
from reaxis.files._recipes.rule import Pattern, Rule
from reaxis.files._recipes.sharding import (
    Factor,
    Factors,
    Place,
    axis_of,
    merged_count,
    places_of,
    shape_of,
    shares,
)
from reaxis.files._rules.changes import bytes_view, with_extent


def _job(operation: Operation, shape: Dims) -> FileJob:
    after = operation.result_shape(shape)
    return FileJob.of(operation, bytes_view(0, shape), bytes_view(0, after))


def _slice(shape: Dims, axis: int, kept: range) -> FileJob:
    return _job(Operation.slice(axis, kept.start, len(kept)), shape)


def _names(factors: Factors) -> list[list[str]]:
    return [[factor.name for factor in axis] for axis in factors]


def _around(factors: Factors, place: Place) -> Dims:
    """Return the extents of all before a factor, of itself, and of all after it."""
    extents = [factor.extent for axis in factors for factor in axis]
    at = sum(map(len, factors[: place[0]])) + place[1]
    return math.prod(extents[:at]), extents[at], math.prod(extents[at + 1 :])


def _from_on(factors: Factors, place: Place, rest: Sequence[Factor]) -> Factors:
    axis, at = place
    return (*factors[:axis], (*factors[axis][:at], *rest), *factors[axis + 1 :])


def _resized(factors: Factors, place: Place, extent: int) -> Factors:
    """Give the factors of an axis from this one on another product, by changing the first."""
    first, *inner = factors[place[0]][place[1] :]
    unit = math.prod(factor.extent for factor in inner)
    if unit == 0 or extent % unit != 0:
        return _from_on(factors, place, [Factor("", extent)])
    return _from_on(factors, place, [first._replace(extent=extent // unit), *inner])


def _cut(factors: Factors, place: Place, count: int) -> Factors:
    first, *inner = factors[place[0]][place[1] :]
    return _from_on(factors, place, [first._replace(extent=count), *inner])


def then_operation(rule: Rule, pattern: Pattern, known: Mapping[str, int]) -> Operation:
    """Return ``then`` or its reverse. Of the names of ``pattern``, only ``known`` have sizes."""
    renewed = rule.pattern.names if rule.pattern else set()
    sizes = {name: size for name, size in rule.sizes.items() if name not in renewed} | dict(known)
    grouped = {name for group in pattern.left if len(group) > 1 for name in group}
    return pattern.operation({name: sizes[name] for name in grouped & sizes.keys()})


def _sizes_for(rule: Rule, pattern: Pattern, template: int) -> Mapping[str, int]:
    """Each of ``parts`` is also the size of a name that has their axis to itself."""
    groups = pattern.right[len(rule.made.axes) :]
    if rule.axis is None or rule.parts is None or len(rule.source.templates) == 1:
        return rule.sizes
    if ["..."] in groups or len(own := groups[axis_of(len(groups), rule.axis, "axis")]) != 1:
        return rule.sizes
    is_open = any(own[0] in g and len(set(g) - rule.sizes.keys()) > 1 for g in pattern.left)
    return {own[0]: rule.parts[template], **rule.sizes} if is_open else rule.sizes


def _axis(factors: list[Factor]) -> tuple[Factor, ...]:
    """What has no name is no unit."""
    if any(factor.name for factor in factors):
        return tuple(factors)
    return (Factor("", math.prod(factor.extent for factor in factors)),)


def _reorder(rule: Rule, template: int, shape: Dims) -> tuple[FileJob, Factors]:
    """Return the way from the stacked sources of one template to the stacked results."""
    if rule.pattern is not None:
        stacked = (*rule.source.extents, *shape)
        operation = rule.pattern.operation(_sizes_for(rule, rule.pattern, template))
        job, solved = _job(operation, stacked), operation.factoring(stacked)
        assert solved is not None
        named = list(map(Factor, solved.names, solved.extents))
        groups = solved.result[len(rule.made.axes) :]
        return job, tuple(_axis([named[i] for i in group]) for group in groups)
    axes = tuple(range(len(shape))) if rule.axes is None else rule.axes
    if len(axes) != len(shape):
        raise ValueError(f"its shape {list(shape)} has rank {len(shape)}, but axes has {len(axes)}")
    return _job(Operation.permutation(axes), shape), tuple((Factor("", shape[i]),) for i in axes)


class _Shard(NamedTuple):
    """What one rank gets of one part."""

    factors: Factors
    steps: list[FileJob]  # from the part to it
    # The first rank that gets the same.
    original: int


class Route(NamedTuple):
    """From a dense source to a dense result."""

    rank: int
    slot: int
    job: FileJob
    is_replica: bool


class Replica(NamedTuple):
    """Two ranks whose results hold the same piece, and the way to it from each dense result."""

    ranks: tuple[int, int]
    template: int
    jobs: tuple[FileJob, FileJob]
    elements: int


class Chain:
    """For sources of one shape for each template.

    With ``any_cut``, a numbered axis may be cut within a unit: what lies so must be put together.
    """

    def __init__(
        self, rule: Rule, shapes: Sequence[Dims], ranks: int, *, any_cut: bool = False
    ) -> None:
        self._rule, self._ranks = rule, ranks
        self._any_cut = any_cut and not (rule.replicate or rule.uneven or rule.then)
        self._reordered = [_reorder(rule, *each) for each in enumerate(shapes)]
        rank = len(self._reordered[0][1])
        self._axis = None if rule.axis is None else axis_of(rank, rule.axis, "axis")
        self._is_joined = self._axis is not None and len(rule.made.templates) == 1
        self._parts = self._checked_parts()
        self.cuts = 1 if rule.shard is None else ranks
        by_part = [self._shards(part) for part in self._parts]
        self._by_rank = list(zip(*by_part, strict=True))
        # For each rank: the shapes of its results, one for each template.
        self.shapes: list[list[Dims]] = []
        # For each rank: the way from each part's shard into its result.
        self._endings: list[list[list[FileJob]]] = []
        for shards in self._by_rank:
            self._add_ending([shard.factors for shard in shards])

    def _checked_parts(self) -> list[Factors]:
        axis, parts = self._axis, self._rule.parts
        wholes = [factors for _, factors in self._reordered]
        shapes = list(map(shape_of, wholes))
        if axis is None:
            return wholes
        if len(shapes) == 1 and parts is not None:
            if sum(parts) != shapes[0][axis]:
                raise ValueError(
                    f"parts {list(parts)} add up to {sum(parts)}, but axis {axis} of "
                    f"{list(shapes[0])} has extent {shapes[0][axis]}"
                )
            first, *inner = wholes[0][axis]
            # In (t h d), a first name that only numbers the parts is no unit of any.
            is_cut = isinstance(self._rule.shard, tuple) and first.name in self._rule.shard
            if inner[1:] and not is_cut and first.extent == len(parts) and len(set(parts)) == 1:
                return [_from_on(wholes[0], (axis, 0), inner)] * len(parts)
            # Nor is one that the parts themselves cut through.
            if any(part % max(math.prod(f.extent for f in inner), 1) for part in parts):
                return [_from_on(wholes[0], (axis, 0), [Factor("", part)]) for part in parts]
            return [_resized(wholes[0], (axis, 0), part) for part in parts]
        if len({(len(shape), with_extent(shape, axis, 0)) for shape in shapes}) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise ValueError(f"shapes {listed} cannot be joined along axis {axis}")
        extents = tuple(shape[axis] for shape in shapes)
        if parts not in (None, extents):
            raise ValueError(f"parts is {list(parts or ())}, but its tensors have {list(extents)}")
        return wholes

    def _padded(self, part: Factors) -> tuple[Factors, list[FileJob]]:
        if (pad := self._rule.pad) is None:
            return part, []
        axis = axis_of(len(part), pad.axis, "pad.axis")
        if pad.extent not in (None, found := shape_of(part)[axis]):
            raise ValueError(f"pad.extent is {pad.extent}, but axis {axis} has extent {found}")
        place = axis, merged_count(self._rule, _names(part)[axis])
        extent = math.prod(factor.extent for factor in part[axis][place[1] :])
        zeros = -extent % (pad.multiple * (self._ranks if pad.per_shard else 1))
        flat = _around(_from_on(part, place, [Factor("", extent)]), place)
        return _resized(part, place, extent + zeros), [_job(Operation.pad(1, 0, zeros), flat)]

    def _shards(self, whole: Factors) -> list[_Shard]:
        rule, (part, padding) = self._rule, self._padded(whole)
        places = places_of(rule, _names(part))
        if self.cuts == 1:
            return [_Shard(part, padding, 0)]
        if isinstance(rule.shard, int):
            part = self._with_units(whole, part, places[0])
        units = [Factor(self._describe(part, at), part[at[0]][at[1]].extent) for at in places]
        shards, firsts = [], dict[tuple[range, ...], int]()
        for rank in range(self.cuts):
            factors, steps = part, list(padding)
            kept = tuple(shares(rule, units, self.cuts, rank))
            for place, own in zip(places, kept, strict=True):
                steps.append(_slice(_around(factors, place), 1, own))
                factors = _cut(factors, place, len(own))
            shards.append(_Shard(factors, steps, firsts.setdefault(kept, rank)))
        return shards

    def _with_units(self, whole: Factors, part: Factors, place: Place) -> Factors:
        """Return a part whose factor at the place of a numbered axis is the unit to deal out."""
        axis, at = place
        extent = math.prod(factor.extent for factor in part[axis][at:])
        if self._any_cut:
            return _from_on(part, place, [Factor("", extent)])
        if len(whole[axis]) > len(part[axis]):
            raise ValueError(
                f"with its zeros, axis {axis} has extent {extent}, which is no whole number of "
                f"{whole[axis][at].name}, so its shards would cut one"
            )
        return part

    def _describe(self, part: Factors, place: Place) -> str:
        axis, at = place
        what = "a part" if len(self._parts) > 1 or at else str(list(shape_of(part)))
        is_named = len(part[axis]) > at + 1 or not isinstance(self._rule.shard, int)
        return (
            f"{part[axis][at].name}, on axis {axis} of {what},"
            if is_named
            else f"axis {axis} of {what}"
        )

    def _add_ending(self, parts: list[Factors]) -> None:
        shapes = list(map(shape_of, parts))
        endings: list[list[FileJob]] = [[] for _ in parts]
        results = [[part] for part in parts]
        if self._is_joined and self._axis is not None:
            axis = self._axis
            if len({with_extent(shape, axis, 0) for shape in shapes}) > 1:
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise ValueError(f"shards of shapes {listed} cannot be joined along axis {axis}")
            ends = [0, *itertools.accumulate(shape[axis] for shape in shapes)]
            shapes, results = [with_extent(shapes[0], axis, ends[-1])], [parts]
            endings = [
                [_slice(shapes[0], axis, range(*e)).inverse()] for e in itertools.pairwise(ends)
            ]
        if (then := self._rule.then) is not None:
            for number, (shape, own) in enumerate(zip(shapes, results, strict=True)):
                operation = then_operation(self._rule, then, self._kept_sizes(own))
                job, shapes[number] = _job(operation, shape), operation.result_shape(shape)
                self._check_then(operation, shape, own[0])
                for ending in endings if self._is_joined else [endings[number]]:
                    ending.append(job)
        self.shapes.append(shapes)
        self._endings.append(endings)

    def _kept_sizes(self, parts: list[Factors]) -> dict[str, int]:
        """Return the extents of the names that all parts of a result agree on, and keep in it."""
        common = set.intersection(*({f for axis in part for f in axis} for part in parts))
        if len(parts) > 1 and self._axis is not None:
            common.discard(parts[0][self._axis][0])
        return dict(common)

    def _check_then(self, operation: Operation, shape: Dims, part: Factors) -> None:
        """A size of the whole tensor would split a shard into as many units, each too small."""
        solved, rule = operation.factoring(shape), self._rule
        assert solved is not None
        for axis, _ in places_of(rule, _names(part)) if self.cuts > 1 else ():
            first, *inner = [solved.names[i] for i in solved.source[axis]] or [""]
            if inner and first in rule.sizes and first not in _names(part)[axis]:
                raise ValueError(
                    f"then splits the sharded axis {axis} into {first}, whose size a shard would "
                    f"cut; name {first} in pattern too"
                )

    def routes(self, template: int, choice: int) -> Iterator[Route]:
        """Yield the way into each result that a source gives something to."""
        stacked, factors = self._reordered[template]
        shape, merged, split = shape_of(factors), self._rule.source.extents, self._rule.made.extents
        count, pieces = math.prod(merged), math.prod(split)
        size = math.prod(shape) * pieces // count
        job = _slice((count, size), 0, range(choice, choice + 1)).inverse().then(stacked)
        for own in range(pieces):
            whole = job.then(_slice((pieces, math.prod(shape)), 0, range(own, own + 1)))
            for number, part in self._parts_of(whole, shape, template) if whole.move_count else ():
                slot = (0 if self._is_joined else number) * pieces + own
                for rank, shards in enumerate(self._by_rank):
                    steps = *shards[number].steps, *self._endings[rank][number]
                    routed = functools.reduce(FileJob.then, steps, part)
                    if routed.move_count:
                        yield Route(rank, slot, routed, shards[number].original != rank)

    def _parts_of(
        self, whole: FileJob, shape: Dims, template: int
    ) -> Iterator[tuple[int, FileJob]]:
        if self._axis is None or len(self._reordered) > 1:
            yield template, whole
            return
        ends = [0, *itertools.accumulate(shape_of(part)[self._axis] for part in self._parts)]
        for number, own in enumerate(itertools.pairwise(ends)):
            yield number, whole.then(_slice(shape, self._axis, range(*own)))

    def replicas(self) -> Iterator[Replica]:
        """Yield each piece that a rank holds though an earlier one has it."""
        for rank, shards in enumerate(self._by_rank):
            for number, shard in enumerate(shards):
                count = math.prod(shape_of(shard.factors))
                if shard.original != rank and count:
                    dense = _slice((count,), 0, range(count))
                    first, other = (
                        functools.reduce(FileJob.then, self._endings[each][number], dense).inverse()
                        for each in (shard.original, rank)
                    )
                    template = 0 if self._is_joined else number
                    yield Replica((shard.original, rank), template, (first, other), count)
