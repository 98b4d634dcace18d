"""The arithmetic that may ride on a rearrangement."""

import functools
import numbers
from dataclasses import dataclass
from typing import Any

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

    def check(self, source: Element, result: Element, *, has_out: bool, packed: bool) -> None:
        """Refuse what is not defined, before a result is allocated."""
        if packed:
            raise TypeError("4-bit elements can be moved, but neither cast nor scaled")
        if self.beta != 0 and not has_out:
            raise ValueError(f"beta is {self.beta}, which needs an out to add to")
        _check_types(source, result, self.alpha, self.beta, self.conj)

    def bind(self, result: _core.View) -> _core.Arithmetic:
        """Return the core's form, for this destination."""
        channels = None
        if self.channel_axis is not None:
            channels = _core.PerChannel(result, self.channel_axis, self.scale, self.offset)
        elif self.scale or self.offset:
            one_channel = _core.View(0, (1,), None, result.dtype, CPU)
            channels = _core.PerChannel(one_channel, 0, self.scale, self.offset)
        return _core.Arithmetic(self.alpha, self.beta, self.conj, channels)


_NOTHING = Arithmetic()


@functools.lru_cache(maxsize=64)
def _check_types(
    source: Element, result: Element, alpha: complex, beta: complex, conj: bool
) -> None:
    for element in (source, result):
        # To the core, all such types of one size are the same.
        if str(element.core) != element.name:
            action = f"cast {source} to" if source != result else "do arithmetic on"
            raise TypeError(f"cannot {action} {result}: {element} elements can only be moved")
    _core.check_arithmetic(source.core, result.core, _core.Arithmetic(alpha, beta, conj))


def arithmetic_of(
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | None = None,
) -> Arithmetic | None:
    """Check the caller's options. Return ``None`` where they ask for nothing."""
    if type(conj) not in (bool, np.bool_):
        raise TypeError(f"conj must be True or False, not {conj!r}")
    axis = None if channel_axis is None else as_int(channel_axis, "channel_axis")
    if axis is not None and scale is None and offset is None:
        raise ValueError(f"channel_axis is {axis}, but there is no scale or offset to run along it")
    wanted = Arithmetic(
        _as_number(alpha, "alpha"),
        _as_number(beta, "beta"),
        bool(conj),
        _as_terms(scale, "scale", axis),
        _as_terms(offset, "offset", axis),
        axis,
    )
    return None if wanted == _NOTHING else wanted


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
    if isinstance(values, list | tuple | range):
        entry = f"each entry of {name}"
        terms = [_as_number(value, entry) for value in values]
    else:
        terms = [_as_number(values, name)]
    if not terms:
        raise ValueError(f"{name} is empty")
    if len(terms) > 1 and axis is None:
        raise ValueError(f"{name} has {len(terms)} values, so it needs a channel_axis")
    if complex in map(type, terms):
        raise TypeError(f"{name} must be real, not {given!r}")
    return tuple([term.real for term in terms])
