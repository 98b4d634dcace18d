"""Decides who runs an operation: reaxis on the arrays' memory, or their own library."""

from typing import Any

from reaxis import _autograd, _direct, _lowering
from reaxis._arrays import Library, library_of
from reaxis._operations import Operation, Request


def apply(operation: Operation, x: Any, request: Request) -> Any:
    """Return ``request.out``, or a new array of ``x``'s kind, that holds the result."""
    arrays = x if request.joins else (x,)
    library = _library_of_all(x) if request.joins else library_of(x, "x")
    tracked = any(map(library.tracks_gradient, arrays))
    is_opaque = any(map(library.is_opaque, arrays))
    if (out := request.out) is not None:
        out_library = library_of(out, "out")
        if tracked or out_library.tracks_gradient(out):
            raise ValueError(
                "out cannot be used where x or out requires grad; leave it out, or detach"
            )
        if not is_opaque and out_library.is_opaque(out):
            if out_library is not library:
                x, library = _lowering.adopt(x, library, out_library, request), out_library
            is_opaque = True
    if tracked:
        _autograd.check_has_derivative(request)
    if is_opaque or request.symbols or (request.arithmetic and request.arithmetic.traced):
        return _lowering.run(operation, x, library, request)
    with library.profiled(request.name):
        if tracked:
            return _autograd.run(operation, x, library, request, apply)
        return _direct.run(operation, x, library, request)


def _library_of_all(x: Any) -> Library:
    if not x:
        raise ValueError("x is an empty list, which has no shape or dtype")
    first = library_of(x[0], "x[0]")
    for index, array in enumerate(x):
        if type(array) is not type(x[0]) and library_of(array, f"x[{index}]") is not first:
            raise TypeError(
                f"x[{index}] is a {type(x[index]).__name__} and x[0] a {type(x[0]).__name__}, "
                "but the arrays of a list must be of one library"
            )
    return first
