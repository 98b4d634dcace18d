"""ZIP archives of .npy files. Members always pass through `zipfile`, which checks their CRC."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import IO

from reaxis.files._deferred import zipfile
from reaxis.files._errors import about, quote, trying_to
from reaxis.files._formats import npy
from reaxis.files._tensors.stored import Contents

MAGICS = (b"PK\x03\x04", b"PK\x05\x06")

_CHUNK_BYTES = 1 << 18
_ENCRYPTED = 0x1
_END_RECORD_BYTES = 22
_MAX_NAME_BYTES = 0xFFFF


@contextlib.contextmanager
def damage_reported() -> Iterator[None]:
    """Report damage that is found in an archive as a ``ValueError``."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        cause = str(error) or "it ends within a member"
        if "not a zip file" in cause:
            cause = "the list of members at its end is missing"
        raise ValueError(f"the archive is truncated or damaged: {cause}") from error


def key_of(member: zipfile.ZipInfo) -> str:
    """Return the name under which ``np.load`` offers a member."""
    return member.filename.removesuffix(".npy")


def check_member(member: zipfile.ZipInfo) -> None:
    """Refuse one that cannot be read."""
    if member.flag_bits & _ENCRYPTED:
        raise ValueError("it is encrypted")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is neither stored nor deflated")
    if member.header_offset < 0:
        raise ValueError("the archive is damaged: the member lies before its start")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Contents:
    check_member(member)
    with archive.open(member) as stream:
        if stream.read(len(npy.MAGIC)) != npy.MAGIC:
            return Contents([])
    with archive.open(member) as stream:
        return npy.read(stream, member.file_size, key_of(member))


def _outside_archive(file: IO[bytes], archive: zipfile.ZipFile) -> Iterator[str]:
    """Yield what `zipfile` passes over, such as the first of two archives in one file."""
    if start := min((member.header_offset for member in archive.infolist()), default=0):
        yield f"{start} bytes before the archive"
    file.seek(-_END_RECORD_BYTES - len(archive.comment), os.SEEK_END)
    if not file.read(_END_RECORD_BYTES).startswith(MAGICS[1]):
        yield "the bytes after the archive"


def read(file: IO[bytes], archive: zipfile.ZipFile) -> Contents:
    """Read the headers of all members that are arrays."""
    contents = Contents([])
    keys = set()
    for member in archive.infolist():
        subject = f"member {quote(member.filename)}"
        with about(subject):
            if key_of(member) in keys:
                raise ValueError("it occurs twice")
            keys.add(key_of(member))
            found = _read_member(archive, member)
        contents.tensors += (replace(t, member=member.filename) for t in found.tensors)
        contents.ignored += [f"{what} of {subject}" for what in found.ignored]
        if not found.tensors and not member.is_dir():
            contents.other_members.append(member.filename)
    contents.ignored += _outside_archive(file, archive)
    return contents


def check_keys(keys: Collection[str], *, from_archive: bool) -> None:
    """Refuse names that ``np.load`` would not give back, or that would be unpacked elsewhere."""
    for key in keys:
        path = PureWindowsPath(key)  # which takes both kinds of slash
        # An archive that has a name is proof enough that it can be held.
        if ".." in path.parts or (path.root and not from_archive):
            fault = "as a path, it leads out of the archive"
        elif from_archive:
            continue
        elif "\0" in key:
            fault = "a member's name ends at a null character"
        elif len(f"{key}.npy".encode()) > _MAX_NAME_BYTES:
            fault = f"a member's name has at most {_MAX_NAME_BYTES} bytes"
        elif key.endswith(".npy") and key.removesuffix(".npy") in keys:
            fault = f"it would stand for the tensor {quote(key.removesuffix('.npy'))}"
        else:
            continue
        raise ValueError(f".npz cannot hold the name {quote(key)}: {fault}")


def copy_stream(
    source: IO[bytes], name: str, sink: IO[bytes], size: int, progress: Callable[[int, int], None]
) -> None:
    """Copy a stream that must hold ``size`` bytes. ``name`` is what errors call it."""

    def next_chunk() -> bytes:
        with trying_to("read", name):
            return source.read(_CHUNK_BYTES)

    done = 0
    while chunk := next_chunk():
        sink.write(chunk)
        done += len(chunk)
        progress(done, size)
    if done != size:
        raise ValueError(f"it is truncated or changing: {done} bytes came instead of {size}")
    sink.flush()


def new_member(archive: zipfile.ZipFile, name: str, like: zipfile.ZipInfo | None) -> IO[bytes]:
    """Begin a member with the date and the compression of ``like``."""
    member = zipfile.ZipInfo(name)
    if like is not None:
        member.date_time = like.date_time
        member.compress_type = like.compress_type
        member.external_attr = like.external_attr
        member.comment = like.comment
    return archive.open(member, "w", force_zip64=True)
