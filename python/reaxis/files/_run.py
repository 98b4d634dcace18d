"""A whole run: read the headers, decide every step, then write."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reaxis.files import _formats, _output, _placement
from reaxis.files._changes import copy_job
from reaxis.files._detect import open_regular
from reaxis.files._engine import Engine, Handle, Place, Work
from reaxis.files._errors import OptionError, about, trying_to
from reaxis.files._placement import Placement
from reaxis.files._report import Report
from reaxis.files._result_file import store_in_fortran_order
from reaxis.files._settings import Settings
from reaxis.files._source import Source
from reaxis.files._steps import Decision
from reaxis.files._stored import Identity
from reaxis.files._twins import check_twins
from reaxis.files._writer import write_files


@dataclass
class Run:
    """From one path to another."""

    source: Path
    target: Path
    target_is_folder: bool  # its name ended in a slash
    settings: Settings
    ranks: int | None = None

    def apply(self, read: Callable[[], Source], rules: Callable[[Source], Decision]) -> Report:
        """Write what the rules make of the source, unless this is a dry run."""
        started = time.perf_counter()
        source = read()
        source.check_complete()
        target, format = self._destination(source)
        with about(self.source):
            decision = rules(source)
            placement = self._place(source, decision, target, format)
        _check_nothing_is_lost(placement)
        report = Report(
            tuple(each for step in decision.steps for each in step.reports()),
            (*decision.notes, *placement.notes),
            dropped=tuple(tensor.info() for tensor in decision.dropped),
            nbytes=sum(file.nbytes for file in placement.files),
        )
        if not self.settings.dry_run:
            self._write(source, decision, placement, target, report)
        report.seconds = time.perf_counter() - started
        return report

    def _destination(self, source: Source) -> tuple[Path, str | None]:
        """Return where the result goes, and its format unless it is a folder."""
        is_cut = self.ranks is not None or self.settings.max_file_size is not None
        format: str | None = None
        if source.folder is None and not (is_cut or self.target_is_folder):
            format = _formats.format_for_file(self.source, source.files[0].format, self.target)
        elif source.is_named_by_index and self.target.name == self.source.name:
            return self.target.parent, None  # the index stands for its folder, on both sides
        elif not self.target_is_folder:
            format = _formats.format_for_folder(source.folder or Path(), self.target)
        if is_cut and format is not None:
            raise OptionError(f"shards go into a folder, but {self.target} names one file")
        return self.target, format

    def _place(
        self, source: Source, decision: Decision, target: Path, format: str | None
    ) -> Placement:
        if self.settings.fortran_order:
            for step in decision.steps:
                store_in_fortran_order(step, format or "safetensors")
        if format is not None:
            return _placement.in_one_file(source, decision, target, format)
        if source.is_one_checkpoint:
            return _placement.in_new_shards(
                source, decision, target, self.ranks, self.settings.max_file_size
            )
        return _placement.like_source(source, decision, target)

    def _write(
        self, source: Source, decision: Decision, placement: Placement, target: Path, report: Report
    ) -> None:
        _output.check_target(target, folder=bool(placement.folders), force=self.settings.force)
        self.settings.check_temp_dir()
        total = report.nbytes
        for other in placement.others.values():
            with trying_to("read", str(other)):
                total += other.stat().st_size if isinstance(other, Path) else len(other[0])
        if placement.files[0].format != "npz":  # which may be compressed
            _output.check_space(target, total)
        total += sum(twins.nbytes for twins in decision.twins)

        def engine(temp_dir: Path) -> Engine:
            made = self.settings.engine(temp_dir, report, total)
            check_twins(made, decision.twins)
            return made

        last_check = source.check_unchanged
        if not placement.folders:
            [lone] = placement.files
            with _output.new_file(target, lone.mode, last_check, force=self.settings.force) as file:
                write_files(engine(target.parent), [lone], lambda _: contextlib.nullcontext(file))
        else:
            mode = placement.folders[target]
            with _output.new_folder(target, mode, last_check, force=self.settings.force) as folder:
                _write_folder(engine(folder.partial), source, placement, folder)


def _check_nothing_is_lost(placement: Placement) -> None:
    """Refuse to replace an input that holds more than its rewrite will."""
    paths = [*(file.path for file in placement.files), *placement.superseded]
    replaced = {Identity.of(path.stat()).file for path in paths if os.path.exists(path)}
    for file, what in placement.left_out:
        if file.identity.file in replaced:
            raise ValueError(
                f"{file.path}: replacing it would lose {what}; give the result another name"
            )


def _write_folder(
    engine: Engine, source: Source, placement: Placement, folder: _output.NewFolder
) -> None:
    def name_of(path: Path) -> Path:
        return path.relative_to(folder.target)

    for path, mode in placement.folders.items():
        if path != folder.target:
            folder.add_folder(name_of(path), mode)
    folder.superseded.update(map(name_of, placement.superseded))
    write_files(
        engine, placement.files, lambda file: folder.add_file(name_of(file.path), file.mode)
    )

    for path, other in placement.others.items():
        if not isinstance(other, Path):
            with folder.add_file(name_of(path), other[1]) as file, engine.step(len(other[0])):
                file.write(other[0])
            continue
        with open_regular(other) as old:
            status = os.fstat(old.fileno())
            source.identities.setdefault(other, Identity.of(status))
            with folder.add_file(name_of(path), status.st_mode) as file:
                src, dst = Place(Handle(old, str(other)), 0), Place(Handle(file, str(path)), 0)
                engine.run([Work(copy_job(status.st_size), src, dst, status.st_size)])
