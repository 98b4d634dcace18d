"""HDF5 files and Zarr stores as sources, for all commands."""

import contextlib
import itertools
import math
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files._chunked import hdf5, zarr
from reaxis.files._chunked.address import Address
from reaxis.files._chunked.traits import Traits, has_fixed_size, tensor_of
from reaxis.files._chunked.turning import Side, Turn
from reaxis.files._engine import Engine, Place
from reaxis.files._errors import about, quote
from reaxis.files._stored import Contents, Identity, StoredFile, Tensor

FORMATS = {"hdf5": hdf5, "zarr": zarr}

_MAX_LISTED = 20
# Strings of varying length are compared in memory.
_MAX_COMPARED_STRINGS = 1 << 20


def _listed(path: Path, names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return f"{', '.join(names[:_MAX_LISTED])}{more}, as in {path}:{names[0]}"


def find_arrays(address: Address, root: Any, *, only_one: bool) -> dict[str, Any]:
    """Return the arrays at an address, by their paths."""
    module = FORMATS[address.format]
    found: dict[str, Any] = module.arrays(root, address.inner)
    if len(found) > 1 and only_one:
        raise ValueError(
            f"{address} holds several arrays; name one of {_listed(address.path, [*found])}"
        )
    if not found and (address.inner or only_one):
        known = [name for name in module.arrays(root, "") if name]
        hint = f"; name one of {_listed(address.path, known)}" if known else ""
        why = "".join(f"; {note}" for note in itertools.islice(notes_on(address, root, {}), 1))
        raise ValueError(f"there is no array at {address}{why or hint}")
    return found


def notes_on(address: Address, root: Any, found: dict[str, Any]) -> Iterator[str]:
    """Say which data at an address, where these arrays were found, is out of reach."""
    if address.format == "hdf5":
        yield from hdf5.notes_on_links(root, address.inner)
        for array in found.values():
            yield from hdf5.notes_on_sources(array)


def short_name(address: Address, inner: str) -> str:
    """Return what a format without groups calls an array."""
    return posixpath.basename(inner) or address.path.stem


def chunks_of(array: Any, *, to_write: bool) -> Dims | None:
    """Return the parts that an array decodes, or encodes, whole."""
    for name in ("shards", "chunks") if to_write else ("chunks",):
        chunks = getattr(array, name, None)
        is_listed = isinstance(chunks, tuple | list) and len(chunks) == len(array.shape)
        if is_listed and all(isinstance(n, int | np.integer) and n > 0 for n in chunks or ()):
            return tuple(map(int, chunks or ()))
    return None


def traits_of(array: Any) -> Traits:
    """Return what an array has beside its elements, as far as its library is known."""
    package = type(array).__module__.partition(".")[0]
    module = {"h5py": hdf5, "zarr": zarr}.get(package)
    return (
        Traits(chunks=chunks_of(array, to_write=False))
        if module is None
        else module.traits_of(array)
    )


def side_of(array: Any, name: str, axes: Dims | None = None) -> Side:
    """Return an array as a source or, with the ``axes`` that lead to it, as a target."""
    dtype = np.dtype(array.dtype)
    if not has_fixed_size(dtype):
        raise TypeError(
            f"{name} holds strings of varying length, references or arrays as its elements, "
            "which cannot be moved"
        )
    own_axes = tuple(range(len(array.shape))) if axes is None else axes
    chunks = chunks_of(array, to_write=axes is not None)
    return Side(tensor_of(name, array), array, own_axes, chunks, dtype, name)


def read_container(address: Address, *, only_one: bool) -> StoredFile:
    """List the arrays at an address."""
    status, tensors = address.path.stat(), []
    with FORMATS[address.format].opened(address.path) as root:
        found = find_arrays(address, root, only_one=only_one)
        for inner, array in found.items():
            name = inner if inner and not only_one else short_name(address, inner)
            with about(f"{address.path}: array {quote(name)}"):
                chunks = chunks_of(array, to_write=False)
                tensors.append(replace(tensor_of(name, array), member=inner, chunks=chunks))
        notes = list(notes_on(address, root, found))
    contents = Contents(tensors, notes=notes, is_nameless=len(tensors) == 1)
    mode = status.st_mode & ~0o111  # a store's folder has the bits to be entered
    return StoredFile(address.path, address.format, contents, Identity.of(status), mode)


@contextlib.contextmanager
def _array_of(file: StoredFile, tensor: Tensor) -> Iterator[tuple[Any, str]]:
    address = Address(file.format, file.path, tensor.member or "")
    file.identity.check(file.path)
    with FORMATS[file.format].opened(file.path) as root:
        [array] = find_arrays(address, root, only_one=True).values()
        yield array, str(address)


def extract(engine: Engine, file: StoredFile, tensor: Tensor, place: Place, share: int) -> None:
    """Copy an array to a place in a file, in C order."""
    with _array_of(file, tensor) as (array, name):
        source = side_of(array, name)
        Turn(source, Side(source.tensor, place, source.axes), engine.memory).run(engine, share)


def strings_of(file: StoredFile, tensor: Tensor) -> list[str]:
    """Return the elements of an array of strings of varying length."""
    with _array_of(file, tensor) as (array, name):
        is_small = math.prod(tensor.shape) <= _MAX_COMPARED_STRINGS
        items: list[Any] = (
            np.asarray(array[()], object).reshape(-1).tolist() if is_small else [None]
        )
    if not all(isinstance(item, str | bytes) for item in items):
        raise TypeError(
            f"{name} cannot be compared: it holds references, other objects, or more than "
            f"{_MAX_COMPARED_STRINGS} strings of varying length"
        )
    return [s if isinstance(s, str) else s.decode(errors="surrogateescape") for s in items]
