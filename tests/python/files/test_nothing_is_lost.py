import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from files.samples import snapshot
from helpers import assert_same, random_array
from reaxis import files

# Signals itself once data has been written, so that no test depends on timing.
SIGNALLED = """
import os, sys
from reaxis import cli
from reaxis.files._transfer.engine import Engine

call = Engine._call
def call_then_signal(*arguments):
    call(*arguments)
    os.kill(os.getpid(), int(sys.argv[1]))
    call(*arguments)
Engine._call = call_then_signal
sys.exit(cli.main(sys.argv[2:]))
"""


@pytest.fixture(params=["x.npy", "x.npz", "folder"])
def paths(request):
    """Return an input, and an earlier output."""
    x = random_array((600, 700))
    source = request.param
    if source == "folder":
        os.mkdir(source)
        save_file({"small": x[:2]}, "folder/a.safetensors")
        save_file({"large": x}, "folder/b.safetensors")
    else:
        (np.save if source == "x.npy" else np.savez)(source, x)
    files.permute(source, f"old-{source}", (0, 1))
    return source, f"old-{source}"


def test_an_existing_output_needs_force(paths, run):
    before = snapshot()
    for output in paths:
        assert "--force" in run(f"permute {paths[0]} {output} --axes 1,0", 1).err
    assert snapshot() == before


@pytest.mark.parametrize("nameless_files", [True, False])
def test_an_exception_from_progress_cancels(paths, monkeypatch, nameless_files):
    def cancel(done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    if not nameless_files:
        monkeypatch.setattr("reaxis.files._output.file._open_nameless", lambda *_: None)
    before = snapshot()
    for output in (*paths, "new"):
        with pytest.raises(KeyboardInterrupt):
            files.permute(paths[0], output, force=True, progress=cancel, memory=1 << 20)
    assert snapshot() == before


@pytest.mark.parametrize("paths", ["x.npy", "folder"], indirect=True)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signals(paths, number):
    before = snapshot()
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), "permute", *paths]
    done = subprocess.run(
        [*command, "--axes", "1,0", "--force"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    after = snapshot()
    if number == signal.SIGKILL:
        assert done.returncode == -number
        after = {name: data for name, data in after.items() if ".partial" not in name}
    else:
        assert (done.returncode, done.stderr) == (130, "reaxis: interrupted\n")
    assert after == before


@contextlib.contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_failed_write(paths):
    before = snapshot()
    with files_limited_to(1 << 20), pytest.raises(OSError, match=r"cannot write .*File too large"):
        files.permute(*paths, force=True)
    assert snapshot() == before


def test_a_disk_that_is_too_small_is_refused_at_once(paths, run, monkeypatch):
    usage = shutil.disk_usage(".")._replace(total=10**9, used=10**9 - 1000, free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    before = snapshot()
    assert "No space left" in run(f"permute {paths[0]} new --axes 1,0", 1).err
    assert snapshot() == before


@pytest.mark.parametrize(("size", "words"), [(5000, "truncated"), (2 << 20, "changed while")])
def test_an_input_that_changes_meanwhile(size, words):
    np.save("x.npy", random_array((600, 700)))
    with pytest.raises(OSError, match=words):
        files.permute("x.npy", "y.npy", progress=lambda *_: os.truncate("x.npy", size))
    assert os.listdir() == ["x.npy"]


def test_in_place_keeps_the_permissions(run):
    x = random_array((300, 200))
    np.save("x.npy", x)
    os.chmod("x.npy", 0o600)
    run("permute x.npy x.npy --axes 1,0 --force --memory 64K")
    assert_same(np.load("x.npy"), x.T)
    assert Path("x.npy").stat().st_mode & 0o777 == 0o600
    assert os.listdir() == ["x.npy"]


def test_only_a_file_replaces_a_file(run):
    np.save("x.npy", np.eye(2))
    os.mkdir("folder")
    os.mkfifo("pipe")
    for output in ("folder", "pipe"):
        assert "is not a file" in run(f"permute x.npy {output} --axes 1,0 --force", 1).err
    assert "a file's name" in run("permute x.npy absent/ --axes 1,0", 2).err
    assert "there is no folder" in run("permute x.npy absent/y.npy --axes 1,0", 1).err
