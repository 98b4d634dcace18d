"""The options that say how an HDF5 or Zarr result is stored."""

import re
from dataclasses import dataclass

from reaxis._arguments import Dims
from reaxis.files._chunked.traits import Codec, Traits
from reaxis.files._errors import OptionError, option

_LEVELS = {"gzip": range(10), "zstd": range(23)}


@dataclass(frozen=True)
class Storage:
    """Each is ``None`` where the source decides."""

    chunks: Dims | None
    compression: str | None
    zarr_format: int | None

    def given(self) -> list[str]:
        """Return the names of those that are set."""
        return [name for name, value in vars(self).items() if value is not None]

    def apply_to(self, traits: Traits, shape: Dims, format: str) -> None:
        """Put them in the place of what the source has."""
        if self.zarr_format not in ((None, 2, 3) if format == "zarr" else (None,)):
            raise OptionError(
                f"{option('zarr_format')} is 2 or 3 for a Zarr result, not {self.zarr_format}"
            )
        if self.chunks is not None:
            if len(self.chunks) != len(shape) or any(n < 1 and n != -1 for n in self.chunks):
                raise OptionError(
                    f"chunks {list(self.chunks)} must have a positive extent, or -1 for all, for "
                    f"each axis of the result, which has shape {list(shape)}"
                )
            pairs = zip(self.chunks, shape, strict=True)
            traits.chunks = tuple(max(whole, 1) if n == -1 else n for n, whole in pairs)
            traits.lost += ["the shards"] * (traits.shards is not None)
            traits.shards = None
        if self.compression is not None:
            match = re.fullmatch(r"none|(gzip|zstd)(?::(\d\d?))?", self.compression.lower())
            if match is None or (match[2] and int(match[2]) not in _LEVELS[match[1]]):
                known = "none, gzip, zstd, or one with a level such as gzip:9"
                raise OptionError(f"compression must be {known}, not {self.compression!r}")
            if match[1] == "zstd" and format == "hdf5":
                raise OptionError("HDF5 has no zstd of its own; use gzip")
            traits.codec = (
                Codec(match[1], int(match[2]) if match[2] else None) if match[1] else None
            )
            traits.native = None
