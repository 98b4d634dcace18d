"""Brings tensors to where the engine can read them: out of their archive or their chunks."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from reaxis import _core
from reaxis.files._deferred import zipfile
from reaxis.files._errors import about
from reaxis.files._formats import npz
from reaxis.files._rules.tasks import Input
from reaxis.files._tensors.stored import StoredFile
from reaxis.files._transfer.engine import Engine, Handle, Place

if TYPE_CHECKING:
    from reaxis.files._formats.sliced import Inspector, SlicedArray

# Beside the unfinished files of each rank, this stays well below the usual limit of 1024.
MAX_OPEN_FILES = 64


class Reader(contextlib.ExitStack):
    """Keeps each file open from its first use until `close`."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._kept: dict[tuple[Any, ...], Any] = {}
        self._checked: set[Path] = set()
        self.inspect: Inspector | None = None

    @property
    def open_files(self) -> int:
        """How many there are."""
        return len(self._kept)

    def make_room(self) -> None:
        """Close them all if they are many. No place in one may be in use."""
        if self.open_files >= MAX_OPEN_FILES:
            self.close()

    def keep(self, opener: Callable[..., contextlib.AbstractContextManager[Any]], *of: Any) -> Any:
        """Return what a call opens, which is made only once."""
        if (key := (opener, *of)) not in self._kept:
            self._kept[key] = self.enter_context(opener(*of))
            self.callback(self._kept.pop, key)
        return self._kept[key]

    def handle(self, file: StoredFile) -> Handle:
        """Return the open file."""
        return Handle(self.keep(file.reopened), str(file.path))

    def archive(self, file: StoredFile) -> Any:
        """Return the open `ZipFile`."""
        with about(file.path), npz.damage_reported():
            return self.keep(zipfile.ZipFile, self.keep(file.reopened))

    def array(self, source: Input) -> SlicedArray:
        """Return a tensor that a library reads."""
        file, tensor = source
        assert file.open_array is not None
        if file.path not in self._checked:
            file.check_unchanged()
            self._checked.add(file.path)
        return cast("SlicedArray", file.open_array(tensor, self.keep))

    def chunked(self, source: Input) -> _core.StoredArray:
        """Return such a tensor as the C++ core sees it."""
        return self.array(source).core("read", self.inspect)

    def extract(self, file: StoredFile, name: str, sink: IO[bytes], share: int) -> None:
        """Copy a member."""
        archive = self.archive(file)
        member = archive.getinfo(name)
        with (
            about(file.path),
            npz.damage_reported(),
            archive.open(member) as stream,
            self._engine.progress_of(share) as update,
        ):
            npz.copy_stream(stream, str(file.path), sink, member.file_size, update)

    @contextlib.contextmanager
    def staged(self, source: Input, share: int) -> Iterator[Place]:
        """Yield where a tensor can be read. ``share`` of the progress goes to getting it there."""
        engine, (file, tensor) = self._engine, source
        if tensor.member is None:
            yield Place(self.handle(file), tensor.offset)
            return
        if file.open_array is not None:
            with engine.scratch(tensor.nbytes) as scratch:
                ends = self.chunked(source), Place(scratch, 0).holding(tensor)
                engine.permute(*ends, tuple(range(len(tensor.shape))), share, None)
                yield Place(scratch, 0)
            return
        with engine.scratch(self.archive(file).getinfo(tensor.member).file_size) as scratch:
            self.extract(file, tensor.member, scratch.file, share)
            yield Place(scratch, tensor.offset)
