"""Which files of a folder a run's results go into: files like the source's, or new shards."""

import filecmp
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from reaxis.files._errors import quote, some_of
from reaxis.files._formats import safetensors, suffixes
from reaxis.files._input.source import Source, count_ranks, rank_folder, read_index
from reaxis.files._output.permissions import folder_mode
from reaxis.files._placement import stale
from reaxis.files._placement.placement import Placement, check_names_differ, entries_of, shared_mode
from reaxis.files._placement.result_file import Entry, ResultFile, fit_to_format, in_data_order
from reaxis.files._rules.tasks import Decision, Task
from reaxis.files._tensors.stored import Identity


def like_source(source: Source, decision: Decision, target: Path) -> Placement:
    """Give each .safetensors file of a folder a namesake."""
    placement = Placement(folders={target / n: mode for n, mode in source.folder_modes.items()})
    placement.note_sources(source.files, "safetensors")
    tasks: dict[Path, list[Task]] = {file.path: [] for file in source.files}
    for task in decision.tasks:
        tasks[task.inputs[0].file.path].append(task)
    for file in source.files:
        path, entries = target / source.name_of(file.path), entries_of(tasks[file.path])
        result = ResultFile(path, file.format, entries, [file], file.mode, file.contents.metadata)
        placement.files.append(result)

    before = {file.path: sum(t.nbytes for t in file.contents.tensors) for file in source.files}
    after = {old: new.nbytes for old, new in zip(source.paths, placement.files, strict=True)}
    carried = _carried_over(source, target, placement)
    own = [index.path for index in source.indexes]
    placement.others = {target / source.name_of(path): path for path in (*carried, *own)}
    for index in source.indexes:
        if any(before[shard] != after[shard] for shard in index.shards):
            text = _index_text(index.document, sum(map(after.__getitem__, index.shards)))
            placement.others[target / source.name_of(index.path)] = text, index.mode
    if not _is_in_place(source, target):
        _supersede(
            source,
            placement,
            {(f.path.parent, stale.stem_of(f.path.name)) for f in placement.files},
        )
    _finish(source, placement)
    return placement


def _finish(source: Source, placement: Placement) -> None:
    """Bring the other files up to date, leave out those that stay, and name old weights."""
    for path, other in list(placement.others.items()):
        if not isinstance(other, Path):
            continue
        if path.name == stale.CONFIG:
            beside = [e for f in placement.files if f.path.parent == path.parent for e in f.entries]
            if text := stale.recast_config(other, ((e.origin.tensor, e.tensor) for e in beside)):
                source.identities[other] = Identity.of(other.stat())
                placement.others[path] = text, other.stat().st_mode
                continue
        if path.parent.resolve() == other.parent.resolve() and not path.parent.is_symlink():
            del placement.others[path]
    placement.notes += _notes_on_old_weights(placement)


def _notes_on_old_weights(placement: Placement) -> Iterator[str]:
    """Name the files of a folder that stay in the old layout."""
    for path in dict.fromkeys(placement.others.values()):
        if isinstance(path, Path) and suffixes.may_hold_weights(path):
            yield f"{path}: any weights in it are copied unchanged, in their old layout"
    gone = {*placement.others, *(file.path for file in placement.files), *placement.superseded}
    for folder in placement.folders:
        for path in sorted(folder.glob("*")):
            if suffixes.may_hold_weights(path) and path not in gone:
                yield f"{path}: it was there before, and any weights in it stay as they are"


def _stem(source: Source, target: Path) -> str:
    """Return what the new shards' names begin with, as Hugging Face's loaders look for it."""
    stem, *others = {stale.stem_of(file.path.name) for file in source.files}
    is_beside = source.files[0].path.parent.resolve() == target.resolve()
    is_kept = source.folder is not None or is_beside or stale.is_loaders_name(stem)
    return stem if is_kept and stem and not others else "model"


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
    room = for_tensors = limit - safetensors.most_bytes_without_tensors(metadata)
    for number in in_data_order(entries):
        size = safetensors.most_bytes_of(entries[number].tensor, limit)
        if size > room and shards[-1]:
            shards.append([])
            room = for_tensors
        shards[-1].append(number)
        room -= size
    return list(map(sorted, shards))


def _index_text(document: dict[str, Any], total_size: int, parameters: int | None = None) -> bytes:
    old = document.get("metadata")
    metadata = (old if isinstance(old, dict) else {}) | {"total_size": total_size}
    if parameters is not None and "total_parameters" in metadata:
        metadata["total_parameters"] = parameters
    return (json.dumps(document | {"metadata": metadata}, indent=2) + "\n").encode()


def _new_index(source: Source, files: Sequence[ResultFile]) -> bytes:
    document = source.indexes[0].document if source.indexes else {"metadata": {}}
    weight_map = {e.tensor.name: file.path.name for file in files for e in file.entries}
    document = document | {"weight_map": dict(sorted(weight_map.items()))}
    shapes = ((e.tensor.record or e.tensor).shape for file in files for e in file.entries)
    return _index_text(document, sum(file.nbytes for file in files), sum(map(math.prod, shapes)))


def _carried_over(source: Source, target: Path, placement: Placement) -> list[Path]:
    """Return the source's other files, without the same weights in other forms."""
    carried, with_shards = [], {path.parent for path in source.paths}
    for path in source.other_files:
        if path.parent not in with_shards and path.parent != source.folder:
            carried.append(path)
        elif suffixes.may_hold_weights(path):
            if not _is_in_place(source, target):
                placement.notes.append(f"{path}: any weights in it are left out of {target}")
        elif not suffixes.is_index(path):
            carried.append(path)
    return carried


def _is_in_place(source: Source, folder: Path) -> bool:
    return source.folder is not None and source.folder.resolve() == folder.resolve()


def _supersede(source: Source, placement: Placement, stems: Iterable[tuple[Path, str]]) -> None:
    """Remove the earlier checkpoints of the result's names, and nothing that another one needs."""
    own = [*source.paths, *(index.path for index in source.indexes)]
    read = {path.parent.resolve() / path.name for path in own}
    is_ours = source.files[0].format == "safetensors"
    for folder, stem in stems:
        old = set(stale.checkpoint_in(folder, stem))
        if is_ours and (inputs := {folder / p.name for p in read if p.parent == folder.resolve()}):
            if unread := sorted(old - inputs):
                raise FileExistsError(
                    f"the result would supersede {unread[0]}, which is no part of the input; "
                    "write it to another folder"
                )
            old |= inputs
        placement.superseded |= {path for path in old if not path.is_dir()}
        for index in {*folder.glob("*.safetensors.index*.json")} - old - {*placement.others}:
            if (
                old
                and suffixes.is_index(index)
                and (shared := read_index(index).shards.keys() & old)
            ):
                raise FileExistsError(
                    f"the result would supersede {min(shared)}, which {index} needs"
                )
    placement.superseded -= {*placement.others, *(file.path for file in placement.files)}
    placement.notes += (
        f"{path} is superseded, and removed" for path in sorted(placement.superseded)
    )


def _supersede_ranks(source: Source, placement: Placement, target: Path, ranks: int) -> None:
    """Ranks beyond the result's go if they are the input's, and all in them is carried over."""
    read = {rank.files[0].path.parent.resolve(): rank.files for rank in source.ranks}
    carried = {source.name_of(path): path for path in source.other_files}
    for number in range(ranks, count_ranks(target)):
        folder = rank_folder(target, number)
        own = {file.path.name for file in read.get(folder.resolve(), ())}
        for path in (each for each in folder.rglob("*") if not each.is_dir()):
            twin = carried.get(path.relative_to(folder))
            is_same = twin is not None and filecmp.cmp(twin, path, shallow=False)
            if not own or not (
                is_same or suffixes.is_index(path) or (path.parent == folder and path.name in own)
            ):
                raise FileExistsError(
                    f"{folder} would be taken for one more shard; remove it first"
                )
            placement.replaced.add(path)
        placement.superseded.add(folder)


def in_new_shards(
    source: Source, decision: Decision, target: Path, ranks: int | None, limit: int | None
) -> Placement:
    """Make a checkpoint in a folder, or one in a folder of it for each rank."""
    check_names_differ(source)
    mode, stem = shared_mode(source.files), _stem(source, target)
    modes = source.folder_modes or {Path(): folder_mode(mode)}
    placement = Placement(folders={target: modes[Path()]})
    placement.note_sources(source.files, "safetensors")
    first = placement.merged_metadata(source.files, "safetensors", decision.metadata)
    later = first and {key: text for key, text in first.items() if key != safetensors.PORTS_KEY}
    fit_to_format(decision.tasks, "safetensors")
    carried = _carried_over(source, target, placement)
    shards = _partition(entries_of(decision.tasks), limit, first)
    if ranks is not None:
        _supersede_ranks(source, placement, target, ranks)

    for rank in range(ranks or 1):
        folder = target if ranks is None else rank_folder(target, rank)
        entries, files = entries_of(decision.tasks, rank), []
        for number, shard in enumerate(shards, 1):
            part = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
            path, own = folder / f"{stem}{part}.safetensors", [entries[i] for i in shard]
            metadata = first if number == 1 else later or None
            files.append(ResultFile(path, "safetensors", own, source.files, mode, metadata))
        placement.files += files
        placement.folders |= {folder / name: mode for name, mode in modes.items()}
        placement.others |= {folder / source.name_of(path): path for path in carried}
        if len(files) > 1:
            index = folder / stale.index_name(stem)
            placement.others[index] = _new_index(source, files), mode
    _supersede(source, placement, {(file.path.parent, stem) for file in placement.files})
    _finish(source, placement)
    if limit is not None:
        large = [f for f in placement.files[: len(shards)] if len(f.header) + f.nbytes > limit]
        if names := [quote(entry.tensor.name) for file in large for entry in file.entries]:
            placement.notes.append(f"a file of {limit} bytes cannot hold {some_of(names)}")
    return placement
