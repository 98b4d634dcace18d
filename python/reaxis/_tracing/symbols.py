"""Numbers that a tracer stands in for. Asking for their values would tie the trace to them."""

import importlib
import operator
import re
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims, as_int
from reaxis._backends import library_of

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
        and (
            isinstance(value, jax.core.Tracer)
            or importlib.import_module("jax.export").is_symbolic_dim(value)
        )
    )


def as_extent(value: Any, name: str) -> Any:
    """Return an ``int``, or a symbol for an extent as it is."""
    torch = sys.modules.get("torch")
    # Only torch.jit.trace gives extents as arrays.
    is_data = hasattr(value, "ndim") and not (torch is not None and torch.jit.is_tracing())
    if is_data or isinstance(value, getattr(torch, "SymFloat", ())) or not is_symbol(value):
        return as_int(value, name)
    return value


def is_extent(value: Any) -> bool:
    """Return whether this is an integer, or a symbol for one."""
    if getattr(value, "ndim", 0) != 0 or re.search(
        "float|complex|bool", str(getattr(value, "dtype", ""))
    ):
        return False
    try:
        as_extent(value, "value")
    except TypeError:
        return False
    return True


def as_numbers(value: Any, name: str, may_be_traced: bool) -> tuple[Any, bool]:
    """Return an array as Python's numbers and anything else as it is, and whether it was traced.

    What is traced gives numbers of the same kind and shape, on which the options can be checked.
    """
    if hasattr(value, "requires_grad") and library_of(value, name).tracks_gradient(value):
        raise ValueError(f"{name} requires grad, but counts as a constant here; detach it")
    if not is_symbol(value):
        return value.tolist() if hasattr(value, "tolist") else value, False
    if may_be_traced:
        number = 2j if "complex" in str(getattr(value, "dtype", "")) else 2.0
        return np.full(examples(getattr(value, "shape", ())), number).tolist(), True
    if hasattr(value, "tolist"):
        raise TypeError(f"{name} is a traced array; only alpha, scale and offset as a whole can be")
    return float(value), False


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
