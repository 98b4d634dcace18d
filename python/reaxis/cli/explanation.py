"""What ``reaxis explain`` is asked, and the three forms of its answer."""

import math
from dataclasses import dataclass
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims, as_axes
from reaxis._backends import describe
from reaxis._elements import Element
from reaxis.cli.tile_picture import TileMap

# As in the text of a plan.
LABEL_WIDTH = 11


def line(label: str, text: str) -> str:
    """Return one labelled line of the text."""
    return f"{label:<{LABEL_WIDTH}}{text}"


@dataclass(frozen=True, slots=True)
class Problem:
    """A permutation of a dense tensor."""

    shape: Dims
    axes: Dims
    element: Element
    out_shape: Dims

    @staticmethod
    def checked(shape: Dims, axes: Dims | None, element: Element) -> "Problem":
        """Raise ``ValueError`` unless the axes suit the shape, and the size can be counted."""
        order = as_axes(axes, len(shape))
        describe(shape, element)
        return Problem(shape, order, element, _core.permuted_shape(shape, order))

    def __str__(self) -> str:
        return f"{self.element} {list(self.shape)} by axes {list(self.axes)}"

    @property
    def size(self) -> int:
        """The bytes of the input, and of the output."""
        return math.prod(self.shape) * self.element.itemsize

    def as_line(self) -> str:
        """Return the first line of the text."""
        return line("problem", f"{self} gives {list(self.out_shape)}, {self.size} bytes")

    def as_data(self) -> dict[str, Any]:
        """Return the first members of the JSON."""
        return {
            "shape": self.shape,
            "axes": self.axes,
            "dtype": self.element.name,
            "out_shape": self.out_shape,
            "bytes": self.size,
        }


@dataclass(frozen=True, slots=True)
class Explanation:
    """The same answer for people, for programs, and to draw."""

    lines: list[str]
    data: dict[str, Any]
    maps: list[TileMap]
