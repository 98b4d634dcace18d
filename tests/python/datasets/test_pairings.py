"""One array between any two formats, and what is refused on the way."""

import json
import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from helpers import assert_same, random_array
from reaxis import files

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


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


def test_a_missing_library_names_its_extra(run, scan, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install 'reaxis[hdf5]'" in run("info scan.h5", 1).err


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


@pytest.mark.parametrize("target", ["y.h5", "y.nc"])
def test_texts_of_a_fixed_length_become_ones_of_any(target):
    x = np.array([["ab", "é"], ["", "xyz"], ["1", "2"]])
    np.save("x.npy", x)
    zarr.create_array("x.zarr", data=x, zarr_format=2)
    for source in ("x.npy", "x.zarr"):
        for pattern, expected in (("a b -> b a", x.T), ("a b -> (b a)", x.T.ravel())):
            files.permute(source, target, pattern=pattern)
            with files.open(target) as found:
                assert found["data"].tolist() == expected.tolist()
            os.remove(target)
