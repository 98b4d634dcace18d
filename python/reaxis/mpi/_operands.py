"""Arrays as the MPI functions take them: in host memory, and outside autograd."""

from typing import Any

from reaxis._arguments import as_int
from reaxis._backends import Library, Operand, library_of
from reaxis._elements import Element


def host_library(array: Any, name: str) -> Library:
    """Return the library of an array that can move between ranks."""
    library = library_of(array, name)
    library.check_untraced("reaxis.mpi")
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
    if (found := operand.element) != expected:
        raise TypeError(f"{name} has dtype {found.name}, but {owner} has dtype {expected.name}")


def as_budget(scratch_bytes: Any, default: int) -> int:
    """Return the most staging memory that a call may use."""
    if scratch_bytes is None:
        return default
    budget = as_int(scratch_bytes, "scratch_bytes")
    if budget < 1:
        raise ValueError(f"scratch_bytes must be positive, not {budget}")
    return budget
