"""The few functions of an array library in which every operation can be said."""

from abc import ABC, abstractmethod
from typing import Any

from reaxis._elements import Element

# As the core's `PadMode`.
_PAD_MODES = "constant", "edge", "reflect", "symmetric", "wrap"


class Primitives(ABC):
    """Extents may be symbols. The core's `Step::Verb` names some of these."""

    # The module with ``isnan``, ``round``, ``stack`` and ``where``, as NumPy has them.
    namespace: Any
    # As NumPy's ``reshape``, ``transpose``, ``broadcast_to``, ``stack`` and ``sum``.
    reshape: Any
    transpose: Any
    broadcast: Any
    stack: Any
    sum: Any
    # Returns a row-major copy that shares no memory, if the library has such a notion.
    dense: Any

    @abstractmethod
    def pad(self, x: Any, before: Any, after: Any) -> Any:
        """Add this many zeros before and after each axis."""

    @abstractmethod
    def slice(self, x: Any, starts: Any, lengths: Any) -> Any:
        """Keep a stretch of each axis."""

    @abstractmethod
    def take(self, x: Any, table: Any) -> Any:
        """Index a vector by a NumPy array."""

    @abstractmethod
    def concatenate(self, arrays: Any, axis: tuple[int]) -> Any:
        """Return a dense array."""

    @abstractmethod
    def split(self, x: Any, lengths: Any, axis: tuple[int]) -> list[Any]:
        """Return dense parts."""

    def reshape_each(self, arrays: Any, *shapes: Any) -> list[Any]:
        return [self.reshape(array, shape) for array, shape in zip(arrays, shapes, strict=True)]

    def flip(self, x: Any, axes: Any) -> Any:
        return self.namespace.flip(x, axes)

    def roll(self, x: Any, shifts: Any, axes: Any) -> Any:
        return self.namespace.roll(x, shifts, axes)

    def extend(self, x: Any, before: Any, after: Any, mode: tuple[int]) -> Any:
        """Add borders that repeat positions."""
        for axis, widths in enumerate(zip(before, after, strict=True)):
            if any(type(width) is not int or width for width in widths):
                x = self.select(x, axis, self.origins(x.shape[axis], *widths, *mode, like=x))
        return x

    def origins(self, extent: Any, before: Any, after: Any, mode: int, like: Any) -> Any:
        """Return the position of the source that each position of an extended axis has."""
        positions, name = self.arange(before + extent + after, like) - before, _PAD_MODES[mode]
        if name == "wrap":
            return positions % extent
        if name != "edge":
            # A reflection of one position would have a period of 0. The extent may be a symbol.
            is_whole = int(name == "symmetric")
            period = self.clip(0 * positions + 2 * (extent - 1 + is_whole), 1, None)
            positions = positions % period
            positions = self.namespace.minimum(positions, period - is_whole - positions)
        return self.namespace.minimum(self.clip(positions, 0, None), 0 * positions + extent - 1)

    @abstractmethod
    def arange(self, count: Any, like: Any) -> Any:
        """Return that many positions, in a form that can be combined with ``like``."""

    @abstractmethod
    def select(self, x: Any, axis: int, positions: Any) -> Any:
        """Take these positions of an axis."""

    @abstractmethod
    def element_of(self, x: Any, name: str) -> Element:
        """Check that ``x`` is an ordinary dense array, and return its element type."""

    @abstractmethod
    def cast(self, x: Any, element: Element) -> Any:
        """By the library's own rule."""

    @abstractmethod
    def reinterpret(self, x: Any, element: Element) -> Any:
        """Take the bytes along the last axis as another type."""

    @abstractmethod
    def as_array(self, values: Any, element: Element, like: Any) -> Any:
        """Return numbers or an array in a form that can be combined with ``like``."""

    @abstractmethod
    def clip(self, x: Any, low: Any, high: Any) -> Any:
        """The type may widen."""

    def conj(self, x: Any) -> Any:
        return self.dense(x.conj())

    @abstractmethod
    def to_device(self, x: Any, device: Any) -> Any: ...

    @abstractmethod
    def assign(self, out: Any, x: Any) -> Any:
        """Return ``out``, with the values of ``x``."""

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        """Between arrays of any one type."""
        return self.namespace.where(condition, chosen, other)

    def has_doubles(self) -> bool:
        return True
