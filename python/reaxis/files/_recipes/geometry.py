"""What a rule does to tensors as they are stored: its chain, between their types and layouts."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._recipes.chain import Chain
from reaxis.files._recipes.rule import Rule
from reaxis.files._recipes.source_shapes import source_shapes
from reaxis.files._rules.casts import check_cast
from reaxis.files._rules.changes import Change, keep_order, result_of
from reaxis.files._rules.conversion import Conversion
from reaxis.files._rules.tasks import Transfer
from reaxis.files._tensors.elements import core_type, element_shape, view_of
from reaxis.files._tensors.stored import Tensor


class SharedPiece(NamedTuple):
    """What two inputs must agree in, and the jobs that write it to the start of a file."""

    inputs: tuple[int, int]
    jobs: tuple[_core.FileJob, _core.FileJob]
    nbytes: int


@dataclass(frozen=True)
class Geometry:
    """Nameless results, and the transfers that make them. Ranks count slowest on their side."""

    results: list[Tensor]
    transfers: list[Transfer]
    # The shapes of the sources, if the rule alone does not lead back to them.
    hidden_shapes: list[Dims] | None = None
    shared: list[SharedPiece] = field(default_factory=list)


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


def _stored(rule: Rule, shape: Dims, before: Element, after: Element) -> Change:
    """Return the end of the chain: from dense elements to a result."""
    check_cast(before, after)
    if (conversion := _conversion(rule, len(shape))) is None:
        result = result_of(Tensor("", after, shape), shape, after, rule.bits)
        return Change(replace(result, type=before), result, bits=rule.bits)
    return conversion.change(result_of(Tensor("", before, shape), shape, before, rule.bits), after)


def _reading(tensor: Tensor, bits: int | None) -> _core.FileJob:
    """Return the start of the chain: from a tensor as it lies in its file to dense elements."""
    view = view_of(tensor, bits)
    return keep_order(view, _core.View(0, view.shape, None, view.dtype, view.device))


def _check_one_type(tensors: Sequence[Tensor]) -> None:
    if len({tensor.type for tensor in tensors}) > 1:
        types = " and ".join(dict.fromkeys(str(tensor.type) for tensor in tensors))
        raise ValueError(f"it and its partners must have one type, not {types}")


def _one_for_each_template(templates: int, shapes: list[Dims]) -> list[Dims]:
    count = len(shapes) // templates
    for i, shape in enumerate(shapes):
        if shape != (first := shapes[i - i % count]):
            raise ValueError(
                f"it and its partners must have one shape, not {list(first)} and {list(shape)}"
            )
    return shapes[::count]


def _hidden(rule: Rule, shapes: list[Dims], chain: Chain) -> list[Dims] | None:
    if rule.axis is not None and rule.parts is None:
        return None
    with contextlib.suppress(ValueError):
        if source_shapes(rule, chain.shapes) == shapes:
            return None
    return shapes


def forward(rule: Rule, sources: Sequence[Tensor], ranks: int, *, has_scales: bool) -> Geometry:
    """Return what becomes of a source for each slot."""
    logical = [_logical_shape(tensor, rule, in_layout=False) for tensor in sources]
    _check_one_type(sources)
    shapes = _one_for_each_template(len(rule.source.templates), logical)
    chain = Chain(rule, shapes, ranks)
    before, split = sources[0].type, len(rule.made.choices)
    ends = [_stored(rule, s, before, rule.cast or before) for own in chain.shapes for s in own]
    results = [end.after for end in ends for _ in range(split)]
    # `convert` undoes recorded axes, which would part a weight from scales that were permuted too.
    only_permutes = chain.cuts == 1 and (rule.axis, rule.pad, rule.then) == (None,) * 3
    if (record := results[0].record) and only_permutes and not has_scales:
        results = [replace(t, record=replace(record, axes=rule.axes)) for t in results]

    last_jobs = [end.job() for end in ends]
    slots, transfers = rule.made.slots, []
    for slot, tensor in enumerate(sources):
        first = _reading(tensor, rule.bits)
        for route in chain.routes(*divmod(slot, len(rule.source.choices))):
            job = first.then(route.job).then(last_jobs[(route.rank * slots + route.slot) // split])
            for rank in range(ranks) if chain.cuts == 1 else [route.rank]:
                is_repeat = route.is_replica or rank != route.rank
                transfers.append(Transfer(slot, rank * slots + route.slot, job, is_repeat))
    return Geometry(results * (ranks // chain.cuts), transfers, _hidden(rule, shapes, chain))


def backward(
    rule: Rule, results: Sequence[Tensor], ranks: int, type: Element, shapes: list[Dims] | None
) -> Geometry:
    """Return the sources, of this type, that `forward` made these results from."""
    rank = len(results[0].shape if results[0].record is None else results[0].record.shape)
    in_layout = _conversion(rule, rank) is not None
    logical = [_logical_shape(t, rule, in_layout=in_layout) for t in results]
    _check_one_type(results)
    slots, split, templates = rule.made.slots, len(rule.made.choices), len(rule.made.templates)
    found = [
        _one_for_each_template(templates, logical[begin : begin + slots])
        for begin in range(0, len(logical), slots)
    ]
    shapes = shapes or source_shapes(rule, found)
    chain = Chain(rule, shapes, ranks, any_cut=True)
    # Only its positions are used: the cast comes last on this way too.
    stored_type = results[0].type
    made_shapes = [shape for own in chain.shapes for shape in own]
    ends = [_stored(rule, shape, stored_type, stored_type) for shape in made_shapes]
    for number, tensor in enumerate(results):
        made = ends[number // split].after
        if made.record and tensor.record and made.record.layout != tensor.record.layout:
            raise ValueError(f"it is stored as {tensor.record.layout}, not {made.record.layout}")
        if made.shape != tensor.shape or logical[number] != made_shapes[number // split]:
            raise ValueError(
                f"the rule would have given shape {list(made.shape)}, not {list(tensor.shape)}"
            )

    check_cast(stored_type, type, undoes=True)
    sources = [result_of(Tensor("", type, shape), shape, type, rule.bits) for shape in shapes]
    unpack = [end.job().inverse() for end in ends]
    firsts = [_reading(t, rule.bits).then(unpack[i // split]) for i, t in enumerate(results)]
    transfers = []
    for slot in range(rule.source.slots):
        template, choice = divmod(slot, len(rule.source.choices))
        source = sources[template]
        last = Change(replace(source, type=stored_type), source, bits=rule.bits).job()
        for route in chain.routes(template, choice):
            if not route.is_replica:
                number = route.rank * slots + route.slot
                job = firsts[number].then(route.job.inverse()).then(last)
                transfers.append(Transfer(number, slot, job))

    shared, element = [], core_type(stored_type, rule.bits)
    for replica in chain.replicas():
        piece = _core.View(0, (replica.elements,), None, element, _core.Device())
        for slot in range(replica.template * split, (replica.template + 1) * split):
            a, b = (rank * slots + slot for rank in replica.ranks)
            first, other = (
                firsts[number].then(job).then(keep_order(piece, piece))
                for number, job in zip((a, b), replica.jobs, strict=True)
            )
            shared.append(
                SharedPiece((a, b), (first, other), -(-replica.elements * element.bits // 8))
            )
    return Geometry([s for s in sources for _ in rule.source.choices], transfers, shared=shared)
