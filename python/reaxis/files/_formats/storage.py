"""The options that say how the arrays of a result are stored."""

import math
import re
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, TypeAlias

from reaxis._arguments import Dims
from reaxis.files._errors import OptionError, option, quote
from reaxis.files._tensors.metadata import Codec, Metadata

# Along the result's axes, or by their names. -1 is a whole axis.
Extents: TypeAlias = Dims | Mapping[str, int]

# How many threads may code the chunks of an array that is opened now.
CODEC_THREADS = ContextVar("codec_threads", default=1)

# Large enough that a chunk's overhead is small, and small enough to read for one series.
_AUTO_CHUNK_BYTES = 1 << 20
# A budget that holds this many chunks lets reading, permuting and writing overlap.
_AMPLE_CHUNKS_IN_BUDGET = 8
_LEVELS = {"gzip": range(10), "zstd": range(23)}


def _last_axes_first(shape: Dims, room: int, *, dividing: bool = False) -> Dims:
    """Return a box of at most so many positions that is longest along the last axes."""
    box = []
    for extent in reversed([max(n, 1) for n in shape]):
        parts = -(-extent // max(room, 1))
        while dividing and extent % parts != 0:
            parts += 1
        box.append(-(-extent // parts))
        room //= box[-1]
    return tuple(reversed(box))


def _resolved(given: Extents, name: str, shape: Dims, metadata: Metadata) -> Dims:
    if isinstance(given, Mapping):
        names = metadata.dimensions or (None,) * len(shape)
        given = tuple(
            min(given.get(d or "", -1), n or 1) for d, n in zip(names, shape, strict=True)
        )
    if len(given) != len(shape):
        raise OptionError(
            f"{option(name)} {list(given)} must have an extent for each axis of the result, "
            f"which has shape {list(shape)}"
        )
    return tuple(max(whole, 1) if n == -1 else n for n, whole in zip(given, shape, strict=True))


@dataclass(frozen=True)
class Storage:
    """Each is ``None`` where the source decides."""

    chunks: Extents | Literal["auto"] | None = None
    shard_shape: Extents | None = None
    compression: str | None = None
    zarr_format: int | None = None

    def __post_init__(self) -> None:
        for name, given in self._extents().items():
            values = given.values() if isinstance(given, Mapping) else given
            if any(n < 1 and n != -1 for n in values):
                raise OptionError(f"{option(name)} takes positive extents, or -1 for a whole axis")
        if self.compression is not None:
            self._codec()

    def _extents(self) -> dict[str, Extents]:
        both = {"chunks": self.chunks, "shard_shape": self.shard_shape}
        return {name: x for name, x in both.items() if x is not None and not isinstance(x, str)}

    def _codec(self) -> Codec | None:
        match = re.fullmatch(r"none|(gzip|zstd)(?::(\d\d?))?", str(self.compression).lower())
        if match is None or (match[2] and int(match[2]) not in _LEVELS[match[1]]):
            known = "none, gzip, zstd, or one with a level such as gzip:9"
            raise OptionError(f"compression must be {known}, not {self.compression!r}")
        return Codec(match[1], int(match[2]) if match[2] else None) if match[1] else None

    def given(self) -> list[str]:
        """Return the names of those that are set."""
        return [name for name, value in vars(self).items() if value is not None]

    def check(self, format: str, dimensions: set[str]) -> None:
        """Refuse what a format lacks, and names that no changed array has."""
        if self.zarr_format not in ((None, 2, 3) if format == "zarr" else (None,)):
            raise OptionError(
                f"{option('zarr_format')} is 2 or 3 for a Zarr result, not {self.zarr_format}"
            )
        if self.shard_shape is not None and (format != "zarr" or self.zarr_format == 2):
            raise OptionError(f"{option('shard_shape')} is for Zarr 3")
        if format != "zarr" and str(self.compression).lower().startswith("zstd"):
            raise OptionError("HDF5 and NetCDF have no zstd of their own; use gzip")
        for name, given in self._extents().items():
            if isinstance(given, Mapping) and (unknown := given.keys() - dimensions):
                known = ", ".join(sorted(dimensions)) or "not named"
                raise OptionError(
                    f"{option(name)} names {quote(min(unknown))}, but the dimensions are {known}"
                )

    def apply_to(
        self, metadata: Metadata, shape: Dims, format: str, memory: int, *, is_changed: bool
    ) -> None:
        """Put the options in the place of what the source has, and choose what is left open."""
        if self.compression is not None:
            metadata.codec, metadata.serializer = self._codec(), None
            metadata.shuffle &= metadata.codec is not None
        if not shape:
            return
        width = max(metadata.dtype.itemsize, 1)
        budget = memory // _AMPLE_CHUNKS_IN_BUDGET
        room = min(_AUTO_CHUNK_BYTES, budget) // width
        chunks, shards = metadata.chunks, metadata.shards
        if chunks is None:
            is_filtered = metadata.codec or metadata.shuffle or metadata.checksum
            is_unfit = format == "zarr" or is_filtered or metadata.max_shape not in (None, shape)
        else:
            is_unfit = is_changed and chunks[-1] == 1 < shape[-1]
        wanted = self.chunks if is_changed else None
        if wanted is not None and not isinstance(wanted, str):
            metadata.chunks, metadata.shards = _resolved(wanted, "chunks", shape, metadata), None
            metadata.changed += ["the shards"] * (shards is not None and self.shard_shape is None)
        elif wanted == "auto" or is_unfit:
            metadata.chunks = _last_axes_first(shape, room)
            if shards is not None:  # as many bytes as before
                grid = tuple(-(-n // m) for n, m in zip(shape, metadata.chunks, strict=True))
                counts = _last_axes_first(grid, math.prod(shards) // math.prod(metadata.chunks))
                metadata.shards = tuple(map(int.__mul__, counts, metadata.chunks))
        if is_changed and self.shard_shape is not None:
            self._shard(metadata, shape, room)

    def _shard(self, metadata: Metadata, shape: Dims, room: int) -> None:
        assert self.shard_shape is not None
        assert metadata.chunks is not None
        shards = _resolved(self.shard_shape, "shard_shape", shape, metadata)
        if self.chunks in (None, "auto") and any(map(int.__mod__, shards, metadata.chunks)):
            metadata.chunks = _last_axes_first(shards, room, dividing=True)
        # A shard may reach beyond the array.
        metadata.shards = tuple(
            -(-shard // chunk) * chunk if shard >= whole else shard
            for shard, chunk, whole in zip(shards, metadata.chunks, shape, strict=True)
        )
        if any(map(int.__mod__, metadata.shards, metadata.chunks)):
            raise OptionError(
                f"{option('shard_shape')} {list(shards)} must be multiples of the chunks, "
                f"{list(metadata.chunks)}"
            )
