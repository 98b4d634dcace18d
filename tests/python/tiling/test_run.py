"""Tilings carried out on seeded random shapes."""

import collections
import math

import numpy as np
import pytest
import torch

from reaxis import ascend

NOISE = np.random.default_rng(0).integers(0, 256, 8 << 20, np.uint8)


def random_shape(rng, rank, elements):
    shape = []
    for weight in rng.dirichlet(np.ones(rank)).cumsum():
        shape.append(max(1, int(elements**weight / math.prod(shape))))
    return tuple(rng.permutation(shape).tolist())


def check_run(t):
    """Return whether the tiling ran; it may fail only for an overflow that it has reported."""
    kind = np.dtype(f"u{np.dtype(t.dtype).itemsize}")
    x = NOISE[: math.prod(t.shape) * kind.itemsize].view(kind).reshape(t.shape)
    assert sum(t.core_elements) == x.size, t
    if any(note.name == "buffer_overflow" for note in t.findings):
        with pytest.raises(ValueError, match="does not fit"):
            t.run(x)
        return False
    assert np.array_equal(t.run(x), x.transpose(t.axes)), t
    return True


def test_each_transpose_strategy_on_random_shapes():
    rng = np.random.default_rng(1)
    runs = collections.Counter()
    for _ in range(2500):
        dtype = rng.choice(["uint8", "float16", "float32", "int64"])
        rank = int(rng.choice([1, 2, 2, 3, 3, 3, 4, 5, 6, 7, 8]))
        size = rng.choice([rng.integers(1, 300_000), rng.integers(4_200_000, 6_000_000)])
        shape = random_shape(rng, rank, max(1, size // np.dtype(dtype).itemsize))
        t = ascend.tiling(
            shape,
            rng.permutation(rank),
            dtype,
            cores=int(rng.choice([1, 8, 40, 64, 72])),
            ub_bytes=int(rng.choice([16384, 196608, 253952])),
            gather=rng.random() < 0.5,
            vconv=rng.random() < 0.5,
        )
        assert sum(t.core_elements) == math.prod(shape), t
        if runs[t.strategy] < 10:
            runs[t.strategy] += check_run(t)
    assert list(runs.values()) == [10] * 9


def test_each_v2_kernel_on_random_shapes():
    rng = np.random.default_rng(2)
    keys = set()
    for _ in range(120):
        axes = [(0, 2, 1), (1, 0, 2), (0, 2, 1, 3)][rng.integers(3)]
        shape = random_shape(rng, len(axes), int(rng.integers(1, 400_000)))
        if axes == (0, 2, 1):
            shape = (shape[0] % 300 + 1, shape[1] % 128 + 1, shape[2] % 128 + 1)
        chip = rng.choice(["ascend910b", "ascend910b4", "kirinx90"])
        t = ascend.tiling_v2(shape, axes, rng.choice(["float16", "float32"]), chip=chip)
        if math.prod(shape) * 4 <= NOISE.size and check_run(t):
            keys.add(t.key)
    assert keys == {20, 40, 120, 121, 140, 141, 221, 241}


def test_tiles_are_numbered_core_by_core_with_tails_last():
    t = ascend.tiling((1103, 1000), (1, 0), "float32", cores=4)
    tiles = [t.tile(number) for number in range(t.tile_count)]
    assert t.strategy == "CUT_TWICE"
    assert [tile.core for tile in tiles] == sorted(tile.core for tile in tiles)
    rows, columns = t.fields["outUbFactor"], t.fields["inUbFactor"]
    assert list(dict.fromkeys(tile.extent for tile in tiles)) == [
        (rows, columns),
        (rows, 1000 % columns),
        (1103 % rows, columns),
        (1103 % rows, 1000 % columns),
    ]
    for core, elements in enumerate(t.core_elements):
        assert elements == sum(math.prod(tile.extent) for tile in tiles if tile.core == core)
    assert all(t.tile_at(np.add(tile.origin, tile.extent) - 1) == tile for tile in tiles)
    with pytest.raises(ValueError, match="no tile"):
        t.tile(t.tile_count)
    with pytest.raises(ValueError, match="outside"):
        t.tile_at((1103, 0))


def test_views_overlap_and_other_libraries():
    t = ascend.tiling((40, 40), (1, 0), "int32")
    base = np.arange(3200, dtype=np.int32).reshape(40, 80)
    assert np.array_equal(t.run(base[::-1, ::2]), base[::-1, ::2].T)
    for x in (base[:, :40], base.reshape(80, 40)[:40]):
        expected = x.T.copy()
        assert t.run(x, out=x) is x
        assert np.array_equal(x, expected)
    tensor = torch.arange(1600.0).reshape(40, 40)
    assert torch.equal(t.run(tensor), tensor.T)


def test_run_refuses_another_shape_or_width():
    t = ascend.tiling((4, 6), (1, 0), "float32")
    with pytest.raises(ValueError, match=r"x has shape \(6, 4\)"):
        t.run(np.zeros((6, 4), np.float32))
    with pytest.raises(TypeError, match="float64"):
        t.run(np.zeros((4, 6)))
