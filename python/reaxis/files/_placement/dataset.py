"""Where results go in HDF5, NetCDF, Zarr or the caller's array, and what they keep."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._errors import OptionError, about, quote, some_of
from reaxis.files._formats import marks, objects
from reaxis.files._formats.address import DATASETS, Address
from reaxis.files._formats.conventions import Choices, differ, turn_attributes, turn_group
from reaxis.files._formats.hdf5.writer import Hdf5Writer
from reaxis.files._formats.netcdf.writer import NetcdfWriter
from reaxis.files._formats.result import DatasetResult, DatasetWriter
from reaxis.files._formats.sliced import numpy_type
from reaxis.files._formats.zarr.writer import ZarrWriter
from reaxis.files._input.source import Source
from reaxis.files._placement.placement import Placement, entries_of, shared_mode
from reaxis.files._placement.result_file import Entry
from reaxis.files._rules.tasks import Decision
from reaxis.files._settings import Settings
from reaxis.files._tensors.metadata import CODING, DROPPED, MARKS, PACKING, Group, Metadata
from reaxis.files._tensors.stored import Identity, StoredFile, Tensor

_WRITERS: dict[str, Callable[[DatasetResult], DatasetWriter]] = {
    "hdf5": Hdf5Writer,
    "netcdf": NetcdfWriter,
    "zarr": ZarrWriter,
}
_DEFAULT_NAME = "/data"


def _updated(attributes: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (attributes | changes).items() if value is not DROPPED}


def _check_movable(entry: Entry) -> None:
    before, after = entry.origin.tensor, entry.tensor
    if after.type.bits % 8 != 0:
        raise OptionError(f"{quote(after.name)} is {after.type}, which only .safetensors can pack")
    if after.type.pickled and not (before.metadata and before.metadata.is_text):
        what = "is a pickled array" if before.metadata is None else "holds references or arrays"
        raise TypeError(f"{quote(after.name)} {what}, which cannot be moved")
    for _, joined in entry.task.inputs[1:]:
        marks.check_same_coding(joined, before, quote(before.name), (*CODING, "_Unsigned"))


def _metadata_of(entry: Entry, settings: Settings, choices: Choices) -> Metadata:
    """Return the source's, turned and cast."""
    before, after, axes = entry.origin.tensor, entry.tensor, entry.task.axes
    dtype = numpy_type(after.type)
    metadata = (before.metadata or Metadata(numpy_type(before.type))).permuted(axes)
    changes = turn_attributes(metadata.attributes, len(before.shape), axes, choices)
    metadata.attributes = _updated(metadata.attributes, changes)
    for _, joined in entry.task.inputs[1:]:
        own, first = joined.attributes, before.attributes
        others = (name for name in own if differ(own[name], first.get(name)))
        metadata.lost += (f"the attribute {quote(name)} of {quote(joined.name)}" for name in others)
    if after.type != before.type:
        marks.cast_marks(metadata, dtype, allow_overflow=settings.allow_overflow)
        metadata.lost += ["the names of its enum"] * bool(metadata.enum)
        if metadata.serializer is not None:
            metadata.changed.append("the serializer, which is for the old type")
        metadata.dtype, metadata.serializer, metadata.type_name = dtype, None, None
    if dtype.kind == "V" and str(dtype) != after.type.name and dtype.names is None:
        metadata.dtype = dtype
        metadata.lost.append(f"the type {after.type}, whose elements are stored as void")
    return metadata


def _path_in_tree(name: str, root: str) -> str:
    path = name[len(root) :] if name.startswith(f"{root}/") else f"/{name}"
    if {"", ".", ".."} & {*path[1:].split("/")} or "\0" in path:
        raise ValueError(f"the name {quote(name)} is no path within a group")
    return path


def _is_tree(file: StoredFile, entries: list[Entry], address: Address) -> bool:
    """Return whether the result is a group with all in it, rather than one array."""
    groups = file.contents.groups
    if len(entries) != 1 or not groups:
        return len(entries) != 1
    is_renamed = entries[0].tensor.name != entries[0].origin.tensor.name
    # The only variable of a file stands for all of it.
    is_whole = file.format == address.format == "netcdf" and "" in groups
    return not file.is_lone_array or (not address.inner and (is_renamed or is_whole))


def _default_path(entry: Entry) -> str:
    (file, before), name = entry.origin, entry.tensor.name
    if name != before.name:
        return _path_in_tree(name, "")
    return (file.format in DATASETS and before.member) or _DEFAULT_NAME


class _Planner:
    def __init__(
        self, source: Source, decision: Decision, address: Address, settings: Settings
    ) -> None:
        file = self._file = source.files[0]
        self._settings, self._contents = settings, file.contents
        self._entries = entries_of(decision.tasks)
        is_tree, storage = _is_tree(file, self._entries, address), settings.storage
        if not is_tree and not address.inner and address.format != "zarr":
            address = address._replace(inner=_default_path(self._entries[0]))
        result = self.result = DatasetResult(
            address,
            shared_mode(source.files),
            force=settings.force,
            no_copy=settings.no_copy and address.format == "hdf5",
            storage=storage,
            choices=Choices(settings.attributes),
            is_tree=is_tree,
        )
        if address.exists and address.format != "zarr":
            result.identity = Identity.of(address.path.stat())
        if file.place is not None and file.open_array is not None:
            own = file.contents.root if is_tree else self._entries[0].origin.tensor.member or ""
            result.is_in_place = file.place / own[1:] == address.place
            result.is_in_source = file.place.is_relative_to(address.path.resolve())
            if result.is_in_source and result.no_copy and file.identity is not None:
                result.identity, file.identity = file.identity, None  # the run itself changes it
        # Only what changes is written again.
        self._is_update = result.is_in_place and is_tree and address.format != "netcdf"
        self._is_update &= storage.compression is None and storage.zarr_format is None
        self.written: list[Entry] = []
        self.left_behind: list[str] = []

    def _path_of(self, entry: Entry) -> str:
        inner, before, name = self.result.address.inner, entry.origin.tensor, entry.tensor.name
        if not self.result.is_tree:
            return inner
        is_member = self._file.format in DATASETS and name == before.name
        return inner + _path_in_tree(str(before.member) if is_member else name, self._contents.root)

    def add_arrays(self) -> None:
        result = self.result
        changed = [entry.origin.tensor for entry in self._entries if not entry.task.left_alone]
        result.storage.check(result.address.format, {n for t in changed for n in t.dimensions if n})
        pairs = [(entry, self._path_of(entry)) for entry in self._entries]
        new_paths = {entry.origin.tensor.member: path for entry, path in pairs}
        for entry, path in pairs:
            if self._is_update and entry.task.left_alone:
                result.kept.add(path)
            else:
                self._add_array(entry, path)
                self._map_scales(result.metadata(path), new_paths)

    def _add_array(self, entry: Entry, path: str) -> None:
        result, settings, format = self.result, self._settings, self.result.address.format
        task, after = entry.task, entry.tensor
        _check_movable(entry)
        with about(f"array {quote(after.name)}"):
            metadata = _metadata_of(entry, settings, result.choices)
            settings.storage.apply_to(
                metadata, after.shape, format, settings.memory, is_changed=not task.left_alone
            )
        has_group = result.is_in_place or (result.is_tree and self._file.format == format)
        if metadata.is_named_by_group and has_group:
            metadata.dimensions = None
        stored = Tensor(after.name, after.type, after.shape, member=path, metadata=metadata)
        task.results[entry.number] = result.arrays[path] = stored
        result.orders[path] = task.axes
        self.written.append(entry)

    def _map_scales(self, metadata: Metadata, new_paths: dict[str | None, str]) -> None:
        mapped: list[list[str]] = []
        for scales in metadata.scales or ():
            mapped.append([])
            for scale in scales:
                if scale in new_paths or self.result.is_in_source:
                    mapped[-1].append(new_paths.get(scale, scale))
                else:
                    metadata.lost.append(f"the dimension scale {quote(scale)}")
        metadata.scales = tuple(mapped)

    def add_groups(self) -> None:
        result, contents, address = self.result, self._contents, self.result.address
        arrays = {
            str(e.origin.tensor.member): (e.origin.tensor, e.task.axes) for e in self._entries
        }
        # A new HDF5 file has the groups around an array that keeps its path.
        is_new = address.format == "hdf5" and not os.path.lexists(address.path)
        if not result.is_tree and not (is_new and address.inner in arrays):
            if holding := [quote(at or "/") for at, g in contents.groups.items() if g.attributes]:
                self.left_behind.append(f"the attributes of the group {some_of(holding)}")
            return
        shapes = {path: tensor.shape for path, (tensor, _) in arrays.items()}
        for path, group in (contents.groups or {"": Group()}).items():
            with about(f"group {quote(path or '/')}"):
                changes = turn_group(path, group.attributes, arrays, shapes.get, result.choices)
            new = address.inner + path[len(contents.root) :] if result.is_tree else path
            if self._is_update:
                result.groups[new] = Group(
                    changes, is_consolidated=group.is_consolidated, is_update=True
                )
            else:
                result.groups[new] = replace(group, attributes=_updated(group.attributes, changes))

    def add_other_members(self) -> None:
        result, members = self.result, self._contents.other_members
        if result.is_tree and self._file.format == result.address.format == "zarr":
            for name in () if result.is_in_place else members:
                path = result.address.inner + name[len(self._contents.root) :]
                result.other_files[path] = self._file.path / name[1:]
        elif members:
            self.left_behind.append(some_of(list(map(quote, members))))


def _notes_on(result: DatasetResult) -> Iterator[str]:
    """Yield what is not carried over: each thing once, with all that lack it."""
    lacking: dict[str, dict[str, None]] = {}
    for path, each in result.described().items():
        for what in (*each.lost, *each.changed):
            lacking.setdefault(what, {})[result.name_of(path)] = None
    together: dict[tuple[str, ...], list[str]] = {}
    for what, names in lacking.items():
        together.setdefault(tuple(names), []).append(what)
    return (f"not carried over to {some_of(at)}: {', '.join(x)}" for at, x in together.items())


def in_dataset(
    source: Source, decision: Decision, address: Address, settings: Settings
) -> Placement:
    """Make each result an array of a file or store."""
    planner, unrecorded = _Planner(source, decision, address, settings), decision.unrecorded()
    with about(source.files[0].path):
        planner.add_arrays()
        planner.add_groups()
    planner.add_other_members()
    result = planner.result
    writer = _WRITERS[address.format](result)
    result.choices.check_used()
    arrays = dict(zip(result.arrays, planner.written, strict=True))  # the writer may move them
    placement = Placement(dataset=writer, arrays=arrays, existing=result.existing)
    placement.note_files(source.files)
    placement.merged_metadata(source.files, address.format, decision.metadata)
    placement.note_other_files(source, Path(str(address)))
    placement.notes += _notes_on(result)
    if result.is_in_place:
        placement.destroyed += ((str(address), what) for _, what in unrecorded)
        for path, each in result.described().items():
            placement.destroyed += ((result.name_of(path), what) for what in each.lost)
        if address.format == "netcdf":
            placement.replaced.add(source.files[0].path)
    if planner.left_behind and not result.is_in_source:
        placement.notes.append(f"not carried over to {address}: {', '.join(planner.left_behind)}")
    return placement


def in_object(source: Source, decision: Decision, given: Any, array: Any) -> Placement:
    """Make the only result fill the caller's array. ``given`` is the source, if it is one."""
    entries = entries_of(decision.tasks)
    if len(entries) != 1:
        raise OptionError(f"the source has {len(entries)} tensors, but an array takes one")
    [entry] = entries
    _check_movable(entry)
    (file, before), after, own = entry.origin, entry.tensor, objects.describe(array)
    place = file.place and file.place / ((before.member or "/")[1:] if file.open_array else "")
    if objects.are_one(given, array) or (place is not None and place == objects.place_of(array)):
        raise ValueError(
            "source and destination are one array, which would be overwritten as it is read"
        )
    if own.shape != after.shape:
        raise ValueError(f"the destination has shape {list(own.shape)}, not {list(after.shape)}")
    if own.type.little_endian() != after.type.little_endian():
        hint = f"; cast={own.type.name!r} converts" if after.type == before.type else ""
        raise TypeError(f"the destination has dtype {own.type}, not {after.type}{hint}")
    if not own.type.core.is_opaque and own.attributes.keys() & CODING:
        # A mark of the destination's alone is harmless.
        marked = [
            n for n in MARKS if not np.isnan(np.float32(before.attributes.get(n, np.nan))).all()
        ]
        marks.check_same_coding(before, own, "the destination", (*marked, *PACKING))
    entry.task.store_as([replace(own, name=after.name)])
    placement = Placement(dataset=objects.ObjectWriter(array), arrays={"": entry})
    placement.note_files(source.files)
    return placement
