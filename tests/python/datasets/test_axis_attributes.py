"""What describes the axes is turned with them, or the user decides."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from files.samples import snapshot
from helpers import assert_same
from reaxis import files

X = np.arange(4 * 6 * 8, dtype="u2").reshape(4, 6, 8)


@pytest.mark.parametrize(
    ("name", "value", "turned"),
    [
        ("element_size_um", [2.0, 0.5, 0.25], [0.25, 2.0, 0.5]),
        ("axis_order", "zyx", "xzy"),
        ("units", ["s", "m", "mm"], ["mm", "s", "m"]),
        ("transform", {"scale": [1, 2, 3], "name": "a"}, {"scale": [3, 1, 2], "name": "a"}),
    ],
)
def test_an_attribute_with_an_entry_for_each_axis(run, name, value, turned):
    same = {"flag_values": [1, 2, 4], "origin": [0, 0, 0]}
    zarr.create_array("a.zarr", data=X, attributes={name: value} | same)
    line = "permute a.zarr b.zarr --axes 2,0,1 -f"
    assert f"--attribute {name}=permute, keep or drop" in run(line, 2).err
    assert "names 'typo'" in run(f"{line} --attribute {name}=keep --attribute typo=drop", 2).err
    assert os.listdir() == ["a.zarr"]
    for choice, expected in (("permute", {name: turned}), ("keep", {name: value}), ("drop", {})):
        run(f"{line} --attribute {name}={choice}")
        assert dict(zarr.open_array("b.zarr").attrs) == expected | same


def test_a_group_that_describes_an_array_by_position(run):
    with h5py.File("a.h5", "w") as file:
        file["raw/x"] = X
        file["raw"].attrs["resolution"] = np.float32([40, 4, 5])
    line = "permute a.h5:/raw/x a.h5 --axes 2,0,1 -f"
    assert "'resolution'" in run(line, 2).err
    run(f"{line} --attribute resolution=permute")
    with h5py.File("a.h5") as file:
        assert_same(file["raw"].attrs["resolution"], np.float32([5, 40, 4]))


def test_a_pattern_may_not_contradict_the_names(run):
    zarr.create_array("a.zarr", data=X, dimension_names=("time", "lat", "lon"))
    for pattern in ("lat lon time -> time lat lon", "... Time -> Time ...", "lon a b -> (a b) lon"):
        error = run(f"permute a.zarr b.npy --pattern '{pattern}'", 1).err
        assert "its dimensions are (time, lat, lon)" in error
    run("permute a.zarr b.zarr --pattern 'time ... -> ... time'")
    assert zarr.open_array("b.zarr").metadata.dimension_names == ("lat", "lon", "time")


def nexus():
    with h5py.File("a.nxs", "w") as file:
        data = file.create_group("entry/data")
        data.update(counts=X, t=np.arange(4), x=np.arange(8), grid=X[0])
        data.attrs.update(NX_class="NXdata", signal="counts", axes=["t", ".", "x"])
        data.attrs.update(t_indices=0, x_indices=[2], grid_indices=[1, 2])


def test_nexus_axes_are_turned(run):
    nexus()
    run("permute a.nxs:/entry/data/counts a.nxs --axes 2,0,1 -f")
    with h5py.File("a.nxs") as file:
        found = {key: np.array(value).tolist() for key, value in file["entry/data"].attrs.items()}
    assert found["axes"] == ["x", "t", "."]
    assert [found[f"{name}_indices"] for name in ("t", "x", "grid")] == [1, [0], [2, 0]]


def test_nexus_errors_turn_with_their_signal(run):
    nexus()
    with h5py.File("a.nxs", "r+") as file:
        file["entry/data/errors"] = X + 1
    np.save("x.npy", X)
    before = snapshot()
    assert "'errors'" in run("permute a.nxs:/entry/data/counts a.nxs --axes 2,0,1 -f", 2).err
    assert "'axes'" in run("permute x.npy a.nxs:/entry/data/counts --axes 2,0,1 -f", 2).err
    assert snapshot() == before
    run("permute a.nxs a.nxs --dims x,t -f")
    with h5py.File("a.nxs") as file:
        assert list(file["entry/data"].attrs["axes"]) == ["x", ".", "t"]
        assert_same(file["entry/data/errors"][()], X.T + 1)


def multiscales(order, levels):
    def listed(*values):
        return [values["zyx".index(letter)] for letter in order]

    datasets = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": listed(9, n, 1)}]}
        for n in range(levels)
    ]
    moved = [{"type": "translation", "translation": listed(1, 2, 3)}]
    axes = [{"name": letter, "type": "space"} for letter in order]
    return [{"axes": axes, "datasets": datasets, "coordinateTransformations": moved}]


def ome(version, order, levels):
    image = {"multiscales": multiscales(order, levels), "omero": {"channels": [1, 2, 3]}}
    return image if version == 2 else {"ome": {"version": "0.5", **image}}


def save_image(version, levels):
    keys = {"name": "v2" if version == 2 else "default", "separator": "/"}
    for path in ("", "labels/cells"):
        group = zarr.open_group("a.zarr", path=path, zarr_format=version)
        group.attrs.update(ome(version, "zyx", levels))
        for n in range(levels):
            group.create_array(str(n), data=X[:, n:], chunks=(2, 3, 4), chunk_key_encoding=keys)
    os.mkdir("a.zarr/OME")
    Path("a.zarr/OME/METADATA.ome.xml").write_text("<OME/>")


@pytest.mark.parametrize("target", ["a.zarr", "b.zarr"])
@pytest.mark.parametrize("version", [2, 3])
def test_an_ome_image_turns_with_all_its_levels(run, version, target):
    save_image(version, 2)
    assert "must be turned alike" in run("permute a.zarr/0 a.zarr/0 --axes 1,2,0 -f", 2).err
    assert run(f"permute a.zarr {target} --dims y,x,z -f").err == ""
    for path in ("", "labels/cells"):
        group = zarr.open_group(target, path=path, mode="r")
        assert dict(group.attrs) == ome(version, "yxz", 2)
        assert_same(group["1"][...], X[:, 1:].transpose(1, 2, 0))
    assert Path(target, "0", "c" * (version == 3), "0/0/0").is_file()
    assert Path(target, "OME/METADATA.ome.xml").read_text() == "<OME/>"


def test_the_only_level_takes_its_group_along(run):
    save_image(2, 1)
    run("permute a.zarr/0 a.zarr/0 --axes 1,2,0 -f")
    assert json.loads(Path("a.zarr/.zattrs").read_text()) == ome(2, "yxz", 1)
    assert json.loads(Path("a.zarr/0/.zarray").read_text())["dimension_separator"] == "/"
    assert files.info("a.zarr/0")[0].tensors[0].dimensions == ("y", "x", "z")
