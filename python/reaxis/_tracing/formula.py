"""Casts, arithmetic and 4-bit elements in an array library's words, by the rules of the kernels."""

from typing import Any

import numpy as np

from reaxis import _core
from reaxis._backends import Primitives
from reaxis._elements import Element, as_element
from reaxis._tracing.symbols import Shape

_BYTE = as_element("uint8")
# The largest number that rounds to one of float8_e4m3fn.
_LAST_FINITE_E4M3 = 464


def evaluate(
    words: Primitives,
    terms: _core.Terms,
    y: Any,
    source: Element,
    result: Element,
    out: Any,
    channels: tuple[int, Shape, int] | None,
) -> Any:
    """Return ``alpha * conj?(y) * scale + offset + beta * out`` as ``result`` elements.

    ``channels`` is an axis of ``y``, its factors if it has any, and which of those they run along.
    """
    if terms.conj and source.kind == "complex":
        y = words.conj(y)
    if not terms.scales:
        return cast(words, y, source, result)
    wide = _wide_type(words, [source, result])
    shape, given = y.shape, terms.given()
    axis, factors, position = channels or (0, (), 0)
    axis %= max(len(shape), 1)
    if len(factors) > 1:
        y = words.reshape(y, (*shape[:axis], *factors, *shape[axis + 1 :]))
    along_channels = (-1, *[1] * (y.ndim - 1 - axis - position))

    def term(name: str) -> Any:
        values = given[name]
        if not isinstance(values, list) and not hasattr(values, "ndim"):
            return values
        array = words.as_array(values, wide, y)
        return words.reshape(array, () if name == "alpha" or channels is None else along_channels)

    factor = term("alpha") * term("scale") if "scale" in given else term("alpha")
    y = words.cast(y, wide) * factor
    if "offset" in given:
        y = y + term("offset")
    if len(factors) > 1:
        y = words.reshape(y, shape)
    if "beta" in given:
        y = y + given["beta"] * words.cast(out, wide)
    return cast(words, y, wide, result)


def cast(words: Primitives, y: Any, source: Element, result: Element) -> Any:
    """A cast to an integer rounds to nearest even and saturates; any other is the library's."""
    if source == result:
        return y
    if source.kind == "complex" and result.name == "bool":
        return y != 0
    if source.kind == "complex" and result.kind != "complex":
        y, source = y.real, as_element(f"float{4 * source.itemsize}")
    if result.name == "float8_e4m3fn":  # PyTorch would saturate
        y = words.cast(y, _wide_type(words, [source]))
        y = words.namespace.where(abs(y) > _LAST_FINITE_E4M3, float("nan"), y)
    if not result.is_integer or source.name == "bool":
        return words.cast(y, result)
    limits, xp = np.iinfo(result.name), words.namespace
    if source.is_integer:
        own = np.iinfo(source.name)
        if own.min < limits.min or own.max > limits.max:
            y = words.clip(y, max(own.min, limits.min), min(own.max, limits.max))
        return words.cast(y, result)
    wide = _wide_type(words, [source])
    y = xp.round(words.cast(y, wide))
    # The largest integer may be no float, but the one after it is.
    is_over = y >= float(limits.max + 1)
    y = xp.where(is_over | xp.isnan(y), 0, words.clip(y, float(limits.min), None))
    return words.where(is_over, words.as_array(limits.max, result, y), words.cast(y, result))


def common_type(
    words: Primitives, sources: list[Element], result: Element, terms: _core.Terms | None
) -> Element:
    """Return the type in which to join arrays of several."""
    return _wide_type(words, [*sources, result]) if terms is not None and terms.scales else result


def to_nibbles(words: Primitives, x: Any) -> Any:
    """Return a byte for each 4-bit element."""
    packed = words.reinterpret(x, _BYTE)
    pairs = words.namespace.stack([packed % 16, packed // 16], -1)
    return words.reshape(pairs, (*packed.shape[:-1], 2 * packed.shape[-1]))


def from_nibbles(words: Primitives, y: Any, element: Element) -> Any:
    """Undo `to_nibbles`."""
    pairs = words.reshape(y, (*y.shape[:-1], y.shape[-1] // 2, 2))
    return words.reinterpret(pairs[..., 0] + pairs[..., 1] * 16, element)


def _wide_type(words: Primitives, elements: list[Element]) -> Element:
    in_double = words.has_doubles() and any(
        element.name in ("float64", "complex128") or (element.is_integer and element.itemsize > 2)
        for element in elements
    )
    if any(element.kind == "complex" for element in elements):
        return as_element("complex128" if in_double else "complex64")
    return as_element("float64" if in_double else "float32")
