"""Ascend tools that need no NPU."""

from reaxis.ascend._scenes import TransposeType, scene_shapes, tmp_size, transpose
from reaxis.ascend._tiling import (
    BufferUse,
    Chip,
    OperatorChoice,
    Profile,
    Stage,
    Tile,
    Tiling,
    TilingNote,
    find_chip,
    permute_operator,
    tiling,
    tiling_v2,
)

__all__ = [
    "BufferUse",
    "Chip",
    "OperatorChoice",
    "Profile",
    "Stage",
    "Tile",
    "Tiling",
    "TilingNote",
    "TransposeType",
    "find_chip",
    "permute_operator",
    "scene_shapes",
    "tiling",
    "tiling_v2",
    "tmp_size",
    "transpose",
]
