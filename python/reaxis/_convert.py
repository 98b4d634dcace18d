"""``reaxis.convert``."""

import operator
from typing import Any

from reaxis import _core
from reaxis._apply import apply
from reaxis._arguments import DimsLike
from reaxis._layout import Layout, LayoutLike, as_layouts
from reaxis._operations import Request
from reaxis._shortcut import with_shortcut
from reaxis._steps import Step, solve, source_shape
from reaxis._symbols import Shape, as_shape, examples, symbols_in


class Conversion(_core.LayoutChange):
    """A change of layout as an operation."""

    __slots__ = ("_conversion", "_shape")

    def __init__(self, src: _core.Layout, dst: _core.Layout, shape: Shape | None) -> None:
        self._conversion = _core.Conversion(src, dst, None if shape is None else examples(shape))
        super().__init__(self._conversion)
        self._shape = shape

    def steps(self, shape: Shape, dtype: _core.DType) -> list[Step] | None:
        src, dst = self._conversion.src, self._conversion.dst
        if not src.is_plain and shape:
            shape = (*shape[:-1], operator.index(shape[-1]))  # C0 shapes the steps
        regroupings = _core.regroupings_of(examples(shape), self._conversion, dtype)
        if regroupings is None:
            return None
        to_source, to_result = regroupings
        if self._shape is None or src.is_plain:
            logical = source_shape(to_source, shape)
            undone = solve(to_source, logical)
        else:
            logical = source_shape(to_result, self._shape) if dst.is_plain else self._shape
            undone = solve(to_source, logical, pads=True)
        return undone.backward() + solve(to_result, logical, pads=True).forward()

    def adjoint(self, source: _core.View, dtype: _core.DType) -> "Conversion":
        back = self._conversion.inverse(source.shape)
        return Conversion(back.src, back.dst, back.shape)


@with_shortcut(constant_class=Layout)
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
    source, result = as_layouts(src, dst, c0)
    logical = None if shape is None else as_shape(shape, "shape")
    request = Request(out, threads, stream, dtype, device, bits, name="convert")
    request.symbols = symbols_in(logical or ())
    return apply(Conversion(source, result, logical), x, request)
