"""xarray reads the same values and the same gaps from a result as from its source."""

import json
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

from files.samples import snapshot
from helpers import assert_same
from reaxis import files
from reaxis.files._formats.zarr import chunks as zarr_chunks

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Numcodecs codecs")

VALUES = np.array([[0, 1, np.nan], [3, 0, 5]])
ENCODINGS = {
    "float mark": (VALUES, {"dtype": "f4", "_FillValue": -9999.0}),
    "NaN mark": (VALUES, {"dtype": "f4"}),
    "packed": (VALUES, {"dtype": "i2", "_FillValue": -9999, "scale_factor": 0.5}),
    "missing_value": (VALUES, {"dtype": "i2", "missing_value": -1, "_FillValue": None}),
    "no mark": (np.nan_to_num(VALUES).astype("i4"), {}),
}


def save(name, values, encoding):
    data = xr.Dataset({"v": (("y", "x"), values)})
    if name.endswith(".nc"):
        data.to_netcdf(name, encoding={"v": encoding})
    else:
        data.to_zarr(name, encoding={"v": encoding}, zarr_format=int(name[-6]))


def load(name):
    is_zarr = name.endswith(".zarr")
    options = {"engine": "zarr", "consolidated": False} if is_zarr else {"engine": "netcdf4"}
    return xr.load_dataset(name, **options)["v"].values


def refuse(word):
    pytest.fail(f"JSON has no {word}")


@pytest.mark.parametrize("case", ENCODINGS)
@pytest.mark.parametrize("source", ["a.nc", "a2.zarr", "a3.zarr"])
def test_any_pairing(source, case):
    save(source, *ENCODINGS[case])
    for target, version in (("b.nc", None), ("b.h5", None), ("b2.zarr", 2), ("b3.zarr", 3)):
        files.permute(f"{source}:/v", f"{target}:/v", zarr_format=version)
        np.testing.assert_array_equal(load(target), load(source).T, err_msg=target)
    for path in (*Path("b2.zarr").rglob(".z*"), *Path("b3.zarr").rglob("*.json")):
        json.loads(path.read_text(), parse_constant=refuse)


@pytest.mark.parametrize("target", ["b.nc", "b.zarr"])
def test_a_cast_makes_no_gap_and_fills_none(target):
    def cast(values, mark, dtype):
        save("a.nc", np.array(values), {"dtype": "f4", "_FillValue": mark})
        files.permute("a.nc:/v", f"{target}:/v", cast=dtype, force=True)
        return load(target)

    for mark in (np.nan, 1e20):
        assert_same(cast([[0.0, 32767]], mark, "int16"), np.int16([[0], [32767]]))
        with pytest.raises(ValueError, match="int16 cannot hold"):
            cast(VALUES, mark, "int16")
    np.testing.assert_array_equal(cast(VALUES, -9999, "int16"), VALUES.T)
    with pytest.raises(ValueError, match=r"would make or fill gaps in 'v' \(1 of them"):
        cast([[-9999.25, 1]], -9999, "int16")


def test_a_netcdf_variable_gives_its_stored_integers():
    save("a.nc", *ENCODINGS["packed"])
    with netCDF4.Dataset("a.nc") as file:
        files.permute(file["v"], "b.zarr:/v")
        assert (file["v"].mask, file["v"].scale) == (True, True)
    np.testing.assert_array_equal(load("b.zarr"), VALUES.T)


def test_slices_of_another_type_are_refused():
    class Unpacking:
        shape, dtype = (2, 3), np.dtype("i2")

        def __getitem__(self, slices):
            return np.full((2, 3), 0.75)[slices]

    with pytest.raises(TypeError, match="declares int16, but a slice of it is float64"):
        files.permute(Unpacking(), "b.npy")
    assert snapshot() == {}


@pytest.mark.parametrize("zlib", [False, True])
@pytest.mark.parametrize("order", [("t", "x"), ("x", "t")])
def test_a_variable_that_is_shorter_than_its_dimension(order, zlib):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("t", None)
        file.createDimension("x", 3)
        file.createVariable("t", "i4", "t")[:] = range(5)
        short = file.createVariable("v", "f4", order, fill_value=-1, zlib=zlib)
        short[(slice(2), ...) if order[0] == "t" else (..., slice(2))] = 7
    expected = np.float32([[7, 7, -1, -1, -1]] * 3)
    files.permute("a.nc:/v", "b.npy")
    with netCDF4.Dataset("a.nc") as file:
        files.permute(file["v"], "c.npy")
    for name in ("b.npy", "c.npy"):
        assert_same(np.load(name), expected if order[0] == "t" else expected.T)


@pytest.mark.parametrize("parallel_from", [0, 1 << 30])
@pytest.mark.parametrize("version", [2, 3])
def test_a_chunk_is_left_out_only_for_the_bytes_of_a_fill_value(
    monkeypatch, version, parallel_from
):
    monkeypatch.setattr(zarr_chunks, "MIN_PARALLEL_BYTES", parallel_from)
    x = np.repeat(np.uint32([0, 1 << 31, 0x7FC00000, 0x7FC00001]).view("f4"), 4).reshape(4, 4)
    for fill, stored in ((0.0, 3), (np.nan, 3), (None, 4 if version == 2 else 3)):
        options = {"zarr_format": version, "config": {"write_empty_chunks": True}}
        zarr.create_array("a.zarr", data=x, fill_value=fill, overwrite=True, **options)
        files.permute("a.zarr", "b.zarr", chunks=(4, 1), force=True)
        assert zarr.open_array("b.zarr").nchunks_initialized == stored
        assert_same(zarr.open_array("b.zarr")[...], x.T)


def test_a_lossy_codec_is_not_applied_again(run):
    x = np.random.default_rng(0).random((8, 8))
    lossy = numcodecs.Quantize(1, "f8")
    zarr.create_array("a.zarr", shape=x.shape, dtype="f8", compressors=None, zarr_format=2)[:] = x
    document = json.loads(Path("a.zarr/.zarray").read_text()) | {"compressor": lossy.get_config()}
    Path("a.zarr/.zarray").write_text(json.dumps(document))
    assert "quantize, which may be lossy" in run("permute a.zarr b.zarr --axes 1,0").err
    assert_same(zarr.open_array("b.zarr")[...], x.T)


def test_an_unknown_codec_is_named(run):
    zarr.create_array("g.zarr", name="a", data=VALUES)
    zarr.create_array("g.zarr", name="b", data=VALUES)
    path = Path("g.zarr/a/zarr.json")
    path.write_text(path.read_text().replace('"zstd"', '"blosc9"'))
    for source in ("g.zarr/a", "g.zarr:/a"):
        assert "blosc9" in run(f"permute {source} b.npy --axes 1,0", 1).err
    assert [(each.name, each.kind) for each in files.diff("g.zarr", "g.zarr")] == [
        ("a", "not_compared")
    ]


def test_a_serializer_is_carried_or_named(run):
    zarr.create_array("a.zarr", data=np.zeros((64, 64), "i4"), serializer=zarr.codecs.PCodec())
    assert run("permute a.zarr b.zarr --axes 1,0").err == ""
    assert zarr.open_array("b.zarr").serializer.to_dict()["name"] == "numcodecs.pcodec"
    for target in ("b.h5", "c.zarr --zarr-format 2", "d.zarr --cast int8"):
        assert "the serializer" in run(f"permute a.zarr {target} --axes 1,0").err


def test_other_ways_keep_gaps_too():
    save("a.nc", np.array([[-9999.25, np.nan]]), {"dtype": "f4", "_FillValue": -9999})
    with pytest.raises(ValueError, match="would make or fill gaps"):
        files.permute("a.nc", "b.zarr", pattern="y x -> (x y)", cast="int16")
    assert "_FillValue, so the values are as" in files.permute("a.nc", "b.npy").notes[0]
    save("b.nc", np.zeros((2, 1)), {"dtype": "f4", "_FillValue": -1})
    with (
        netCDF4.Dataset("b.nc", "a") as file,
        pytest.raises(ValueError, match="_FillValue is -9999"),
    ):
        files.permute("a.nc", file["v"])


@pytest.mark.parametrize("target", ["b.nc", "b.h5", "b.zarr"])
def test_a_split_or_a_join_keeps_gaps_and_values(target):
    def apply(rule, **attributes):
        with netCDF4.Dataset("a.nc", "w") as file:
            file.createDimension("x", 2)
            for name in "ab":
                file.createVariable(name, "f4", "x", fill_value=-9)[:] = [-9.25, 1]
            file["b"].setncatts(attributes)
        return files.apply({"rule": [rule]}, "a.nc", target, force=True)

    split = {"from": "/a", "to": ["/p", "/q"], "axis": 0, "parts": [1, 1], "cast": "int16"}
    join = {"from": ["/a", "/b"], "to": "/p", "axis": 0}
    for rule in (split, join | {"cast": "int16"}):
        with pytest.raises(ValueError, match="would make or fill gaps"):
            apply(rule)
    for name in ("scale_factor", "add_offset", "missing_value"):
        with pytest.raises(ValueError, match=f"{name} is 0.5 in '/b' and None in '/a'"):
            apply(join, **{name: 0.5})
    assert list(snapshot()) == ["a.nc"]
    assert "the attribute 'units' of '/b'" in apply(join, units="K").notes[-1]


@pytest.mark.parametrize("version", [2, 3])
def test_attributes_read_as_from_xarrays_own_store(monkeypatch, version):
    monkeypatch.setattr(zarr_chunks, "MIN_PARALLEL_BYTES", 0)
    attributes = {"none": np.float32("nan"), "actual_range": [-np.inf, np.inf]}
    data = xr.Dataset({"v": (("y", "x"), VALUES, attributes)}, attrs={"none": np.nan})
    packed = {"dtype": "i2", "_FillValue": -1, "scale_factor": np.float32(0.1)}
    data.to_netcdf("a.nc", encoding={"v": packed})
    xr.load_dataset("a.nc").transpose().to_zarr("theirs.zarr", zarr_format=version)
    [note] = files.permute("a.nc", "b.zarr", dims=("x", "y"), zarr_format=version).notes
    assert "float32 as the type that it unpacks to" in note
    xr.testing.assert_identical(xr.load_dataset("b.zarr"), xr.load_dataset("theirs.zarr"))
    files.permute("b.zarr", "back.nc", dims=("y", "x"))
    back = xr.load_dataset("back.nc")
    np.testing.assert_equal((back.attrs, back["v"].attrs), (data.attrs, attributes))


def test_marks_of_missing_elements_are_cast_with_them():
    with h5py.File("in.h5", "w") as file:
        file["t"] = np.float32([[1, -9999]])
        file["t"].attrs.update(_FillValue=np.float32([-9999]), missing_value=-9999.0)
    files.permute("in.h5", "out.h5", cast="float16")
    with h5py.File("out.h5") as file:
        assert_same(file["t"].attrs["_FillValue"], file["t"][1])
        assert file["t"].attrs["missing_value"] == file["t"][1, 0] == -10000
