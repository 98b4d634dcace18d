"""JAX arrays."""

import contextlib
import functools
import math
import re
import sys
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays.base import Operand
from reaxis._arrays.dlpack_arrays import DLPackLibrary
from reaxis._arrays.elements import Element, name_of
from reaxis._arrays.jax_vocabulary import JaxVocabulary, check_is_array, jax_dtype
from reaxis._arrays.numpy_arrays import NumPyLibrary
from reaxis._arrays.vocabulary import Vocabulary

_vocabulary = functools.cache(JaxVocabulary)

# XLA adopts host memory without a copy only at this alignment.
_XLA_ALIGNMENT = 64

# XLA may pack these, and only its NumPy form has one to a byte.
_UNDER_A_BYTE = re.compile(r"u?int[124]|float[46]_.*")


class JaxLibrary(DLPackLibrary):
    """A result is filled first and then handed to JAX, whose arrays are immutable."""

    def device_of(self, array: Any) -> _core.Device:
        _check_has_memory(array)
        return super().device_of(array)

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if not _UNDER_A_BYTE.fullmatch(_dtype_name(array)):
            return super().read(array, name, stream)
        if not self.device_of(array).is_cpu:
            raise TypeError(f"{name} has dtype {array.dtype}, which JAX cannot share on a GPU")
        return NumPyLibrary().read(np.asarray(array), name, stream)

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        raise TypeError(f"{name} is a JAX array, which is immutable")

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        dtype = jax_dtype(element)
        if not device.is_cpu:
            # From JAX's own pool, which usually holds most of the GPU. Nobody has seen it yet.
            array = sys.modules["jax"].numpy.zeros(shape, dtype, device=_jax_device(device))
            return Operand(self.read(array, "the result", stream).view, element, array)
        size = math.prod(shape) * element.itemsize
        slack = 0 if _core.is_worth_caching(size) else _XLA_ALIGNMENT  # the cache aligns
        raw = _core.new_numpy_array((size + slack,), np.dtype(np.uint8))
        aligned = raw[-raw.ctypes.data % _XLA_ALIGNMENT if slack else 0 :][:size]
        return NumPyLibrary().read(aligned.view(dtype).reshape(shape), "the result", stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        device = result.view.device
        if not device.is_cpu:
            return super().finish(result, like, stream)
        place = like.device if self.device_of(like).is_cpu else _jax_device(device)
        return sys.modules["jax"].device_put(result.owner, place, may_alias=True)

    def is_opaque(self, array: Any) -> bool:
        check_is_array(array)
        if isinstance(array, sys.modules["jax"].core.Tracer):
            return True
        if not hasattr(array, "sharding"):
            return False
        device, *others = array.sharding.device_set
        is_ours = device.platform == "cpu" or (
            "cuda" in device.client.platform_version.lower() and _core.cuda_device_count() > 0
        )
        return bool(others) or not is_ours

    def vocabulary(self) -> Vocabulary:
        return _vocabulary()


def _dtype_name(array: Any) -> str:
    return name_of(getattr(array, "dtype", None))


def _check_has_memory(array: Any) -> None:
    """Much that is a ``jax.Array`` is not one buffer, and not all have the same attributes."""
    if isinstance(array, sys.modules["jax"].core.Tracer):
        raise TypeError("a traced JAX array has no memory; make this call outside jit and grad")
    check_is_array(array)
    if hasattr(array, "sharding") and (count := len(array.sharding.device_set)) > 1:
        raise ValueError(
            f"a JAX array that is sharded or replicated over {count} devices has no single "
            "memory; bring it to one with jax.device_put"
        )


def _jax_device(device: _core.Device) -> Any:
    jax = sys.modules["jax"]
    if device.is_cpu:
        return jax.local_devices(backend="cpu")[0]
    with contextlib.suppress(RuntimeError):  # no CUDA back end
        for candidate in jax.local_devices(backend="cuda"):
            if candidate.local_hardware_id == device.index:
                return candidate
    raise ValueError(f"JAX cannot use {device}")
