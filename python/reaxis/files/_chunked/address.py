"""Names such as ``scan.h5:/entry/data``: a file or store, and an array within it."""

import importlib
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from reaxis.files._errors import OptionError, quote, trying_to

_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5", ".nxs")
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# It follows a user block of any power of two from 512 bytes on; MATLAB's files have the least.
_HDF5_MAGIC_PLACES = (0, 512, 1024, 2048, 4096)
ZARR_DOCUMENTS = ("zarr.json", ".zarray", ".zgroup")
_LIBRARIES = {"hdf5": "h5py", "zarr": "zarr"}


class Address(NamedTuple):
    """``format`` is hdf5 or zarr. ``inner`` begins with a slash, or is empty if none was given."""

    format: str
    path: Path
    inner: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)


def library(format: str) -> Any:
    """Return the module that reads and writes a format."""
    try:
        module = importlib.import_module(_LIBRARIES[format])
    except ImportError as error:
        raise ImportError(
            f"this needs {_LIBRARIES[format]}: pip install 'reaxis[{format}]'"
        ) from error
    if format == "zarr" and not hasattr(module, "create_array"):
        raise ImportError(f"this needs zarr 3 or later, not {module.__version__}")
    return module


def format_at(path: Path) -> str | None:
    """Return the format of what exists under a path, if it is one of the two."""
    if os.path.isdir(path):
        return "zarr" if any(os.path.exists(path / name) for name in ZARR_DOCUMENTS) else None
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        start = file.read(_HDF5_MAGIC_PLACES[-1] + len(_HDF5_MAGIC))
    return "hdf5" if any(start.startswith(_HDF5_MAGIC, at) for at in _HDF5_MAGIC_PLACES) else None


def _format_named(path: Path) -> str | None:
    suffix = path.suffix.lower()
    return "hdf5" if suffix in _HDF5_SUFFIXES else "zarr" if suffix == ".zarr" else None


def _split(path: Path) -> Address | None:
    """A colon is part of a file's name, unless what stands before it is a file of arrays."""
    text = str(path)
    for colon in () if os.path.lexists(path) else re.finditer(":", text):
        outer = Path(text[: colon.start()])
        if format := format_at(outer) or _format_named(outer):
            inner = PurePosixPath("/", text[colon.end() :].lstrip("/"))
            if ".." in inner.parts:
                raise OptionError(f"the path {quote(str(inner))} within {outer} may not hold '..'")
            return Address(format, outer, str(inner) if inner.name else "")
    return None


def source_address(path: Path) -> Address | None:
    """Return what a source names, by its content."""
    if (address := _split(path)) is None:
        return Address(found, path) if (found := format_at(path)) else None
    with trying_to("read", address.path):
        address.path.stat()
    if format_at(address.path) is None:
        raise ValueError(f"{address.path} is neither an HDF5 file nor a Zarr store")
    return address


def target_address(path: Path) -> Address | None:
    """Return what a target names. A folder within a Zarr store is a path within that."""
    if address := _split(path):
        return address
    for outer in () if _format_named(path) == "hdf5" or path.suffix == ".npy" else path.parents:
        if format_at(outer) == "zarr" or (_format_named(outer) == "zarr" and not outer.exists()):
            return Address("zarr", outer, f"/{path.relative_to(outer).as_posix()}")
        if outer.exists():
            break
    return Address(named, path) if (named := _format_named(path)) else None
