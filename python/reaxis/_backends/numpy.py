"""NumPy arrays, and what NumPy can view: Pillow's images, and buffers."""

import contextlib
import importlib
import sys
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._backends.base import Library, Operand
from reaxis._backends.cupy import CuPyLibrary
from reaxis._backends.devices import CPU
from reaxis._backends.meaning import check_subclass, is_kept
from reaxis._backends.torch import TorchLibrary
from reaxis._elements import Element, numpy_element


def is_numpy_like(array: Any) -> bool:
    """Return whether an object has NumPy's array interface, or is a buffer."""
    # The class first: Pillow copies the image each time that it is asked.
    if hasattr(type(array), "__array_interface__") or hasattr(array, "__array_interface__"):
        return True
    try:
        memoryview(array).release()
    except TypeError:
        return False
    return True


def as_numpy(array: Any, name: str) -> Any:
    """Return a plain NumPy array of the same memory, if the object has any to share."""
    if isinstance(array, np.ndarray):
        check_subclass(type(array), name)
    elif not is_numpy_like(array):
        raise TypeError(
            f"{name} must be an image, an array or a buffer, not {type(array).__name__}"
        )
    is_text_to_numpy = isinstance(array, bytes) and not isinstance(array, np.generic)
    return np.asarray(memoryview(array) if is_text_to_numpy else array)


def _gpu_library(device: _core.Device) -> Library:
    """Return who holds a result on a GPU: CuPy, which is NumPy's counterpart, or else PyTorch."""
    for module, library in ("cupy", CuPyLibrary), ("torch", TorchLibrary):
        with contextlib.suppress(ImportError):
            if sys.modules.get(module) is None:
                importlib.import_module(module)
            return library()
    raise ValueError(f"a result on {device} needs CuPy or PyTorch to hold it, or an out")


class NumPyLibrary(Library):
    """Arrays, their scalars, and subclasses that mean no more than their bytes."""

    def device_of(self, array: Any) -> _core.Device:
        return CPU

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if type(array) is not np.ndarray:
            array = as_numpy(array, name)
        return Operand.of(array, numpy_element(array.dtype, name))

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        operand = self.read(array, name, stream)
        # Of anything but an array, NumPy may have made a copy.
        is_copy = not isinstance(array, np.ndarray) and operand.owner.flags.owndata
        if is_copy or not operand.owner.flags.writeable:
            raise ValueError(f"{name} is read-only")
        return operand

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        if not device.is_cpu:
            return _gpu_library(device).empty(shape, element, device, stream)
        return Operand.of(_core.new_numpy_array(shape, element.numpy_dtype()), element)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        if type(like) is not np.ndarray and result.view.device.is_cpu and is_kept(type(like)):
            return result.owner.view(type(like))
        return result.owner

    def with_shape(self, array: Any, operand: Operand, shape: Dims) -> Any:
        keeps_class = isinstance(array, np.memmap) or (  # a memmap has its flush()
            isinstance(array, np.ndarray) and is_kept(type(array))
        )
        return (array if keeps_class else operand.owner).ravel("K").reshape(shape)

    def current_stream(self, device: _core.Device) -> int:
        return _gpu_library(device).current_stream(device)
