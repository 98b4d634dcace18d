"""Stacks of files, and the pages of a TIFF file."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

from helpers import assert_same, random_array
from reaxis import files

X = random_array((12, 5, 7), "u2")
WRITERS = {
    ".npy": np.save,
    "f.npy": lambda name, x: np.save(name, np.asfortranarray(x).astype(">u2")),
    ".tif": lambda name, x: tifffile.imwrite(name, x, compression="zlib"),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_frames_go_in_natural_order(run, suffix):
    os.mkdir("frames")
    names = [f"frames/t{number}{suffix}" for number in range(len(X))]
    for name, frame in zip(names, X, strict=True):
        WRITERS[suffix](name, frame)
    run(f"permute 'frames/*{suffix}' stack.zarr --axes 1,2,0 --memory 16K")
    assert_same(zarr.open_array("stack.zarr")[...].astype("u2"), X.transpose(1, 2, 0))
    run("permute stack.zarr back.npy --axes 2,0,1")
    run(f"diff 'frames/*{suffix}' back.npy")
    files.permute(names[::-1], "listed.npy", (0, 1, 2))
    assert_same(np.load("listed.npy").astype("u2"), X[::-1])
    for odd, words in ((X[0, 1:], "uint16 [4, 7]"), (X[0].astype("f4"), "float32 [5, 7]")):
        (np.save if "npy" in suffix else tifffile.imwrite)(names[10], odd)
        assert f"{names[10]} is {words}" in run(f"info 'frames/*{suffix}'", 1).err
    assert "no file matches" in run("permute 'frames/*.png' y.npy --axes 1,0", 1).err


def test_a_frame_may_be_larger_than_the_budget():
    x = random_array((2, 3000, 1024), "u4")
    for number, frame in enumerate(x):
        np.save(f"{number}.npy", frame)
    files.permute("?.npy", "out.npy", (2, 0, 1), memory=8 << 20)
    assert_same(np.load("out.npy"), x.transpose(2, 0, 1))


def page_by_page(name, x):
    for frame in x:
        tifffile.imwrite(name, frame, append=True)


@pytest.mark.parametrize(
    "write",
    [
        tifffile.imwrite,
        page_by_page,
        lambda name, x: tifffile.imwrite(name, x, byteorder=">", bigtiff=True),
        lambda name, x: tifffile.imwrite(name, x, compression="zlib", metadata=None),
        lambda name, x: tifffile.imwrite(name, x, imagej=True, truncate=True),
    ],
)
def test_the_pages_of_a_file(run, write):
    write("a.tif", X)
    assert "the TIFF tags" in run("permute a.tif b.h5 --axes 1,2,0").err
    np.save("expected.npy", X.transpose(1, 2, 0))
    run("diff b.h5 expected.npy")
    assert "does not write" in run("permute a.tif b.tif --axes 1,2,0", 2).err


def test_a_hyperstack_names_its_axes(run):
    x = X.reshape(4, 3, 5, 7)
    tifffile.imwrite("a.tif", x, imagej=True, compression="zlib", metadata={"axes": "TZYX"})
    run("permute a.tif b.zarr --dims y,x,z,t")
    assert_same(zarr.open_array("b.zarr")[...], x.transpose(2, 3, 1, 0))


def test_an_odd_or_missing_page_is_named(run):
    page_by_page("a.tif", [X[0], X[1], X[2, 1:]])
    assert "page 3 of a.tif is uint16 [4, 7]" in run("permute a.tif b.npy --axes 1,2,0", 1).err
    for options in ({}, {"compression": "zlib"}, {"compression": "zlib", "metadata": None}):
        tifffile.imwrite("b.tif", X, **options)
        Path("b.tif").write_bytes(Path("b.tif").read_bytes()[:900])
        assert "b.tif" in run("permute b.tif b.npy --axes 1,2,0", 1).err


def test_a_file_that_is_cut_between_pages(run):
    for frame in X:
        tifffile.imwrite("a.tif", frame, append=True, metadata=None)
    with tifffile.TiffFile("a.tif") as file:
        end = file.pages[6].offset
    os.truncate("a.tif", end)
    assert "truncated or damaged" in run("permute a.tif b.npy --axes 1,2,0", 1).err


@pytest.mark.parametrize("truncate", [False, True])
def test_a_frame_has_the_shape_of_its_file(truncate):
    x = X.reshape(2, 2, 3, 5, 7)
    for number, frame in enumerate(x):
        tifffile.imwrite(f"{number}.tif", frame, imagej=True, truncate=truncate)
    files.permute("*.tif", "b.npy")
    assert_same(np.load("b.npy"), x.T)


@pytest.mark.parametrize("names", [("t_0.15", "t_0.2"), ("t_-10", "t_5"), ("-1", "-2")])
def test_an_order_that_depends_on_the_reading_is_refused(names):
    for name in (*names, "frame-2", "frame-10"):
        np.save(f"{name}.npy", X[0])
    assert files.info("frame*.npy")[0].tensors[0].shape == (2, 5, 7)
    with pytest.raises(ValueError, match="signs or decimals"):
        files.info("*.npy")
