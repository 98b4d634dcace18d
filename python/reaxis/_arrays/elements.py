"""Element types, in a form that all array libraries can be compared by."""

import contextlib
import functools
import importlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reaxis import _core

_ALIASES = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "fp64": "float64",
}


@dataclass(frozen=True, slots=True)
class Element:
    """An element type under NumPy's or ml_dtypes' name for it, such as ``bfloat16`` or ``>f4``."""

    name: str
    itemsize: int
    source_dtype: np.dtype[Any] | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def core(self) -> _core.DType:
        """The type as the C++ core sees it."""
        return _core_dtype(self.name, self.itemsize)

    def numpy_dtype(self) -> np.dtype[Any]:
        """Return the NumPy dtype, which for some types takes ml_dtypes."""
        dtype = self.source_dtype if self.source_dtype is not None else _find_numpy(self.name)
        if dtype is None:
            raise TypeError(f"a NumPy array of {self.name} needs the ml_dtypes package")
        return dtype


@functools.lru_cache(maxsize=256)
def _core_dtype(name: str, itemsize: int) -> _core.DType:
    return _core.DType(name, 8 * itemsize)


def _find_numpy(dtype: Any) -> np.dtype[Any] | None:
    with contextlib.suppress(TypeError, ValueError, SyntaxError):
        return np.dtype(dtype)  # type: ignore[no-any-return]
    with contextlib.suppress(ImportError, TypeError, ValueError, SyntaxError):
        importlib.import_module("ml_dtypes")  # registers its names with NumPy
        return np.dtype(dtype)  # type: ignore[no-any-return]
    return None


# Printing a dtype takes microseconds.
_name_of = functools.lru_cache(maxsize=256)(str)


def numpy_element(dtype: np.dtype[Any], name: str) -> Element:
    """Return the element type of a NumPy array."""
    if dtype.hasobject:
        raise TypeError(f"{name} has dtype {dtype}, whose items are references and cannot be moved")
    return Element(_name_of(dtype), dtype.itemsize, dtype)


def torch_element(dtype: Any) -> Element:
    """Return the element type of a ``torch.dtype``."""
    return Element(_name_of(dtype).removeprefix("torch."), dtype.itemsize)


def as_element(dtype: Any, name: str = "dtype") -> Element:
    """Return the element type for a name, or for a NumPy, PyTorch, CuPy or JAX dtype."""
    if isinstance(dtype, Element):
        return dtype
    if type(dtype).__module__ == "torch":
        return torch_element(dtype)
    if isinstance(dtype, str):
        dtype = _ALIASES.get(dtype, dtype)
        if dtype == "bfloat16":
            return Element(dtype, 2)
    found = None if dtype is None else _find_numpy(dtype)
    if found is None:
        raise TypeError(f"{name} must name an element type, such as 'float16', not {dtype!r}")
    return numpy_element(found, name)
