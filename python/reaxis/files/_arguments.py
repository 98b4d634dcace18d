"""Checks of the public functions' arguments."""

import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from reaxis import _core
from reaxis._arguments import DimsLike, as_axes, as_dims, as_int, as_text, as_threads
from reaxis._elements import Element
from reaxis.files._errors import OptionError, option
from reaxis.files._formats.detect import RawOptions
from reaxis.files._formats.storage import Extents, Storage
from reaxis.files._formats.type_names import python_type
from reaxis.files._report import Progress
from reaxis.files._rules.selection import Command, Selection
from reaxis.files._settings import Settings
from reaxis.files._tensors.metadata import CHOICES

Globs: TypeAlias = str | Iterable[str] | None
PathLike: TypeAlias = str | os.PathLike[str]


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


def as_path(path: Any, name: str) -> Path:
    """Return a path that is not empty."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {path!r}")
    if not os.fspath(path):
        raise OptionError(f"{name} is an empty path")
    return Path(path)


def _stored_type(dtype: Any, name: str) -> Element | None:
    return None if dtype is None else python_type(dtype, name)


def as_raw_options(shape: DimsLike | None, dtype: Any, offset: int) -> RawOptions:
    """Return what is said of a raw file."""
    dims = None if shape is None else as_dims(shape, "shape")
    if dims and (min(dims) < -1 or dims.count(-1) > 1):
        raise OptionError(
            f"{option('shape')} {list(dims)} has a negative extent, where only one -1 may be"
        )
    if as_int(offset, "offset") < 0:
        raise OptionError(f"offset is negative: {offset}")
    return RawOptions(dims, _stored_type(dtype, "dtype"), as_int(offset, "offset"))


def as_selection(operation: Command, tensors: Globs, exclude: Globs, cast: Any) -> Selection:
    """Return which tensors change, and how."""

    def as_list(globs: Globs, name: str) -> list[str]:
        if globs is None:
            return []
        found = (
            list(globs) if isinstance(globs, Iterable) and not isinstance(globs, str) else [globs]
        )
        if not all(isinstance(glob, str) for glob in found):
            raise TypeError(f"{name} must be a string or strings, not {globs!r}")
        return found

    globs = as_list(tensors, "tensors")
    if tensors is not None and not globs:
        raise OptionError("tensors is empty, and so matches nothing")
    excluded = as_list(exclude, "exclude")
    return Selection(operation, globs, excluded, _stored_type(cast, "cast"))


def as_order(axes: DimsLike | None) -> tuple[int, ...] | None:
    """Return an order of axes, without negative entries."""
    if axes is None:
        return None
    order = as_dims(axes, "axes")
    return as_axes(order, len(order))


def as_bits(bits: int | None, cast: Any) -> int | None:
    """Return 4, or ``None`` for whole items."""
    if bits is not None and as_int(bits, "bits") != 4:
        raise OptionError(f"{option('bits')} must be 4, not {bits}")
    if bits is not None and cast is not None:
        raise OptionError("4-bit elements cannot be cast")
    return None if bits is None else 4


def as_memory(memory: int) -> int:
    """Return a budget that the engine can work in."""
    size = as_int(memory, "memory")
    if size < _core.MIN_FILE_MEMORY:
        least = f"{_core.MIN_FILE_MEMORY >> 10}K"
        raise OptionError(
            f"{option('memory')} must be at least {least}, not {size} bytes; 256M is 256 MiB"
        )
    return size


def as_progress(progress: Progress | None) -> Progress | None:
    """Return a function, or ``None``."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {progress!r}")
    return progress


def as_count(value: int | None, name: str, limit: int = 1 << 60) -> int | None:
    """Return a positive number, or ``None``."""
    if value is not None and not 1 <= as_int(value, name) <= limit:
        raise OptionError(f"{name} must be from 1 to {limit}, not {value}")
    return None if value is None else as_int(value, name)


def _is_fortran(order: str) -> bool:
    """Return whether an order is Fortran's."""
    if as_text(order, "order").upper() not in ("C", "F"):
        raise OptionError(f'order must be "C" or "F", not {order!r}')
    return order.upper() == "F"


def _extents(given: Any, name: str) -> Extents | None:
    """Return chunks or shards, along axes or by name."""
    if isinstance(given, Mapping):
        return {as_text(key, f"each key of {name}"): as_int(n, name) for key, n in given.items()}
    return None if given is None else as_dims(given, name)


def as_dimensions(dims: Iterable[str] | None) -> tuple[str, ...] | None:
    """Return the names of dimensions."""
    if isinstance(dims, str | Set | Mapping) or not isinstance(dims, Iterable | None):
        raise TypeError(f"dims must be a sequence of names, not {dims!r}")
    return None if dims is None else tuple(as_text(name, "each of dims") for name in dims)


def _attributes(choices: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(choices, Mapping | None):
        raise TypeError(f"attributes must map names to choices, not {choices!r}")
    for name, choice in (choices or {}).items():
        if choice not in CHOICES:
            raise OptionError(f"the attribute {name!r} takes permute, keep or drop, not {choice!r}")
    return dict(choices or {})


def as_settings(given: Mapping[str, Any]) -> Settings:
    """Return the options that say how to write, from all the arguments of a public function."""
    chunks, compression, version = map(given.get, ("chunks", "compression", "zarr_format"))
    is_auto = isinstance(chunks, str) and chunks.lower() == "auto"
    return Settings(
        as_count(given["max_file_size"], "max_file_size"),
        as_memory(given["memory"]),
        as_threads(given["threads"]),
        None if given["temp_dir"] is None else as_path(given["temp_dir"], "temp_dir"),
        given["force"],
        given["dry_run"],
        as_progress(given["progress"]),
        given["allow_overflow"],
        given["no_copy"],
        _attributes(given["attributes"]),
        _is_fortran(given.get("order", "C")),
        Storage(
            "auto" if is_auto else _extents(chunks, "chunks"),
            _extents(given.get("shard_shape"), "shard_shape"),
            None if compression is None else as_text(compression, "compression"),
            None if version is None else as_int(version, "zarr_format"),
        ),
    )
