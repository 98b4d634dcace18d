"""``reaxis.permute``."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, TypeVar, cast

from reaxis import _core
from reaxis._apply import Request, apply
from reaxis._arguments import Dims, DimsLike, as_dims
from reaxis._arithmetic import arithmetic_of

# The defaults are told by identity: comparing values costs more, and fails on arrays.
ONE: Final = 1
ZERO: Final = 0

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(slots=True)
class Permutation:
    """An order of axes as an operation; ``None`` reverses them."""

    axes: Dims | None

    def result_shape(self, source: _core.View, dtype: _core.DType) -> Dims:
        return _core.permuted_shape(source.shape, self._order(source))

    def run(self, source: _core.View, result: _core.View, options: _core.Options) -> None:
        _core.permute(source, result, self._order(source), options)

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Permutation":
        return Permutation(_core.inverse_axes(self._order(source)))

    def _order(self, source: _core.View) -> Dims:
        return _core.reversed_axes(len(source.shape)) if self.axes is None else self.axes


def _with_shortcut(general: Function) -> Function:
    shortcut: Any = _core.shortcut_to(general)
    return cast(Function, functools.update_wrapper(shortcut, general))


@_with_shortcut
def permute(
    x: Any,
    axes: DimsLike | None = None,
    *,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    alpha: complex = ONE,
    beta: complex = ZERO,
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
        x: A NumPy array, a PyTorch tensor, a CuPy or JAX array, or any other DLPack array, with
            any strides.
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

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
    if (
        alpha is ONE
        and beta is ZERO
        and conj is False
        and scale is offset is channel_axis is dtype is device is bits is stream is None
    ):
        result = _core.try_permute(x, axes, out, threads)
        if result is not None:
            return result
        arithmetic = None
    else:
        arithmetic = arithmetic_of(alpha, beta, conj, scale, offset, channel_axis)
    operation = Permutation(None if axes is None else as_dims(axes, "axes"))
    return apply(operation, x, Request(out, threads, stream, dtype, device, bits, arithmetic))
