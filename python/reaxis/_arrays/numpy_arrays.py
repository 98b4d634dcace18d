"""NumPy arrays."""

import sys
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays.base import Library, Operand
from reaxis._arrays.devices import CPU
from reaxis._arrays.elements import Element, numpy_element
from reaxis._arrays.gpu_results import gpu_library


class NumPyLibrary(Library):
    """Subclasses give plain arrays, except masked arrays, which would lose their mask."""

    def device_of(self, array: Any) -> _core.Device:
        return CPU

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if type(array) is not np.ndarray:
            if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
                raise TypeError(f"{name} is a masked array; pass its .data and .mask separately")
            array = np.asarray(array)
        element = numpy_element(array.dtype, name)
        return Operand(_core.numpy_view(array, element.core), element, array)

    def write(self, array: Any, name: str, stream: int) -> Operand:
        if not isinstance(array, np.ndarray) or not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        return self.read(array, name, stream)

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        if not device.is_cpu:
            return gpu_library(device).empty(shape, element, device, stream)
        # Not np.empty, which widens strings of length 0.
        array: Any = np.ndarray(shape, element.numpy_dtype())
        return Operand(_core.numpy_view(array, element.core), element, array)

    def current_stream(self, device: _core.Device) -> int:
        return gpu_library(device).current_stream(device)
