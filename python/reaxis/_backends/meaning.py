"""What an array's memory means beyond its elements: a unit or a mask, other fields, or a file."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

_MAPPINGS = Path("/proc/self/maps")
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


def gaps_are_padding(array: Any) -> bool:
    """Return whether the gaps in an array's records are known to hold nothing.

    In ``full[["a", "c"]]``, the gap is where ``full`` keeps its field b.
    """
    dtype, owner = array.dtype, array
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
        if getattr(getattr(owner, "dtype", None), "names", None) and owner.dtype != dtype:
            return False
    # Over raw bytes or a file, a dtype may describe only some of each record.
    is_whole_record = isinstance(owner, np.ndarray) and owner.dtype == dtype
    return is_whole_record or bool(dtype == _as_c_struct(dtype))


def _as_c_struct(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.subdtype is not None:
        return np.dtype((_as_c_struct(dtype.subdtype[0]), dtype.subdtype[1]))
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _as_c_struct(dtype[name])) for name in dtype.names], align=True)


def _mapped_file(array: Any, address: int) -> str | None:
    if not _MAPPINGS.exists():
        return str(array.filename) if getattr(array, "mode", None) in ("r+", "w+") else None
    with _MAPPINGS.open(errors="surrogateescape") as mappings:
        for mapping in mappings:
            addresses, access, *rest = mapping.rstrip("\n").split(maxsplit=5)
            if address < int(addresses.partition("-")[2], 16):
                path = "".join(rest[3:])
                # Memory that processes share has a name in /dev, or one that is deleted.
                lasts = path.startswith("/") and not path.startswith(("/dev/shm/", "/dev/zero"))
                return path if access[3] == "s" and lasts and Path(path).exists() else None
    return None


def check_is_no_file(array: Any, address: int) -> None:
    """Refuse memory whose writes go to a file."""
    if (path := _mapped_file(array, address)) is not None:
        raise ValueError(
            f"x is mapped from {path}, which a kill would leave half permuted; "
            "reaxis.files.permute replaces a file in one step, and allow_mapped=True takes the risk"
        )
