"""A call that was made before is run from C++, and must do what the general path does."""

import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import reaxis
from helpers import assert_same

X = np.arange(30, dtype=np.float32).reshape(2, 3, 5)
AXES = (2, 0, 1)
PLAN = reaxis.plan(X.shape, AXES, X.dtype)
NWC = reaxis.Layout("NWC")


def package_frames(call):
    """Return the result of a call, and how many of the package's Python functions it ran."""
    modules = []

    def note(frame, event, _):
        if frame.f_code.co_name != "__call__":  # of a plan, which only passes its arguments on
            modules.append(frame.f_globals["__name__"])

    sys.setprofile(note)
    try:
        result = call()
    finally:
        sys.setprofile(None)
    return result, sum(module.startswith("reaxis") for module in modules)


def strided_out():
    return np.ones((5, 2, 6), np.float32)[..., ::2]


CALLS = {
    "plain": (lambda x: reaxis.permute(x, AXES), lambda x: x.transpose(AXES)),
    "reversed": (lambda x: reaxis.permute(x, threads=1), lambda x: x.T),
    "by name": (lambda x: reaxis.permute(axes=[2, 0, 1], x=x), lambda x: x.transpose(AXES)),
    "dtype": (lambda x: reaxis.permute(x, dtype="float16"), lambda x: x.T.astype("f2")),
    "type": (lambda x: reaxis.permute(x, dtype=np.float64), lambda x: x.T.astype("f8")),
    "alpha": (lambda x: reaxis.permute(x, alpha=0.5), lambda x: x.T / 2),
    "convert": (lambda x: reaxis.convert(x, "NCW", NWC), lambda x: x.transpose(0, 2, 1)),
    "rearrange": (
        lambda x: reaxis.rearrange(x, "a b c -> c (a b)", b=3),
        lambda x: x.reshape(6, 5).T,
    ),
    "sizes": (
        lambda x: reaxis.repeat(x, "a b c -> a b (c out)", sizes={"out": 2}),
        lambda x: x.repeat(2, 2),
    ),
    "plan": (lambda x: PLAN(x, alpha=2), lambda x: 2 * x.transpose(AXES)),
}


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize(("call", "formula"), CALLS.values(), ids=CALLS)
def test_a_repeated_call_runs_no_python(call, formula, wrap):
    for _ in range(2):  # the first tensor of all is not yet known for one
        call(wrap(X))
    x = wrap(pickle.loads(pickle.dumps(X + 1)))
    result, frames = package_frames(lambda: call(x))
    assert (frames, type(result)) == (0, type(x))
    assert_same(np.asarray(result), formula(X + 1))


def test_shapes_strides_axes_and_factors_may_vary():
    reaxis.permute(X, AXES, out=strided_out(), alpha=3.0, beta=5.0)
    x, out = X[::-1, :2], np.ones((4, 2, 5), np.float32)[::2]
    result, frames = package_frames(
        lambda: reaxis.permute(x, (1, 0, -1), out=out, alpha=np.float64(2), beta=0.5)
    )
    assert (frames, result is out) == (0, True)
    assert_same(out, 2 * x.transpose(1, 0, 2) + 0.5)
    for x in X, X[:1], X[..., ::2], X, X[:0]:
        assert_same(reaxis.convert(x, "NCW", "NWC"), x.transpose(0, 2, 1))
        assert_same(reaxis.rearrange(x, "a b c -> c b a"), x.T)


def test_equal_values_of_other_types_are_not_confused():
    ints = X.astype(np.int32)
    for _ in range(2):
        reaxis.permute(X, AXES, threads=1)
        reaxis.permute(ints, alpha=1.0, beta=0.0)
    with pytest.raises(TypeError, match="threads"):
        reaxis.permute(X, AXES, threads=True)
    with pytest.raises(TypeError, match="axes"):
        reaxis.permute(X, (2, 0, True), threads=1)
    with pytest.raises(TypeError, match="int32"):
        reaxis.permute(ints, alpha=2.0, beta=0.0)
    with pytest.raises(ValueError, match="needs an out"):
        reaxis.permute(ints, alpha=1.0, beta=1.0)
    for dtype in "f4", ">f4", "i4", "M8[s]", "M8[ns]", "S4", "U1", [("a", "f4")], [("b", "f4")]:
        assert_same(reaxis.permute(X.astype(dtype)), X.astype(dtype).T)


def test_the_values_of_other_arguments_are_read_each_time():
    axes, alpha, shape = np.array([0, 1, 2]), np.array(2.0), [2, 3, 5]
    blocked = reaxis.convert(X, "ND", "NZ")
    for _ in range(3):
        assert_same(reaxis.permute(X, axes), X.transpose(axes))
        assert_same(reaxis.permute(X, alpha=alpha), X.T * float(alpha))
        assert_same(reaxis.convert(blocked, "NZ", "ND", shape=shape), X[..., : shape[2]])
        axes[:], alpha[...], shape[2] = np.roll(axes, 1), alpha + 1, shape[2] - 1
    for order in [1, 0], [0, 1]:
        x = np.array([order])
        assert reaxis.permute(x, x[0]).shape == x.transpose(order).shape


def test_x_and_out_keep_their_roles():
    square = np.arange(9).reshape(3, 3)
    reaxis.permute(out=square, x=square)
    for _ in range(2):
        x, out = square.copy(), np.zeros_like(square)
        reaxis.permute(out=out, x=x)
        assert_same(x, square)
        assert_same(out, square.T)


def test_a_known_call_still_refuses_bad_arrays():
    reaxis.permute(X, AXES, out=strided_out())
    PLAN(X)
    read_only = strided_out()
    read_only.flags.writeable = False
    overlapping = np.lib.stride_tricks.as_strided(strided_out(), strides=(0, 8, 8))
    for out, words in (read_only, "read-only"), (overlapping, "overlaps"), (X + 1, "has shape"):
        before = out.copy()
        with pytest.raises(ValueError, match=words):
            reaxis.permute(X, AXES, out=out)
        assert_same(out, before)
    with pytest.raises(ValueError, match="byte strides"):
        PLAN(X[::-1])


def test_a_known_call_still_sees_what_a_tensor_is():
    x = torch.randn(2, 3, dtype=torch.complex64)
    for _ in range(3):
        reaxis.permute(x)
    for special in x.conj(), torch._neg_view(x), torch._efficientzerotensor(2, 3, dtype=x.dtype):
        assert torch.equal(reaxis.permute(special), special.T.clone())
    assert reaxis.permute(x.clone().requires_grad_()).grad_fn is not None
    with forward_ad.dual_level():
        dual = reaxis.permute(forward_ad.make_dual(x, 2 * x))
        assert torch.equal(forward_ad.unpack_dual(dual).tangent, 2 * x.T)
    with pytest.raises(TypeError, match="sparse"):
        reaxis.permute(x.to_sparse())
    assert torch.equal(torch.vmap(reaxis.permute)(x[None])[0], x.T)


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_no_array_is_kept_alive(wrap):
    x = wrap(X)
    references = [weakref.ref(x), weakref.ref(reaxis.permute(x, threads=77))]
    del x
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_many_threads_with_more_calls_than_are_remembered():
    def work(thread):
        for call in range(700):
            x = np.full((3, 2000 + call % 3), thread, np.float32)
            assert_same(reaxis.rearrange(x, "a b -> b a"), x.T)
            assert_same(reaxis.permute(x, alpha=700 * thread + call), x.T * (700 * thread + call))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
