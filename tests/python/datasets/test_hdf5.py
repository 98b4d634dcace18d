"""HDF5 files lose nothing, and never answer with the fill value for data that is missing."""

import os
import resource
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from files.samples import snapshot
from helpers import assert_same, random_array
from reaxis import files

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


@pytest.mark.parametrize("name", ["u.h5", "u.dat"])
@pytest.mark.parametrize("block", [512, 8192, 1 << 20])
def test_a_file_with_a_user_block_keeps_all(run, name, block):
    with h5py.File(name, "w", userblock_size=block) as file:
        file["old"] = X
    with open(name, "r+b") as file:
        file.write(b"my header")
    np.save("x.npy", X)
    run(f"permute x.npy {name}:/new --axes 2,1,0 --force")
    with h5py.File(name) as file:
        assert list(file) == ["new", "old"]
    assert Path(name).read_bytes().startswith(b"my header")


@pytest.mark.parametrize("name", ["t.h5", "t.nc", "t.dat"])
def test_an_inner_path_never_replaces_a_file(run, name):
    Path(name).write_text("notes")
    np.save("x.npy", X)
    assert "is not HDF5" in run(f"permute x.npy {name}:/new --axes 2,1,0 --force", 1).err
    assert Path(name).read_text() == "notes"


def virtual(file, name, *sources, inner="data"):
    layout = h5py.VirtualLayout((len(sources), *X.shape), X.dtype)
    for number, source in enumerate(sources):
        layout[number] = h5py.VirtualSource(source, inner, X.shape)
    file.create_virtual_dataset(name, layout)


def soft_link_in_nxdata(file):
    file["plot/counts"] = h5py.SoftLink("/data")
    file["plot"].attrs.update(signal="counts", axes=["t", "y", "x"])


TIES = {
    "the attribute 'link'": lambda f: f["data"].attrs.update(link=f.ref),
    "a hard link": lambda f: f.update(second=f["data"]),
    "by the attribute 'to' of '/'": lambda f: f.attrs.update(to=f["data"].ref),
    "by the attribute 'part'": lambda f: f.attrs.update(part=f["data"].regionref[1]),
    "by the elements of '/refs'": lambda f: f.create_dataset("refs", data=[f["data"].ref]),
    "source of the virtual dataset": lambda f: virtual(f, "all", "."),
    "whose group describes its axes": soft_link_in_nxdata,
}


@pytest.mark.parametrize("words", TIES)
def test_a_rewrite_onto_itself_drops_nothing(run, words):
    with h5py.File("a.h5", "w") as file:
        file["data"] = X
        TIES[words](file)
    before = snapshot()
    for option in ("", "--dry-run", "--no-copy"):
        assert words in run(f"permute a.h5:/data a.h5:/data --axes 2,1,0 -f {option}", 1).err
    assert snapshot() == before


@pytest.fixture
def _parts():
    with h5py.File("here.h5", "w") as file:
        file["data"], file["short"] = X, X[:2]


@pytest.mark.usefixtures("_parts")
def test_a_virtual_dataset_is_read_and_never_replaced(run):
    with h5py.File("all.h5", "w") as file:
        virtual(file, "all", "here.h5")
    os.chmod("here.h5", 0o444)
    assert "its mapping" in run("permute all.h5:/all all.h5 --axes 3,2,1,0 -f", 1).err
    run("permute all.h5:/all all.h5:/turned --axes 3,2,1,0")
    with h5py.File("all.h5") as file:
        assert_same(file["turned"][()], X[None].T)


@pytest.mark.usefixtures("_parts")
@pytest.mark.parametrize(
    ("source", "inner", "words"),
    [
        ("gone.h5", "data", "'gone.h5:data': it is not found"),
        ("here.h5", "renamed", "it has no dataset 'renamed'"),
        ("here.h5", "short", "too small"),
        ("nested.h5", "data", "'gone.h5:data'"),
    ],
)
def test_a_missing_source_is_an_error(run, source, inner, words):
    with h5py.File("nested.h5", "w") as file:
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[...] = h5py.VirtualSource("gone.h5", "data", X.shape)
        file.create_virtual_dataset("data", layout)
    with h5py.File("all.h5", "w") as file:
        virtual(file, "all", source, inner=inner)
        with pytest.raises(OSError, match=words):
            files.permute(file["all"], "o.npy")
    for line in ("permute all.h5 o.npy --axes 3,2,1,0", "convert all.h5 o.npy --to NZ"):
        assert words in run(line, 1).err
    assert words in run("info all.h5").err
    [found] = files.diff("all.h5", "all.h5")
    assert (found.kind, words in found.reason) == ("not_compared", True)


@pytest.mark.usefixtures("_parts")
def test_more_sources_than_can_be_open_are_an_error():
    names = [f"{number}.h5" for number in range(80)]
    for name in names:
        Path(name).write_bytes(Path("here.h5").read_bytes())
    with h5py.File("all.h5", "w") as file:
        virtual(file, "all", *names)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 60, limits[1]))
    try:
        with pytest.raises(OSError, match="ulimit -n"):
            files.permute("all.h5", "o.npy")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_external_data_that_is_too_short_is_an_error():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=X, external="x.raw")
    os.truncate("x.raw", 100)
    with pytest.raises(OSError, match=r"'x\.raw', which is missing or too short"):
        files.permute("a.h5", "o.npy")


def test_no_copy_changes_the_file_where_it_lies(run):
    with h5py.File("a.h5", "w") as file:
        file["x"] = X
        with pytest.raises(OSError, match="open for writing"):
            files.permute(file["x"], "a.h5:/y")
        files.permute(file["x"], "a.h5:/y", no_copy=True)
        assert_same(file["y"][()], X.T)
    inode = os.stat("a.h5").st_ino
    run("permute a.h5:/x a.h5:/x --axes 1,0,2 --force --no-copy")
    assert os.stat("a.h5").st_ino == inode
    with h5py.File("a.h5") as file:
        assert_same(file["x"][()], X.transpose(1, 0, 2))


def test_a_link_to_a_file_is_written_through(run):
    with h5py.File("a.h5", "w") as file:
        file["x"] = X
    os.symlink("a.h5", "link.h5")
    run("permute link.h5:/x link.h5:/y --axes 2,1,0")
    assert (Path("link.h5").is_symlink(), len(files.info("a.h5")[0].tensors)) == (True, 2)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "<f4", ">i2"])
def test_gzip_is_coded_as_hdf5_would(dtype, shuffle):
    x = random_array((50, 70, 90), dtype)
    with h5py.File("a.h5", "w") as file:
        options = {"compression": "gzip", "shuffle": shuffle, "chunks": (20, 32, 40)}
        data = file.create_dataset("x", x.shape, dtype, fillvalue=5, **options)
        x[20:40] = 5  # these chunks are never written
        data[:20], data[40:] = x[:20], x[40:]
    files.permute("a.h5", "b.h5")
    with h5py.File("b.h5") as file:
        assert (file["x"].compression, file["x"].shuffle) == ("gzip", shuffle)
        assert_same(file["x"][()], x.T)


def test_one_dataset_does_not_stop_diff(run):
    for name, x in (("a.h5", X), ("b.h5", X + 1)):
        with h5py.File(name, "w") as file:
            file["x"] = x
            file["refs"] = np.array([file.ref], h5py.ref_dtype)
            file["texts"] = np.array(["é"] * 20_000 + [name], h5py.string_dtype())
    found = {each.name: (each.kind, each.count) for each in files.diff("a.h5", "b.h5")}
    assert found == {
        "x": ("values", X.size),
        "refs": ("not_compared", None),
        "texts": ("values", 1),
    }
    assert not files.diff("a.h5", "a.h5").equal


def test_the_names_of_an_enum_are_carried_or_named(run):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=X % 2, dtype=h5py.enum_dtype({"off": 0, "on": 1}, "i2"))
    for target in ("b.h5", "b.nc"):
        assert run(f"permute a.h5 {target} --axes 2,1,0").err == ""
        with h5py.File(target) as file:
            assert h5py.check_enum_dtype(file["x"].dtype) == {"off": 0, "on": 1}
    for target in ("b.zarr", "b.npy", "c.h5 --cast int32"):
        assert "the names of its enum" in run(f"permute a.h5 {target} --axes 2,1,0").err


@pytest.mark.parametrize("name", ["b.nwb", "b.nxs", "b.mat", "b.h5ad"])
def test_a_name_that_promises_more_than_hdf5_is_refused(run, name):
    with h5py.File(f"a{name[1:]}", "w") as file:
        file["x"] = X
    assert "does not write" in run(f"permute a{name[1:]}:/x {name} --axes 2,1,0", 2).err


@pytest.mark.parametrize("name", ["a.h5", "a.nc"])
def test_a_dataset_that_was_never_written_reads_as_its_library_has_it(name):
    if name == "a.h5":
        with h5py.File(name, "w", userblock_size=512) as file:
            options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            options.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
            space = h5py.h5s.create_simple(X.shape)
            h5py.h5d.create(file.id, b"x", h5py.h5t.NATIVE_INT16, space, options)
    else:
        with netCDF4.Dataset(name, "w") as file:
            axes = [file.createDimension(*each) for each in zip("tyz", X.shape, strict=True)]
            file.createVariable("x", "i2", axes)
    files.permute(X + 1, np.empty_like(X), (0, 1, 2))  # leaves other bytes in freed memory
    files.permute(name, "b.npy")
    assert_same(np.load("b.npy"), np.full(X.T.shape, 0 if name == "a.h5" else -32767, "i2"))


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


def test_a_scale_that_others_refer_to_is_not_replaced():
    with h5py.File("in.h5", "w") as file:
        file["x"], file["time"] = X, np.arange(6)
        file["time"].make_scale()
        file["x"].dims[0].attach_scale(file["time"])
    with pytest.raises(FileExistsError, match="dimension scale of other datasets"):
        files.permute("in.h5:/time", "in.h5:/time", cast="float32", force=True)
    with h5py.File("in.h5") as file:
        assert file["x"].dims[0][0].name == "/time"
