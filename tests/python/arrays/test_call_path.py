"""A call on plain arrays runs in C++ from the first, whatever its options."""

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
PASS_ARGUMENTS_ON = ("__call__", "pack", "_named_around_star", "<listcomp>")
NWC = reaxis.Layout("NWC")


def package_frames(call):
    """Return the result of a call, and how many of the package's Python functions it ran."""
    modules = []

    def note(frame, event, _):
        if frame.f_code.co_name not in PASS_ARGUMENTS_ON:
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
    "scale": (
        lambda x: reaxis.permute(x, scale=np.float32([1, 2, 3]), offset=1, channel_axis=1),
        lambda x: x.T * np.float32([1, 2, 3])[:, None] + 1,
    ),
    "list": (lambda x: reaxis.permute([x, x]), lambda x: np.stack([x, x]).T),
    "pack": (lambda x: reaxis.pack([x, x], "a * c")[0], lambda x: np.concatenate([x, x], 1)),
    "unpack": (lambda x: reaxis.unpack(x, [(), (2,)], "a * c")[0], lambda x: x[:, 0]),
    "out": (lambda x: reaxis.permute(x, (0, 1, 2), out=x * 1, beta=1), lambda x: 2 * x),
    "in place": (lambda x: reaxis.permute_inplace(x * 1), lambda x: x.T),
    "plan": (lambda x: PLAN(x, alpha=2), lambda x: 2 * x.transpose(AXES)),
}


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize(("call", "formula"), CALLS.values(), ids=CALLS)
def test_a_call_runs_no_python(call, formula, wrap):
    for _ in range(2):  # Python is asked once about PyTorch, and about each type
        call(wrap(X))
    x = wrap(pickle.loads(pickle.dumps(X + 1)))
    result, frames = package_frames(lambda: call(x))
    assert (frames, type(result)) == (0, type(x))
    assert_same(np.asarray(result), formula(X + 1))


def test_a_first_call_runs_no_python():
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


def test_bad_arrays_are_refused():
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


def test_a_tensor_is_taken_for_what_it_is():
    x = torch.randn(2, 3, dtype=torch.complex64)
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


def test_many_threads_with_more_types_than_are_remembered():
    def work(thread):
        for call in range(200):
            x = np.full((3, 2000 + call % 3), thread, np.float32)
            assert_same(reaxis.rearrange(x, "a b -> b a", dtype=f"float{32}"), x.T)
            assert_same(reaxis.permute(x, alpha=700 * thread + call), x.T * (700 * thread + call))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
