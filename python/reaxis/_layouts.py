"""The public names for layouts and patterns."""

from reaxis._convert import convert
from reaxis._layout import Layout, layout_names
from reaxis._rearrange import rearrange

__all__ = ["Layout", "convert", "layout_names", "rearrange"]
