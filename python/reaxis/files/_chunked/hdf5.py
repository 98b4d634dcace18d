"""HDF5 datasets, through h5py."""

import contextlib
import os
import posixpath
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files import _output
from reaxis.files._chunked.address import Address, format_at, library
from reaxis.files._chunked.traits import Codec, Traits
from reaxis.files._errors import about, option, quote, some_of

# These tie a dataset to its scales, and are made anew.
_OF_DIMENSIONS = {"DIMENSION_LIST", "DIMENSION_LABELS", "_Netcdf4Coordinates", "_Netcdf4Dimid"}
_GZIP, _SHUFFLE, _CHECKSUM, _SZIP, _LZF = 1, 2, 3, 4, 32000
# Lossless plug-ins: the name, and how many of the stored options the library puts in front.
_PLUGINS = {307: ("bzip2", 0), 32001: ("blosc", 0), 32004: ("lz4", 0), 32015: ("zstd", 0)}
_PLUGINS[32008] = ("bitshuffle", 3)


@contextlib.contextmanager
def opened(path: Path, mode: str = "r") -> Iterator[Any]:
    """Yield the root group."""
    h5py = library("hdf5")
    with contextlib.suppress(ImportError):
        import hdf5plugin  # noqa: F401 (registers the filters that detectors use)
    try:
        file = h5py.File(path, mode)
    except OSError as error:
        raise OSError(f"cannot open {path}: {error}") from error
    try:
        yield file
    except BaseException:
        with contextlib.suppress(OSError, RuntimeError):  # as on a full disk, once more
            file.close()
        raise
    file.close()


def _outward_links(root: Any, inner: str) -> Iterator[tuple[str, Any]]:
    """Yield the path and the link of each link to another file, at or below a path."""
    h5py, names = library("hdf5"), [b""]
    if isinstance(start := root.get(inner or "/"), h5py.Group):
        names = []
        start.id.links.visit(names.append)
    for name in names:
        path = posixpath.join(inner or "/", os.fsdecode(name)).rstrip("/")
        with contextlib.suppress(KeyError, RuntimeError):  # the way to it is broken
            if isinstance(link := root.get(os.fsencode(path), getlink=True), h5py.ExternalLink):
                yield path, link


def notes_on_links(root: Any, inner: str) -> Iterator[str]:
    """Name the links that `arrays` passes over."""
    for path, link in _outward_links(root, inner):
        about_it = f"{quote(path)} is a link to {quote(f'{link.filename}:{link.path}')}"
        if (item := root.get(os.fsencode(path))) is None:
            yield f"{about_it}, which cannot be opened"
        elif isinstance(item, library("hdf5").Group):
            yield f"{about_it}, a group that is searched only if it is named"


def notes_on_sources(dataset: Any) -> Iterator[str]:
    """Name the absent files of a virtual dataset, which HDF5 passes over in silence."""
    if not dataset.is_virtual:
        return
    home, absent = Path(dataset.file.filename).parent, []
    options = dataset.id.get_create_plist()
    for name in dict.fromkeys(
        map(options.get_virtual_filename, range(options.get_virtual_count()))
    ):
        places = (folder / each for folder in (home, Path()) for each in (name, Path(name).name))
        if name != "." and "%b" not in name and not any(map(os.path.exists, places)):
            absent.append(quote(name))
    if absent:
        yield (
            f"{quote(dataset.name)} is virtual, and reads as its fill value where it stands for "
            f"files that are not found: {some_of(absent)}"
        )


def arrays(root: Any, inner: str) -> dict[str, Any]:
    """Return the dataset at a path, or those below it, by their paths.

    Soft links are not searched, since they only give a dataset a second name.
    """
    h5py, found = library("hdf5"), {}
    start = root.get(inner or "/")

    def visit(name: str | bytes, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            found[posixpath.join(inner or "/", os.fsdecode(name)).rstrip("/")] = item

    if isinstance(start, h5py.Group):
        start.visititems(visit)
        for path, _ in _outward_links(root, inner):
            visit(path, root.get(os.fsencode(path)))
    else:
        visit("", start)
    return found


def _read_filters(dataset: Any, traits: Traits) -> None:
    options = dataset.id.get_create_plist()
    native = traits.native = {}
    for code, _, values, name in map(options.get_filter, range(options.get_nfilters())):
        if code in (_SHUFFLE, _CHECKSUM):
            native["shuffle" if code == _SHUFFLE else "fletcher32"] = True
            traits.only_native.append(f"the {name.decode()} filter")
        elif code in (_GZIP, _SZIP, _LZF):
            traits.codec = Codec(dataset.compression, values[0] if code == _GZIP else None)
            native |= {"compression": traits.codec.name}
            native["compression_opts"] = dataset.compression_opts
        elif code in _PLUGINS:
            traits.codec = Codec(_PLUGINS[code][0])
            native |= {"compression": code, "compression_opts": values[_PLUGINS[code][1] :]}
        else:  # it might round the values a second time
            traits.lost.append(f"the filter {quote(name.decode(errors='replace') or code)}")


def _read_attributes(dataset: Any, traits: Traits) -> None:
    h5py = library("hdf5")
    of_scale = {"CLASS", "NAME", "REFERENCE_LIST"} if dataset.is_scale else set()
    for name in dataset.attrs:
        if name in _OF_DIMENSIONS or name in of_scale:
            continue
        try:
            stored = dataset.attrs.get_id(name)
            if stored.get_type().detect_class(h5py.h5t.REFERENCE):
                raise TypeError
            value = dataset.attrs[name]
            is_array = isinstance(value, h5py.Empty | np.ndarray)
            traits.attributes[name] = value if is_array else np.array(value, stored.dtype)
        except (OSError, TypeError):
            traits.lost.append(f"the attribute {quote(name)}")


def traits_of(dataset: Any) -> Traits:
    """Read all but the elements."""
    traits = Traits("hdf5", dataset.chunks, max_shape=dataset.maxshape)
    h5py = library("hdf5")
    if dataset.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED:
        traits.fill_value = dataset.fillvalue
    _read_filters(dataset, traits)
    _read_attributes(dataset, traits)
    traits.scales = tuple(axis.values() for axis in dataset.dims)
    names = [  # netCDF names an axis by its scale
        axis.label or (posixpath.basename(scales[0].name) if scales else None)
        for axis, scales in zip(dataset.dims, traits.scales, strict=True)
    ]
    traits.dimension_names = tuple(names) if any(names) else None
    return traits


def _layout(shape: Dims, traits: Traits) -> dict[str, Any]:
    def translate(codec: Codec | None) -> dict[str, Any]:
        if codec is None:
            return {}
        if codec.name != "gzip":
            traits.lost.append(f"the codec {codec.name}, whose place gzip takes")
        return {
            "compression": "gzip",
            "compression_opts": codec.level if codec.name == "gzip" else None,
        }

    most = traits.max_shape or shape
    if not shape or 0 in most:  # these can have no chunks
        return {}
    options = dict(traits.codecs_for("hdf5", translate))
    if traits.chunks is not None:
        options["chunks"] = tuple(min(n, m or n) for n, m in zip(traits.chunks, most, strict=True))
    if traits.shards is not None:
        traits.lost.append("the shards")
    return options | ({} if most == shape else {"maxshape": most})


def _attribute(value: Any) -> Any:
    """Return a value from JSON as HDF5 can hold it."""
    if isinstance(value, list | str) and np.array(value).dtype.kind == "U":
        texts = np.array(value, object)
        if not all(isinstance(text, str) for text in texts.flat):
            raise TypeError
        return texts.astype(library("hdf5").string_dtype())
    return value


def _create(root: Any, shape: Dims, dtype: np.dtype[Any], traits: Traits) -> Any:
    """Return a dataset without a name, which HDF5 frees unless it gets one."""
    options = _layout(shape, traits)
    dataset = root.create_dataset(None, shape, dtype, fillvalue=traits.fill_value, **options)
    for name, value in traits.attributes.items():
        try:
            dataset.attrs.create(name, _attribute(value))
        except (OSError, RuntimeError, TypeError, ValueError):
            traits.lost.append(f"the attribute {quote(name)}")
    for axis, label in zip(dataset.dims, traits.dimension_names or (), strict=False):
        if label:
            axis.label = label
    return dataset


def _check_name(root: Any, address: Address, *, force: bool) -> None:
    h5py, group = library("hdf5"), root
    *parents, name = address.inner[1:].split("/")
    for parent in parents:
        if parent not in group:
            return
        group = group.get(parent)
        if not isinstance(group, h5py.Group) or group.file != root:
            raise FileExistsError(
                f"cannot write {address}: {quote(parent)} is no group of that file"
            )
    if name in group and isinstance(group.get(name), h5py.Group):
        raise FileExistsError(f"{address} exists, and is a group")
    is_own = name in group and isinstance(group.get(name, getlink=True), h5py.HardLink)
    if is_own and len(group[name].attrs.get("REFERENCE_LIST", ())):
        raise FileExistsError(f"{address} exists, and is a dimension scale of other datasets")
    if name in group and not force:
        raise FileExistsError(f"{address} exists; {option('force')} replaces it")


def _give_name(root: Any, dataset: Any, inner: str, traits: Traits) -> None:
    root.flush()
    if inner not in root:
        root[inner] = dataset
    else:
        aside = f"/.reaxis-{secrets.token_hex(6)}"
        root[aside] = dataset
        is_own = isinstance(root.get(inner, getlink=True), library("hdf5").HardLink)
        for axis in root[inner].dims if is_own else ():
            for scale in axis.values():  # which would point to nothing
                axis.detach_scale(scale)
        del root[inner]
        root.move(aside, inner)
    for axis, scales in zip(dataset.dims, traits.scales or (), strict=False):
        for scale in scales:
            if scale.file == root:
                axis.attach_scale(scale)
            else:
                traits.lost.append(f"the dimension scale {quote(scale.name)}")


@contextlib.contextmanager
def _root_to_write(
    path: Path, mode: int, last_check: Callable[[], None], *, force: bool
) -> Iterator[Any]:
    if format_at(path) == "hdf5":
        with opened(path, "r+") as root:
            yield root
        _output.sync(path)
    else:
        with (
            _output.made_by_library(path, mode, last_check, folder=False, force=force) as partial,
            opened(partial, "w") as root,
        ):
            yield root


@contextlib.contextmanager
def new_array(
    address: Address,
    shape: Dims,
    dtype: np.dtype[Any],
    traits: Traits,
    mode: int,
    last_check: Callable[[], None],
    *,
    force: bool,
) -> Iterator[Any]:
    """Yield a dataset, which gets its name once it is complete."""
    with _root_to_write(address.path, mode, last_check, force=force) as root:
        _check_name(root, address, force=force)
        with about(f"cannot write {address} in HDF5"):
            dataset = _create(root, shape, dtype, traits)
        yield dataset
        last_check()
        _give_name(root, dataset, address.inner, traits)
