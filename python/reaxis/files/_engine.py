"""Hands jobs to the C++ engine, and adds up their progress and traffic."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple, TypeAlias

from reaxis import _core
from reaxis._arguments import as_text
from reaxis.files._errors import quote, trying_to
from reaxis.files._report import Report
from reaxis.files._stored import Tensor

Progress: TypeAlias = Callable[[int, int], None]

# The jobs of one call share a pipeline. A move takes a few KiB there, so calls are kept this small.
_MOVES_PER_CALL = 256


class Handle(NamedTuple):
    """An open file, and what errors call it."""

    file: BinaryIO
    name: str
    temporary: bool = False

    @property
    def core(self) -> _core.OpenFile:
        """The file as the C++ core sees it."""
        return _core.OpenFile(self.file.fileno(), as_text(self.name, "name"))


class Work(NamedTuple):
    """A job, and how many of the result's bytes it stands for in the progress."""

    job: _core.FileJob
    share: int
    result: Tensor | None = None  # if it is more than a copy


@dataclass
class Engine:
    """Progress counts the bytes of the result, however many steps each takes."""

    memory: int
    threads: int
    temp_dir: Path
    report: Report
    progress: Progress | None
    total: int
    done: int = 0
    ping_pong: ClassVar[bool] = True  # the benchmark measures what it gains

    @contextlib.contextmanager
    def step(self, share: int) -> Iterator[Progress]:
        """Yield a function that takes the progress of a step, in any unit."""

        def update(done: int, total: int) -> None:
            if self.progress is not None:
                self.progress(self.done + share * done // max(total, 1), self.total)

        yield update
        update(1, 1)
        self.done += share

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Handle]:
        """Yield a temporary file without a name."""
        action = "write a temporary file in"
        with trying_to(action, self.temp_dir), tempfile.TemporaryFile(dir=self.temp_dir) as file:
            yield Handle(file, f"a temporary file in {self.temp_dir}", temporary=True)

    def run(self, work: Iterable[Work], src: Handle, dst: Handle) -> None:
        """Carry out jobs between two files."""
        batch: list[Work] = []
        moves = 0
        for item in work:
            batch.append(item)
            moves += max(item.job.move_count, 1)
            if moves >= _MOVES_PER_CALL:
                self._call(batch, src, dst)
                batch, moves = [], 0
        if batch:
            self._call(batch, src, dst)

    def _call(self, batch: list[Work], src: Handle, dst: Handle) -> None:
        with self.step(sum(item.share for item in batch)) as update:
            stats = _core.run_file_jobs(
                [item.job for item in batch],
                src.core,
                dst.core,
                memory=self.memory,
                threads=self.threads,
                temp_dir=os.fsencode(self.temp_dir),
                ping_pong=self.ping_pong,
                write_behind=not dst.temporary,
                progress=update,
            )
        report = self.report
        report.bytes_read += stats.bytes_read
        report.bytes_written += stats.bytes_written
        report.reads += stats.reads
        report.writes += stats.writes
        report.passes = max(report.passes, stats.passes)
        for item, count in zip(batch, stats.overflows, strict=True):
            if count and item.result is not None:
                report.notes += (_overflow_note(item.result, count),)


def _overflow_note(tensor: Tensor, count: int) -> str:
    values = "1 value" if count == 1 else f"{count} values"
    fate = "became NaN" if tensor.type.name == "float8_e4m3fn" else "became infinite"
    if "int" in tensor.type.name:
        fate = "had to be clipped, or NaN set to 0"
    return f"tensor {quote(tensor.name)}: {values} beyond the range of {tensor.type} {fate}"
