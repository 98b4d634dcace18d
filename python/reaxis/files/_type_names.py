"""Element types as people type them."""

import contextlib
import re

from reaxis._arrays import Element, as_element
from reaxis.files._safetensors import SMALL_FLOATS
from reaxis.files._stored import NIBBLE_PAIR, NIBBLE_TYPES

# As in PyTorch, C and safetensors, where a number counts bits. In NumPy it counts bytes.
_WORDS = {"float": "float32", "int": "int32", "f16": "float16", "f32": "float32", "f64": "float64"}
_WORDS |= {f"{kind[0]}{n}": f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)}
_WORDS |= {"fp4": "float4_e2m1fn", "float4": "float4_e2m1fn"}
_TWO_MEANINGS = {
    "float": ("float32", "float64"),
    "int": ("int32", "int64"),
    "i4": ("int4", "int32"),
    "u4": ("uint4", "uint32"),
    "f4": ("float4", "float32"),
    "i8": ("int8", "int64"),
    "u8": ("uint8", "uint64"),
    "f8": ("float8", "float64"),
    "f16": ("float16", "float128"),
}


def read_type(text: str, *, as_numpy: bool) -> Element:
    """Return a type. With ``as_numpy``, a name that NumPy knows has NumPy's meaning."""
    word = re.sub(r"^(torch\.|numpy\.|j?np\.|ACL_|DT_)", "", text.strip())
    spellings = [text] * as_numpy + [_WORDS.get(word.lower(), word), word.lower()]
    for spelling in spellings:
        with contextlib.suppress(TypeError):
            return as_element(spelling)
        if spelling in (*SMALL_FLOATS, *NIBBLE_TYPES, NIBBLE_PAIR):  # known without ml_dtypes
            return Element(spelling, 1)
    raise TypeError(f"expected an element type such as float16, not {text!r}")


def notes_on_type(text: str, element: Element) -> list[str]:
    """Say how a name was read, if it means different types in different places."""
    meanings = _TWO_MEANINGS.get(text.strip().lower(), ())
    others = [name for name in meanings if name != element.name]
    return [f"the type {text} was read as {element}, not as {others[0]}"] if others else []
