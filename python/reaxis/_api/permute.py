"""``reaxis.permute``."""

from typing import Any

from reaxis._api.native import traceable
from reaxis._arguments import DimsLike


@traceable
def permute(
    x: Any,
    axes: DimsLike | None = None,
    *,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Any = None,
    bits: int | None = None,
) -> Any:
    """Return a dense copy of ``x`` with its axes reordered.

    Args:
        x: A NumPy array, a PyTorch tensor, a CuPy or JAX array, a Pillow image, or any other array
            or buffer, with any strides. A list of them is stacked along a new first axis.
        axes: As for ``numpy.transpose``: axis ``i`` of the result is axis ``axes[i]`` of ``x``.
            ``None`` reverses them.
        out: Where to put the result, instead of a new array of ``x``'s kind. If it overlaps ``x``,
            the result is as if ``x`` had been copied first.
        threads: The most CPU threads to use; by default `num_threads`.
        stream: The CUDA stream; by default the array library's current one.
        alpha: Multiplies each element.
        beta: Adds this multiple of what ``out`` held. With 0, ``out`` is never read.
        conj: Conjugates each element.
        scale: One further factor for each position along ``channel_axis``.
        offset: One term to add for each position along ``channel_axis``.
        channel_axis: The axis of the result that ``scale`` and ``offset`` run along.
        dtype: The element type of the result; by default that of ``x``.
        device: Where to put the result; by default beside ``x``.
        bits: 4 if ``x`` is an integer array of 4-bit elements, packed along its last axis.
            ``torch.float4_e2m1fn_x2`` implies it.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
