"""Numbers that a tracer stands in for. Asking for their values would tie the trace to them."""

import operator
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

from reaxis import _core
from reaxis._arguments import Dims, as_dims, as_int

# Extents that may be symbols. They can be added, multiplied and divided, but not compared.
Shape: TypeAlias = tuple[Any, ...]


def is_symbol(value: Any) -> bool:
    """Return whether this is a traced number, or a traced array of them."""
    if value is None or type(value) in (int, float):
        return False
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and isinstance(value, torch.Tensor):
        return bool(value.is_meta or _core.torch_is_tracing())
    if isinstance(value, (getattr(torch, "SymInt", ()), getattr(torch, "SymFloat", ()))):
        return True
    return (
        jax is not None
        and type(value).__module__.startswith("jax")
        and (isinstance(value, jax.core.Tracer) or jax.export.is_symbolic_dim(value))
    )


def as_extent(value: Any, name: str) -> Any:
    """Return an ``int``, or a symbol for an extent as it is."""
    torch = sys.modules.get("torch")
    # Only torch.jit.trace gives extents as arrays.
    is_data = hasattr(value, "ndim") and not (torch is not None and torch.jit.is_tracing())
    if is_data or isinstance(value, getattr(torch, "SymFloat", ())) or not is_symbol(value):
        return as_int(value, name)
    return value


def as_shape(values: Any, name: str) -> Shape:
    """Return a shape as a tuple of `as_extent`."""
    if _core.try_dims(values) is None and isinstance(values, tuple | list):
        values = tuple(as_extent(value, f"each entry of {name}") for value in values)
        as_dims(examples(values), name)
        return values  # type: ignore[no-any-return]
    return as_dims(values, name)


def symbols_in(extents: Iterable[Any]) -> Shape:
    """Return those that are not plain integers."""
    return tuple(extent for extent in extents if type(extent) is not int)


def example(extent: Any) -> int | None:
    """Return the value that an extent has in this call, if the tracer knows one."""
    if type(extent) is int:
        return extent
    if hasattr(extent, "ndim"):
        return operator.index(extent) if extent.ndim == 0 else None
    return getattr(getattr(extent, "node", None), "hint", None)


def examples(extents: Iterable[Any]) -> Dims:
    """Return the `example` of each, with 1 where there is none."""
    return tuple(1 if (known := example(extent)) is None else known for extent in extents)


def have_examples(extents: Iterable[Any]) -> bool:
    """Return whether `examples` gives true values, and so can be checked."""
    return all(example(extent) is not None for extent in extents)
