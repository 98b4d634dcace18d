import json
import math
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

import reaxis
from helpers import random_array

DTYPES = [
    *"?bBhHiIqQefdgFDG",
    *[">f4", ">u2", "M8[ns]", "m8[7h]", "S5", "U3", "V3", "V6", "V12", "V72", "V1000"],
    np.dtype([("a", "u1"), ("b", ">f8", (2,))], align=True),
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2,
    ml_dtypes.int4,
]


def assert_permuted(result, x, axes):
    expected = x.view(f"V{x.itemsize}").transpose(axes)
    assert result.dtype == x.dtype
    assert result.shape == expected.shape
    assert result.view(expected.dtype).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: str(np.dtype(dtype)))
def test_every_dtype_moves_bit_for_bit(dtype):
    x = random_array((3, 37, 41), dtype)
    result = reaxis.permute(x, (0, 2, 1))
    assert_permuted(result, x, (0, 2, 1))
    assert result.flags.c_contiguous
    assert result.flags.owndata


@st.composite
def strided_views(draw):
    shape = draw(st.lists(st.integers(0, 12), max_size=5))
    x = random_array(shape, draw(st.sampled_from(["u1", "f2", "f4", "c8", "V3", "c16"])))
    steps = [slice(None, None, draw(st.sampled_from([1, 1, 1, -1, 2, -3]))) for _ in shape]
    x = x[(*steps, ...)].transpose(draw(st.permutations(range(len(shape)))))
    return x, draw(st.permutations(range(len(shape))))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(strided_views())
def test_strided_views_on_both_sides(case):
    x, axes = case
    assert_permuted(reaxis.permute(x, axes), x, axes)

    shape = x.transpose(axes).shape
    whole = random_array([extent + 2 for extent in shape], x.dtype, seed=1)
    inner = (*[slice(extent, 0, -1) for extent in shape], ...)
    expected = whole.view(f"V{x.itemsize}").copy()
    expected[inner] = x.view(expected.dtype).transpose(axes)
    out = whole[inner]
    assert reaxis.permute(x, axes, out=out) is out
    assert whole.tobytes() == expected.tobytes()


def test_shapes_from_canns_tests():
    path = Path(__file__).parents[2] / "data" / "permute" / "cann_shapes.json"
    cases = json.loads(path.read_text())["cases"]
    pool = random_array((max(math.prod(shape) * size for shape, _, size in cases),), "u1")
    assert len(cases) > 200
    for shape, axes, size in cases:
        dtype = f"u{size}" if size <= 8 else f"V{size}"
        x = pool[: math.prod(shape) * size].view(dtype).reshape(shape)
        assert np.array_equal(reaxis.permute(x, axes), x.transpose(axes)), (shape, axes)


def test_axes_as_numpy_takes_them():
    x = random_array((2, 3, 4), "i4")
    assert_permuted(reaxis.permute(x), x, None)
    for axes in ([2, 0, 1], (-1, 0, -2), np.array([2, 0, 1]), iter([np.int8(2), 0, 1])):
        assert_permuted(reaxis.permute(x, axes), x, (2, 0, 1))


def test_a_dtypes_metadata_stays_with_its_own_array():
    for metadata in ({"unit": "m"}, None, {"unit": "s"}):
        dtype = np.dtype("f4", metadata=metadata) if metadata else np.dtype("f4")
        assert reaxis.permute(np.ones((2, 3), dtype), alpha=2).dtype.metadata == metadata


def test_degenerate_shapes():
    assert reaxis.permute(np.array(5.0)).shape == ()
    assert reaxis.permute(np.float32(5)) == 5
    assert reaxis.permute(np.str_("ab")) == "ab"
    most_axes = 32 if np.__version__.startswith("1.") else 64
    assert reaxis.permute(np.full((1,) * most_axes, 7)).item() == 7
    assert reaxis.permute(np.empty((3, 0, 2)), (2, 0, 1)).shape == (2, 3, 0)
    assert reaxis.permute(np.empty((3, 2), "V0")).shape == (2, 3)
    assert reaxis.permute(np.ndarray((3, 2), "S0")).shape == (2, 3)


def test_odd_strides_are_honoured():
    base = np.arange(6, dtype=np.int32)
    assert reaxis.permute(as_strided(base, (2, 3), (4, 8))).tolist() == [[0, 1], [2, 3], [4, 5]]
    broadcast = np.broadcast_to(np.arange(300), (200, 300))
    assert_permuted(reaxis.permute(broadcast), broadcast, None)
    bgr = random_array((50, 70, 3), "u1")[..., ::-1]
    for axes in ((0, 1, 2), (2, 0, 1)):
        assert_permuted(reaxis.permute(bgr, axes), bgr, axes)
    unaligned = random_array((8 * 40 * 50 + 1,), "u1")[1:].view("f8").reshape(40, 50)
    assert_permuted(reaxis.permute(unaligned), unaligned, None)


def test_out_may_overlap_x():
    matrix = np.arange(16).reshape(4, 4)
    reaxis.permute(matrix[:3, :3], out=matrix[:3, :3])
    assert matrix.tolist() == [[0, 4, 8, 3], [1, 5, 9, 7], [2, 6, 10, 11], [12, 13, 14, 15]]
    square = random_array((700, 700), "u2")
    before = square.copy()
    assert_permuted(reaxis.permute(square, out=square), before, None)


def test_reversing_26_axes_gives_the_bit_reversal_order():
    order = np.zeros(1, np.uint32)
    for _ in range(26):
        order = np.concatenate([2 * order, 2 * order + 1])
    x = np.arange(1 << 26, dtype=np.uint32).reshape((2,) * 26)
    assert np.array_equal(reaxis.permute(x).reshape(-1), order)


@pytest.mark.parametrize("shape", [(46340, 46341), (46341, 46341), (65535, 65537), (65537, 65537)])
def test_sizes_around_2_to_the_31_and_32(shape):
    """Rows overlap in memory, so that the source and its judge stay small; offsets do not."""
    rows, columns = shape
    line = random_array((3 * rows + columns,), "u1")
    result = reaxis.permute(as_strided(line, shape, (3, 1), writeable=False))
    for column in [*range(0, columns, 61), columns - 1]:
        assert np.array_equal(result[column], line[column::3][:rows])
    corner = reaxis.permute(result[:, -300:])  # now reads past the same limits
    assert np.array_equal(corner, as_strided(line[3 * (rows - 300) :], (300, columns), (3, 1)))


def test_other_threads_run_meanwhile():
    """Had the call kept the GIL, the watcher could never see a half-written result."""
    x = np.ones((8192, 8192), np.uint8)
    out = np.zeros_like(x)
    states = set()
    done = threading.Event()

    def watch():
        while not done.is_set():
            states.add((out.item(0), out.item(-1), out.item(0)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    for _ in range(200):
        out.fill(0)
        reaxis.permute(x, out=out, threads=1)
        if (1, 0, 1) in states:
            break
    done.set()
    watcher.join()
    assert (1, 0, 1) in states
