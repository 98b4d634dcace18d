"""``reaxis.Layout``."""

from typing import Any, TypeAlias

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_dims
from reaxis._core import as_layout as as_layout
from reaxis._core import as_layouts as as_layouts
from reaxis._elements import NIBBLE, as_element
from reaxis._tracing import dynamo


class Layout(dynamo.Remade):
    """An order of axes, some of which may be cut into blocks and padded with zeros.

    Args:
        name: One of `layout_names` or ACL's number for it, an order of axes such as ``"CHWN"``, or
            a tag such as ``"nChw16c"``, in any case; or any distinct capitals, such as ``"BSHD"``.
        c0: The width of the innermost block, where the name leaves it open.
        groups: Those of a grouped convolution, for its filter in FRACTAL_Z or FRACTAL_Z_3D.
    """

    __slots__ = ("_parsed", "_recipe")

    def __init__(
        self, name: "LayoutLike", c0: int | None = None, *, groups: int | None = None
    ) -> None:
        self._parsed = as_layout(name, "name", c0, groups)
        self._recipe = self._arguments(), {}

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
    def groups(self) -> int:
        """How many groups the filter has."""
        return self._parsed.groups

    @property
    def acl_format(self) -> int | None:
        """The value of ``aclFormat``, if the name has one."""
        return self._parsed.acl_format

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
        if bits is not None and _core.holds_nibbles(element, bits):
            return _core.packed_shape(self._parsed.storage_shape(logical, NIBBLE), element.core)
        return self._parsed.storage_shape(logical, element.core)

    def _arguments(self) -> tuple[str, int | None]:
        return self._parsed.full_name, self.c0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        return self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __reduce__(self) -> tuple[type["Layout"], tuple[str, int | None]]:
        return Layout, self._arguments()

    def __repr__(self) -> str:
        c0 = f", c0={self.c0}" if self.c0 is not None and self._parsed.has_open_c0 else ""
        groups = f", groups={self.groups}" if self.groups > 1 else ""
        return f"Layout({self.name!r}{c0}{groups})"


LayoutLike: TypeAlias = str | int | Layout


dynamo.makes(Layout, Layout)


def layout_names() -> list[str]:
    """Return the layouts that have a name, as opposed to a tag."""
    return _core.layout_names()
