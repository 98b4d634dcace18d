"""Reads HDF5 files, through h5py."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import about, quote
from reaxis.files._formats import conventions
from reaxis.files._formats.address import Address
from reaxis.files._formats.hdf5.chunks import sliced
from reaxis.files._formats.hdf5.virtual import why_unreadable
from reaxis.files._formats.sliced import Keep, SlicedArray, tensor_of
from reaxis.files._tensors.metadata import Codec, Group, Metadata, unwrapped
from reaxis.files._tensors.stored import Contents, Tensor

# These tie a dataset to its scales, and are made anew.
_OF_DIMENSIONS = {"DIMENSION_LIST", "DIMENSION_LABELS", "_Netcdf4Coordinates", "_Netcdf4Dimid"}
_OF_SCALES = {"CLASS", "NAME", "REFERENCE_LIST"}
# Lossless plug-ins: the name, and how many of the stored options the library puts in front.
_PLUGINS = {307: ("bzip2", 0), 32001: ("blosc", 0), 32004: ("lz4", 0), 32015: ("zstd", 0)}
_PLUGINS[32008] = ("bitshuffle", 3)


@contextlib.contextmanager
def opened(path: Path, mode: str = "r", name: object = None) -> Iterator[Any]:
    """Yield the root group. Errors call the file ``name``."""
    h5py = library("h5py")
    with contextlib.suppress(ImportError):
        import hdf5plugin  # noqa: F401 (registers the filters that detectors use)
    try:
        # Chunks pass whole and once. A cache would only put off a failed write until the file is
        # closed, which HDF5 does not survive.
        file = h5py.File(path, mode, rdcc_nbytes=0)
    except OSError as error:
        raise OSError(f"cannot open {name or path}: {error}") from error
    try:
        yield file
    except BaseException:
        with contextlib.suppress(OSError, RuntimeError):  # as on a full disk, once more
            file.close()
        raise
    file.close()


def links_below(root: Any, inner: str) -> Iterator[tuple[str, Any]]:
    """Yield the path and the link of each name at or below a path."""
    names = [b""]
    if isinstance(start := root.get(inner or "/"), library("h5py").Group):
        names = []
        start.id.links.visit(names.append)
    for name in names:
        path = posixpath.join(inner or "/", os.fsdecode(name)).rstrip("/")
        with contextlib.suppress(KeyError, RuntimeError):  # the way to it is broken
            yield path, root.get(os.fsencode(path), getlink=True)


def _read_filters(dataset: Any, metadata: Metadata) -> None:
    h5z, options = library("h5py").h5z, dataset.id.get_create_plist()
    metadata.shuffle, metadata.checksum = dataset.shuffle, dataset.fletcher32
    for code, _, values, name in map(options.get_filter, range(options.get_nfilters())):
        if code in (h5z.FILTER_DEFLATE, h5z.FILTER_SZIP, h5z.FILTER_LZF):
            native = "hdf5", (dataset.compression, dataset.compression_opts)
            level = values[0] if code == h5z.FILTER_DEFLATE else None
            metadata.codec = Codec(dataset.compression, level, native)
        elif code in _PLUGINS:
            name, skipped = _PLUGINS[code]
            metadata.codec = Codec(name, None, ("hdf5", (code, values[skipped:])))
        elif code not in (h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32):  # it might round again
            metadata.changed.append(f"the filter {quote(name.decode(errors='replace') or code)}")


def _attributes(item: Any, passed_over: set[str], lost: list[str]) -> dict[str, Any]:
    h5py, attributes = library("h5py"), {}
    for name in (name for name in item.attrs if name not in passed_over):
        try:
            stored = item.attrs.get_id(name)
            if stored.get_type().detect_class(h5py.h5t.REFERENCE):
                raise TypeError
            value = item.attrs[name]
            is_array = isinstance(value, h5py.Empty | np.ndarray)
            attributes[name] = value if is_array else np.array(value, stored.dtype)
        except (OSError, TypeError):
            lost.append(f"the attribute {quote(name)}")
    return attributes


def group_of(item: Any) -> Group:
    """Read a group's attributes."""
    group = Group()
    group.attributes = _attributes(item, set(), group.lost)
    return group


def _read_dimensions(dataset: Any, path: str, metadata: Metadata) -> None:
    metadata.scales = tuple([s.name for s in axis.values() if s.name] for axis in dataset.dims)
    names = [
        axis.label or (posixpath.basename(scales[0]) if scales else None)
        for axis, scales in zip(dataset.dims, metadata.scales, strict=True)
    ]
    parent, name = posixpath.split(path)
    if dataset.is_scale:
        metadata.scale_name = unwrapped(dataset.attrs.get("NAME", ""))
        names = names if any(names) or dataset.ndim != 1 else [name]
    if any(names):
        metadata.dimensions = tuple(names)
    elif dataset.ndim > 1 and "signal" in getattr(group := dataset.file.get(parent), "attrs", ()):
        metadata.dimensions = conventions.dimensions_in(
            group_of(group).attributes, name, dataset.ndim
        )
        metadata.is_named_by_group = True


def metadata_of(dataset: Any, path: str | None = None) -> Metadata:
    """Read all but the elements."""
    h5py = library("h5py")
    try:
        dtype = dataset.dtype
    except (TypeError, ValueError) as error:
        return Metadata(np.dtype(object), unreadable=f"h5py does not know its type: {error}")
    is_text = dtype.hasobject and h5py.check_string_dtype(dtype) is not None
    metadata = Metadata(dtype, is_text, chunks=dataset.chunks, max_shape=dataset.maxshape)
    options = dataset.id.get_create_plist()
    if not dtype.hasobject and options.fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED:
        metadata.fill_value = dataset.fillvalue
    _read_filters(dataset, metadata)
    passed_over = _OF_DIMENSIONS | (_OF_SCALES if dataset.is_scale else set())
    metadata.attributes = _attributes(dataset, passed_over, metadata.lost)
    _read_dimensions(dataset, path or dataset.name or "", metadata)
    for axis, extent in zip(dataset.dims, dataset.shape, strict=True):
        if any("_Netcdf4Dimid" in scale.attrs and len(scale) > extent for scale in axis.values()):
            metadata.unreadable = (
                "it is shorter than its dimension, in a file that NetCDF cannot read"
            )
    if dataset.is_virtual or dataset.external:
        metadata.lost.append("its mapping to the data of other files or datasets")
        metadata.unreadable = why_unreadable(dataset)
    return metadata


def look(root: Any, path: str) -> Group | Tensor | None:
    """Return what is at a path."""
    h5py, item = library("h5py"), root.get(os.fsencode(path or "/"))
    if isinstance(item, h5py.Dataset) and item.shape is not None:
        with about(f"{root.filename}: array {quote(path)}"):
            return tensor_of(path, item.shape, metadata_of(item, path), path)
    return group_of(item) if isinstance(item, h5py.Group) else None


def _is_bare_dimension(item: Any) -> bool:
    """Return whether a dataset is NetCDF's for a dimension without a variable."""
    name = unwrapped(item.attrs.get("NAME")) if getattr(item, "is_scale", False) else None
    return isinstance(name, str) and name.startswith("This is a netCDF dimension but not")


def read(address: Address) -> Contents:
    """List all at an address. Soft links are not searched, since they only give a second name."""
    h5py, contents = library("h5py"), Contents([])
    with opened(address.path) as root:
        if isinstance(start := look(root, address.inner), Tensor):
            return Contents([start])
        if start is not None:
            contents.groups[address.inner] = start
        seen = set()
        for path, link in links_below(root, address.inner):
            item = None if isinstance(link, h5py.SoftLink) else root.get(os.fsencode(path))
            is_outward = isinstance(link, h5py.ExternalLink)
            if is_outward and not isinstance(item, h5py.Dataset):
                why = "which cannot be opened"
                why = why if item is None else "a group that is searched only if it is named"
                target = quote(f"{link.filename}:{link.path}")
                contents.notes.append(f"{quote(path)} is a link to {target}, {why}")
            elif _is_bare_dimension(item):
                continue
            elif item is None or item.id in seen or (found := look(root, path)) is None:
                contents.other_members += [path] * (link is not None)
            elif isinstance(found, Group):
                contents.groups[path] = found
            else:
                contents.tensors.append(found)
                seen.update([] if is_outward else [item.id])
    return contents


def open_array(path: Path, tensor: Tensor, keep: Keep) -> SlicedArray:
    """Return an array that `read` found."""
    root, name = keep(opened, path), f"{path}:{tensor.member}"
    dataset = root[os.fsencode(tensor.member or "")]
    if root.mode != "r" and (why := why_unreadable(dataset)):  # it is the target too
        raise OSError(f"cannot read {name}: {why}")
    return sliced(dataset, tensor, name)
