"""Files of torch.save, against torch.load."""

import collections
import io
import json
import os
import pickle
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from files.samples import read_metadata
from reaxis import files


def assert_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for name, x in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (x.dtype, x.shape), name
        raw = (t.detach().clone(memory_format=torch.contiguous_format) for t in (actual[name], x))
        assert torch.equal(*(t.reshape(-1).view(torch.uint8) for t in raw)), name


def repack(source, target, change=lambda name, data: data, **options):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", **options) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))


def views():
    base = torch.arange(600.0).reshape(20, 30)
    marked = torch.ones(2)
    marked.note = "an attribute"
    return {
        "tied": base,
        "again": base,
        "turned": base.T,
        "strided": base[3:17:2, 5::3],
        "row": base[7],
        "scalar": base[2, 2],
        "expanded": base[:, :1].expand(20, 7),
        "windows": base[1].unfold(0, 5, 2),
        "empty": base[:0],
        "channels_last": base.reshape(2, 3, 10, 10).to(memory_format=torch.channels_last),
        "parameter": torch.nn.Parameter(base * 2),
        "marked": marked,
    }


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_views_come_out_as_torch_loads_them(run, compression):
    torch.save(views(), "saved.pt")
    repack("saved.pt", "x.pt", compression=compression)
    expected = torch.load("x.pt", weights_only=True)
    files.apply({}, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), expected)
    assert read_metadata("y.safetensors") == {"format": "pt"}
    run("diff x.pt y.safetensors")
    run("permute x.pt z.safetensors --axes 1,0 --memory 16K")
    assert_equal(
        load_file("z.safetensors"), {n: x.T if x.ndim == 2 else x for n, x in expected.items()}
    )


def test_a_newer_protocol():
    torch.save(views(), "x.pt", pickle_protocol=5)
    files.apply({}, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), views())


def test_every_dtype():
    names = (
        "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    )
    names += " complex64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e8m0fnu float4_e2m1fn_x2"
    raw = torch.arange(5 * 48, dtype=torch.uint8).reshape(5, 48)
    tensors = {
        n: (raw % 2 if n == "bool" else raw).clone().view(getattr(torch, n))[1::2, 2:]
        for n in names.split()
    }
    torch.save(tensors, "x.pth")
    files.apply({}, "x.pth", "y.safetensors")
    assert_equal(load_file("y.safetensors"), tensors)


def test_a_big_endian_file():
    x = torch.arange(12.0).reshape(3, 4)
    torch.save({"x": x.T}, "little.pt")
    swapped = {"little/byteorder": b"big", "little/data/0": x.numpy().byteswap().tobytes()}
    repack("little.pt", "big.pt", swapped.get)
    files.apply({}, "big.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), torch.load("big.pt", weights_only=True))
    assert files.diff("little.pt", "big.pt").equal


def test_a_training_checkpoint_is_flattened(run):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    extras = {"epoch": 3, "size": torch.Size([1]), "on": torch.device("cpu"), "b": b"\xff"}
    state = {0: {"step": torch.tensor(1.0)}, "history": [torch.ones(1), (torch.zeros(2),)]}
    torch.save({"model": model.state_dict(), "state": state, **extras}, "x.pt")
    [file] = files.info("x.pt")
    assert [t.name for t in file.tensors] == [
        *(f"model.{name}" for name in model.state_dict()),
        *("state.0.step", "state.history.0", "state.history.1.0"),
    ]
    assert "'epoch'" in file.notes[0]
    assert "does not write" in run("permute x.pt y.pt --axes 1,0", 2).err
    torch.save(torch.eye(2, 3), "lone.bin")
    assert "does not write" in run("permute lone.bin y.bin --axes 1,0", 2).err
    run("convert lone.bin y.npy --to FRACTAL_NZ")


@pytest.mark.parametrize("source", ["in", "in/pytorch_model.bin.index.json"])
def test_shards_beside_a_trainers_pickles(run, source):
    os.mkdir("in")
    tensors = {"a": torch.rand(2, 3), "b": torch.rand(4, 3)}
    weight_map = {name: f"pytorch_model-0000{n}-of-00002.bin" for n, name in enumerate(tensors, 1)}
    for name, file in weight_map.items():
        torch.save({name: tensors[name]}, f"in/{file}")
    torch.save(Path(), "in/training_args.bin")
    Path("in/pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": weight_map}))
    Path("in/config.json").write_text("{}")
    run(f"permute {source} out --axes 1,0")
    shards = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    assert sorted(os.listdir("out")) == ["config.json", *shards, "model.safetensors.index.json"]
    assert_equal(load_file(f"out/{shards[1]}"), {"b": tensors["b"].T})


def test_pytorch_is_not_imported():
    torch.save({"x": torch.ones(2, 3)}, "x.pt")
    script = "import sys; from reaxis import files; files.permute('x.pt', 'y.npz')"
    script += "; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert files.info("y.npz")[0].tensors[0].shape == (3, 2)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def held_many_times():
    nested = [torch.ones(1)]
    for _ in range(60):
        nested = [nested, nested]
    return nested


def holds_itself():
    nested = collections.OrderedDict()
    nested[""] = nested
    return nested


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (lambda: {"x": torch.ones(1), "y": MakesAFolder()}, ".mkdir'"),
        (lambda: torch.nn.Linear(1, 1), "'torch.nn.modules.linear.Linear'"),
        (lambda: {"x": torch.eye(2).to_sparse()}, "_rebuild_sparse_tensor"),
        (lambda: {"x": torch.tensor([1j]).conj()}, "'x': it is a conjugated"),
        (lambda: {"a.b": torch.ones(1), "a": {"b": torch.ones(1)}}, "'a.b': two have this name"),
        (held_many_times, "too many times"),
        (holds_itself, "it "),
    ],
)
def test_what_is_refused(run, saved, words):
    torch.save(saved(), "x.pt")
    assert words in run("info x.pt", 1).err
    assert os.listdir() == ["x.pt"]


def test_damage(run):
    torch.save({"x": torch.ones(9)}, "old.pt", _use_new_zipfile_serialization=False)
    assert "before version 1.6" in run("info old.pt", 1).err
    torch.save({"x": torch.ones(9), "y": torch.ones(2, 2).T}, "x.pt")
    repack("x.pt", "short.pt", lambda name, data: data[:-1] if "data/0" in name else data)
    assert "beyond the 35 bytes of its storage" in run("info short.pt", 1).err
    huge_index = pickle.EMPTY_DICT + pickle.LONG_BINPUT + b"\xff" * 4 + pickle.STOP
    repack("x.pt", "index.pt", lambda name, data: huge_index if "pkl" in name else data)
    assert "damaged" in run("info index.pt", 1).err

    key = pickle.EMPTY_TUPLE + pickle.TUPLE1 * 1_000_000
    deep = pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM + pickle.STOP
    repack("x.pt", "deep.pt", lambda name, data: deep if "pkl" in name else data)
    assert "more than 1000 others" in run("info deep.pt", 1).err

    draw, original, refused = random.Random(17), io.BytesIO(Path("x.pt").read_bytes()), 0

    def flip(name, data):
        at = draw.randrange(len(data) or 1)
        return data[:at] + draw.randbytes(1) + data[at + 1 :] if "pkl" in name else data

    for _ in range(300):
        repack(original, "flipped.pt", flip)
        try:
            files.apply({}, "flipped.pt", "y.safetensors", dry_run=True)
        except ValueError:
            refused += 1
    assert refused > 150
