"""``dtype=``, against NumPy, ml_dtypes and PyTorch."""

import ml_dtypes
import numpy as np
import pytest
import torch

import reaxis

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same_numbers(actual, expected):
    """The same bits, except that one NaN is as good as another."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    nan = np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(actual), nan)
    assert actual[~nan].tobytes() == expected[~nan].tobytes()


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(dtype).reshape(16**size, -1)


def random_bits(dtype):
    return np.frombuffer(np.random.default_rng(0).bytes(1 << 20), dtype).reshape(256, -1)


@pytest.mark.parametrize("result", FLOATS)
@pytest.mark.parametrize("source", [*FLOATS[:2], np.int8, np.uint8, np.int16, np.uint16])
def test_every_short_value(source, result):
    x = every_value(source)
    assert_same_numbers(reaxis.permute(x, dtype=result), x.T.astype(np.float32).astype(result))


@pytest.mark.parametrize("result", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("source", [np.float32, np.float64, np.int32, np.uint32])
def test_random_long_values_round_as_in_numpy(source, result):
    x = random_bits(source)
    assert_same_numbers(reaxis.permute(x, dtype=result), x.T.astype(result))


@pytest.mark.parametrize("result", [torch.float16, torch.bfloat16])
def test_ties_and_their_neighbours_round_as_in_torch(result):
    high = np.arange(1 << 20, dtype=np.uint32) << 12  # every tie of both types
    x = torch.from_numpy(np.stack([high - 1, high, high + 1]).view(np.float32))
    assert_same_numbers(
        reaxis.permute(x, dtype=result).float().numpy(), x.T.to(result).float().numpy()
    )


def test_float64_is_rounded_once():
    assert reaxis.permute(np.array([1 + 2**-11 + 2**-40]), dtype="float16")[0] == 1 + 2**-10
    assert reaxis.permute(np.array([1 + 2**-8 + 2**-40]), dtype="bfloat16")[0] == 1 + 2**-7


@pytest.mark.parametrize("result", [np.int8, np.uint8])
@pytest.mark.parametrize("source", FLOATS)
def test_bytes_round_and_saturate(source, result):
    x = every_value(np.float16).astype(source)
    limits = np.iinfo(result)
    expected = np.clip(np.rint(np.nan_to_num(x.T.astype(np.float64))), limits.min, limits.max)
    assert_same_numbers(reaxis.permute(x, dtype=result), expected.astype(result))


def test_every_front_end_casts():
    x = np.arange(2 * 3 * 4 * 5, dtype=np.uint8).reshape(2, 3, 4, 5)
    wide = x.astype(np.float16)
    assert_same_numbers(
        reaxis.rearrange(x, "n c h w -> n (h w) c", dtype="float16"),
        wide.transpose(0, 2, 3, 1).reshape(2, 20, 3),
    )
    padded = np.pad(wide, [(0, 0), (0, 13), (0, 0), (0, 0)]).transpose(0, 2, 3, 1)[:, None]
    assert_same_numbers(reaxis.convert(x, "NCHW", "NC1HWC0", dtype="float16"), padded)
    assert_same_numbers(reaxis.plan(x.shape, None, x.dtype, out_dtype="float16")(x), wide.T)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("int64", "float32"),
        ("float32", "int32"),
        ("uint8", "int8"),
        ("float32", "complex64"),
        ("complex128", "complex64"),
        ("bool", "float32"),
        (">f4", "float32"),
        ("float8_e4m3fn", "float8_e5m2"),
    ],
)
def test_other_pairs_are_refused(source, result):
    with pytest.raises(TypeError, match=f"cannot cast {source} to {result}"):
        reaxis.permute(np.zeros((2, 3), source), dtype=result)


def test_out_alone_does_not_ask_for_a_cast():
    with pytest.raises(TypeError, match="asked for with dtype"):
        reaxis.permute(np.zeros(3), out=np.zeros(3, np.float16))
    with pytest.raises(TypeError, match=r"but the result has dtype float32$"):
        reaxis.permute(np.zeros(3), out=np.zeros(3, np.float16), dtype="float32")
