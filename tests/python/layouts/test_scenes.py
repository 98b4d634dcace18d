import itertools
import math
import re
from pathlib import Path

import ml_dtypes  # noqa: F401  (registers bfloat16)
import numpy as np
import pytest
import torch

from helpers import assert_same, random_array
from layouts.formulas import head_placements, scatter, store
from reaxis import ascend
from reaxis.ascend import TransposeType

LINES = (Path(__file__).parents[2] / "data/layouts/scenes.txt").read_text().splitlines()
UPSTREAM = [line for line in LINES if not line.startswith("#")]


def check_heads(scene, shape, dtype, *, dense=False):
    x = random_array(shape, dtype)
    (src_shape, reads), (dst_shape, writes) = head_placements(scene, shape, dense=dense)
    assert ascend.scene_shapes(scene, shape, dense=dense) == (src_shape, dst_shape)
    src = scatter(x, math.prod(src_shape), reads, poison=True).reshape(src_shape)
    out = random_array(dst_shape, dtype, seed=1)
    ascend.transpose(src, scene, shape, dense=dense, out=out)
    assert_same(out, scatter(x, out.size, writes).reshape(dst_shape))


@pytest.mark.parametrize("case", UPSTREAM)
def test_upstream_shapes(case):
    number, dtype, *extents = case.split()
    scene, shape = int(number), tuple(map(int, extents))
    if scene <= 6:
        check_heads(scene, shape, dtype)
        return
    x = random_array(shape, dtype)
    axes = (1, 0) if x.ndim == 2 else {13: (0, 2, 1), 14: (1, 0, 2), 15: (2, 1, 0)}[scene]
    assert_same(ascend.transpose(x, scene, shape), x.transpose(axes))


@pytest.mark.parametrize("scene", range(1, 7))
def test_ragged_extents_and_straddling_heads(scene):
    heads = [1, 2, 3, 6, 15, 16, 17, 20, 24, 32, 50, 100]
    sizes = itertools.cycle(["uint8", "float16", "float32", "V3", "complex128"])
    tokens = itertools.cycle([1, 5, 16, 21])
    for n, d in itertools.product([1, 2, 5, 16, 35], heads):
        shape = (2, n, next(tokens), d)
        check_heads(scene, shape, next(sizes))
        if scene in (1, 4, 5):
            check_heads(scene, shape, next(sizes), dense=True)


@pytest.mark.parametrize("scene", range(1, 7))
def test_empty(scene):
    for axis in range(4):
        check_heads(scene, tuple(0 if i == axis else 3 for i in range(4)), "int16")


def test_flat_and_strided_operands():
    shape = (2, 3, 5, 20)
    src_shape, dst_shape = ascend.scene_shapes(3, shape)
    flat = random_array((2 * math.prod(src_shape),), "int16")[::-2]
    expected = ascend.transpose(flat.copy().reshape(src_shape), 3, shape)
    assert_same(ascend.transpose(flat, "nz2nz_012_with_n", shape), expected)
    assert_same(ascend.transpose(flat, 3, shape, out=np.ones(dst_shape, "int16", "F")), expected)
    out = np.ones(expected.size, "int16")
    ascend.transpose(flat, TransposeType.TRANSPOSE_NZ2NZ_012_WITH_N, shape, out=out)
    assert_same(out, expected.ravel())


def test_scene_16_by_the_manual_and_by_the_kernel():
    x = np.arange(16 * 32).astype("uint8").reshape(16, 32)
    manual = ascend.transpose(x, 16, x.shape)
    kernel = ascend.transpose(x, 16, x.shape, variant="kernel")
    assert list(manual.ravel()[:6]) == [0, 1, 32, 33, 64, 65]
    assert list(kernel.ravel()[:6]) == [0, 32, 1, 33, 2, 34]

    x = random_array((21, 37), "int8")
    h, w = np.indices(x.shape)
    assert_same(ascend.transpose(x, 16, x.shape), store(x, "FRACTAL_NZ", 2))
    assert_same(
        ascend.transpose(x, 16, x.shape, variant="kernel"),
        scatter(x, (3, 11, 16, 2), (w // 16, h // 2, w % 16, h % 2)),
    )


@pytest.mark.parametrize(
    ("scene", "shape"),
    [*[(scene, (1, 3, 2, 6)) for scene in range(1, 7)], (15, (2, 3, 4)), (16, (3, 5))],
)
def test_gradients(scene, shape):
    count = math.prod(ascend.scene_shapes(scene, shape)[0])
    x = torch.arange(1.0, count + 1, requires_grad=True)
    y = ascend.transpose(x, scene, shape)
    y.backward(torch.where(y == 0, -1, y).detach())
    # Each element that was used gets its own value back, and padding gets nothing.
    assert torch.equal(x.grad, torch.where(torch.isin(x, y), x, 0))


def test_tmp_size():
    assert ascend.tmp_size(1, (1, 2, 50, 32), "float16") == (512, 2048)
    assert ascend.tmp_size(2, (1, 2, 16, 32), "float32") == (1024, 1024)
    for scene in range(3, 7):
        assert ascend.tmp_size(scene, (1, 2, 64, 20), "float32") == (2048, 2048)
    assert ascend.tmp_size(15, (32, 64, 128), "float32") == (0, 0)
    assert ascend.tmp_size(7, (16, 16), "int16") == ascend.tmp_size(16, (16, 16), "int8") == (0, 0)
    with pytest.raises(ValueError, match="overflows the 32 bits"):
        ascend.tmp_size(1, (1, 1, 1 << 30, 16), "float16")


@pytest.mark.parametrize("scene", [0, 8, 9, 10, 11, 12])
def test_scenes_that_ascendc_lacks_point_to_convert(scene):
    words = f"{TransposeType(scene).name}.*not supported by AscendC.*convert"
    with pytest.raises(ValueError, match=words):
        ascend.transpose(np.zeros((16, 16)), scene, (16, 16))
    with pytest.raises(ValueError, match=words):
        ascend.tmp_size(scene, (16, 16), "float16")


@pytest.mark.parametrize(
    ("scene", "shape", "options", "words"),
    [
        (17, (16, 16), {}, "there is no scene 17"),
        (257, (16, 16), {}, "there is no scene 257"),
        ("NZ2ND", (16, 16), {}, "'NZ2ND' is not a name"),
        (3, (1, 16, 16), {}, "needs the shape [B, N, S, H/N], not [1, 16, 16]"),
        (14, (16, 16), {}, "needs the shape [N, H, W]"),
        (1, (1, 2, 16, 16), {}, "stores it as [1, 2, 1, 1, 16, 16], or flat as [512]"),
        (1, (1, -2, 16, 16), {}, "negative"),
        (1, (1 << 40,) * 4, {}, "overflows"),
        (7, (16, 32), {}, "axis 1 has extent 16, not 32"),
        (3, (1, 1, 16, 16), {"dense": True}, "dense applies to ND results"),
        (7, (16, 16), {"variant": "kernel"}, "only scene 16"),
        (16, (16, 16), {"variant": "chip"}, "variant must be"),
    ],
)
def test_bad_arguments(scene, shape, options, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        ascend.transpose(np.zeros((16, 16), "int16"), scene, shape, **options)
