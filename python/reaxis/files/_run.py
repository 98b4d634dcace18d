"""A whole run: read the headers, decide every task, then write."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reaxis import _core
from reaxis.files._deferred import tempfile
from reaxis.files._diff.replicas import check_replicas
from reaxis.files._errors import OptionError, about, option
from reaxis.files._formats import suffixes
from reaxis.files._formats.address import Address, target_address
from reaxis.files._formats.detect import open_regular
from reaxis.files._formats.storage import CODEC_THREADS
from reaxis.files._input.source import Source
from reaxis.files._output.file import new_file
from reaxis.files._output.folder import NewFolder, new_folder
from reaxis.files._placement import checks
from reaxis.files._placement import folder as _folder_placement
from reaxis.files._placement import placement as _placement
from reaxis.files._placement.placement import Placement
from reaxis.files._placement.result_file import store_in_fortran_order
from reaxis.files._report import Report
from reaxis.files._rules.changes import copy_job
from reaxis.files._rules.tasks import Decision
from reaxis.files._settings import Settings
from reaxis.files._tensors.stored import Identity
from reaxis.files._transfer.engine import Engine, Handle, Place, Work
from reaxis.files._transfer.file_writer import write_files


@dataclass
class Run:
    """From one path to another. ``arrays`` are what the caller gave for either, if not a path."""

    source: Path
    target: Path
    target_is_folder: bool  # its name ended in a slash
    settings: Settings
    ranks: int | None = None
    arrays: tuple[Any, Any] = (None, None)
    # Whether one file may become a folder of shards without being cut.
    takes_folder: bool = False

    def apply(self, read: Callable[[], Source], rules: Callable[[Source], Decision]) -> Report:
        """Write what the rules make of the source, unless this is a dry run."""
        started = time.perf_counter()
        source = read()
        source.check_complete()
        checks.check_readable(source)
        target, format = self._destination(source)
        with about(self.source):
            decision = rules(source)
        placement = self._place(source, decision, target, format)
        checks.check_nothing_is_lost(placement)
        checks.check_budget(decision, self.settings.memory)
        notes = [*decision.notes, *placement.notes]
        try:
            checks.check_room(placement, target, force=self.settings.force)
            self.settings.check_temp_dir()
        except OSError as error:
            if not self.settings.dry_run:
                raise
            notes.append(f"a real run would stop: {error}")
        report = Report(
            tuple(each for task in decision.tasks for each in task.reports()),
            tuple(notes),
            dropped=tuple(tensor.info() for tensor in decision.dropped),
            nbytes=placement.nbytes,
        )
        if not self.settings.dry_run:
            threads = CODEC_THREADS.set(self.settings.threads or _core.num_threads())
            try:
                self._write(source, decision, placement, target, report)
            finally:
                CODEC_THREADS.reset(threads)
        report.seconds = time.perf_counter() - started
        return report

    def _destination(self, source: Source) -> tuple[Path, Address | str | None]:
        """Return where the result goes, and its address, or its format unless it is a folder."""
        is_cut = self.ranks is not None or self.settings.max_file_size is not None
        is_lone = source.folder is None and not is_cut
        # The name of a folder of shards need not say so.
        may_be_folder = is_cut or (self.target_is_folder and (self.takes_folder or not is_lone))
        format: Address | str | None = "array"
        if self.arrays[1] is None:
            format = target_address(self.target, source.files[0], by_name_only=may_be_folder)
        is_store = isinstance(format, Address) and (format.format == "zarr" or bool(format.inner))
        if self.target_is_folder and not is_store:
            if not may_be_folder:
                raise OptionError(
                    f"{self.source} is one file, so the result needs a file's name, "
                    f"not {self.target}/"
                )
            return self.target, None
        if format is None and is_lone:
            format = suffixes.format_for_file(self.source, source.files[0].format, self.target)
        elif format is None and source.is_named_by_index and self.target.name == self.source.name:
            return self.target.parent, None  # the index stands for its folder, on both sides
        elif format is None:
            format = suffixes.format_for_folder(source.folder or Path(), self.target)
        if is_cut and format is not None:
            raise OptionError(f"shards go into a folder, but {self.target} names one file")
        return self.target, format

    def _place(
        self, source: Source, decision: Decision, target: Path, format: Address | str | None
    ) -> Placement:
        settings = self.settings
        if settings.fortran_order:
            name = format.format if isinstance(format, Address) else format or "safetensors"
            for task in decision.tasks:
                store_in_fortran_order(task, name)
        if isinstance(format, Address):
            from reaxis.files._placement.dataset import in_dataset

            _placement.check_names_differ(source)
            return in_dataset(source, decision, format, settings)
        if given := settings.storage.given() + ["attributes"] * bool(settings.attributes):
            raise OptionError(
                f"{option(given[0])} is for a result in HDF5, NetCDF or Zarr, given by its path"
            )
        if format == "array":
            from reaxis.files._placement.dataset import in_object

            return in_object(source, decision, *self.arrays)
        with about(self.source):
            if format is not None:
                return _placement.in_one_file(source, decision, target, format)
            if source.is_one_checkpoint:
                return _folder_placement.in_new_shards(
                    source, decision, target, self.ranks, settings.max_file_size
                )
            return _folder_placement.like_source(source, decision, target)

    def _write(
        self, source: Source, decision: Decision, placement: Placement, target: Path, report: Report
    ) -> None:
        own, last_check = self.settings, source.check_unchanged
        total = placement.all_bytes() + sum(replicas.nbytes for replicas in decision.replicas)

        def engine(folder: Path) -> Engine:
            folder = own.temp_dir or folder
            made = Engine(
                own.memory, own.threads, folder, report, own.progress, total, own.allow_overflow
            )
            check_replicas(made, decision.replicas)
            return made

        if placement.dataset is not None:
            from reaxis.files._transfer.array_writer import write_arrays

            folder = placement.dataset.folder or Path(tempfile.gettempdir())
            write_arrays(engine(folder), placement, last_check)
        elif not placement.folders:
            [lone] = placement.files
            with new_file(target, lone.mode, last_check, force=own.force) as file:
                write_files(engine(target.parent), [lone], lambda _: contextlib.nullcontext(file))
        else:
            with new_folder(
                target, placement.folders[target], last_check, force=own.force
            ) as staged:
                _write_folder(engine(staged.partial), source, placement, staged)


def _write_folder(engine: Engine, source: Source, placement: Placement, folder: NewFolder) -> None:
    def name_of(path: Path) -> Path:
        return path.relative_to(folder.target)

    for path, mode in placement.folders.items():
        if path != folder.target:
            folder.add_folder(name_of(path), mode)
    superseded = set(map(name_of, placement.superseded))
    folder.supersedes = superseded.__contains__
    write_files(
        engine, placement.files, lambda file: folder.add_file(name_of(file.path), file.mode)
    )

    for path, other in placement.others.items():
        if not isinstance(other, Path):
            with (
                folder.add_file(name_of(path), other[1]) as file,
                engine.progress_of(len(other[0])),
            ):
                file.write(other[0])
            continue
        with open_regular(other) as old:
            status = os.fstat(old.fileno())
            source.identities.setdefault(other, Identity.of(status))
            with folder.add_file(name_of(path), status.st_mode) as file:
                src, dst = Place(Handle(old, str(other)), 0), Place(Handle(file, str(path)), 0)
                engine.run([Work(copy_job(status.st_size), src, dst, status.st_size)])
