"""``reaxis.Layout``."""

import functools
from typing import Any

from reaxis import _core, _dynamo, _packed
from reaxis._arguments import Dims, DimsLike, as_dims, as_int, as_text
from reaxis._arrays import as_element

_parse = functools.lru_cache(maxsize=256)(_core.Layout)


class Layout(_dynamo.Remade):
    """An order of axes, some of which may be cut into blocks and padded with zeros.

    Args:
        name: One of `layout_names`, an order of axes such as ``"CHWN"``, or a tag such as
            ``"nChw16c"``, in any case.
        c0: The width of the innermost block, where the name leaves it open.
    """

    __slots__ = ("_parsed",)

    def __init__(self, name: "str | Layout", c0: int | None = None) -> None:
        self._parsed = as_layout(name, "name", c0)
        self._recipe = "Layout", self.__reduce__()[1], {}

    @property
    def name(self) -> str:
        """The usual spelling: ``"FRACTAL_NZ"`` for ``"nz"``."""
        return self._parsed.name

    @property
    def tag(self) -> str:
        """The description behind the name: ``"nChw*c"`` for NC1HWC0, where ``*`` stands for C0."""
        return self._parsed.tag

    @property
    def c0(self) -> int | None:
        """The width of the innermost block, if the name or the constructor fixed it."""
        return self._parsed.c0

    @property
    def is_plain(self) -> bool:
        """Whether no axis is cut into blocks."""
        return self._parsed.is_plain

    def storage_shape(self, shape: DimsLike, dtype: Any = None, *, bits: int | None = None) -> Dims:
        """Return the shape of the array that stores a tensor in this layout.

        Args:
            shape: The logical shape in natural order: ..., M, K for FRACTAL_NZ, and N, C, D, H, W
                for the rest.
            dtype: The array's element type. An open C0 is 32 bytes of it.
            bits: 4 if ``shape`` counts 4-bit elements, which an array of ``dtype`` holds packed.
        """
        if dtype is None and (bits is not None or not (self.is_plain or self.c0)):
            raise TypeError(f"the storage shape of {self.name} depends on dtype; pass it")
        logical = as_dims(shape, "shape")
        element = as_element("uint8" if dtype is None else dtype)
        if _packed.is_packed(bits, element, element):
            return _packed.packed_shape(
                self._parsed.storage_shape(logical, _packed.NIBBLE), element
            )
        return self._parsed.storage_shape(logical, element.core)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        return (self.name, self.c0) == (other.name, other.c0)

    def __hash__(self) -> int:
        return hash((self.name, self.c0))

    def __reduce__(self) -> tuple[type["Layout"], tuple[str, int | None]]:
        return Layout, (self.name, self.c0)

    def __repr__(self) -> str:
        chosen = self.c0 is not None and "*" in self.tag
        return f"Layout({self.name!r}, c0={self.c0})" if chosen else f"Layout({self.name!r})"


_dynamo.makes(Layout, Layout)


def layout_names() -> list[str]:
    """Return the layouts that have a name, as opposed to a tag."""
    return _core.layout_names()


def as_layout(layout: Any, name: str, c0: Any = None) -> _core.Layout:
    """Return the core's form of a `Layout` or a name, with ``c0`` unless that is ``None``."""
    if c0 is not None:
        c0 = as_int(c0, "c0")
    if isinstance(layout, str):
        return _parse(as_text(layout, name), c0)
    if not isinstance(layout, Layout):
        raise TypeError(f"{name} must be a Layout or the name of one, not {layout!r}")
    if c0 is not None and layout.c0 not in (None, c0):
        raise ValueError(f"c0 is {c0}, but {name} is {layout!r}")
    return _parse(layout.name, c0 if layout.c0 is None else layout.c0)


def as_layouts(
    src: Any, dst: Any, c0: Any, names: tuple[str, str] = ("src", "dst")
) -> tuple[_core.Layout, _core.Layout]:
    """Return both sides of a conversion. ``c0`` is the result's, unless only the source has one."""
    source, result = as_layout(src, names[0]), as_layout(dst, names[1])
    if c0 is None:
        return source, result
    if result.is_plain and not source.is_plain:
        return as_layout(src, names[0], c0), result
    return source, as_layout(dst, names[1], c0)
