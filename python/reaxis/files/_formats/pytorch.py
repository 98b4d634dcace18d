"""What torch.save writes: a pickle, and the bytes of each storage, in a ZIP archive or in a row."""

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, Any, NamedTuple

from reaxis._elements import FLOAT4, FLOAT4_PAIR, TYPES, Element, named
from reaxis.files._errors import about, quote, some_of
from reaxis.files._formats import npz, pickles
from reaxis.files._formats.pickles import Foreign, PickledTensor
from reaxis.files._tensors.stored import Contents, Tensor, checked_shape

MAX_DEPTH = 100

# A container may be held in many places, so names can take far more room than their pickle.
_NAME_BYTES_PER_BYTE = 64
# A search that finds a tensor may have crossed the whole pickle, so only so many are made.
_MAX_SEARCHED = 100
_LOCAL_HEADER = struct.Struct("<4s22xHH")
# The format before ZIP begins with a pickle of this number, in any protocol from 2 on.
_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_LEGACY_VERSION = 1001
_LEGACY_COUNT_BYTES = 8


class _Bytes(NamedTuple):
    """Where a storage lies: in the file, or in a compressed member of it."""

    offset: int
    size: int
    member: str | None = None


def _root(archive: zipfile.ZipFile) -> str | None:
    names = archive.namelist()
    return next((n.removesuffix("data.pkl") for n in names if n.endswith("/data.pkl")), None)


def is_checkpoint(archive: zipfile.ZipFile) -> bool:
    """Return whether an archive is PyTorch's."""
    return _root(archive) is not None


def begins_legacy(start: bytes) -> bool:
    """Return whether these first bytes are those of the format before ZIP."""
    return start.startswith(b"\x80") and _LEGACY_MAGIC in start[:32]


def _bytes_of(file: IO[bytes], member: zipfile.ZipInfo) -> _Bytes:
    npz.check_member(member)
    if member.compress_type != zipfile.ZIP_STORED:
        return _Bytes(0, member.file_size, member.filename)
    file.seek(member.header_offset)
    header = file.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
    magic, *lengths = _LOCAL_HEADER.unpack(header)
    if magic != npz.MAGICS[0] or member.compress_size != member.file_size:
        raise ValueError(f"the archive is damaged at {quote(member.filename)}")
    return _Bytes(member.header_offset + len(header) + sum(lengths), member.file_size)


def _read_small(file: IO[bytes], archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    offset, size, compressed = _bytes_of(file, member)
    if size > pickles.MAX_BYTES:
        raise ValueError(f"{member.filename} has {size} bytes; the limit is {pickles.MAX_BYTES}")
    if compressed:
        with archive.open(member) as stream:
            return stream.read(size + 1)
    file.seek(offset)
    data = file.read(size)
    if member.CRC not in (0, zlib.crc32(data)):  # torch.save may be told to compute none
        raise ValueError(f"the archive is damaged: {quote(member.filename)} has a wrong CRC")
    return data


def _leaves(root: Any, room: int) -> Iterator[tuple[str, Any]]:
    """Yield all that is no container, under the keys that lead to it joined by dots."""
    waiting = [("", root, 0)]
    while waiting:
        name, value, depth = waiting.pop()
        if isinstance(value, Foreign) and value.items:  # a kind of dict or list
            yield name, value
            value = value.items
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


def _stored_type(name: str | None, *, big_endian: bool) -> Element:
    if name is None or name not in TYPES:
        raise ValueError("its type is no dtype")
    stored = named(FLOAT4 if name == FLOAT4_PAIR else name)
    if not big_endian or stored.bits <= 8:
        return stored
    if stored.core.is_opaque:
        raise ValueError(f"big-endian {name} is not read")
    return stored.byte_swapped()


def _describe(name: str, pickled: PickledTensor, stored: Element) -> Tensor:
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
    offset = (pickled.storage.offset + pickled.offset) * max(stored.bits // 8, 1)
    if pickled.dtype == FLOAT4_PAIR:
        if not shape or (shape[-1] > 1 and strides[-1] != 1):
            raise ValueError(f"the last axis of {FLOAT4_PAIR} must be contiguous")
        shape, strides = (*shape[:-1], 2 * shape[-1]), (*(2 * n for n in strides[:-1]), 1)
    if 0 in shape:
        return Tensor(name, stored, shape)
    dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    # The stride of an axis of extent 1 may be anything.
    strides = [s if n > 1 else d for n, s, d in zip(shape, strides, dense, strict=True)]
    if stored.packs_several and strides != dense:
        raise ValueError(f"a tensor of {stored} must be contiguous")
    return Tensor(name, stored, shape, offset, strides=None if strides == dense else tuple(strides))


def _holders(others: dict[str, Any]) -> list[str]:
    """Return the names of the values that have tensors or arrays within them."""
    plain: set[int] = set()
    holders: list[str] = []
    for name, value in others.items():
        if isinstance(value, Foreign):  # without its items, which have names of their own
            value = [type(value), value.given]
        # Past the limit, every object counts as one.
        is_past = len(holders) >= _MAX_SEARCHED and isinstance(value, list)
        if is_past or pickles.holds_data(value, plain):
            holders.append(name)
    return holders


def _ignored(others: dict[str, Any], holders: list[str]) -> Iterator[str]:
    """Name what is left out, and first of all what holds tensors."""
    held = set(holders)
    kinds: dict[str, list[str]] = {
        "the objects that hold tensors in another form": [],
        "the objects of other classes": [],
        "the values that are no tensors": [],
    }
    with_tensors, objects, values = kinds.values()
    for name, value in others.items():
        is_foreign = isinstance(value, Foreign) or pickles.is_foreign_class(value)
        listed = with_tensors if name in held else objects if is_foreign else values
        listed.append(f"{quote(name)} ({quote(value.name)})" if is_foreign else quote(name))
    return (f"{kind}, {some_of(names)}," for kind, names in kinds.items() if names)


def _contents(
    saved: pickles.Loaded, bytes_of: Callable[[str], _Bytes], lone_name: str, *, big_endian: bool
) -> Contents:
    is_nameless = isinstance(saved.value, PickledTensor)
    tensors: dict[str, Tensor] = {}
    types: dict[str | None, Element] = {}
    others = {}
    for name, value in _leaves(saved.value, _NAME_BYTES_PER_BYTE * saved.size):
        if not isinstance(value, PickledTensor):
            others[name] = value
            continue
        name = lone_name if is_nameless else name
        with about(f"tensor {quote(name)}"):
            if name in tensors:
                raise ValueError("two have this name, once keys are joined by dots")
            if value.dtype not in types:
                types[value.dtype] = _stored_type(value.dtype, big_endian=big_endian)
            tensor, place = _describe(name, value, types[value.dtype]), bytes_of(value.storage.key)
            if tensor.offset + tensor.span > place.size:
                raise ValueError(f"it reaches beyond the {place.size} bytes of its storage")
            tensors[name] = replace(
                tensor, offset=place.offset + tensor.offset, member=place.member
            )
    if not tensors and (objects := [v for v in others.values() if isinstance(v, Foreign)]):
        raise ValueError(
            f"it holds an object of {quote(objects[0].name)}, and no dense tensor beside it; "
            "reaxis runs no code from a file, so save a state_dict() of dense tensors"
        )
    contents = Contents(list(tensors.values()), is_nameless=is_nameless, unread=_holders(others))
    contents.ignored += _ignored(others, contents.unread)
    return contents


def read(file: IO[bytes], archive: zipfile.ZipFile, lone_name: str) -> Contents:
    """Read the tensors of a checkpoint. One that is in no container gets ``lone_name``."""
    root, members = _root(archive), {member.filename: member for member in archive.infolist()}
    order = members.get(f"{root}byteorder")
    big_endian = order is not None and _read_small(file, archive, order) == b"big"
    saved = pickles.load(io.BytesIO(_read_small(file, archive, members[f"{root}data.pkl"])))

    def bytes_of(key: str) -> _Bytes:
        if (member := members.get(f"{root}data/{key}")) is None:
            raise ValueError(f"the archive lacks its storage {quote(key)}")
        return _bytes_of(file, member)

    return _contents(saved, bytes_of, lone_name, big_endian=big_endian)


def read_legacy(file: IO[bytes], size: int, lone_name: str) -> Contents:
    """Read the format before ZIP: five pickles, then each storage after its count of items."""
    _, version, _, saved, keys = (pickles.load(file) for _ in range(5))
    if version.value != _LEGACY_VERSION:
        raise ValueError(f"its format has version {quote(version.value)}, not {_LEGACY_VERSION}")
    listed: list[Any] = keys.value if isinstance(keys.value, list) else [None]
    if not all(isinstance(key, str) for key in listed) or set(listed) != saved.storages.keys():
        raise ValueError("its list of storages is damaged")
    places, end = {}, file.tell()
    for key in listed:
        dtype = saved.storages[key].dtype
        width = (
            pickles.QUANTIZED_BYTES.get(dtype) or _stored_type(dtype, big_endian=False).bits // 8
        )
        file.seek(end)
        count = int.from_bytes(file.read(_LEGACY_COUNT_BYTES), "little")
        places[key] = _Bytes(end + _LEGACY_COUNT_BYTES, count * width)
        if (end := end + _LEGACY_COUNT_BYTES + count * width) > size:
            raise ValueError(f"it is truncated: a storage ends at byte {end}, but it has {size}")
    # Every machine writes this format with the lowest byte first.
    contents = _contents(saved, places.__getitem__, lone_name, big_endian=False)
    contents.ignored += [f"{size - end} bytes after the last tensor"] * (size > end)
    return contents
