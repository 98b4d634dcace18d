"""NumPy's functions that only move data, for every array that `permute` takes.

Each has NumPy's arguments, and the options of `permute` that it shows. A cast is as ``astype``.
"""

from collections.abc import Sequence
from typing import Any, Literal

from reaxis._api.native import traceable
from reaxis._arguments import DimsLike


@traceable
def ascontiguousarray(
    x: Any,
    dtype: Any = None,
    *,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return ``x`` in row-major order: itself if it already is so, and otherwise a copy."""


@traceable
def asfortranarray(
    x: Any,
    dtype: Any = None,
    *,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return ``x`` in column-major order: itself if it already is so, and otherwise a copy."""


@traceable
def concatenate(
    arrays: Sequence[Any],
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Join arrays along an axis that they have, or with ``None`` as one row.

    Arrays of several types are promoted as their library does.
    """


@traceable
def stack(
    arrays: Sequence[Any],
    axis: int = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Join arrays of one shape along a new axis. Types are promoted as by `concatenate`."""


@traceable
def roll(
    x: Any,
    shift: int | DimsLike,
    axis: int | DimsLike | None = None,
    *,
    out: Any = None,
    dtype: Any = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return a dense copy with its positions rotated along these axes, or as one row."""


@traceable
def flip(
    x: Any,
    axis: int | DimsLike | None = None,
    *,
    out: Any = None,
    dtype: Any = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return a dense copy with these axes, or all, running backwards. NumPy's is a view."""


@traceable
def pad(
    x: Any,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    constant_values: Any = 0,
    *,
    out: Any = None,
    dtype: Any = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return a dense copy with borders round its axes.

    Args:
        pad_width: One width, a pair ``(before, after)``, or a pair for each axis from the first.
        mode: What ``[1, 2, 3]`` gets after it: ``constant_values``; with "edge" 3, 3; "reflect"
            2, 1; "symmetric" 3, 2; or "wrap" 1, 2.
        constant_values: One value, a pair, or a pair for each axis.
    """
