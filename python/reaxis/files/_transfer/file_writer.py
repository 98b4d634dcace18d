"""Fills the files of a result, in one pass over the tasks."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, TypeAlias

from reaxis.files._deferred import zipfile
from reaxis.files._formats import npy, npz
from reaxis.files._placement.result_file import Entry, ResultFile
from reaxis.files._rules.changes import copy_job
from reaxis.files._rules.tasks import Task, Transfer
from reaxis.files._transfer.engine import Engine, Handle, Place, Work
from reaxis.files._transfer.reader import MAX_OPEN_FILES, Reader

Opener: TypeAlias = Callable[[ResultFile], contextlib.AbstractContextManager[BinaryIO]]


def _work(task: Task, transfer: Transfer, src: Place, dst: Place, share: int) -> Work:
    result = task.results[transfer.result]
    if transfer.job is None:
        return Work(copy_job(result.nbytes), src, dst, share)
    return Work(transfer.job, src, dst, share, None if transfer.is_repeat else result)


def _shares(task: Task, transfers: Sequence[Transfer]) -> Iterator[int]:
    """Deal each result's bytes out to its transfers."""
    left = collections.Counter(transfer.result for transfer in transfers)
    rest = {number: task.results[number].nbytes for number in left}
    for transfer in transfers:
        share = rest[transfer.result] // left[transfer.result]
        rest[transfer.result] -= share
        left[transfer.result] -= 1
        yield share


def _run_staged(
    engine: Engine, reader: Reader, task: Task, work: Sequence[tuple[Transfer, Place, int]]
) -> None:
    """Carry out transfers to these places, from one temporary file at a time."""
    if task.inputs[0].file.open_array is not None and task.axes is not None and len(work) == 1:
        [(transfer, place, share)] = work
        result = task.results[transfer.result]
        engine.permute(
            reader.chunked(task.inputs[0]), place.holding(result), task.axes, share, result
        )
        return
    for number, group in itertools.groupby(work, key=lambda item: item[0].input):
        own = list(group)
        # A third of the progress goes to getting an input out of its archive or its chunks.
        thirds = [share // 3 if task.inputs[number].tensor.member else 0 for _, _, share in own]
        with reader.staged(task.inputs[number], sum(thirds)) as src:
            for (transfer, dst, share), third in zip(own, thirds, strict=True):
                engine.submit(_work(task, transfer, src, dst, share - third))
            engine.flush()


@contextlib.contextmanager
def completed_aside(
    engine: Engine, reader: Reader, entry: Entry, header: bytes = b""
) -> Iterator[tuple[Place, int]]:
    """Yield a result's place in a temporary file, and what is left of its share of the progress."""
    task, size = entry.task, entry.tensor.nbytes
    transfers = [transfer for transfer in task.transfers if transfer.result == entry.number]
    with engine.scratch(size) as scratch:
        place = Place(scratch, scratch.file.write(header))
        scratch.file.truncate(place.offset + size)
        halves = [share // 2 for share in _shares(task, transfers)]
        work = [(each, place, half) for each, half in zip(transfers, halves, strict=True)]
        _run_staged(engine, reader, task, work)
        yield place, size - sum(halves)


class _FlatWriter(contextlib.ExitStack):
    """Opens each file when its first tensor is due, and completes it after its last."""

    def __init__(self, engine: Engine, files: Sequence[ResultFile], opener: Opener) -> None:
        super().__init__()
        self._engine, self._files, self._opener = engine, files, opener
        self._reader = self.enter_context(Reader(engine))
        self._open: dict[int, tuple[Handle, contextlib.ExitStack]] = {}
        self._finished: list[int] = []
        self._copy: tuple[Place, Place, int] | None = None
        # By the task's identity: its file and offset for each result.
        self._places: dict[int, tuple[Task, dict[int, tuple[int, int]]]] = {}
        for number, file in enumerate(files):
            for (task, result), offset in zip(file.entries, file.offsets, strict=True):
                self._places.setdefault(id(task), (task, {}))[1][result] = number, offset
        self._due = collections.Counter(
            places[transfer.result][0]
            for task, places in self._places.values()
            for transfer in task.transfers
        )

    def write(self) -> None:
        for number in range(len(self._files)):
            if not self._due[number]:
                self._handle(number)
                self._finished.append(number)
                self._settle()
        for task, places in sorted(self._places.values(), key=lambda pair: pair[1][0]):
            self._write_task(task, places)
            if self._finished:
                self._settle()
        self._settle()

    def _write_task(self, task: Task, places: dict[int, tuple[int, int]]) -> None:
        transfers, is_alone = task.transfers, len(task.transfers) == 1
        is_staged = any(source.tensor.member is not None for source in task.inputs)
        shares = (
            [task.results[transfers[0].result].nbytes] if is_alone else _shares(task, transfers)
        )
        staged: list[tuple[Transfer, Place, int]] = []
        for count, (transfer, share) in enumerate(zip(transfers, shares, strict=True)):
            if self._reader.open_files + len(self._finished) >= MAX_OPEN_FILES:
                _run_staged(self._engine, self._reader, task, staged)
                staged.clear()
                self._settle()
            number, offset = places[transfer.result]
            dst = Place(self._handle(number), offset)
            file, tensor = task.inputs[transfer.input]
            if is_staged:
                staged.append((transfer, dst, share))
            elif is_alone and transfer.job is None:
                self._add_copy(Place(self._reader.handle(file), tensor.offset), dst, share)
            else:
                self._submit_copy()
                src = Place(self._reader.handle(file), tensor.offset)
                self._engine.submit(_work(task, transfer, src, dst, share), with_previous=count > 0)
            self._due[number] -= 1
            if not self._due[number]:
                self._finished.append(number)
        if staged:
            _run_staged(self._engine, self._reader, task, staged)

    def _add_copy(self, src: Place, dst: Place, size: int) -> None:
        """Tensors that are copied side by side become one job."""
        if self._copy is not None:
            first_src, first_dst, done = self._copy
            if (first_src.after(done), first_dst.after(done)) == (src, dst):
                self._copy = first_src, first_dst, done + size
                return
            self._submit_copy()
        self._copy = src, dst, size

    def _submit_copy(self) -> None:
        if self._copy is not None:
            src, dst, size = self._copy
            self._copy = None
            self._engine.submit(Work(copy_job(size), src, dst, size))

    def _handle(self, number: int) -> Handle:
        if number not in self._open:
            file, stack = self._files[number], self.enter_context(contextlib.ExitStack())
            opened = stack.enter_context(self._opener(file))
            opened.write(file.header)
            opened.flush()
            opened.truncate(len(file.header) + file.nbytes)  # padding may be left unwritten
            self._open[number] = Handle(opened, str(file.path)), stack
        return self._open[number][0]

    def _settle(self) -> None:
        self._submit_copy()
        self._engine.flush()
        self._reader.close()
        while self._finished:
            self._open.pop(self._finished.pop())[1].close()


def _write_member(engine: Engine, reader: Reader, entry: Entry, archive: zipfile.ZipFile) -> None:
    task, tensor, (file, before) = entry.task, entry.tensor, entry.origin
    old = reader.archive(file).getinfo(before.member or "") if file.format == "npz" else None
    name = old.filename if old and tensor.name == before.name else f"{tensor.name}.npy"
    first = next((each for each in task.transfers if each.result == entry.number), None)
    with npz.new_member(archive, name, old) as member:
        if old and (task.left_alone or (first and first.job is None)):
            reader.extract(file, old.filename, member, tensor.nbytes)
            return
        # A member is written in order and checksummed.
        with (
            completed_aside(engine, reader, entry, npy.header(tensor)) as ((aside, offset), rest),
            engine.progress_of(rest) as update,
        ):
            aside.file.seek(0)
            npz.copy_stream(aside.file, aside.name, member, offset + tensor.nbytes, update)


def _write_archive(engine: Engine, result: ResultFile, sink: BinaryIO) -> None:
    """The members of an archive keep their order, and those that are no arrays are copied."""
    source = result.sources[0]
    with Reader(engine) as reader, zipfile.ZipFile(sink, "w") as archive:
        if source.format != "npz":
            for entry in result.entries:
                reader.make_room()
                _write_member(engine, reader, entry, archive)
            return
        made_from: dict[str | None, list[Entry]] = {t.member: [] for t in source.contents.tensors}
        for entry in result.entries:
            made_from[entry.origin.tensor.member].append(entry)
        archive.comment = reader.archive(source).comment
        for old in reader.archive(source).infolist():
            for entry in made_from.get(old.filename, ()):
                _write_member(engine, reader, entry, archive)
            if old.filename not in made_from:
                with npz.new_member(archive, old.filename, old) as member:
                    reader.extract(source, old.filename, member, 0)


def write_files(engine: Engine, files: Sequence[ResultFile], opener: Opener) -> None:
    """Write each file into what ``opener`` gives for it. An archive comes alone."""
    if files[0].format == "npz":
        with opener(files[0]) as sink:
            _write_archive(engine, files[0], sink)
    else:
        with _FlatWriter(engine, files, opener) as writer:
            writer.write()
