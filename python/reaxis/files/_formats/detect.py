"""Tells a file's format from its content, and reads its header."""

import math
import os
import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from reaxis._arguments import Dims
from reaxis._elements import FLOAT4, FLOAT4_PAIR, NIBBLE_TYPES, Element, named
from reaxis.files._deferred import zipfile
from reaxis.files._errors import OptionError, about, option, reading_header, trying_to
from reaxis.files._formats import npy, npz, safetensors
from reaxis.files._formats.address import ZARR_DOCUMENTS
from reaxis.files._tensors.stored import Contents, Identity, StoredFile, Tensor, checked_shape

TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_SNIFFED_BYTES = 4096
_REFUSED = {
    b"version https://git-lfs": "it is a Git LFS pointer; fetch the data with 'git lfs pull'",
    b"/annex/objects/": "it is a git-annex pointer; fetch the data with 'git annex get'",
    b"\x0e\x03\x13\x01": "it is an HDF4 file, which reaxis does not read",
    b"GRIB": "it is a GRIB file, which reaxis does not read",
    b"\x1f\x8b\x08": "it is compressed with gzip; unpack it first",
    b"GGUF": "it is a GGUF file, which reaxis does not read",
    b"<!DOCTYPE": "it is a web page, perhaps from a failed download",
    b"<!doctype": "it is a web page, perhaps from a failed download",
}


@dataclass(frozen=True)
class RawOptions:
    """What the user says of a file that has no header, or whose header lost the type."""

    shape: Dims | None = None
    type: Element | None = None
    offset: int = 0


def open_regular(path: Path) -> BinaryIO:
    """Open a file for reading. A pipe is refused, where opening it could wait for ever."""
    with trying_to("read", path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError(f"{path} is not a regular file")
        return path.open("rb")


def format_of(start: bytes) -> str | None:
    """Return the format of a file that begins so; ``index`` stands for any JSON object."""
    if start.startswith(npy.MAGIC):
        return "npy"
    if start.startswith(npz.MAGICS):
        return "npz"
    if start.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] == b"{" and b"\0" not in start[:8]:
        return "index"
    return "safetensors" if safetensors.begins(start) else None


def sniff(path: Path) -> bytes:
    """Return enough of a file's start for ``format_of``."""
    with open_regular(path) as file, trying_to("read", path):
        return file.read(_SNIFFED_BYTES)


def _raw_readings(name: str, shape: Dims, kind: Element) -> list[Tensor]:
    """Return what a raw file may hold. Its size tells whether 4-bit elements are packed."""
    if kind.name == FLOAT4_PAIR:
        packed = named(FLOAT4)
        in_elements = (*shape[:-1], 2 * math.prod(shape[-1:]))
        return [Tensor(name, packed, in_elements), Tensor(name, packed, shape)]
    kinds = [kind, named(kind.name)] if kind.name in NIBBLE_TYPES else [kind]
    return [Tensor(name, each, shape) for each in kinds]


def _with_open_extent(shape: Dims, kind: Element, size: int) -> Dims:
    """Return the shape with its -1, if any, replaced by the extent that fills ``size`` bytes."""
    if -1 not in shape:
        return shape
    if kind.name in NIBBLE_TYPES:
        raise OptionError(
            f"the shape of {kind} cannot have a -1: its size tells whether it is packed"
        )
    step = -math.prod(shape) * kind.bits // 8
    if step == 0:
        raise OptionError(f"the -1 in shape {list(shape)} of {kind} could be any extent")
    if size % step != 0:
        raise ValueError(
            f"shape {list(shape)} of {kind} takes a multiple of {step} bytes, but it has {size}: "
            f"{size % step} too many, or {-size % step} too few"
        )
    return tuple(size // step if extent == -1 else extent for extent in shape)


def _read_raw(name: str, size: int, start: bytes, shape: Dims, kind: Element) -> Tensor:
    try:
        shape = checked_shape(_with_open_extent(shape, kind, size), kind.bits)
        readings = _raw_readings(name, shape, kind)
        sizes = [math.prod(tensor.shape) * tensor.type.bits / 8 for tensor in readings]
        if size in sizes:
            return readings[sizes.index(size)]
        needed = " or ".join(f"{each:.17g}" for each in sizes)
        excess = f"{abs(size - sizes[0]):.17g} too {'many' if size > sizes[0] else 'few'}"
        raise ValueError(
            f"shape {list(shape)} of {kind} takes {needed} bytes, but it has {size}: {excess}"
        )
    except ValueError:
        refuse_known(start)
        if (found := format_of(start)) in ("npy", "npz", "safetensors"):
            raise OptionError(
                f"it is a .{found} file, and {option('shape')} is only for raw ones"
            ) from None
        raise


def _read_after_offset(name: str, size: int, start: bytes, raw: RawOptions) -> Contents:
    if raw.shape is None or raw.type is None:
        lacking = (
            option("shape")
            if raw.shape is None
            else f"{option('dtype')} as well as {option('shape')}"
        )
        raise OptionError(f"a raw file needs {lacking}")
    if raw.offset == 0:
        if -1 in raw.shape and start.startswith(npy.MAGIC):  # its header might fit by chance
            raise OptionError(f"it is a .npy file, and {option('shape')} is only for raw ones")
        return Contents([_read_raw(name, size, start, raw.shape, raw.type)])
    if raw.offset > size:
        raise ValueError(f"it has {size} bytes, which is {raw.offset - size} fewer than the offset")
    with about(f"after the offset of {raw.offset} bytes"):
        tensor = _read_raw(name, size - raw.offset, b"", raw.shape, raw.type)
    ignored = f"{raw.offset} bytes before the array"
    return Contents([replace(tensor, offset=raw.offset)], ignored=[ignored])


def refuse_known(start: bytes) -> None:
    """Say what a file is, if it is often mistaken for tensors."""
    for magic, reason in _REFUSED.items():
        if start.startswith(magic):
            raise ValueError(reason)


def _name_void_types(contents: Contents, given: Element) -> None:
    """Give the type to arrays that NumPy saved without it, as it does bfloat16."""
    if given.name == FLOAT4_PAIR:
        raise OptionError(
            f"{option('dtype')} {given} is for raw files; "
            f"{option('bits')} 4 moves nibbles of integers"
        )
    void = f"|V{given.bits // 8}"
    if not any(tensor.type.name in (void, given.name) for tensor in contents.tensors):
        raise OptionError(
            f"{option('dtype')} names the type of a raw file or of void items, "
            f"but no tensor is {void}; {option('cast')} changes a type"
        )
    contents.tensors = [
        replace(tensor, type=given) if tensor.type.name == void else tensor
        for tensor in contents.tensors
    ]


def _read_archive_or_pickle(
    file: BinaryIO, size: int, start: bytes, name: str
) -> tuple[str, Contents]:
    from reaxis.files._formats import pytorch

    if pytorch.begins_legacy(start):
        return "pytorch", pytorch.read_legacy(file, size, name)
    if format_of(start) != "npz":
        what = "not .npy, .npz or .safetensors, nor PyTorch's" if size else "empty"
        raise ValueError(f"it is {what}; a raw file needs {option('shape')} and {option('dtype')}")
    with npz.damage_reported(), zipfile.ZipFile(file) as archive:
        if pytorch.is_checkpoint(archive):
            return "pytorch", pytorch.read(file, archive, name)
        contents = npz.read(file, archive)
    names = (member.rpartition("/")[2] for member in contents.other_members)
    if not contents.tensors and any(each in ZARR_DOCUMENTS for each in names):
        raise ValueError("it is a Zarr store in a ZIP archive; unpack it to a folder")
    return "npz", contents


def _read(file: BinaryIO, name: str, raw: RawOptions) -> tuple[str, Contents]:
    size = os.fstat(file.fileno()).st_size
    start = file.read(_SNIFFED_BYTES)
    file.seek(0)
    if raw.shape is not None or raw.offset:
        return "raw", _read_after_offset(name, size, start, raw)
    refuse_known(start)
    found = format_of(start)
    if found == "npy":
        contents = npy.read(file, size, name)
    elif found == "safetensors":
        contents = safetensors.read(file, size)
    else:
        found, contents = _read_archive_or_pickle(file, size, start, name)
    if raw.type is not None:
        _name_void_types(contents, raw.type)
    return found, contents


def read_file(path: Path, raw: RawOptions) -> StoredFile:
    """Read and check a file's header. A lone array is named after its file."""
    with open_regular(path) as file, reading_header(path):
        status = os.fstat(file.fileno())
        found = _read(file, path.stem, raw)
        return StoredFile(path, *found, Identity.of(status), status.st_mode, place=path.resolve())
