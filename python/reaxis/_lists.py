"""A list of arrays as the input of an operation."""

from dataclasses import dataclass
from typing import Any, Protocol

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._operations import Operation, Request
from reaxis._steps import Step
from reaxis._symbols import Shape


class Stackable(Operation, Protocol):
    def resolve(self, shape: Dims) -> _core.Rearrangement:
        """Return the operation as a pattern that is applied to ``shape``."""


@dataclass(frozen=True, slots=True)
class Stack:
    """An operation on the array whose first axis runs over a list."""

    inner: Stackable

    def result_shape(self, source: list[_core.View], dtype: _core.DType) -> Any:
        shape, device = source[0].shape, source[0].device
        for index, item in enumerate(source):
            if item.shape != shape:
                raise ValueError(f"x[{index}] has shape {item.shape}, but x[0] has shape {shape}")
            if item.device != device:
                raise ValueError(f"x[{index}] is on {item.device}, but x[0] is on {device}")
        return self.inner.result_shape(_stacked(source), dtype)

    def run(self, source: list[_core.View], result: _core.View, options: _core.Options) -> None:
        _core.stack(source, result, self.inner.resolve(_stacked(source).shape), options)

    def adjoint(self, source: list[_core.View], dtype: _core.DType) -> Operation | list[Step]:
        """It gives the gradients as one array."""
        return self.inner.adjoint(_stacked(source), dtype)

    def steps(self, shape: list[Shape], dtype: _core.DType) -> list[Step]:
        return [("stack", None), *(self.inner.steps(stacked_shape(shape), dtype) or ())]


def stacked_shape(shape: Shape | list[Shape]) -> Shape:
    """Return the shape that an operation sees, given that of ``x`` or those of its arrays."""
    return (len(shape), *shape[0]) if isinstance(shape, list) else shape


def on_list(operation: Stackable, x: Any, request: Request) -> Operation:
    """Return the operation that suits ``x``, and note in the request whether that is a list."""
    request.joins = isinstance(x, list | tuple)
    return Stack(operation) if request.joins else operation


def _stacked(items: list[_core.View]) -> _core.View:
    first = items[0]
    return _core.View(0, (len(items), *first.shape), None, first.dtype, first.device)
