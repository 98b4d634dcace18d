"""Element types, in a form that all array libraries can be compared by."""

import contextlib
import functools
import importlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._backends.records import Spans, field_spans

_ALIASES = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "fp64": "float64",
}
# The sizes of the types that can be cast to, though NumPy alone does not know them.
_WITHOUT_NUMPY = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}


@dataclass(frozen=True, slots=True)
class Element:
    """An element type under NumPy's or ml_dtypes' name for it, such as ``bfloat16`` or ``>f4``."""

    name: str
    itemsize: int
    source_dtype: np.dtype[Any] | None = field(default=None, compare=False, repr=False)
    # For records with gaps, the bytes that are not gaps.
    spans: Spans | None = field(default=None, compare=False, repr=False)
    # The type as the C++ core sees it.
    core: _core.DType = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "core", _core.DType(self.name, 8 * self.itemsize))

    def __str__(self) -> str:
        return self.name

    def numpy_dtype(self) -> np.dtype[Any]:
        """Return the NumPy dtype, which for some types takes ml_dtypes."""
        dtype = self.source_dtype if self.source_dtype is not None else _find_numpy(self.name)
        if dtype is None:
            raise TypeError(
                f"a NumPy array of {self.name} needs the ml_dtypes package: "
                "pip install 'reaxis[ml-dtypes]'"
            )
        return dtype


def _find_numpy(dtype: Any) -> np.dtype[Any] | None:
    with contextlib.suppress(TypeError, ValueError, SyntaxError):
        return np.dtype(dtype)  # type: ignore[no-any-return]
    with contextlib.suppress(ImportError, TypeError, ValueError, SyntaxError):
        importlib.import_module("ml_dtypes")  # registers its names with NumPy
        return np.dtype(dtype)  # type: ignore[no-any-return]
    return None


# Printing a dtype takes microseconds.
name_of = functools.lru_cache(maxsize=256)(str)

# By identity, since dtypes that compare equal can differ in their metadata.
_BUILT_IN = {
    id(dtype): Element(str(dtype), dtype.itemsize, dtype)
    for dtype in map(np.dtype, "?bBhHiIlLqQefdFD")
}


def numpy_element(dtype: np.dtype[Any], name: str) -> Element:
    """Return the element type of a NumPy array."""
    known = _BUILT_IN.get(id(dtype))
    if known is not None:
        return known
    if dtype.hasobject:
        raise TypeError(f"{name} has dtype {dtype}, whose items are references and cannot be moved")
    return Element(name_of(dtype), dtype.itemsize, dtype, field_spans(dtype))


@functools.cache
def torch_element(dtype: Any) -> Element:
    """Return the element type of a ``torch.dtype``."""
    return Element(str(dtype).removeprefix("torch."), dtype.itemsize)


def as_element(dtype: Any, name: str = "dtype") -> Element:
    """Return the element type for a name, or for a NumPy, PyTorch, CuPy or JAX dtype."""
    kind = type(dtype)
    if kind is str or kind is type:
        return _remembered_element(dtype, name)
    if isinstance(dtype, Element):
        return dtype
    if isinstance(dtype, np.dtype):
        return numpy_element(dtype, name)
    return torch_element(dtype) if kind.__module__ == "torch" else _find_element(dtype, name)


def _find_element(dtype: Any, name: str) -> Element:
    if isinstance(dtype, str):
        dtype = _ALIASES.get(dtype, dtype)
        if dtype in _WITHOUT_NUMPY:
            return Element(dtype, _WITHOUT_NUMPY[dtype])
    found = None if dtype is None else _find_numpy(dtype)
    if found is None:
        raise TypeError(f"{name} must name an element type, such as 'float16', not {dtype!r}")
    return numpy_element(found, name)


_remembered_element = functools.lru_cache(maxsize=256)(_find_element)
