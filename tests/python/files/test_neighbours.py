"""What lies beside a checkpoint is neither removed nor left stale."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.samples import load_checkpoint, save_shards, snapshot
from reaxis import files

X = np.arange(6, dtype="f4").reshape(2, 3)
TURN = {"rule": [{"from": "{x}", "axes": [1, 0]}]}


@pytest.mark.parametrize("name", ["model.fp16", "llama-3.1-8b", "adapter_model", "other"])
def test_the_checkpoint_next_door_stays(name):
    save_shards("c", {"a": X}, {"b": X})
    before = snapshot("c")
    save_file({"a": X}, f"c/{name}.safetensors")
    files.apply(TURN, f"c/{name}.safetensors", "c/", force=True)
    assert load_file(f"c/{name}.safetensors")["a"].shape == (3, 2)
    os.remove(f"c/{name}.safetensors")
    assert snapshot("c") == before


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("model.fp16", "model.safetensors.index.fp16.json"),
        ("llama-3.1-8b", "llama-3.1-8b.safetensors.index.json"),
    ],
)
def test_new_shards_keep_the_stem_and_name_what_they_supersede(name, index):
    os.mkdir("c")
    save_file({"a": X, "b": X}, f"c/{name}.safetensors")
    notes = files.apply(TURN, "c", "c", force=True, max_file_size=1).notes
    shards = [f"{name}-0000{n}-of-00002.safetensors" for n in (1, 2)]
    assert sorted(os.listdir("c")) == sorted([*shards, index])
    assert f"c/{name}.safetensors is superseded, and removed" in notes
    files.apply(TURN, "c", "back")
    assert sorted(os.listdir("back")) == sorted([*shards, index])


def test_one_shard_does_not_supersede_the_others():
    save_shards("c", {"a": X}, {"b": X})
    before = snapshot()
    with pytest.raises(FileExistsError, match="no part of the input"):
        files.apply(TURN, "c/model-00001-of-00002.safetensors", "c/", force=True)
    assert snapshot() == before


def test_an_earlier_result_with_other_shards_goes():
    save_shards("in", {"a": X}, {"b": X})
    save_shards("out", {"a": X}, {"b": X}, {"c": X})
    save_file({"a": X}, "out/model.safetensors")
    files.permute("in", "out", force=True)
    assert load_checkpoint("out").keys() == {"a", "b"}


@pytest.mark.parametrize("target", ["in", "out"])
def test_the_config_follows_a_cast(target):
    save_shards("in", {"a": X}, {"ids": X.astype("i8")})
    text = '\ufeff{\n\t"dtype": "float32", "text": {"torch_dtype" : "float32"}, "x": "float32"}'
    Path("in/config.json").write_text(text)
    files.permute("in", target, cast="float16", force=True)
    assert Path(target, "config.json").read_text() == text.replace("float32", "float16", 2)
    files.apply({"rule": [{"from": "a", "cast": "float64"}]}, target, "wide")
    assert json.loads(Path("wide/config.json").read_bytes())["dtype"] == "float64"


@pytest.mark.parametrize("target", ["x.safetensors", "y.safetensors", "y.h5", "y.npz", "y/"])
def test_a_cast_that_overflows_writes_nothing(run, target):
    save_file({"w": X * 1e5}, "x.safetensors")
    Path("r.toml").write_text('[[rule]]\nfrom = "w"\ncast = "float16"')
    before = snapshot()
    lines = [f"apply r.toml x.safetensors {target} -f"]
    lines += [f"permute x.safetensors {target} --axes 1,0 --cast float16 -f"] * (target != "y/")
    for line in lines:
        assert "tensor 'w' has values that float16 cannot hold" in run(line, 1).err
        assert snapshot() == before
    assert "5 values beyond the range" in run(f"{lines[-1]} --allow-overflow").err


def test_a_folder_without_a_checkpoint_says_what_it_holds(run):
    save_file({"a": X}, "x.safetensors")
    files.apply(TURN, "x.safetensors", "ranks", shards=2)
    with pytest.raises(ValueError, match="holds ranks"):
        files.permute("ranks", "out", max_file_size=1000)
    os.mkdir("frames")
    np.save("frames/1.npy", X)
    assert "name them as 'frames/*.npy'" in run("info frames", 1).err


def test_a_models_own_file_is_cast_only_with_its_config(run):
    os.mkdir("m")
    save_file({"a": X}, "m/model.safetensors")
    config = {"dtype": "float32", "quantization_config": {"groups": {}, "dtype": "float32"}}
    Path("m/config.json").write_text(json.dumps(config))
    options = "--axes 1,0 --cast float16 -f"
    error = run(f"permute m/model.safetensors m/model.safetensors {options}", 1).err
    assert "rewrite the folder" in error
    run(f"permute m m {options}")
    assert json.loads(Path("m/config.json").read_text()) == config | {"dtype": "float16"}
