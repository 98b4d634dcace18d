"""Element types, in one form for all array libraries and file formats.

The core has the table of their names. Those in it need no NumPy, which is slow to import.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from reaxis import _core

if TYPE_CHECKING:
    import numpy as np

# Runs of an item's bytes, each from its first to past its last.
Spans: TypeAlias = tuple[tuple[int, int], ...]

# For each name: the bits of an item in a file, and of an element if the item packs several.
TYPES: Final = _core.named_types()
NIBBLE: Final = _core.DType("", 4)
# Files pack two of these into a byte, and ml_dtypes gives each its own. PyTorch names the pair.
NIBBLE_TYPES: Final = [name for name, (bits, _) in TYPES.items() if bits == NIBBLE.bits]
FLOAT4, FLOAT4_PAIR = "float4_e2m1fn", "float4_e2m1fn_x2"

_ALIASES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}
_KINDS = re.compile(
    "(?P<bool>bool)|(?P<int>int|>i)|(?P<uint>uint|>u)"
    "|(?P<float>>?b?float|>f)|(?P<complex>complex|>c)"
)
_LONGEST_NAME = 80  # a record's lists all its fields


@dataclass(frozen=True, slots=True)
class Element:
    """A type by NumPy's, ml_dtypes' or PyTorch's name, such as ``bfloat16`` or ``>f4``."""

    name: str
    bits: int
    source_dtype: np.dtype[Any] | None = field(default=None, compare=False, repr=False)
    # Its ``descr``, if that was read from a .npy header.
    spelling: Any = field(default=None, compare=False, repr=False)
    # One of bool, int, uint, float and complex; or none, for what is no number.
    kind: str | None = field(init=False, compare=False, repr=False)
    # The type as the C++ core sees it.
    core: _core.DType = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        found = _KINDS.match(self.name)
        object.__setattr__(self, "kind", found and found.lastgroup)
        object.__setattr__(self, "core", _core.DType(self.name, self.bits))

    @staticmethod
    def of(dtype: np.dtype[Any], spelling: Any = None) -> Element:
        """Return that of any dtype of NumPy's."""
        return Element(name_of(dtype), 8 * dtype.itemsize, dtype, spelling)

    def __str__(self) -> str:
        name = self.full_name
        return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."

    @property
    def full_name(self) -> str:
        """The name, with the byte order in words."""
        return f"big-endian {self.little_endian().name}" if self.big_endian else self.name

    @property
    def itemsize(self) -> int:
        return self.bits // 8

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def is_wide_float(self) -> bool:
        """Whether it is float16, bfloat16, float32 or float64."""
        return self.kind == "float" and 16 <= self.bits <= 64

    @property
    def packs_several(self) -> bool:
        """Whether it is one of PyTorch's bytes of several elements."""
        return self.name in TYPES and TYPES[self.name][1] != 0

    @property
    def pickled(self) -> bool:
        """Whether its items are references, which a file holds as a pickle."""
        return self.source_dtype is not None and self.source_dtype.hasobject

    @property
    def spans(self) -> Spans | None:
        """For records with gaps, the bytes that are not gaps."""
        return None if self.source_dtype is None else _field_spans(self.source_dtype)

    @property
    def big_endian(self) -> bool:
        """Only numbers count as such."""
        return self.kind is not None and self.name[0] == ">"

    def little_endian(self) -> Element:
        return self.byte_swapped() if self.big_endian else self

    def byte_swapped(self) -> Element:
        """Return the same numbers in the other byte order."""
        if self.name.endswith("bfloat16"):
            return named("bfloat16" if self.big_endian else ">bfloat16")
        return Element.of(self.numpy_dtype().newbyteorder())

    def numpy_dtype(self) -> np.dtype[Any]:
        """Return the NumPy dtype, which for some types takes ml_dtypes."""
        if (dtype := self._dtype()) is None:
            raise TypeError(
                f"a NumPy array of {self.name} needs the ml_dtypes package: "
                "pip install 'reaxis[ml-dtypes]'"
            )
        return dtype

    @property
    def descr(self) -> Any:
        """How a .npy header gives it: as void, if NumPy alone does not know it."""
        if self.spelling is not None:
            return self.spelling
        if (dtype := self._dtype()) is None or dtype.type.__module__ != "numpy":
            return f"{'>' if self.big_endian else '<'}V{self.itemsize}"
        return importlib.import_module("numpy.lib.format").dtype_to_descr(dtype)

    def _dtype(self) -> np.dtype[Any] | None:
        return self.source_dtype if self.source_dtype is not None else _find_numpy(self.name)


# Printing a dtype takes microseconds.
name_of = functools.lru_cache(maxsize=256)(str)


@functools.cache
def named(name: str) -> Element:
    """Return one of `TYPES`, as a file holds it."""
    return Element(name, TYPES[name][0])


def numpy_element(dtype: np.dtype[Any], name: str) -> Element:
    """Return the element type of a NumPy array that can be moved."""
    if dtype.hasobject:
        raise TypeError(f"{name} has dtype {dtype}, whose items are references and cannot be moved")
    # Dtypes that compare equal can differ in their metadata, but NumPy's own have none.
    return _built_in(dtype, dtype.num) if dtype.isbuiltin else Element.of(dtype)


@functools.cache
def _built_in(dtype: np.dtype[Any], number: int) -> Element:
    return Element.of(dtype)


@functools.cache
def torch_element(dtype: Any) -> Element:
    """Return the element type of a ``torch.dtype``."""
    return Element(str(dtype).removeprefix("torch."), 8 * dtype.itemsize)


def as_element(dtype: Any, name: str = "dtype") -> Element:
    """Return the element type for a name, or for a NumPy, PyTorch, CuPy or JAX dtype."""
    if isinstance(dtype, Element):
        return dtype
    if type(dtype).__module__ == "torch":
        return torch_element(dtype)
    if type(dtype).__module__ == "numpy.dtypes":
        return numpy_element(dtype, name)
    if isinstance(dtype, str) and (known := _ALIASES.get(dtype, dtype)) in TYPES:
        return named(known) if TYPES[known][0] >= 8 else Element(known, 8)
    if dtype is None or (found := _find_numpy(dtype)) is None:
        raise TypeError(f"{name} must name an element type, such as 'float16', not {dtype!r}")
    return numpy_element(found, name)


def _find_numpy(dtype: Any) -> np.dtype[Any] | None:
    for module in "numpy", "ml_dtypes":  # the second registers its names with the first
        with contextlib.suppress(ImportError, TypeError, ValueError, SyntaxError):
            importlib.import_module(module)
            return sys.modules["numpy"].dtype(dtype)  # type: ignore[no-any-return]
    return None


def _field_spans(dtype: np.dtype[Any]) -> Spans | None:
    """Return the bytes of an item that its fields cover, or ``None`` if it has no gaps."""
    if dtype.names is None or dtype.kind != "V":
        return None
    spans = _covered(dtype)
    return None if sum(end - first for first, end in spans) == dtype.itemsize else spans


@functools.lru_cache(maxsize=256)
def _covered(dtype: np.dtype[Any]) -> Spans:
    if dtype.subdtype is not None and _field_spans(item := dtype.subdtype[0]) is not None:
        parts = [(item, offset) for offset in range(0, dtype.itemsize, item.itemsize)]
    elif dtype.fields is not None and dtype.kind == "V":
        parts = [(field[0], field[1]) for field in dtype.fields.values()]
    else:
        return ((0, dtype.itemsize),) if dtype.itemsize else ()
    merged: list[tuple[int, int]] = []
    for first, end in sorted((at + a, at + b) for part, at in parts for a, b in _covered(part)):
        if merged and first <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((first, end))
    return tuple(merged)
