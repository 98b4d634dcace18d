"""ZIP archives of .npy files. Members always pass through `zipfile`, which checks their CRC."""

import contextlib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from reaxis.files import _npy
from reaxis.files._errors import about, quote, trying_to
from reaxis.files._stored import Contents

MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
PICKLED_CHECKPOINT = "it is a pickle, as torch.save writes; save it as .safetensors first"

_CHUNK_BYTES = 1 << 18
_ENCRYPTED = 0x1


@contextlib.contextmanager
def opened(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """Open an archive, and report damage that is found while it is open as a ``ValueError``."""
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(f"the archive is truncated or damaged: {error}") from error


def key_of(member: zipfile.ZipInfo) -> str:
    """Return the name under which ``np.load`` offers a member."""
    return member.filename.removesuffix(".npy")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Contents:
    if member.flag_bits & _ENCRYPTED:
        raise ValueError("it is encrypted")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is neither stored nor deflated")
    if member.header_offset < 0:
        raise ValueError("the archive is damaged: the member lies before its start")
    with archive.open(member) as stream:
        if stream.read(len(_npy.MAGIC)) != _npy.MAGIC:
            return Contents([])
    with archive.open(member) as stream:
        return _npy.read(stream, member.file_size, key_of(member))


def read(file: IO[bytes]) -> Contents:
    """Read the headers of all members that are arrays."""
    contents = Contents([])
    keys = set()
    with opened(file) as archive:
        if any(name.endswith("/data.pkl") for name in archive.namelist()):
            raise ValueError(PICKLED_CHECKPOINT)
        for member in archive.infolist():
            subject = f"member {quote(member.filename)}"
            with about(subject):
                if key_of(member) in keys:
                    raise ValueError("it occurs twice")
                keys.add(key_of(member))
                found = _read_member(archive, member)
            contents.tensors += found.tensors
            contents.notes += [f"{subject}: {note}" for note in found.notes]
    return contents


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
    return archive.open(member, "w", force_zip64=True)
