"""Checks of plain arguments, with errors that name them."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, SupportsIndex, TypeAlias

from reaxis import _core

Dims: TypeAlias = tuple[int, ...]
DimsLike: TypeAlias = Iterable[SupportsIndex]
Sizes: TypeAlias = tuple[tuple[str, int], ...]

_INDEX_LIMIT = 1 << 63


def as_int(value: Any, name: str) -> int:
    """Return an integer of any kind but ``bool`` as an ``int`` that fits 64 bits."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if not -_INDEX_LIMIT <= number < _INDEX_LIMIT:
        raise ValueError(f"{name} is {number}, which overflows 64 bits")
    return number


def as_ints(values: Any, name: str) -> Iterator[int]:
    """Return the entries of an ordered collection of integers, one by one."""
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of integers, not {values!r}")
    entry = f"each entry of {name}"
    return (as_int(value, entry) for value in values)


def as_dims(values: Any, name: str) -> Dims:
    """Return a shape, strides or axes as a tuple of ``int``."""
    dims = _core.try_dims(values)
    if dims is not None:
        return dims
    dims = tuple(itertools.islice(as_ints(values, name), _core.MAX_RANK + 1))
    if len(dims) > _core.MAX_RANK:
        raise ValueError(f"{name} has too many entries: the limit on rank is {_core.MAX_RANK}")
    return dims


def as_axes(axes: Any, rank: int) -> Dims:
    """Return an order of ``rank`` axes without negative entries; ``None`` reverses them."""
    if axes is None:
        return _core.reversed_axes(rank)
    return _core.normalize_axes(as_dims(axes, "axes"), rank)


def as_threads(threads: Any) -> int:
    """Return a thread count as the core takes it, with 0 for ``None``."""
    if threads is None:
        _core.adapt_threads()
        return 0
    count = as_int(threads, "threads")
    if not 1 <= count <= _core.MAX_THREADS:
        raise ValueError(f"threads must be from 1 to {_core.MAX_THREADS}, not {count}")
    return count


def as_text(value: Any, name: str) -> str:
    """Return a ``str`` that has a UTF-8 form, which one from the command line may lack."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


def as_sizes(sizes: Any, as_size: Callable[[Any, str], Any] = as_int) -> Sizes:
    """Return the extents of a pattern's axes, given as a mapping or ``None``, as pairs."""
    if sizes is None:
        return ()
    if not isinstance(sizes, Mapping):
        raise TypeError(f"sizes must map names of axes to extents, not {sizes!r}")
    return tuple(
        (as_text(name, "each key of sizes"), as_size(extent, f"the size of {name!r}"))
        for name, extent in sizes.items()
    )
