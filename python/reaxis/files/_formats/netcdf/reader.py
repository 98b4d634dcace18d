"""Reads NetCDF 3 and 4, through netCDF4. Elements are taken as they are stored."""

import contextlib
import os
import posixpath
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files._deferred import library
from reaxis.files._errors import about, quote, trying_to
from reaxis.files._formats.address import Address
from reaxis.files._formats.hdf5 import reader as hdf5
from reaxis.files._formats.hdf5.chunks import sliced
from reaxis.files._formats.sliced import Box, Keep, SlicedArray, parts_of, tensor_of
from reaxis.files._tensors.metadata import MARK, Codec, Group, Metadata
from reaxis.files._tensors.stored import Contents, Tensor

_CODECS = {"zlib": "gzip", "szip": "szip", "zstd": "zstd", "bzip2": "bzip2", "blosc": "blosc"}


def opened(path: Path, mode: str = "r", name: Path | None = None, **options: Any) -> Any:
    """Return the root group."""
    with trying_to("read" if mode == "r" else "write", name or path):
        # A relative name might be taken for a URL.
        return library("netCDF4").Dataset(os.path.abspath(path), mode, **options)


def dataset_of(root: Any, path: str) -> Any:
    """Return the dataset of an HDF5 file that holds a variable."""
    group, name = posixpath.split(path)
    # The plain name may be that of a dimension.
    renamed = posixpath.join(group, f"_nc4_non_coord_{name}")
    return root[renamed if root.id.links.exists(renamed.encode()) else path]


def _leave_as_stored(variable: Any) -> None:
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)


@contextlib.contextmanager
def as_stored(variable: Any) -> Iterator[None]:
    """Have the slices of the caller's variable neither masked, unpacked nor joined into texts."""
    before = variable.mask, variable.scale, variable.chartostring
    _leave_as_stored(variable)
    try:
        yield
    finally:
        variable.set_auto_mask(before[0])
        variable.set_auto_scale(before[1])
        variable.set_auto_chartostring(before[2])


def _attributes(item: Any, lost: list[str]) -> dict[str, Any]:
    attributes = {}
    for name in item.ncattrs():
        try:
            value = item.getncattr(name)
            if isinstance(value, str) and "\N{REPLACEMENT CHARACTER}" in value:
                value = np.bytes_(item.getncattr(name, encoding="latin-1").encode("latin-1"))
            attributes[name] = value
        except (AttributeError, KeyError):
            lost.append(f"the attribute {quote(name)}")
    return attributes


def _coordinate(dimension: Any) -> list[str]:
    group, name = dimension.group(), dimension.name
    has_one = name in group.variables and group.variables[name].dimensions == (name,)
    return [posixpath.join(group.path, name)] * has_one


def metadata_of(variable: Any) -> Metadata:
    """Read all but the elements."""
    netcdf, kind = library("netCDF4"), variable.datatype
    dtype = np.dtype(object if isinstance(kind, netcdf.VLType) else variable.dtype)
    if isinstance(kind, netcdf.EnumType):
        dtype = np.dtype(dtype, metadata={"enum": kind.enum_dict})
    metadata = Metadata(dtype, variable.dtype is str, dimensions=variable.dimensions or None)
    metadata.type_name = None if isinstance(kind, np.dtype) else kind.name
    metadata.attributes = _attributes(variable, metadata.lost)
    if not dtype.hasobject:
        metadata.fill_value = metadata.attributes.get(MARK)
    extents = variable.get_dims()
    metadata.max_shape = tuple(None if each.isunlimited() else len(each) for each in extents)
    own = posixpath.join(variable.group().path, variable.name)
    metadata.scales = tuple([p for p in _coordinate(each) if p != own] for each in extents)
    if isinstance(chunks := variable.chunking(), list):
        metadata.chunks = tuple(chunks)
    filters = variable.filters() or {}
    metadata.shuffle = bool(filters.get("shuffle"))
    metadata.checksum = bool(filters.get("fletcher32"))
    for key, name in _CODECS.items():
        if filters.get(key):
            metadata.codec = Codec(name, filters["complevel"] if name in ("gzip", "zstd") else None)
    return metadata


def _read_group(item: Any, contents: Contents) -> None:
    path = item.path.rstrip("/")
    group = contents.groups[path] = Group(is_consolidated=not path)
    group.is_netcdf3 = item.disk_format == "NETCDF3"
    group.attributes = _attributes(item, group.lost)
    group.dimensions = {n: (len(d), d.isunlimited()) for n, d in item.dimensions.items()}
    for name, variable in item.variables.items():
        contents.tensors.append(_tensor(f"{path}/{name}", variable))
    for child in item.groups.values():
        _read_group(child, contents)


def _tensor(path: str, variable: Any) -> Tensor:
    with about(f"array {quote(path)}"):
        return tensor_of(path, variable.shape, metadata_of(variable), path)


def _check_length(root: Any, path: Path) -> None:
    """The library answers with zeros beyond the end of a file of version 3."""
    number = 8 if root.data_model.endswith("_DATA") else 4
    offset = 4 if root.data_model.endswith("CLASSIC") else 8

    def padded(size: int) -> int:
        return -(-size // 4) * 4

    def sized(value: Any) -> int:
        return number + padded(len(value.encode()) if isinstance(value, str) else value.nbytes)

    def listed(item: Any) -> int:
        pairs = _attributes(item, []).items()
        return 4 + number + sum(sized(name) + 4 + sized(value) for name, value in pairs)

    # The header, which may have spare room too, and the data, whose end need not be padded.
    needed = 12 + 3 * number + listed(root) + sum(sized(name) + number for name in root.dimensions)
    records = [v for v in root.variables.values() if v.ndim and v.get_dims()[0].isunlimited()]
    for name, variable in root.variables.items():
        needed += sized(name) + (2 + variable.ndim) * number + listed(variable) + 4 + offset
        size = int(variable.size) * variable.dtype.itemsize
        if variable not in records:
            needed += padded(size)
        elif size:
            count = len(variable)
            needed += size if len(records) == 1 else padded(size // count) * count
    needed -= 3
    if (size := path.stat().st_size) < needed:
        raise ValueError(f"it is truncated: it has {size} bytes, but needs at least {needed}")


def read(address: Address) -> Contents:
    """List all at an address."""
    contents = Contents([])
    with warnings.catch_warnings(record=True) as skipped, about(address.path):
        warnings.simplefilter("always")
        with opened(address.path) as root:
            if root.disk_format == "NETCDF3":
                _check_length(root, address.path)
            try:
                item = root[address.inner] if address.inner else root
            except LookupError:
                return contents
            if isinstance(item, library("netCDF4").Variable):
                return Contents([_tensor(address.inner, item)])
            _read_group(item, contents)
    reasons = [str(each.message) for each in skipped if "skipping" in str(each.message)]
    contents.ignored += (f"the parts that netCDF4 cannot read ({why})" for why in reasons[:1])
    return contents


class _FilledUp(SlicedArray):
    """A variable that is shorter than its unlimited dimension.

    netCDF-C fills it up too, but scrambles it unless that dimension is the first.
    """

    def __init__(self, array: SlicedArray, written: Dims) -> None:
        super().__init__(array, array.tensor, array.name, array.chunks)
        self._written = written
        defaults = library("netCDF4").default_fillvals
        default = defaults.get(self.dtype.str[1:], "" if self.dtype.hasobject else 0)
        self._fill = self.metadata.attributes.get(MARK, default)

    def fetch(self, box: Box, out: Any) -> None:
        """Fill an array with a box of whole chunks."""
        out[...] = self._fill
        own = tuple(slice(s.start, min(s.stop, n)) for s, n in zip(box, self._written, strict=True))
        if all(side.start < side.stop for side in own):
            self.data.fetch(own, out[tuple(slice(side.stop - side.start) for side in own)])


class ByRecords(SlicedArray):
    """The caller's variable may be as short, so no call spans records of a later dimension."""

    def parts(self, box: Box) -> Iterator[tuple[Box, Any]]:
        """Yield what one call of the library takes, each with its index within the box."""
        most = self.metadata.max_shape or ()
        if None not in most[1:]:
            return super().parts(box)
        cell = (
            1 if n is None else side.stop - side.start for side, n in zip(box, most, strict=True)
        )
        return parts_of(box, tuple(cell), 1)


def open_array(path: Path, tensor: Tensor, keep: Keep) -> SlicedArray:
    """Return an array that `read` found."""
    assert tensor.metadata is not None
    name, metadata, dataset = f"{path}:{tensor.member}", tensor.metadata, None
    if library("h5py").is_hdf5(path):
        dataset = dataset_of(keep(hdf5.opened, path), str(tensor.member))
    # h5py is faster, but may lack netCDF4's other codecs.
    is_plain = metadata.chunks is None or (metadata.codec and metadata.codec.name == "gzip")
    if dataset is not None and is_plain and metadata.dtype.kind in "iuf":
        array = sliced(dataset, tensor, name)
    else:
        variable = keep(opened, path)[tensor.member]
        _leave_as_stored(variable)
        if metadata.chunks is not None:
            variable.set_var_chunk_cache(0)  # each chunk is read once
        array = SlicedArray(variable, tensor, name, metadata.chunks)
    written = tensor.shape if dataset is None else dataset.shape
    return array if written == tensor.shape else _FilledUp(array, written)
