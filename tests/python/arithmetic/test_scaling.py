"""``alpha``, ``beta``, ``conj``, ``scale`` and ``offset``."""

import itertools

import ml_dtypes
import numpy as np
import pytest
import torch

import reaxis

TYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.complex64, np.complex128]


def integers(shape, dtype, seed):
    """Numbers on which the tests' arithmetic is exact in float32, though not in 16 bits."""
    real, imag = np.random.default_rng(seed).integers(-255, 256, (2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(2, 3, 5), (37, 70, 90)])
def test_accumulates_into_a_strided_destination_and_rounds_once(shape, dtype):
    is_complex = np.dtype(dtype).kind == "c"
    alpha, beta = (17.25 - 2j, 0.5 + 3j) if is_complex else (17.25, -0.375)
    wide = np.complex128 if is_complex else np.float64
    x = integers(shape, dtype, 0)
    for step, axes in zip(itertools.cycle([1, 1, -2]), itertools.permutations(range(3))):
        first, second, third = (shape[axis] for axis in axes)
        memory = integers((first, second + 1, third * abs(step)), dtype, 1)
        expected = memory.copy()
        out = memory[:, 1:, ::step]
        expected[:, 1:, ::step] = alpha * x.transpose(axes).astype(wide).conj() + beta * out.astype(
            wide
        )
        assert reaxis.permute(x, axes, out=out, alpha=alpha, beta=beta, conj=True) is out
        np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_destination_is_not_read_without_beta(dtype):
    x = integers((33, 17), dtype, 0)
    out = np.full((17, 33), np.nan, dtype)
    np.testing.assert_array_equal(reaxis.permute(x, out=out, alpha=2, beta=0.0), x.T + x.T)


@pytest.mark.parametrize("options", [{"alpha": 1.0, "beta": 0.0}, {"conj": True}])
def test_neutral_options_keep_the_bits(options):
    bits = np.arange(1 << 16, dtype=np.uint16).reshape(256, 256)
    assert reaxis.permute(bits.view(np.float16), **options).tobytes() == bits.T.tobytes()


def test_zeros_keep_their_sign_and_infinite_parts_stay_apart():
    for options in ({"alpha": 2}, {"scale": 2}):
        assert np.signbit(reaxis.permute(np.array([-0.0, 0.0]), **options)).tolist() == [1, 0]
    assert reaxis.permute(np.array([complex(np.inf, 1)]), alpha=2)[0] == complex(np.inf, 2)


def test_a_matrix_is_added_to_its_own_transpose():
    b = np.array([[0.0, 1], [2, 3]])
    assert reaxis.permute(b, out=b, beta=1).tolist() == [[0, 3], [3, 6]]


def test_a_plan_runs_again_with_other_scalars():
    x = integers((5, 7), np.float32, 0)
    plan = reaxis.plan(x.shape, (1, 0), x.dtype)
    out = plan(x, alpha=np.float32(2))
    np.testing.assert_array_equal(plan(x, out, alpha=torch.tensor(-1), beta=3), 5 * x.T)


@pytest.mark.parametrize("axes", [(0, 3, 1, 2), (0, 1, 2, 3), (2, 1, 3, 0)])
@pytest.mark.parametrize("shape", [(2, 5, 7, 3), (3, 211, 307, 3), (2, 9, 9, 200)])
def test_normalises_each_channel(shape, axes):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, shape, np.uint8)
    mean, deviation = rng.uniform(0.2, 0.5, (2, shape[-1]))
    result = reaxis.permute(
        x,
        axes,
        dtype="float32",
        alpha=1 / 255,
        scale=1 / deviation,
        offset=list(-mean / deviation),
        channel_axis=axes.index(3),
    )
    np.testing.assert_allclose(result, ((x / 255 - mean) / deviation).transpose(axes), atol=1e-6)


def test_one_scale_and_offset_need_no_axis():
    x = np.array([[-1.5, 0], [0.5, 1]], np.float32)
    out = np.zeros((2, 2), np.uint8)[::-1]
    reaxis.permute(x, out=out, dtype="uint8", scale=127.5, offset=127.5)
    assert out.tolist() == [[0, 191], [128, 255]]
    assert reaxis.permute(np.float32(2), offset=1) == 3
    assert reaxis.permute(np.zeros((0, 2)), scale=[1, 2], channel_axis=0).shape == (2, 0)


def test_a_channel_is_an_axis_of_a_patterns_result():
    x = integers((2, 12), np.float32, 0)
    result = reaxis.rearrange(x, "b (n d) -> n (b d)", n=3, scale=[1, 2, 3], channel_axis=0)
    expected = x.reshape(2, 3, 4).transpose(1, 0, 2).reshape(3, 8) * [[1], [2], [3]]
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("dtype", "options", "error", "words"),
    [
        ("float32", {"alpha": "2"}, TypeError, "alpha must be a number"),
        ("float32", {"alpha": np.ones(3)}, TypeError, "alpha must be a number"),
        ("float32", {"alpha": 10**400}, ValueError, "alpha is too large"),
        ("float32", {"beta": 1j}, TypeError, "beta has the imaginary part"),
        ("float32", {"conj": "no"}, TypeError, "conj must be"),
        ("float32", {"scale": [1, 2]}, ValueError, "needs a channel_axis"),
        ("float32", {"scale": []}, ValueError, "scale is empty"),
        ("float32", {"scale": 1j}, TypeError, "scale must be real"),
        ("float32", {"scale": np.ones((3, 1))}, TypeError, "each entry of scale"),
        ("float32", {"channel_axis": 0}, ValueError, "no scale or offset"),
        ("float32", {"offset": [1, 2], "channel_axis": 0}, ValueError, "offset has 2 values"),
        ("float32", {"offset": [1, 2], "channel_axis": 2}, ValueError, "channel axis 2"),
        ("complex64", {"scale": 2}, TypeError, "needs real elements"),
        ("uint8", {"alpha": 2}, TypeError, "float type"),
        ("uint8", {"scale": 2}, TypeError, "float type"),
        ("bool", {"alpha": 2}, TypeError, "float type"),
        ("m8[s]", {"alpha": 2}, TypeError, "elements can only be moved"),
    ],
)
def test_bad_options_leave_out_untouched(dtype, options, error, words):
    out = np.ones((3, 2), dtype)
    with pytest.raises(error, match=words):
        reaxis.permute(np.zeros((2, 3), dtype), out=out, **options)
    assert (out == 1).all()


def test_beta_needs_out():
    with pytest.raises(ValueError, match="needs an out"):
        reaxis.permute(np.zeros(3), beta=1)


def test_packed_elements_are_not_scaled():
    with pytest.raises((TypeError, ValueError), match="4"):
        reaxis.permute(np.zeros((2, 2), np.uint8), bits=4, alpha=2)
