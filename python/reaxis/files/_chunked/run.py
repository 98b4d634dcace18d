"""A whole run of ``permute`` in which the source, the target or both are sliced arrays."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files import _formats, _npy, _output
from reaxis.files._casts import check_cast
from reaxis.files._chunked import datasets, hdf5, zarr
from reaxis.files._chunked.address import Address, source_address, target_address
from reaxis.files._chunked.storage import Storage
from reaxis.files._chunked.traits import Traits, numpy_type
from reaxis.files._chunked.turning import Side, Turn, check_budget
from reaxis.files._detect import RawOptions
from reaxis.files._engine import Engine, Handle, Place
from reaxis.files._errors import OptionError, Unfit, about, option
from reaxis.files._permutation import Permutation
from reaxis.files._reader import Reader
from reaxis.files._report import Report, TensorReport
from reaxis.files._selection import Selection
from reaxis.files._settings import Settings
from reaxis.files._source import read_source
from reaxis.files._steps import Input
from reaxis.files._stored import Identity, StoredType, Tensor

_DEFAULT_NAME = "/data"
# netCDF's attributes, which must still equal the elements that they mark after a cast.
_MARKS_OF_MISSING = ("_FillValue", "missing_value")


class Sliceable(Protocol):
    """An h5py dataset, a zarr array, a memmap or the like."""

    @property
    def shape(self) -> Any:
        """Its extents."""

    @property
    def dtype(self) -> Any:
        """A NumPy dtype."""

    def __getitem__(self, slices: Any, /) -> Any: ...


@dataclass
class _Given:
    """A source whose headers have been read."""

    tensor: Tensor
    side: Callable[[Engine], Side]
    traits: Traits
    inner: str = ""
    mode: int = 0o666
    dtype: Any = None
    check_unchanged: Callable[[], None] = lambda: None
    notes: tuple[str, ...] = ()


def is_sliceable(value: Any) -> bool:
    """Return whether something may stand in the place of a path."""
    return not isinstance(value, str) and all(
        hasattr(value, name) for name in ("shape", "dtype", "__getitem__")
    )


def _is_same_file(a: Any, b: Any) -> bool:
    return bool(a and b) and os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b)


def _check_apart(source: Any, target: Any) -> None:
    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        files = (getattr(array, "filename", None) for array in (source, target))
        is_same = np.may_share_memory(source, target) or _is_same_file(*files)
    elif isinstance(target, np.memmap) and isinstance(source, Path):
        is_same = _is_same_file(source, target.filename)
    else:  # h5py's datasets, and zarr's arrays
        places = [
            getattr(a, "id", None) or str(getattr(a, "store_path", id(a))) for a in (source, target)
        ]
        is_same = source is target or bool(places[0] == places[1])
    if is_same:
        raise ValueError(
            "source and destination are one array, which would be overwritten as it is read"
        )


class ChunkedRun(contextlib.ExitStack):
    """``source`` and ``target`` are each a path or an array."""

    def __init__(
        self, source: Any, target: Any, settings: Settings, raw: RawOptions, storage: Storage
    ) -> None:
        super().__init__()
        self._source, self._target = source, target
        self._settings, self._raw, self._storage = settings, raw, storage
        self._from = (
            source_address(source) if isinstance(source, Path) and raw.shape is None else None
        )
        self._to = target_address(target) if isinstance(target, Path) else None
        self._flat_format = None
        if isinstance(target, Path) and self._to is None:
            if self._from and target.suffix.lower() in ("", self._from.path.suffix.lower()):
                self._to = Address(self._from.format, target)
            elif self._from or not isinstance(source, Path):
                self._flat_format = _formats.format_for_array(target)

    def is_needed(self, operation: Permutation) -> bool:
        """Return whether this is the way, and not one rule on a source that is extracted first."""
        if self._to is None and (given := self._storage.given()):
            raise OptionError(
                f"{option(given[0])} is for a result in HDF5 or Zarr that is named by its path"
            )
        if self._to or not (isinstance(self._source, Path) and isinstance(self._target, Path)):
            return True
        return self._flat_format in ("npy", "raw") and operation.only_reorders

    @property
    def writes_one_file(self) -> bool:
        """Whether the result is a file, rather than a folder or the caller's array."""
        to = self._to
        return bool(self._flat_format or (to and to.format == "hdf5" and not to.inner))

    def _open_array(self, array: Any, name: str) -> _Given:
        if self._raw != RawOptions():
            raise OptionError(
                f"{option('shape')}, {option('dtype')} and {option('offset')} "
                f"are for raw files, and not for {name}"
            )
        side = datasets.side_of(array, name)
        _check_apart(array, self._target)
        return _Given(side.tensor, lambda _: side, datasets.traits_of(array), dtype=side.dtype)

    def _open_dataset(self, address: Address) -> _Given:
        is_shared = self._to is not None and _is_same_file(address.path, self._to.path)
        if address.format == "hdf5" and is_shared and not self._settings.dry_run:
            root = self.enter_context(hdf5.opened(address.path, "r+"))
        else:
            root = self.enter_context(datasets.FORMATS[address.format].opened(address.path))
        [(inner, array)] = datasets.find_arrays(address, root, only_one=True).items()
        given = self._open_array(array, str(address._replace(inner=inner)))
        given.tensor = replace(given.tensor, name=datasets.short_name(address, inner))
        notes = datasets.notes_on(address, root, {inner: array})
        given.notes = tuple(f"{address.path}: {note}" for note in notes)
        watched = address.path / inner[1:] if address.format == "zarr" else address.path
        identity = Identity.of(watched.stat())
        given.inner, given.mode = inner, watched.stat().st_mode & ~0o111
        if address.format == "zarr" or not is_shared:
            given.check_unchanged = lambda: identity.check(watched)
        return given

    def _open_file(self, path: Path) -> _Given:
        source = read_source(path, self._raw)
        source.check_complete()
        inputs = [Input(file, tensor) for file in source.files for tensor in file.contents.tensors]
        if len(inputs) != 1:
            raise OptionError(
                f"{path} has {len(inputs)} tensors, but reaxis does not write more than one to "
                "HDF5, Zarr or an array"
            )
        [(file, tensor)] = inputs
        _check_apart(path, self._target)

        def side(engine: Engine) -> Side:
            reader = self.enter_context(Reader(engine))
            place = self.enter_context(reader.staged(inputs[0], 0))
            return Side(tensor, place, tuple(range(len(tensor.shape))))

        notes = tuple(f"{path}: {note}" for note in file.contents.all_notes())
        traits = Traits(lost=["the metadata"] * bool(file.contents.metadata))
        return _Given(tensor, side, traits, "", file.mode, None, source.check_unchanged, notes)

    def _open(self) -> _Given:
        if self._from is not None:
            return self._open_dataset(self._from)
        if isinstance(self._source, Path):
            return self._open_file(self._source)
        given = self._open_array(self._source, "the source")
        given.tensor = replace(given.tensor, name=_DEFAULT_NAME[1:])
        return given

    def permute(self, operation: Permutation, selection: Selection) -> Report:
        """Write the result, unless this is a dry run."""
        started, settings = time.perf_counter(), self._settings
        if selection.globs or selection.excluded or settings.max_file_size:
            raise OptionError(
                f"{option('tensors')}, {option('exclude')} and {option('max_file_size')} "
                "are for checkpoints; one array is named as file.h5:/path"
            )
        given, cast = self._open(), selection.cast
        with about(self._source if isinstance(self._source, Path) else "the source"):
            axes, after = _turned(given.tensor, operation, cast)
        traits = given.traits.permuted(axes)
        if settings.fortran_order and self._flat_format is None:
            raise OptionError("order F is for .npy and raw files")
        if settings.fortran_order and sum(extent > 1 for extent in after.shape) > 1:
            after = replace(after, fortran_order=after.nbytes > 0)
        if self._to is not None:
            self._storage.apply_to(traits, after.shape, self._to.format)
            after = replace(after, chunks=traits.chunks)
        elif self._flat_format is None:
            after = _fitted_to_array(after, self._target, is_cast=cast is not None)
        else:
            has = {"attributes": traits.attributes, "dimension names": traits.dimension_names}
            traits.lost = [f"the {name}" for name, value in has.items() if value]
        report = Report(
            (TensorReport(given.tensor.info(), after.info(), None),),
            given.notes,
            nbytes=after.nbytes,
        )
        if settings.dry_run:
            width = max(given.tensor.type.bits, after.type.bits) // 8
            check_budget([given.traits.chunks, after.chunks], width, settings.memory)
        else:
            settings.check_temp_dir()
            engine = settings.engine(self._temp_dir(), report, after.nbytes)
            source = given.side(engine)
            with self._new_target(given, after, axes, traits) as target:
                if self._to is None and self._flat_format is None:
                    target.lock = source.lock  # one library may be behind both
                Turn(source, target, settings.memory).run(engine, after.nbytes)
        if traits.lost and isinstance(self._target, Path):
            report.notes += (f"not carried over to {self._target}: {', '.join(traits.lost)}",)
        report.seconds = time.perf_counter() - started
        return report

    def _temp_dir(self) -> Path:
        if self._to is not None:
            return self._to.path.parent
        return self._target.parent if self._flat_format else Path(tempfile.gettempdir())

    @contextlib.contextmanager
    def _new_target(
        self, given: _Given, after: Tensor, axes: Dims, traits: Traits
    ) -> Iterator[Side]:
        force, target = self._settings.force, self._target
        if self._flat_format is not None:
            if self._flat_format not in ("npy", "raw"):
                raise OptionError(f"an array cannot be written to .{self._flat_format}; use .npy")
            _output.check_target(target, folder=False, force=force)
            _output.check_space(target, after.nbytes)
            with _output.new_file(target, given.mode, given.check_unchanged, force=force) as file:
                offset = file.write(_npy.header(after) if self._flat_format == "npy" else b"")
                file.flush()
                yield Side(after, Place(Handle(file, str(target)), offset), axes)
            return
        if self._to is None:
            side = datasets.side_of(target, "the destination", axes)
            yield replace(side, tensor=side.tensor.renamed(after.name))
            return
        dtype = _stored_dtype(given, after.type, traits)
        with self._new_array(self._to, given, after, dtype, traits) as array:
            chunks = datasets.chunks_of(array, to_write=True)
            yield Side(after, array, axes, chunks, dtype, str(self._to))

    def _new_array(
        self, to: Address, given: _Given, after: Tensor, dtype: np.dtype[Any], traits: Traits
    ) -> contextlib.AbstractContextManager[Any]:
        if traits.codec is None and to.path.parent.is_dir():
            _output.check_space(to.path, after.nbytes)
        arguments = (after.shape, dtype, traits, given.mode, given.check_unchanged)
        force, version = self._settings.force, self._storage.zarr_format
        if to.format == "zarr":
            return zarr.new_array(to, *arguments, force=force, version=version)
        address = to._replace(inner=to.inner or given.inner or _DEFAULT_NAME)
        return hdf5.new_array(address, *arguments, force=force)


def _stored_dtype(given: _Given, stored: StoredType, traits: Traits) -> np.dtype[Any]:
    """Return the dtype of a new array, and give the fill values that type."""
    dtype = numpy_type(stored)
    if dtype.kind == "V" and str(dtype) != stored.name and dtype.names is None:
        traits.lost.append(f"the type {stored}, whose elements are stored as void")
    elif stored == given.tensor.type and given.dtype is not None:
        dtype = given.dtype  # which may name the values of an enum
    if traits.fill_value is not None and stored != given.tensor.type:
        traits.fill_value = _cast_value(traits.fill_value, given, stored, dtype)
    for name in _MARKS_OF_MISSING if stored != given.tensor.type else ():
        mark = traits.attributes.get(name)
        if mark is not None and np.asarray(mark).dtype.kind in "iuf":
            marks = [_cast_value(each, given, stored, dtype) for each in np.ravel(mark)]
            traits.attributes[name] = np.array(marks, dtype).reshape(np.shape(mark))
    return dtype


def _turned(tensor: Tensor, operation: Permutation, cast: StoredType | None) -> tuple[Dims, Tensor]:
    """Return the order of the axes, and the result."""
    if not operation.only_reorders or tensor.type.bits % 8 != 0:
        raise OptionError(
            "towards HDF5, Zarr or an array, and from an array, axes can only be reordered: "
            "not split, joined or packed"
        )
    try:
        after = operation.change(tensor, cast).after
    except Unfit as reason:
        raise ValueError(f"the options do not fit the array: {reason.detail}") from reason
    check_cast(tensor.type, after.type)
    return operation.order(len(tensor.shape)), after


def _fitted_to_array(after: Tensor, array: Any, *, is_cast: bool) -> Tensor:
    own = datasets.side_of(array, "the destination").tensor
    if own.shape != after.shape:
        raise ValueError(f"the destination has shape {list(own.shape)}, not {list(after.shape)}")
    if own.type.little_endian() != after.type.little_endian():
        hint = "" if is_cast else f"; cast={own.type.name!r} converts"
        raise TypeError(f"the destination has dtype {own.type}, not {after.type}{hint}")
    return after


def _cast_value(value: Any, given: _Given, stored: StoredType, dtype: np.dtype[Any]) -> Any:
    """Return a fill value as the elements that hold it will be."""
    old, new = np.array(value).astype(given.dtype), np.zeros((), dtype)
    views = (
        _core.View(array.ctypes.data, (), None, each.core, _core.Device())
        for array, each in ((old, given.tensor.type), (new, stored))
    )
    src, dst = views
    _core.Operation.permutation(()).run(src, dst, 1)
    return new[()]
