"""JAX arrays, and operations in JAX's words."""

import contextlib
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._backends.base import Operand
from reaxis._backends.devices import CPU
from reaxis._backends.dlpack import DLPackLibrary
from reaxis._backends.primitives import Primitives
from reaxis._elements import Element, name_of, numpy_element

# XLA may pack these, and only its NumPy form has one to a byte.
_UNDER_A_BYTE = re.compile(r"u?int[124]|float[46]_.*")


class JaxLibrary(DLPackLibrary):
    """A result is filled first and then handed to JAX, whose arrays are immutable.

    As JAX's own results, it is committed to its device only if the source is, or it has moved.
    """

    def device_of(self, array: Any) -> _core.Device:
        _check_is_array(array)
        if _sole_device(array).platform == "cpu":
            return CPU
        return super().device_of(array)

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if _sole_device(array).platform == "cpu":
            return Operand.of(np.asarray(array), numpy_element(array.dtype, name))
        if _UNDER_A_BYTE.fullmatch(name_of(array.dtype)):
            raise TypeError(f"{name} has dtype {array.dtype}, which JAX cannot share on a GPU")
        return super().read(array, name, stream)

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        raise TypeError(f"{name} is a JAX array, which is immutable")

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        jax, dtype = sys.modules["jax"], _jax_dtype(element)
        if device.is_cpu:
            # XLA adopts host memory without a copy only if it starts on a cache line.
            return Operand.of(_core.new_numpy_array(shape, dtype, True), element)
        # From JAX's own pool, which usually holds most of the GPU. Nobody has seen it yet. The
        # source may be a constant in traced code, where the result must still have memory.
        with jax.ensure_compile_time_eval(), jax.default_device(_jax_device(device)):
            array = jax.numpy.zeros(shape, dtype)
        return Operand(self.read(array, "the result", stream).view, element, array)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        device, source = result.view.device, _sole_device(like)
        if device.is_cpu:
            if source.platform == "cpu":
                return _adopter()(result.owner, source, like.committed)
            return _adopter()(result.owner, _jax_device(device), True)
        array, place = super().finish(result, like, stream), _jax_device(device)
        is_committed = like.committed or place != source
        return sys.modules["jax"].device_put(array, place) if is_committed else array

    def is_opaque(self, array: Any) -> bool:
        _check_is_array(array)
        if isinstance(array, sys.modules["jax"].core.Tracer):
            return True
        if not hasattr(array, "sharding"):
            return False
        device, *others = array.sharding.device_set
        is_ours = device.platform == "cpu" or (
            "cuda" in device.client.platform_version.lower() and _core.cuda_device_count() > 0
        )
        return bool(others) or not is_ours

    def primitives(self) -> Primitives:
        return _primitives()


def _sole_device(array: Any) -> Any:
    """Much that is a ``jax.Array`` is not one buffer, and not all have the same attributes."""
    if isinstance(array, sys.modules["jax"].core.Tracer):
        raise TypeError("a traced JAX array has no memory; make this call outside jit and grad")
    devices = array.sharding.device_set
    if len(devices) > 1:
        raise ValueError(
            f"a JAX array that is sharded or replicated over {len(devices)} devices has no single "
            "memory; bring it to one with jax.device_put"
        )
    (device,) = devices
    return device


def _put(array: Any, device: Any, is_committed: bool) -> Any:
    jax = sys.modules["jax"]
    with jax.default_device(device):
        return jax.device_put(array, device if is_committed else None, may_alias=True)


@functools.cache
def _adopter() -> Callable[[Any, Any, bool], Any]:
    """Return what makes a JAX array of a NumPy array's memory.

    ``device_put`` takes longer than JAX does to transpose a small array. The private function that
    it ends in takes a sixth of that, and is used if it proves to do the same.
    """
    jax = sys.modules["jax"]

    @functools.lru_cache(maxsize=256)
    def describe(shape: Dims, dtype: Any, device: Any) -> tuple[Any, Any]:
        return jax.core.ShapedArray(shape, dtype), jax.sharding.SingleDeviceSharding(device)

    def adopt(array: Any, device: Any, is_committed: bool) -> Any:
        kind, sharding = describe(array.shape, array.dtype, device)
        return put(kind, sharding, [array], [device], is_committed)

    with contextlib.suppress(AttributeError, KeyError, TypeError):
        put = sys.modules["jax._src.lib"].xla_client.batched_device_put
        made = [adopt(np.array([1, 2], np.int8), _jax_device(CPU), flag) for flag in (False, True)]
        if [(y.tolist(), y.committed) for y in made] == [([1, 2], False), ([1, 2], True)]:
            return adopt
    return _put


def _jax_device(device: _core.Device) -> Any:
    jax = sys.modules["jax"]
    if device.is_cpu:
        return jax.local_devices(backend="cpu")[0]
    with contextlib.suppress(RuntimeError):  # no CUDA back end
        for candidate in jax.local_devices(backend="cuda"):
            if candidate.local_hardware_id == device.index:
                return candidate
    raise ValueError(f"JAX cannot use {device}")


def _check_is_array(array: Any) -> None:
    """Refuse what is a ``jax.Array`` and yet has no elements to move."""
    if name_of(getattr(array, "dtype", None)).startswith("key<"):
        raise TypeError("a JAX array of random keys is opaque; use jax.random.key_data")
    is_traced = isinstance(array, sys.modules["jax"].core.Tracer)
    if not is_traced and hasattr(array, "is_deleted") and array.is_deleted():
        raise ValueError("a JAX array that was deleted, or donated, has no memory")


def _jax_dtype(element: Element) -> Any:
    """Return the dtype of an element type, unless JAX would narrow it."""
    dtype = element.numpy_dtype()
    if sys.modules["jax"].dtypes.canonicalize_dtype(dtype) != dtype:
        raise TypeError(f"JAX cannot hold {element} unless jax_enable_x64 is set")
    return dtype


class JaxPrimitives(Primitives):
    def __init__(self) -> None:
        self._lax = sys.modules["jax"].lax
        self.namespace = jnp = sys.modules["jax"].numpy
        self.reshape, self.transpose, self.broadcast = jnp.reshape, jnp.transpose, jnp.broadcast_to
        self.stack, self.sum = jnp.stack, jnp.sum
        self.dense = lambda x: x

    def pad(self, x: Any, before: Any, after: Any) -> Any:
        zero = self.namespace.zeros((), x.dtype)
        return self._lax.pad(x, zero, [(*pair, 0) for pair in zip(before, after, strict=True)])

    def slice(self, x: Any, starts: Any, lengths: Any) -> Any:
        return self._lax.slice(x, starts, [a + b for a, b in zip(starts, lengths, strict=True)])

    def take(self, x: Any, table: Any) -> Any:
        return x[table]

    def concatenate(self, arrays: Any, axis: tuple[int]) -> Any:
        return self.namespace.concatenate(arrays, *axis)

    def split(self, x: Any, lengths: Any, axis: tuple[int]) -> list[Any]:
        return list(self._lax.split(x, lengths, *axis))

    def arange(self, count: Any, like: Any) -> Any:
        return self.namespace.arange(count)

    def select(self, x: Any, axis: int, positions: Any) -> Any:
        return self.namespace.take(x, positions, axis, mode="clip")

    def element_of(self, x: Any, name: str) -> Element:
        _check_is_array(x)
        return numpy_element(x.dtype, name)

    def cast(self, x: Any, element: Element) -> Any:
        return self._lax.convert_element_type(x, _jax_dtype(element))

    def reinterpret(self, x: Any, element: Element) -> Any:
        return x.view(_jax_dtype(element))

    def as_array(self, values: Any, element: Element, like: Any) -> Any:
        return self.namespace.asarray(values, _jax_dtype(element))

    def clip(self, x: Any, low: Any, high: Any) -> Any:
        bounds = (None if bound is None else x.dtype.type(bound) for bound in (low, high))
        return self.namespace.clip(x, *bounds)

    def to_device(self, x: Any, device: Any) -> Any:
        raise ValueError("device cannot be used with a traced or sharded array; use jax.device_put")

    def assign(self, out: Any, x: Any) -> Any:
        raise TypeError("out is a JAX array, which is immutable")

    def has_doubles(self) -> bool:
        return bool(sys.modules["jax"].config.jax_enable_x64)


_primitives = functools.cache(JaxPrimitives)
