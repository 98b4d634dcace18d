"""Subclasses of NumPy's and CuPy's arrays, which may mean more than their bytes: a unit, a mask."""

import sys

# What a subclass overrides to carry its meaning through a transpose, a copy or an assignment.
_HOOKS = frozenset(
    {
        "__array_finalize__",
        "__array_function__",
        "__array_ufunc__",
        "__getitem__",
        "__setitem__",
        "copy",
        "transpose",
    }
)


def check_subclass(kind: type, name: str) -> None:
    """Refuse a class that moving its bytes would not do justice to."""
    if issubclass(kind, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(
            f"{name} is a masked array ({kind.__name__}); pass its .data and .mask separately"
        )
    if any(_HOOKS.intersection(vars(base)) for base in kind.__mro__ if not _is_stock(base)):
        raise TypeError(
            f"{name} is a {kind.__name__}, a subclass that may mean more than its bytes, such as a "
            f"unit; if it does not, pass asarray({name})"
        )


def is_kept(kind: type) -> bool:
    """Return whether results have this class. A memmap, matrix or recarray gives a plain array."""
    stock = [base.__name__ for base in kind.__mro__ if _is_stock(base)]
    return not _is_stock(kind) and stock == ["ndarray"]


def _is_stock(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("numpy", "cupy")
