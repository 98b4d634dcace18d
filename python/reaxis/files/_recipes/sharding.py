"""Which units of a tensor each rank gets."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from reaxis._arguments import Dims
from reaxis.files._recipes.rule import Rule


class Factor(NamedTuple):
    """A name of the pattern, or none, and its extent."""

    name: str
    extent: int


# For each axis of a tensor its factors, slowest first.
Factors: TypeAlias = tuple[tuple[Factor, ...], ...]
# An axis, and a factor of it.
Place: TypeAlias = tuple[int, int]


def shape_of(factors: Factors) -> Dims:
    """Return the extent of each axis."""
    return tuple(math.prod(factor.extent for factor in axis) for axis in factors)


def axis_of(rank: int, axis: int, key: str) -> int:
    """Return an axis that may count from the end."""
    if not -rank <= axis < rank:
        raise ValueError(f"{key} is {axis}, but a tensor of rank {rank} has no such axis")
    return axis % rank


def merged_count(rule: Rule, names: Sequence[str]) -> int:
    """Return how many of an axis' first factors number merged tensors, which lie end to end."""
    leading = len(list(itertools.takewhile(rule.source.axes.__contains__, names)))
    return 0 if leading == len(names) else leading


def places_of(rule: Rule, names: Sequence[Sequence[str]]) -> list[Place]:
    """Return the factors that ``shard`` cuts, given the names on each axis."""
    if isinstance(rule.shard, int):
        axis = axis_of(len(names), rule.shard, "shard")
        is_cut_into_parts = len(rule.source.templates) == 1 and rule.axis in (
            axis,
            axis - len(names),
        )
        return [(axis, 0 if is_cut_into_parts else merged_count(rule, names[axis]))]
    places = {name: (axis, at) for axis, own in enumerate(names) for at, name in enumerate(own)}
    if lost := [name for name in rule.shard or () if name not in places]:
        raise ValueError(f"shard is {lost[0]}, of which a part has no whole number")
    return [places[name] for name in rule.shard or ()]


def _share(rule: Rule, units: int, ranks: int, rank: int, what: str) -> range:
    if units and ranks % units == 0 and ranks > units:
        if rule.replicate:
            return range(rank * units // ranks, rank * units // ranks + 1)
    elif units % ranks == 0 or rule.uneven:
        each, more = divmod(units, ranks)
        return range(rank * each + min(rank, more), (rank + 1) * each + min(rank + 1, more))
    raise ValueError(
        f"{what} has extent {units}, which {ranks} shards do not divide; replicate = true repeats "
        "units where the shards are a multiple of them, and uneven = true gives the first shards "
        "one more where neither divides the other"
    )


def shares(rule: Rule, units: Sequence[Factor], ranks: int, rank: int) -> list[range]:
    """Return what a rank gets of each. The ranks that would share a unit cut the next instead."""
    taken = []
    for name, count in units[:-1]:
        if count == 0 or ranks % count != 0:
            taken.append(_share(rule, count, ranks, rank, name))
            ranks, rank = 1, 0
        else:
            ranks //= count
            unit, rank = divmod(rank, ranks)
            taken.append(range(unit, unit + 1))
    return taken + [_share(rule, count, ranks, rank, name) for name, count in units[-1:]]
