"""The scenes of AscendC's Transpose."""

import enum
from typing import Any, Literal, TypeAlias

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_dims, as_int
from reaxis._elements import as_element


class TransposeType(enum.IntEnum):
    """AscendC's names and values. Its Transpose takes 1 to 7 and 13 to 16."""

    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12
    TRANSPOSE_ND2ND_021 = 13
    TRANSPOSE_ND2ND_102 = 14
    TRANSPOSE_ND2ND_210 = 15
    TRANSPOSE_ND2NZ_WITH_INTLV = 16


SceneLike: TypeAlias = TransposeType | int | str
Variant: TypeAlias = Literal["manual", "kernel"] | None


def transpose(
    src: Any,
    scene: SceneLike,
    shape: DimsLike,
    *,
    out: Any = None,
    dense: bool = False,
    variant: Variant = None,
    threads: int | None = None,
    stream: Any = None,
) -> Any:
    """Return what AscendC's Transpose makes of ``src``, with zeros in all padding.

    Args:
        src: An array of any kind that `reaxis.permute` takes, with the scene's storage shape (see
            `scene_shapes`) or flat.
        scene: A `TransposeType`, its number or its name.
        shape: ``[B, N, S, H/N]`` for scenes 1 to 6, and the source's shape for the others.
        out: Where to put the result, with its storage shape or flat.
        dense: Leaves the padding out of an ND result.
        variant: For scene 16, ``"kernel"`` gives the layout that the vendor's kernel appears to
            write, instead of the one in its manual.
        threads: The most CPU threads to use.
        stream: The CUDA stream; by default the array library's current one.

    Raises:
        ValueError, TypeError: An argument is wrong. ``out`` is then untouched.
    """
    operation = _as_scene(scene, shape, dense, variant).operation(getattr(out, "ndim", None) == 1)
    return _core.apply(operation, src, "ascend.transpose", out=out, threads=threads, stream=stream)


def scene_shapes(
    scene: SceneLike, shape: DimsLike, *, dense: bool = False, variant: Variant = None
) -> tuple[Dims, Dims]:
    """Return the storage shapes of a scene's source and of its result."""
    resolved = _as_scene(scene, shape, dense, variant)
    return resolved.source_shape, resolved.result_shape


def tmp_size(scene: SceneLike, shape: DimsLike, dtype: Any) -> tuple[int, int]:
    """Return the bytes of temporary space that AscendC needs, and the most that it can use."""
    return _core.scene_tmp_size(_as_number(scene), as_dims(shape, "shape"), as_element(dtype).core)


def _as_number(scene: Any) -> int:
    if not isinstance(scene, str):
        return as_int(scene, "scene")
    name = "TRANSPOSE_" + scene.upper().removeprefix("TRANSPOSE_")
    if name not in TransposeType.__members__:
        raise ValueError(f"scene {scene!r} is not a name of reaxis.ascend.TransposeType")
    return TransposeType[name].value


def _as_scene(scene: Any, shape: Any, dense: bool, variant: Any) -> _core.Scene:
    if variant not in (None, "manual", "kernel"):
        raise ValueError(f"variant must be None, 'manual' or 'kernel', not {variant!r}")
    return _core.Scene(_as_number(scene), as_dims(shape, "shape"), bool(dense), variant == "kernel")
