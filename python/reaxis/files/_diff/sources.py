"""Compares two files or checkpoints, tensor by tensor."""

from pathlib import Path

from reaxis.files._diff.tensors import Comparer
from reaxis.files._errors import UnreadableArray, about
from reaxis.files._input.source import Source
from reaxis.files._report import Comparison, Difference
from reaxis.files._rules.tasks import Input, inputs_by_name
from reaxis.files._tensors.stored import StoredFile
from reaxis.files._transfer.engine import Engine


def named_inputs(source: Source, notes: list[str]) -> dict[str, Input]:
    """A checkpoint in a folder further down has that before its names, as in rank-0/name."""
    if source.ranks:
        ranks = (named_inputs(rank, notes).items() for rank in source.ranks)
        return {f"rank-{n}/{name}": each for n, own in enumerate(ranks) for name, each in own}
    source.check_complete()
    indexed = {shard: index.path.parent for index in source.indexes for shard in index.shards}
    checkpoints: dict[Path, list[StoredFile]] = {}
    for file in source.files:
        if file.path not in indexed and file.path.parent in indexed.values():
            notes.append(f"{file.path} is in no index, and is not compared")
            continue
        notes += (f"{file.path}: {note}" for note in file.contents.all_notes())
        checkpoints.setdefault(indexed.get(file.path, file.path.parent), []).append(file)
    inputs: dict[str, Input] = {}
    for folder, files in checkpoints.items():
        prefix = "" if source.folder in (None, folder) else f"{source.name_of(folder).as_posix()}/"
        with about(folder):
            root = "/" if files[0].open_array else ""
            found = inputs_by_name(files).items()
            named = {prefix + name.removeprefix(root): each for name, each in found}
            if twice := named.keys() & inputs.keys():
                raise ValueError(f"a name here is also that of another tensor: {min(twice)}")
        inputs |= named
    return inputs


def _compared(comparer: Comparer, name: str, a: Input, b: Input) -> Difference | None:
    try:
        return comparer.compare(name, a, b)
    except UnreadableArray as error:  # such as one whose filter is not installed
        return Difference(name, "not_compared", a.tensor.info(), b.tensor.info(), reason=str(error))


def compare_sources(a: Source, b: Source, engine: Engine) -> Comparison:
    """Return the differences in the order of ``a``, and then what only ``b`` has."""
    notes: list[str] = []
    first, second = named_inputs(a, notes), named_inputs(b, notes)
    if len(first) == len(second) == 1 and (a.files[0].is_lone_array or b.files[0].is_lone_array):
        second = dict(zip(first, second.values(), strict=True))
    engine.total = sum(each.tensor.nbytes for name, each in first.items() if name in second)
    found: dict[str, Difference | None] = dict.fromkeys(first)
    with Comparer(engine) as comparer:
        for name in sorted(first, key=lambda n: (first[n].file.path, first[n].tensor.offset)):
            if name in second:
                found[name] = _compared(comparer, name, first[name], second[name])
            else:
                found[name] = Difference(name, "only_in_a", first[name].tensor.info(), None)
    for name, other in second.items():
        if name not in first:
            found[name] = Difference(name, "only_in_b", None, other.tensor.info())
    for name in (name for file in (*a.files, *b.files) for name in file.contents.unread):
        reason = "it is an object that holds tensors in another form"
        found[name] = Difference(name, "not_compared", None, None, reason=reason)
    a.check_unchanged()
    b.check_unchanged()
    differences = tuple(each for each in found.values() if each is not None)
    return Comparison(len(found), differences, tuple(notes))
