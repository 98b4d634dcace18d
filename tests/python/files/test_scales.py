"""A quantized weight dequantizes after a run as it did before, or the run is refused."""

import json
import random
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from files.ports import EXAMPLES, values
from files.samples import read_tensors
from helpers import random_array
from reaxis import files

FLOAT8 = ml_dtypes.float8_e4m3fn
TYPES = {"F8_E4M3": FLOAT8, "F32": "f4", "I32": "i4", "I8": "i1"}
BOTH = {"names": {"leaf": ["weight", "weight_scale_inv"]}}


def load(path):
    found = read_tensors(path).items()
    return {
        name: np.frombuffer(raw, TYPES[code]).reshape(shape) for name, (code, shape, raw) in found
    }


def quantized(name, shape, block=(128, 128), seed=0):
    draw, grid = (
        np.random.default_rng(seed),
        [-(-n // b) for n, b in zip(shape, block, strict=True)],
    )
    return {
        f"{name}.weight": draw.integers(1, 9, shape).astype(FLOAT8),
        f"{name}.weight_scale_inv": draw.uniform(1, 2, grid).astype("f4"),
    }


def dequantized(tensors, name, block=(128, 128)):
    weight, scale = tensors[name], tensors[f"{name}_scale_inv"]
    for axis, size in zip((-2, -1), block, strict=True):
        assert scale.shape[axis] == -(-weight.shape[axis] // size)
        scale = scale.take(np.arange(weight.shape[axis]) // size, axis)
    return weight.astype("f4") * scale


def port(rules, tensors, **options):
    save_file(tensors, "in.safetensors")
    files.apply({"rule": rules}, "in.safetensors", "out/", force=True, **options)
    return [load(path) for path in sorted(Path("out").rglob("*.safetensors"))]


@pytest.mark.parametrize(
    "rule",
    [
        {"axes": [1, 0]},
        {"shard": 0},
        {"cast": "bfloat16"},
        {"to": "b.weight"},
        {"pattern": "(x y) i -> (y x) i", "sizes": {"x": 2}},
        {"to": ["b.weight", "c.weight"], "axis": 0, "parts": [128, 128]},
        {"from": "a.weight_scale_inv", "axes": [1, 0]},
        {"from": "a.weight_scale_inv", "drop": True},
    ],
)
def test_a_rule_for_one_of_the_two_is_refused(rule):
    with pytest.raises(ValueError, match=r"'a\.weight' .* its scale 'a\.weight_scale_inv'"):
        port([{"from": "a.weight"} | rule], quantized("a", (256, 256)), shards=2)
    assert not Path("out").exists()


def test_in_every_command(run):
    Path("in").mkdir()
    for name, x in quantized("a", (256, 256)).items():
        save_file({name: x}, f"in/{name}.safetensors")
    Path("r.toml").write_text('[[rule]]\nfrom = "a.weight"\naxes = [1, 0]')
    for line in (
        "permute in out --axes 1,0 --tensors a.weight",
        "permute in out --axes 0,1 --tensors a.weight --cast bf16",
        "convert in out --to NZ --axes 1,0 --tensors a.weight",
        "convert in out --to NZ --cast fp16 --tensors a.weight",
        "apply r.toml in out --reverse",
    ):
        assert "its scale 'a.weight_scale_inv'" in run(line, 1).err
    run("permute in both --axes 1,0")
    run("convert in nz --to NZ --tensors a.weight")
    run("convert nz back --to ND")
    run("diff in back")
    Path("r.toml").write_text("check_scales = false\n" + Path("r.toml").read_text())
    run("apply r.toml in out")


def test_undoing_a_layout_leaves_a_transposed_weight_with_its_scales():
    tensors = quantized("a", (256, 256))
    turn = {"from": "a.{leaf}", "axes": [1, 0]}
    port([turn | {"from": "a.weight", "layout": "NZ"}, turn], tensors)
    files.convert("out/model.safetensors", "plain.safetensors", "ND")
    after = dequantized(load("plain.safetensors"), "a.weight")
    assert np.array_equal(after, dequantized(tensors, "a.weight").T)


@pytest.mark.parametrize("rows", [192, 64])
def test_short_blocks_are_not_fused(rows):
    tensors = quantized("a", (rows, 256)) | quantized("b", (rows, 256))
    with pytest.raises(ValueError, match="weight_scale_inv"):
        port([{"from": ["a.{leaf}", "b.{leaf}"], "to": "c.{leaf}", "axis": 0} | BOTH], tensors)


def test_the_config_tells_the_blocks():
    rule = {"from": ["a.{leaf}", "b.{leaf}"], "to": "c.{leaf}", "axis": 0} | BOTH
    config = {"quantization_config": {"weight_block_size": [96, 96]}}
    Path("config.json").write_text(json.dumps(config))
    assert port([rule], quantized("a", (192, 96), (96, 96)) | quantized("b", (192, 96), (96, 96)))


def test_exactly_the_runs_that_change_values_are_refused():
    draw, block, outcomes = random.Random(23), (16, 16), []
    Path("config.json").write_text(
        json.dumps({"quantization_config": {"weight_block_size": block}})
    )
    for seed in range(60):
        rows, columns = draw.choice([16, 24, 32, 64]), draw.choice([8, 32, 40, 64])
        tensors = quantized("a", (rows, columns), block, seed) | quantized(
            "b", (rows, columns), block, 99
        )
        axes, axis, shard, ranks = (
            draw.choice([[0, 1], [1, 0]]),
            draw.randrange(2),
            draw.randrange(2),
            draw.choice([1, 2, 4]),
        )
        rule = {"from": ["a.{leaf}", "b.{leaf}"], "to": "c.{leaf}", "axes": axes, "axis": axis}
        rule |= {"shard": shard, "replicate": True, "uneven": True} | BOTH
        save_file(tensors, "in.safetensors")
        files.apply(
            {"check_scales": False, "rule": [rule]}, "in.safetensors", f"{seed}/", shards=ranks
        )
        parts = [dequantized(tensors, f"{name}.weight", block).transpose(axes) for name in "ab"]
        is_right = True
        for rank in range(ranks):
            expected = np.concatenate([np.split(part, ranks, shard)[rank] for part in parts], axis)
            try:
                found = dequantized(
                    load(f"{seed}/rank-{rank}/model.safetensors"), "c.weight", block
                )
                is_right &= np.array_equal(found, expected)
            except AssertionError:
                is_right = False
        outcomes.append(is_right)
        if is_right:
            files.apply({"rule": [rule]}, "in.safetensors", "out/", shards=ranks, dry_run=True)
        else:
            with pytest.raises(ValueError, match="parted from its scale"):
                files.apply({"rule": [rule]}, "in.safetensors", "out/", shards=ranks, dry_run=True)
    assert 15 < sum(outcomes) < 45


@pytest.mark.parametrize("shape", [(8,), (8, 1)])
def test_channels_are_fused_sharded_and_transposed(shape):
    tensors = {f"{n}.weight": random_array((8, 8), "i1", seed=i) for i, n in enumerate("ab")}
    tensors |= {f"{n}.weight_scale": values(*shape) + i for i, n in enumerate("ab")}
    fuse = {"from": ["a.{leaf}", "b.{leaf}"], "to": "c.{leaf}", "axis": 0, "shard": 0}
    weight = fuse | {"names": {"leaf": ["weight"]}, "then": "o i -> i o"}
    with pytest.raises(ValueError, match="weight_scale"):
        port([weight, fuse], tensors, shards=2)
    found = port([weight, fuse | {"then": "o ... -> 1 (o ...)"}], tensors, shards=2)[1]
    wholes = [tensors[f"{n}.weight"] * tensors[f"{n}.weight_scale"].reshape(8, 1) for n in "ab"]
    expected = np.concatenate([whole[4:] for whole in wholes]).T
    assert np.array_equal(found["c.weight"] * found["c.weight_scale"], expected)


def test_one_scale_is_copied_to_each_part_of_a_split():
    tensors = {"a.weight": random_array((8, 4), "i1"), "a.weight_scale": np.float32([2])[0, ...]}
    split = {"from": "a.weight", "to": ["b.weight", "c.weight"], "axis": 0, "parts": [4, 4]}
    copy = {"from": "a.weight_scale", "to": ["b.weight_scale", "c.weight_scale"], "copy": True}
    assert port([split, copy], tensors)[0]["c.weight_scale"] == 2


def nibbles(words, order=range(8)):
    """Return the 4-bit integers along the last axis. Nibble k holds element ``order[k]``."""
    fields = words.view("u4")[..., None] >> 4 * np.argsort(order).astype("u4") & 15
    return fields.reshape(len(words), -1).astype("i4")


@pytest.mark.parametrize("scheme", ["gptq", "awq"])
@pytest.mark.parametrize("group", [8, 128])
def test_the_manuals_4_bit_patterns(scheme, group):
    inputs, outputs = 16 * group, 32
    order = (0, 2, 4, 6, 1, 3, 5, 7) if scheme == "awq" else range(8)
    packed = random_array(
        (inputs, outputs // 8) if scheme == "awq" else (inputs // 8, outputs), "i4"
    )
    zeros, scales = (
        random_array((inputs // group, outputs // 8), "i4"),
        values(inputs // group, outputs),
    )
    levels = nibbles(packed, order) if scheme == "awq" else nibbles(packed.T.copy()).T
    before = (levels - nibbles(zeros, order).repeat(group, 0)) * scales.repeat(group, 0)

    interleaved = {"pattern": "i (o a b) -> (o b a) i", "sizes": {"a": 2, "b": 4}}
    weight = (
        interleaved if scheme == "awq" else {"pattern": "i (o p) -> o (i p)", "sizes": {"p": 8}}
    )
    rules = [
        {"from": "a.qweight", "bits": 4, "shard": 0} | weight,
        {"from": "a.qzeros", "bits": 4, "shard": 0}
        | (interleaved if scheme == "awq" else {"axes": [1, 0]}),
        {"from": "a.scales", "axes": [1, 0], "shard": 0},
    ]
    tensors = {"a.qweight": packed, "a.qzeros": zeros, "a.scales": scales}
    for rank, own in enumerate(port(rules, tensors, shards=2)):
        levels = nibbles(own["a.qweight"]) - nibbles(own["a.qzeros"]).repeat(group, 1)
        assert np.array_equal(
            levels * own["a.scales"].repeat(group, 1), np.split(before.T, 2)[rank]
        )
    with pytest.raises(ValueError, match=r"a\.qzeros"):
        port(rules[::2], tensors, shards=2)


def test_a_group_index_keeps_its_groups():
    tensors = {"a.qweight": random_array((8, 64), "i4"), "a.scales": values(4, 64)}
    tensors["a.g_idx"] = np.arange(64, dtype="i4") % 4
    by_inputs = [{"from": f"a.{name}", "shard": 0} for name in ("qweight", "g_idx", "scales")]
    assert port(by_inputs[:2], tensors, shards=2)[1]["a.scales"].shape == (4, 64)
    for rules in (by_inputs, by_inputs[::2]):
        with pytest.raises(ValueError, match="g_idx"):
            port(rules, tensors, shards=2)


def test_experts_are_stacked_and_sharded_with_their_blocks(run):
    shapes = {"gate": (256, 384), "up": (256, 384), "down": (384, 256)}
    tensors = {"mlp.gate.weight": values(3, 384)}
    for seed, (e, name) in enumerate((e, name) for e in range(3) for name in shapes):
        tensors |= quantized(f"mlp.experts.{e}.{name}_proj", shapes[name], seed=seed)
    Path("in").mkdir()
    save_file(tensors, "in/model.safetensors")
    Path("in/config.json").write_text('{"num_experts": 3}')
    run(f"apply {EXAMPLES}/moe_fp8.toml in out --shards 2")
    gate, up, down = (
        np.stack([dequantized(tensors, f"mlp.experts.{e}.{name}_proj.weight") for e in range(3)])
        for name in shapes
    )
    for rank, own in enumerate([slice(128), slice(128, 256)]):
        found = load(f"out/rank-{rank}/model.safetensors")
        fused = np.concatenate([gate[:, own], up[:, own]], 1)
        assert np.array_equal(dequantized(found, "mlp.experts.w13_weight"), fused)
        assert np.array_equal(dequantized(found, "mlp.experts.w2_weight"), down[..., own])
    run(f"apply {EXAMPLES}/moe_fp8.toml out back --reverse")
    run("diff in back")
    assert "weight_scale_inv" in run(f"apply {EXAMPLES}/moe_fp8.toml in four --shards 4", 1).err


@pytest.mark.parametrize("leaf", ["alpha", "weight_step", "weight.factors"])
@pytest.mark.parametrize("change", [{"axes": [1, 0]}, {"to": "b.weight"}, {"cast": "bfloat16"}])
def test_a_scale_of_any_name_is_checked(leaf, change):
    weight, scale = quantized("a", (256, 256)).values()
    tensors = {"a.weight": weight, f"a.{leaf}": scale}
    with pytest.raises(ValueError, match=f"parted from its scale 'a.{leaf}'"):
        port([{"from": "a.weight", **change}], tensors)
    [turned] = port([{"from": "a.{leaf}", "axes": [1, 0]}], tensors)
    assert (turned[f"a.{leaf}"] == scale.T).all()


def test_a_bias_or_the_scale_of_an_input_is_none_of_the_weights():
    tensors = {"a.weight": np.ones((4, 4), "i1"), "a.bias": np.ones(4, "f4")}
    tensors["a.input_scale"] = np.ones((), "f4")
    [ported] = port([{"from": "a.weight", "to": "b.weight", "axes": [1, 0]}], tensors)
    assert ported.keys() == {"b.weight", "a.bias", "a.input_scale"}


def test_a_weight_whose_scales_fit_no_blocks_may_not_move():
    tensors = {"a.weight": np.ones((20, 20), "i1"), "a.scales": np.ones(7, "f4")}
    with pytest.raises(ValueError, match="fits no known blocks"):
        port([{"from": "a.weight", "axes": [1, 0]}], tensors)
    [ported] = port([{"from": "a.weight", "layout": "FRACTAL_NZ"}], tensors)
    assert ported["a.weight"].shape == (1, 2, 16, 32)


def test_a_cast_of_a_checkpoint_spares_a_scale_of_any_name():
    tensors = {"a.weight": np.ones((4, 4), "i1"), "a.step": np.ones((4, 1), "f4")}
    save_file(tensors | {"a.bias": np.ones((4, 1), "f4")}, "in.safetensors")
    files.permute("in.safetensors", "out.safetensors", (0, 1), cast="float16")
    types = {name: found[0] for name, found in read_tensors("out.safetensors").items()}
    assert types == {"a.weight": "I8", "a.step": "F32", "a.bias": "F16"}


@pytest.mark.parametrize(
    ("leaf", "shape"), [("lora_B", (48, 8)), ("running_mean", (48,)), ("weight_table", (5, 7))]
)
def test_an_adapter_or_what_fits_no_blocks_is_no_scale(leaf, shape):
    tensors = {"a.weight": np.ones((48, 64), "i1"), f"a.{leaf}": np.ones(shape, "f4")}
    [ported] = port([{"from": "a.weight", "to": "b.weight", "axes": [1, 0]}], tensors)
    assert ported["b.weight"].shape == (64, 48)
    files.permute("in.safetensors", "cast.safetensors", pattern="... -> ...", cast="float16")
    assert read_tensors("cast.safetensors")[f"a.{leaf}"][0] == "F16"
