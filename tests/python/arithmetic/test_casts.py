"""``dtype=``, against NumPy, ml_dtypes and PyTorch."""

import re

import ml_dtypes
import numpy as np
import pytest
import torch

import reaxis

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
INTEGERS = [f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)]
SMALL_FLOATS = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
NUMBERS = [np.dtype(t) for t in (bool, *INTEGERS, *SMALL_FLOATS, *FLOATS, "c8", "c16")]
SWAPPED = [t.newbyteorder() for t in NUMBERS if t.kind in "iufc" and t.itemsize > 1]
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


def samples(dtype):
    """Every value of up to 16 bits. Else random bits, and the neighbours of each power of two."""
    dtype = np.dtype(dtype)
    if not dtype.isnative:
        return samples(dtype.newbyteorder()).astype(dtype)
    if dtype.itemsize <= 2:
        return every_value(dtype)
    rng = np.random.default_rng(0)
    if dtype.kind == "c":
        parts = samples(f"f{dtype.itemsize // 2}").ravel()
        return np.stack([parts, rng.permutation(parts)], 1).view(dtype).reshape(4, -1)
    near = [sign * 2**n + step for sign in (1, -1) for n in range(65) for step in range(-2, 2)]
    if dtype.kind == "f":
        edges = np.array([*near, *(n + 0.5 for n in near), 0, -0.0, np.inf, -np.inf], dtype)
        edges = [edges, np.nextafter(edges, 0), rng.normal(0, 300, 2000).astype(dtype)]
    else:
        # A tie of float32, and what lies just beyond it.
        near += [2**n + 2 ** (n - 24) + step for n in range(25, 64) for step in range(-1, 3)]
        edges = [np.array([n % 2**64 for n in near], "u8").astype(dtype)]
    return np.concatenate([*edges, np.frombuffer(rng.bytes(1 << 15), dtype)]).reshape(4, -1)


def expected_cast(x, dtype):
    """Integers by the rule, from Python's own. All else from NumPy and ml_dtypes."""
    dtype = np.dtype(dtype)
    if x.dtype in SMALL_FLOATS or x.dtype == ml_dtypes.bfloat16:
        x = x.astype("f4")
    x = x.view("u1") != 0 if x.dtype == bool else x
    x = x.real if x.dtype.kind == "c" and dtype.kind not in "bc" else x
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if x.dtype.kind == "f":
            x = np.rint(np.nan_to_num(x.astype("f8")).clip(-1e30, 1e30))
        values, places = np.unique(x, return_inverse=True)
        clipped = np.array([min(max(int(v), low), high) for v in values.tolist()], dtype)
        return clipped[places].reshape(x.shape)
    if dtype.type.__module__ == "numpy":
        return x.astype(dtype)
    # ml_dtypes goes through float32, which must leave a trace of what it drops.
    narrow = x.astype("f4")
    inexact = np.isfinite(narrow) & (narrow.astype(object) != x.astype(object))
    beyond = np.abs(narrow.astype(object)) > np.abs(x.astype(object))
    return ((narrow.view("u4") - (inexact & beyond)) | inexact).view("f4").astype(dtype)


@pytest.mark.parametrize("source", NUMBERS + SWAPPED, ids=str)
def test_every_pair(source):
    x = samples(source)
    native = x.astype(source.newbyteorder("=")) if source in SWAPPED else x
    for result in NUMBERS:
        if result == source:
            continue
        expected = expected_cast(native, result).T
        assert_same_numbers(reaxis.permute(x, dtype=result), expected)
        if result.newbyteorder() in SWAPPED:
            swapped = result.newbyteorder()
            assert_same_numbers(reaxis.permute(x, dtype=swapped), expected.astype(swapped))


@pytest.mark.parametrize("dtype", SWAPPED, ids=str)
def test_a_change_of_byte_order_keeps_every_bit(dtype):
    x = random_bits(dtype)
    native = reaxis.permute(x, dtype=dtype.newbyteorder())
    assert native.tobytes() == x.T.byteswap().tobytes()
    assert reaxis.permute(native, dtype=dtype).tobytes() == x.tobytes()


@pytest.mark.parametrize("result", SMALL_FLOATS)
def test_float32_around_every_tie_of_8_bit_floats(result):
    high = np.arange(1 << 14, dtype=np.uint32) << 18
    x = np.stack([high - 1, high, high + 1]).view(np.float32)
    assert reaxis.permute(x, dtype=result).tobytes() == x.T.astype(result).tobytes()


def test_scaling_on_the_way_to_and_from_the_rarer_types():
    weights = np.random.default_rng(0).normal(size=(600, 3)).astype("f4")
    scale = np.array([64, 100, 0.3], "f4")
    for axes, axis in [((1, 0), 0), ((0, 1), 1)]:
        options = {"scale": scale, "channel_axis": axis}
        expected = (weights * scale).transpose(axes).astype(ml_dtypes.float8_e4m3fn)
        assert_same_numbers(
            reaxis.permute(weights, axes, dtype=expected.dtype, **options), expected
        )
    sound = reaxis.permute(np.array([-1.5, -0.5, 0.25, 1]), dtype=">i2", alpha=32768)
    assert sound.tolist() == [-32768, -16384, 8192, 32767]
    assert reaxis.permute(sound, dtype="f4", offset=32768).tolist() == [0, 16384, 40960, 65535]


def test_tensors_and_their_gradients():
    mask = torch.tensor([[True, False, True]])
    assert torch.equal(reaxis.permute(mask, dtype="int64"), mask.T.long())
    assert reaxis.permute(mask, dtype="float8_e5m2").dtype == torch.float8_e5m2
    for source, result in [(torch.float64, torch.complex128), (torch.complex128, torch.float64)]:
        x = torch.randn(2, 3, dtype=source, requires_grad=True)
        assert torch.autograd.gradcheck(lambda x, to=result: reaxis.permute(x, dtype=to), x)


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
        ("float32", "datetime64[s]"),
        ("float8_e4m3fnuz", "float8_e4m3fn"),
        ("|V4", "float32"),
        ("float32", "<U1"),
    ],
)
def test_other_pairs_are_refused(source, result):
    with pytest.raises(TypeError, match=re.escape(f"cannot cast {source} to {result}")):
        reaxis.permute(np.zeros((2, 3), source), dtype=result)


def test_out_alone_does_not_ask_for_a_cast():
    with pytest.raises(TypeError, match="asked for with dtype"):
        reaxis.permute(np.zeros(3), out=np.zeros(3, np.float16))
    with pytest.raises(TypeError, match=r"but the result has dtype float32$"):
        reaxis.permute(np.zeros(3), out=np.zeros(3, np.float16), dtype="float32")
