"""Ascend tools that need no NPU."""

from reaxis.ascend import _scenes
from reaxis.ascend._scenes import *  # noqa: F403
from reaxis.ascend._tiling import Tiling, find_chip, permute_operator, tiling, tiling_v2

__all__ = ["Tiling", "find_chip", "permute_operator", "tiling", "tiling_v2"]
__all__ += _scenes.__all__
