"""What reaxis needs from an array library."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_dims
from reaxis._backends.devices import CPU
from reaxis._backends.meaning import gaps_are_padding
from reaxis._backends.primitives import Primitives
from reaxis._elements import Element

# An array, and the shape, strides and offset of some of its memory, in elements.
Matrices: TypeAlias = tuple[Any, Dims, Dims, int]


@dataclass(slots=True)
class Operand:
    """An array's memory. ``owner`` keeps it alive."""

    view: _core.View
    element: Element
    owner: Any

    @staticmethod
    def of(array: Any, element: Element) -> "Operand":
        """Return that of a NumPy array."""
        return Operand(_core.numpy_view(array, element.core), element, array)


def describe(
    shape: Dims,
    element: Element,
    strides: DimsLike | None = None,
    name: str = "strides",
    device: _core.Device = CPU,
) -> _core.View:
    """Return a view without memory. ``name`` is how an error refers to the strides."""
    steps = None if strides is None else as_dims(strides, name)
    if steps is not None and len(steps) != len(shape):
        raise ValueError(f"{name} is {steps}, but the rank is {len(shape)}")
    return _core.View(0, shape, steps, element.core, device)


class Library(ABC):
    """One kind of array. Streams are ``cudaStream_t`` values, with 0 for the default one.

    Every entry point borrows through `read`, `write` or `write_fields`. They alone decide whether
    an object's memory is what it seems, and may be written.
    """

    @abstractmethod
    def device_of(self, array: Any) -> _core.Device:
        """Return where the array lives."""

    @abstractmethod
    def read(self, array: Any, name: str, stream: int) -> Operand:
        """Borrow an array that work on ``stream`` will read."""

    @abstractmethod
    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        """Borrow an array that work on ``stream`` will write, but for any gaps in its records."""

    def write(self, array: Any, name: str, stream: int) -> Operand:
        """Borrow an array whose items work on ``stream`` will write whole."""
        operand = self.write_fields(array, name, stream)
        if operand.element.spans is not None and not gaps_are_padding(operand.owner):
            raise ValueError(
                f"{name} has records with gaps, which may hold other fields that would be "
                "overwritten; pass all the fields, or one at a time"
            )
        return operand

    @abstractmethod
    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        """Allocate a dense result."""

    def note_written(self, array: Any) -> None:  # noqa: B027 (most have nothing to do)
        """Tell the library that an array from `write` has changed."""

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        """Return what the caller gets for an operand from `empty`, once the work is queued."""
        return result.owner

    def with_shape(self, array: Any, operand: Operand, shape: Dims) -> Any:
        """Return the memory of a CPU array that fills it, from `write`, as a row-major array."""
        # The very memory that was borrowed: a second export may be a copy, or read-only.
        interface = {
            "version": 3,
            "data": (operand.view.address, False),
            "shape": shape,
            "typestr": f"|V{operand.element.itemsize}",
        }
        holder = SimpleNamespace(__array_interface__=interface, owner=operand.owner)
        return np.asarray(holder).view(operand.element.numpy_dtype())

    def multiply(self, a: Matrices, b: Matrices, out: Matrices) -> None:
        """Write the products of two rows of matrices, on the current stream."""
        raise TypeError("reaxis cannot use this library's matrix product")

    def current_stream(self, device: _core.Device) -> int:
        """Return the stream on which the library queues its own work for a GPU."""
        return 0

    def tracks_gradient(self, array: Any) -> bool:
        """Return whether derivatives must flow through an operation on this array."""
        return False

    def is_opaque(self, array: Any) -> bool:
        """Return whether only the library's own functions may work on this array, or can."""
        return False

    def check_untraced(self, action: str) -> None:  # noqa: B027 (most have no hidden tracer)
        """Refuse an action that only reaxis can do, if a tracer would miss it."""

    def primitives(self) -> Primitives:
        """Return the functions for an array that `is_opaque`."""
        raise TypeError("another argument is traced, so x must be an array of the same library")

    def profiled(self, name: str) -> AbstractContextManager[Any] | None:
        """Return a context in which work shows in the library's profiler, if that is on."""
        return None
