"""Zarr stores: their codecs, their other arrays and their summaries."""

import os
from pathlib import Path

import numpy as np
import pytest
import zarr

from files.samples import snapshot
from helpers import assert_same
from reaxis import files

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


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


def test_a_damaged_chunk_is_an_error(run):
    zarr.create_array("x.zarr", data=X, chunks=(1, 10, 14))
    Path("x.zarr/c/3/0/0").write_bytes(b"damage")
    assert "cannot read x.zarr" in run("permute x.zarr y.zarr --axes 2,1,0", 1).err
    Path("x.zarr/zarr.json").write_text("{")
    assert "cannot read its metadata" in run("info x.zarr", 1).err
    Path("x.zarr/zarr.json").write_text("[]")
    assert "zarr.json is not a JSON object" in run("info x.zarr", 1).err
    assert os.listdir() == ["x.zarr"]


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


def test_zarr_2_gets_a_name_for_every_axis():
    zarr.create_array("named.zarr", data=X, dimension_names=("t", None, "x"))
    files.permute("named.zarr", "old.zarr", (1, 2, 0), zarr_format=2)
    assert zarr.open_array("old.zarr").attrs["_ARRAY_DIMENSIONS"] == ["dim_0", "x", "t"]


def test_attributes_that_are_null_count_as_none():
    x = np.arange(6).reshape(2, 3)
    zarr.create_array("a.zarr", data=x, zarr_format=2)
    Path("a.zarr/.zattrs").write_text("null\n")
    files.permute("a.zarr", "b.npy", (1, 0))
    assert_same(np.load("b.npy"), x.T)
