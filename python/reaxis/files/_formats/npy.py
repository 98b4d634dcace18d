"""The .npy header, through `numpy.lib.format`.

That has no public way to version 3, which is version 2 in UTF-8, so other letters go as escapes.
"""

import io
import re
import warnings
from dataclasses import replace
from typing import IO

from reaxis._elements import Element, as_element
from reaxis.files._deferred import np
from reaxis.files._errors import quote, shortened
from reaxis.files._tensors.stored import Contents, Tensor, checked_shape

MAGIC = b"\x93NUMPY"

_MAX_HEADER_BYTES = 1 << 18
_LENGTH_BYTES = {1: 2, 2: 4, 3: 4}
# What ml_dtypes and the bfloat16 package write. NumPy refuses these, or would spell them otherwise.
_FOREIGN = re.compile(r"""(['"]descr['"]\s*:\s*['"])([<|]f1|<g2|[<>]V\d+|bfloat16|float8_\w+)\b""")
_FOREIGN_NAMES = {"<f1": "float8_e5m2", "|f1": "float8_e5m2", "<g2": "bfloat16"}


class _Escaped(str):
    def __repr__(self) -> str:
        return self.encode("latin-1", "backslashreplace").decode("latin-1")


def _parse(text: str) -> tuple[object, bool, Element]:
    data = _FOREIGN.sub(r"\1|V1", text).encode("latin-1", "backslashreplace")
    stream = io.BytesIO(len(data).to_bytes(_LENGTH_BYTES[2], "little") + data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of Python 2's headers
            shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(stream, len(data))
        if dtype.subdtype is not None:
            raise TypeError(f"its dtype {dtype} is an array")
        if found := _FOREIGN.search(text):
            element = as_element(_FOREIGN_NAMES.get(found[2], found[2]))
            return shape, is_fortran, replace(element, spelling=found[2])
    except Exception as error:  # its parser raises many kinds
        cause = shortened(str(error) or quote(text))
        raise ValueError(f"its .npy header is not valid: {cause}") from error
    return shape, is_fortran, Element.of(dtype)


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
    if length > _MAX_HEADER_BYTES:
        raise ValueError(f"the .npy header claims {length} bytes; the limit is {_MAX_HEADER_BYTES}")
    text = _read_exactly(file, length).decode("utf-8" if major == 3 else "latin-1")
    given, is_fortran, stored_type = _parse(text)
    shape = checked_shape(given, stored_type.bits)
    offset = len(MAGIC) + 2 + _LENGTH_BYTES[major] + length
    tensor = Tensor(name, stored_type, shape, offset, is_fortran)
    spare = size - offset - tensor.nbytes
    if spare < 0:
        raise ValueError(
            f"it is truncated: shape {list(shape)} of {stored_type} takes {tensor.nbytes} bytes, "
            f"but {size - offset} follow the header"
        )
    ignored = spare > 0 and not stored_type.pickled
    return Contents([tensor], ignored=[f"{spare} bytes after the array"] * ignored)


def header(tensor: Tensor) -> bytes:
    """Return the bytes that go before the array."""
    if tensor.type.bits % 8 != 0:
        raise ValueError(f".npy cannot hold {tensor.type}")
    fields = {
        "descr": _Escaped(repr(tensor.type.descr)),
        "fortran_order": tensor.fortran_order,
        "shape": tensor.shape,
    }
    stream = io.BytesIO()
    try:
        np.lib.format.write_array_header_1_0(stream, fields)
    except ValueError:  # it is too long
        np.lib.format.write_array_header_2_0(stream, fields)
    return stream.getvalue()
