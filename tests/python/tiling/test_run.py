"""Tilings carried out by their kernels, on seeded random shapes."""

import collections
import json
import math
from pathlib import Path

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
        assert t.profile().findings, t
        return False
    assert np.array_equal(t.run(x), x.transpose(t.axes)), t
    p = t.profile()
    assert (p.read_bytes, p.written_bytes, p.findings) == (x.nbytes, x.nbytes, ()), t
    assert p.loads == (t.tile_count if t.buffer.slots else 0), t
    assert p.overlapped_loads == p.loads - t.cores or t.buffer.slots < 2, t
    return True


def test_each_transpose_kernel_and_width_on_random_shapes():
    rng = np.random.default_rng(1)
    runs = collections.Counter()
    wanted = [6] * (7 * 4 + 1 + 3)  # VCONV takes one width, and VCONV_021 three
    for _ in range(50_000):
        width = int(rng.choice([1, 2, 4, 8]))
        rank = int(rng.choice([1, 2, 2, 3, 3, 3, 4, 5, 6, 7, 8]))
        ub_bytes = int(rng.choice([1000, 16384, 253952]))
        shape = random_shape(rng, rank, max(1, ub_bytes * 2 ** rng.uniform(-3, 3) // width))
        t = ascend.tiling(
            shape,
            rng.permutation(rank),
            f"uint{8 * width}",
            cores=int(rng.choice([1, 3, 8, 64])),
            ub_bytes=ub_bytes,
            small_shape_bytes=ub_bytes + 1,
            **{name: rng.random() < 0.5 for name in ("gather", "vconv", "simt_runs")},
        )
        if runs[t.key, width] < 6:
            runs[t.key, width] += check_run(t)
        if list(runs.values()) == wanted:
            break
    assert list(runs.values()) == wanted


def test_canns_shapes():
    data = json.loads((Path(__file__).parents[2] / "data/permute/cann_shapes.json").read_text())
    tiled = [c for c in data["cases"] if c[2] <= 8 and 0 < math.prod(c[0]) * c[2] <= NOISE.size]
    assert len(tiled) > 150
    for shape, axes, width in tiled:
        assert check_run(ascend.tiling(shape, axes, f"uint{8 * width}"))


@pytest.mark.parametrize(
    ("channels", "simt_runs", "efficiency"),
    [(16, False, 0.0625), (4, True, 0.25), (8, True, 0.5), (16, True, 1)],
)
def test_burst_efficiency_of_simt_threads(channels, simt_runs, efficiency):
    t = ascend.tiling((150, 130, channels), (1, 0, 2), "float16", simt_runs=simt_runs)
    assert (t.strategy, t.simt_runs) == ("SMALL_SHAPE", simt_runs)
    assert t.profile().burst_efficiency == efficiency
    assert not ascend.tiling((15, 13), (1, 0), "float16", simt_runs=simt_runs).simt_runs


def test_a_profile_has_a_limit():
    with pytest.raises(ValueError, match="at most 1073741824 bytes"):
        ascend.tiling((100_000, 100_000), (1, 0), "float32").profile()


def test_a_tiling_that_fails_leaves_out_untouched():
    for t, finding in [
        (ascend.tiling((10960, 408), (1, 0), "float16"), "out_of_bounds"),
        (ascend.tiling_v2((3, 2, 20000), (1, 0, 2), "float32"), "zero_factor"),
    ]:
        out = np.ones([t.shape[axis] for axis in t.axes], t.dtype)
        with pytest.raises(ValueError, match="does not fit"):
            t.run(np.zeros(t.shape, t.dtype), out)
        assert out.all()
        assert t.profile().findings[0].name == finding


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
