"""Joins a function's declaration to its body in C++."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from reaxis import _core
from reaxis._tracing import dynamo

Function = TypeVar("Function", bound=Callable[..., Any])


def native(declaration: Function) -> Function:
    """Return the binding's function of this name, with this signature and documentation."""
    return cast(Function, functools.update_wrapper(_core.array_function(declaration), declaration))


def traceable(declaration: Function) -> Function:
    """As `native`, for a function that ``torch.compile`` may put into its graph."""
    return dynamo.in_graph(native(declaration))
