"""The .npy header. NumPy's own reader refuses `<f1`, and forgets how a type was spelled."""

import ast
import re
import warnings
from dataclasses import replace
from typing import IO, Any

from reaxis._elements import Element, as_element
from reaxis.files._deferred import np
from reaxis.files._errors import quote
from reaxis.files._tensors.stored import Contents, Tensor, checked_shape

MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 1 << 18

_LENGTH_BYTES = {1: 2, 2: 4, 3: 4}
_ALIGNMENT = 64
_GROWTH_DIGITS = 21  # np.save leaves room for the first extent to grow to this
# What ml_dtypes and the bfloat16 package write, and NumPy cannot load.
_FOREIGN_DESCRS = {"<f1": "float8_e5m2", "|f1": "float8_e5m2", "<g2": "bfloat16"}


def _parse_literal(text: str, version: int) -> Any:
    python2 = re.sub(r"(?<=\d)L(?=\s*[,)])", "", text)
    for candidate in (text, python2) if version < 3 else (text,):
        try:
            return ast.literal_eval(candidate)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            continue
    raise ValueError(f"the .npy header is not a Python literal: {quote(text.strip())}")


def _parse_type(descr: Any) -> Element:
    name = _FOREIGN_DESCRS.get(descr, descr) if isinstance(descr, str) else ""
    try:
        if re.fullmatch(r"bfloat16|float8_\w+", name):
            return replace(as_element(name), spelling=descr)
        if not name and not isinstance(descr, list):
            raise TypeError
        return Element.of(np.lib.format.descr_to_dtype(descr), descr)
    except (TypeError, ValueError, SyntaxError, LookupError, OverflowError) as error:
        raise ValueError(f"the .npy header has the unknown dtype {quote(descr)}") from error


def _read_exactly(file: IO[bytes], count: int) -> bytes:
    data = file.read(count)
    if len(data) < count:
        raise ValueError("it is truncated within the .npy header")
    return data


def read(file: IO[bytes], size: int, name: str) -> Contents:
    """Read the header of a stream of ``size`` bytes."""
    major, minor = _read_exactly(file, len(MAGIC) + 2)[-2:]
    if major not in _LENGTH_BYTES or minor != 0:
        raise ValueError(f"it has .npy version {major}.{minor}, but only 1.0 to 3.0 are known")
    length = int.from_bytes(_read_exactly(file, _LENGTH_BYTES[major]), "little")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"the .npy header claims {length} bytes; the limit is {MAX_HEADER_BYTES}")
    text = _read_exactly(file, length).decode("utf-8" if major == 3 else "latin-1")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        header = _parse_literal(text, major)
        if not isinstance(header, dict) or header.keys() != {"descr", "fortran_order", "shape"}:
            raise ValueError("the .npy header must hold exactly descr, fortran_order and shape")
        stored_type = _parse_type(header["descr"])
    if not isinstance(header["fortran_order"], bool):
        raise ValueError(f"fortran_order is {quote(header['fortran_order'])}, not True or False")

    shape = checked_shape(header["shape"], stored_type.bits)
    offset = len(MAGIC) + 2 + _LENGTH_BYTES[major] + length
    tensor = Tensor(name, stored_type, shape, offset, header["fortran_order"])
    spare = size - offset - tensor.nbytes
    if spare < 0:
        raise ValueError(
            f"it is truncated: shape {list(shape)} of {stored_type} takes {tensor.nbytes} bytes, "
            f"but {size - offset} follow the header"
        )
    ignored = spare > 0 and not stored_type.pickled
    return Contents([tensor], ignored=[f"{spare} bytes after the array"] * ignored)


def header(tensor: Tensor) -> bytes:
    """Return the bytes that ``np.save`` would write before the array."""
    if tensor.type.bits % 8 != 0:
        raise ValueError(f".npy cannot hold {tensor.type}")
    order = tensor.fortran_order
    text = (
        f"{{'descr': {tensor.type.descr!r}, 'fortran_order': {order}, 'shape': {tensor.shape}, }}"
    )
    if tensor.shape:
        text += " " * (_GROWTH_DIGITS - len(str(tensor.shape[-1 if order else 0])))
    major = 3 if max(text) > "\xff" else 1 if len(text) < 0xFFFF - _ALIGNMENT else 2
    body = text.encode("utf-8" if major == 3 else "latin-1")
    used = len(MAGIC) + 2 + _LENGTH_BYTES[major] + len(body) + 1
    body += b" " * (_ALIGNMENT - used % _ALIGNMENT) + b"\n"
    return MAGIC + bytes([major, 0]) + len(body).to_bytes(_LENGTH_BYTES[major], "little") + body
