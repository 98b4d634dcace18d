"""Gradients for PyTorch's eager mode. Every operation is affine, so each is another operation."""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from reaxis import _checks, _core, _direct, _lowering
from reaxis._arguments import as_threads
from reaxis._arrays import Library, as_element, describe
from reaxis._operations import Operation, Permutation, Request
from reaxis._steps import DENSE

Apply: TypeAlias = Callable[[Operation, Any, Request], Any]

# A node of the graph that is written in Python costs as much as PyTorch takes to move this.
MIN_BYTES_FOR_OWN_NODE = 256 << 10


def check_has_derivative(request: Request) -> None:
    """Refuse a cast that would drop the gradient."""
    if request.dtype is not None and (name := as_element(request.dtype).name).startswith(
        ("int", "uint", "bool")
    ):
        raise TypeError(f"x requires grad, but a cast to torch.{name} has none; detach x")


def run(operation: Operation, x: Any, library: Library, request: Request, apply: Apply) -> Any:
    """Run an operation on tracked tensors. ``apply`` will run its adjoint."""
    arrays = x if request.joins else (x,)
    if _is_small_move(arrays, request):
        result = _leave_to_pytorch(operation, x, library, request)
        if result is not None:
            return result
    result = _function().apply(_Call(operation, library, request, apply), *arrays)
    return list(result) if request.splits else result


def _is_small_move(arrays: Any, request: Request) -> bool:
    first = arrays[0]
    return (
        request.arithmetic is request.device is request.stream is request.bits is None
        and (request.dtype is None or as_element(request.dtype) == as_element(first.dtype))
        and all(array.is_cpu and array.dtype == first.dtype for array in arrays)
        and sum(array.numel() for array in arrays) * first.itemsize < MIN_BYTES_FOR_OWN_NODE
    )


def _leave_to_pytorch(operation: Operation, x: Any, library: Library, request: Request) -> Any:
    """Return ``None`` unless PyTorch's own operations make a small result."""
    as_threads(request.threads)
    sources = [library.read(array, name, 0) for name, array in request.named(x)]
    types = _checks.settle_types([source.element for source in sources], request)
    source = _checks.moved_source([source.view for source in sources], types, request)
    shapes = _checks.result_shapes(operation, source, types, request)
    if sum(map(math.prod, shapes)) * types.result.itemsize >= MIN_BYTES_FOR_OWN_NODE:
        return None
    if request.source_dtype is not None:
        _direct.run(operation, x.detach(), library, request)  # where a plan checks the strides
    steps = operation.steps(
        [s.shape for s in source] if request.joins else source.shape, types.moved
    )
    if steps is None or types.is_packed:
        return None
    words = library.vocabulary()
    if request.splits:
        parts = _lowering.follow(words, steps, x)
        return [_copy_node()(part) for part in parts]
    calls = [(getattr(words, name), argument) for name, argument in steps]
    calls = [*calls[: -1 if steps[-1] is DENSE else None], (_copy_node(), None)]
    result = x
    for function, argument in calls:
        result = function(result) if argument is None else function(result, argument)
    _core.teach_calls(tuple(calls), x, result)
    return result


def _as_dense(gradient: Any) -> Any:
    return gradient.to_dense() if gradient.is_sparse else gradient


@functools.cache
def _copy_node() -> Any:
    """A copy that makes its gradient dense: PyTorch's views cannot take a sparse one."""
    torch = sys.modules["torch"]

    class Copy(torch.autograd.Function):  # type: ignore[name-defined, misc]
        @staticmethod
        def forward(context: Any, x: Any) -> Any:
            return x.clone(memory_format=torch.contiguous_format)

        @staticmethod
        def backward(context: Any, gradient: Any) -> Any:
            return _as_dense(gradient)

    # Without the part that serves transforms, under which this never runs.
    return super(torch.autograd.Function, Copy).apply


@dataclass(slots=True)
class _Call:
    operation: Operation
    library: Library
    request: Request
    apply: Apply

    def pull_back(self, gradients: list[Any], sources: list[tuple[Any, Any, Any]]) -> Any:
        """Return the gradient of each source, of which the shape, dtype and device are given."""
        forward = self.request
        views = [describe(shape, as_element(dtype)) for shape, dtype, _ in sources]
        source = views if forward.joins else views[0]
        adjoint = self.operation.adjoint(source, as_element(gradients[0].dtype).core)
        _, dtype, device = sources[0]
        gradient = gradients if forward.splits else gradients[0]
        request = Request(
            threads=forward.threads,
            # Autograd itself gives each of several types its own.
            dtype=dtype if all(other == dtype for _, other, _ in sources) else None,
            device=None if device == gradients[0].device else device,
            name=f"{forward.name}_backward",
            joins=forward.splits,
            splits=forward.joins and forward.whole_items,
            whole_items=forward.whole_items,
        )
        if forward.arithmetic is not None:
            shape = [view.shape for view in views] if forward.joins else views[0].shape
            request.arithmetic = forward.arithmetic.adjoint(shape)
        in_steps = isinstance(adjoint, list)
        # A scale runs along an axis of the gradient, which the adjoint may split or merge.
        if in_steps or (request.arithmetic and request.arithmetic.channel_axis is not None):
            if request.arithmetic or request.device:
                unmoved = Permutation(tuple(range(gradients[0].ndim)))
                gradient = self.apply(unmoved, gradient, request)
            request = replace(request, arithmetic=None)
        if isinstance(adjoint, list):
            gradient = _lowering.follow(self.library.vocabulary(), adjoint, gradient)
        else:
            gradient = self.apply(adjoint, gradient, request)
        if request.splits:
            return gradient
        return gradient.unbind() if forward.joins else [gradient]


@functools.cache
def _function() -> Any:
    class Rearrangement(sys.modules["torch"].autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, call: _Call, *arrays: Any) -> Any:
            context.call = call
            context.sources = [(tuple(x.shape), x.dtype, x.device) for x in arrays]
            x = arrays if call.request.joins else arrays[0]
            result = _direct.run(call.operation, x, call.library, call.request)
            return tuple(result) if call.request.splits else result

        @staticmethod
        def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
            return None, *context.call.pull_back(list(map(_as_dense, gradients)), context.sources)

    return Rearrangement
