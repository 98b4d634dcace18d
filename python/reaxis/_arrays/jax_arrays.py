"""JAX arrays."""

import math
import sys
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays.base import Operand
from reaxis._arrays.dlpack_arrays import DLPackLibrary
from reaxis._arrays.elements import Element
from reaxis._arrays.numpy_arrays import NumPyLibrary

# XLA adopts host memory without a copy only at this alignment.
_XLA_ALIGNMENT = 64


class JaxLibrary(DLPackLibrary):
    """A result is filled first and then handed to JAX, whose arrays are immutable."""

    def device_of(self, array: Any) -> _core.Device:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise TypeError("a traced JAX array has no memory; call reaxis outside jit and grad")
        return super().device_of(array)

    def write(self, array: Any, name: str, stream: int) -> Operand:
        raise TypeError(f"{name} is a JAX array, which is immutable")

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        dtype = element.numpy_dtype()
        if sys.modules["jax"].dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(f"JAX cannot hold {element} unless jax_enable_x64 is set")
        size = math.prod(shape) * element.itemsize
        raw = np.empty(size + _XLA_ALIGNMENT, np.uint8)
        aligned = raw[-raw.ctypes.data % _XLA_ALIGNMENT :][:size]
        return NumPyLibrary().read(aligned.view(dtype).reshape(shape), "the result", stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        return sys.modules["jax"].device_put(result.owner, like.device, may_alias=True)
