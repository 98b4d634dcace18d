"""Files of torch.save, against torch.load."""

import argparse
import collections
import enum
import io
import json
import os
import pickle
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from files.samples import read_metadata
from reaxis import files

AS_THEY_ARE = {"rule": [{"from": "{name}"}]}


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
    files.apply(AS_THEY_ARE, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), expected)
    assert read_metadata("y.safetensors") == {"format": "pt"}
    run("diff x.pt y.safetensors")
    run("permute x.pt z.safetensors --axes 1,0 --memory 16K")
    assert_equal(
        load_file("z.safetensors"), {n: x.T if x.ndim == 2 else x for n, x in expected.items()}
    )


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("as_zip", [True, False])
def test_both_formats_in_any_protocol(protocol, as_zip):
    tensors = views() | {"wide": torch.arange(6).to(torch.uint16), "half": torch.rand(3).bfloat16()}
    torch.save(tensors, "x.pt", pickle_protocol=protocol, _use_new_zipfile_serialization=as_zip)
    files.apply(AS_THEY_ARE, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), tensors)


def test_an_archive_without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(views(), "x.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    files.apply(AS_THEY_ARE, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), views())


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", ["complex32", "bits8", "bits16", "bits4x2"])
def test_types_that_only_pytorch_has(name):
    raw = torch.arange(48, dtype=torch.uint8).reshape(3, 16)
    torch.save({"x": raw.view(getattr(torch, name)), "y": torch.ones(2, 3)}, "x.pt")
    assert files.info("x.pt")[0].tensors[0].dtype == name
    assert files.diff("x.pt", "x.pt").equal
    files.permute("x.pt", "y.npz")
    found = np.load("y.npz")["x"]
    items = raw.numpy().view(found.dtype)
    assert found.tobytes() == (items if name == "bits4x2" else items.T).tobytes()


def test_every_dtype():
    names = (
        "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    )
    names += " complex64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e8m0fnu float4_e2m1fn_x2"
    raw = torch.arange(5 * 48, dtype=torch.uint8).reshape(5, 48)
    tensors = {
        n: (raw % 2 if n == "bool" else raw).clone().view(getattr(torch, n))[1::2, 2:]
        for n in names.split()
        if hasattr(torch, n)
    }
    torch.save(tensors, "x.pth")
    files.apply(AS_THEY_ARE, "x.pth", "y.safetensors")
    assert_equal(load_file("y.safetensors"), tensors)


def test_a_big_endian_file():
    x = torch.arange(12.0).reshape(3, 4)
    torch.save({"x": x.T}, "little.pt")
    swapped = {"little/byteorder": b"big", "little/data/0": x.numpy().byteswap().tobytes()}
    repack("little.pt", "big.pt", swapped.get)
    files.apply(AS_THEY_ARE, "big.pt", "y.safetensors")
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


class Stage(enum.Enum):
    TRAIN = 1


class Settings(dict):
    pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("protocol", "as_zip"), [(2, True), (2, False), (5, True)])
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: argparse.Namespace(lr=0.1, stage=Stage.TRAIN), "argparse.Namespace"),
        (lambda: Path("data"), "PosixPath"),
        (lambda: np.float32(1), "scalar"),
        (lambda: np.random.RandomState(0).get_state(), "'other.1' ('numpy"),
        (lambda: torch.strided, "_get_layout"),
        (lambda: {Stage.TRAIN: collections.deque([1])}, "Stage.0'"),
        (lambda: MakesAFolder(), "mkdir"),
        (lambda: torch.nn.Linear(1, 1), "hold tensors in another form, 'other'"),
        (lambda: torch.eye(2).to_sparse(), "hold tensors in another form, 'other'"),
        (lambda: torch.quantize_per_tensor(torch.ones(2), 1, 0, torch.qint32), "_rebuild_qtensor"),
        (lambda: torch.ones(2, device="meta"), "meta_tensor"),
    ],
)
def test_a_foreign_object_is_named_and_the_tensors_are_read(make, words, protocol, as_zip):
    x = torch.rand(2, 3)
    saved = {"other": make(), "x": x}
    torch.save(saved, "x.pt", pickle_protocol=protocol, _use_new_zipfile_serialization=as_zip)
    unread = [each.name for each in files.diff("x.pt", "x.pt") if each.kind == "not_compared"]
    assert len(unread) == any(word in words for word in ("hold tensors", "qtensor", "numpy"))
    if unread:
        with pytest.raises(ValueError, match=f"holds '{unread[0]}' as a sparse or quantized"):
            files.permute("x.pt", "y.safetensors")
    report = files.permute("x.pt", "y.safetensors", exclude=unread)
    assert words in "\n".join(report.notes)
    assert_equal(load_file("y.safetensors"), {"x": x.T})
    assert sorted(os.listdir()) == ["x.pt", "y.safetensors"]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_recipe_must_drop_what_cannot_be_read(reverse):
    torch.save({"x": torch.ones(2), "mask": torch.eye(2).to_sparse()}, "x.pt")
    recipe = {"rule": [{"from": "x"}]}
    with pytest.raises(ValueError, match="holds 'mask' as a sparse"):
        files.apply(recipe, "x.pt", "y.safetensors", reverse=reverse)
    assert os.listdir() == ["x.pt"]
    drop = {"rule": [{"from": "mask", "drop": True}]}
    recipe |= {"others": "drop"} if reverse else drop
    files.apply(recipe, "x.pt", "y.safetensors", reverse=reverse)
    assert list(load_file("y.safetensors")) == ["x"]


def test_tensors_in_a_foreign_kind_of_dict_are_read():
    x, shared = torch.rand(3), Settings()
    shared["w"] = x
    torch.save(collections.defaultdict(list, a=shared, b=shared), "x.pt")
    files.apply(AS_THEY_ARE, "x.pt", "y.safetensors")
    assert_equal(load_file("y.safetensors"), {"a.w": x, "b.w": x})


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
        (lambda: {"y": MakesAFolder()}, ".mkdir'"),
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
    old = Path("old.pt").read_bytes()
    for end in range(20, len(old), 7):
        Path("cut.pt").write_bytes(old[:end])
        assert re.search("truncated|damaged", run("info cut.pt", 1).err)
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
            files.apply(AS_THEY_ARE, "flipped.pt", "y.safetensors", dry_run=True)
        except ValueError:
            refused += 1
    assert refused > 150
