"""Checks of plain arguments, with errors that name them. The array functions share the core's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, SupportsIndex, TypeAlias

from reaxis import _core
from reaxis._core import as_dims as as_dims
from reaxis._core import as_int as as_int
from reaxis._core import as_text as as_text
from reaxis._core import as_threads as as_threads

Dims: TypeAlias = tuple[int, ...]
DimsLike: TypeAlias = Iterable[SupportsIndex]
Sizes: TypeAlias = tuple[tuple[str, int], ...]


def as_ints(values: Any, name: str) -> Iterator[int]:
    """Return the entries of an ordered collection of integers, one by one."""
    _core.check_sequence(values, name)
    entry = f"each entry of {name}"
    return (as_int(value, entry) for value in values)


def as_axes(axes: Any, rank: int) -> Dims:
    """Return an order of ``rank`` axes without negative entries; ``None`` reverses them."""
    if axes is None:
        return _core.reversed_axes(rank)
    return _core.normalize_axes(as_dims(axes, "axes"), rank)


def as_sizes(sizes: Any) -> Sizes:
    """Return the extents of a pattern's axes, given as a mapping or ``None``, as pairs."""
    if sizes is None:
        return ()
    if not isinstance(sizes, Mapping):
        raise TypeError(f"sizes must map names of axes to extents, not {sizes!r}")
    return tuple(
        (as_text(name, "each key of sizes"), as_int(extent, f"the size of {name!r}"))
        for name, extent in sizes.items()
    )
