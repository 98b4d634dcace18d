"""Arrays as the MPI functions take them: in host memory, and outside autograd."""

from typing import Any

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_dims
from reaxis._arrays import CPU, Element, Library, Operand, library_of


def host_library(array: Any, name: str) -> Library:
    """Return the library of an array that can move between ranks."""
    library = library_of(array, name)
    device = library.device_of(array)
    if not device.is_cpu:
        raise ValueError(
            f"{name} is on {device}, but only host memory can move between ranks; "
            "copy it to the CPU first"
        )
    if library.tracks_gradient(array):
        raise ValueError(f"{name} requires grad, but gradients do not cross ranks; detach it")
    return library


def read(array: Any, name: str) -> Operand:
    """Borrow an array that will be read."""
    return host_library(array, name).read(array, name, 0)


def write(array: Any, name: str) -> Operand:
    """Borrow an array that will be written."""
    library = host_library(array, name)
    operand = library.write(array, name, 0)
    library.note_written(array)  # other ranks may write it at any time from now on
    return operand


def check_element(operand: Operand, name: str, expected: Element, owner: str) -> None:
    """Compare element types by name, since the core sees only the size of many."""
    if operand.element != expected:
        raise TypeError(f"{name} has dtype {operand.element}, but {owner} has dtype {expected}")


def describe(shape: Dims, strides: DimsLike | None, element: Element, name: str) -> _core.View:
    """Return a view without memory. ``name`` is how an error refers to the strides."""
    steps = None if strides is None else as_dims(strides, name)
    return _core.View(0, shape, steps, element.core, CPU)
