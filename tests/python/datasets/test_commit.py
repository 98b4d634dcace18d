"""Whatever stops a commit, and at whichever step, its target is wholly old or wholly new."""

import contextlib
import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import zarr

from files.samples import load_checkpoint, save_shards, snapshot
from helpers import random_array
from reaxis import files
from reaxis.files._output import system

X = np.arange(24, dtype="f4").reshape(4, 6)
# All that a commit does to the disk.
STEPS = [(os, name) for name in ("link", "rename", "replace", "fsync", "mkdir")]
STEPS += [(shutil, "copyfile"), (system, "sync_tree"), (system, "exchange")]

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at")


class Npy:
    name = "t.npy"

    def make(self):
        np.save(self.name, X)

    def load(self):
        return [np.load(self.name)]

    def turn(self):
        files.permute(self.name, self.name, force=True)


class Folder(Npy):
    name = "t"

    def make(self):
        save_shards("t", {"a": X}, {"b": X}, {"c": X})
        os.makedirs("t/.cache/hub")
        Path("t/.cache/hub/lock").write_text("kept")

    def load(self):
        assert Path("t/.cache/hub/lock").read_text() == "kept"
        return list(load_checkpoint("t").values())


class FewerShards(Folder):
    def turn(self):
        files.permute("t", "t", force=True, max_file_size=1 << 20)


class Hdf5(Npy):
    name = "t.h5:/entry/data"

    def make(self):
        with h5py.File("t.h5", "w", userblock_size=8192) as file:
            file["other"] = 7
            file.create_dataset("entry/data", data=X, chunks=(2, 3))

    def load(self):
        with h5py.File("t.h5") as file:
            assert (file["other"][()], file.userblock_size) == (7, 8192)
            return [file["entry/data"][()]]


class Netcdf(Npy):
    def make(self):
        with netCDF4.Dataset("t.nc", "w") as file:
            file.createDimension("y", 4)
            file.createDimension("x", 6)
            for name in "ab":
                file.createVariable(name, "f4", ("y", "x"))[:] = X

    def load(self):
        with netCDF4.Dataset("t.nc") as file:
            return [np.asarray(file[name][:]) for name in "ab"]

    def turn(self):
        files.permute("t.nc", "t.nc", dims=("x", "y"), force=True)


class ZarrArray(Npy):
    name = "t.zarr"

    def make(self):
        zarr.create_array("t.zarr", data=X, chunks=(4, 3), zarr_format=2)
        Path("t.zarr/README").write_text("kept")

    def load(self):
        assert Path("t.zarr/README").read_text() == "kept"
        return [zarr.open_array("t.zarr")[...]]


class InZarrGroup(Npy):
    name = "t.zarr:/a"

    def make(self):
        for name in "ab":
            zarr.create_array("t.zarr", name=name, data=X, chunks=(4, 6))
        zarr.consolidate_metadata("t.zarr")

    def load(self):
        groups = [zarr.open_group("t.zarr", mode="r", use_consolidated=c) for c in (True, False)]
        assert np.array_equal(groups[0]["b"][...], X)
        return [group["a"][...] for group in groups]


TARGETS = [
    *((kind, True) for kind in (Npy, Folder, FewerShards, Hdf5, Netcdf, ZarrArray, InZarrGroup)),
    *((kind, False) for kind in (FewerShards, ZarrArray, InZarrGroup)),
]
table = pytest.mark.parametrize(("kind", "can_swap"), TARGETS)


@contextlib.contextmanager
def at_each_step(before, after, can_swap):
    def wrapped(call):
        def step(*arguments, **options):
            if threading.current_thread() is not threading.main_thread():  # zarr's own
                return call(*arguments, **options)
            before()
            result = call(*arguments, **options)
            after()
            return result

        return step

    with pytest.MonkeyPatch.context() as patch:
        if not can_swap:
            patch.setattr(system, "exchange", lambda a, b: False)
        for module, name in STEPS:
            patch.setattr(module, name, wrapped(getattr(module, name)))
        yield


def state(target):
    found = target.load()
    for name, expected in (("old", X), ("new", X.T)):
        if all(np.array_equal(each, expected) for each in found):
            return name
    pytest.fail(f"it is neither old nor new: {found}")


@table
def test_a_kill_at_each_step(kind, can_swap, monkeypatch):
    """A kill leaves what is on the disk at that moment."""
    os.mkdir("run")
    monkeypatch.chdir("run")
    target, moments = kind(), itertools.count()
    target.make()

    def keep():
        subprocess.run(["cp", "-a", ".", f"../{next(moments)}"], check=True)

    with at_each_step(lambda: None, keep, can_swap):
        target.turn()
    states = []
    for moment in range(next(moments)):
        monkeypatch.chdir(f"../{moment}")
        if list(Path().rglob(".reaxis-commit")):
            assert not can_swap
            if kind is FewerShards:  # no mixture loads meanwhile
                with contextlib.suppress(AssertionError, OSError):
                    state(target)
            with pytest.raises(OSError, match="that is now finished"):
                target.turn()
        states.append(state(target))
    assert states == sorted(states, reverse=True)
    assert {*states} == {"old", "new"}


@table
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.EIO, "it failed")], ids=repr)
def test_an_interruption_or_a_failed_write_at_each_step(kind, can_swap, error, monkeypatch):
    os.mkdir("start")
    monkeypatch.chdir("start")
    target = kind()
    target.make()
    before = snapshot()
    for failing in itertools.count():
        monkeypatch.chdir(shutil.copytree("../start", f"../{failing}"))
        steps = itertools.count()

        def fail(steps=steps, failing=failing):
            if next(steps) == failing:
                raise error

        # A call fails instead of its work; Ctrl-C is noticed after it.
        hooks = (fail, lambda: None) if isinstance(error, OSError) else (lambda: None, fail)
        try:
            with at_each_step(*hooks, can_swap):
                target.turn()
        except type(error):
            if list(Path().rglob(".reaxis-commit")):
                with pytest.raises(OSError, match="that is now finished"):
                    target.turn()
            assert state(target) == "new" or snapshot() == before
        else:
            assert state(target) == "new"
        if next(steps) <= failing:
            break
    assert failing > 2


FULL_DISK = """
import resource, sys
from reaxis import cli
for limit in (200, 2500, 7000, 12_000, 100_000, 1 << 20):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for target in ("old.h5:/new", "old.nc:/new", "new.h5", "new.nc", "new.zarr"):
        for options in ("--chunks 512,-1", "--chunks 512,-1 --compression gzip", ""):
            if target != "new.zarr" or options:
                assert cli.main(f"permute x.npy {target} --axes 1,0 {options}".split()) == 1
"""


def test_a_full_disk_is_an_error_and_no_crash():
    np.save("x.npy", random_array((1024, 512)))
    np.save("small.npy", X)
    for name in ("old.h5", "old.nc"):
        files.permute("small.npy", name)
    before = snapshot()
    done = subprocess.run([sys.executable, "-c", FULL_DISK], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "Traceback" not in done.stderr
    assert snapshot() == before


def test_a_file_that_appears_during_the_swap_is_kept(monkeypatch):
    Folder().make()
    exchange = system.exchange

    def write_then_exchange(a, b):
        Path("t/.cache/log").write_text("late")
        return exchange(a, b)

    monkeypatch.setattr(system, "exchange", write_then_exchange)
    Folder().turn()
    assert (state(Folder()), Path("t/.cache/log").read_text()) == ("new", "late")


@pytest.mark.parametrize("name", ["../outside", "/outside", "link/outside"])
def test_a_list_of_renames_cannot_reach_out_of_its_folder(name):
    Folder().make()
    Path("outside").touch()
    os.symlink("..", "t/link")
    os.makedirs("t/.reaxis-commit/old")
    Path("t/.reaxis-commit/renames.json").write_text(json.dumps([[], [name]]))
    with pytest.raises(ValueError, match="no list of renames"):
        files.info("t")
    assert Path("outside").exists()


@pytest.mark.parametrize("target", ["new.h5", "new.zarr", "scan.h5:/new"])
def test_a_kill_leaves_nothing_under_the_name(scan, target):
    np.save("x.npy", random_array((64, 1000)))
    kill = "lambda done, total: done > total // 2 and os.kill(os.getpid(), 9)"
    call = f"files.permute('x.npy', {target!r}, chunks=(8, 64), memory=1 << 16, progress={kill})"
    script = f"import os; from reaxis import files; {call}"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert not list(Path().glob("new*"))
    with h5py.File("scan.h5") as file:
        assert list(file) == ["entry"]
        assert file["entry/data"][()].sum() == sum(range(6 * 10 * 14))


def test_a_private_source_gives_a_private_result(run, scan):
    os.chmod("scan.h5", 0o400)
    for target, mode in (("y.h5", 0o600), ("y.zarr", 0o700), ("y.npy", 0o400)):
        run(f"permute scan.h5:/entry/data {target} --axes 2,1,0")
        assert os.stat(target).st_mode & 0o777 == mode
