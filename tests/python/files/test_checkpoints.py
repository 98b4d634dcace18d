import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import reaxis
from files.samples import pack_nibbles, read_metadata, snapshot
from helpers import assert_same, random_array
from layouts.formulas import store
from reaxis import files

MODEL = {
    "embed.weight": random_array((100, 32), "float16", 1),
    "h.0.mlp.weight": random_array((64, 32), "float16", 2),
    "h.0.norm.weight": random_array((32,), "float32", 3),
    "h.1.mlp.weight": random_array((3, 50, 70), "float32", 4),
    "conv.weight": random_array((20, 19, 3, 2), "float16", 5),
    "mask": random_array((7, 7), "uint8", 6),
}


@pytest.fixture
def model():
    save_file(MODEL, "m.safetensors", {"format": "pt"})
    return Path("m.safetensors").read_bytes()


def assert_model(path, changed):
    found = load_file(path)
    assert found.keys() == MODEL.keys()
    for name, expected in (MODEL | changed).items():
        assert_same(found[name], expected)


def test_to_nz_and_back_to_the_same_bytes(model, run):
    summary = run("convert m.safetensors nz.safetensors --to nz --tensors 'h.*' --memory 16K").out
    assert "2 of 6 tensors converted (left alone: 1 x rank 1)" in summary
    changed = {"h.0.mlp.weight": store(MODEL["h.0.mlp.weight"], "FRACTAL_NZ", 16)}
    changed["h.1.mlp.weight"] = store(MODEL["h.1.mlp.weight"], "FRACTAL_NZ", 8)
    assert_model("nz.safetensors", changed)
    metadata = read_metadata("nz.safetensors")
    assert metadata["format"] == "pt"
    assert json.loads(metadata["reaxis.layouts"]) == {
        "version": 1,
        "tensors": {
            "h.0.mlp.weight": {"layout": "FRACTAL_NZ", "c0": 16, "from": "ND", "shape": [64, 32]},
            "h.1.mlp.weight": {"layout": "FRACTAL_NZ", "c0": 8, "from": "ND", "shape": [3, 50, 70]},
        },
    }
    assert "FRACTAL_NZ of [3, 50, 70]" in run("info nz.safetensors").out
    run("convert nz.safetensors back.safetensors --to ND --memory 16K")
    assert Path("back.safetensors").read_bytes() == model


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--to FRACTAL_Z --from NCHW", lambda x: store(x, "FRACTAL_Z", 16)),
        (
            "--to FRACTAL_Z --from HWCN --c0 8",
            lambda x: store(x.transpose(3, 2, 0, 1), "FRACTAL_Z", 8),
        ),
        ("--to NC1HWC0 --from NHWC", lambda x: store(x.transpose(0, 3, 1, 2), "NC1HWC0", 16)),
        ("--to NHWC --from NCHW", lambda x: x.transpose(0, 2, 3, 1)),
        ("--to NZ --axes -1,-2,0,1", lambda x: store(x.transpose(3, 2, 0, 1), "FRACTAL_NZ", 16)),
    ],
)
def test_converting_twice_changes_nothing_and_nd_undoes_it(model, run, options, expected):
    command = f"convert m.safetensors m.safetensors --force --tensors conv.weight {options}"
    for _ in range(2):
        summary = run(command).out
        assert_model("m.safetensors", {"conv.weight": expected(MODEL["conv.weight"])})
    assert "0 of 6 tensors converted (left alone: 1 x already" in summary
    run("convert m.safetensors m.safetensors --force --to ND")
    assert Path("m.safetensors").read_bytes() == model


def test_onward_from_one_recorded_layout_to_the_next(model):
    x = MODEL["conv.weight"].transpose(0, 3, 1, 2)
    options = {"tensors": "conv.*", "force": True}
    files.convert("m.safetensors", "c", "FRACTAL_Z", from_="NHWC", **options)
    for to, expected in [
        ("NC1HWC0", store(x, "NC1HWC0", 16)),
        (reaxis.Layout("NC1HWC0", c0=4), store(x, "NC1HWC0", 4)),
        ("HWCN", x.transpose(2, 3, 1, 0)),
        ("nChw8c", store(x, "NC1HWC0", 8)),
        ("NHWC", MODEL["conv.weight"]),
    ]:
        files.convert("c", "c", to, **options)
        assert_model("c", {"conv.weight": expected})
    assert Path("c").read_bytes() == model


def test_what_contradicts_the_record_is_refused(model, run):
    run("convert m.safetensors z --to FRACTAL_Z --from NCHW --tensors conv.weight")
    for options in ("--from NHWC", "--axes 1,0,2,3", "--logical-shape 20,18,3,2", "--bits 4"):
        error = run(f"convert z out --to NC1HWC0 --tensors conv.weight {options}", 1).err
        assert f"{options.split()[0]} contradicts" in error
    assert "convert it back to ND first" in run("permute z out --axes 3,2,1,0", 1).err

    tensors, metadata = load_file("z"), read_metadata("z")
    save_file(tensors | {"conv.weight": MODEL["conv.weight"]}, "stale", metadata)
    assert "would have shape [12, 2, 16, 16]" in run("convert stale out --to ND", 1).err
    save_file(tensors, "future", {"reaxis.layouts": '{"version": 2}'})
    assert "has version 2" in run("convert future out --to ND", 1).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--to NZ", 2, "with --tensors"),
        ("--to ND", 2, "records no converted tensor"),
        ("--to FRACTAL_Z --tensors conv.weight", 2, "never guessed"),
        ("--to NX --tensors conv.weight", 2, "no layout's name"),
        ("--to ND --from NHWC --tensors conv.weight", 2, "must name the order"),
        ("--to FRACTAL_N --tensors '*'", 2, "unknown layout"),
        ("--to NZ --tensors '*' --axes 0,0", 2, "repeated"),
        ("--to NZ --tensors '*' --memory 256", 2, "256M"),
        ("--to NZ --tensors 'h.*' --tensors emded.weight", 1, "nearest name is 'embed.weight'"),
        ("--to NZ --tensors 'h.*' --exclude nothing", 1, "--exclude 'nothing' matches no tensor"),
        ("--to NZ --tensors mask --exclude '*'", 1, "leaves no tensor"),
        ("--to NZ --tensors '*norm*'", 1, "rank 1"),
    ],
)
def test_wrong_options_write_nothing(model, run, options, status, words):
    assert words in run(f"convert m.safetensors out {options}", status).err
    assert os.listdir() == ["m.safetensors"]


def test_skip_unaligned_and_dry_run(model, run):
    command = "convert m.safetensors out --to NZ --tensors '*.weight' --exclude 'conv*'"
    table = run(f"{command} --skip-unaligned --dry-run").out
    assert os.listdir() == ["m.safetensors"]
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in table.splitlines()}
    assert rows["h.0.mlp.weight"] == "float16 [64, 32] float16 [2, 4, 16, 16] FRACTAL_NZ 4.0 KiB"
    assert "left alone: would need padding" in rows["embed.weight"]
    assert "conv.weight" not in rows
    run(f"{command} --skip-unaligned")
    assert_model("out", {"h.0.mlp.weight": store(MODEL["h.0.mlp.weight"], "FRACTAL_NZ", 16)})


def test_permute_takes_every_tensor_whose_rank_fits(model, run):
    run("permute m.safetensors a --axes 1,0 --exclude mask")
    assert_model("a", {name: MODEL[name].T for name in ("embed.weight", "h.0.mlp.weight")})
    run("permute m.safetensors b --pattern 'e m (n d) -> n e (d m)' --sizes n=7")
    moved = MODEL["h.1.mlp.weight"].reshape(3, 50, 7, 10).transpose(2, 0, 3, 1)
    assert_model("b", {"h.1.mlp.weight": moved.reshape(7, 3, 500)})
    assert "do not fit any tensor" in run("permute m.safetensors c --axes 0,1,2,3,4", 1).err


def test_cast_sets_c0_and_stays_on_the_way_back():
    x = np.random.default_rng(0).normal(size=(40, 50)).astype("float32")
    save_file({"w": x}, "m")
    files.convert("m", "nz", "FRACTAL_NZ", tensors="w", axes=(1, 0), cast="float16")
    assert_same(load_file("nz")["w"], store(x.T.astype("float16"), "FRACTAL_NZ", 16))
    files.convert("nz", "back", "ND")
    assert_same(load_file("back")["w"], x.astype("float16"))


def test_packed_weights(run):
    values = random_array((40, 72), "u1") & 15
    packed = np.frombuffer(pack_nibbles(values), "int32").reshape(40, 9)
    save_file({"q": packed}, "m")
    run("convert m nz --to NZ --bits 4 --axes 1,0 --tensors q")
    assert load_file("nz")["q"].shape == (1, 5, 16, 8)
    assert load_file("nz")["q"].tobytes() == pack_nibbles(store(values.T, "FRACTAL_NZ", 64))
    run("convert nz back --to ND")
    assert Path("back").read_bytes() == Path("m").read_bytes()


def test_a_lone_array_needs_no_glob_but_its_shape_on_the_way_back(run):
    x = random_array((3000, 70), "float16")
    np.save("x.npy", x)
    run("convert x.npy nz.npy --to FRACTAL_NZ --memory 64K")
    assert_same(np.load("nz.npy"), store(x, "FRACTAL_NZ", 16))
    assert "--from" in run("convert nz.npy y.npy --to ND", 2).err
    run("convert nz.npy y.npy --to ND --from NZ --logical-shape 3000x70 --memory 64K")
    assert_same(np.load("y.npy"), x)


def test_more_tensors_than_one_call_takes():
    tensors = {f"t{i}": random_array((1 + i % 20, 3), "int16", i) for i in range(600)}
    save_file(tensors, "m")
    files.permute("m", "out", exclude="t1*")
    for name, found in load_file("out").items():
        assert_same(found, tensors[name] if name.startswith("t1") else tensors[name].T)


@pytest.fixture
def shards():
    Path("in/tokenizer").mkdir(parents=True)
    Path("in/config.json").write_text("{}")
    Path("in/tokenizer/empty.txt").touch()
    weight_map = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(MODEL)}
    for shard in set(weight_map.values()):
        save_file({n: MODEL[n] for n in MODEL if weight_map[n] == shard}, f"in/{shard}")
    size = sum(x.nbytes for x in MODEL.values())
    index = {"metadata": {"total_size": size, "other": 1}, "weight_map": weight_map}
    Path("in/model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")
    return index


@pytest.mark.parametrize("source", ["in", "in/", "in/model.safetensors.index.json"])
def test_shards_there_and_back(shards, run, source):
    before = snapshot("in")
    run(f"convert {source} nz --to NZ --tensors '*mlp*'")
    assert snapshot("nz").keys() == before.keys()
    tensors = load_file("nz/model-0.safetensors") | load_file("nz/model-1.safetensors")
    assert_same(tensors["h.1.mlp.weight"], store(MODEL["h.1.mlp.weight"], "FRACTAL_NZ", 8))
    shards["metadata"]["total_size"] = sum(x.nbytes for x in tensors.values())
    assert json.loads(Path("nz/model.safetensors.index.json").read_text()) == shards
    run("convert nz nz --to ND --force")
    assert snapshot("nz") == snapshot("in") == before
    assert sorted(os.listdir()) == ["in", "nz"]


def test_force_keeps_a_folders_other_files(shards, run):
    Path("out").mkdir()
    Path("out/thesis.tex").write_text("mine")
    Path("out/config.json").write_text("old")
    assert "--force" in run("permute in out --axes 1,0", 1).err
    run("permute in out --axes 1,0 --force")
    assert Path("out/thesis.tex").read_text() == "mine"
    assert Path("out/config.json").read_text() == "{}"


def test_the_current_folder_as_input_and_output(shards, run, monkeypatch):
    monkeypatch.chdir("in")
    run("permute . . --axes 1,0 --force")
    assert_same(load_file("model-0.safetensors")["embed.weight"], MODEL["embed.weight"].T)
    before = snapshot()
    for _ in range(2):
        run("permute . sub --axes 1,0 --force")
        assert snapshot("sub").keys() == before.keys()


def test_a_snapshot_of_links_is_read_but_never_written_through(shards, run):
    os.rename("in/model-0.safetensors", "blob")
    os.symlink("../blob", "in/model-0.safetensors")
    blob = Path("blob").read_bytes()
    run("permute in in --axes 1,0 --force")
    assert Path("blob").read_bytes() == blob
    assert_same(load_file("in/model-0.safetensors")["embed.weight"], MODEL["embed.weight"].T)


@pytest.mark.parametrize(
    ("shard", "words"),
    [
        ("../outside.safetensors", "outside its folder"),
        ("{here}/outside.safetensors", "outside its folder"),
        ("..\\outside.safetensors", "outside its folder"),
        ("absent.safetensors", "No such file"),
        ("model-0.safetensors", "which lacks it"),
        ("", "not a file name"),
    ],
)
def test_a_wrong_index(shards, run, shard, words):
    save_file({"mask": MODEL["mask"]}, "outside.safetensors")
    shards["weight_map"]["mask"] = shard.format(here=Path.cwd())
    Path("in/model.safetensors.index.json").write_text(json.dumps(shards))
    before = snapshot()
    assert words in run("permute in out --axes 1,0", 1).err
    assert snapshot() == before


@pytest.mark.parametrize("origin", ["ND", "NCHW", "HWCN"])
def test_any_two_steps_are_undone_or_refused(origin):
    save_file({"w": random_array((18, 5, 17, 3), "int8")}, "m")
    layouts = ["FRACTAL_NZ", "FRACTAL_NZ_C0_4", "FRACTAL_Z", "NC1HWC0", "NHWC", "OIhw4i4o"]
    undone = 0
    for first, second in itertools.product(layouts, repeat=2):
        try:
            files.convert("m", "c", first, from_=origin, tensors="w", force=True)
            files.convert("c", "c", second, tensors="w", force=True)
        except ValueError:
            continue
        files.convert("c", "c", "ND", force=True)
        assert Path("c").read_bytes() == Path("m").read_bytes(), (first, second)
        undone += 1
    assert undone >= (5 if origin == "ND" else 16)


@pytest.mark.parametrize("shard", ["absent.safetensors", "model-0.safetensors"])
def test_info_lists_what_is_there_in_spite_of_the_index(shards, run, shard):
    shards["weight_map"]["gone"] = shard
    Path("in/model.safetensors.index.json").write_text(json.dumps(shards))
    entry = f"in/model.safetensors.index.json puts 'gone' in in/{shard}"
    outcome = run("info in")
    assert "2 files, 6 tensors" in outcome.out
    assert entry in outcome.err
    assert entry in run("permute in out --axes 1,0", 1).err


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("--from OIHW --to OHWI", "--from NCHW --to NHWC"),
        ("--from NCHW --to NHWC", "--from abcd --to acdb"),
        ("--from NCHW --to NC1HWC0", "--from OIHW --to nChw16c"),
        ("--to NZ", "--from ND --to FRACTAL_NZ_C0_16"),
    ],
)
def test_a_layout_in_other_letters_is_the_same(model, run, first, again):
    run(f"convert m.safetensors once --tensors conv.weight {first}")
    assert "1 x already" in run(f"convert once twice --tensors conv.weight {again}").out
    assert Path("twice").read_bytes() == Path("once").read_bytes()
    _, origin, _, layout = again.split()
    run(f"convert once back --from {layout} --to {origin}")
    assert Path("back").read_bytes() == model


@pytest.mark.parametrize("other", ["NHCW", "NDWC", "nChw8c", "(Chw)N16n16c"])
@pytest.mark.parametrize("stored", ["NHWC", "NC1HWC0"])
def test_another_layout_still_contradicts(model, run, stored, other):
    run(f"convert m.safetensors once --tensors conv.weight --from NCHW --to {stored}")
    assert "--from contradicts" in run(f"convert once back --from '{other}' --to ND", 1).err


def test_exact_names_are_looked_up_and_not_matched(monkeypatch):
    names = ["layers[0].w", "layers0.w", "a.b"]
    save_file(dict.fromkeys(names, MODEL["mask"]), "m")
    monkeypatch.setattr("reaxis.files._rules.selection.fnmatch", None)
    report = files.permute("m", "out", tensors=["layers[0].w", "a.b"], exclude="a.b")
    assert [tensor.before.name for tensor in report.tensors if tensor.changed] == ["layers[0].w"]
