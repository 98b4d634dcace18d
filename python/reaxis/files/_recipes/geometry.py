"""What a rule does to tensors of certain shapes, as a chain of jobs that the core composes.

    stack the sources -> axes or pattern -> unstack -> cut into parts -> shard -> join -> store

Between the ends, a chain moves positions of dense tensors that never exist. The way back is the
inverse of the same chain.
"""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._casts import check_cast
from reaxis.files._changes import Change, bytes_view, keep_order, result_of
from reaxis.files._conversion import Conversion
from reaxis.files._elements import core_type, element_shape, view_of
from reaxis.files._recipes.rule import Rule, words_of
from reaxis.files._steps import Transfer
from reaxis.files._stored import StoredType, Tensor


@dataclass(frozen=True)
class Geometry:
    """Nameless results, and the transfers that make them. Ranks count slowest on their side."""

    results: list[Tensor]
    transfers: list[Transfer]
    # The shapes of the sources, if the rule alone does not lead back to them.
    hidden_shapes: list[Dims] | None = None


class _Piece(NamedTuple):
    """Some of a source's elements, as they lie in a dense tensor of this shape."""

    job: _core.FileJob
    shape: Dims

    def take(self, axis: int, begin: int, count: int, repeats: int = 1) -> "_Piece":
        """Keep some positions of an axis, or of each of its ``repeats`` equal stretches."""
        job = self.job.then(_slice(self.shape, axis, begin, count, repeats))
        return _Piece(job, _with(self.shape, axis, count * repeats))

    def put(self, axis: int, begin: int, extent: int) -> "_Piece":
        """Lay it into a longer axis."""
        whole = _with(self.shape, axis, extent)
        return _Piece(self.job.then(_slice(whole, axis, begin, self.shape[axis]).inverse()), whole)


def _with(shape: Dims, axis: int, extent: int) -> Dims:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _slice(shape: Dims, axis: int, begin: int, count: int, repeats: int = 1) -> _core.FileJob:
    inner = math.prod(shape[axis + 1 :])
    part = (math.prod(shape[:axis]) * repeats, count * inner)
    whole = bytes_view(begin * inner, part, (shape[axis] // repeats * inner, 1))
    return keep_order(whole, bytes_view(0, part))


def _axis_of(shape: Dims, axis: int, key: str) -> int:
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"{key} is {axis}, but shape {list(shape)} has no such axis")
    return axis % len(shape)


def _reorder(rule: Rule, shape: Dims) -> _Piece:
    """Return the way from the stacked sources of one template to the stacked results."""
    stacked = bytes_view(0, (*rule.source.extents, *shape))
    if rule.pattern is not None:
        moved = _core.Rearrangement(stacked.shape, rule.pattern, rule.sizes)
        job = _core.FileJob.rearrange(stacked, bytes_view(0, moved.result_shape), moved)
        return _Piece(job, moved.result_shape[len(rule.target.axes) :])
    axes = tuple(range(len(shape))) if rule.axes is None else rule.axes
    if len(axes) != len(shape):
        raise ValueError(f"its shape {list(shape)} has rank {len(shape)}, but axes has {len(axes)}")
    after = _core.permuted_shape(shape, axes)
    return _Piece(_core.FileJob.permute(stacked, bytes_view(0, after), axes), after)


def _merged_stretches(rule: Rule, rank: int, axis: int) -> int:
    """Return how many merged tensors lie end to end along an axis, each to be sharded by itself."""
    if rule.pattern is None:
        return 1
    groups = re.findall(r"\([^)]*\)|[^\s()]+", rule.pattern.partition("->")[2])
    groups = groups[len(rule.target.axes) :]
    if "..." in groups:
        at = groups.index("...")
        groups[at : at + 1] = ["..."] * (rank - len(groups) + 1)
    words = [word for word in words_of(groups[axis]) if word != "1"]
    leading = list(itertools.takewhile(rule.source.axes.__contains__, words))
    return 1 if leading == words else math.prod(len(rule.source.axes[word]) for word in leading)


class _Chain:
    """The middle of the chain, for sources of one shape for each template."""

    def __init__(self, rule: Rule, shapes: Sequence[Dims], ranks: int) -> None:
        self._rule = rule
        self._reordered = [_reorder(rule, shape) for shape in shapes]
        first = self._reordered[0].shape
        self._axis = None if rule.axis is None else _axis_of(first, rule.axis, "axis")
        shard = None if rule.shard is None else _axis_of(first, rule.shard, "shard")
        self._shard = shard if ranks > 1 else None
        self.cuts = 1 if self._shard is None else ranks
        self._stretches = 1
        if shard is not None and (shard != self._axis or len(shapes) > 1):
            self._stretches = _merged_stretches(rule, len(first), shard)
        self._parts = self._checked_parts()
        cut = [self._cut(shape) for shape in self._parts]
        self._ends = [0, *itertools.accumulate(s[self._axis or 0] for s in cut if s)]
        is_joined = self._axis is not None and len(rule.target.templates) == 1
        # Of the results, one for each template.
        self.shapes = [_with(cut[0], self._axis or 0, self._ends[-1])] if is_joined else cut

    def _checked_parts(self) -> list[Dims]:
        axis, parts = self._axis, self._rule.parts
        shapes = [piece.shape for piece in self._reordered]
        if axis is None:
            return shapes
        if len(shapes) == 1 and parts is not None:
            if sum(parts) != shapes[0][axis]:
                raise ValueError(
                    f"parts {list(parts)} add up to {sum(parts)}, but axis {axis} of "
                    f"{list(shapes[0])} has extent {shapes[0][axis]}"
                )
            return [_with(shapes[0], axis, part) for part in parts]
        if len({(len(shape), _with(shape, axis, 0)) for shape in shapes}) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise ValueError(f"shapes {listed} cannot be joined along axis {axis}")
        extents = tuple(shape[axis] for shape in shapes)
        if parts not in (None, extents):
            raise ValueError(f"parts is {list(parts or ())}, but its tensors have {list(extents)}")
        return shapes

    def _cut(self, shape: Dims) -> Dims:
        if self._shard is None:
            return shape
        extent = shape[self._shard] // self._stretches
        if extent % self.cuts != 0:
            what = "a part" if len(self._parts) > 1 or self._stretches > 1 else str(list(shape))
            raise ValueError(
                f"axis {self._shard} of {what} has extent {extent}, "
                f"which {self.cuts} shards do not divide"
            )
        return _with(shape, self._shard, shape[self._shard] // self.cuts)

    def routes(self, template: int, choice: int) -> Iterator[tuple[int, int, _core.FileJob]]:
        """Yield the shard, the slot and the job of each result that a dense source goes into."""
        stacked, shape = self._reordered[template]
        merged, split = len(self._rule.source.choices), len(self._rule.target.choices)
        size = math.prod(shape) * split // merged
        job = _slice((merged, size), 0, choice, 1).inverse().then(stacked)
        for own in range(split):
            whole = _Piece(job, (split, math.prod(shape))).take(0, own, 1)._replace(shape=shape)
            for number, part in self._parts_of(whole, template) if whole.job.move_count else ():
                for cut in range(self.cuts):
                    target, piece = self._placed(self._shard_of(part, cut), number)
                    if piece.job.move_count:
                        yield cut, target * split + own, piece.job

    def _parts_of(self, whole: _Piece, template: int) -> Iterator[tuple[int, _Piece]]:
        if self._axis is None or len(self._reordered) > 1:
            yield template, whole
            return
        begin = 0
        for number, shape in enumerate(self._parts):
            yield number, whole.take(self._axis, begin, shape[self._axis])
            begin += shape[self._axis]

    def _shard_of(self, part: _Piece, cut: int) -> _Piece:
        if self._shard is None:
            return part
        count = part.shape[self._shard] // self._stretches // self.cuts
        return part.take(self._shard, cut * count, count, self._stretches)

    def _placed(self, piece: _Piece, number: int) -> tuple[int, _Piece]:
        if self._axis is None or len(self.shapes) > 1:
            return number, piece
        return 0, piece.put(self._axis, self._ends[number], self._ends[-1])


def _logical_shape(tensor: Tensor, rule: Rule, *, in_layout: bool) -> Dims:
    core_type(tensor.type, rule.bits)
    if tensor.record is not None and not in_layout:
        raise ValueError(f"it is stored as {tensor.record.layout}; convert it back to ND first")
    if tensor.record is None and in_layout:
        raise ValueError("its file does not record the layout that the rule would have given it")
    return element_shape(tensor, rule.bits) if tensor.record is None else tensor.record.shape


def _conversion(rule: Rule, rank: int) -> Conversion | None:
    """Return the rule's last step, unless that leaves a tensor of this rank as it is."""
    if rule.layout is None or rule.layout.names_no_axes:
        return None
    origin = rule.from_layout or rule.layout.natural_order(rank)
    if origin.name == rule.layout.name:
        return None
    return Conversion(rule.layout, origin, None, rule.bits, None, False)


def _stored(rule: Rule, shape: Dims, before: StoredType, after: StoredType) -> Change:
    """Return the end of the chain: from dense elements to a result."""
    check_cast(before, after)
    if (conversion := _conversion(rule, len(shape))) is None:
        result = result_of(Tensor("", after, shape), shape, after, rule.bits)
        return Change(replace(result, type=before), result, keep_order, rule.bits)
    return conversion.change(result_of(Tensor("", before, shape), shape, before, rule.bits), after)


def _reading(tensor: Tensor, bits: int | None) -> _core.FileJob:
    """Return the start of the chain: from a tensor as it lies in its file to dense elements."""
    view = view_of(tensor, bits)
    return keep_order(view, _core.View(0, view.shape, None, view.dtype, view.device))


def _one_for_each_template(sides: int, shapes: list[Dims], tensors: Sequence[Tensor]) -> list[Dims]:
    if len({tensor.type for tensor in tensors}) > 1:
        types = " and ".join(dict.fromkeys(str(tensor.type) for tensor in tensors))
        raise ValueError(f"it and its partners must have one type, not {types}")
    count = len(shapes) // sides
    for i, shape in enumerate(shapes):
        if shape != (first := shapes[i - i % count]):
            raise ValueError(
                f"it and its partners must have one shape, not {list(first)} and {list(shape)}"
            )
    return shapes[::count]


def _source_shapes(rule: Rule, results: list[Dims], cuts: int) -> list[Dims]:
    """Return the shapes that results of these shapes were made from."""
    shapes = results
    if rule.shard is not None:
        shard = _axis_of(shapes[0], rule.shard, "shard")
        shapes = [_with(s, shard, s[_axis_of(s, shard, "shard")] * cuts) for s in shapes]
    if rule.axis is not None:
        axis = _axis_of(shapes[0], rule.axis, "axis")
        if rule.parts is None:
            raise ValueError("to split it again, the rule needs parts")
        extents = [shape[_axis_of(shape, axis, "axis")] for shape in shapes]
        if sum(extents) != sum(rule.parts):
            raise ValueError(
                f"parts {list(rule.parts)} add up to {sum(rule.parts)}, "
                f"but there are {sum(extents)} along axis {axis}"
            )
        lengths = rule.parts if len(rule.source.templates) > 1 else [sum(extents)]
        shapes = [_with(shapes[0], axis, length) for length in lengths]
    return list(map(functools.partial(_before_reordering, rule), shapes))


def _before_reordering(rule: Rule, shape: Dims) -> Dims:
    if rule.pattern is not None:
        left, _, right = rule.pattern.partition("->")
        back = f"{right.strip()} -> {left.strip()}"
        stacked = _core.Rearrangement((*rule.target.extents, *shape), back, rule.sizes)
        return stacked.result_shape[len(rule.source.axes) :]
    if rule.axes is None or len(rule.axes) != len(shape):
        return shape  # the chain refuses another rank
    return _core.permuted_shape(shape, _core.inverse_axes(rule.axes))


def forward(rule: Rule, sources: Sequence[Tensor], ranks: int) -> Geometry:
    """Return what becomes of a source for each slot."""
    logical = [_logical_shape(tensor, rule, in_layout=False) for tensor in sources]
    shapes = _one_for_each_template(len(rule.source.templates), logical, sources)
    chain = _Chain(rule, shapes, ranks)
    before = sources[0].type
    ends = [_stored(rule, shape, before, rule.cast or before) for shape in chain.shapes]
    results = [end.after for end in ends for _ in rule.target.choices]
    if (record := results[0].record) and rule.axis is None and chain.cuts == 1:
        results = [replace(t, record=replace(record, axes=rule.axes)) for t in results]

    last_jobs = [end.job() for end in ends]
    transfers = []
    for slot, tensor in enumerate(sources):
        first = _reading(tensor, rule.bits)
        for cut, target, job in chain.routes(*divmod(slot, len(rule.source.choices))):
            job = first.then(job).then(last_jobs[target // len(rule.target.choices)])
            for rank in range(ranks) if chain.cuts == 1 else [cut]:
                transfers.append(Transfer(slot, rank * len(results) + target, job, rank != cut))
    hidden = None
    if rule.pattern is not None and (rule.axis is None or rule.parts is not None):
        try:
            _source_shapes(rule, chain.shapes, chain.cuts)
        except ValueError:
            hidden = shapes
    return Geometry(results * ranks, transfers, hidden)


def backward(
    rule: Rule, results: Sequence[Tensor], cuts: int, type: StoredType, shapes: list[Dims] | None
) -> Geometry:
    """Return the sources, of this type, that `forward` made these results from."""
    rank = len(results[0].shape if results[0].record is None else results[0].record.shape)
    in_layout = _conversion(rule, rank) is not None
    logical = [_logical_shape(t, rule, in_layout=in_layout) for t in results]
    slots, split = rule.target.slots, len(rule.target.choices)
    by_slot = [shape for slot in range(slots) for shape in logical[slot::slots]]
    found = _one_for_each_template(len(rule.target.templates), by_slot, results)
    shapes = shapes or _source_shapes(rule, found, cuts)
    chain = _Chain(rule, shapes, cuts)
    # Only its positions are used: the cast comes last on this way too.
    stored_type = results[0].type
    ends = [_stored(rule, shape, stored_type, stored_type) for shape in chain.shapes]
    for number, tensor in enumerate(results):
        made = ends[number % slots // split].after
        if made.record and tensor.record and made.record.layout != tensor.record.layout:
            raise ValueError(f"it is stored as {tensor.record.layout}, not {made.record.layout}")
        if made.shape != tensor.shape or logical[number] != chain.shapes[number % slots // split]:
            raise ValueError(
                f"the rule would have given shape {list(made.shape)}, not {list(tensor.shape)}"
            )

    check_cast(stored_type, type)
    sources = [result_of(Tensor("", type, shape), shape, type, rule.bits) for shape in shapes]
    unpack = [end.job().inverse() for end in ends]
    transfers = []
    for slot in range(rule.source.slots):
        template, choice = divmod(slot, len(rule.source.choices))
        source = sources[template]
        last = Change(replace(source, type=stored_type), source, keep_order, rule.bits).job()
        for cut, target, job in chain.routes(template, choice):
            number = cut * slots + target
            first = _reading(results[number], rule.bits).then(unpack[target // split])
            transfers.append(Transfer(number, slot, first.then(job.inverse()).then(last)))
    return Geometry([source for source in sources for _ in rule.source.choices], transfers)
