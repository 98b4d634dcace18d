"""``reaxis.rearrange`` and ``reaxis.repeat``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._apply import apply
from reaxis._arguments import Dims, Sizes, as_sizes, as_text
from reaxis._arithmetic import Channels, arithmetic_of
from reaxis._lists import on_list, stacked_shape
from reaxis._operations import Request
from reaxis._shortcut import with_shortcut
from reaxis._steps import DENSE, Regrouped, Step, solve
from reaxis._symbols import Shape, as_extent, examples, symbols_in


class Pattern(_core.Pattern):
    """A pattern as an operation. With ``undoes``, it leads back to a source of that shape."""

    __slots__ = ("_pads", "_repeats", "_text", "_undoes", "sizes")

    def __init__(
        self,
        text: str,
        sizes: Sizes,
        repeats: bool = False,
        pads: bool = False,
        undoes: Dims | None = None,
    ) -> None:
        names, extents = [name for name, _ in sizes], examples(extent for _, extent in sizes)
        super().__init__(text, list(zip(names, extents, strict=True)), repeats, pads, undoes)
        self._text, self.sizes, self._undoes = text, sizes, undoes
        self._repeats, self._pads = repeats, pads

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Pattern | list[Step]":
        if self._undoes is not None:
            return Pattern(self._text, self.sizes)
        if self._repeats or (self._pads and any(self._solved(source.shape).padding)):
            return self._solved(source.shape).backward()
        return Pattern(self._text, self.sizes, undoes=source.shape)

    def steps(self, shape: Shape, dtype: _core.DType) -> list[Step]:
        if self._undoes is not None:
            return [*self._solved(self._undoes).backward(), DENSE]
        return self._solved(shape).forward()

    def channels(self, name: str, shape: Shape | list[Shape]) -> Channels:
        """Return where the axis of this name lies in the result."""
        shape = stacked_shape(shape)
        names = [factor.name for factor in self._regrouping(shape).factors]
        if not name or name not in names:
            raise ValueError(f"channel_axis is {name!r}, which is no axis of {self._text!r}")
        solved, factor = self._solved(shape), names.index(name)
        axis, group = next(entry for entry in enumerate(solved.result) if factor in entry[1])
        return axis, tuple(solved.extents[member] for member in group), group.index(factor)

    def _regrouping(self, shape: Shape) -> _core.Regrouping:
        return _core.regrouping_of(self._text, len(shape), self._repeats)

    def _solved(self, shape: Shape) -> Regrouped:
        return solve(self._regrouping(shape), shape, dict(self.sizes), pads=self._pads)


def _pattern_of(
    text: Any, named_sizes: dict[str, Any], sizes: Any, pad: Any, repeats: bool
) -> Pattern:
    is_option = isinstance(pad, bool | np.bool_)
    given = named_sizes if is_option else {**named_sizes, "pad": pad}
    all_sizes = as_sizes(given, as_extent) + as_sizes(sizes, as_extent)
    return Pattern(as_text(text, "pattern"), all_sizes, repeats, is_option and bool(pad))


def _apply_pattern(operation: Pattern, x: Any, request: Request) -> Any:
    request.symbols = symbols_in(extent for _, extent in operation.sizes)
    return apply(on_list(operation, x, request), x, request)


@with_shortcut()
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
        sizes: Extents of axes by name, for a name that is also one of the options.
        pad: Adds zeros at the end of each axis of ``x`` that its sizes do not divide. A number is
            the size of an axis of this name.
        channel_axis: As for `permute`, or the name of any axis in the pattern.
        **named_sizes: Extents of axes, such as ``n=12``.

    The other options are those of `permute`.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
    operation = _pattern_of(pattern, named_sizes, sizes, pad, repeats=False)
    arithmetic = arithmetic_of(alpha, beta, conj, scale, offset, channel_axis, operation.channels)
    request = Request(out, threads, stream, dtype, device, bits, arithmetic, name="rearrange")
    return _apply_pattern(operation, x, request)


@with_shortcut()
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
    operation = _pattern_of(pattern, named_sizes, sizes, pad, repeats=True)
    arithmetic = arithmetic_of(alpha, beta, conj, scale, offset, channel_axis, operation.channels)
    request = Request(out, threads, stream, dtype, device, bits, arithmetic, name="repeat")
    return _apply_pattern(operation, x, request)
