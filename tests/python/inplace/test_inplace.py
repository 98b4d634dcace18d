"""``permute_inplace``."""

import _thread
import itertools
import signal
import sys

import numpy as np
import pytest
import torch

import reaxis
from helpers import Exporter, random_array, run_python


@pytest.mark.parametrize("dtype", ["uint8", "V3", ">f8"])
@pytest.mark.parametrize("shape", [(), (4, 0, 3), (5, 1, 7), (101, 103, 107), (1201, 1201)])
def test_every_order_matches_numpy(shape, dtype):
    for axes in itertools.permutations(range(len(shape))):
        x = random_array(shape, dtype)
        expected = x.transpose(axes).copy()
        result = reaxis.permute_inplace(x, axes, threads=3)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert result.flags.c_contiguous
        assert result.tobytes() == expected.tobytes() == x.tobytes()


def test_any_dense_order_of_memory():
    for order in itertools.permutations(range(3)):
        x = random_array((3, 4, 5), "int16").transpose(order)
        expected = x.T.copy()
        result = reaxis.permute_inplace(x)
        np.testing.assert_array_equal(result, expected)
        assert result.flags.c_contiguous
        assert np.shares_memory(result, x)


def test_a_tensor_stays_a_tensor():
    x = torch.arange(240, dtype=torch.bfloat16).reshape(2, 2, 3, 4, 5)[1]
    x = x.permute(0, 3, 1, 2)
    expected = x.permute(1, 0, 3, 2).contiguous()
    result = reaxis.permute_inplace(x, (1, 0, -1, 2))
    assert torch.equal(result, expected)
    assert result.data_ptr() == x.data_ptr()


def test_any_other_dlpack_array_gives_numpy():
    x = np.arange(6).reshape(2, 3)
    assert reaxis.permute_inplace(Exporter(x)).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert x.ravel().tolist() == [0, 3, 1, 4, 2, 5]


def test_a_mapped_file_is_permuted_only_when_asked(tmp_path):
    path = tmp_path / "my data"
    x = np.memmap(path, np.uint8, "w+", shape=(2, 3))
    x.flat = range(6)
    shared = torch.from_file(str(path), shared=True, size=6, dtype=torch.uint8).view(2, 3)
    for mapped in x, np.asarray(x), torch.from_numpy(x), shared:
        with pytest.raises(ValueError, match=r"mapped from .*my data, which a kill"):
            reaxis.permute_inplace(mapped)
    private = np.memmap(path, np.uint8, "c", shape=(2, 3))
    for memory in private, torch.tensor(x.tolist()).share_memory_():
        assert reaxis.permute_inplace(memory).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert list(path.read_bytes()) == list(range(6))
    reaxis.permute_inplace(x, allow_mapped=True).flush()
    assert list(path.read_bytes()) == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize("shape", [(3, 1, 4, 5), (50, 1, 60, 70)])
def test_ctrl_c_leaves_the_data_as_it_was(shape):
    x = random_array(shape, "int16").transpose(2, 0, 3, 1)
    expected = x.copy()
    # The signal comes while the axes are read, and no Python code runs that would handle it.
    interrupting = filter(None, map(_thread.interrupt_main, [signal.SIGINT]))
    with pytest.raises(KeyboardInterrupt):
        reaxis.permute_inplace(x, itertools.chain(interrupting, (1, 2, 3, 0)))
    np.testing.assert_array_equal(x, expected)


def test_autograd_is_not_deceived():
    with pytest.raises(ValueError, match="requires grad"):
        reaxis.permute_inplace(torch.ones(2, 3, requires_grad=True))
    saved = torch.ones(2, 3)
    loss = (torch.ones(2, 3, requires_grad=True) * saved).sum()
    reaxis.permute_inplace(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: reaxis.permute_inplace(x[:, :2]), ValueError, "gaps"),
        (lambda x: reaxis.permute_inplace(torch.from_numpy(x)[:, :2]), ValueError, "gaps"),
        (lambda x: reaxis.permute_inplace(x[::-1]), ValueError, "reversed"),
        (lambda x: reaxis.permute_inplace(np.broadcast_to(x, x.shape)), ValueError, "read-only"),
        (lambda x: reaxis.permute_inplace(x, (0, 0)), ValueError, "repeated"),
        (lambda x: reaxis.permute_inplace(x, threads=0), ValueError, "threads"),
        (lambda x: reaxis.permute_inplace(x.astype(object)), TypeError, "references"),
    ],
)
def test_a_refusal_leaves_the_data_whole(call, error, words):
    x = np.arange(12).reshape(3, 4)
    with pytest.raises(error, match=words):
        call(x)
    assert x.ravel().tolist() == list(range(12))


def test_scratch_is_stated_beforehand():
    scratch = reaxis.inplace_scratch_bytes((50021, 70001), None, "float16", threads=2)
    assert 0 < scratch <= 0.02 * 50021 * 70001 * 2 + 2 * (4 << 20)


WITHOUT_MEMORY = """
import resource, numpy as np, reaxis
x = np.arange(2003 * 1009, dtype=np.uint32).reshape(2003, 1009)
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (1 << 20, limits[1]))
try:
    reaxis.permute_inplace(x, threads=8)
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, limits)
assert (x.ravel() == np.arange(x.size)).all()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on address space")
def test_running_out_of_memory_leaves_the_data_whole():
    run = run_python(WITHOUT_MEMORY)
    assert run.returncode == 0, run.stderr
    assert "cannot allocate" in run.stdout
