"""``reaxis.convert``."""

from typing import Any

from reaxis._api.native import traceable
from reaxis._arguments import DimsLike
from reaxis._layout import LayoutLike


@traceable
def convert(
    x: Any,
    src: LayoutLike,
    dst: LayoutLike,
    *,
    shape: DimsLike | None = None,
    c0: int | None = None,
    bits: int | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    device: Any = None,
) -> Any:
    """Return the tensor that ``x`` stores in the layout ``src``, stored in the layout ``dst``.

    The result's padding is written as zeros, and the padding of ``x`` is never read.

    Args:
        x: An array of any kind that `permute` takes, with the storage shape of ``src``.
        src: A `Layout`, its name, or ACL's number for it.
        dst: Likewise.
        shape: The logical shape that a blocked ``x`` was made from: in the order of ``dst`` if that
            is plain, and otherwise in natural order (..., M, K for FRACTAL_NZ; N, C, D, H, W for
            the rest). Without it no padding is dropped.
        c0: The width of the result's innermost block; by default 32 bytes of its dtype. That of
            ``x`` is its last extent, which ``c0`` must equal if the result has no blocks.
        bits: 4 if ``x`` is an integer array of 4-bit elements, packed along its last axis.
            ``shape`` and ``c0`` then count 4-bit elements.
        dtype: The element type of the result; by default that of ``x``.
        out: Where to put the result, instead of a new array of ``x``'s kind.
        threads: The most CPU threads to use; by default `num_threads`.
        stream: The CUDA stream; by default the array library's current one.
        device: Where to put the result; by default beside ``x``.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
