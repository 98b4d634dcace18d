"""The arithmetic that may ride on a rearrangement."""

import functools
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Final, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import as_int
from reaxis._arrays import CPU, Element, library_of
from reaxis._symbols import Shape, examples, is_symbol

# An axis of the result, the extents of its factors, and which of those the channels run along.
Channels: TypeAlias = tuple[int, Shape, int]
# Finds them by name, for a source of some shape.
FindChannels: TypeAlias = Callable[[str, Any], Channels]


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
    # Where the pattern names it, a function of the source's shape.
    channel_axis: int | Callable[[Any], Channels] | None = None
    # The terms that a tracer stands in for, by name. Their fields above hold only examples.
    traced: dict[str, Any] = field(default_factory=dict)

    @property
    def scales(self) -> bool:
        """Whether it is more than a cast or a conjugation."""
        return bool(self.alpha != 1 or self.beta != 0 or self.scale or self.offset)

    def check(self, source: Element, result: Element) -> None:
        """Refuse types for which it is not defined."""
        # To the core, all opaque types of one size are the same.
        if source.core.is_opaque or result.core.is_opaque:
            action = f"cast {source} to" if source != result else "do arithmetic on"
            element = source if source.core.is_opaque else result
            raise TypeError(f"cannot {action} {result}: {element} elements can only be moved")
        scalars = _core.Arithmetic(self.alpha, self.beta, self.conj)
        _core.check_arithmetic(source.core, result.core, scalars)

    def channels(self, source_shape: Any, result_shape: Shape) -> Channels:
        """Return where the channels lie; with no factors if they are a whole axis."""
        if callable(self.channel_axis):
            return self.channel_axis(source_shape)
        return (self.channel_axis or 0) % max(len(result_shape), 1), (), 0

    def for_core(self, source: Any, result: Any) -> _core.Arithmetic:
        """Return the core's form, for these views."""
        if not (self.scale or self.offset):
            return _core.Arithmetic(self.alpha, self.beta, self.conj)
        axis = self.channel_axis
        if axis is None:
            axis, result = 0, _core.View(0, (1,), None, result.dtype, CPU)  # one channel for all
        elif callable(axis):
            shape = [item.shape for item in source] if isinstance(source, list) else source.shape
            axis, result = _channels_apart(result, *axis(shape))
        channels = _core.PerChannel(result, axis, self.scale, self.offset)
        return _core.Arithmetic(self.alpha, self.beta, self.conj, channels)

    def adjoint(self, source_shape: Any) -> "Arithmetic":
        """Return what it does to the gradient of the result, before that is moved."""
        axis = self.channel_axis if len(self.scale) > 1 else None
        if callable(axis):
            channels = axis(source_shape)
            axis = lambda _: channels  # noqa: E731
        alpha = self.alpha if self.conj else self.alpha.conjugate()
        return replace(self, alpha=alpha, offset=(), channel_axis=axis)


def _channels_apart(
    view: _core.View, axis: int, factors: Shape, position: int
) -> tuple[int, _core.View]:
    """Return the channels' axis in the same memory with a joined axis split into its factors."""
    factors, shape, strides = examples(factors), list(view.shape), list(view.strides)
    shape[axis : axis + 1] = factors
    strides[axis : axis + 1] = [
        strides[axis] * math.prod(factors[inner + 1 :]) for inner in range(len(factors))
    ]
    return axis + position, _core.View(0, tuple(shape), tuple(strides), view.dtype, view.device)


CAST_ONLY: Final = Arithmetic()
_ONE: Final = 1
_ZERO: Final = 0


def arithmetic_of(
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | str | None = None,
    find_channels: FindChannels | None = None,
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
    given = {"alpha": alpha, "scale": scale, "offset": offset}
    traced = {name: value for name, value in given.items() if is_symbol(value)}
    if traced:
        alpha, scale, offset = (
            _example_of(value, name) if name in traced else value for name, value in given.items()
        )
    alpha, beta = _as_number(alpha, "alpha"), _as_number(beta, "beta")
    axis: Any = None
    if find_channels is not None and isinstance(channel_axis, str):
        axis = functools.partial(find_channels, channel_axis)
    elif channel_axis is not None:
        axis = as_int(channel_axis, "channel_axis")
    if scale is not None or offset is not None:
        terms = _as_terms(scale, "scale", axis), _as_terms(offset, "offset", axis)
        return Arithmetic(alpha, beta, bool(conj), *terms, axis, traced)
    if axis is not None:
        raise ValueError(
            f"channel_axis is {channel_axis!r}, but there is no scale or offset to run along it"
        )
    is_identity = alpha == 1 and beta == 0 and not conj
    return None if is_identity else Arithmetic(alpha, beta, bool(conj), traced=traced)


def _example_of(symbol: Any, name: str) -> Any:
    """Return numbers of the same kind and shape, on which the options can be checked."""
    _check_is_constant(symbol, name)
    number = 2j if "complex" in str(getattr(symbol, "dtype", "")) else 2.0
    return np.full(examples(getattr(symbol, "shape", ())), number).tolist()


def _check_is_constant(value: Any, name: str) -> None:
    may_be_tracked = type(value) is not np.ndarray and hasattr(value, "requires_grad")
    if may_be_tracked and library_of(value, name).tracks_gradient(value):
        raise ValueError(f"{name} requires grad, but counts as a constant here; detach it")


def _without_array(value: Any, name: str) -> Any:
    """Return an array or an array scalar as Python numbers, and anything else as it is."""
    if not hasattr(value, "tolist"):
        return float(value) if is_symbol(value) else value
    _check_is_constant(value, name)
    if is_symbol(value):
        raise TypeError(f"{name} is a traced array; only alpha, scale and offset as a whole can be")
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


def _as_terms(given: Any, name: str, axis: Any) -> tuple[float, ...]:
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
