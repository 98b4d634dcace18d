"""Borrows the memory of any supported array, and makes new arrays of the same kind."""

import sys
from typing import Any

import numpy as np

from reaxis._arrays.base import Library, Operand, describe
from reaxis._arrays.cupy_arrays import CuPyLibrary
from reaxis._arrays.devices import CPU, as_device
from reaxis._arrays.dlpack_arrays import DLPackLibrary
from reaxis._arrays.elements import Element, as_element
from reaxis._arrays.jax_arrays import JaxLibrary
from reaxis._arrays.numpy_arrays import NumPyLibrary, is_numpy_like
from reaxis._arrays.torch_arrays import TorchLibrary
from reaxis._arrays.vocabulary import Vocabulary

__all__ = [
    "CPU",
    "Element",
    "Library",
    "Operand",
    "Vocabulary",
    "as_device",
    "as_element",
    "describe",
    "library_of",
]

# By module and class name, so that no library is imported unless the caller already did.
_OPTIONAL: list[tuple[str, str, Library]] = [
    ("torch", "Tensor", TorchLibrary()),
    ("cupy", "ndarray", CuPyLibrary()),
    ("jax", "Array", JaxLibrary()),
]
_NUMPY_KINDS = (np.ndarray, np.generic)
_NUMPY = NumPyLibrary()
_DLPACK = DLPackLibrary()


def library_of(array: Any, name: str) -> Library:
    """Return the library that ``array`` belongs to; ``name`` is how an error refers to it."""
    if isinstance(array, _NUMPY_KINDS):
        return _NUMPY
    for module, kind, library in _OPTIONAL:
        if isinstance(array, getattr(sys.modules.get(module), kind, ())):
            return library
    if isinstance(array, getattr(sys.modules.get("torch.fx"), "Proxy", ())):  # has every attribute
        raise TypeError(
            "torch.fx.symbolic_trace gives reaxis no shapes; use make_fx or torch.export"
        )
    if hasattr(array, "__dlpack__"):
        return _DLPACK
    if is_numpy_like(array):
        return _NUMPY
    raise TypeError(
        f"{name} must be a NumPy array, a PyTorch tensor, or another array or buffer, "
        f"not {type(array).__name__}"
    )
