"""A whole run: read the headers, decide every change, then write."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reaxis.files import _formats, _output
from reaxis.files._changes import Operation, copy_job
from reaxis.files._detect import RawOptions, open_regular
from reaxis.files._engine import Engine, Handle, Progress, Work
from reaxis.files._errors import about, some_of, trying_to
from reaxis.files._report import Report
from reaxis.files._rewrite import Rewrite
from reaxis.files._selection import Selection
from reaxis.files._source import Source, read_source
from reaxis.files._stored import Identity


@dataclass(frozen=True)
class Run:
    """The options that ``permute`` and ``convert`` share."""

    source: Path
    target: Path
    target_is_folder: bool  # its name ended in a slash
    raw: RawOptions
    selection: Selection
    memory: int
    threads: int
    temp_dir: Path | None
    force: bool
    dry_run: bool
    progress: Progress | None
    notes: list[str]

    def apply(self, operation: Operation) -> Report:
        """Write the result, unless this is a dry run."""
        started = time.perf_counter()
        source = read_source(self.source, self.raw, self.target)
        source.check_complete()
        target, format = self._destination(source)
        with about(self.source):
            parts = self.selection.changes(source.files, operation)
            if format is None:
                rewrites = {
                    target / source.name_of(part.file.path): Rewrite([part], part.file.format)
                    for part in parts
                }
            else:
                rewrites = {target: Rewrite(parts, format)}
        _check_nothing_is_lost(rewrites)
        notes = [*self.notes, *(note for rewrite in rewrites.values() for note in rewrite.notes)]
        notes += _folder_notes(source, target) if format is None else _merge_notes(source, target)
        changes = [change for rewrite in rewrites.values() for change in rewrite.changes]
        report = Report(tuple(change.report() for change in changes), tuple(notes))
        if not self.dry_run:
            self._write(source, rewrites, target, report)
        report.seconds = time.perf_counter() - started
        return report

    def _destination(self, source: Source) -> tuple[Path, str | None]:
        """Return where the result goes, and its format unless it is a folder."""
        if source.folder is None:
            format = source.files[0].format
            return self.target, _formats.format_for_file(self.source, format, self.target)
        if source.folder != self.source and self.target.name == self.source.name:
            return self.target.parent, None  # the index stands for its folder, on both sides
        if self.target_is_folder:
            return self.target, None
        return self.target, _formats.format_for_folder(source.folder, self.target)

    def _write(
        self, source: Source, rewrites: dict[Path, Rewrite], target: Path, report: Report
    ) -> None:
        lone = rewrites.get(target)
        _output.check_target(target, folder=lone is None, force=self.force)
        if self.temp_dir is not None and not self.temp_dir.is_dir():
            raise NotADirectoryError(f"--temp-dir {self.temp_dir} is not a folder")
        total = sum(rewrite.nbytes for rewrite in rewrites.values())
        for path in () if lone else source.other_files:
            with trying_to("read", path):
                total += path.stat().st_size
        if lone is None or lone.format != "npz":  # which may be compressed
            _output.check_space(target, total)

        def engine(temp_dir: Path) -> Engine:
            temp_dir = self.temp_dir or temp_dir
            return Engine(self.memory, self.threads, temp_dir, report, self.progress, total)

        last_check = source.check_unchanged
        if lone is not None:
            with _output.new_file(target, lone.mode, last_check, force=self.force) as file:
                lone.write(engine(target.parent), Handle(file, str(target)))
        else:
            mode = source.folder_modes[Path()]
            with _output.new_folder(target, mode, last_check, force=self.force) as folder:
                _write_folder(engine(folder.partial), source, rewrites, folder)


def _check_nothing_is_lost(rewrites: dict[Path, Rewrite]) -> None:
    """Refuse to replace an input that holds more than its rewrite will."""
    replaced = {Identity.of(path.stat()).file for path in rewrites if os.path.exists(path)}
    for rewrite in rewrites.values():
        for file, what in rewrite.left_out:
            if file.identity.file in replaced:
                raise ValueError(
                    f"{file.path}: replacing it would lose {what}; give the result another name"
                )


def _folder_notes(source: Source, target: Path) -> Iterator[str]:
    """Name the files of the result that stay in the old layout."""
    for path in filter(_formats.may_hold_weights, source.other_files):
        yield f"{path}: any weights in it are copied unchanged, in their old layout"
    written = {source.name_of(path) for path in [*source.other_files, *source.paths]}
    for folder in source.folder_modes:
        for path in sorted((target / folder).glob("*")):
            if _formats.may_hold_weights(path) and folder / path.name not in written:
                yield f"{path}: it was there before, and any weights in it stay as they are"


def _merge_notes(source: Source, target: Path) -> Iterator[str]:
    """Name the files of a folder that one file has no place for."""
    indexes = {index.path for index in source.indexes}
    for path in filter(_formats.may_hold_weights, source.other_files):
        yield f"{path}: any weights in it are left out of {target}"
    others = [
        p for p in source.other_files if p not in indexes and not _formats.may_hold_weights(p)
    ]
    if others:
        yield f"{target} holds only tensors, and not {some_of([str(path) for path in others])}"


def _write_folder(
    engine: Engine, source: Source, rewrites: dict[Path, Rewrite], folder: _output.NewFolder
) -> None:
    for name, mode in source.folder_modes.items():
        if name != Path():
            folder.add_folder(name, mode)
    after = {}
    for path, rewrite in zip(source.paths, rewrites.values(), strict=True):
        name = source.name_of(path)
        with folder.add_file(name, rewrite.mode) as file:
            rewrite.write(engine, Handle(file, str(folder.target / name)))
        after[path] = rewrite.nbytes

    before = {file.path: sum(t.nbytes for t in file.contents.tensors) for file in source.files}
    new_texts = {index.path: index.resized(before, after) for index in source.indexes}
    for path in source.other_files:
        name = source.name_of(path)
        with open_regular(path) as old:
            status = os.fstat(old.fileno())
            source.identities.setdefault(path, Identity.of(status))
            size = status.st_size
            with folder.add_file(name, status.st_mode) as file:
                if text := new_texts.get(path):
                    with engine.step(size):
                        file.write(text)
                else:
                    src, dst = Handle(old, str(path)), Handle(file, str(folder.target / name))
                    engine.run([Work(copy_job(0, 0, size), size)], src, dst)
