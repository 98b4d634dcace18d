"""Checks of plain arguments, with errors that name them."""

import operator
from collections.abc import Iterable, Mapping, Set
from typing import Any, SupportsIndex, TypeAlias

from reaxis import _core

Dims: TypeAlias = tuple[int, ...]
DimsLike: TypeAlias = Iterable[SupportsIndex]

_INDEX_LIMIT = 1 << 63


def as_int(value: Any, name: str) -> int:
    """Return an integer of any kind but ``bool`` as an ``int`` that fits 64 bits."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if not -_INDEX_LIMIT <= number < _INDEX_LIMIT:
        raise ValueError(f"{name} is {number}, which overflows 64 bits")
    return number


def as_dims(values: Any, name: str) -> Dims:
    """Return a shape, strides or axes as a tuple of ``int``."""
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of integers, not {values!r}")
    dims: list[int] = []
    for value in values:
        if len(dims) == _core.MAX_RANK:
            raise ValueError(f"{name} has too many entries: the limit on rank is {_core.MAX_RANK}")
        dims.append(as_int(value, f"each entry of {name}"))
    return tuple(dims)


def as_axes(axes: Any, rank: int) -> Dims:
    """Return an order of axes, where ``None`` reverses them."""
    return _core.reversed_axes(rank) if axes is None else as_dims(axes, "axes")


def as_threads(threads: Any) -> int:
    """Return a thread count as the core takes it, with 0 for ``None``."""
    if threads is None:
        return 0
    count = as_int(threads, "threads")
    if not 1 <= count <= _core.MAX_THREADS:
        raise ValueError(f"threads must be from 1 to {_core.MAX_THREADS}, not {count}")
    return count
