"""Starts the other programs of this folder, the example and the manual under mpirun."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import run_python

HERE = Path(__file__).parent
ROOT = HERE.parents[2]

needs_mpi = pytest.mark.skipif(
    os.environ.get("CI") != "true"
    and not (
        shutil.which("mpirun") and all(map(importlib.util.find_spec, ["mpi4py", "reaxis._mpi"]))
    ),
    reason="needs Open MPI, mpi4py, and a build with MPI",
)


def mpirun(transport, ranks, *arguments):
    launcher = [ROOT / "scripts/mpirun-local.sh", transport, str(ranks)]
    paths = [str(HERE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.run(
        [*launcher, sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )


def output_of(transport, ranks, *arguments):
    # Under -m mpi4py, a failed assertion on one rank ends them all.
    done = mpirun(transport, ranks, "-m", "mpi4py", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_mpi
@pytest.mark.parametrize(("transport", "ranks"), [("shm", 1), ("tcp", 2), ("tcp", 3), ("shm", 5)])
def test_on_ranks(transport, ranks):
    assert output_of(transport, ranks, HERE / "on_ranks.py").count("passed") == ranks


@needs_mpi
def test_pytorch_tensors():
    if os.environ.get("CI") != "true" and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    assert output_of("shm", 2, HERE / "on_ranks.py", "pytorch_tensors").count("passed") == 2


@needs_mpi
def test_a_stack_of_64_kib_is_enough():
    assert output_of("shm", 2, HERE / "on_ranks.py", "small_stack").count("passed") == 2


@needs_mpi
def test_pencil_example():
    assert output_of("shm", 4, ROOT / "examples/mpi/pencil_fft.py").count("of [2, 2] holds") == 4


@needs_mpi
def test_manual(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/mpi.md").read_text(), re.DOTALL)
    script = tmp_path / "manual.py"
    script.write_text("\n".join(blocks))
    assert "scratch" in output_of("shm", 2, script)


@needs_mpi
@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_an_uncaught_error_on_one_rank_ends_the_job(transport):
    program = """
import numpy as np
from mpi4py import MPI
from reaxis import mpi
comm = MPI.COMM_WORLD
with mpi.Window.allocate([4], "int32", comm) as a, mpi.Window(np.zeros(4), comm) as b:
    mpi.put(np.ones(4, "int32"), a.view(0, [4], offset=4 * comm.rank))
    a.barrier()
"""
    done = mpirun(transport, 2, "-c", program)
    assert done.returncode == 1, done.stderr
    assert done.stderr.count("lies outside the window of rank 0") == 2


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        ("reaxis._mpi", "apt install libopenmpi-dev"),
        pytest.param("mpi4py", "pip install mpi4py", marks=needs_mpi),
    ],
)
def test_a_missing_part_is_named(missing, advice):
    done = run_python(f"import sys; sys.modules[{missing!r}] = None; import reaxis.mpi")
    assert advice in done.stderr.splitlines()[-1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_plain_reaxis_does_not_load_mpi():
    maps = run_python("import reaxis; print(open('/proc/self/maps').read())").stdout
    assert "_core" in maps
    assert "libmpi" not in maps
