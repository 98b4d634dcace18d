"""Derivatives for PyTorch. Every operation is affine, so each is another operation."""

import functools
import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from reaxis import _apply
from reaxis._arithmetic import Arithmetic
from reaxis._arrays import as_element, library_of

if TYPE_CHECKING:
    from reaxis._apply import Operation, Request


@dataclass(slots=True)
class _Call:
    """An object rather than a list, which ``torch.func`` would copy."""

    operation: "Operation"
    request: "Request"
    adjoint: "Operation | None" = None


def _linear_part(arithmetic: Arithmetic | None) -> Arithmetic | None:
    if arithmetic is None:
        return None
    axis = arithmetic.channel_axis if len(arithmetic.scale) > 1 else None
    return replace(arithmetic, offset=(), channel_axis=axis)


def _pull_back(gradient: Any, adjoint: "Operation", request: "Request") -> Any:
    """Return the source's gradient. ``request`` has the forward arithmetic."""
    linear = _linear_part(request.arithmetic)
    if linear is not None and not linear.conj:
        linear = replace(linear, alpha=linear.alpha.conjugate())
    request = replace(request, arithmetic=linear)
    if linear is not None and linear.channel_axis is not None:
        # The scale runs along an axis of the gradient, which the adjoint may split or merge.
        from reaxis._permute import Permutation  # which imports this module

        unmoved = Permutation(tuple(range(gradient.ndim)))
        gradient = apply_tracked(unmoved, gradient, replace(request, device=None))
        request = replace(request, arithmetic=None)
    return apply_tracked(adjoint, gradient, request)


@functools.cache
def _function() -> Any:
    torch = sys.modules["torch"]

    class Rearrangement(torch.autograd.Function):  # type: ignore[name-defined, misc]
        @staticmethod
        def forward(x: Any, call: _Call) -> Any:
            x = x.detach()
            result = _apply.apply(call.operation, x, call.request)
            source = library_of(x, "x").read(x, "x", 0).view
            call.adjoint = call.operation.adjoint(source, as_element(result.dtype).core)
            return result

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Any) -> None:
            x, context.call = inputs
            context.dtype, context.device = x.dtype, x.device
            if not (output.is_floating_point() or output.is_complex()):
                raise TypeError(f"x requires grad, but a cast to {output.dtype} has none; detach x")

        @staticmethod
        def backward(context: Any, gradient: Any) -> tuple[Any, None]:
            request = replace(
                context.call.request,
                stream=None,
                dtype=context.dtype,
                device=context.device,
                source_dtype=None,
            )
            return _pull_back(gradient.to_dense(), context.call.adjoint, request), None

        @staticmethod
        def jvp(context: Any, tangent: Any, *_: Any) -> Any:
            request = context.call.request
            request = replace(request, arithmetic=_linear_part(request.arithmetic))
            return apply_tracked(context.call.operation, tangent, request)

    return Rearrangement


def apply_tracked(operation: "Operation", x: Any, request: "Request") -> Any:
    """Apply an operation to a tensor whose derivatives may be tracked."""
    return _function().apply(x, _Call(operation, request))
