"""`dims` turns every variable of a file or group. xarray is the judge."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

from files.samples import snapshot
from helpers import assert_same
from reaxis import files
from reaxis.files._formats.zarr import chunks as zarr_chunks
from reaxis.files._output import system

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")

DIMS = ("time", "lat", "lon")
CUBE = np.random.default_rng(28).random((5, 4, 6))
CUBE[1, 2] = np.nan


def weather():
    data = xr.Dataset(
        {
            "t2m": (DIMS, CUBE.astype("f4"), {"units": "K", "valid_range": [0.0, 1.0]}),
            "packed": (DIMS, CUBE),
            "wind": (("time", "level", "lat", "lon"), np.stack([CUBE, -CUBE], 1)),
            "land": (("lat", "lon"), CUBE[0] > 0.5),
            "note": (("time", "lat"), np.array([["é", "", "ab", "c"]] * 5, object)),
            "lat_bnds": (("lat", "nv"), np.arange(8.0).reshape(4, 2)),
            "crs": ((), 0, {"name": "plain"}),
        },
        {
            "time": np.datetime64("2020-01-01", "ns") + np.arange(5) * np.timedelta64(1, "D"),
            "lat": ("lat", np.arange(4.0), {"bounds": "lat_bnds"}),
            "lon": np.arange(6, dtype="f4"),
            "level": np.array(["low", "high"], object),
        },
        {"title": "Wetter über Köln", "version": 3, "date": [2020, 1, 2]},
    )
    data["packed"].encoding = {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -9}
    return data


def save(name):
    data = weather()
    if name == "classic.nc":
        data.to_netcdf(name, format="NETCDF3_64BIT", unlimited_dims=["time"])
        return
    tree = xr.DataTree.from_dict({"/": data, "/inner": data[["t2m"]] * 2, "/inner/empty": None})
    if name == "a.nc":
        tree["t2m"].encoding = {"zlib": True, "chunksizes": (1, 4, 6)}
        tree.to_netcdf(name, unlimited_dims={"/": ["time"]})
    else:
        tree.to_zarr(name, zarr_format=int(name[1]))


def load(name):
    return xr.load_datatree(name, engine="zarr" if name.endswith("zarr") else "netcdf4")


def turned(data):
    """The named dimensions take each other's places."""

    def turn(variable):
        ordered = iter(name for name in ("lat", "lon", "time") if name in variable.dims)
        return variable.transpose(*(next(ordered) if n in DIMS else n for n in variable.dims))

    return data.assign({name: turn(variable) for name, variable in data.data_vars.items()})


@pytest.mark.parametrize("target", ["b.nc", "b.zarr --zarr-format 2", "b.zarr --zarr-format 3", ""])
@pytest.mark.parametrize("source", ["a.nc", "classic.nc", "a2.zarr", "a3.zarr"])
def test_any_pairing(run, source, target):
    save(source)
    expected = load(source).map_over_datasets(turned)
    target = target or f"{source} --force"
    run(f"permute {source} {target} --dims lat,lon,time --memory 64K")
    xr.testing.assert_identical(load(target.split()[0]), expected)
    assert not list(Path().rglob(".reaxis*"))


@pytest.mark.parametrize("source", ["a.nc", "classic.nc"])
def test_netcdf4_can_append_to_the_result(run, source):
    save(source)
    notes = run(f"permute {source} b.nc --dims 'lat, lon, time'").err
    assert notes == "" if source == "a.nc" else "NetCDF-3" in notes
    with netCDF4.Dataset("b.nc", "a") as file:
        assert (file["packed"].dtype, file["t2m"].chunking()) == ("i2", [4, 6, 5])
        file["t2m"][..., 5], file["time"][5] = 0.5, 5
    with netCDF4.Dataset("b.nc") as file:
        assert (file["t2m"][0, 0, 5], file["packed"][..., 5].mask.all()) == (0.5, True)


def test_an_append_does_not_scramble_an_added_variable(run):
    save("a.nc")
    assert "'by_pixel_time'" in run("permute a.nc:/t2m a.nc:/by_pixel --axes 1,2,0").err
    with netCDF4.Dataset("a.nc", "a") as file:
        file["t2m"][5], file["time"][5] = 0.5, 5
    assert_same(xr.load_dataset("a.nc")["by_pixel"].values, CUBE.astype("f4").transpose(1, 2, 0))


def test_a_later_unlimited_dimension_of_the_source_stays(run):
    weather().transpose("lat", "lon", ...).to_netcdf("a.nc", unlimited_dims=["time"])
    assert run("permute a.nc b.nc --dims lon,lat").err == ""
    with netCDF4.Dataset("b.nc") as file:
        assert file.dimensions["time"].isunlimited()


def test_netcdf_is_not_advised_to_do_without_a_copy(run, monkeypatch):
    save("a.nc")
    run("permute a.nc a.h5 --dims lon,lat")
    np.save("x.npy", np.arange(2))
    for name in ("a.nc", "a.h5"):
        line = f"permute x.npy {name}:/new --axes 0"
        with h5py.File(name, "r+"):
            errors = [run(line, 1).err]
        with monkeypatch.context() as patch:
            patch.setattr(system, "share_blocks", lambda *_: False)
            patch.setattr(
                shutil, "disk_usage", lambda _: SimpleNamespace(total=99, used=0, free=99)
            )
            errors.append(run(line, 1).err)
        for error, cause in zip(errors, ("open for writing", "No space"), strict=True):
            assert (cause in error, "--no-copy" in error) == (True, name == "a.h5")


@pytest.mark.parametrize("target", ["b.nc", "b.h5", "b.zarr", "b.npy", "b.nc:/more", "b.h5:/more"])
def test_a_dry_run_says_that_force_is_needed(run, target):
    np.save("x.npy", CUBE)
    line = f"permute x.npy {target} --axes 2,1,0"
    assert run(f"{line} --dry-run").err == run(line).err == ""
    assert "exists; --force replaces it" in run(f"{line} --dry-run").err
    assert run(f"{line} --dry-run --force").err == ""


@pytest.mark.parametrize("name", ["a.h5", "a.nc", "a.zarr"])
def test_a_recipe_leaves_no_old_array_behind(name):
    rename, drop = {"from": "/a", "to": "/c"}, {"from": "/a", "drop": True}
    for names, rule in (("ab", rename), ("ab", drop), ("a", rename)):
        os.mkdir(folder := f"{names}{len(os.listdir())}")
        np.savez("x.npz", **dict.fromkeys(names, CUBE))
        files.permute("x.npz", f"{folder}/{name}" + ":/a" * (names == "a"))
        before = snapshot()
        with pytest.raises(FileExistsError, match="holds arrays that the result does not, '/a'"):
            files.apply({"rule": [rule]}, f"{folder}/{name}", f"{folder}/{name}", force=True)
        assert snapshot() == before
    files.apply({"rule": [rename]}, f"{folder}/{name}", f"new{name}")
    assert [tensor.name for tensor in files.info(f"new{name}")[0].tensors] == ["/c"]


def test_types_of_netcdfs_own(run):
    pair = np.dtype([("a", "i1"), ("b", "f8")], align=True)
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("y", 2)
        file.createDimension("x", 3)
        file.history = b"\xb0C"
        kinds = {
            "e": file.createEnumType("u1", "cloud", {"clear": 0, "rain": 1}),
            "c": file.createCompoundType(pair, "pair"),
        }
        for name, kind in kinds.items():
            file.createVariable(name, kind, ("y", "x"))[:] = np.eye(2, 3).astype(kind.dtype)
        file.createVariable("y", ">i4", ("y", "x"), endian="big")[:] = np.eye(2, 3)
    run("permute a.nc b.nc --dims x,y")
    with netCDF4.Dataset("a.nc") as old, netCDF4.Dataset("b.nc") as new:
        assert new.getncattr("history", encoding="latin-1") == "°C"
        assert (new["e"].datatype.enum_dict, new["c"].datatype.name) == (
            {"clear": 0, "rain": 1},
            "pair",
        )
        for name in "ecy":
            assert new[name][:].tolist() == old[name][:].T.tolist()


def test_one_variable_gives_a_netcdf_file(run):
    save("a.nc")
    assert "the dimension scale '/time'" in run("permute a.nc:/t2m b.nc --axes 1,2,0").err
    run("permute a.nc:/t2m a.nc:/by_pixel --axes 1,2,0")
    for found in (xr.load_dataset("b.nc")["t2m"], xr.load_dataset("a.nc")["by_pixel"]):
        assert found.dims in (("lat", "lon", "time"), ("lat", "lon", "by_pixel_time"))
        assert_same(found.values, CUBE.astype("f4").transpose(1, 2, 0))
    assert "cannot remove a variable" in run("permute a.nc:/t2m a.nc --axes 1,2,0 -f", 1).err


def test_refusals_write_nothing(run):
    for name in ("a.nc", "a3.zarr", "classic.nc"):
        save(name)
    os.truncate("classic.nc", 1500 + os.path.getsize("classic.nc") // 3)
    before = snapshot()
    for line, status, words in [
        ("a.nc b.nc --dims lat,longitude", 1, "no dimension 'longitude', only time, lat, lon"),
        ("a.nc b.nc --dims level,nv", 1, "no array has two"),
        ("a.nc b.nc --dims lat", 2, "two or more names"),
        ("a.nc b.nc --axes 1,0", 1, "turn them all with --dims"),
        ("a.nc b.nc --dims lon,lat --chunks x=2", 2, "names 'x'"),
        ("a.nc b.nc --dims lon,lat --cast float16", 1, "it has no type float16"),
        ("a.nc:/inner a.nc --dims lon,lat -f", 1, "holds arrays that the result does not"),
        ("a3.zarr/inner a3.zarr --dims lon,lat -f", 1, "holds arrays that the result does not"),
        ("a.nc a3.zarr --dims lon,lat", 1, "--force replaces it"),
        ("classic.nc b.nc --dims lon,lat", 1, "truncated"),
    ]:
        assert words in run(f"permute {line}", status).err
    assert snapshot() == before


def test_chunks_that_serve_the_purpose(run):
    zarr.create_array(
        "g.zarr", name="v", shape=(1000, 300, 200), chunks=(1, 300, 200), shards=(50, 300, 200),
        dtype="f4", dimension_names=DIMS,
    )  # fmt: skip

    def stored(**options):
        report = files.permute(
            "g.zarr", "b.zarr", dims=("lat", "lon", "time"), dry_run=True, **options
        )
        return report.tensors[0].after.chunks, report.tensors[0].after.shards

    assert stored() == stored(chunks="auto") == ((1, 200, 1000), (15, 200, 1000))
    assert stored(chunks={"lat": 32, "lon": 32}) == ((32, 32, 1000), None)
    assert stored(chunks=(8, 32, -1), shard_shape=(16, -1, -1)) == ((8, 32, 1000), (16, 224, 1000))
    assert stored(shard_shape={"lat": 64, "lon": 64}) == ((4, 64, 1000), (64, 64, 1000))
    with pytest.raises(ValueError, match="multiples of the chunks"):
        stored(chunks=(8, 8, -1), shard_shape=(12, 8, -1))
    shown = (
        "[time: 1000, lat: 300, lon: 200]  chunks of [1, 300, 200], shards of [50, 300, 200], zstd"
    )
    assert shown in run("info g.zarr").out
    out = run("permute g.zarr b.zarr --dims lon,lat,time --chunks lat=9,lon=8 --dry-run").out
    assert "[lon: 200, lat: 300, time: 1000] in chunks of [8, 9, 1000], zstd" in out


@pytest.mark.parametrize(
    "options", ["--zarr-format 2", "--shard-shape 4,-1,-1", "--compression gzip"]
)
def test_codecs_on_all_cores(run, monkeypatch, options):
    monkeypatch.setattr(zarr_chunks, "MIN_PARALLEL_BYTES", 0)
    x = np.arange(300 * 9 * 7, dtype="i4").reshape(300, 9, 7)
    zarr.create_array("a.zarr", data=x, chunks=(1, 9, 7), shards=(7, 9, 7))
    run(f"permute a.zarr b.zarr --axes 1,2,0 --chunks 2,4,16 --memory 256K {options}")
    assert_same(zarr.open_array("b.zarr")[...], x.transpose(1, 2, 0))


def test_coordinates_are_not_cast():
    exact = 100 + CUBE[0] / 100
    xr.Dataset({"v": (DIMS, CUBE)}, {"lon2": (DIMS[1:], exact)}).to_netcdf("a.nc")
    files.permute("a.nc", "b.zarr", dims=DIMS[::-1], cast="float32")
    found = load("b.zarr")
    assert (found["v"].dtype, found["lon2"].values.tolist()) == ("f4", exact.T.tolist())


def test_bytes_and_marked_texts_go_both_ways():
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("y", 2)
        file.createDimension("x", 1)
        file.createVariable("s", str, ("y", "x"), fill_value="NA")[:] = np.array(
            [["a"], ["b"]], "O"
        )
    assert "_FillValue" in files.permute("a.nc", "b.zarr", dims=("x", "y")).notes[0]
    zarr.create_array(
        "b.zarr", name="c", data=np.array([[b"ab", b"c"]]), dimension_names=("x", "y")
    )
    zarr.consolidate_metadata("b.zarr")
    files.permute("b.zarr:/c", "b.zarr:/flat", pattern="x y -> (x y)")
    files.permute("b.zarr", "c.nc", dims=("y", "x"))
    assert load("c.nc")["c"].values.tolist() == [[b"ab"], [b"c"]]
    assert load("b.zarr")["s"].values.tolist() == [["a", "b"]]


@pytest.mark.parametrize("link", ["a3.zarr/packed", "a3.zarr/t2m/c/0/0/0"])
def test_a_link_that_leads_nowhere_is_an_error(run, link):
    save("a3.zarr")
    os.rename(link, "away")
    os.symlink("absent", link)
    before = snapshot()
    assert "which is absent" in run("permute a3.zarr a3.zarr --dims lon,lat -f", 1).err
    assert snapshot() == before


def test_what_netcdf_would_pass_over_is_kept(run):
    save("a.nc")
    with h5py.File("a.nc", "r+") as file:
        file["half"], file["refs"] = np.float16([1]), np.array([file.ref], h5py.ref_dtype)
    run("permute a.nc a.nc --dims lon,lat,time -f")
    with h5py.File("a.nc") as file:
        assert ({"half", "refs"} <= {*file}, file["t2m"].shape) == (True, (6, 4, 5))


@pytest.mark.parametrize("format", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
def test_netcdf3_that_lacks_one_value_is_truncated(format):
    variables = {"v": (DIMS, CUBE, {"units": "K", "gain": 0.5}), "c": ("time", np.int8(range(5)))}
    data = xr.Dataset(variables, {"lat": np.arange(4.0)}, {"title": "a"})
    data.to_netcdf("a.nc", format=f"NETCDF3_{format}", engine="netcdf4", unlimited_dims=["time"])
    assert len(files.info("a.nc")[0].tensors) == 3
    os.truncate("a.nc", os.path.getsize("a.nc") - 4)
    with pytest.raises(ValueError, match="truncated"):
        files.info("a.nc")


def test_a_locked_netcdf_file_is_not_taken_for_other_hdf5(run):
    save("a.nc")
    np.save("x.npy", CUBE)
    with netCDF4.Dataset("a.nc", "a"):
        error = run("permute x.npy a.nc:/new --axes 2,1,0", 1).err
    assert "unable to lock" in error or "open for writing" in error  # if both share one HDF5
