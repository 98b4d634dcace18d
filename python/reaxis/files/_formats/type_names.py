"""Element types as people type them."""

import contextlib
import re

from reaxis._elements import FLOAT4, Element, as_element
from reaxis.files._errors import about

# What each means in PyTorch, C and safetensors, where a number counts bits, and in NumPy.
_TWO_MEANINGS = {
    "float": ("float32", "float64"),
    "int": ("int32", "int64"),
    "uint": ("uint32", "uint64"),
    "i4": ("int4", "int32"),
    "u4": ("uint4", "uint32"),
    "f4": (FLOAT4, "float32"),
    "i8": ("int8", "int64"),
    "u8": ("uint8", "uint64"),
    "f8": ("float8_e4m3fn", "float64"),
    "f16": ("float16", "float128"),
    "c32": ("complex32", "complex256"),
}
_SHORT = {"f32": "float32", "f64": "float64", "fp4": FLOAT4, "float4": FLOAT4}
_SHORT |= {f"{kind[0]}{n}": f"{kind}{n}" for kind in ("int", "uint") for n in (16, 32, 64)}


def read_type(text: str) -> Element:
    """Return the type that a command line or a recipe names. A name must have one meaning."""
    word = re.sub(r"^(numpy|j?np)\.", "", text.strip())
    if meanings := _TWO_MEANINGS.get(word.lower()):
        raise TypeError(f"{text!r} can mean {' or '.join(meanings)}; give the full name")
    word = re.sub(r"^(torch\.|ACL_|DT_)", "", word)
    if meanings := _TWO_MEANINGS.get(word.lower()):
        word = meanings[0]
    for spelling in (_SHORT.get(word.lower(), word), word.lower()):
        with contextlib.suppress(TypeError):
            return as_element(spelling)
    raise TypeError(f"expected an element type such as float16, not {text!r}")


def python_type(dtype: object, name: str) -> Element:
    """Return the type that an argument names: NumPy's, or else as `read_type` has it."""
    try:
        return as_element(dtype, name)
    except TypeError:
        if not isinstance(dtype, str):
            raise
    with about(name):
        return read_type(dtype)
