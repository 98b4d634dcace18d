"""Refuses a run after which a quantized weight would dequantize differently."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._errors import quote
from reaxis.files._rules.changes import BYTE, Change, bytes_view, keep_order, with_extent
from reaxis.files._rules.conversion import restoration
from reaxis.files._rules.quantized import (
    Grid,
    Scheme,
    fixed_blocks,
    grid_of,
    has_scales_name,
    is_group_index,
    scaled_weights,
    weights_named_by,
)
from reaxis.files._rules.tasks import Decision, Input
from reaxis.files._tensors.stored import Tensor


class _Flow(NamedTuple):
    """What one input gives to one result. Without jobs, all its bytes."""

    source: Tensor
    result: Tensor
    jobs: list[_core.FileJob]

    @property
    def key(self) -> object:
        """Tensors of one form share their jobs."""
        return *self.jobs, self.source.shape, self.result.shape


class _Logical(NamedTuple):
    """A tensor without its storage layout, and the way from how it is stored to that."""

    shape: Dims
    item_bits: int
    job: _core.FileJob | None

    @classmethod
    def of(cls, tensor: Tensor) -> "_Logical":
        if (record := tensor.record) is not None:
            change = restoration(replace(tensor, record=replace(record, axes=None)))
            return cls(change.after.shape, tensor.type.bits, change.job())
        job = None if tensor.is_dense else Change(tensor, tensor.renamed("")).job()
        return cls(tensor.shape, tensor.type.bits, job)


def _between(flow: _Flow, source: _Logical, result: _Logical) -> list[_core.FileJob]:
    """Return a flow's jobs from the one logical tensor to the other."""
    if not (jobs := flow.jobs):
        dense = Tensor("", flow.source.type, source.shape)
        return [Change(dense, dense).job()]
    jobs = [source.job.inverse().then(job) for job in jobs] if source.job else jobs
    return [job.then(result.job) for job in jobs] if result.job else jobs


def _blocks(weight: _Logical, scale: _Logical, grid: Grid) -> tuple[_core.Blocks, _core.Blocks]:
    return (
        _core.Blocks(weight.shape, grid.weight_block, weight.item_bits),
        _core.Blocks(grid.scale_shape, grid.scale_block, scale.item_bits),
    )


def _stays(flow: _Flow, old: _Logical, new: _Logical) -> bool:
    """Return whether each element keeps its place: its position along each axis in turn."""
    if old.shape != new.shape:
        return False
    jobs, ones = _between(flow, old, new), (1,) * len(old.shape)
    for axis, extent in enumerate(old.shape):
        block, counts = with_extent(old.shape, axis, 1), with_extent(ones, axis, extent)
        src, dst = (_core.Blocks(old.shape, block, each.item_bits) for each in (old, new))
        marks, view = _core.Blocks(counts, ones, BYTE.bits), bytes_view(0, counts)
        unmoved = [keep_order(view, view)]
        if not all(_core.keeps_its_scales(job, src, dst, unmoved, marks, marks) for job in jobs):
            return False
    return True


def _fault(weight: _Flow, scale: _Flow, scheme: Scheme) -> str | None:
    """Return why the elements of a weight do not all keep their entries of a scale."""
    ends = weight.source, scale.source, weight.result, scale.result
    if any(0 in tensor.shape or 0 in (tensor.strides or ()) for tensor in ends):
        return None
    old, old_scale, new, new_scale = map(_Logical.of, ends)
    type, is_index = weight.source.type, is_group_index(scale.source.name)
    before = grid_of(old.shape, type, old_scale.shape, scheme.blocks, is_index=is_index)
    if before is None:
        # What fits no blocks and has no scale's name is a table, or the like.
        if not has_scales_name(scale.source.name) or (
            _stays(weight, old, new) and _stays(scale, old_scale, new_scale)
        ):
            return None
        return f"a scale of shape {list(old_scale.shape)} fits no known blocks, so neither may move"
    fixed = fixed_blocks(old.shape, type, before, scheme)
    after = grid_of(
        new.shape, type, new_scale.shape, fixed or before.weight_block, is_index=is_index
    )
    shapes = f"a weight of shape {list(new.shape)} with a scale of shape {list(new_scale.shape)}"
    if after is None:
        return f"it would be {shapes}"
    for extent, entries, block in zip(
        new.shape, after.scale_shape, after.weight_block, strict=True
    ):
        if fixed and 1 < entries < extent and block not in fixed:
            return f"it would be {shapes}, which are no blocks of {fixed[0]}"
    (src, scale_src), (dst, scale_dst) = (
        _blocks(old, old_scale, before),
        _blocks(new, new_scale, after),
    )
    scale_jobs = _between(scale, old_scale, new_scale)
    for job in _between(weight, old, new):
        if not _core.keeps_its_scales(job, src, dst, scale_jobs, scale_src, scale_dst):
            return f"in {shapes}, elements would get another's scale"
    return None


def _flows(decision: Decision, wanted: set[int]) -> dict[int, dict[int, list[_Flow]]]:
    """Return those of each rank, by the identity of their sources."""
    flows: dict[int, dict[int, list[_Flow]]] = {key: {} for key in wanted}
    for task in decision.tasks:
        pairs: dict[tuple[int, int], _Flow] = {}
        for number, result, job, _ in task.transfers:
            if id(source := task.inputs[number].tensor) in wanted:
                if (flow := pairs.get((number, result))) is None:
                    flow = pairs[number, result] = _Flow(source, task.results[result], [])
                    rank = result * task.ranks // len(task.results)
                    flows[id(source)].setdefault(rank, []).append(flow)
                flow.jobs.extend(filter(None, [job]))
    return flows


class _Checker:
    def __init__(self, decision: Decision, scheme: Scheme, *, follows_moves: bool) -> None:
        self._scheme, self._follows_moves = scheme, follows_moves
        self._names = {result.name for task in decision.tasks for result in task.results}
        self._known: dict[object, str | None] = {}

    def beside(self, weight: _Flow, flows: list[_Flow]) -> list[_Flow]:
        """Return the results of a scale that a loader would take for this weight's."""
        owners = [(flow, weights_named_by(flow.result.name)) for flow in flows]
        named = [flow for flow, names in owners if weight.result.name in names]
        return named or [
            flow
            for flow, names in owners
            if flow.result.name != flow.source.name and self._names.isdisjoint(names)
        ]

    def fault(
        self, weight: _Flow, scale: Tensor, flows: list[_Flow], *, is_indexed: bool
    ) -> str | None:
        """``flows`` are the scale's that end beside the weight."""
        if weight.result.type.little_endian() != weight.source.type.little_endian():
            return f"it would be cast to {weight.result.type}, to which loaders apply no scale"
        if not flows:
            if is_group_index(scale.name) and not self._scheme.reorders_groups:
                return None
            return f"{quote(weight.result.name)} would have no such scale beside it"
        if is_indexed:
            is_whole = any(sorted(f.result.shape[-2:]) == sorted(scale.shape[-2:]) for f in flows)
            return None if is_whole else "its g_idx numbers all groups; keep them whole, or drop it"
        faults = [self._fault(weight, flow) for flow in flows]
        return faults[0] if all(faults) else None

    def _fault(self, weight: _Flow, scale: _Flow) -> str | None:
        if not self._follows_moves:
            return None
        # `convert` restores the axes that it recorded.
        was_permuted = weight.source.record is not None and weight.source.record.axes is not None
        if not scale.jobs and (not weight.jobs or (was_permuted and not weight.result.record)):
            return None
        if (key := (weight.key, scale.key)) not in self._known:
            self._known[key] = _fault(weight, scale, self._scheme)
        return self._known[key]


def check_scales(
    inputs: Iterable[Input], decision: Decision, config: Path, *, follows_moves: bool = True
) -> None:
    """Raise unless each weight among ``inputs`` keeps its type and, element by element, its scales.

    ``config`` is where to look for config.json. Without ``follows_moves``, the inputs lie in a
    layout that nothing records, so only types and names count.
    """
    if not (found := list(scaled_weights(inputs))):
        return
    wanted = {id(each.tensor) for weight, scales in found for each in (weight, *scales)}
    flows = _flows(decision, wanted)
    checker = _Checker(decision, Scheme.beside(config), follows_moves=follows_moves)
    for (_, weight), scales in found:
        for rank, flow in ((r, f) for r, own in flows[id(weight)].items() for f in own):
            beside = [
                (scale, checker.beside(flow, flows[id(scale)].get(rank, []))) for _, scale in scales
            ]
            # A part of a group index still holds the numbers of the whole.
            index_is_cut = any(
                is_group_index(scale.name) and each.result.shape[-1:] != scale.shape[-1:]
                for scale, own in beside
                for each in own
            )
            for scale, own in beside:
                is_indexed = index_is_cut and not is_group_index(scale.name)
                if fault := checker.fault(flow, scale, own, is_indexed=is_indexed):
                    raise ValueError(
                        f"tensor {quote(weight.name)} is quantized, and would be parted from its "
                        f"scale {quote(scale.name)}: {fault}"
                    )
