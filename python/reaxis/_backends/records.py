"""Records with gaps. In ``full[["a", "c"]]``, the gap is where ``full`` keeps its field b."""

import functools
from typing import Any, TypeAlias

import numpy as np

# Runs of an item's bytes, each from its first to past its last.
Spans: TypeAlias = tuple[tuple[int, int], ...]


def field_spans(dtype: np.dtype[Any]) -> Spans | None:
    """Return the bytes of an item that its fields cover, or ``None`` if it has no gaps."""
    if dtype.names is None or dtype.kind != "V":
        return None
    spans = _covered(dtype)
    return None if sum(end - first for first, end in spans) == dtype.itemsize else spans


def gaps_are_padding(array: Any) -> bool:
    """Return whether the gaps in an array's records are known to hold nothing."""
    dtype, owner = array.dtype, array
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
        if getattr(getattr(owner, "dtype", None), "names", None) and owner.dtype != dtype:
            return False
    # Over raw bytes or a file, a dtype may describe only some of each record.
    is_whole_record = isinstance(owner, np.ndarray) and owner.dtype == dtype
    return is_whole_record or bool(dtype == _as_c_struct(dtype))


@functools.lru_cache(maxsize=256)
def _covered(dtype: np.dtype[Any]) -> Spans:
    if dtype.subdtype is not None and field_spans(item := dtype.subdtype[0]) is not None:
        parts = [(item, offset) for offset in range(0, dtype.itemsize, item.itemsize)]
    elif dtype.fields is not None and dtype.kind == "V":
        parts = [(field[0], field[1]) for field in dtype.fields.values()]
    else:
        return ((0, dtype.itemsize),) if dtype.itemsize else ()
    merged: list[tuple[int, int]] = []
    for first, end in sorted((at + a, at + b) for part, at in parts for a, b in _covered(part)):
        if merged and first <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((first, end))
    return tuple(merged)


def _as_c_struct(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.subdtype is not None:
        return np.dtype((_as_c_struct(dtype.subdtype[0]), dtype.subdtype[1]))
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _as_c_struct(dtype[name])) for name in dtype.names], align=True)
