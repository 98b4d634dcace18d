"""Names such as ``scan.h5:/entry/data``: a file or store, and an array or a group within it."""

import contextlib
import glob
import importlib
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Protocol

from reaxis.files._errors import OptionError, quote, trying_to
from reaxis.files._output.journal import finish_interrupted

_SUFFIXES = dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5", ".nxs"), "hdf5")
_SUFFIXES |= dict.fromkeys((".nc", ".nc4"), "netcdf") | {".zarr": "zarr"}
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# The signature follows a user block of this many bytes, or of any power of two beyond.
_LEAST_USER_BLOCK = 512
_NETCDF3_MAGICS = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ZARR_DOCUMENTS = ("zarr.json", ".zarray", ".zgroup")
_EXTRAS = {"h5py": "hdf5", "netCDF4": "netcdf", "zarr": "zarr", "tifffile": "tiff"}


class Address(NamedTuple):
    """``format`` is hdf5, netcdf or zarr. ``inner`` begins with a slash, or is empty."""

    format: str
    path: Path
    inner: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)

    @property
    def place(self) -> Path:
        """One path for all ways of naming it."""
        return self.path.resolve() / self.inner[1:]


class Sliceable(Protocol):
    """An h5py dataset, a zarr array, a memmap or the like."""

    @property
    def shape(self) -> Any:
        """Its extents."""

    @property
    def dtype(self) -> Any:
        """A NumPy dtype."""

    def __getitem__(self, slices: Any, /) -> Any: ...


def is_sliceable(value: Any) -> bool:
    """Return whether something may stand in the place of a path."""
    return not isinstance(value, str) and all(
        hasattr(value, name) for name in ("shape", "dtype", "__getitem__")
    )


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Return a key that sorts 2 before 10."""
    pairs = re.findall(r"(\D*)(\d*)", str(path))
    return [(text.lower(), int(digits or -1)) for text, digits in pairs]


def _order_by_value(path: Path) -> list[tuple[str, float]]:
    """Return a key for which numbers may have a sign and decimals."""
    pairs = re.findall(r"(\D*?)((?:(?<![^\W_])-)?\d+(?:\.\d+)?|$)", str(path))
    return [(text.lower(), float(number or "-inf")) for text, number in pairs]


def matching(pattern: Path) -> list[Path] | None:
    """Return the files of a glob in natural order, or ``None`` for a plain name."""
    if os.path.lexists(pattern) or not re.search(r"[*?]|\[.+\]", str(pattern)):
        return None
    if not (paths := sorted(map(Path, glob.glob(str(pattern), recursive=True)))):
        raise FileNotFoundError(f"no file matches {pattern}")
    paths.sort(key=_natural_order)
    for one, other in zip(paths, sorted(paths, key=_order_by_value), strict=True):
        if one != other:
            raise ValueError(
                f"whether {one} or {other} comes first depends on whether their numbers have signs "
                "or decimals; rename them, or list them in Python"
            )
    return paths


def library(name: str) -> Any:
    """Return a module that an extra brings."""
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}: pip install 'reaxis[{_EXTRAS[name]}]'") from error
    if name == "zarr" and not hasattr(module, "create_array"):
        raise ImportError(f"this needs zarr 3 or later, not {module.__version__}")
    return module


def is_zarr(folder: Path) -> bool:
    """Return whether a folder is an array or a group. One that cannot be entered is an error."""
    for name in ZARR_DOCUMENTS:
        with trying_to("read", folder), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return bool(os.lstat(folder / name))
    return False


def _is_netcdf4(path: Path) -> bool:
    from reaxis.files._formats.netcdf.detection import is_netcdf

    return is_netcdf(library("h5py"), path)


def format_at(path: Path) -> str | None:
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
    return None if not start else "netcdf" if _is_netcdf4(path) else "hdf5"


def format_named(path: Path) -> str | None:
    """Return the format that a suffix stands for."""
    return _SUFFIXES.get(path.suffix.lower())


def _split(path: Path) -> Address | None:
    """A colon is part of a file's name, unless what stands before it is a file of arrays."""
    finish_interrupted(path)
    text = str(path)
    for colon in () if os.path.lexists(path) else re.finditer(":", text):
        outer, rest = Path(text[: colon.start()]), text[colon.end() :]
        inner = PurePosixPath("/", rest.lstrip("/"))
        finish_interrupted(outer / inner.relative_to("/"))
        if format := format_at(outer) or format_named(outer):
            if ".." in inner.parts:
                raise OptionError(f"the path {quote(str(inner))} within {outer} may not hold '..'")
            return Address(format, outer, str(inner) if inner.name else "")
        if rest.startswith("/") and os.path.isfile(outer):
            raise ValueError(f"{outer} is not HDF5, NetCDF or Zarr, so it has no {quote(rest)}")
    return None


def source_address(path: Path) -> Address | None:
    """Return what a source names, by its content."""
    if (address := _split(path)) is None:
        return Address(found, path) if (found := format_at(path)) else None
    with trying_to("read", address.path):
        address.path.stat()
    if format_at(address.path) is None:
        raise ValueError(f"{address.path} is not HDF5, NetCDF or Zarr")
    return address


def target_address(path: Path) -> Address | None:
    """Return what a target names. A folder within a Zarr store is a path within that."""
    if address := _split(path):
        return address
    named = format_named(path)
    is_file = named in ("hdf5", "netcdf") or path.suffix in (".npy", ".npz", ".safetensors")
    for outer in () if is_file else path.parents:
        if is_zarr(outer) or (format_named(outer) == "zarr" and not outer.exists()):
            return Address("zarr", outer, f"/{path.relative_to(outer).as_posix()}")
        if outer.exists():
            break
    if named == "hdf5" and format_at(path) == "netcdf":
        named = "netcdf"
    return Address(named, path) if named else None
