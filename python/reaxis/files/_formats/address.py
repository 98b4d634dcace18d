"""Names such as ``scan.h5:/entry/data``: a file or store, and an array or a group within it."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from reaxis.files._errors import OptionError, quote, trying_to
from reaxis.files._formats import suffixes
from reaxis.files._output.journal import finish_interrupted
from reaxis.files._tensors.stored import StoredFile

DATASETS = ("hdf5", "netcdf", "zarr")
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# The signature follows a user block of this many bytes, or of any power of two beyond.
_LEAST_USER_BLOCK = 512
_NETCDF3_MAGICS = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
ZARR_DOCUMENTS = ("zarr.json", ".zarray", ".zgroup")


class Address(NamedTuple):
    """``format`` is hdf5, netcdf or zarr. ``inner`` begins with a slash, or is empty."""

    format: str
    path: Path
    inner: str = ""
    exists: bool = False  # whether ``path`` does, in that format

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)

    @property
    def place(self) -> Path:
        """One path for all ways of naming it."""
        return self.path.resolve() / self.inner[1:]


def is_zarr(folder: Path) -> bool:
    """Return whether a folder is an array or a group. One that cannot be entered is an error."""
    for name in ZARR_DOCUMENTS:
        with trying_to("read", folder), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return bool(os.lstat(folder / name))
    return False


def _format_at(path: Path) -> str | None:
    """Return the format of what exists under a path, if it is one of the three."""
    if os.path.isdir(path):
        return "zarr" if is_zarr(path) else None
    if not os.path.isfile(path):
        return None
    with trying_to("read", path), path.open("rb", buffering=0) as file:
        offset, start = 0, file.read(len(_HDF5_MAGIC))
        if start.startswith(_NETCDF3_MAGICS):
            return "netcdf"
        while start and start != _HDF5_MAGIC:
            offset = max(2 * offset, _LEAST_USER_BLOCK)
            start = os.pread(file.fileno(), len(_HDF5_MAGIC), offset)
    if not start:
        return None
    from reaxis.files._formats.netcdf.detection import is_netcdf

    return "netcdf" if is_netcdf(path) else "hdf5"


def _split(path: Path, format_at: Callable[[Path], str | None]) -> Address | None:
    """A colon is part of a file's name, unless what stands before it is a file of arrays."""
    text = str(path)
    for colon in () if os.path.lexists(path) else re.finditer(":", text):
        outer, rest = Path(text[: colon.start()]), text[colon.end() :]
        inner = PurePosixPath("/", rest.lstrip("/"))
        finish_interrupted(outer / inner.relative_to("/"))
        if format := (found := format_at(outer)) or suffixes.dataset_named(outer):
            if ".." in inner.parts:
                raise OptionError(f"the path {quote(str(inner))} within {outer} may not hold '..'")
            return Address(format, outer, str(inner) if inner.name else "", found is not None)
        if rest.startswith("/") and os.path.isfile(outer):
            raise ValueError(f"{outer} is not HDF5, NetCDF or Zarr, so it has no {quote(rest)}")
    finish_interrupted(path)
    return None


def source_address(path: Path) -> Address | None:
    """Return what a source names, if it is HDF5, NetCDF or Zarr by its content."""
    if (address := _split(path, _format_at)) is None:
        return Address(found, path, exists=True) if (found := _format_at(path)) else None
    if not address.exists:
        with trying_to("read", address.path):
            address.path.stat()
        raise ValueError(f"{address.path} is not HDF5, NetCDF or Zarr")
    return address


def _within_store(path: Path) -> Address | None:
    """A folder within a Zarr store is a path within that."""
    is_file = suffixes.dataset_named(path) in ("hdf5", "netcdf")
    for outer in () if is_file or path.suffix in (".npy", ".npz", ".safetensors") else path.parents:
        exists = outer.exists()
        if is_zarr(outer) if exists else suffixes.dataset_named(outer) == "zarr":
            return Address("zarr", outer, f"/{path.relative_to(outer).as_posix()}", exists)
        if exists:
            break
    return None


def target_address(target: Path, source: StoredFile, *, by_name_only: bool) -> Address | None:
    """Return what a target names, if it is HDF5, NetCDF or Zarr by its name or by its source."""
    own = source.format if source.format in DATASETS else None

    def format_at(path: Path) -> str | None:
        return own if own and path.resolve() == source.place else _format_at(path)

    if (address := _split(target, format_at) or _within_store(target)) is None:
        is_alike = target.suffix.lower() in ("", source.path.suffix.lower()) and not by_name_only
        if (format := suffixes.dataset_named(target) or (own if is_alike else None)) is None:
            return None
        if (found := format_at(target)) and "zarr" not in (found, format):
            format = found  # a file that is there keeps its own
        address = Address(format, target, exists=found == format)
    path = address.path
    is_misnamed = (address.format, suffixes.dataset_named(path)) == ("hdf5", "netcdf")
    if is_misnamed and source.place != path.resolve():
        raise FileExistsError(f"{path} exists, and is HDF5 but not NetCDF")
    if not address.exists:
        if address.inner and path.is_file() and path.stat().st_size:
            raise FileExistsError(f"{path} exists, and is not HDF5 or NetCDF")
        suffixes.check_promises_only_hdf5(path)
    return address
