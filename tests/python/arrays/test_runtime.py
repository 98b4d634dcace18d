"""Threads, instruction sets, forks and the exit."""

import multiprocessing
import sys

import numpy as np
import pytest

import reaxis
from helpers import run_python

X = np.arange(600 * 700, dtype=np.int32).reshape(600, 700)


def test_set_num_threads():
    default = reaxis.num_threads()
    reaxis.set_num_threads(5)
    assert reaxis.plan((4096, 4096), None, "f4").info.workers == 5
    reaxis.set_num_threads(None)
    assert reaxis.num_threads() == default
    with pytest.raises(ValueError, match="threads must be from 1"):
        reaxis.set_num_threads(0)


def test_workers_flush_subnormals_only_while_the_caller_does():
    torch = pytest.importorskip("torch")
    x = np.full((1000, 1000), 1e-40, np.float32)
    for flushes in True, False:
        torch.set_flush_denormal(flushes)
        try:
            alone = reaxis.permute(x, dtype="f8", threads=1).tobytes()
            shared = {reaxis.permute(x, dtype="f8", threads=3).tobytes() for _ in range(3)}
        finally:
            torch.set_flush_denormal(False)
        assert len(shared | {alone}) == 1


def test_an_instruction_set_is_chosen_by_name():
    with pytest.raises(TypeError, match="name must be a string, not int"):
        reaxis.set_instruction_set(2)
    with pytest.raises(ValueError, match="is not available"):
        reaxis.set_instruction_set("\udc80")


def last_line(code, **variables):
    result = run_python(f"import reaxis; {code}", **variables)
    return (result.stdout or result.stderr).splitlines()[-1]


def test_the_environment_sets_threads_and_the_instruction_set():
    show = "print(reaxis.num_threads(), reaxis.instruction_set())"
    best, baseline = reaxis.instruction_sets()[0], reaxis.instruction_sets()[-1]
    assert last_line(show, OMP_NUM_THREADS="7,2", REAXIS_ISA=baseline) == f"7 {baseline}"
    assert (
        last_line(show, OMP_NUM_THREADS="7", REAXIS_NUM_THREADS="3", REAXIS_ISA="") == f"3 {best}"
    )
    assert "REAXIS_NUM_THREADS must be a number" in last_line(show, REAXIS_NUM_THREADS="many")
    assert "REAXIS_ISA 'mmx' is not available" in last_line(show, REAXIS_ISA="mmx")


def test_a_busy_daemon_thread_does_not_spoil_the_exit():
    code = """
import threading, numpy, reaxis
x, started = numpy.zeros((1000, 1000), "f4"), threading.Event()
def work():
    while True:
        reaxis.permute(x)
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
"""
    assert run_python(code).returncode == 0


def test_pytorch_may_be_imported_after_reaxis():
    program = "assert 'torch' not in sys.modules; import torch; print(reaxis.permute(torch.eye(1)))"
    assert last_line(f"import sys; {program}") == "tensor([[1.]])"


def transposes_exactly():
    sys.exit(not np.array_equal(reaxis.permute(X, threads=2), X.T))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_after_the_parent_used_threads():
    reaxis.permute(X, threads=2)
    child = multiprocessing.get_context("fork").Process(target=transposes_exactly)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_tensors_move_on_pytorchs_threads_and_heed_their_count():
    program = """
import os, torch, reaxis
torch.set_num_threads(2)
x = torch.rand(1500, 1500).add_(1)
threads = len(os.listdir("/proc/self/task"))
right = torch.equal(reaxis.permute(x, threads=2), x.T)
print(right, len(os.listdir("/proc/self/task")) - threads)
if (child := os.fork()) == 0:
    os._exit(int((reaxis.permute(x, threads=2).numpy() != x.numpy().T).any()))
print(os.waitpid(child, 0)[1])
torch.set_num_threads(1)
print(reaxis.num_threads())
"""
    assert run_python(program, REAXIS_NUM_THREADS="").stdout.split() == ["True", "0", "0", "1"]
