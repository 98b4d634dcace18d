"""Operations in JAX's words."""

import sys
from typing import Any

from reaxis._backends.primitives import Primitives
from reaxis._elements import Element, name_of, numpy_element


def check_is_array(array: Any) -> None:
    """Refuse what is a ``jax.Array`` and yet has no elements to move."""
    if name_of(getattr(array, "dtype", None)).startswith("key<"):
        raise TypeError("a JAX array of random keys is opaque; use jax.random.key_data")
    is_traced = isinstance(array, sys.modules["jax"].core.Tracer)
    if not is_traced and hasattr(array, "is_deleted") and array.is_deleted():
        raise ValueError("a JAX array that was deleted, or donated, has no memory")


def jax_dtype(element: Element) -> Any:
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
        check_is_array(x)
        return numpy_element(x.dtype, name)

    def cast(self, x: Any, element: Element) -> Any:
        return self._lax.convert_element_type(x, jax_dtype(element))

    def reinterpret(self, x: Any, element: Element) -> Any:
        return x.view(jax_dtype(element))

    def as_array(self, values: Any, element: Element, like: Any) -> Any:
        return self.namespace.asarray(values, jax_dtype(element))

    def clip(self, x: Any, low: Any, high: Any) -> Any:
        bounds = (None if bound is None else x.dtype.type(bound) for bound in (low, high))
        return self.namespace.clip(x, *bounds)

    def conj(self, x: Any) -> Any:
        return x.conj()

    def to_device(self, x: Any, device: Any) -> Any:
        raise ValueError("device cannot be used with a traced or sharded array; use jax.device_put")

    def assign(self, out: Any, x: Any) -> Any:
        raise TypeError("out is a JAX array, which is immutable")

    def has_doubles(self) -> bool:
        return bool(sys.modules["jax"].config.jax_enable_x64)
