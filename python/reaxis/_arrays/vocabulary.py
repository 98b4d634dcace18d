"""The few functions of an array library in which every operation can be said."""

from abc import ABC, abstractmethod
from typing import Any

from reaxis._arrays.elements import Element


class Vocabulary(ABC):
    """Extents may be symbols. The functions that steps name take an array and at most one more."""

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
    def pad(self, x: Any, zeros: Any) -> Any:
        """Add this many zeros at the end of each axis."""

    @abstractmethod
    def crop(self, x: Any, shape: Any) -> Any:
        """Keep the start of each axis."""

    @abstractmethod
    def take(self, x: Any, table: Any) -> Any:
        """Index a vector by a NumPy array."""

    @abstractmethod
    def concatenate(self, arrays: Any, axis: int) -> Any:
        """Return a dense array."""

    @abstractmethod
    def split(self, x: Any, lengths_and_axis: tuple[Any, int]) -> list[Any]:
        """Return dense parts."""

    def reshape_each(self, arrays: Any, shapes: Any) -> list[Any]:
        return [self.reshape(array, shape) for array, shape in zip(arrays, shapes, strict=True)]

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

    @abstractmethod
    def conj(self, x: Any) -> Any: ...

    @abstractmethod
    def to_device(self, x: Any, device: Any) -> Any: ...

    @abstractmethod
    def assign(self, out: Any, x: Any) -> Any:
        """Return ``out``, with the values of ``x``."""

    def has_doubles(self) -> bool:
        return True
