"""Every operation under JAX's transforms gives what reaxis' kernels give."""

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest

import reaxis
from helpers import assert_same
from tracing.operations import ALL, DIFFERENTIABLE, DYNAMIC, sample, together

X = sample()


def assert_agree(operations, results, expected):
    for name, result, wanted in zip(operations, results, expected, strict=True):
        assert (name, result.dtype, result.shape) == (name, wanted.dtype, wanted.shape)
        assert np.array_equal(result, wanted), name


def test_jit():
    assert_agree(ALL, jax.jit(together(ALL))(X), together(ALL)(X))


def test_vmap():
    results = jax.jit(jax.vmap(together(ALL), 2))(np.stack([sample(seed=1), X], 2))
    assert_agree(ALL, [np.asarray(y)[1] for y in results], together(ALL)(X))


def test_eval_shape():
    shapes = jax.eval_shape(together(ALL), jax.ShapeDtypeStruct(X.shape, X.dtype))
    assert [(y.shape, y.dtype) for y in shapes] == [(y.shape, y.dtype) for y in together(ALL)(X)]


def test_grad():
    function = together(DIFFERENTIABLE)
    weights = [np.arange(y.size, dtype="f4").reshape(y.shape) % 5 for y in function(X)]

    def loss(x):
        return sum((y * w).sum() for y, w in zip(function(x), weights, strict=True))

    gradient = np.asarray(jax.jit(jax.grad(loss))(X))
    for seed in range(5):
        direction = sample(seed=seed)
        assert (gradient * direction).sum() == loss(direction) - loss(0 * X)


def test_a_symbolic_batch():
    shape = jax.export.symbolic_shape("batch, 6, 4, 5")
    exported = jax.export.export(jax.jit(together(DYNAMIC)))(jax.ShapeDtypeStruct(shape, X.dtype))
    x = sample(3)
    assert_agree(DYNAMIC, exported.call(x), together(DYNAMIC)(x))


@pytest.mark.parametrize("source", ["bool", "int8", "uint32", "float16", "float32", "complex64"])
def test_casts_round_and_saturate_as_the_kernels_do(source):
    special = np.array([0.5, 1.5, -2.5, 255.5, -129, 466, 2.0**31, -3e9, 1e30, -np.inf, np.nan])
    x = reaxis.permute(np.append(special, 1j), dtype=source)

    def casts(x):
        types = "bool", "uint8", "int16", "int32", "uint32", "float8_e4m3fn", "bfloat16"
        return [reaxis.permute(x, dtype=dtype) for dtype in types]

    assert str([y.tolist() for y in jax.jit(casts)(x)]) == str([y.tolist() for y in casts(x)])


def test_factors_may_be_traced():
    def function(x, alpha, scale):
        return reaxis.permute(x, alpha=alpha, scale=scale, offset=scale, channel_axis=0)

    scale = np.arange(5, dtype="f4")
    assert_same(np.asarray(jax.jit(function)(X, 2.0, scale)), function(X, 2.0, scale))
    by_alpha = jax.grad(lambda alpha: function(jnp.asarray(X), alpha, scale).sum())(2.0)
    assert by_alpha == (X * scale).sum()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: reaxis.permute(x, out=x.T), TypeError, "immutable"),
        (lambda x: reaxis.permute(x, device="cpu"), ValueError, "device cannot be used"),
        (lambda x: reaxis.permute(x, dtype="float64"), TypeError, "jax_enable_x64"),
        (lambda x: reaxis.permute(X, alpha=x.sum()), TypeError, "another argument is traced"),
        (lambda x: reaxis.convert(x, "NCW", "NWC"), ValueError, "rank"),
        (lambda x: reaxis.permute_inplace(x), TypeError, "traced"),
    ],
)
def test_mistakes_are_named_under_jit(call, error, words):
    with pytest.raises(error, match=words):
        jax.eval_shape(call, X)
