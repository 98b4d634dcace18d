"""An array that the caller gives in the place of a path."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files._formats.hdf5 import chunks as hdf5_chunks
from reaxis.files._formats.hdf5 import reader as hdf5
from reaxis.files._formats.netcdf import reader as netcdf
from reaxis.files._formats.sliced import SlicedArray, tensor_of
from reaxis.files._formats.zarr import reader as zarr
from reaxis.files._tensors.metadata import Metadata
from reaxis.files._tensors.stored import Contents, StoredFile, Tensor


def _package(array: Any) -> str:
    """Return the library whose own array this is, rather than a view that converts."""
    for kind in type(array).__mro__:
        if kind.__name__ in ("Dataset", "Array", "Variable", "DataArray"):
            return kind.__module__.partition(".")[0]
    return ""


def _chunks(array: Any, name: str) -> Dims | None:
    chunks = getattr(array, name, None)
    is_listed = isinstance(chunks, tuple | list) and len(chunks) == len(array.shape)
    if is_listed and all(isinstance(n, int | np.integer) and n > 0 for n in chunks or ()):
        return tuple(map(int, chunks or ())) or None
    return None


def describe(array: Any) -> Tensor:
    """Return all that is known of it."""
    if module := {"h5py": hdf5, "zarr": zarr, "netCDF4": netcdf}.get(_package(array)):
        with zarr.quietly():
            metadata = module.metadata_of(array)
    else:
        metadata = Metadata(np.dtype(array.dtype), chunks=_chunks(array, "chunks"))
        if _package(array) == "xarray":
            metadata.attributes = dict(array.attrs)
            metadata.dimensions = tuple(map(str, array.dims)) or None
            metadata.lost += [f"the coordinate {name!r}" for name in getattr(array, "coords", ())]
    return tensor_of("data", array.shape, metadata)


@contextlib.contextmanager
def opened(array: Any, name: str, *, to_write: bool = False) -> Iterator[SlicedArray]:
    """Yield the way to its elements."""
    tensor = describe(array)
    assert tensor.metadata is not None
    chunks = (_chunks(array, "shards") if to_write else None) or tensor.metadata.chunks
    if _package(array) == "h5py":
        yield hdf5_chunks.sliced(array, tensor, name)
        return
    if _package(array) == "zarr" and to_write:  # or it would take -0.0 for a fill value of 0
        array = array.with_config({"write_empty_chunks": True})
    if _package(array) != "netCDF4":
        yield SlicedArray(array, tensor, name, chunks)
        return
    with netcdf.as_stored(array):
        yield netcdf.ByRecords(array, tensor, name, chunks)


def as_source(array: Any) -> StoredFile:
    """Return it as a file with one array."""
    contents = Contents([describe(array)], is_nameless=True)
    file = StoredFile(Path("the source"), "array", contents, None, 0o666, place=place_of(array))
    opener = functools.partial(opened, array, "the source")
    file.open_array = lambda _, keep: keep(opener)
    return file


class ObjectWriter:
    """A `DatasetWriter` with nothing to commit."""

    folder = None

    def __init__(self, array: Any) -> None:
        self._array = array

    @contextlib.contextmanager
    def write(self, last_check: Callable[[], None]) -> Iterator[Callable[[str], SlicedArray]]:
        """Yield a function that gives the array."""
        with opened(self._array, "the destination", to_write=True) as sliced:
            yield lambda _: sliced
        last_check()


def place_of(array: Any) -> Path | None:
    """Return the file or folder that it lies in, followed by its path there, if that is known."""
    package = _package(array)
    if package == "h5py":
        return Path(array.file.filename).resolve() / (array.name or "/?")[1:]
    if package == "netCDF4":
        group = array.group()
        return Path(Path(group.filepath()).resolve(), group.path[1:], array.name)
    if package == "zarr" and hasattr(array.store, "root"):
        return Path(Path(array.store.root).resolve(), array.path)
    name = getattr(array, "filename", None) if isinstance(array, np.memmap) else None
    return Path(os.path.realpath(name)) if name else None


def are_one(a: Any, b: Any) -> bool:
    """Return whether writing one array may change the other."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.may_share_memory(a, b)
    if _package(a) == _package(b) == "h5py":
        return bool(a.id == b.id)
    return a is b or (_package(a) == _package(b) == "zarr" and a.store_path == b.store_path)
