"""``reaxis.rearrange``."""

from collections.abc import Mapping
from typing import Any

from reaxis import _core
from reaxis._apply import Request, apply
from reaxis._arguments import Dims, Sizes, as_sizes, as_text
from reaxis._arithmetic import arithmetic_of
from reaxis._shortcut import with_shortcut


class Pattern(_core.Pattern):
    """A pattern as an operation. With ``undoes``, it leads back to a source of that shape."""

    __slots__ = ("_sizes", "_text", "_undoes")

    def __init__(self, text: str, sizes: Sizes, undoes: Dims | None = None) -> None:
        super().__init__(text, sizes, undoes)
        self._text, self._sizes, self._undoes = text, sizes, undoes

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Pattern":
        return Pattern(self._text, self._sizes, source.shape if self._undoes is None else None)


@with_shortcut()
def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, int] | None = None,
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
    arithmetic = arithmetic_of(alpha, beta, conj, scale, offset, channel_axis)
    operation = Pattern(as_text(pattern, "pattern"), as_sizes(named_sizes) + as_sizes(sizes))
    return apply(operation, x, Request(out, threads, stream, dtype, device, bits, arithmetic))
