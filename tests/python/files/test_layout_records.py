"""Layouts that version 0.1 did not have."""

import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from files.samples import snapshot
from helpers import assert_same, random_array
from layouts.formulas import store
from reaxis import Layout, files


@pytest.mark.parametrize(
    ("origin", "to", "recorded"),
    [
        ("NCHW", Layout("FRACTAL_Z", groups=4), "FRACTAL_Z_G4"),
        (0, "FRACTAL_Z_C04", "FRACTAL_Z_C04"),
        (None, "FRACTAL_ZN", "FRACTAL_ZN"),
        (None, 29, "FRACTAL_NZ"),
    ],
)
def test_the_name_alone_records_the_layout(tmp_path, origin, to, recorded):
    """Version 0.1 ignores fields that it does not know, but refuses such names."""
    w = random_array((16, 3, 3, 2), "float16")
    plain, blocked, again, back = (tmp_path / f"{name}.safetensors" for name in "abcd")
    save_file({"w": w}, plain)
    files.convert(plain, blocked, to, from_=origin, tensors="w")
    assert_same(load_file(blocked)["w"], store(w, recorded))
    with safe_open(blocked, "numpy") as file:
        record = json.loads(file.metadata()["reaxis.layouts"])["tensors"]["w"]
    assert (record["layout"], set(record)) == (recorded, {"layout", "c0", "from", "shape"})

    assert not files.convert(blocked, again, to, tensors="w").tensors[0].changed
    files.convert(again, back, "ND")
    assert_same(load_file(back)["w"], w)


def test_other_groups_are_another_layout(tmp_path):
    w = random_array((16, 3, 3, 2), "float16")
    path = tmp_path / "w.safetensors"
    save_file({"w": w}, path)
    files.convert(path, path, "FRACTAL_Z_G4", from_="NCHW", tensors="w", force=True)
    with pytest.raises(ValueError, match="stored as FRACTAL_Z_G4"):
        files.convert(path, path, "NCHW", from_="FRACTAL_Z", force=True)
    for to in ["FRACTAL_Z_G2", "FRACTAL_Z", "FRACTAL_Z_C04"]:
        files.convert(path, path, to, tensors="w", force=True)
        assert_same(load_file(path)["w"], store(w, to))


def test_an_order_in_any_capitals_is_undone(tmp_path):
    x = random_array((2, 3, 4, 5), "int8")
    path = tmp_path / "x.safetensors"
    save_file({"x": x}, path)
    files.convert(path, path, "BHSD", from_="BSHD", tensors="x", force=True)
    assert_same(load_file(path)["x"], x.transpose(0, 2, 1, 3))
    files.convert(path, path, "ND", force=True)
    assert_same(load_file(path)["x"], x)


def test_without_a_record_nothing_is_converted_twice_or_keeps_its_padding(run):
    x = random_array((20, 37), "float16")
    np.save("x.npy", x)
    run("convert x.npy z.npy --to NZ")
    run("permute x.npy x.h5 --axes 0,1")
    before = snapshot()
    assert "that of FRACTAL_NZ already" in run("convert z.npy y.npy --to NZ", 2).err
    for to in "ND", "FRACTAL_ZN":
        assert "needs --logical-shape" in run(f"convert z.npy y.npy --from NZ --to {to}", 2).err
    for name in "x.npy", "x.h5":
        line = f"convert {name} {name} --from ND --to NZ -f"
        assert "would lose the layout and shape" in run(line, 1).err
    assert snapshot() == before
    run("convert z.npy y.npy --from NZ --to ND --logical-shape 20,37")
    assert_same(np.load("y.npy"), x)
    run("convert z.npy twice.npy --from ND --to NZ")


def test_a_checkpoint_that_records_nothing_is_plain_whatever_its_shapes():
    patches = random_array((4, 3, 16, 16), "float16")
    save_file({"w": patches}, "a.safetensors")
    files.convert("a.safetensors", "b.safetensors", "NZ", tensors=["w"])
    assert_same(load_file("b.safetensors")["w"], store(patches, "FRACTAL_NZ"))
