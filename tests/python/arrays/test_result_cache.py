"""Freed results are kept for reuse, and stay ordinary arrays."""

import copy
import gc
import io
import itertools
import multiprocessing
import pickle
import re
import resource
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import reaxis
from helpers import Exporter, assert_same, random_array, run_python
from layouts.formulas import store

MIB = 1 << 20
X = np.arange(MIB, dtype=np.int32).reshape(512, 2048)
KINDS = {"numpy": np.asarray, "torch": torch.from_numpy, "dlpack": Exporter, "jax": jnp.asarray}
each_kind = pytest.mark.parametrize("wrap", KINDS.values(), ids=KINDS)


@pytest.fixture(autouse=True)
def fresh_cache():
    limit = reaxis.cache_limit()
    gc.collect()
    reaxis.empty_cache()
    reaxis.set_cache_limit(256 * MIB)
    yield
    reaxis.set_cache_limit(limit)


def address(array):
    return array.data_ptr() if torch.is_tensor(array) else np.asarray(array).ctypes.data


def mapping_field(at, field):
    mappings = re.split(r"^(?=[0-9a-f]+-)", Path("/proc/self/smaps").read_text(), flags=re.M)[1:]
    for mapping in mappings:
        first, end = (int(bound, 16) for bound in mapping.split()[0].split("-"))
        if first <= at < end:
            return re.search(rf"^{field}:(.*)", mapping, re.M)[1].split()
    raise LookupError(at)


@each_kind
def test_a_freed_result_is_used_again(wrap):
    x = wrap(X)
    y = reaxis.permute(x)
    first = address(y)
    assert (first % 64, reaxis.cached_bytes()) == (0, 0)
    del y
    gc.collect()  # JAX lets go of host memory only then
    assert reaxis.cached_bytes() == X.nbytes
    y = reaxis.permute(x)
    assert (address(y), reaxis.cached_bytes()) == (first, 0)
    assert_same(np.asarray(y), X.T)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize(
    "call",
    [
        reaxis.permute,
        lambda x: reaxis.permute(x, dtype="float32", scale=2),
        lambda x: reaxis.rearrange(x, "a b -> b a"),
        lambda x: reaxis.convert(x, "ND", "NZ"),
        reaxis.plan(X.shape, None, X.dtype),
    ],
)
def test_every_call_draws_on_the_cache(call, wrap):
    for _ in range(3):
        call(wrap(X))
        assert reaxis.cached_bytes() == X.nbytes


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_a_repeated_call_takes_no_page_faults(wrap):
    x = wrap(np.ones((4096, 4096), np.float32))
    for _ in range(3):
        reaxis.permute(x, threads=1)
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(4):
        reaxis.permute(x, threads=1)
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before < 32  # one result's worth


@pytest.mark.parametrize(
    ("wrap", "hold"),
    [
        (np.asarray, lambda y: y[5:]),
        (np.asarray, memoryview),
        (np.asarray, torch.from_numpy),
        (np.asarray, np.from_dlpack),
        (torch.from_numpy, lambda y: y[5:]),
        (torch.from_numpy, lambda y: y.detach()),
        (torch.from_numpy, lambda y: y.numpy()),
        (torch.from_numpy, np.from_dlpack),
        (jnp.asarray, np.asarray),
    ],
)
def test_memory_is_not_reused_while_a_view_lives(wrap, hold):
    view = hold(reaxis.permute(wrap(X)))
    gc.collect()
    assert reaxis.cached_bytes() == 0
    reaxis.permute(wrap(-X))
    reaxis.empty_cache()
    assert_same(np.asarray(view)[-7:], X.T[-7:])


def test_a_numpy_result_is_an_ordinary_array():
    y = reaxis.permute(X)
    assert y.flags.owndata
    assert y.base is None
    for protocol in 4, 5:
        assert_same(pickle.loads(pickle.dumps(y, protocol)), X.T)
    expected = X.T.copy()
    for size in MIB + 1, 3 * MIB, 2 * MIB, 100, 1000, 0, 2 * MIB:
        y.resize(size, refcheck=False)
        expected.resize(size, refcheck=False)
        assert_same(y, expected)
    y.__setstate__(X.astype(">i4").__reduce__()[2])
    assert np.array_equal(y, X)


def test_other_arrays_keep_numpys_allocator():
    y = reaxis.permute(X)
    for _ in y.copy(), y + 1, np.empty_like(y):
        pass
    del _
    assert reaxis.cached_bytes() == 0


def test_a_memory_handler_of_the_callers_is_respected():
    program = """
import ctypes as c, numpy as np, reaxis
from numpy._core import _multiarray_umath as core
bind = lambda address, *types: c.PYFUNCTYPE(*types)(address)
pointer_of = bind(("PyCapsule_GetPointer", c.pythonapi), c.c_void_p, c.py_object, c.c_char_p)
capsule_of = bind(("PyCapsule_New", c.pythonapi), c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
api, name = c.cast(pointer_of(core._ARRAY_API, None), c.POINTER(c.c_void_p)), b"mem_handler"
set_handler = bind(api[304], c.py_object, c.py_object)
get_handler = bind(api[305], c.py_object)
handler_of_result = lambda: core.get_handler_name(reaxis.permute(np.ones((1000, 1000))))
print(handler_of_result())
set_handler(capsule_of(pointer_of(get_handler(), name), name, None))  # NumPy's, in a new capsule
print(handler_of_result())
"""
    assert run_python(program).stdout.split() == ["reaxis", "default_allocator"]


def test_a_tensor_result_is_an_ordinary_tensor():
    x = torch.from_numpy(X)
    y = reaxis.permute(x)
    assert not y._is_view()
    assert y.untyped_storage().nbytes() == X.nbytes
    saved = io.BytesIO()
    torch.save(y, saved)
    saved.seek(0)
    for same in torch.load(saved), copy.deepcopy(y), pickle.loads(pickle.dumps(y)):
        assert torch.equal(same, x.T)
    assert torch.equal(y.resize_(4096, 512)[:2048], x.T)
    y.untyped_storage().resize_(0)
    assert y.resize_(3).fill_(1).tolist() == [1, 1, 1]

    y = reaxis.permute(x)
    lazy = torch._lazy_clone(y)
    assert y.share_memory_().is_shared()
    assert torch.equal(y, x.T)
    assert torch.equal(lazy.add_(1), x.T + 1)


def test_gradients_flow_through_large_results():
    x = torch.ones(600, 700, requires_grad=True)
    weights = torch.rand(700, 600)
    reaxis.permute(x).mul_(weights).sum().backward()
    assert torch.equal(x.grad, weights.T)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_padding_in_reused_memory_is_zero(wrap):
    x = random_array((1001, 1001), "int16")
    expected = store(x, "FRACTAL_NZ", 16)
    for _ in range(3):
        y = reaxis.convert(wrap(x), "ND", "NZ")
        assert_same(np.asarray(y), expected)
        y[...] = -1
        del y


def test_the_limit_holds():
    results = [reaxis.permute(X) for _ in range(4)]
    reaxis.set_cache_limit(9 * MIB)
    del results[1:]
    assert (reaxis.cache_limit(), reaxis.cached_bytes()) == (9 * MIB, 8 * MIB)
    reaxis.set_cache_limit(0)
    assert_same(results.pop(), X.T)
    assert_same(reaxis.permute(X), X.T)
    assert reaxis.cached_bytes() == 0
    with pytest.raises(ValueError, match="0 or more"):
        reaxis.set_cache_limit(-1)
    with pytest.raises(TypeError, match="nbytes must be an integer"):
        reaxis.set_cache_limit("1G")


@each_kind
def test_small_results_are_not_kept(wrap):
    reaxis.permute(wrap(X[:100]))
    gc.collect()
    assert reaxis.cached_bytes() == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [("0", "0"), ("4096", "4096"), ("256M", f"{256 * MIB}"), ("1.5gib", f"{1536 * MIB}")]
    + [(text, "REAXIS_CACHE_LIMIT must be a size") for text in ("lots", "-1", "1X", "nan", "M")],
)
def test_the_environment_sets_the_limit(text, expected):
    result = run_python("import reaxis; print(reaxis.cache_limit())", REAXIS_CACHE_LIMIT=text)
    assert result.stdout == f"{expected}\n" or f"ValueError: {expected}" in result.stderr


def test_the_default_limit_follows_the_address_space():
    program = """
import resource, reaxis
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, -1))
print(reaxis.cache_limit())
"""
    assert run_python(program, REAXIS_CACHE_LIMIT="").stdout == f"{256 * MIB}\n"


def test_the_system_may_take_large_blocks_back():
    y = reaxis.permute(np.ones((4096, 4096), np.float32))
    at = address(y)
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        assert "hg" in mapping_field(at, "VmFlags")
    del y
    assert int(mapping_field(at, "LazyFree")[0]) > 60 * 1024
    y = reaxis.permute(np.ones((4096, 4096), np.float32))
    assert address(y) == at
    assert y.all()


@pytest.mark.parametrize(
    "call",
    [
        "reaxis.permute(source(100))",
        "reaxis.permute(square, out=square)",  # which copies its source aside
        "[reaxis.permute(source(0.5)) for _ in range(200)]",
        "reaxis.rearrange([source(1 / 1024)] * 30_000, 'n a b -> b a n')",
        "reaxis.permute([square[:2, :2]] * 30_000)",  # whose views alone take more
        "reaxis.pack([square[:2, :2]] * 30_000, 'a *', out=square[4:16].reshape(2, -1))",
    ],
)
def test_what_is_kept_is_dropped_before_an_allocation_fails(call):
    program = f"""
import resource, numpy as np, reaxis
source = lambda mebibytes: np.broadcast_to(np.uint8(1), (int(1024 * mebibytes), 1024))
square = np.zeros((10_000, 10_000), np.uint8)
reaxis.permute(source(200))
assert reaxis.cached_bytes() >= 200 << 20
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (20 << 20), -1))
{call}
"""
    result = run_python(program, REAXIS_CACHE_LIMIT="1G", REAXIS_NUM_THREADS="1")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_tensor_too_large_to_allocate():
    x = torch.ones(1, dtype=torch.uint8).expand(1 << 28, 1 << 28)
    with pytest.raises(RuntimeError) as own:
        x.contiguous()
    subclass = type("Subclass", (torch.Tensor,), {})
    for limit, source in itertools.product([0, MIB], [x, [x], x.as_subclass(subclass)]):
        reaxis.set_cache_limit(limit)
        with pytest.raises(own.type, match="DefaultCPUAllocator: can't allocate memory"):
            reaxis.permute(source)


def use_in_child(results):
    right = np.array_equal(results.pop(), X.T) and reaxis.cached_bytes() == X.nbytes
    sys.exit(not (right and np.array_equal(reaxis.permute(-X), -X.T)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_both_sides_of_a_fork_go_on():
    results = [reaxis.permute(X)]
    reaxis.permute(X)
    child = multiprocessing.get_context("fork").Process(target=use_in_child, args=(results,))
    child.start()
    child.join()
    assert (child.exitcode, reaxis.cached_bytes()) == (0, X.nbytes)
    assert_same(results[0], X.T)
    assert_same(reaxis.permute(X), X.T)
