"""Writes Zarr. All metadata is made in memory first, that of the groups around the result too."""

import base64
import contextlib
import dataclasses
import itertools
import json
import math
import os
import re
import shutil
import stat
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import OptionError, about, option, quote
from reaxis.files._formats.address import is_zarr
from reaxis.files._formats.result import DatasetResult, Sinks, ancestors
from reaxis.files._formats.zarr import reader as reading
from reaxis.files._formats.zarr.chunks import sliced
from reaxis.files._output import system
from reaxis.files._output.file import LastCheck, check_target
from reaxis.files._output.folder import new_folder
from reaxis.files._output.permissions import folder_mode
from reaxis.files._tensors.metadata import (
    DROPPED,
    MARK,
    PACKING,
    Codec,
    Group,
    Metadata,
    plain,
    unwrapped,
)
from reaxis.files._tensors.stored import Tensor

_CHUNK_NAME = re.compile(r"(c|\d+)(\.\d+)*")
_DEFAULT_LEVELS = {"gzip": 5, "zstd": 3}


def _as_json(attributes: dict[str, Any], lost: list[str]) -> dict[str, Any]:
    """NaN and infinity stay numbers, as zarr and xarray write them, though strict JSON has none."""
    result = {}
    for name, value in ((name, unwrapped(value)) for name, value in attributes.items()):
        if name == "missing_value" and isinstance(value, float) and math.isnan(value):
            continue  # NaN is a gap without it
        try:
            result[name] = json.loads(json.dumps(value, ensure_ascii=False).encode())
        except (TypeError, ValueError):
            lost.append(f"the attribute {quote(name)}")
    return result


def _encoded_mark(mark: Any, dtype: np.dtype[Any]) -> Any:
    """Return the attribute that xarray reads in Zarr 3."""
    if dtype.kind == "c":
        return [_encoded_mark(part, np.dtype(float)) for part in (mark.real, mark.imag)]
    if dtype.kind == "f":
        return base64.b64encode(struct.pack("<d", mark)).decode()
    return plain(mark)


def _compressors(metadata: Metadata, version: int) -> Any:
    codec = metadata.codec
    metadata.changed += ["the shuffle filter"] * metadata.shuffle
    if codec is not None and (native := codec.options_for(f"zarr{version}")):
        width = metadata.dtype.itemsize
        is_blosc = [hasattr(each, "typesize") and version == 3 for each in native]
        pairs = zip(native, is_blosc, strict=True)
        return [dataclasses.replace(c, typesize=width) if blosc else c for c, blosc in pairs]
    chosen: list[Any] = []
    if codec is not None:
        if codec.name not in _DEFAULT_LEVELS:
            metadata.changed.append(f"the codec {codec.name}, whose place zstd takes")
            codec = metadata.codec = Codec("zstd")
        level = {"level": _DEFAULT_LEVELS[codec.name] if codec.level is None else codec.level}
        config = {"id": codec.name, **level}
        chosen.append(config if version == 2 else {"name": codec.name, "configuration": level})
    if metadata.checksum and version == 3:
        chosen.append({"name": "crc32c"})
    metadata.changed += ["the checksum"] * (metadata.checksum and version == 2)
    return chosen or None


def _options(tensor: Tensor, metadata: Metadata, version: int) -> dict[str, Any]:
    dtype, fill, attributes = metadata.dtype, metadata.fill_value, dict(metadata.attributes)
    options: dict[str, Any] = {"shape": tensor.shape, "chunks": metadata.chunks or ()}
    options["dtype"] = str if metadata.is_text else np.lib.format.drop_metadata(dtype)
    options["compressors"] = _compressors(metadata, version)
    if metadata.zarr_format == version and metadata.chunk_keys is not None:
        options["chunk_key_encoding"] = metadata.chunk_keys
    metadata.lost += ["the names of its enum"] * bool(metadata.enum)
    metadata.changed += ["the unlimited extent"] * (None in (metadata.max_shape or ()))
    if (mark := attributes.pop(MARK, None)) is not None:
        mark = (
            plain(mark) if dtype.hasobject or dtype.kind == "T" else np.array(mark, dtype).flat[0]
        )
    if mark is not None and version == 3 and dtype.kind not in "biufc":  # xarray could not open it
        metadata.lost.append(f"the attribute {MARK!r}")
        mark = None
    if any(dtype[field].subdtype for field in dtype.names or ()):
        raise TypeError("its records have a field that is an array")
    has_names = metadata.dimensions is not None or not tensor.shape
    attributes = options["attributes"] = _as_json(attributes, metadata.lost)
    if any(getattr(metadata.attributes.get(name), "dtype", None) == "f4" for name in PACKING):
        metadata.changed.append("float32 as the type that it unpacks to, which is float64 in Zarr")
    if version == 3:
        options |= {"dimension_names": metadata.dimensions, "shards": metadata.shards}
        options["serializer"] = metadata.serializer or "auto"
        attributes |= {} if mark is None else {MARK: _encoded_mark(mark, dtype)}
        fill = mark if fill is None else fill
        return options | ({} if fill is None else {"fill_value": fill})

    metadata.changed += ["the shards"] * (metadata.shards is not None)
    if metadata.serializer is not None:
        metadata.changed.append(f"the serializer {reading.codec_of(metadata.serializer).name}")
    metadata.shards = None
    if has_names:
        names = enumerate(metadata.dimensions or ())  # xarray needs one for each axis
        attributes[reading.NAMES_IN_VERSION_2] = [name or f"dim_{axis}" for axis, name in names]
    elif mark is not None:
        attributes[MARK] = _encoded_mark(mark, dtype)
    # xarray takes this version's fill value for the mark.
    is_nan = dtype.kind == "f" and fill is not None and np.isnan(fill)
    if mark is None and has_names and not is_nan:
        if plain(fill):
            metadata.changed.append(f"the fill value {plain(fill)}, which would mark gaps")
        fill = None
    return options | {"fill_value": fill if mark is None else mark}


def _documents(folder: Path) -> Iterator[Path]:
    return (path for name in reading.DOCUMENTS if (path := folder / name).is_file())


def _fingerprint(folder: Path) -> int:
    """Return what changes with any file of an array."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(hash((s.st_ino, s.st_mtime_ns, s.st_size)) for s in map(os.lstat, paths))


class ZarrWriter:
    """A `DatasetWriter`. Keys are paths from the outermost group around the result."""

    def __init__(self, result: DatasetResult) -> None:
        self._result, store = result, result.address.path.resolve()
        self._root = [store, *itertools.takewhile(is_zarr, store.parents)][-1]
        prefix = "".join(f"/{name}" for name in store.relative_to(self._root).parts)
        if prefix:
            result.move_within(self._root, prefix)
        self.folder = self._root.parent if os.access(self._root.parent, os.W_OK) else self._root
        self._check_names()
        result.update_groups_around(lambda path: reading.look(self._folder(path), path))
        self._version = self._choose_version()
        self._name_as_siblings_do()
        self._replaced = {path: _fingerprint(self._folder(path)) for path in result.arrays}
        with reading.quietly():
            self._documents = self._make_documents()

    def _folder(self, path: str) -> Path:
        return self._root / path[1:]

    def _check_names(self) -> None:
        result = self._result
        check_target(self._root, folder=True, force=True)
        groups = {above for path in (*result.arrays, *result.groups) for above in ancestors(path)}
        for path in sorted({*groups, *result.groups, *result.arrays}):
            folder, name = self._folder(path), result.name_of(path)
            if path.rpartition("/")[2] in reading.DOCUMENTS:
                raise ValueError(f"cannot write {name}: Zarr keeps that name for its metadata")
            if folder.is_symlink() and path not in result.arrays:
                raise FileExistsError(f"{folder} is a link, so name the folder that it leads to")
            if not is_zarr(folder):
                if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
                    raise FileExistsError(f"{folder} exists, and is no Zarr array or group")
            elif reading.is_array(folder) != (path in result.arrays):
                kind = (
                    "a group, and no array" if path in result.arrays else "an array, and no group"
                )
                raise FileExistsError(f"cannot write {result.address}: {name} is {kind}")
            elif path in result.arrays or (result.is_tree and path in result.groups):
                result.existing.append(name)
        if result.is_tree and is_zarr(top := self._folder(result.address.inner)):
            arrays = filter(reading.is_array, reading.nodes(top))
            result.check_tree_covers(f"/{each.relative_to(self._root)}" for each in arrays)

    def _choose_version(self) -> int:
        result, wanted = self._result, self._result.storage.zarr_format
        around = (reading.look(self._folder(path)) for path in ancestors(result.address.inner))
        of_group = next((g.zarr_format for g in around if isinstance(g, Group)), None)
        if None not in (wanted, of_group) and wanted != of_group:
            raise OptionError(
                f"{option('zarr_format')} is {wanted}, "
                f"but {result.address.path} has version {of_group}"
            )
        sources = (result.metadata(path).zarr_format for path in result.arrays)
        version = wanted or of_group or next(filter(None, sources), 3)
        if version == 2 and result.storage.shard_shape is not None:
            raise OptionError(f"{option('shard_shape')} is for Zarr 3, and this has version 2")
        for path, group in result.groups.items():
            is_ome = group.attributes.keys() & {"multiscales", "ome"}
            if is_ome and group.zarr_format not in (None, version):
                raise OptionError(
                    f"{result.name_of(path)} is OME-Zarr, whose metadata is that of Zarr "
                    f"{group.zarr_format}"
                )
        return version

    def _name_as_siblings_do(self) -> None:
        """One array without dimension names would keep xarray from opening its group."""
        result, path = self._result, self._result.address.inner
        if result.is_tree or not path or result.metadata(path).dimensions:
            return
        own = self._folder(path)
        siblings = (reading.look(each) for each in sorted(own.parent.glob("*")) if each != own)
        first = next((each for each in siblings if isinstance(each, Tensor) and each.shape), None)
        if first is not None and first.dimensions and (rank := len(result.arrays[path].shape)):
            names = tuple(f"{own.name}_dim_{axis}" for axis in range(rank))
            result.metadata(path).dimensions = names

    def _make_documents(self) -> dict[Path, bytes]:
        """Return the documents that are new or change."""
        zarr, result, root = library("zarr"), self._result, self._root
        top = self._folder(result.address.inner)
        around = [each for each in top.parents if each.is_relative_to(root) and is_zarr(each)]
        summarised = [each for each in around if reading.is_consolidated(each)]
        summarised += [
            self._folder(p) for p, group in result.groups.items() if group.is_consolidated
        ]
        folders = {*around, *(reading.nodes(top) if is_zarr(top) else ())}
        if summarised and is_zarr(outermost := min(summarised)):
            folders.update(reading.nodes(outermost))
        folders -= {self._folder(path) for path in self._made_anew()}
        old = {path: path.read_bytes() for folder in folders for path in _documents(folder)}

        buffer = zarr.core.buffer.default_buffer_prototype().buffer
        held = {str(path.relative_to(root)): buffer.from_bytes(data) for path, data in old.items()}
        store = zarr.storage.MemoryStore(held)
        for path, group in sorted(result.groups.items()):
            self._make_group(store, path, group)
        for path, tensor in result.arrays.items():
            with about(f"cannot write {result.name_of(path)} in Zarr"):
                options = _options(tensor, result.metadata(path), self._version)
                zarr.create_array(
                    store, name=path[1:] or None, zarr_format=self._version, **options
                )
        for folder in sorted(set(summarised), reverse=True):
            zarr.consolidate_metadata(store, "/".join(folder.relative_to(root).parts))
        new = {root / key: data.to_bytes() for key, data in held.items()}
        return {path: data for path, data in new.items() if data != old.get(path)}

    def _made_anew(self) -> set[str]:
        groups = self._result.groups
        return {*self._result.arrays, *(path for path in groups if not groups[path].is_update)}

    def _make_group(self, store: Any, path: str, group: Group) -> None:
        zarr = library("zarr")
        given = {name: value for name, value in group.attributes.items() if value is not DROPPED}
        attributes = _as_json(given, group.lost)
        if not group.is_update:
            zarr.create_group(
                store, path=path[1:], zarr_format=self._version, attributes=attributes
            )
        elif group.attributes:
            item = zarr.open_group(store, path=path[1:], mode="r+", use_consolidated=False)
            old = {k: v for k, v in item.attrs.items() if group.attributes.get(k) is not DROPPED}
            item.attrs.put(old | attributes)

    @contextlib.contextmanager
    def write(self, last_check: LastCheck) -> Iterator[Sinks]:
        """Yield a function from a path to its new array."""
        result = self._result
        copies = {self._folder(path): source for path, source in result.other_files.items()}
        top = Path(os.path.commonpath([path.parent for path in (*self._documents, *copies)]))
        arrays = {self._folder(path).relative_to(top) for path in result.arrays}
        anew = {self._folder(path).relative_to(top) for path in self._made_anew()}

        def supersedes(name: Path) -> bool:
            is_chunk = name.parent in arrays and _CHUNK_NAME.fullmatch(name.name) is not None
            return is_chunk or (name.parent in anew and name.name in reading.DOCUMENTS)

        def check_target_too() -> None:
            last_check()
            for path, fingerprint in self._replaced.items():
                if _fingerprint(self._folder(path)) != fingerprint:
                    raise OSError(f"{result.name_of(path)} changed while it was being replaced")

        file_mode = result.mode | stat.S_IRUSR | stat.S_IWUSR  # a store is added to later
        mode = folder_mode(file_mode)
        with new_folder(top, mode, check_target_too, force=True, name=result.address) as folder:
            folder.supersedes = supersedes
            for path in (*self._documents, *copies):
                for name in reversed(path.relative_to(top).parents):
                    folder.add_folder(name, mode)
                with folder.add_file(path.relative_to(top), file_mode) as file:
                    if path in copies:
                        with copies[path].open("rb") as source:
                            shutil.copyfileobj(source, file)
                    else:
                        file.write(self._documents[path])

            def sink(path: str) -> Any:
                place = folder.partial / self._folder(path).relative_to(top)
                array = reading.opened(place, read_only=False)
                return sliced(
                    array, result.arrays[path], result.name_of(path), place, to_write=True
                )

            yield sink
            system.sync_tree(folder.partial)
