"""`reaxis.files.open`, against the libraries that wrote the files."""

from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest
import torch
import zarr
from safetensors.numpy import load_file, save_file

from files.ports import values
from files.samples import assert_same_tensors, pack_nibbles, save_shards, write_tensors
from reaxis import files

RELEASE = Path(__file__).parents[2] / "data/release-0.1"


def test_recorded_layouts_are_undone():
    with files.open(RELEASE / "converted") as model:
        found, stored = dict(model), {name: model.get(name, stored=True) for name in model}
        assert model.info("fc.weight").layout == "FRACTAL_NZ"
    for tensors, folder in ((found, "original"), (stored, "converted")):
        shards = map(load_file, (RELEASE / folder).glob("*.safetensors"))
        assert_same_tensors(tensors, {name: x for shard in shards for name, x in shard.items()})


def test_every_format():
    x = values(3, 4)
    np.save("a.npy", np.asfortranarray(x.astype(">f4")))
    np.savez_compressed("b.npz", a=x)
    torch.save({"a": torch.from_numpy(np.pad(x, 1).T.copy()).T[1:-1, 1:-1]}, "c.pt")
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("a", data=x.astype(">f4"), chunks=(2, 2), compression="gzip")
    zarr.create_group("e.zarr").create_array("a", data=x)
    save_shards("f", {"a": x}, {})
    for source in ("a.npy", "b.npz", "c.pt", "d.h5", "e.zarr", "f"):
        with files.open(source) as model:
            assert_same_tensors(model, {"a": x})
            assert torch.equal(model.get("a", library="torch"), torch.from_numpy(x))
    x.tofile("a.bin")
    with files.open("a.bin", shape=(-1, 4), dtype="f4") as model:
        assert_same_tensors(model, {"a": x})


def test_types_that_numpy_lacks_and_odd_shapes():
    half, codes = values(2, 3).astype(ml_dtypes.bfloat16), np.arange(8, dtype="u1").reshape(2, 4)
    tensors = {
        "half": ("BF16", [2, 3], half.tobytes()),
        "four": ("F4", [2, 4], pack_nibbles(codes)),
    }
    tensors |= {"none": ("F32", [0, 3], b""), "one": ("I16", [], b"\7\0")}
    write_tensors("x.safetensors", tensors)
    expected = {"half": half, "four": codes.view(ml_dtypes.float4_e2m1fn)}
    expected |= {"none": np.zeros((0, 3), "f4"), "one": np.array(7, "i2")}
    with files.open("x.safetensors") as model:
        assert_same_tensors(model, expected)
        found = [model.get(name, library="torch") for name in model]
    assert [(x.dtype, x.shape) for x in found] == [
        (torch.bfloat16, (2, 3)),
        (torch.float4_e2m1fn_x2, (2, 2)),
        (torch.float32, (0, 3)),
        (torch.int16, ()),
    ]


def test_texts_are_read_and_pickles_are_not():
    with h5py.File("x.h5", "w") as file:
        file["names"] = np.array(["a", "größe"], object)
    np.savez("x.npz", names=np.array([{}], object))
    with files.open("x.h5") as texts, files.open("x.npz") as pickles:
        assert texts["names"].tolist() == ["a", "größe"]
        with pytest.raises(TypeError, match="runs no code"):
            pickles["names"]


def test_nothing_is_read_until_it_is_asked_for():
    save_shards("in", {"a": values(2)}, {"b": values(3)})
    with files.open("in") as model:
        save_file({"b": values(4)}, "in/model-00002-of-00002.safetensors")
        assert (list(model), "b" in model, model.get("c", 5)) == (["a", "b"], True, 5)
        model["a"][:] = 0
        assert np.array_equal(model["a"], values(2))
        with pytest.raises(OSError, match="changed"):
            model["b"]
        with pytest.raises(KeyError, match="nearest name is 'a'"):
            model["aa"]
    with pytest.raises(ValueError, match="closed"):
        model["a"]
