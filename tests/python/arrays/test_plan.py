import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reaxis

X = np.arange(600 * 700, dtype=np.int32).reshape(600, 700)


def test_a_plan_runs_many_times_and_prints_itself():
    plan = reaxis.plan(X.shape, (1, 0), X.dtype, threads=2)
    out = np.empty((700, 600), np.int32)
    assert plan(X, out) is out
    assert np.array_equal(out, X.T)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(result, X.T) for result in pool.map(plan, [X] * 8))
    assert "strategy   tiles" in str(plan)
    assert "threads    2," in str(plan)
    assert 0 <= plan.workspace_bytes <= 2 << 20


def test_a_plan_takes_byte_strides():
    x = X[::2, ::-1]
    out = np.zeros((700, 600), np.int32)[:, ::2]
    plan = reaxis.plan(x.shape, None, "int32", strides=x.strides, out_strides=out.strides)
    assert np.array_equal(plan(x, out), x.T)
    with pytest.raises(ValueError, match="needs an out"):
        plan(x)


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        (X[1:], ValueError, r"x has shape \(599, 700\)"),
        (np.asfortranarray(X), ValueError, r"byte strides \[4, 2400\]"),
        (X.view(np.float32), TypeError, "x has dtype float32, but the plan was made for int32"),
    ],
)
def test_a_plan_refuses_other_arrays(x, error, words):
    with pytest.raises(error, match=words):
        reaxis.plan(X.shape, None, X.dtype)(x)


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((1 << 40, 1 << 40), {}, "overflows"),
        ((1,) * 65, {}, "limit on rank"),
        ((-1, 2), {}, "negative"),
        ((2, 2), {"strides": (4,)}, "strides"),
        ((2, 2), {"out_strides": (4, 4)}, "out overlaps itself"),
    ],
)
def test_impossible_plans(shape, options, words):
    with pytest.raises(ValueError, match=words):
        reaxis.plan(shape, None, "float32", **options)


def test_a_plans_axes_are_never_negative():
    assert reaxis.plan((2, 3, 4), (-1, 0, -2), "int8").axes == (2, 0, 1)


@pytest.mark.parametrize("effort", ["estimate", "measure"])
def test_every_effort_gives_the_same_bits_and_a_plan_that_stays(effort):
    x = np.random.default_rng(0).integers(0, 1 << 16, (3, 700, 410), "u2")
    plan = reaxis.plan(x.shape, (2, 0, 1), x.dtype, effort=effort)
    described = str(plan)
    for _ in range(20):
        assert np.array_equal(plan(x), x.transpose(2, 0, 1))
    assert str(plan) == described
    assert np.array_equal(pickle.loads(pickle.dumps(plan))(x), x.transpose(2, 0, 1))


def test_an_unknown_effort_is_named():
    with pytest.raises(ValueError, match="effort must be 'estimate' or 'measure', not 'patient'"):
        reaxis.plan((2, 3), None, "f4", effort="patient")
