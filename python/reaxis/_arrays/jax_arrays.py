"""JAX arrays."""

import contextlib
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
        if not device.is_cpu:
            # From JAX's own pool, which usually holds most of the GPU. Nobody has seen it yet.
            array = sys.modules["jax"].numpy.zeros(shape, dtype, device=_jax_device(device))
            return Operand(self.read(array, "the result", stream).view, element, array)
        size = math.prod(shape) * element.itemsize
        raw = np.empty(size + _XLA_ALIGNMENT, np.uint8)
        aligned = raw[-raw.ctypes.data % _XLA_ALIGNMENT :][:size]
        return NumPyLibrary().read(aligned.view(dtype).reshape(shape), "the result", stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        device = result.view.device
        if not device.is_cpu:
            return super().finish(result, like, stream)
        place = like.device if self.device_of(like).is_cpu else _jax_device(device)
        return sys.modules["jax"].device_put(result.owner, place, may_alias=True)


def _jax_device(device: _core.Device) -> Any:
    jax = sys.modules["jax"]
    if device.is_cpu:
        return jax.local_devices(backend="cpu")[0]
    with contextlib.suppress(RuntimeError):  # no CUDA back end
        for candidate in jax.local_devices(backend="cuda"):
            if candidate.local_hardware_id == device.index:
                return candidate
    raise ValueError(f"JAX cannot use {device}")
