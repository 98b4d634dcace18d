"""What an array function does, apart from its arrays, and the options that all of them share."""

from dataclasses import dataclass
from typing import Any, Protocol

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arithmetic import Arithmetic
from reaxis._arrays import Element
from reaxis._steps import DENSE, Step
from reaxis._symbols import Shape


class Operation(Protocol):
    """A rearrangement of elements. Its shapes count 4-bit elements where the data is packed.

    Where the request `joins`, each ``source`` and ``shape`` below is a list; where it `splits`,
    each result is.
    """

    def result_shape(self, source: Any, dtype: _core.DType) -> Any:
        """Check the source, a view, and return the shape of a result of type ``dtype``."""

    def run(self, source: Any, result: Any, options: _core.Options) -> None:
        """Move the data from one view to the other."""

    def adjoint(self, source: Any, dtype: _core.DType) -> "Operation | list[Step]":
        """Return what takes the result's gradient to the source's."""

    def steps(self, shape: Any, dtype: _core.DType) -> list[Step] | None:
        """Return how an array library makes a dense result; ``None`` if it has no words for it."""


@dataclass(slots=True)
class Request:
    """The options that all array functions share, as the caller gave them."""

    out: Any = None
    threads: int | None = None
    stream: Any = None
    dtype: Any = None
    device: Any = None
    bits: int | None = None
    arithmetic: Arithmetic | None = None
    # The element type that x must have, where a plan has fixed it.
    source_dtype: Element | None = None
    # The function that was called, for errors and the profiler.
    name: str = "permute"
    # The extents among its arguments that a tracer stands in for.
    symbols: Shape = ()
    # Whether x is a list of arrays, and whether the result is.
    joins: bool = False
    splits: bool = False
    # Whether items that pack several elements stay whole.
    whole_items: bool = False

    def named(self, x: Any) -> list[tuple[str, Any]]:
        """Return each array of ``x``, and how an error refers to it."""
        return [(f"x[{i}]", item) for i, item in enumerate(x)] if self.joins else [("x", x)]


class Permutation(_core.Permutation):
    """An order of axes as an operation; ``None`` reverses them."""

    __slots__ = ()

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Permutation":
        return Permutation(_core.inverse_axes(self.order(len(source.shape))))

    def steps(self, shape: Shape, dtype: _core.DType) -> list[Step]:
        return [("transpose", self._normalized(len(shape))), DENSE]

    def resolve(self, shape: Dims) -> _core.Rearrangement:
        """Return the same as a pattern that is applied to ``shape``."""
        sides = range(len(shape)), self._normalized(len(shape))
        pattern = "->".join(" ".join(f"a{axis}" for axis in side) for side in sides)
        return _core.Rearrangement(shape, pattern, ())

    def _normalized(self, rank: int) -> Dims:
        return _core.normalize_axes(self.order(rank), rank)
