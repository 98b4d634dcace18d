"""Every kernel against PyTorch, at sizes that compute-sanitizer gets through."""

import math
import random

import pytest
import torch

import reaxis

pytestmark = pytest.mark.usefixtures("gpu")

DTYPES = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.complex128}
GUARD = 64


def tame(shape, dtype):
    """Random bytes that are finite at every width."""
    raw = torch.randint(1, 120, (math.prod(shape) * dtype.itemsize,), dtype=torch.uint8)
    return raw.view(dtype).reshape(shape)


def check(shape, axes, itemsize, offsets=(0, 0)):
    """The source ends with its allocation, and the result lies between guards."""
    size = math.prod(shape)
    source = tame([offsets[0] + size], DTYPES[itemsize])
    expected = tame([offsets[1] + size + 2 * GUARD], DTYPES[itemsize])
    x, actual = source.cuda(), expected.cuda()
    inner = slice(GUARD + offsets[1], GUARD + offsets[1] + size)
    expected[inner] = source[offsets[0] :].view(shape).permute(axes).flatten()
    out = actual[inner].view([shape[axis] for axis in axes])
    reaxis.permute(x[offsets[0] :].view(shape), axes, out=out)
    assert torch.equal(actual.cpu(), expected), (shape, axes, itemsize, offsets)


@pytest.mark.parametrize(
    ("strategy", "shape", "axes", "itemsize"),
    [
        ("copy", (140_003,), (0,), 1),
        ("direct", (2, 3, 5), (2, 0, 1), 4),
        ("direct", (3, 9, 8, 32), (0, 2, 1, 3), 2),
        ("direct", (2,) * 12, tuple(range(11, -1, -1)), 16),
        ("rows", (130, 70, 64), (1, 0, 2), 4),
        ("rows", (37, 29, 131), (1, 0, 2), 1),
        ("tiles", (400, 384), (1, 0), 1),
        ("tiles", (401, 383), (1, 0), 1),
        ("tiles", (400, 384), (1, 0), 2),
        ("tiles", (3, 211, 223), (0, 2, 1), 4),
        ("tiles", (400, 333), (1, 0), 8),
        ("tiles", (400, 333), (1, 0), 16),
        ("narrow", (240, 200, 3), (2, 0, 1), 1),
        ("narrow", (3, 240, 201), (1, 2, 0), 2),
        ("narrow", (240, 200, 3), (1, 0, 2), 1),
        ("packed", (2,) * 18, tuple(range(17, -1, -1)), 4),
        ("packed", (5, 7, 9, 6, 11, 7), (4, 2, 5, 0, 3, 1), 2),
    ],
)
def test_strategies(strategy, shape, axes, itemsize):
    assert reaxis.plan(shape, axes, DTYPES[itemsize], device="cuda").strategy == strategy
    check(shape, axes, itemsize)
    check(shape, axes, itemsize, offsets=(1, 3))


def test_random_shapes():
    draw = random.Random(1)
    for _ in range(20):
        shape = [draw.choice([2, 3, 5, 8, 16, 17, 31]) for _ in range(draw.randint(1, 4))]
        shape.append(150_000 // math.prod(shape) + 1)
        draw.shuffle(shape)
        axes = draw.sample(range(len(shape)), len(shape))
        check(shape, axes, draw.choice([1, 2, 4, 8]), (draw.randrange(2), draw.randrange(2)))


@pytest.mark.parametrize(
    "view",
    [lambda x: x[:, ::2], lambda x: x[1:, 3:-2], lambda x: x[:1].expand(500, -1), lambda x: x.T],
    ids=["strided", "window", "broadcast", "transposed"],
)
def test_strided_sources_and_results(view):
    x = tame((500, 610), torch.int16)
    expected = view(x).T
    wide = torch.zeros((expected.shape[0], expected.shape[1] + 5), dtype=x.dtype, device="cuda")
    reaxis.permute(view(x.cuda()), out=wide[:, :-5])
    assert torch.equal(wide.cpu(), torch.nn.functional.pad(expected, (0, 5)))


@pytest.mark.parametrize("rows", [5, 401])
@pytest.mark.parametrize(
    "dtype",
    [
        torch.float16,
        torch.bfloat16,
        torch.float32,
        torch.float64,
        torch.complex64,
        torch.complex128,
    ],
)
def test_scaling_and_accumulating(rows, dtype):
    # Small integers, so that no rounding depends on the order of the operations.
    x, old = torch.randint(-9, 9, (2, rows, 336)).to(dtype)
    x, old = x * (1 + 2j if dtype.is_complex else 1), old.T.contiguous()
    out = reaxis.permute(x.cuda(), out=old.cuda(), alpha=2, beta=-3, conj=dtype.is_complex)
    assert torch.equal(out.cpu(), 2 * x.T.conj() - 3 * old)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_casts_round_as_pytorch_does(dtype):
    x = torch.randn(400, 336) * torch.logspace(-9, 6, 336)
    assert torch.equal(reaxis.permute(x.cuda(), dtype=dtype).cpu(), x.T.to(dtype))


FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.uint16, torch.int32, torch.uint32]


@pytest.mark.parametrize("source", FLOATS + INTEGERS)
def test_each_pair_with_code_of_its_own_matches_the_cpu(source):
    # Any bits at all. The larger shape is staged, with rows that are not aligned.
    for shape in (7, 9), (365, 361):
        raw = torch.randint(0, 256, (math.prod(shape) * source.itemsize,), dtype=torch.uint8)
        x = raw.view(source).view(shape)
        for dtype in FLOATS + (INTEGERS[:2] if source.is_floating_point else []):
            y = reaxis.permute(x.cuda(), dtype=dtype).cpu()
            expected = reaxis.permute(x, dtype=dtype)
            assert bool(((y == expected) | y.isnan() & expected.isnan()).all()), (shape, dtype)


@pytest.mark.parametrize("axes", [(2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("channels", [3, 70])
def test_scale_and_offset_per_channel(channels, axes):
    x = tame((150_000 // channels // 8, 8, channels), torch.uint8)
    scale, offset = torch.randint(1, 9, (2, channels)) / 4
    y = reaxis.permute(
        x.cuda(), axes, dtype="float32", scale=scale, offset=offset, channel_axis=axes.index(2)
    )
    assert torch.equal(y.cpu(), (x * scale + offset).permute(axes))


@pytest.mark.parametrize("dtype", [None, "float32"])
@pytest.mark.parametrize(
    ("shape", "plain", "blocked"),
    [
        ((50, 70), "ND", "FRACTAL_NZ"),
        ((1100, 1001), "ND", "FRACTAL_NZ"),
        ((4, 19, 50, 47), "NCHW", "NC1HWC0"),
    ],
)
def test_padded_layouts_match_the_cpu(shape, plain, blocked, dtype):
    x = tame(shape, torch.float16)
    y = reaxis.convert(x.cuda(), plain, blocked, dtype=dtype)
    assert torch.equal(y.cpu(), reaxis.convert(x, plain, blocked, dtype=dtype))
    assert torch.equal(reaxis.convert(y, blocked, plain, shape=shape).cpu(), x.to(y.dtype))


@pytest.mark.parametrize("scene", range(1, 7))
@pytest.mark.parametrize("shape", [(2, 5, 21, 20), (3, 12, 900, 20)])
def test_scenes_of_many_moves_match_the_cpu(scene, shape):
    x = tame(reaxis.ascend.scene_shapes(scene, shape)[0], torch.float16)
    y = reaxis.ascend.transpose(x.cuda(), scene, shape)
    assert torch.equal(y.cpu(), reaxis.ascend.transpose(x, scene, shape))
