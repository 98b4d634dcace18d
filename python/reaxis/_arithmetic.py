"""The arithmetic that may ride on a rearrangement."""

from dataclasses import dataclass
from typing import Any

from reaxis import _core
from reaxis._arrays import Element


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """``alpha * conj?(x) * scale[c] + offset[c] + beta * out``, with c along ``channel_axis``."""

    alpha: complex = 1
    beta: complex = 0
    conj: bool = False
    scale: Any = None
    offset: Any = None
    channel_axis: int | None = None

    def check(self, source: Element, result: Element, *, has_out: bool, packed: bool) -> None:
        """Refuse what is not defined, before a result is allocated."""
        if source != result:
            raise TypeError(f"cannot cast {source} to {result}")

    def bind(self, result: _core.View) -> _core.Arithmetic:
        """Return the core's form, for this destination."""
        return _core.Arithmetic(self.alpha, self.beta, self.conj)


def arithmetic_of(
    alpha: complex = 1,
    beta: complex = 0,
    conj: bool = False,
    scale: Any = None,
    offset: Any = None,
    channel_axis: int | None = None,
) -> Arithmetic | None:
    """Return ``None`` where the options ask for nothing."""
    wanted = Arithmetic(alpha, beta, conj, scale, offset, channel_axis)
    return None if wanted == Arithmetic() else wanted
