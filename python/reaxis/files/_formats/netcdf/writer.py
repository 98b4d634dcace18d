"""Writes NetCDF-4. netCDF4 defines all, and h5py stores the elements, as for HDF5."""

import contextlib
import posixpath
import secrets
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import about, option, quote
from reaxis.files._formats.hdf5 import reader as hdf5
from reaxis.files._formats.hdf5.chunks import sliced
from reaxis.files._formats.hdf5.writer import check_not_open, fit_storage, writing
from reaxis.files._formats.netcdf import reader as netcdf
from reaxis.files._formats.result import DatasetResult, Sinks, ancestors
from reaxis.files._formats.sliced import LIBRARY_LOCK, Box, SlicedArray
from reaxis.files._output.file import LastCheck
from reaxis.files._tensors.metadata import MARK, Group, Metadata, plain
from reaxis.files._tensors.stored import Tensor

_DEFAULT_LEVEL = 4  # netCDF4's and h5py's
_ORDERS = {">": "big", "<": "little"}


def _set_attributes(item: Any, attributes: dict[str, Any], lost: list[str]) -> None:
    for name, value in list(attributes.items()):
        if isinstance(value, np.ndarray) and value.dtype.kind in "OS" and value.shape != ():
            value = plain(value)
        try:
            if isinstance(value, list) and value and all(isinstance(text, str) for text in value):
                item.setncattr_string(name, value)
            elif (array := np.asarray(plain(value))).ndim > 1 or array.dtype.kind in "bO":
                raise TypeError
            elif array.ndim == 1 and array.dtype.kind == "U":
                raise TypeError  # texts among numbers
            else:
                item.setncattr(name, value[()] if isinstance(value, np.ndarray) else value)
        except (AttributeError, TypeError, ValueError, OverflowError):
            lost.append(f"the attribute {quote(name)}")
            del attributes[name]


def _dimension(
    group: Any, name: str, extent: int, is_unlimited: bool, sizes: dict[Any, int]
) -> Any:
    """Return the nearest dimension of a name and extent, or a new one."""
    holder = group
    while holder is not None and name not in holder.dimensions:
        holder = holder.parent
    if holder is not None:
        found = holder.dimensions[name]
        if (size := sizes.get((holder.path, name), len(found))) == extent:
            return found
        if holder.path == group.path:
            raise ValueError(
                f"its dimension {quote(name)} has extent {extent}, but elsewhere {size}"
            )
    sizes[group.path, name] = extent
    return group.createDimension(name, None if is_unlimited else extent)


def _compound(group: Any, dtype: np.dtype[Any], name: str) -> Any:
    for field in dtype.names or ():
        if dtype[field].base.names:
            _compound(group, dtype[field].base, f"{name}_{field}")
    return group.cmptypes.get(name) or group.createCompoundType(dtype, name)


def _type(group: Any, name: str, metadata: Metadata) -> Any:
    dtype, type_name = metadata.dtype, metadata.type_name or f"{name}_type"
    if metadata.is_text or dtype.kind == "U":
        return str
    if dtype.kind == "b":  # as xarray stores it
        metadata.attributes["dtype"] = "bool"
        return np.dtype(np.int8)
    if dtype.kind == "S":  # characters along one more axis, as xarray stores it
        return np.dtype("S1")
    if names := metadata.enum:
        return group.enumtypes.get(type_name) or group.createEnumType(
            dtype.str[1:], type_name, names
        )
    if dtype.names:
        return _compound(group, dtype, type_name)
    if dtype.str[1:] not in library("netCDF4").default_fillvals or dtype.kind == "c":
        raise TypeError(
            f"it has no type {dtype}" + f"; {option('cast')} gives another" * (dtype.kind == "f")
        )
    return dtype


def _dimension_names(name: str, tensor: Tensor) -> list[str]:
    names = tensor.dimensions or (None,) * len(tensor.shape)
    return [given or f"{name}_dim_{axis}" for axis, given in enumerate(names)]


def _define_variable(group: Any, name: str, tensor: Tensor, sizes: dict[Any, int]) -> None:
    metadata = tensor.metadata
    assert metadata is not None
    names = _dimension_names(name, tensor)
    axes = zip(names, tensor.shape, metadata.max_shape or tensor.shape, strict=True)
    dimensions = [_dimension(group, given, n, most is None, sizes) for given, n, most in axes]
    kind, options = _type(group, name, metadata), {"chunksizes": metadata.chunks}
    if metadata.dtype.kind == "S" and (length := metadata.dtype.itemsize) > 1:
        dimensions.append(_dimension(group, f"string{length}", length, False, sizes))
        options["chunksizes"] = metadata.chunks and (*metadata.chunks, length)
        metadata.lost += [f"the attribute {MARK!r}"] * bool(metadata.attributes.pop(MARK, None))
    filters: dict[str, Any] = {}
    if kind is not str:
        filters = {"shuffle": metadata.shuffle, "fletcher32": metadata.checksum}
        filters["endian"] = _ORDERS.get(metadata.dtype.byteorder, "native")
        if codec := metadata.codec:
            level = _DEFAULT_LEVEL if codec.level is None else min(max(codec.level, 0), 9)
            filters |= {"compression": "zlib", "complevel": level}
    if (mark := metadata.attributes.get(MARK)) is not None:
        filters["fill_value"] = plain(mark) if kind is str else np.ravel(mark)[0]
    variable = group.createVariable(name, kind, dimensions, **options, **filters)
    attributes = {key: value for key, value in metadata.attributes.items() if key != MARK}
    _set_attributes(variable, attributes, metadata.lost)
    metadata.attributes = attributes | ({} if mark is None else {MARK: mark})


def _leave_growing_dimensions(result: DatasetResult, around: dict[str, Group]) -> None:
    """netCDF-C scrambles a variable that is shorter than an unlimited dimension but its first.

    The next append to the file would make an added one so. It gets a fixed dimension of its own.
    """
    growing = {name for g in around.values() for name, (_, grows) in g.dimensions.items() if grows}
    growing -= {name for group in result.groups.values() for name in group.dimensions}
    for path, tensor in result.arrays.items():
        metadata, leaf = result.metadata(path), posixpath.basename(path)
        names, most = _dimension_names(leaf, tensor), list(metadata.max_shape or tensor.shape)
        for axis, name in enumerate(names):
            if axis == 0 or name not in growing:
                continue
            what = f"the unlimited {quote(name)}, which netCDF-C can misread unless it is first"
            if tensor.shape[axis] == 0:  # which stands for unlimited
                raise ValueError(f"cannot write {result.name_of(path)}: it needs {what}")
            names[axis], most[axis] = f"{leaf}_{name}", tensor.shape[axis]
            metadata.changed.append(f"{what}; it has {quote(names[axis])} in its place")
            metadata.dimensions, metadata.max_shape = tuple(names), tuple(most)


class _Unconverted(SlicedArray):
    """NetCDF's characters are texts of one byte, which HDF5 would replace by their terminator."""

    def store(self, box: Box, values: Any) -> None:
        spaces, dataset = library("h5py").h5s, self.data.id
        for part, within in self.parts(box):
            data = np.array(values[within], order="C")
            if self.data.ndim > data.ndim:
                data, part = data[..., None].view("S1"), (*part, slice(0, None))
            data = data.astype(self.data.dtype)
            with LIBRARY_LOCK:
                own, place = spaces.create_simple(data.shape), dataset.get_space()
                if part:
                    place.select_hyperslab(tuple(side.start for side in part), data.shape)
                dataset.write(own, place, data, dataset.get_type())


class NetcdfWriter:
    """A `DatasetWriter`. NetCDF cannot remove a variable, so one is replaced only with its file."""

    def __init__(self, result: DatasetResult) -> None:
        self._result = result
        self.folder = result.address.path.parent
        self._is_added = False
        around = self._check_existing() if result.identity else {}
        if not self._is_added:
            result.check_new_file()
        _leave_growing_dimensions(result, around)
        for name, tensor in result.arrays.items():
            fit_storage(tensor, metadata := result.metadata(name), "netcdf")
            fill, mark = metadata.fill_value, metadata.attributes.get(MARK)
            if fill is not None and mark is None and np.any(np.frombuffer(np.array(fill), "u1")):
                metadata.changed.append(f"the fill value {plain(fill)}")
        for group in result.groups.values():
            group.changed += ["the format NetCDF-3"] * group.is_netcdf3
        # In memory, to learn what the format refuses.
        with netcdf.opened(Path(secrets.token_hex(8)), "w", diskless=True) as root:
            self._define(root, around | result.groups)

    def _check_existing(self) -> dict[str, Group]:
        """Return the file's groups, if the result is added to them."""
        result, address = self._result, self._result.address
        is_version_4 = library("h5py").is_hdf5(address.path)
        if is_version_4:
            with hdf5.opened(address.path) as root:
                check_not_open(root, result)
        old = netcdf.read(address._replace(inner=""))
        names = [str(tensor.member) for tensor in old.tensors]
        taken = [name for name in names if name in result.arrays]
        if result.is_tree and not address.inner:
            result.check_tree_covers(names)
            return {}
        result.existing += map(result.name_of, taken)
        if taken and len(taken) == len(names) and not old.ignored:
            named = {name for tensor in result.arrays.values() for name in tensor.dimensions}
            for group in old.groups.values():
                group.dimensions = {n: d for n, d in group.dimensions.items() if n not in named}
            result.groups = old.groups | result.groups
            return {}
        if taken or not is_version_4:
            raise FileExistsError(
                f"cannot write {address}: "
                + ("NetCDF cannot remove a variable" if taken else "the file is NetCDF-3")
                + f"; write a new file, or turn the whole of this one with {option('dims')}"
            )
        if clash := old.groups.keys() & (result.groups.keys() | result.arrays.keys()):
            raise FileExistsError(f"{result.name_of(min(clash))} exists, and is a group")
        if clash := {above for name in result.arrays for above in ancestors(name)} & {*names}:
            raise FileExistsError(f"{result.name_of(min(clash))} exists, and is no group")
        self._is_added = True
        return {path: Group(dimensions=group.dimensions) for path, group in old.groups.items()}

    def _define(self, root: Any, groups: dict[str, Group]) -> None:
        result = self._result
        # The library learns the extent of an unlimited dimension only from the elements.
        sizes: dict[Any, int] = {}
        for path, group in groups.items():
            item = root.createGroup(path) if path else root
            _set_attributes(item, group.attributes, group.lost)
            for name, (extent, is_unlimited) in group.dimensions.items():
                sizes[item.path, name] = extent
                item.createDimension(name, None if is_unlimited else extent)
        for path, tensor in result.arrays.items():
            parent, name = posixpath.split(path)
            with about(f"cannot write {result.name_of(path)} in NetCDF"), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of byte orders that are spelled two ways
                try:
                    item = root if parent == "/" else root.createGroup(parent)
                    _define_variable(item, name, tensor, sizes)
                except RuntimeError as error:
                    raise ValueError(error) from error

    @contextlib.contextmanager
    def write(self, last_check: LastCheck) -> Iterator[Sinks]:
        """Yield a function from a path to its new variable."""
        result, path = self._result, self._result.address.path
        with result.staged_file(last_check, is_added=self._is_added) as staged, writing(path):
            with netcdf.opened(staged, "a" if self._is_added else "w", path) as root:
                self._define(root, result.groups)
            with hdf5.opened(staged, "r+", path) as root:

                def sink(inner: str) -> Any:
                    dataset, tensor = netcdf.dataset_of(root, inner), result.arrays[inner]
                    if dataset.shape[: len(tensor.shape)] != tensor.shape:
                        dataset.resize(tensor.shape + dataset.shape[len(tensor.shape) :])
                    if dataset.dtype.kind in "SV":
                        return _Unconverted(
                            dataset, tensor, result.name_of(inner), result.metadata(inner).chunks
                        )
                    return sliced(dataset, tensor, result.name_of(inner))

                yield sink
                root.flush()
