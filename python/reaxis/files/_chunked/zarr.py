"""Zarr arrays of versions 2 and 3 in folders, through zarr."""

import contextlib
import itertools
import json
import os
import posixpath
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files import _output
from reaxis.files._chunked.address import Address, format_at, library
from reaxis.files._chunked.traits import Codec, Traits
from reaxis.files._errors import OptionError, about, option, quote

_NAMES_IN_VERSION_2 = "_ARRAY_DIMENSIONS"  # xarray's convention
_SAMPLES = 16


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yield the array or group in a folder."""
    zarr = library("zarr")
    store = zarr.storage.LocalStore(path, read_only=True)  # a text might be taken for a URL
    try:
        try:
            root = zarr.open_array(store, mode="r")
        except (FileNotFoundError, ValueError):
            root = zarr.open_group(store, mode="r", use_consolidated=False)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path}: zarr cannot read its metadata: {error}") from error
    yield root


def _is_array(item: Any) -> bool:
    return isinstance(item, library("zarr").Array)


def arrays(root: Any, inner: str) -> dict[str, Any]:
    """Return the array at a path, or those below it, by their paths."""
    start = root if not inner else None if _is_array(root) else root.get(inner[1:])
    if start is None or _is_array(start):
        return {} if start is None else {inner: start}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of files that are no part of the store
        members = sorted(start.members(max_depth=None), key=lambda member: member[0])
    return {posixpath.join(inner or "/", name): item for name, item in members if _is_array(item)}


def _describe(codec: Any) -> Codec:
    config = codec.get_config() if hasattr(codec, "get_config") else codec.to_dict()
    name = config.get("id", config.get("name")).removeprefix("numcodecs.")
    return Codec(
        "gzip" if name == "zlib" else name, config.get("configuration", config).get("level")
    )


def traits_of(array: Any) -> Traits:
    """Read all but the elements."""
    traits = Traits(f"zarr{array.metadata.zarr_format}", array.chunks, array.shards)
    traits.native = {"compressors": array.compressors or None}
    codecs = list(map(_describe, array.compressors))
    traits.codec = next((codec for codec in codecs if codec.name != "crc32c"), None)
    traits.only_native = [f"the codec {codec.name}" for codec in codecs if codec != traits.codec]
    # A filter may depend on the order of the axes, or round the values a second time.
    traits.lost = [f"the filter {_describe(each).name}" for each in array.filters]
    traits.fill_value, traits.attributes = array.fill_value, dict(array.attrs)
    names = getattr(array.metadata, "dimension_names", None)
    listed = traits.attributes.get(_NAMES_IN_VERSION_2)
    if isinstance(listed, list) and len(listed) == array.ndim:
        names = names or listed
        del traits.attributes[_NAMES_IN_VERSION_2]
    traits.dimension_names = tuple(names) if names else None
    return traits


def _as_json(value: Any) -> Any:
    def plain(item: Any) -> Any:
        if isinstance(item, bytes):
            return item.decode()
        if isinstance(item, np.ndarray | np.generic) and item.dtype.kind in "biufSUO":
            return item.tolist()
        raise TypeError

    return json.loads(json.dumps(value, default=plain))


def _options(version: int, traits: Traits) -> dict[str, Any]:
    def translate(codec: Codec | None) -> dict[str, Any]:
        if codec is None:
            return {"compressors": None}
        if codec.name not in ("gzip", "zstd"):
            traits.lost.append(f"the codec {codec.name}, whose place zstd takes")
            codec = Codec("zstd")
        level = {
            "level": (5 if codec.name == "gzip" else 3) if codec.level is None else codec.level
        }
        if version == 2:
            return {"compressors": {"id": codec.name, **level}}
        return {"compressors": {"name": codec.name, "configuration": level}}

    options = dict(traits.codecs_for(f"zarr{version}", translate))
    attributes = options["attributes"] = {}
    for name, value in traits.attributes.items():
        try:
            attributes[name] = _as_json(value)
        except (TypeError, ValueError):
            traits.lost.append(f"the attribute {quote(name)}")
    if version == 3:
        options |= {"dimension_names": traits.dimension_names, "shards": traits.shards}
    elif traits.dimension_names is not None:
        names = enumerate(traits.dimension_names)  # xarray needs one for each axis
        attributes[_NAMES_IN_VERSION_2] = [name or f"dim_{axis}" for axis, name in names]
    traits.lost += ["the shards"] * (version == 2 and traits.shards is not None)
    traits.lost += (
        f"the dimension scale {quote(s.name)}" for on in traits.scales or () for s in on
    )
    if traits.fill_value is not None or version == 2:
        options["fill_value"] = traits.fill_value
    return options | {"chunks": traits.chunks or "auto", "zarr_format": version}


class _NewArray:
    """zarr leaves out a chunk of only the fill value, and looking takes longer than writing.

    So it looks only at slabs in which a few samples of some chunk are all that value.
    """

    def __init__(self, array: Any, sparse: Any) -> None:
        self._dense, self._sparse = array, sparse
        self.shape, self.dtype = array.shape, array.dtype
        self.chunks, self.shards = array.chunks, array.shards
        self._fill = np.zeros((), self.dtype)
        if array.fill_value is not None:
            self._fill[()] = array.fill_value

    def _may_have_empty_chunk(self, slab: Any) -> bool:
        starts = [np.arange(0, n, chunk) for n, chunk in zip(slab.shape, self.chunks, strict=True)]
        sizes = [
            np.minimum(n - at, c) for at, n, c in zip(starts, slab.shape, self.chunks, strict=True)
        ]
        raw, is_fill = f"V{slab.itemsize}", np.True_
        for sample in range(_SAMPLES):  # along each chunk's diagonal
            index = (at + size * sample // _SAMPLES for at, size in zip(starts, sizes, strict=True))
            is_fill = is_fill & (slab.view(raw)[np.ix_(*index)] == self._fill.view(raw))
        return bool(np.any(is_fill))

    def __setitem__(self, slices: Any, slab: Any) -> None:
        slab = np.asarray(slab, self.dtype)  # zarr's records have no padding
        (self._sparse if self._may_have_empty_chunk(slab) else self._dense)[slices] = slab


def _place(address: Address) -> tuple[Path, str, int | None]:
    """Return the folder to make, the array's path in it, and the version of the group above."""
    folder, names, version = address.path, address.inner.split("/")[1:], None
    while format_at(folder) == "zarr":
        with opened(folder) as item:
            if _is_array(item) == bool(names):
                kind = "an array, and no group" if names else "a group, and no array"
                raise FileExistsError(f"cannot write {address}: {folder} is {kind}")
            if not names:
                return folder, "", version
            version = item.metadata.zarr_format
        folder /= names.pop(0)
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists, and is no Zarr array or group")
    return folder, "/".join(names), version


def _consolidate_above(folder: Path) -> None:
    """Readers trust a group's summary of its members, and would read by the old shape."""
    zarr = library("zarr")
    for above in itertools.takewhile(format_at, folder.resolve().parents):
        store = zarr.storage.LocalStore(above)
        with about(f"{folder} is written, but not the consolidated metadata of {above}"):
            if zarr.open_group(store, mode="r").metadata.consolidated_metadata is not None:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # that version 3 does not specify it
                    zarr.consolidate_metadata(store)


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
    version: int | None,
) -> Iterator[Any]:
    """Yield an array in a folder aside, which takes the target's place once it is complete."""
    zarr = library("zarr")
    folder, name, of_group = _place(address)
    if None not in (version, of_group) and version != of_group:
        raise OptionError(
            f"{option('zarr_format')} is {version}, but {address.path} has version {of_group}"
        )
    version = version or of_group or (2 if traits.kind == "zarr2" else 3)
    with _output.made_by_library(folder, mode, last_check, folder=True, force=force) as partial:
        store, options = zarr.storage.LocalStore(partial), _options(version, traits)
        options |= {"shape": shape, "dtype": dtype, "config": {"write_empty_chunks": True}}
        dense = zarr.create_array(store, name=name or None, **options)
        yield _NewArray(dense, zarr.open_array(store, path=name, mode="r+"))
    _consolidate_above(folder)
