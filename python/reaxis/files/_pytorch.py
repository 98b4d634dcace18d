"""What torch.save writes: a ZIP archive of a pickle, and a member for each storage."""

import math
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from reaxis.files import _npz, _pickles, _safetensors
from reaxis.files._errors import about, quote, some_of
from reaxis.files._pickles import PickledTensor
from reaxis.files._stored import NIBBLE_PAIR, Contents, StoredType, Tensor, checked_shape

OLD_FORMAT = "it is a pickle, as torch.save wrote before version 1.6; load and save it once more"
MAX_PICKLE_BYTES = 100_000_000
MAX_DEPTH = 100

# A container may be held in many places, so names can take far more room than their pickle.
_NAME_BYTES_PER_BYTE = 64
_LOCAL_HEADER = struct.Struct("<4s22xHH")


def _root(archive: zipfile.ZipFile) -> str | None:
    names = archive.namelist()
    return next((n.removesuffix("data.pkl") for n in names if n.endswith("/data.pkl")), None)


def is_checkpoint(archive: zipfile.ZipFile) -> bool:
    """Return whether an archive is PyTorch's."""
    return _root(archive) is not None


def _read_small(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    _npz.check_member(member)
    if member.file_size > MAX_PICKLE_BYTES:
        raise ValueError(f"{name} has {member.file_size} bytes; the limit is {MAX_PICKLE_BYTES}")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _leaves(root: Any, room: int) -> Iterator[tuple[str, Any]]:
    """Yield all that is no container, under the keys that lead to it joined by dots."""
    waiting = [("", root, 0)]
    while waiting:
        name, value, depth = waiting.pop()
        if not isinstance(value, dict | list | tuple):
            yield name, value
            continue
        if depth == MAX_DEPTH:
            raise ValueError(f"it nests containers deeper than the limit of {MAX_DEPTH}")
        for key, item in reversed(
            [*(dict.items(value) if isinstance(value, dict) else enumerate(value))]
        ):
            text = str(key) if isinstance(key, str | int | float | None) else quote(key)
            waiting.append((f"{name}.{text}" if depth else text, item, depth + 1))
            if (room := room - len(waiting[-1][0]) - 1) < 0:
                raise ValueError("it holds the same containers too many times over")


def _stored_type(name: str | None, *, big_endian: bool) -> StoredType:
    if name is None:
        raise ValueError("its type is no dtype")
    stored = _safetensors.type_named(name.removesuffix("_x2"))
    stored = stored or StoredType.of_numpy(np.dtype(name), np.dtype(name).str)
    if big_endian and stored.bits > 8:
        return replace(stored, descr=stored.descr.replace("<", ">"), big_endian=True)
    return stored


def _describe(name: str, pickled: PickledTensor, stored: StoredType) -> Tensor:
    """Return the tensor as it lies in its storage."""
    if pickled.flags and (not isinstance(pickled.flags, dict) or any(pickled.flags.values())):
        raise ValueError(
            "it is a conjugated or negated view; save its resolve_conj().resolve_neg()"
        )
    shape, strides = checked_shape(pickled.shape, stored.bits), pickled.strides
    is_listed = isinstance(strides, tuple | list) and len(strides) == len(shape)
    if not is_listed or any(type(n) is not int or n < 0 for n in (pickled.offset, *strides)):
        raise ValueError(
            f"its offset {quote(pickled.offset)} or strides {quote(strides)} are wrong"
        )
    offset = pickled.offset * max(stored.bits // 8, 1)
    if pickled.dtype == NIBBLE_PAIR:
        if not shape or (shape[-1] > 1 and strides[-1] != 1):
            raise ValueError(f"the last axis of {NIBBLE_PAIR} must be contiguous")
        shape, strides = (*shape[:-1], 2 * shape[-1]), (*(2 * n for n in strides[:-1]), 1)
    if 0 in shape:
        return Tensor(name, stored, shape)
    dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    # The stride of an axis of extent 1 may be anything.
    strides = [s if n > 1 else d for n, s, d in zip(shape, strides, dense, strict=True)]
    return Tensor(name, stored, shape, offset, strides=None if strides == dense else tuple(strides))


def _located(tensor: Tensor, file: IO[bytes], member: zipfile.ZipInfo) -> Tensor:
    _npz.check_member(member)
    if tensor.offset + tensor.span > member.file_size:
        raise ValueError(f"it reaches beyond the {member.file_size} bytes of its storage")
    if member.compress_type != zipfile.ZIP_STORED:
        return replace(tensor, member=member.filename)
    file.seek(member.header_offset)
    header = file.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
    magic, *lengths = _LOCAL_HEADER.unpack(header)
    if magic != _npz.MAGICS[0] or member.compress_size != member.file_size:
        raise ValueError("the archive is damaged at its storage")
    return replace(tensor, offset=member.header_offset + len(header) + sum(lengths) + tensor.offset)


def read(file: IO[bytes], archive: zipfile.ZipFile, lone_name: str) -> Contents:
    """Read the tensors of a checkpoint. One that is in no container gets ``lone_name``."""
    root, members = _root(archive), {member.filename: member for member in archive.infolist()}
    order = f"{root}byteorder"
    big_endian = order in members and _read_small(archive, order) == b"big"
    data = _read_small(archive, f"{root}data.pkl")
    saved = _pickles.load(data)
    is_nameless = isinstance(saved, PickledTensor)

    tensors: dict[str, Tensor] = {}
    types: dict[str | None, StoredType] = {}
    others = []
    for name, value in _leaves(saved, _NAME_BYTES_PER_BYTE * len(data)):
        if not isinstance(value, PickledTensor):
            others.append(quote(name))
            continue
        name = lone_name if is_nameless else name
        with about(f"tensor {quote(name)}"):
            if name in tensors:
                raise ValueError("two have this name, once keys are joined by dots")
            if (member := members.get(f"{root}data/{value.key}")) is None:
                raise ValueError(f"the archive lacks its storage {quote(value.key)}")
            if value.dtype not in types:
                types[value.dtype] = _stored_type(value.dtype, big_endian=big_endian)
            tensors[name] = _located(_describe(name, value, types[value.dtype]), file, member)
    ignored = [f"the values that are no tensors, {some_of(others)},"] if others else []
    return Contents(list(tensors.values()), ignored=ignored, is_nameless=is_nameless)
