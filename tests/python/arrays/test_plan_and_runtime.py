import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reaxis
from reaxis.cli import main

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


def test_set_num_threads():
    default = reaxis.num_threads()
    reaxis.set_num_threads(5)
    assert reaxis.plan((4096, 4096), None, "f4").info.workers == 5
    reaxis.set_num_threads(None)
    assert reaxis.num_threads() == default
    with pytest.raises(ValueError, match="threads must be from 1"):
        reaxis.set_num_threads(0)


def run_python(code, **variables):
    inherited = {key: value for key, value in os.environ.items() if "NUM_THREADS" not in key}
    command = [sys.executable, "-c", f"import reaxis; {code}"]
    result = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    return (result.stdout or result.stderr).splitlines()[-1]


def test_the_environment_sets_threads_and_the_instruction_set():
    show = "print(reaxis.num_threads(), reaxis.instruction_set())"
    best, baseline = reaxis.instruction_sets()[0], reaxis.instruction_sets()[-1]
    assert run_python(show, OMP_NUM_THREADS="7,2", REAXIS_ISA=baseline) == f"7 {baseline}"
    assert (
        run_python(show, OMP_NUM_THREADS="7", REAXIS_NUM_THREADS="3", REAXIS_ISA="") == f"3 {best}"
    )
    assert "REAXIS_NUM_THREADS must be a number" in run_python(show, REAXIS_NUM_THREADS="many")
    assert "REAXIS_ISA 'mmx' is not available" in run_python(show, REAXIS_ISA="mmx")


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
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def transposes_exactly():
    sys.exit(not np.array_equal(reaxis.permute(X, threads=2), X.T))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_after_the_parent_used_threads():
    reaxis.permute(X, threads=2)
    child = multiprocessing.get_context("fork").Process(target=transposes_exactly)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_the_bench_command(capsys):
    assert main(["bench", "--shape", "4x30x68", "--axes", "0,2,1", "--dtype", "fp16"]) == 0
    row = capsys.readouterr().out.splitlines()[1]
    assert row.startswith("float16 [4,30,68] by 0,2,1")
    assert main(["bench", "--shape", "2,3", "--axes", "0,0"]) == 2
    assert "axis 0 is repeated" in capsys.readouterr().err
    assert main(["bench", "--axes", "1,0"]) == 2
