"""The .safetensors header. The reference library maps whole files, and does not give offsets."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

from reaxis._elements import named
from reaxis.files._errors import about, quote, some_of
from reaxis.files._json import compact, parse_object
from reaxis.files._tensors import layout_records
from reaxis.files._tensors.stored import Contents, Tensor, checked_shape

MAX_HEADER_BYTES = 100_000_000  # the reference reader's limit
PORTS_KEY = "reaxis.ports"

_LENGTH_BYTES = 8
_FIELDS = {"dtype", "shape", "data_offsets"}
_METADATA = "__metadata__"
_NAMES = {
    "BOOL": "bool",
    **{f"{kind[0].upper()}{n}": f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)},
    **{f"F{n}": f"float{n}" for n in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    "F4": "float4_e2m1fn",
    "F6_E2M3": "float6_e2m3fn",
    "F6_E3M2": "float6_e3m2fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E8M0": "float8_e8m0fnu",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
}
_TYPES = {code: named(name) for code, name in _NAMES.items()}
_CODES = {stored_type: code for code, stored_type in _TYPES.items()}


def begins(start: bytes) -> bool:
    """Return whether these first bytes of a file look like a length and then a JSON object."""
    return start[_LENGTH_BYTES:].lstrip(b" \t\r\n")[:1] == b"{"


def _parse_tensor(name: str, entry: Any, data_offset: int) -> Tensor:
    if not isinstance(entry, dict):
        raise ValueError("its entry is not a JSON object")
    code, offsets = entry.get("dtype"), entry.get("data_offsets")
    if not isinstance(code, str) or code not in _TYPES:
        raise ValueError(f"its dtype {quote(code)} is unknown")
    if not isinstance(offsets, list) or [type(n) for n in offsets] != [int, int]:
        raise ValueError(f"its data_offsets are {quote(offsets)}, not two integers")
    shape = checked_shape(entry.get("shape"), _TYPES[code].bits)
    bits = math.prod(shape) * _TYPES[code].bits
    if bits != 8 * (offsets[1] - offsets[0]):
        raise ValueError(
            f"shape {list(shape)} of {code} takes {bits / 8:.17g} bytes, "
            f"but its data_offsets are {quote(offsets)}"
        )
    return Tensor(name, _TYPES[code], shape, data_offset + offsets[0])


def _data_end(tensors: Sequence[Tensor], data_offset: int) -> int:
    end = data_offset
    for tensor in sorted(tensors, key=lambda tensor: (tensor.offset, tensor.nbytes)):
        if tensor.offset != end:
            fault = "overlaps what lies" if tensor.offset < end else "leaves a gap"
            raise ValueError(f"tensor {quote(tensor.name)} {fault} before it")
        end += tensor.nbytes
    return end


def read(file: IO[bytes], size: int) -> Contents:
    """Read and check the header of a file of ``size`` bytes."""
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    data_offset = _LENGTH_BYTES + length
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header claims {length} bytes; the limit is {MAX_HEADER_BYTES}")
    if data_offset > size:
        raise ValueError(f"it is truncated: its header claims {length} bytes, but it has {size}")
    entries = parse_object(file.read(length), "its header")
    metadata = entries.pop(_METADATA, None)
    if metadata is not None and not (
        isinstance(metadata, dict) and all(isinstance(text, str) for text in metadata.values())
    ):
        raise ValueError(f"its {_METADATA} must map strings to strings")
    recorded = (metadata or {}).get(layout_records.KEY)
    records = {} if recorded is None else layout_records.parse(recorded)

    tensors = []
    for name, entry in entries.items():
        with about(f"tensor {quote(name)}"):
            tensor = _parse_tensor(name, entry, data_offset)
        tensors.append(replace(tensor, record=records.pop(name)) if name in records else tensor)
    end = _data_end(tensors, data_offset)
    if end > size:
        raise ValueError(f"it is truncated: its tensors end at byte {end}, but it has {size}")
    ignored = [f"{size - end} bytes after the last tensor"] * (size > end)
    if unknown := {key for entry in entries.values() for key in entry.keys() - _FIELDS}:
        ignored.append(f"the tensors' fields {some_of(sorted(map(quote, unknown)))}")
    notes = [
        f"{layout_records.KEY} has a record for {quote(name)}, but no tensor" for name in records
    ]
    return Contents(tensors, metadata, notes, ignored)


def _entry(tensor: Tensor, begin: int) -> dict[str, Any]:
    if tensor.type not in _CODES or tensor.name == _METADATA:
        raise ValueError(f".safetensors cannot hold {quote(tensor.name)}, of {tensor.type}")
    offsets = (begin, begin + tensor.nbytes)
    return {"dtype": _CODES[tensor.type], "shape": tensor.shape, "data_offsets": offsets}


def _encoded(value: Any) -> bytes:
    return compact(value).encode(errors="backslashreplace")


def most_bytes_without_tensors(metadata: dict[str, str] | None) -> int:
    """Return a bound on what a file takes beside `most_bytes_of` each tensor."""
    kept = (metadata or {}) | {layout_records.KEY: layout_records.render({})}
    return 2 * _LENGTH_BYTES + len(_encoded({_METADATA: kept}))


def most_bytes_of(tensor: Tensor, file_size: int) -> int:
    """Return a bound on what a tensor adds to a file of at most this size."""
    record = _encoded(layout_records.render({tensor.name: tensor.record})) if tensor.record else b""
    return tensor.nbytes + len(_encoded({tensor.name: _entry(tensor, file_size)})) + len(record)


def arrange(
    tensors: Sequence[Tensor], order: Sequence[int], metadata: dict[str, str] | None
) -> tuple[bytes, list[int]]:
    """Return a header, and where in the file each tensor goes.

    Data comes in ``order``, except that wider types go first: the format allows no gaps,
    so only that can align them.
    """
    begins_at = [0] * len(tensors)
    end = 0
    for i in sorted(order, key=lambda i: -tensors[i].type.bits):
        begins_at[i] = end
        end += tensors[i].nbytes

    kept = {key: text for key, text in (metadata or {}).items() if key != layout_records.KEY}
    if records := {tensor.name: tensor.record for tensor in tensors if tensor.record}:
        kept[layout_records.KEY] = layout_records.render(records)
    entries: dict[str, Any] = {_METADATA: kept} if kept or metadata == {} else {}
    for tensor, begin in zip(tensors, begins_at, strict=True):
        entries[tensor.name] = _entry(tensor, begin)
    text = _encoded(entries)
    text += b" " * (-len(text) % _LENGTH_BYTES)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"the header would take {len(text)} bytes; the limit is {MAX_HEADER_BYTES}"
        )
    header = len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return header, [len(header) + begin for begin in begins_at]
