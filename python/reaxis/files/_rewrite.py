"""One file written anew, with its tensors changed."""

import contextlib
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from reaxis.files import _npy, _npz, _safetensors
from reaxis.files._changes import Change, copy_job, keep_order, swap_job
from reaxis.files._engine import Engine, Handle, Work
from reaxis.files._errors import about, quote
from reaxis.files._output import check_space
from reaxis.files._stored import StoredFile

_SUFFIXES = {".npy": "npy", ".npz": "npz", ".safetensors": "safetensors"}
_SUFFIXES |= {".bin": "raw", ".raw": "raw"}


def format_for(source: StoredFile, target: Path) -> str:
    """Return the source's format, unless the target's suffix is another and names one."""
    if target.suffix.lower() == source.path.suffix.lower():
        return source.format
    return _SUFFIXES.get(target.suffix.lower(), source.format)


def _fitted(change: Change, format: str) -> Change:
    """Return the change with what another format asks for: C order, and perhaps little-endian."""
    after = change.after
    if after.type.pickled:
        raise ValueError(f"{quote(after.name)} is a pickled array, which only an .npz can keep")
    if format == "safetensors":
        after = replace(after, type=after.type.little_endian())
    else:
        after = replace(after, record=None)
    lower = change.lower or (keep_order if after.fortran_order else None)
    return replace(change, after=replace(after, fortran_order=False), lower=lower)


class Rewrite:
    """Making one checks all that can be known without writing."""

    def __init__(self, source: StoredFile, changes: list[Change], format: str) -> None:
        self.source = source
        self.format = format
        self.notes = list(source.contents.notes)
        self._offsets: list[int] = []
        self._header = b""
        if format == source.format == "npz":
            self.changes = changes
        else:
            self.changes = [_fitted(change, format) for change in changes]
        results = [change.after for change in self.changes]
        if format == "safetensors":
            self._header, self._offsets = _safetensors.arrange(results, source.contents.metadata)
            return
        if format != "npz" and len(results) != 1:
            raise ValueError(f"it has {len(results)} tensors, but the {format} format holds one")
        if source.format == "safetensors" and source.contents.metadata:
            self.notes.append(f"its metadata has no place in the {format} format, and is dropped")
        headers = [] if format == "raw" else [_npy.header(tensor) for tensor in results]
        if format != "npz":
            self._header = b"".join(headers)
            self._offsets = [len(self._header)]

    @property
    def nbytes(self) -> int:
        """The size of the result's tensors."""
        return sum(change.after.nbytes for change in self.changes)

    def write(self, engine: Engine, dst: Handle) -> None:
        """Fill an empty file."""
        with self.source.reopened() as file, about(self.source.path):
            src = Handle(file, str(self.source.path))
            is_archive = self.source.format == "npz"
            with _npz.opened(file) if is_archive else contextlib.nullcontext() as archive:
                reader = _Reader(engine, src, archive)
                if self.format == "npz":
                    self._write_archive(reader, dst)
                else:
                    self._write_flat(reader, dst)

    def _write_flat(self, reader: "_Reader", dst: Handle) -> None:
        dst.file.write(self._header)
        dst.file.flush()
        placed = sorted(zip(self._offsets, self.changes, strict=True), key=lambda pair: pair[0])
        direct = [pair for pair in placed if reader.is_direct(pair[1])]
        reader.engine.run(_joined(direct), reader.src, dst)
        for offset, change in placed:
            if not reader.is_direct(change):
                reader.move(change, dst, offset, change.after.nbytes)

    def _write_archive(self, reader: "_Reader", dst: Handle) -> None:
        engine = reader.engine
        changes = {change.before.name: change for change in self.changes}
        with zipfile.ZipFile(dst.file, "w") as archive:
            for key in reader.members or changes:
                old, change = reader.members.get(key), changes.get(key)
                share = 0 if change is None else change.after.nbytes
                with _npz.new_member(archive, old.filename if old else f"{key}.npy", old) as member:
                    if change is None or (old is not None and change.left_alone):
                        reader.extract(key, member, share)
                        continue
                    # A member is written in order and checksummed, so it is completed aside.
                    with engine.scratch() as scratch:
                        offset = scratch.file.write(_npy.header(change.after))
                        scratch.file.flush()
                        reader.move(change, scratch, offset, share // 2)
                        scratch.file.seek(0)
                        size = offset + share
                        with engine.step(share - share // 2) as update:
                            _npz.copy_stream(scratch.file, scratch.name, member, size, update)


def _joined(placed: list[tuple[int, Change]]) -> Iterator[Work]:
    """Yield the work, with tensors that are copied side by side as one job."""
    src = dst = size = 0
    for offset, change in placed:
        before = change.before
        if change.lower is None and (before.offset, offset) == (src + size, dst + size):
            size += before.nbytes
            continue
        if size:
            yield Work(copy_job(src, dst, size), size)
        src, dst, size = before.offset, offset, 0
        if change.lower is None:
            size = before.nbytes
        else:
            yield Work(change.job(src, dst), change.after.nbytes)
    if size:
        yield Work(copy_job(src, dst, size), size)


class _Reader:
    """Brings a tensor to where the engine can read it: out of its archive, and little-endian."""

    def __init__(self, engine: Engine, src: Handle, archive: zipfile.ZipFile | None) -> None:
        self.engine = engine
        self.src = src
        self._archive = archive
        self.members = {_npz.key_of(m): m for m in archive.infolist()} if archive else {}

    def is_direct(self, change: Change) -> bool:
        return self._archive is None and not change.swaps_bytes

    def extract(self, key: str, sink: IO[bytes], share: int) -> None:
        assert self._archive is not None
        member = self.members[key]
        with self._archive.open(member) as stream, self.engine.step(share) as update:
            _npz.copy_stream(stream, self.src.name, sink, member.file_size, update)

    def move(self, change: Change, dst: Handle, dst_offset: int, share: int) -> None:
        engine, src, offset = self.engine, self.src, change.before.offset
        part = share // 3
        with contextlib.ExitStack() as temporaries:
            if self._archive is not None:
                check_space(engine.temp_dir, self.members[change.before.name].file_size)
                src = temporaries.enter_context(engine.scratch())
                self.extract(change.before.name, src.file, part)
                share -= part
            if change.swaps_bytes:
                swapped = temporaries.enter_context(engine.scratch())
                engine.run([Work(swap_job(change.before), part)], src, swapped)
                src, offset, share = swapped, 0, share - part
            engine.run([Work(change.job(offset, dst_offset), share)], src, dst)
