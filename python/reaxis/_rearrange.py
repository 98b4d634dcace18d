"""``reaxis.rearrange``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._apply import Request, apply
from reaxis._arguments import Dims, Sizes, as_sizes, as_text
from reaxis._arithmetic import arithmetic_of
from reaxis._permute import ONE, ZERO

_resolve = functools.lru_cache(maxsize=1024)(_core.Rearrangement)


@dataclass(slots=True)
class Pattern:
    """A pattern as an operation. With ``undoes``, it leads back to a source of that shape."""

    text: str
    sizes: Sizes
    undoes: Dims | None = None

    def result_shape(self, source: _core.View, dtype: _core.DType) -> Dims:
        return self._rearrangement(source).result_shape

    def run(self, source: _core.View, result: _core.View, options: _core.Options) -> None:
        _core.rearrange(source, result, self._rearrangement(source), options)

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Pattern":
        return Pattern(self.text, self.sizes, source.shape if self.undoes is None else None)

    def _rearrangement(self, source: _core.View) -> _core.Rearrangement:
        if self.undoes is None:
            return _resolve(source.shape, self.text, self.sizes)
        return _resolve(self.undoes, self.text, self.sizes).inverse()


def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, int] | None = None,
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
    **named_sizes: int,
) -> Any:
    """Return a dense copy of ``x`` with its axes split, reordered and joined, in one pass.

    Args:
        x: An array of any kind that `permute` takes, with any strides.
        pattern: In einops' grammar, such as ``"b s (n d) -> b n s d"``.
        sizes: Extents of axes by name, for a name that is also one of the options.
        **named_sizes: Extents of axes, such as ``n=12``.

    The other options are those of `permute`.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
    unscaled = alpha is ONE and beta is ZERO and conj is False
    arithmetic = None
    if not (unscaled and scale is offset is channel_axis is None):
        arithmetic = arithmetic_of(alpha, beta, conj, scale, offset, channel_axis)
    elif type(x) is np.ndarray and sizes is dtype is device is bits is stream is None:
        result = _try_rearrange(x, pattern, named_sizes, out, threads)
        if result is not None:
            return result
    operation = Pattern(as_text(pattern, "pattern"), as_sizes(named_sizes) + as_sizes(sizes))
    return apply(operation, x, Request(out, threads, stream, dtype, device, bits, arithmetic))


@functools.lru_cache(maxsize=1024, typed=True)
def _as_permutation(shape: Dims, pattern: str, /, **sizes: int) -> tuple[Dims, Dims, Dims, Dims]:
    resolved = _resolve(shape, as_text(pattern, "pattern"), as_sizes(sizes))
    return resolved.factors, resolved.axes, resolved.inverse().factors, resolved.result_shape


def _try_rearrange(x: Any, pattern: str, sizes: dict[str, int], out: Any, threads: Any) -> Any:
    """Take plain NumPy arrays by `permute`'s short path; ``None`` leaves the call to `apply`."""
    try:
        factors, axes, moved, shape = _as_permutation(x.shape, pattern, **sizes)
    except TypeError:  # an argument that cannot be hashed, or is of the wrong type
        return None
    if out is None:
        out = np.empty(shape, x.dtype)
    if type(out) is not np.ndarray or out.shape != shape or x.size == 0:
        return None
    # Splitting axes never copies, whatever the strides.
    done = _core.try_permute(x.reshape(factors), axes, out.reshape(moved), threads)
    return None if done is None else out
