"""The arithmetic that may ride on a rearrangement."""

import numbers
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from reaxis import _core
from reaxis._arguments import as_int
from reaxis._arrays import CPU, Element, library_of


# Not frozen, which would cost each call microseconds; nothing changes one.
@dataclass(slots=True)
class Arithmetic:
    """``alpha * conj?(x) * scale[c] + offset[c] + beta * out``, with c along ``channel_axis``.

    ``scale`` and ``offset`` hold one value per position, one for all, or none.
    """

    alpha: complex = 1
    beta: complex = 0
    conj: bool = False
    scale: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    channel_axis: int | None = None

    def checked(self, source: Element, result: Element) -> _core.Arithmetic:
        """Return the core's form of the scalars, unless they are not defined for these types."""
        # To the core, all opaque types of one size are the same.
        if source.core.is_opaque or result.core.is_opaque:
            action = f"cast {source} to" if source != result else "do arithmetic on"
            element = source if source.core.is_opaque else result
            raise TypeError(f"cannot {action} {result}: {element} elements can only be moved")
        scalars = _core.Arithmetic(self.alpha, self.beta, self.conj)
        _core.check_arithmetic(source.core, result.core, scalars)
        return scalars

    def with_channels(self, result: _core.View) -> _core.Arithmetic:
        """Return the core's form with ``scale`` and ``offset``, for this destination."""
        if self.channel_axis is None:
            result = _core.View(0, (1,), None, result.dtype, CPU)  # one channel for all
        channels = _core.PerChannel(result, self.channel_axis or 0, self.scale, self.offset)
        return _core.Arithmetic(self.alpha, self.beta, self.conj, channels)


CAST_ONLY: Final = Arithmetic()
_ONE: Final = 1
_ZERO: Final = 0


def arithmetic_of(
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | None = None,
) -> Arithmetic | None:
    """Check the caller's options. Return ``None`` where they ask for nothing."""
    # The defaults are told by identity: comparing values costs more, and fails on arrays.
    if (
        alpha is _ONE
        and beta is _ZERO
        and conj is False
        and scale is offset is channel_axis is None
    ):
        return None
    if type(conj) not in (bool, np.bool_):
        raise TypeError(f"conj must be True or False, not {conj!r}")
    alpha, beta = _as_number(alpha, "alpha"), _as_number(beta, "beta")
    axis = None if channel_axis is None else as_int(channel_axis, "channel_axis")
    if scale is not None or offset is not None:
        terms = _as_terms(scale, "scale", axis), _as_terms(offset, "offset", axis)
        return Arithmetic(alpha, beta, bool(conj), *terms, axis)
    if axis is not None:
        raise ValueError(f"channel_axis is {axis}, but there is no scale or offset to run along it")
    return Arithmetic(alpha, beta, bool(conj)) if alpha != 1 or beta != 0 or conj else None


def _without_array(value: Any, name: str) -> Any:
    """Return an array or an array scalar as Python numbers, and anything else as it is."""
    if not hasattr(value, "tolist"):
        return value
    may_be_tracked = type(value) is not np.ndarray and hasattr(value, "__dlpack__")
    if may_be_tracked and library_of(value, name).tracks_gradient(value):
        raise ValueError(f"{name} requires grad, but counts as a constant here; detach it")
    return value.tolist()


def _as_number(value: Any, name: str) -> complex:
    if type(value) is float or (type(value) is int and value in (0, 1)):
        return value
    number = _without_array(value, name)
    if not isinstance(number, numbers.Complex):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        converted = complex(number)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float64") from None
    return converted.real if converted.imag == 0 else converted


def _as_terms(given: Any, name: str, axis: int | None) -> tuple[float, ...]:
    if given is None:
        return ()
    values = _without_array(given, name)
    if not isinstance(values, (list, tuple, range)):
        values = [_as_number(values, name)]
    if not values:
        raise ValueError(f"{name} is empty")
    if set(map(type, values)) != {float}:
        values = [_as_number(value, f"each entry of {name}") for value in values]
        if complex in map(type, values):
            raise TypeError(f"{name} must be real, not {given!r}")
    if len(values) > 1 and axis is None:
        raise ValueError(f"{name} has {len(values)} values, so it needs a channel_axis")
    return tuple(values)
