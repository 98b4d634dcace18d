"""Reads Zarr stores of versions 2 and 3 in folders, through zarr."""

import base64
import contextlib
import os
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import UnreadableArray, about, trying_to
from reaxis.files._formats import conventions
from reaxis.files._formats.address import ZARR_DOCUMENTS, Address, is_zarr
from reaxis.files._formats.sliced import Keep, SlicedArray, tensor_of
from reaxis.files._formats.zarr.chunks import sliced
from reaxis.files._json import parse_object
from reaxis.files._output.journal import finish_interrupted
from reaxis.files._output.system import OWN_PREFIX
from reaxis.files._tensors.metadata import MARK, Codec, Group, Metadata
from reaxis.files._tensors.stored import Contents, Tensor

NAMES_IN_VERSION_2 = "_ARRAY_DIMENSIONS"  # xarray's convention
DOCUMENTS = (*ZARR_DOCUMENTS, ".zattrs", ".zmetadata")

# Any other codec might round the values a second time.
_CHECKSUMS = {"crc32c", "crc32", "adler32", "fletcher32", "jenkins_lookup3"}
_LOSSLESS = {"blosc", "bz2", "gzip", "lz4", "lzma", "pcodec", "zlib", "zstd", *_CHECKSUMS}


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """zarr warns of every type, codec and summary that version 3 does not specify yet."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def document_in(folder: Path) -> dict[str, Any]:
    """Return the metadata of an array or a group, with the attributes, as version 3 has them."""

    def parsed(name: str) -> dict[str, Any]:
        with trying_to("read", folder / name), contextlib.suppress(FileNotFoundError):
            if (text := (folder / name).read_bytes()).strip() != b"null":  # which zarr takes too
                return parse_object(text, name)
        return {}

    if (folder / "zarr.json").exists():
        return parsed("zarr.json")
    return (parsed(".zarray") or parsed(".zgroup")) | {"attributes": parsed(".zattrs")}


def is_array(folder: Path) -> bool:
    """Return whether a part of a store is an array. What cannot be read counts as one."""
    if not (folder / "zarr.json").exists():
        return (folder / ".zarray").exists()
    with contextlib.suppress(ValueError):
        return document_in(folder).get("node_type") != "group"
    return True


def opened(folder: Path, *, read_only: bool = True) -> Any:
    """Return the array or group in a folder. zarr's own search for metadata takes far longer."""
    zarr = library("zarr")
    store = zarr.storage.StorePath(zarr.storage.LocalStore(folder, read_only=read_only))
    try:
        with quietly():
            if is_array(folder):
                return zarr.Array.from_dict(store, document_in(folder))
            summary = {"consolidated_metadata": None}  # which may be large, or stale
            return zarr.Group(zarr.AsyncGroup.from_dict(store, document_in(folder) | summary))
    except (KeyError, TypeError, ValueError, AttributeError, AssertionError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"zarr cannot read its metadata, or lacks its codec ({cause})") from error


def _check_link(path: Path) -> None:
    """zarr takes a member or a chunk that leads nowhere for one that was never written."""
    if path.is_symlink() and not path.exists():
        raise UnreadableArray(
            f"cannot read {path}: it is a link to {os.readlink(path)}, which is absent"
        )


def _check_chunks(folder: Path) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                _check_link(Path(entry))
            if entry.is_dir():
                _check_chunks(Path(entry))


def nodes(folder: Path, others: list[Path] | None = None) -> Iterator[Path]:
    """Yield an array, or a group and all in it. ``others`` gets the files that are neither."""
    yield folder
    if is_array(folder):
        return
    with trying_to("read", folder):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if entry.name in DOCUMENTS or entry.name.startswith((OWN_PREFIX, "lost+found")):
            continue
        _check_link(entry)
        if entry.is_dir():
            finish_interrupted(entry, above=False)
            if folder.resolve().is_relative_to(entry.resolve()):
                raise ValueError(f"{entry} is a link to a folder that holds it")
        if is_zarr(entry):
            yield from nodes(entry, others)
        elif others is not None:
            others += filter(Path.is_file, [entry, *sorted(entry.rglob("*"))])


def codec_of(codec: Any) -> Codec:
    """Return the name and the level of a codec of either version."""
    config = codec.get_config() if hasattr(codec, "get_config") else codec.to_dict()
    name = config.get("id", config.get("name")).removeprefix("numcodecs.")
    level = config.get("configuration", config).get("level")
    return Codec(name, level if name in ("gzip", "zlib", "zstd") else None)


def _read_codecs(array: Any, metadata: Metadata) -> None:
    kept = []
    for each in array.compressors:
        codec = codec_of(each)
        if codec.name not in _LOSSLESS:
            metadata.changed.append(f"the codec {codec.name}, which may be lossy")
            metadata.codec = metadata.codec or Codec("zstd")
            continue
        kept.append(each)
        if codec.name in _CHECKSUMS:
            metadata.checksum = True
        else:
            metadata.codec = codec._replace(name="gzip") if codec.name == "zlib" else codec
    if metadata.codec is not None and len(kept) == len(array.compressors):
        metadata.codec = metadata.codec._replace(native=(f"zarr{metadata.zarr_format}", kept))
    # A filter may also depend on the order of the axes.
    filters = [codec_of(each).name for each in array.filters]
    metadata.changed += (f"the filter {name}" for name in filters if not name.startswith("vlen-"))
    if array.serializer is not None:
        name = codec_of(array.serializer).name
        if name in _LOSSLESS:
            metadata.serializer = array.serializer
        elif name != "bytes" and not name.startswith("vlen-"):
            metadata.changed.append(f"the serializer {name}, which may be lossy")


def _decoded_mark(value: Any, dtype: np.dtype[Any]) -> Any:
    """Return the attribute that xarray wrote to Zarr 3: floats are doubles in base64."""
    with contextlib.suppress(ValueError, TypeError, OverflowError, struct.error):
        if dtype.kind == "c" and isinstance(value, list):
            value = complex(*(_decoded_mark(part, np.dtype(float)) for part in value))
        elif dtype.kind in "fS" and isinstance(value, str):
            data = base64.b64decode(value, validate=True)
            value = data if dtype.kind == "S" else struct.unpack("<d", data)[0]
        return np.array(value, dtype)[()] if dtype.kind in "biufcS" else value
    return value


def metadata_of(array: Any) -> Metadata:
    """Read all but the elements."""
    version, dtype = array.metadata.zarr_format, np.dtype(array.dtype)
    is_text = dtype.kind == "T" or "UTF8" in type(array.metadata.dtype).__name__
    metadata = Metadata(dtype, is_text, dict(array.attrs), zarr_format=version)
    metadata.chunks, metadata.shards = array.chunks or None, array.shards
    metadata.fill_value = array.metadata.fill_value
    _read_codecs(array, metadata)
    if version == 2:
        metadata.chunk_keys = {"name": "v2", "separator": array.metadata.dimension_separator}
    else:
        keys = array.metadata.chunk_key_encoding
        metadata.chunk_keys = {"name": keys.name, "separator": keys.separator}
    names = getattr(array.metadata, "dimension_names", None)
    listed = metadata.attributes.get(NAMES_IN_VERSION_2)
    if isinstance(listed, list) and len(listed) == array.ndim:
        names = names or listed
        del metadata.attributes[NAMES_IN_VERSION_2]
        # Only an array with names can be xarray's, which keeps its mark here in version 2.
        if version == 2 and metadata.fill_value is not None:
            metadata.attributes[MARK] = metadata.fill_value
    if MARK in metadata.attributes:
        metadata.attributes[MARK] = _decoded_mark(metadata.attributes[MARK], dtype)
    metadata.dimensions = tuple(names) if names else None
    return metadata


def is_consolidated(folder: Path) -> bool:
    """Return whether a group has a summary of its members, which readers trust."""
    if not (folder / "zarr.json").exists():
        return (folder / ".zmetadata").exists()
    return bool(document_in(folder).get("consolidated_metadata"))


def look(folder: Path, path: str = "") -> Group | Tensor | None:
    """Return what is in a folder, under the name ``path``."""
    if not is_zarr(folder):
        return None
    if not is_array(folder):
        with about(folder):
            item = opened(folder)
        version = item.metadata.zarr_format
        return Group(dict(item.attrs), zarr_format=version, is_consolidated=is_consolidated(folder))
    try:
        array = opened(folder)
    except ValueError as error:
        return tensor_of(path, (), Metadata(np.dtype(object), unreadable=str(error)), path)
    with about(folder), quietly():
        return tensor_of(path, array.shape, metadata_of(array), path)


def _name_by_groups(
    tensor: Tensor, folder: Path, groups: dict[Path, Group | Tensor | None]
) -> None:
    metadata = tensor.metadata
    assert metadata is not None
    for above in folder.parents if metadata.dimensions is None else ():
        if above not in groups:
            groups[above] = look(above)
        if not isinstance(group := groups[above], Group):
            return
        name = folder.relative_to(above).as_posix()
        if names := conventions.dimensions_in(group.attributes, name, len(tensor.shape)):
            metadata.dimensions, metadata.is_named_by_group = names, True
            return


def read(address: Address) -> Contents:
    """List all at an address."""
    contents, start = Contents([]), address.place
    others: list[Path] = []
    known: dict[Path, Group | Tensor | None] = {}
    for folder in nodes(start, others) if is_zarr(start) else ():
        path = "/".join([address.inner, *folder.relative_to(start).parts])
        found = known[folder] = look(folder, path)
        if isinstance(found, Group):
            contents.groups[path] = found
        elif found is not None:
            _name_by_groups(found, folder, known)
            contents.tensors.append(found)
    contents.other_members = [f"{address.inner}/{path.relative_to(start)}" for path in others]
    return contents


def open_array(path: Path, tensor: Tensor, keep: Keep) -> SlicedArray:
    """Return an array that `read` found."""
    name, folder = str(Address("zarr", path, member := tensor.member or "")), path / member[1:]
    with about(name), trying_to("read", name):
        _check_chunks(folder)
        return sliced(opened(folder), tensor, name, folder)
