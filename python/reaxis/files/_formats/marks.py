"""The values that stand for missing elements, and the packing, through a cast or a join."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

import reaxis
from reaxis.files._errors import quote
from reaxis.files._tensors.metadata import MARKS, Metadata
from reaxis.files._tensors.stored import Tensor

_NUMBERS = "biufc"
# The copies that a check makes are outside the budget, and should stay in the cache.
_ELEMENTS_PER_CHECK = 1 << 16


def _cast(values: Any, before: np.dtype[Any], after: np.dtype[Any]) -> tuple[Any, bool]:
    """Return values as the elements that hold them will be, and whether the type holds them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        old = np.array(values).astype(before)
    new = reaxis.permute(old.reshape(-1), (0,), dtype=after).reshape(old.shape)
    if after.kind in "iu":
        limits = np.iinfo(after)
        return new[()], all(
            limits.min - 1 < x.real < limits.max + 1 for x in old.reshape(-1).tolist()
        )
    return new[()], bool((np.isfinite(new) == np.isfinite(old)).all())


def _gaps(values: Any, metadata: Metadata) -> Any:
    is_gap = np.isnan(values) if values.dtype.kind in "fc" else np.zeros(values.shape, bool)
    for name in MARKS:
        marks = np.ravel(metadata.attributes.get(name, ()))
        for mark in marks if marks.dtype.kind in "iuf" else ():
            is_gap |= values == mark
    return is_gap


def count_changed_gaps(values: Any, before: Metadata, after: Metadata) -> int:
    """Return how many elements are gaps on only one side of a cast."""
    count, flat = 0, values.reshape(-1)
    for start in range(0, flat.size, _ELEMENTS_PER_CHECK):
        old = flat[start : start + _ELEMENTS_PER_CHECK]
        differs = _gaps(old, before)
        if after.dtype.kind in _NUMBERS:
            differs ^= _gaps(reaxis.permute(old, (0,), dtype=after.dtype, threads=1), after)
        count += int(np.count_nonzero(differs))
    return count


def cast_marks(metadata: Metadata, after: np.dtype[Any], *, allow_overflow: bool) -> None:
    """Give an array's marks its new type. One that the type cannot hold would mark real values."""
    before = metadata.dtype
    if str(metadata.attributes.get("_Unsigned", "")).lower() in ("true", "false"):
        raise ValueError(
            "its attribute '_Unsigned' gives its bits another meaning than a cast does"
        )
    is_number = all(dtype.kind in _NUMBERS for dtype in (before, after))
    if metadata.fill_value is not None:
        metadata.fill_value = _cast(metadata.fill_value, before, after)[0] if is_number else None
    for name in MARKS:
        mark = metadata.attributes.get(name)
        if mark is None or np.asarray(mark).dtype.kind not in "iuf":
            continue
        new, is_held = _cast(mark, before, after) if is_number else (None, False)
        if is_held or (allow_overflow and is_number and not np.isnan(mark).any()):
            metadata.attributes[name] = new
        else:
            del metadata.attributes[name]
            metadata.changed.append(f"the attribute {name!r}, which the new type cannot hold")


def check_same_coding(source: Tensor, other: Tensor, place: str, names: Iterable[str]) -> None:
    """Refuse to put elements where attributes of these names would give them other values."""
    given, own = source.attributes, other.attributes
    for name in names:
        a, b = (np.ravel(each.get(name, np.nan)) for each in (given, own))
        if np.float32 in (a.dtype, b.dtype):  # the other may hold the same in double precision
            a, b = a.astype(np.float32), b.astype(np.float32)
        if not np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f"):
            raise ValueError(
                f"elements are moved as they are stored, but {name} is {given.get(name)} in "
                f"{quote(source.name)} and {own.get(name)} in {place}"
            )
