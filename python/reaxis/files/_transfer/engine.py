"""Hands jobs to the C++ engine, and adds up their progress and traffic."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

from reaxis import _core
from reaxis._arguments import Dims, as_text
from reaxis.files._deferred import tempfile
from reaxis.files._errors import option, quote, trying_to
from reaxis.files._output.file import check_space
from reaxis.files._report import Progress, Report
from reaxis.files._tensors.elements import view_of
from reaxis.files._tensors.stored import Tensor

# The jobs of one call share a pipeline. A move takes a few KiB there, so calls are kept this small.
_MOVES_PER_CALL = 256
# Jobs that belong together are parted only here.
_MAX_MOVES_PER_CALL = 4 * _MOVES_PER_CALL


class Handle(NamedTuple):
    """An open file, and what errors call it."""

    file: BinaryIO
    name: str
    temporary: bool = False

    @property
    def core(self) -> _core.OpenFile:
        """The file as the C++ core sees it."""
        return _core.OpenFile(self.file.fileno(), as_text(self.name, "name"))


class Place(NamedTuple):
    """Where a tensor begins."""

    handle: Handle
    offset: int

    def after(self, count: int) -> "Place":
        """Return the place so many bytes on."""
        return Place(self.handle, self.offset + count)

    def holding(self, tensor: Tensor) -> _core.StoredArray:
        """Return the tensor that begins here, as the C++ core sees it."""
        return _core.StoredArray.in_file(self.handle.core, self.offset, view_of(tensor, None))

    def read_into(self, buffer: Any) -> None:
        """Fill a contiguous array of bytes."""
        done = 0
        with trying_to("read", self.handle.name):
            while done < len(buffer):
                count = os.preadv(self.handle.file.fileno(), [buffer[done:]], self.offset + done)
                if count == 0:
                    raise OSError(f"{self.handle.name} is truncated")
                done += count


class Work(NamedTuple):
    """A job between two places. ``share`` is how many bytes of the progress it stands for."""

    job: _core.FileJob
    src: Place
    dst: Place
    share: int
    result: Tensor | None = None  # whose overflows are noted


@dataclass
class Engine:
    """Progress counts the bytes of the result, however many steps each takes."""

    memory: int
    threads: int
    temp_dir: Path
    report: Report
    progress: Progress | None
    total: int
    allow_overflow: bool = False
    done: int = 0
    _batch: list[tuple[Work, bool]] = field(default_factory=list)
    _moves: int = 0
    # For each tensor's name: the position of its note, and the count.
    _overflows: dict[str, tuple[int, int]] = field(default_factory=dict)
    ping_pong: ClassVar[bool] = True  # the benchmark measures what it gains

    @contextlib.contextmanager
    def progress_of(self, share: int) -> Iterator[Progress]:
        """Yield a function that takes the progress of a step, in any unit."""

        def update(done: int, total: int) -> None:
            if self.progress is not None:
                self.progress(self.done + share * done // max(total, 1), self.total)

        yield update
        update(1, 1)
        self.done += share

    @contextlib.contextmanager
    def scratch(self, size: int = 0) -> Iterator[Handle]:
        """Yield an empty temporary file without a name, if there is room for ``size`` bytes."""
        action = "write a temporary file in"
        with trying_to(action, self.temp_dir):
            check_space(self.temp_dir, size)
        with trying_to(action, self.temp_dir), tempfile.TemporaryFile(dir=self.temp_dir) as file:
            yield Handle(file, f"a temporary file in {self.temp_dir}", temporary=True)

    def submit(self, work: Work, *, with_previous: bool = False) -> None:
        """Add a job. Its files must stay open until `flush`."""
        if self._moves >= (_MAX_MOVES_PER_CALL if with_previous else _MOVES_PER_CALL):
            self.flush()
        self._batch.append((work, with_previous))
        self._moves += max(work.job.move_count, 1)

    def flush(self) -> None:
        """Finish all jobs."""
        batch, self._batch, self._moves = self._batch, [], 0
        if batch:
            self._call(batch)

    def run(self, work: Iterable[Work]) -> None:
        """Carry out jobs now."""
        for item in work:
            self.submit(item)
        self.flush()

    def _call(self, batch: list[tuple[Work, bool]]) -> None:
        sources: dict[Handle, int] = {}
        targets: dict[Handle, int] = {}
        jobs = [
            job.placed(
                sources.setdefault(src.handle, len(sources)),
                src.offset,
                targets.setdefault(dst.handle, len(targets)),
                dst.offset,
                with_previous,
            )
            for (job, src, dst, _, _), with_previous in batch
        ]
        options = self._options(write_behind=not all(handle.temporary for handle in targets))
        with self.progress_of(sum(work.share for work, _ in batch)) as update:
            ends = [handle.core for handle in sources], [handle.core for handle in targets]
            stats = _core.run_file_jobs(jobs, *ends, options, update)
        self._account(stats, [work.result for work, _ in batch])

    def permute(
        self,
        src: _core.StoredArray,
        dst: _core.StoredArray,
        axes: Dims,
        share: int,
        result: Tensor | None,
    ) -> None:
        """Permute from or to an array in chunks. Only a ``result`` goes to the device at once."""
        self.flush()
        with self.progress_of(share) as update:
            options = self._options(write_behind=result is not None)
            stats = _core.permute_stored(src, dst, axes, options, update)
        self._account(stats, [result])

    def _options(self, *, write_behind: bool) -> _core.FileOptions:
        return _core.file_options(
            memory=self.memory,
            threads=self.threads,
            temp_dir=os.fsencode(self.temp_dir),
            ping_pong=self.ping_pong,
            write_behind=write_behind,
        )

    def _account(self, stats: _core.FileStats, results: list[Tensor | None]) -> None:
        report = self.report
        report.bytes_read += stats.bytes_read
        report.bytes_written += stats.bytes_written
        report.reads += stats.reads
        report.writes += stats.writes
        report.passes = max(report.passes, stats.passes)
        for result, count in zip(results, stats.overflows, strict=True):
            if count and result is not None:
                self._overflowed(result, count)

    def _overflowed(self, result: Tensor, count: int) -> None:
        if not self.allow_overflow:
            raise ValueError(
                f"tensor {quote(result.name)} has values that {result.type} cannot hold; "
                f"{option('allow_overflow')} would have them clipped, rounded or made infinite"
            )
        notes = self.report.notes
        at, before = self._overflows.get(result.name, (len(notes), 0))
        self._overflows[result.name] = at, before + count
        sources = (t.before.dtype for t in self.report.tensors if t.after.name == result.name)
        note = _overflow_note(result, before + count, was_integer="int" in next(sources, ""))
        self.report.notes = (*notes[:at], note, *notes[at + 1 :])


def _overflow_note(tensor: Tensor, count: int, *, was_integer: bool) -> str:
    values = "1 value" if count == 1 else f"{count} values"
    fate = "became NaN" if tensor.type.name == "float8_e4m3fn" else "became infinite"
    fate += ", or had to be rounded" * was_integer
    if tensor.type.is_integer:
        fate = "had to be clipped, or NaN set to 0"
    return f"tensor {quote(tensor.name)}: {values} beyond the range of {tensor.type} {fate}"
