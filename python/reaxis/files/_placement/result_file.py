"""One file of the result: its header, and where each tensor goes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reaxis.files._errors import OptionError, quote
from reaxis.files._formats import npy, npz, safetensors
from reaxis.files._rules.tasks import Input, Task
from reaxis.files._tensors.stored import StoredFile, Tensor


class Entry(NamedTuple):
    """One result of a task."""

    task: Task
    number: int

    @property
    def tensor(self) -> Tensor:
        """The result."""
        return self.task.results[self.number]

    @property
    def origin(self) -> Input:
        """The input that decides its place among the others."""
        return self.task.inputs[0]


def fit_to_format(tasks: Iterable[Task], format: str) -> None:
    """Give the results what a format asks for."""
    for task in tasks:
        file, before = task.inputs[0]
        if format == file.format == "npz" and task.left_alone:
            task.results = [before]  # its member is copied
            continue
        for number, after in enumerate(task.results):
            if after.type.pickled and before.metadata is not None:
                raise ValueError(
                    f"{quote(after.name)} holds strings of varying length or references"
                )
            if after.type.pickled and format != "npz":
                raise ValueError(
                    f"{quote(after.name)} is a pickled array, which only an .npz can keep"
                )
            if format != "safetensors" and after.record is not None:
                task.results[number] = replace(after, record=None)
        if format == "safetensors" and task.results[0].type.big_endian:
            task.store_as([replace(t, type=t.type.little_endian()) for t in task.results])


def store_in_fortran_order(task: Task, format: str) -> None:
    """Make the first axis of a lone result the fastest."""
    if format not in ("npy", "raw"):
        raise OptionError(f"order F is for .npy and raw files, and .{format} has no such order")
    [after] = task.results
    if after.type.bits % 8 != 0:
        raise OptionError(f"order F is not defined for {after.type}, which is packed")
    # NumPy calls an array that is contiguous both ways C-ordered.
    if after.nbytes > 0 and sum(extent > 1 for extent in after.shape) > 1:
        task.store_as([replace(after, fortran_order=True)])


def in_data_order(entries: Sequence[Entry]) -> list[int]:
    """Return the entries' positions, sorted by where their inputs lie."""
    files: dict[Path, int] = {}
    places = [
        (files.setdefault(file.path, len(files)), 0 if tensor.member else tensor.offset)
        for file, tensor in (entry.origin for entry in entries)
    ]
    return sorted(range(len(entries)), key=places.__getitem__)


class ResultFile:
    """Making one checks all that can be known without writing."""

    def __init__(
        self,
        path: Path,
        format: str,
        entries: list[Entry],
        sources: Sequence[StoredFile],
        mode: int,
        metadata: dict[str, str] | None,
    ) -> None:
        self.path = path
        self.format = format
        self.entries = entries
        self.sources = sources
        self.mode = mode
        tensors = [entry.tensor for entry in entries]
        self.nbytes = sum(tensor.nbytes for tensor in tensors)
        self._check_names()
        # An archive has neither.
        self.header, self.offsets = self._arrange(tensors, metadata)

    def _check_names(self) -> None:
        if self.format not in ("npz", "safetensors"):
            return
        are_all_old = True
        for entry in self.entries:
            name, (file, before) = entry.tensor.name, entry.origin
            if (self.format, name) != (file.format, before.name):
                are_all_old = False
                if name.encode(errors="replace").decode() != name:
                    fault = f"cannot hold the name {quote(name)}: it is not UTF-8"
                    raise ValueError(f".{self.format} {fault}")
        if self.format == "npz":
            members = {name for file in self.sources for name in file.contents.other_members}
            names = {entry.tensor.name for entry in self.entries}
            if taken := names & {name.removesuffix(".npy") for name in members}:
                raise ValueError(f"{quote(min(taken))} is the name of another member")
            npz.check_keys(names | members, from_archive=are_all_old)

    def _arrange(
        self, tensors: list[Tensor], metadata: dict[str, str] | None
    ) -> tuple[bytes, list[int]]:
        if self.format == "safetensors":
            return safetensors.arrange(tensors, in_data_order(self.entries), metadata)
        if self.format != "npz" and len(tensors) != 1:
            raise ValueError(
                f"it has {len(tensors)} tensors, but the {self.format} format holds one"
            )
        header = b"" if self.format == "raw" else b"".join(map(npy.header, tensors))
        return (b"", []) if self.format == "npz" else (header, [len(header)])
