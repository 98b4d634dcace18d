"""Borrows and makes the arrays that the binding cannot by itself."""

import sys
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._backends.base import Library, Operand, describe
from reaxis._backends.cupy import CuPyLibrary
from reaxis._backends.devices import CPU, as_device, as_stream
from reaxis._backends.dlpack import DLPackLibrary
from reaxis._backends.jax import JaxLibrary
from reaxis._backends.numpy import NumPyLibrary, is_numpy_like
from reaxis._backends.primitives import Primitives
from reaxis._backends.torch import TorchLibrary

__all__ = [
    "CPU",
    "Library",
    "Operand",
    "Primitives",
    "as_device",
    "describe",
    "library_of",
]

_core.load_numpy()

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


def survey(given: Any, is_list: bool, name: str) -> tuple[Library, bool, bool]:
    """Return the library of an array or a list, and whether any is tracked, or opaque."""
    if not is_list:
        library = library_of(given, name)
        return library, library.tracks_gradient(given), library.is_opaque(given)
    library = library_of(first := given[0], f"{name}[0]")
    for index, array in enumerate(given):
        if type(array) is not type(first) and library_of(array, f"{name}[{index}]") is not library:
            raise TypeError(
                f"{name}[{index}] is a {type(array).__name__} and {name}[0] a "
                f"{type(first).__name__}, but the arrays of a list must be of one library"
            )
    return library, any(map(library.tracks_gradient, given)), any(map(library.is_opaque, given))


def place(
    library: Library, x: Any, out_library: Library | None, out: Any, device: Any, stream: Any
) -> tuple[_core.Device, int]:
    """Return the device of a call's result, and the stream of its work."""
    source = library.device_of(x)
    result = source if device is None else as_device(device)
    if out_library is not None:
        asked, result = result, out_library.device_of(out)
        if device is not None and asked != result:
            raise ValueError(f"device is {asked}, but out is on {result}")
    if stream is not None:
        return result, as_stream(stream)
    if not source.is_cpu:
        return result, library.current_stream(source)
    return result, 0 if result.is_cpu else (out_library or library).current_stream(result)
