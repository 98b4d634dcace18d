"""HDF5, Zarr and other arrays that are sliced."""

import collections
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from files.samples import snapshot
from helpers import assert_same, random_array
from reaxis import files

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


class Counted:
    """An array that counts how often each chunk is touched, and how often only in part."""

    def __init__(self, array, chunks):
        self.array, self.chunks, self.shape, self.dtype = array, chunks, array.shape, array.dtype
        self.touched, self.partly, self.largest = collections.Counter(), 0, 0

    def _count(self, slices):
        ranges = []
        for part, chunk, whole in zip(slices, self.chunks, self.shape, strict=True):
            self.partly += part.start % chunk != 0 or (part.stop % chunk != 0 and part.stop < whole)
            ranges.append(range(part.start // chunk, -(-part.stop // chunk)))
        self.touched.update(itertools.product(*ranges))
        self.largest = max(self.largest, self.array[slices].nbytes)

    def __getitem__(self, slices):
        self._count(slices)
        return self.array[slices]

    def __setitem__(self, slices, values):
        self._count(slices)
        self.array[slices] = values

    def assert_each_chunk_once(self):
        count = math.prod(-(-n // m) for n, m in zip(self.shape, self.chunks, strict=True))
        assert (len(self.touched), set(self.touched.values()), self.partly) == (count, {1}, 0)


def test_each_chunk_is_read_once_and_written_once_whole():
    draw, passes = random.Random(18), collections.Counter()
    for _ in range(150):
        rank = draw.randint(1, 4)
        shape = [draw.randint(1, round(60_000 ** (1 / rank) * 1.3)) for _ in range(rank)]
        axes = draw.sample(range(rank), rank)
        x = random_array(shape, draw.choice(["u1", "i2", ">f4", "S3"]))
        memory = draw.choice([32, 128]) << 10

        def chunks(shape, size=x.itemsize, memory=memory):
            found = [draw.choice([1, 3, 4, 7, 16, n, n + 2]) for n in shape]
            while math.prod(found) * size * 4 > memory:
                found[draw.randrange(len(shape))] = draw.randint(1, 8)
            return tuple(found)

        expected = x.transpose(axes)
        source = Counted(x, chunks(shape))
        target = Counted(np.zeros(expected.shape, x.dtype), chunks(expected.shape))
        passes[files.permute(source, target, axes, memory=memory).passes] += 1
        assert_same(target.array, expected)
        for side in (source, target):
            side.assert_each_chunk_once()
            assert side.largest <= memory // 4
    assert min(passes[1], passes[2]) > 20


def save(name, x, chunks=(1, 10, 14)):
    """Return the words that name it."""
    if name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            file.create_dataset("entry/frames", data=x, chunks=chunks)
    elif name.endswith(".zarr"):
        zarr.create_array(name, data=x, chunks=chunks, zarr_format=int(name[-6]))
    elif name.endswith(".npy"):
        np.save(name, np.asfortranarray(x))
    else:
        Path(name).write_bytes(b"header" + x.tobytes())
        return f"{name} --offset 6 --dtype '{x.dtype.str}' --shape -1,10,14"
    return name


def load(name, like):
    if name.endswith(".h5"):
        with h5py.File(name) as file:
            return file.get("entry/frames", file.get("data"))[()]
    if name.endswith(".zarr"):
        return zarr.open_array(name)[...]
    return (
        np.load(name)
        if name.endswith(".npy")
        else np.fromfile(name, like.dtype).reshape(like.shape)
    )


@pytest.mark.parametrize("target", ["y.h5", "y.zarr", "y.npy", "y.raw"])
@pytest.mark.parametrize("source", ["x.h5", "x2.zarr", "x3.zarr", "x.npy", "x.dat"])
def test_any_pairing(run, source, target):
    x = random_array((40, 10, 14), ">i4" if source in ("x.h5", "x.dat") else "f4")
    chunks = "--chunks 2,7,-1" if target in ("y.h5", "y.zarr") else ""
    run(f"permute {save(source, x)} {target} --axes 1,2,0 --memory 16K {chunks}")
    expected = x.transpose(1, 2, 0)
    assert_same(load(target, expected).astype(x.dtype), expected)
    if target != "y.raw":
        np.save("expected.npy", expected)
        run(f"diff expected.npy {target}")
    assert not list(Path().glob(".reaxis*"))


@pytest.fixture
def scan():
    with h5py.File("scan.h5", "w") as file:
        options = {"compression": "gzip", "compression_opts": 7, "shuffle": True, "fillvalue": -7}
        data = file.create_dataset(
            "entry/data", data=X, chunks=(1, 5, 14), maxshape=(None, 10, 14), **options
        )
        data.attrs.update(units="mV", gain=np.float32(2.5), origin=[1, 2], tags=["a", "é"])
        data.attrs.update(fixed=np.bytes_("abc"), link=data.ref)
        file["entry/time"] = np.arange(6.0)
        file["entry/time"].make_scale()
        data.dims[0].attach_scale(file["entry/time"])
        data.dims[1].label, data.dims[2].label = "y", "x"
        file["entry/title"] = "a scan"
        file.attrs["by"] = "someone"


def test_the_result_is_the_same_dataset_turned(run, scan):
    error = run("permute scan.h5:/entry/data out.h5 --pattern 't y x -> y x t'").err
    assert "the attribute 'link', the dimension scale '/entry/time'" in error
    with h5py.File("out.h5") as file:
        data = file["entry/data"]
        assert_same(data[()], X.transpose(1, 2, 0))
        assert (data.chunks, data.maxshape, data.fillvalue) == ((10, 14, 6), (10, 14, None), -7)
        assert (data.compression, data.compression_opts, data.shuffle) == ("gzip", 7, True)
        assert [axis.label for axis in data.dims] == ["y", "x", "time"]
        assert (data.attrs["units"], data.attrs["gain"].dtype, data.attrs["fixed"]) == (
            "mV",
            "f4",
            b"abc",
        )
        assert list(data.attrs["tags"]) == ["a", "é"]


@pytest.mark.parametrize("version", [2, 3])
def test_through_zarr_and_back(run, scan, version):
    error = run(f"permute scan.h5:entry/data a.zarr --axes 1,2,0 --zarr-format {version}").err
    assert "the shuffle filter" in error
    assert run("permute a.zarr b.zarr --axes 1,0,2").err == ""
    array = zarr.open_array("b.zarr")
    assert (array.metadata.zarr_format, array.chunks, array.fill_value) == (
        version,
        (14, 10, 6),
        None if version == 2 else -7,
    )
    assert (array.compressors[0].level, array.attrs["tags"], array.attrs["gain"]) == (
        7,
        ["a", "é"],
        2.5,
    )
    names = array.attrs["_ARRAY_DIMENSIONS"] if version == 2 else array.metadata.dimension_names
    assert list(names) == ["x", "y", "time"]
    assert run("permute b.zarr back.h5 --axes 2,1,0").err == ""
    run("diff back.h5 scan.h5:/entry/data")
    with h5py.File("back.h5") as file:
        data = file["data"]
        assert (data.compression_opts, data.attrs["units"], data.dims[2].label) == (7, "mV", "x")


def test_shards_codecs_and_a_cast(run):
    x = X.astype("f4") * 100
    options = {"compressors": zarr.codecs.BloscCodec(cname="lz4"), "fill_value": 0.1}
    zarr.create_array("a.zarr", data=x, chunks=(1, 5, 7), shards=(2, 10, 7), **options)
    assert (
        "beyond the range of float16"
        in run("permute a.zarr b.zarr --axes 0,2,1 --allow-overflow --cast fp16").err
    )
    array = zarr.open_array("b.zarr")
    assert (array.chunks, array.shards, array.fill_value) == (
        (1, 7, 5),
        (2, 7, 10),
        np.float16(0.1),
    )
    assert array.compressors[0].to_dict()["configuration"]["cname"] == "lz4"
    with np.errstate(over="ignore"):
        assert_same(array[...], x.transpose(0, 2, 1).astype("f2"))
    assert (
        "blosc, whose place gzip takes, the shards" in run("permute a.zarr c.h5 --axes 2,1,0").err
    )
    run("permute a.zarr d.zarr --axes 2,1,0 --compression zstd:9 --chunks 7,5,6")
    assert zarr.open_array("d.zarr").compressors[0].level == 9


@pytest.mark.parametrize(
    "x",
    [np.float32(3), X[:0], X[:1, :1], X > 9, X.astype("c8"), X.astype("i2,>f4"), X.astype("S5")],
)
def test_odd_shapes_and_types(x):
    np.save("x.npy", x)
    files.permute("x.npy", "y.h5")
    files.permute("y.h5", "z.zarr", zarr_format=2, compression="gzip")
    files.permute("z.zarr", "back.npy", order="F")
    assert_same(np.load("back.npy"), np.asarray(x).T)


def test_records_with_padding_go_into_zarr():
    x = X.astype(np.dtype([("a", "u1"), ("b", "f8")], align=True))
    files.permute(x, "y.zarr", zarr_format=2)
    assert zarr.open_array("y.zarr")[...].tolist() == x.T.tolist()


def test_chunks_of_only_the_fill_value_are_not_stored():
    x = np.ones((6, 10), "f4")
    x[4:, :5] = x[0, 0] = np.nan
    zarr.create_array("x.zarr", data=x, chunks=(4, 5), fill_value=np.nan)
    files.permute("x.zarr", "y.zarr")
    assert zarr.open_array("y.zarr").nchunks_initialized == 3
    assert_same(zarr.open_array("y.zarr")[...], x.T)


def test_datasets_are_listed(run, scan):
    error = run("permute scan.h5 y.npy --axes 2,1,0", 1).err
    assert "/entry/data, /entry/time, /entry/title, as in scan.h5:/entry/data" in error
    assert "no array at scan.h5:/data; name one of" in run("info scan.h5:/data", 1).err
    assert "chunks of [1, 5, 14]" in run("info scan.h5").out
    assert "strings of varying" in run("permute scan.h5:/entry/title y.npy --axes ''", 1).err
    assert run("diff scan.h5 scan.h5").out == "equal: 3 tensors\n"
    zarr.create_array("s.zarr", name="entry/data", data=X + (X == 5))
    zarr.create_array("s.zarr", name="entry/time", data=np.arange(6.0))
    found = files.diff("scan.h5", "s.zarr").differences
    assert [(d.name, d.count) for d in found] == [("entry/data", 1), ("entry/title", None)]
    assert [t["name"] for t in json.loads(run("info s.zarr:/entry --json").out)[0]["tensors"]] == [
        "/entry/data",
        "/entry/time",
    ]


def test_other_commands_read_them_too(run, scan):
    run("permute scan.h5:/entry/data y.npz --pattern 't y x -> (y x) t'")
    assert_same(np.load("y.npz")["data"], X.reshape(6, -1).T)
    run("convert scan.h5:/entry/data nz.safetensors --to FRACTAL_NZ")
    run("convert scan.h5:/entry/data y.h5 --to FRACTAL_NZ")
    run("diff y.h5 nz.safetensors")
    run("permute y.npz z.zarr --pattern 'a b -> (b a)'")
    assert_same(zarr.open_array("z.zarr")[...], X.reshape(-1))


def test_an_existing_file_keeps_its_other_objects(run, scan):
    def cancel(done, total):
        if done:
            raise KeyboardInterrupt

    with h5py.File("scan.h5", "r+") as file:
        del file["entry/data"].attrs["link"]
    for name in ("/new/turned", "/entry/data"):
        with pytest.raises(KeyboardInterrupt):
            files.permute("scan.h5:/entry/data", f"scan.h5:{name}", force=True, progress=cancel)
    assert "--force replaces it" in run("permute scan.h5:/entry/data scan.h5 --axes 2,1,0", 1).err
    assert "is a group" in run("permute scan.h5:/entry/data scan.h5:/entry --axes 2,1,0 -f", 1).err
    assert (
        "no group" in run("permute scan.h5:/entry/data scan.h5:/entry/time/x --axes 2,1,0", 1).err
    )
    with h5py.File("scan.h5") as file:
        assert list(file) == ["entry"]
        assert_same(file["entry/data"][()], X)
    run("permute scan.h5:/entry/data scan.h5:/new/turned --axes 1,0,2")
    run("permute scan.h5:/entry/data scan.h5 --axes 2,1,0 --force")
    with h5py.File("scan.h5") as file:
        assert (list(file), list(file["entry"])) == (["entry", "new"], ["data", "time", "title"])
        assert (file.attrs["by"], file["entry/title"][()]) == ("someone", b"a scan")
        assert_same(file["entry/data"][()], X.T)
        assert_same(file["new/turned"][()], X.transpose(1, 0, 2))
        assert file["entry/data"].dims[2][0] == file["entry/time"]
        assert len(file["entry/time"].attrs["REFERENCE_LIST"]) == 2


def test_a_store_keeps_its_other_arrays(run):
    zarr.create_array("s.zarr", name="a", data=X, zarr_format=2)
    run("permute s.zarr:/a s.zarr:/g/h/b --axes 2,1,0")
    run("permute s.zarr/a s.zarr/c --axes 1,0,2 --chunks 1,1,14")
    before = snapshot()
    assert "is a group" in run("permute s.zarr/a s.zarr --axes 2,1,0 --force", 1).err
    assert "is an array" in run("permute s.zarr/a s.zarr/a/x --axes 2,1,0 --force", 1).err
    assert "--force replaces it" in run("permute s.zarr/a s.zarr/c --axes 2,1,0", 1).err
    assert snapshot() == before
    run("permute s.zarr/c s.zarr/c --axes 1,0,2 --chunks -1,-1,-1 --force")
    assert sorted(os.listdir("s.zarr/c")) == [".zarray", ".zattrs", "0.0.0"]
    group = zarr.open_group("s.zarr")
    for name, expected in {"a": X, "c": X, "g/h/b": X.T}.items():
        assert_same(group[name][...], expected)
    Path("mine.zarr").mkdir()
    Path("mine.zarr/notes.txt").write_text("mine")
    assert "is no Zarr array" in run("permute s.zarr/a mine.zarr --axes 2,1,0 --force", 1).err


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
        assert_same(file["entry/data"][()], X)


def test_a_damaged_chunk_is_an_error(run):
    zarr.create_array("x.zarr", data=X, chunks=(1, 10, 14))
    Path("x.zarr/c/3/0/0").write_bytes(b"damage")
    assert "cannot read x.zarr" in run("permute x.zarr y.zarr --axes 2,1,0", 1).err
    Path("x.zarr/zarr.json").write_text("{")
    assert "cannot read its metadata" in run("info x.zarr", 1).err
    assert os.listdir() == ["x.zarr"]


def test_arrays_in_the_place_of_paths(scan):
    target = np.lib.format.open_memmap("y.npy", "w+", ">i2", X.T.shape)
    with h5py.File("scan.h5", "r+") as file:
        files.permute(file["entry/data"], target)
        assert_same(np.asarray(target), X.T.astype(">i2"))
        files.permute(file["entry/data"], "y.zarr")
        assert zarr.open_array("y.zarr").attrs["units"] == "mV"
        for source, same in [
            (file["entry/data"], file["entry/data"]),
            (target, target[...]),
            ("y.npy", target),
        ]:
            with pytest.raises(ValueError, match="one array"):
                files.permute(source, same, (0, 1, 2))
    with pytest.raises(ValueError, match=r"has shape \[14, 10, 6\], not \[6, 10, 14\]"):
        files.permute(X, target, (0, 1, 2))
    with pytest.raises(TypeError, match="cast='float32' converts"):
        files.permute(X, np.zeros(X.T.shape, "f4"))
    with pytest.raises(TypeError, match="masked"):
        files.permute(np.ma.masked_less(X, 3), "z.npy")
    with pytest.raises(ValueError, match="`memory` must be at least 80000"):
        files.permute(Counted(np.zeros(5000, "f4"), (5000,)), "z.npy", memory=1 << 16)


def test_a_missing_library_names_its_extra(run, scan, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install 'reaxis[hdf5]'" in run("info scan.h5", 1).err


def test_a_private_source_gives_a_private_result(run, scan):
    os.chmod("scan.h5", 0o400)
    for target, mode in (("y.h5", 0o600), ("y.zarr", 0o700), ("y.npy", 0o400)):
        run(f"permute scan.h5:/entry/data {target} --axes 2,1,0")
        assert os.stat(target).st_mode & 0o777 == mode


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_consolidated_metadata_follows_new_and_replaced_arrays(version):
    zarr.open_group("g.zarr", mode="w", zarr_format=version).create_array("sub/t", data=X)
    zarr.open_group("g.zarr").attrs["title"] = "run 7"
    zarr.consolidate_metadata("g.zarr")
    files.permute("g.zarr:/sub/t", "g.zarr:/new", (1, 0, 2))
    files.permute("g.zarr/sub/t", "g.zarr/sub/t", force=True)
    group = zarr.open_group("g.zarr", mode="r", use_consolidated=True)
    assert dict(group.attrs) == {"title": "run 7"}
    assert_same(group["sub/t"][:], X.T)
    assert_same(group["new"][:], X.transpose(1, 0, 2))


def test_links_to_other_files_are_compared_or_named():
    for name, data in (("a", X), ("b", X + 1)):
        with h5py.File(f"{name}-data.h5", "w") as file:
            file["data"] = data
        with h5py.File(f"{name}.h5", "w") as file:
            file["entry/frames"] = h5py.ExternalLink(f"{name}-data.h5", "/data")
            file["entry/lost"] = h5py.ExternalLink("gone.h5", "/data")
            file["entry/whole"] = h5py.ExternalLink(f"{name}-data.h5", "/")
    found = files.diff("a.h5", "b.h5")
    assert [(each.name, each.count) for each in found.differences] == [("entry/frames", X.size)]
    assert "'gone.h5:/data', which cannot be opened" in found.notes[0]
    assert "'/entry/whole'" in found.notes[1]
    files.permute("a.h5", "out.npy")
    assert_same(np.load("out.npy"), X.T)
    with pytest.raises(ValueError, match=r"gone\.h5:/data', which cannot be opened"):
        files.permute("a.h5:/entry/lost", "lost.npy")
    with pytest.raises(ValueError, match="there is no array"):
        files.permute("a.h5:/entry/lost/below", "lost.npy")


def test_marks_of_missing_elements_are_cast_with_them():
    with h5py.File("in.h5", "w") as file:
        file["t"] = np.float32([[1, -9999]])
        file["t"].attrs.update(_FillValue=np.float32([-9999]), missing_value=-9999.0)
    files.permute("in.h5", "out.h5", cast="float16")
    with h5py.File("out.h5") as file:
        assert_same(file["t"].attrs["_FillValue"], file["t"][1])
        assert file["t"].attrs["missing_value"] == file["t"][1, 0] == -10000


def test_refusals_name_their_cause_and_write_nothing():
    zarr.save_array("x.zarr", X)
    shutil.make_archive("x.zarr", "zip", "x.zarr")
    np.save("times.npy", np.zeros((2, 3), "M8[s]"))
    before = sorted(os.listdir())
    for source, target, options, words in [
        ("x.zarr", "out.dat", {}, "or .bin for a raw file"),
        ("x.zarr", "out.zarr", {"chunks": (200, 200, 200), "memory": 1 << 20}, "16000000 bytes"),
        ("x.zarr.zip", "out.zip", {}, "unpack it"),
        ("times.npy", "out.h5", {}, "out.h5:/data in HDF5"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            files.permute(source, target, **options)
    assert sorted(os.listdir()) == before


def test_a_scale_that_others_refer_to_is_not_replaced():
    with h5py.File("in.h5", "w") as file:
        file["x"], file["time"] = X, np.arange(6)
        file["time"].make_scale()
        file["x"].dims[0].attach_scale(file["time"])
    with pytest.raises(FileExistsError, match="dimension scale of other datasets"):
        files.permute("in.h5:/time", "in.h5:/time", cast="float32", force=True)
    with h5py.File("in.h5") as file:
        assert file["x"].dims[0][0].name == "/time"


def test_a_dry_run_finds_that_the_budget_holds_no_chunk():
    np.save("big.npy", np.zeros((300, 300), "f4"))
    with pytest.raises(ValueError, match="`memory` must be at least 1440000"):
        files.permute("big.npy", "big.zarr", chunks=(-1, -1), memory=1 << 20, dry_run=True)


def test_a_folders_name_is_not_given_to_a_file():
    with h5py.File("one.h5", "w") as file:
        file["x"] = X
    with pytest.raises(ValueError, match="needs a file's name, not out/"):
        files.permute("one.h5", "out/")
    assert not os.path.exists("out")


def test_zarr_2_gets_a_name_for_every_axis():
    zarr.create_array("named.zarr", data=X, dimension_names=("t", None, "x"))
    files.permute("named.zarr", "old.zarr", (1, 2, 0), zarr_format=2)
    assert zarr.open_array("old.zarr").attrs["_ARRAY_DIMENSIONS"] == ["dim_0", "x", "t"]
