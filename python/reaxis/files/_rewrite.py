"""One file written anew, from the changed tensors of one file or of several."""

import contextlib
import functools
import operator
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

from reaxis.files import _npy, _npz, _records, _safetensors
from reaxis.files._changes import Change, FileChanges, copy_job, keep_order
from reaxis.files._engine import Engine, Handle, Work
from reaxis.files._errors import about, quote, some_of
from reaxis.files._output import check_space
from reaxis.files._stored import StoredFile, Tensor


def _fitted(change: Change, format: str) -> Change:
    """Return the change with what another format asks for: C order, and perhaps little-endian."""
    after = change.after
    if after.type.pickled:
        raise ValueError(f"{quote(after.name)} is a pickled array, which only an .npz can keep")
    if format == "safetensors":
        after = replace(after, type=after.type.little_endian())
    else:
        after = replace(after, record=None)
    rewritten = after.fortran_order or after.type != change.before.type
    lower = change.lower or (keep_order if rewritten else None)
    return replace(change, after=replace(after, fortran_order=False), lower=lower)


def _check_names(parts: Sequence[FileChanges], format: str) -> None:
    owners: dict[str, StoredFile] = {}
    for file, changes in parts:
        for name in (change.after.name for change in changes):
            if owners.setdefault(name, file) is not file:
                raise ValueError(
                    f"both {owners[name].path} and {file.path} have a tensor {quote(name)}, so "
                    "they cannot be merged; name the index of one set of shards as the input"
                )
            is_new = format != file.format and format in ("npz", "safetensors")
            if is_new and name.encode(errors="replace").decode() != name:
                raise ValueError(f".{format} cannot hold the name {quote(name)}: it is not UTF-8")
    if format == "npz":
        members = [name for file, _ in parts for name in file.contents.other_members]
        _npz.check_keys({*owners, *members}, from_archive=parts[0].file.format == "npz")


class Rewrite:
    """Making one checks all that can be known without writing."""

    def __init__(self, parts: Sequence[FileChanges], format: str) -> None:
        self.format = format
        self._parts = [
            part
            if format == part.file.format == "npz"
            else FileChanges(part.file, [_fitted(change, format) for change in part.changes])
            for part in parts
        ]
        self.changes = [change for part in self._parts for change in part.changes]
        self.mode = functools.reduce(operator.and_, (file.mode for file, _ in parts))
        self.notes = [f"{f.path}: {note}" for f, _ in parts for note in f.contents.all_notes()]
        # What the sources hold and the result will not.
        self.left_out = [(file, what) for file, _ in parts for what in file.contents.ignored]
        _check_names(parts, format)
        self._header, offsets = self._arrange(self._metadata())
        self._offsets = dict(zip((c.after.name for c in self.changes), offsets, strict=False))
        for file, _ in parts:
            if format != "npz" and file.contents.other_members:
                self._drop(file, f"the content of {some_of(file.contents.other_members)}")

    def _drop(self, file: StoredFile, what: str, place: str | None = None) -> None:
        self.left_out.append((file, what))
        place = place or f"the {self.format} format"
        self.notes.append(f"{file.path}: {what} has no place in {place}, and is dropped")

    def _metadata(self) -> dict[str, str] | None:
        """Return that of all sources together. Where they differ, the first counts."""
        merged: dict[str, str] | None = None
        for file, _ in self._parts:
            own = file.contents.metadata
            if own and self.format != "safetensors":
                self._drop(file, "its metadata")
            elif own is not None:
                merged = merged or {}
                for key, text in own.items():
                    if merged.setdefault(key, text) != text and key != _records.KEY:
                        self._drop(file, f"its metadata {quote(key)}", "the merged file")
        return merged

    def _arrange(self, metadata: dict[str, str] | None) -> tuple[bytes, list[int]]:
        """Return the header, and where each tensor goes. An archive has neither."""
        if self.format == "safetensors":
            return _safetensors.arrange(list(self._end_to_end()), metadata)
        count = len(self.changes)
        if self.format != "npz" and count != 1:
            raise ValueError(f"it has {count} tensors, but the {self.format} format holds one")
        headers = [] if self.format == "raw" else [_npy.header(c.after) for c in self.changes]
        header = b"".join(headers)
        return (b"", []) if self.format == "npz" else (header, [len(header)])

    def _end_to_end(self) -> Iterator[Tensor]:
        """Yield the results with the offsets that they would have if the sources were one file."""
        start = 0
        for _, changes in self._parts:
            for change in changes:
                yield replace(change.after, offset=start + change.after.offset)
            start += max((c.before.offset + c.before.nbytes for c in changes), default=0)

    @property
    def nbytes(self) -> int:
        """The size of the result's tensors."""
        return sum(change.after.nbytes for change in self.changes)

    def write(self, engine: Engine, dst: Handle) -> None:
        """Fill an empty file."""
        dst.file.write(self._header)
        dst.file.flush()
        is_archive = self.format == "npz"
        with zipfile.ZipFile(dst.file, "w") if is_archive else contextlib.nullcontext() as archive:
            for file, changes in self._parts:
                with _reader_of(file, engine) as reader:
                    if archive is None:
                        _write_flat(
                            reader, [(self._offsets[c.after.name], c) for c in changes], dst
                        )
                    else:
                        _write_members(reader, changes, archive)


def _write_flat(reader: "_Reader", placed: list[tuple[int, Change]], dst: Handle) -> None:
    placed = sorted(placed, key=lambda pair: pair[0])
    if reader.is_direct:
        reader.engine.run(_joined(placed), reader.src, dst)
        return
    for offset, change in placed:
        reader.move(change, dst, offset, change.after.nbytes)


def _write_members(reader: "_Reader", changes: list[Change], archive: zipfile.ZipFile) -> None:
    engine = reader.engine
    by_name = {change.before.name: change for change in changes}
    archive.comment = reader.comment
    for key in reader.members or by_name:
        old, change = reader.members.get(key), by_name.get(key)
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
                with engine.step(share - share // 2) as update:
                    _npz.copy_stream(scratch.file, scratch.name, member, offset + share, update)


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
            yield Work(change.job(src, dst), change.after.nbytes, change.after)
    if size:
        yield Work(copy_job(src, dst, size), size)


class _Reader:
    """Brings a tensor to where the engine can read it: out of its archive."""

    def __init__(self, engine: Engine, src: Handle, archive: zipfile.ZipFile | None) -> None:
        self.engine = engine
        self.src = src
        self._archive = archive
        self.members = {_npz.key_of(m): m for m in archive.infolist()} if archive else {}
        self.comment = archive.comment if archive else b""

    @property
    def is_direct(self) -> bool:
        return self._archive is None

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
            engine.run([Work(change.job(offset, dst_offset), share, change.after)], src, dst)


@contextlib.contextmanager
def _reader_of(stored: StoredFile, engine: Engine) -> Iterator[_Reader]:
    with (
        stored.reopened() as file,
        about(stored.path),
        _npz.opened(file) if stored.format == "npz" else contextlib.nullcontext() as archive,
    ):
        yield _Reader(engine, Handle(file, str(stored.path)), archive)
