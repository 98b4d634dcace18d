"""Which files a run's results go into: one file, files like the source's, or new shards."""

import functools
import json
import math
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reaxis.files import _formats, _records, _safetensors
from reaxis.files._errors import quote, some_of
from reaxis.files._result_file import Entry, ResultFile, fit_to_format, in_data_order
from reaxis.files._source import Source, rank_folder
from reaxis.files._steps import Decision, Step, inputs_by_name
from reaxis.files._stored import StoredFile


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

    def note_sources(self, files: Sequence[StoredFile], format: str) -> None:
        """Say what these files hold beside tensors."""
        for file in files:
            self.notes += (f"{file.path}: {note}" for note in file.contents.all_notes())
            self.left_out += ((file, what) for what in file.contents.ignored)
            if format != "npz" and (members := file.contents.other_members):
                self._drop(file, f"the content of {some_of(members)}", f"the {format} format")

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
                    if merged.setdefault(key, text) != text and key not in (_records.KEY, *changes):
                        self._drop(file, f"its metadata {quote(key)}", "the merged file")
            elif file.format == "pytorch":
                merged = {"format": "pt"}  # by which transformers knows its own files
        if format != "safetensors" and any(changes.values()):
            self.notes.append(f"the {format} format has no place for what a reversal needs to know")
        changed = {
            key: text for key, text in ((merged or {}) | changes).items() if text is not None
        }
        return changed or ({} if merged == {} else None)


def _entries(steps: Sequence[Step], rank: int = 0) -> list[Entry]:
    entries = []
    for step in steps:
        count = len(step.results) // step.ranks
        entries += [Entry(step, rank * count + number) for number in range(count)]
    return entries


def _shared_mode(files: Sequence[StoredFile]) -> int:
    return functools.reduce(operator.and_, (file.mode for file in files))


def _check_names_differ(source: Source) -> None:
    for files in source.ranks or [source.files]:
        inputs_by_name(files)


def in_one_file(source: Source, decision: Decision, target: Path, format: str) -> Placement:
    """Merge all results."""
    _check_names_differ(source)
    placement = Placement()
    placement.note_sources(source.files, format)
    metadata = placement.merged_metadata(source.files, format, decision.metadata)
    fit_to_format(decision.steps, format)
    entries, mode = _entries(decision.steps), _shared_mode(source.files)
    placement.files.append(ResultFile(target, format, entries, source.files, mode, metadata))

    weights = list(filter(_formats.may_hold_weights, source.other_files))
    placement.notes += (f"{path}: any weights in it are left out of {target}" for path in weights)
    passed_over = {*weights, *(index.path for index in source.indexes)}
    if others := [str(path) for path in source.other_files if path not in passed_over]:
        placement.notes.append(f"{target} holds only tensors, and not {some_of(others)}")
    return placement


def like_source(source: Source, decision: Decision, target: Path) -> Placement:
    """Give each .safetensors file of a folder a namesake."""
    placement = Placement(folders={target / n: mode for n, mode in source.folder_modes.items()})
    placement.note_sources(source.files, "safetensors")
    steps: dict[Path, list[Step]] = {file.path: [] for file in source.files}
    for step in decision.steps:
        steps[step.inputs[0].file.path].append(step)
    for file in source.files:
        path, entries = target / source.name_of(file.path), _entries(steps[file.path])
        result = ResultFile(path, file.format, entries, [file], file.mode, file.contents.metadata)
        placement.files.append(result)

    before = {file.path: sum(t.nbytes for t in file.contents.tensors) for file in source.files}
    after = {old: new.nbytes for old, new in zip(source.paths, placement.files, strict=True)}
    placement.others = {target / source.name_of(path): path for path in source.other_files}
    for index in source.indexes:
        if text := index.resized(before, after):
            placement.others[target / source.name_of(index.path)] = text, index.mode
    placement.notes += _notes_on_old_weights(placement)
    return placement


def _notes_on_old_weights(placement: Placement) -> Iterator[str]:
    """Name the files of a folder that stay in the old layout."""
    for path in dict.fromkeys(placement.others.values()):
        if isinstance(path, Path) and _formats.may_hold_weights(path):
            yield f"{path}: any weights in it are copied unchanged, in their old layout"
    gone = {*placement.others, *(file.path for file in placement.files), *placement.superseded}
    for folder in placement.folders:
        for path in sorted(folder.glob("*")):
            if _formats.may_hold_weights(path) and path not in gone:
                yield f"{path}: it was there before, and any weights in it stay as they are"


def _stem(source: Source) -> str:
    """Return what the new shards' names begin with, as Hugging Face's loaders look for it."""
    stems = {re.sub(r"(-\d+-of-\d+)?\..*", "", file.path.name) for file in source.files}
    stem = stems.pop()
    return "model" if stems or source.folder is None or stem in ("", "pytorch_model") else stem


def _partition(
    entries: list[Entry], limit: int | None, metadata: dict[str, str] | None
) -> list[list[int]]:
    """Return the positions of the entries of each shard: the source's shards, or up to a size."""
    if limit is None:
        by_file: dict[Path, list[int]] = {}
        for number, entry in enumerate(entries):
            by_file.setdefault(entry.origin.file.path, []).append(number)
        return list(by_file.values()) or [[]]
    shards: list[list[int]] = [[]]
    room = for_tensors = limit - _safetensors.most_bytes_without_tensors(metadata)
    for number in in_data_order(entries):
        size = _safetensors.most_bytes_of(entries[number].tensor, limit)
        if size > room and shards[-1]:
            shards.append([])
            room = for_tensors
        shards[-1].append(number)
        room -= size
    return list(map(sorted, shards))


def _index_text(source: Source, files: Sequence[ResultFile]) -> bytes:
    document = source.indexes[0].document if source.indexes else {}
    old = document.get("metadata")
    metadata = dict(old) if isinstance(old, dict) else {}
    metadata["total_size"] = sum(file.nbytes for file in files)
    if "total_parameters" in metadata:
        shapes = ((e.tensor.record or e.tensor).shape for file in files for e in file.entries)
        metadata["total_parameters"] = sum(map(math.prod, shapes))
    weight_map = {e.tensor.name: file.path.name for file in files for e in file.entries}
    document = document | {"metadata": metadata, "weight_map": dict(sorted(weight_map.items()))}
    return (json.dumps(document, indent=2) + "\n").encode()


def _carried_over(source: Source, target: Path, placement: Placement) -> list[Path]:
    """Return the source's other files, without the same weights in other forms."""
    carried = []
    for path in source.other_files:
        if path.parent != source.folder:
            carried.append(path)
        elif _formats.may_hold_weights(path):
            if not _is_in_place(source, target):
                placement.notes.append(f"{path}: any weights in it are left out of {target}")
        elif not _formats.is_index(path):
            carried.append(path)
    return carried


def _is_in_place(source: Source, folder: Path) -> bool:
    return source.folder is not None and source.folder.resolve() == folder.resolve()


def _superseded(source: Source, folder: Path, stem: str) -> Iterator[Path]:
    like_ours = re.escape(stem) + r"((-\d+-of-\d+)?\.safetensors|\.safetensors\.index\.json)"
    yield from (path for path in folder.glob("*") if re.fullmatch(like_ours, path.name))
    if _is_in_place(source, folder):
        read = [*source.paths, *(index.path for index in source.indexes)]
        is_ours = source.files[0].format == "safetensors"
        yield from (folder / path.name for path in read if is_ours and path.parent == source.folder)


def in_new_shards(
    source: Source, decision: Decision, target: Path, ranks: int | None, limit: int | None
) -> Placement:
    """Make a checkpoint in a folder, or one in a folder of it for each rank."""
    _check_names_differ(source)
    mode, stem = _shared_mode(source.files), _stem(source)
    # A folder made from one file may be entered by those who may read that.
    modes = source.folder_modes or {Path(): mode | (mode & 0o444) >> 2}
    placement = Placement(folders={target: modes[Path()]})
    placement.note_sources(source.files, "safetensors")
    first = placement.merged_metadata(source.files, "safetensors", decision.metadata)
    later = first and {key: text for key, text in first.items() if key != _safetensors.PORTS_KEY}
    fit_to_format(decision.steps, "safetensors")
    carried = _carried_over(source, target, placement)
    shards = _partition(_entries(decision.steps), limit, first)
    if ranks is not None and (stale := rank_folder(target, ranks)).exists():
        raise FileExistsError(f"{stale} would be taken for one more shard; remove it first")

    for rank in range(ranks or 1):
        folder = target if ranks is None else rank_folder(target, rank)
        entries, files = _entries(decision.steps, rank), []
        for number, shard in enumerate(shards, 1):
            part = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
            path, own = folder / f"{stem}{part}.safetensors", [entries[i] for i in shard]
            metadata = first if number == 1 else later or None
            files.append(ResultFile(path, "safetensors", own, source.files, mode, metadata))
        placement.files += files
        placement.folders |= {folder / name: mode for name, mode in modes.items()}
        placement.others |= {folder / source.name_of(path): path for path in carried}
        if len(files) > 1:
            index = folder / f"{stem}.safetensors.index.json"
            placement.others[index] = _index_text(source, files), mode
        placement.superseded.update(_superseded(source, folder, stem))
    placement.superseded -= {*placement.others, *(file.path for file in placement.files)}
    placement.notes += _notes_on_old_weights(placement)
    if limit is not None:
        large = [f for f in placement.files[: len(shards)] if len(f.header) + f.nbytes > limit]
        if names := [quote(entry.tensor.name) for file in large for entry in file.entries]:
            placement.notes.append(f"a file of {limit} bytes cannot hold {some_of(names)}")
    return placement
