"""What an array or a group has beside its elements, in a form that all formats can take."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from reaxis._arguments import Dims
from reaxis.files._deferred import np

T = TypeVar("T")

# What the user may say of an attribute that has an entry for each axis.
CHOICES = ("permute", "keep", "drop")
# xarray takes elements that equal one of these attributes for gaps.
MARK = "_FillValue"
MARKS = (MARK, "missing_value")
PACKING = ("scale_factor", "add_offset")
# With these, the stored elements are not the values.
CODING = (*MARKS, *PACKING)


class Codec(NamedTuple):
    """A lossless compressor. ``native`` holds the options that give just it, in one format."""

    name: str
    level: int | None = None
    native: tuple[str, Any] | None = None

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}:{self.level}"

    def options_for(self, format: str) -> Any:
        """Return ``native``, if it is this format's."""
        return self.native[1] if self.native and self.native[0] == format else None


@dataclass
class Metadata:
    """That of an array. ``attributes`` holds the mark for gaps, wherever its format keeps that."""

    dtype: np.dtype[Any]  # with the names of an enum, or the encoding of texts
    is_text: bool = False  # of varying length
    attributes: dict[str, Any] = field(default_factory=dict)
    dimensions: tuple[str | None, ...] | None = None
    is_named_by_group: bool = False  # as in OME-Zarr and NeXus
    fill_value: Any = None  # what a chunk that was never written reads as
    chunks: Dims | None = None
    shards: Dims | None = None
    codec: Codec | None = None
    shuffle: bool = False
    checksum: bool = False
    # HDF5's and NetCDF's: the extents that it may grow to, the paths of the scales on each axis,
    # its own name as a scale, and that of its type.
    max_shape: tuple[int | None, ...] | None = None
    scales: tuple[list[str], ...] | None = None
    scale_name: str | None = None
    type_name: str | None = None
    # Zarr's.
    zarr_format: int | None = None
    chunk_keys: dict[str, Any] | None = None
    serializer: Any = None
    # What a rewrite lacks: of its content, and only of the way that it is stored.
    lost: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    # Why its elements cannot be had.
    unreadable: str | None = None

    def permuted(self, axes: Dims | None) -> Metadata:
        """Return that of the turned array; ``None`` stands for axes that are split or joined."""

        def turned(values: tuple[T, ...] | None) -> tuple[T, ...] | None:
            return None if values is None or axes is None else tuple(values[a] for a in axes)

        per_axis = ("chunks", "shards", "dimensions", "max_shape", "scales")
        changes: dict[str, Any] = {name: turned(getattr(self, name)) for name in per_axis}
        lost = ["the dimension names"] if axes is None and self.dimensions else []
        changes |= {"lost": self.lost + lost, "changed": [*self.changed]}
        return replace(self, attributes=dict(self.attributes), **changes)

    @property
    def enum(self) -> dict[str, int] | None:
        """The names of its values, if it has any."""
        return dict(self.dtype.metadata or {}).get("enum")


@dataclass
class Group:
    """``dimensions`` are NetCDF's: each has an extent, and may be unlimited."""

    attributes: dict[str, Any] = field(default_factory=dict)
    dimensions: dict[str, tuple[int, bool]] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    zarr_format: int | None = None
    is_consolidated: bool = False
    is_netcdf3: bool = False
    # The group exists, and only these attributes change. `DROPPED` removes one.
    is_update: bool = False


DROPPED = object()


def plain(value: Any) -> Any:
    """Return an attribute as Python's own lists, numbers and texts, where it is made of such."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufSUO":
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def unwrapped(value: Any) -> Any:
    """Return `plain`, with an array of one element as a scalar: HDF5's users mean it so."""
    return plain(value[0] if isinstance(value, np.ndarray) and value.shape == (1,) else value)
