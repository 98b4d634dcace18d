"""``reaxis.rearrange`` and ``reaxis.repeat``."""

from collections.abc import Mapping
from typing import Any

from reaxis._api.native import traceable


@traceable
def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, int] | None = None,
    pad: bool | int = False,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | str | None = None,
    dtype: Any = None,
    device: Any = None,
    bits: int | None = None,
    **named_sizes: int,
) -> Any:
    """Return a dense copy of ``x`` with its axes split, reordered and joined, in one pass.

    Args:
        x: An array of any kind that `permute` takes, with any strides, or a list of them.
        pattern: In einops' grammar, such as ``"b s (n d) -> b n s d"``.
        sizes: Extents of axes by name. It leaves an option of the same name free.
        pad: Adds zeros at the end of each axis of ``x`` that its sizes do not divide.
        channel_axis: As for `permute`, or the name of any axis in the pattern.
        **named_sizes: Extents of axes, such as ``n=12``. An integer that names an axis is its
            size, even if an option has that name.

    The other options are those of `permute`.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """


@traceable
def repeat(
    x: Any,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, int] | None = None,
    pad: bool | int = False,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | str | None = None,
    dtype: Any = None,
    device: Any = None,
    bits: int | None = None,
    **named_sizes: int,
) -> Any:
    """As `rearrange`, but the right side may have axes of its own, along which ``x`` is repeated.

    Such an axis is a number, or a name with a size: ``"b h s d -> b (h g) s d"`` with ``g=4``.
    """
