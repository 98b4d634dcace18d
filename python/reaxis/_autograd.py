"""Derivatives for PyTorch. Every operation is linear, so each is another operation."""

import functools
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from reaxis import _apply
from reaxis._arrays import as_element, library_of

if TYPE_CHECKING:
    from reaxis._apply import Operation, Request


@functools.cache
def _function() -> Any:
    torch = sys.modules["torch"]

    class Rearrangement(torch.autograd.Function):  # type: ignore[name-defined, misc]
        @staticmethod
        def forward(x: Any, operation: "Operation", request: "Request", adjoints: list[Any]) -> Any:
            x = x.detach()
            result = _apply.apply(operation, x, request)
            source = library_of(x, "x").read(x, "x", 0).view
            adjoints.append(operation.adjoint(source, as_element(result.dtype).core))
            return result

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Any) -> None:
            x, context.operation, context.request, context.adjoints = inputs
            context.dtype, context.device = x.dtype, x.device

        @staticmethod
        def backward(context: Any, gradient: Any) -> tuple[Any, None, None, None]:
            request = replace(
                context.request,
                stream=None,
                dtype=context.dtype,
                device=context.device,
                source_dtype=None,
            )
            return _apply.apply(context.adjoints[0], gradient, request), None, None, None

        @staticmethod
        def jvp(context: Any, tangent: Any, *_: Any) -> Any:
            return _apply.apply(context.operation, tangent, context.request)

    return Rearrangement


def apply_tracked(operation: "Operation", x: Any, request: "Request") -> Any:
    """Apply an operation to a tensor whose derivatives are tracked."""
    if request.arithmetic is not None:
        raise ValueError("arithmetic has no gradient; detach x")
    return _function().apply(x, operation, request, [])
