"""Which files a run's results go into: what all placements share, and one file."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from reaxis.files._errors import quote, some_of, trying_to
from reaxis.files._formats import suffixes
from reaxis.files._input.source import Source
from reaxis.files._placement import stale
from reaxis.files._placement.result_file import Entry, ResultFile, fit_to_format
from reaxis.files._rules.tasks import Decision, Task, inputs_by_name
from reaxis.files._tensors import layout_records
from reaxis.files._tensors.metadata import CODING
from reaxis.files._tensors.stored import StoredFile

if TYPE_CHECKING:
    from reaxis.files._formats.result import DatasetWriter


@dataclass
class Placement:
    """All that a run will write. Paths begin with the target's."""

    files: list[ResultFile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What the sources hold and the result will not.
    left_out: list[tuple[StoredFile, str]] = field(default_factory=list)
    # Modes, parents first. None for one file.
    folders: dict[Path, int] = field(default_factory=dict)
    # A file to copy, or the text and the mode of a new one.
    others: dict[Path, Path | tuple[bytes, int]] = field(default_factory=dict)
    # Old files that a loader would take for part of the result.
    superseded: set[Path] = field(default_factory=set)
    # Other files that go, and the arrays that would be replaced with less.
    replaced: set[Path] = field(default_factory=set)
    destroyed: list[tuple[str, str]] = field(default_factory=list)
    # In the place of `files`: what writes HDF5, NetCDF, Zarr or the caller's array, and its arrays.
    dataset: "DatasetWriter | None" = None
    arrays: dict[str, Entry] = field(default_factory=dict)
    # What it replaces, which takes `force`.
    existing: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        """The size of all tensors."""
        in_files = sum(file.nbytes for file in self.files)
        return in_files + sum(entry.tensor.nbytes for entry in self.arrays.values())

    def all_bytes(self) -> int:
        """Return the size of all tensors and of the other files."""
        total = self.nbytes
        for other in self.others.values():
            with trying_to("read", str(other)):
                total += other.stat().st_size if isinstance(other, Path) else len(other[0])
        return total

    def note_files(self, files: Sequence[StoredFile]) -> None:
        """Record what was passed over in reading."""
        for file in files:
            self.notes += (f"{file.path}: {note}" for note in file.contents.all_notes())
            self.left_out += ((file, what) for what in file.contents.ignored)

    def note_sources(self, files: Sequence[StoredFile], format: str) -> None:
        """Record what these files hold beside their tensors, and a plain format will not."""
        self.note_files(files)
        for file in files:
            if (members := file.contents.other_members) and (format, file.format) != ("npz", "npz"):
                self._drop(file, f"the content of {some_of(members)}", f"the {format} format")
            if file.open_array is not None:
                self.left_out.append((file, "its other objects"))
            if lacking := _lacking_in_plain_format(file):
                self.notes.append(f"not carried over to the {format} format: {', '.join(lacking)}")

    def note_other_files(self, source: Source, target: Path) -> None:
        """Name the files of a folder that a result of only tensors lacks."""
        weights = list(filter(suffixes.may_hold_weights, source.other_files))
        self.notes += (f"{path}: any weights in it are left out of {target}" for path in weights)
        passed_over = {*weights, *(index.path for index in source.indexes)}
        if others := [str(path) for path in source.other_files if path not in passed_over]:
            self.notes.append(f"{target} holds only tensors, and not {some_of(others)}")

    def _drop(self, file: StoredFile, what: str, place: str) -> None:
        self.left_out.append((file, what))
        self.notes.append(f"{file.path}: {what} has no place in {place}, and is dropped")

    def merged_metadata(
        self, files: Sequence[StoredFile], format: str, changes: dict[str, str | None]
    ) -> dict[str, str] | None:
        """Return that of all files together. Where they differ, the first counts."""
        merged: dict[str, str] | None = None
        for file in files:
            own = file.contents.metadata
            if own and format != "safetensors":
                if own.keys() - {key for key, text in changes.items() if text is None}:
                    self._drop(file, "its metadata", f"the {format} format")
            elif own is not None:
                merged = merged or {}
                for key, text in own.items():
                    if merged.setdefault(key, text) != text and key not in (
                        layout_records.KEY,
                        *changes,
                    ):
                        self._drop(file, f"its metadata {quote(key)}", "the merged file")
            elif file.format == "pytorch":
                merged = {"format": "pt"}  # by which transformers knows its own files
        if format != "safetensors" and any(changes.values()):
            self.notes.append(f"the {format} format has no place for what a reversal needs to know")
        changed = {
            key: text for key, text in ((merged or {}) | changes).items() if text is not None
        }
        return changed or ({} if merged == {} else None)


def _lacking_in_plain_format(file: StoredFile) -> list[str]:
    lacking = ["the attributes" for group in file.contents.groups.values() if group.attributes]
    for own in filter(None, (tensor.metadata for tensor in file.contents.tensors)):
        has = {"attributes": own.attributes, "dimension names": own.dimensions}
        has["names of its enum"] = own.enum
        lacking += [*(f"the {name}" for name, value in has.items() if value), *own.lost]
        if coding := [name for name in CODING if name in own.attributes]:
            lacking.append(f"{' and '.join(coding)}, so the values are as they were stored")
    return list(dict.fromkeys(lacking))


def entries_of(tasks: Sequence[Task], rank: int = 0) -> list[Entry]:
    """Return the results of one rank."""
    entries = []
    for task in tasks:
        count = len(task.results) // task.ranks
        entries += [Entry(task, rank * count + number) for number in range(count)]
    return entries


def shared_mode(files: Sequence[StoredFile]) -> int:
    """Return what all files allow."""
    return functools.reduce(operator.and_, (file.mode for file in files))


def check_names_differ(source: Source) -> None:
    """Refuse to merge shards that share a name."""
    for rank in source.ranks or [source]:
        inputs_by_name(rank.files)


def _check_config(source: Source, entries: list[Entry], target: Path) -> None:
    """A model's own file cannot be cast in one commit with the config beside it."""
    config = target.parent / stale.CONFIG
    is_own = source.files[0].place == target.resolve() and target.suffix == ".safetensors"
    is_loaded = is_own and stale.stem_of(target.name) == "model" and config.is_file()
    if is_loaded and stale.recast_config(config, ((e.origin.tensor, e.tensor) for e in entries)):
        raise ValueError(f"{config} would go on naming the old type; rewrite the folder instead")


def in_one_file(source: Source, decision: Decision, target: Path, format: str) -> Placement:
    """Merge all results."""
    check_names_differ(source)
    placement = Placement()
    placement.note_sources(source.files, format)
    metadata = placement.merged_metadata(source.files, format, decision.metadata)
    if format != "safetensors":
        placement.left_out += decision.unrecorded()
    fit_to_format(decision.tasks, format)
    entries, mode = entries_of(decision.tasks), shared_mode(source.files)
    placement.files.append(ResultFile(target, format, entries, source.files, mode, metadata))
    placement.note_other_files(source, target)
    _check_config(source, entries, target)
    return placement
