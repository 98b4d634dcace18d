"""A whole run: read the headers, decide every change, then write."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reaxis.files import _output
from reaxis.files._changes import Operation, copy_job
from reaxis.files._detect import RawOptions, open_regular
from reaxis.files._engine import Engine, Handle, Progress, Work
from reaxis.files._errors import about, trying_to
from reaxis.files._report import Report, TensorReport
from reaxis.files._rewrite import Rewrite, format_for
from reaxis.files._selection import Selection
from reaxis.files._source import Source, read_source


@dataclass(frozen=True)
class Run:
    """The options that ``permute`` and ``convert`` share."""

    source: Path
    target: Path
    raw: RawOptions
    selection: Selection
    memory: int
    threads: int
    temp_dir: Path | None
    force: bool
    dry_run: bool
    progress: Progress | None

    def apply(self, operation: Operation) -> Report:
        """Write the result, unless this is a dry run."""
        started = time.perf_counter()
        source = read_source(self.source, self.raw, self.target)
        target = self.target
        if source.folder not in (None, self.source) and target.name == self.source.name:
            target = target.parent  # the index stands for its folder, on both sides
        with about(self.source):
            changes = self.selection.changes(source.files, operation)
            rewrites = [
                Rewrite(file, own, file.format if source.folder else format_for(file, target))
                for file, own in zip(source.files, changes, strict=True)
            ]
        report = Report(
            tuple(
                TensorReport(change.before.info(), change.after.info(), change.left_alone)
                for rewrite in rewrites
                for change in rewrite.changes
            ),
            tuple(f"{one.source.path}: {note}" for one in rewrites for note in one.notes),
        )
        if not self.dry_run:
            self._write(source, rewrites, target, report)
        report.seconds = time.perf_counter() - started
        return report

    def _write(self, source: Source, rewrites: list[Rewrite], target: Path, report: Report) -> None:
        _output.check_target(target, folder=source.folder is not None, force=self.force)
        if self.temp_dir is not None and not self.temp_dir.is_dir():
            raise NotADirectoryError(f"--temp-dir {self.temp_dir} is not a folder")
        total = sum(rewrite.nbytes for rewrite in rewrites)
        for path in source.other_files:
            with trying_to("read", path):
                total += path.stat().st_size
        if rewrites[0].format != "npz":  # which may be compressed
            _output.check_space(target, total)

        def engine(temp_dir: Path) -> Engine:
            temp_dir = self.temp_dir or temp_dir
            return Engine(self.memory, self.threads, temp_dir, report, self.progress, total)

        if source.folder is None:
            with _output.new_file(target, force=self.force) as file:
                rewrites[0].write(engine(target.parent), Handle(file, str(target)))
        else:
            with _output.new_folder(target, force=self.force) as partial:
                _write_folder(engine(partial), source, source.folder, rewrites, partial, target)


def _write_folder(
    engine: Engine,
    source: Source,
    folder: Path,
    rewrites: list[Rewrite],
    partial: Path,
    target: Path,
) -> None:
    @contextlib.contextmanager
    def counterpart(path: Path) -> Iterator[Handle]:
        name = path.relative_to(folder)
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        with _output.new_file(partial / name, force=False, replaces=target / name) as file:
            yield Handle(file, str(target / name))

    for rewrite in rewrites:
        with counterpart(rewrite.source.path) as dst:
            rewrite.write(engine, dst)

    before = {file.path: sum(t.nbytes for t in file.contents.tensors) for file in source.files}
    after = {rewrite.source.path: rewrite.nbytes for rewrite in rewrites}
    new_texts = {index.path: index.resized(before, after) for index in source.indexes}
    for path in source.other_files:
        with open_regular(path) as file, counterpart(path) as dst:
            size = os.fstat(file.fileno()).st_size
            if text := new_texts.get(path):
                with engine.step(size):
                    dst.file.write(text)
            else:
                engine.run([Work(copy_job(0, 0, size), size)], Handle(file, str(path)), dst)
