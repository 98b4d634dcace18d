"""Tensor parallelism: units, replicas, padding and copies."""

import json
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.ports import EXAMPLES, new_case, there_and_back, values
from files.samples import assert_same_tensors, snapshot
from layouts.formulas import store
from reaxis import files

HEADS = {"from": "x", "pattern": "(h d) i -> (h d) i", "sizes": {"d": 4}}
QKV = {
    "from": ["q", "k", "v"],
    "to": "qkv",
    "pattern": "(g r) i -> g r i",
    "axis": 1,
    "parts": [6, 2, 2],
    "shard": "g",
    "then": "g r i -> (g r) i",
}


def qkv(groups):
    return {
        name: values(groups * r, 5) + i
        for i, (name, r) in enumerate(zip("qkv", QKV["parts"], strict=True))
    }


def units_of(units, ranks, rank):
    if ranks % units == 0:
        return [rank * units // ranks]
    return np.array_split(np.arange(units), ranks)[rank]


def forget_the_port(folder):
    """Make it look as if another program had written the ranks."""
    for path in Path(folder).rglob("*.safetensors"):
        save_file(load_file(path), path)


@pytest.mark.parametrize("sizes", [{}, {"g": 4}])
def test_interleaved_qkv_in_one_pass(sizes):
    tensors = qkv(4)
    whole = np.concatenate([x.reshape(4, -1, 5) for x in tensors.values()], 1).reshape(40, 5)
    for rank, found in enumerate(there_and_back({"sizes": sizes, "rule": [QKV]}, tensors, 2)):
        assert_same_tensors(found, {"qkv": np.split(whole, 2)[rank]})
    forget_the_port("case-0/out")
    files.apply({"sizes": sizes, "rule": [QKV]}, "case-0/out", "back", reverse=True)
    assert files.diff("case-0/in", "back").equal


def test_random_units_on_random_ranks():
    draw = random.Random(29)
    for _ in range(40):
        groups, ranks = draw.randint(1, 5), draw.randint(1, 6)
        rule = QKV | {"replicate": True, "uneven": True, "sizes": {"g": groups}}
        layout = draw.choice([{}, {"layout": "FRACTAL_NZ"}])
        tensors = qkv(groups)
        whole = np.concatenate([x.reshape(groups, -1, 5) for x in tensors.values()], 1)
        for rank, found in enumerate(there_and_back([rule | layout], tensors, ranks)):
            expected = whole[units_of(groups, ranks, rank)].reshape(-1, 5)
            assert_same_tensors(
                found, {"qkv": store(expected, "FRACTAL_NZ", 8) if layout else expected}
            )


@pytest.mark.parametrize("shard", [0, "h"])
@pytest.mark.parametrize(
    ("heads", "ranks", "wrong"), [(2, 4, "uneven"), (3, 2, "replicate"), (1, 2, "uneven")]
)
def test_no_shard_cuts_a_unit(shard, heads, ranks, wrong):
    x = values(4 * heads, 3)
    for keys in ({}, {wrong: True}):
        with pytest.raises(
            ValueError, match=rf"h, .* extent {heads}.*replicate = true.*uneven = true"
        ):
            there_and_back([HEADS | {"shard": shard} | keys], {"x": x}, ranks)
    right = "replicate" if wrong == "uneven" else "uneven"
    for rank, found in enumerate(
        there_and_back([HEADS | {"shard": shard, right: True}], {"x": x}, ranks)
    ):
        assert_same_tensors(
            found, {"x": x.reshape(heads, 4, 3)[units_of(heads, ranks, rank)].reshape(-1, 3)}
        )


@pytest.mark.parametrize(
    "keys",
    [
        {"axis": 0, "parts": [8, 4, 4]},
        {"axis": 0, "parts": [4, 4, 4, 4]},
        {"pad": {"axis": 0, "multiple": 6}},
        {"pattern": "a i -> a i", "then": "(h d) i -> h d i", "sizes": {"h": 4}},
    ],
)
def test_nor_a_unit_of_a_part_or_of_then(keys):
    with pytest.raises(ValueError, match=r"\bh\b"):
        there_and_back([HEADS | {"shard": 0} | keys], {"x": values(16, 3)}, 2)


def test_the_name_that_numbers_the_parts_is_no_unit():
    x, rule = values(24, 3), HEADS | {"axis": 0, "parts": [8, 8, 8], "shard": 0}
    rule |= {"pattern": "(t h d) i -> (t h d) i", "sizes": {"t": 3, "d": 4}}
    assert_same_tensors(
        there_and_back([rule], {"x": x}, 2)[1], {"x": x.reshape(3, 2, 4, 3)[:, 1].reshape(12, 3)}
    )


def test_the_fused_llama_recipe_keeps_heads_whole(run):
    shapes = {
        "q": (576, 8),
        "k": (192, 8),
        "v": (192, 8),
        "o": (8, 576),
        "gate": (4, 8),
        "up": (4, 8),
    }
    tensors = {f"b.{name}_proj.weight": values(*shape) for name, shape in shapes.items()}
    save_file(tensors | {"model.embed_tokens.weight": values(4, 8)}, "in.safetensors")
    assert (
        "heads" in run(f"apply {EXAMPLES}/llama_fused_nz.toml in.safetensors out --shards 2", 1).err
    )


def test_each_part_is_cut_or_replicated_by_its_own_heads():
    tensors = {"q": values(32, 3), "k": values(8, 3), "v": values(8, 3) + 1}
    rule = HEADS | {"from": list(tensors), "to": "x", "axis": 0, "parts": [32, 8, 8]}
    ranks = there_and_back(
        [rule | {"shard": "h", "replicate": True, "then": "(h d) i -> h d i"}], tensors, 4
    )
    expected = np.concatenate([tensors["q"][16:24], tensors["k"][4:], tensors["v"][4:]])
    assert_same_tensors(ranks[2], {"x": expected.reshape(4, 4, 3)})


@pytest.mark.parametrize("reverse", [{"reverse": True}, {"reshard": True, "shards": 2}])
def test_replicas_that_disagree_are_refused(reverse):
    recipe = {
        "rule": [
            QKV | {"shard": ["g", "r"], "replicate": True, "parts": [6, 1, 1], "sizes": {"g": 2}}
        ]
    }
    folder = new_case({"q": values(12, 5), "k": values(2, 5), "v": values(2, 5)})
    files.apply(recipe, folder / "in", "out", shards=4)
    [path] = [p for p in Path("out/rank-3").glob("*.safetensors") if load_file(p)]
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"'qkv' differs between out/rank-2.* and out/rank-3"):
        files.apply(recipe, "out", "back", **reverse)
    assert not Path("back").exists()


def test_replicas_are_never_taken_for_shards():
    rule = HEADS | {"shard": "h", "replicate": True}
    there_and_back([rule], {"x": values(8, 3)}, 4)
    forget_the_port("case-0/out")
    with pytest.raises(ValueError, match="needs the size of h"):
        files.apply({"rule": [rule]}, "case-0/out", "back", reverse=True)
    files.apply({"sizes": {"h": 2}, "rule": [rule]}, "case-0/out", "back", reverse=True)
    assert files.diff("case-0/in", "back").equal


def test_a_vocabulary_is_padded_and_trimmed():
    x, rule = values(13, 3), {"from": "x", "pad": {"axis": 0, "multiple": 8}, "shard": 0}
    padded = np.pad(x, ((0, 3), (0, 0)))
    assert_same_tensors(there_and_back([rule], {"x": x})[0], {"x": padded})
    for rank, found in enumerate(there_and_back([rule], {"x": x}, 8)):  # the last has only zeros
        assert_same_tensors(found, {"x": np.split(padded, 8)[rank]})
    forget_the_port("case-1/out")
    with pytest.raises(ValueError, match=r"needs pad\.extent"):
        files.apply({"rule": [rule]}, "case-1/out", "back", reverse=True)
    rule["pad"]["extent"] = 13
    [note] = files.apply({"rule": [rule]}, "case-1/out", "back", reverse=True).notes
    assert "padding held is left out" in note
    assert files.diff("case-1/in", "back").equal


def test_each_merged_tensor_is_padded_by_itself():
    a, b = values(5, 2), values(5, 2) + 1
    rule = {"from": "{t}", "to": "x", "names": {"t": ["a", "b"]}, "pattern": "o i -> (t o) i"}
    pad = {"axis": 0, "multiple": 2, "per_shard": True}
    ranks = there_and_back([rule | {"pad": pad, "shard": 0}], {"a": a, "b": b}, 2)
    zeros = np.zeros((3, 2), "float32")
    assert_same_tensors(ranks[1], {"x": np.concatenate([a[4:], zeros, b[4:], zeros])})


@pytest.mark.parametrize("names", [{"to": ["a", "b"]}, {"to": "{t}", "names": {"t": ["a", "b"]}}])
@pytest.mark.parametrize("keys", [{}, {"axes": [1, 0], "shard": 0}])
def test_copies_must_agree_on_the_way_back(names, keys):
    x, rule = values(2, 4), {"from": "x", "copy": True} | names | keys
    expected = x.T[2:] if keys else x
    assert_same_tensors(there_and_back([rule], {"x": x}, 2)[1], {"a": expected, "b": expected})
    save_file({"a": x, "b": x + 1}, "trained.safetensors")
    with pytest.raises(ValueError, match="'a' and 'b' differ"):
        files.apply({"rule": [rule]}, "trained.safetensors", "y.safetensors", reverse=True)


def test_a_table_renames_values():
    rule = {
        "from": "{b}.{t}.w",
        "to": "{t}/{b}",
        "names": {"t": {"q_proj": "query", "k_proj": "q_proj"}},
    }
    tensors = {"a.q_proj.w": values(1), "a.k_proj.w": values(2), "a.v_proj.w": values(3)}
    [found] = there_and_back([rule], tensors)
    assert_same_tensors(
        found, dict(zip(["query/a", "q_proj/a", "a.v_proj.w"], tensors.values(), strict=True))
    )


STACK = {"from": "e.{e}.w", "to": "all", "pattern": "i -> e i"}


@pytest.mark.parametrize(
    "more", [{}, {"others": "drop"}, {"rule": [STACK, {"from": "{x}", "to": "new.{x}"}]}]
)
def test_a_family_is_not_matched_in_part(more):
    folder = new_case({f"e.{e}.w": values(2) for e in range(12)})
    with pytest.raises(ValueError, match=r"number 10, 'e\.10\.w'"):
        files.apply({"sizes": {"e": 10}, "rule": [STACK]} | more, folder / "in", "out")
    split = {"from": "all", "to": "e.{e}.w", "pattern": "e i -> i", "sizes": {"e": 10}}
    with pytest.raises(ValueError, match="number 10"):
        files.apply({"rule": [split]}, folder / "in", "out", reverse=True)


def test_unless_the_recipe_says_so():
    tensors = {f"e.{e}.w": values(2) for e in (0, 1, 2, "shared")}
    last = {"from": "e.2.w", "to": "last"}
    for rules in ([STACK, last], [last, STACK], [STACK | {"names": {"e": ["0", "1"]}}]):
        assert there_and_back({"sizes": {"e": 2}, "rule": rules}, tensors)[0]["all"].shape == (2, 2)
    split = {"from": "all", "to": "e.{e}.w", "pattern": "e i -> i", "sizes": {"e": 2}}
    assert len(there_and_back([split], {"all": values(2, 3), "e.2.w": values(3)})[0]) == 3


GROUPS, QUERIES, WIDTH = 3, 3, 4
HIDDEN = GROUPS * QUERIES * WIDTH


def save_llama(folder):
    shapes = {f"self_attn.{name}_proj": (HIDDEN, HIDDEN) for name in "qo"}
    shapes |= {f"self_attn.{name}_proj": (GROUPS * WIDTH, HIDDEN) for name in "kv"}
    shapes |= {
        "mlp.gate_proj": (12, HIDDEN),
        "mlp.up_proj": (12, HIDDEN),
        "mlp.down_proj": (HIDDEN, 12),
    }
    shapes |= {"input_layernorm": (HIDDEN,), "post_attention_layernorm": (HIDDEN,)}
    shapes = {f"model.layers.0.{name}": shape for name, shape in shapes.items()}
    shapes |= {"model.embed_tokens": (50, HIDDEN), "lm_head": (50, HIDDEN), "model.norm": (HIDDEN,)}
    draw = np.random.default_rng(29)
    tensors = {f"{name}.weight": draw.standard_normal(shape) / 6 for name, shape in shapes.items()}
    Path(folder).mkdir()
    save_file(tensors, f"{folder}/model.safetensors")
    config = {"num_key_value_heads": GROUPS, "num_attention_heads": GROUPS * QUERIES}
    config["num_hidden_layers"] = 1
    Path(folder, "config.json").write_text(
        json.dumps(config | {"hidden_size": HIDDEN, "vocab_size": 50})
    )
    return tensors


def attention(x, q, k, v, o):
    """The weights are [groups, heads, width, hidden], with one head in k and in v."""
    q, k, v = (np.einsum("si,grdi->grsd", x, w) for w in (q, k, v))
    scores = np.exp(q @ k.swapaxes(2, 3) / WIDTH**0.5)
    heads = scores / scores.sum(-1, keepdims=True) @ v
    return heads.transpose(2, 0, 1, 3).reshape(len(x), -1) @ o.T


def mlp(x, gate, up, down):
    return (x @ gate.T / (1 + np.exp(-x @ gate.T)) * (x @ up.T)) @ down.T


@pytest.mark.parametrize("ranks", [2, 6])
def test_megatrons_ranks_add_up_to_the_original(run, ranks):
    whole, x = save_llama("in"), values(7, HIDDEN, dtype="float64")
    run(f"apply {EXAMPLES}/llama_megatron.toml in out --shards {ranks}")
    attended = fed = 0
    for rank in range(ranks):
        own = load_file(f"out/rank-{rank}/model.safetensors")
        layer = {name.split(".")[-2]: w for name, w in own.items() if name.endswith(".weight")}
        groups = len(units_of(GROUPS, ranks, rank))
        q, k, v = np.split(layer["linear_qkv"].reshape(groups, -1, WIDTH, HIDDEN), [-2, -1], 1)
        attended += attention(x, q, k, v, layer["linear_proj"])
        fed += mlp(x, *np.split(layer["linear_fc1"], 2), layer["linear_fc2"])
        assert layer["word_embeddings"].shape == layer["output_layer"].shape == (128, HIDDEN)
    layer = {name.split(".")[-2].removesuffix("_proj"): w for name, w in whole.items()}
    q, k, v = (layer[name].reshape(GROUPS, -1, WIDTH, HIDDEN) for name in "qkv")
    np.testing.assert_allclose(attended, attention(x, q, k, v, layer["o"]), atol=1e-12)
    np.testing.assert_allclose(fed, mlp(x, layer["gate"], layer["up"], layer["down"]), atol=1e-12)

    run(f"apply {EXAMPLES}/llama_megatron.toml out back --reverse")
    run("diff in back")
    forget_the_port("out")
    run(f"apply {EXAMPLES}/llama_megatron.toml out again --reverse")
    run("diff in again")


def test_megatrons_recipe_equals_its_script(run):
    save_llama("in")
    runpy.run_path(EXAMPLES / "by_hand.py")["port"]("llama_megatron", "in", "by-hand")
    run(f"apply {EXAMPLES}/llama_megatron.toml in out --shards 2")
    run("diff out by-hand")


@pytest.mark.parametrize(("before", "after"), [(3, 2), (2, 6), (6, 1), (None, 4)])
def test_resharding_gives_what_a_new_port_would(before, after):
    save_llama("in")
    recipe = EXAMPLES / "llama_megatron.toml"
    files.apply(recipe, "in", "old", shards=before)
    files.apply(recipe, "in", "expected", shards=after)
    report = files.apply(recipe, "old", "new", reshard=True, shards=after)
    assert files.diff("new", "expected").equal
    assert report.passes == 1
    if before != 6:  # whose replicas are compared in a temporary file
        assert report.bytes_written <= report.nbytes
    files.apply(recipe, "new", "back", reverse=True)
    assert files.diff("in", "back").equal


def test_resharding_keeps_casts_layouts_and_copies(run):
    save_file({"w": values(12, 40), "mask": values(2), "n": values(3)}, "in.safetensors")
    w = {"from": "w", "to": ["a", "b"], "copy": True, "shard": 0, "cast": "fp16", "layout": "NZ"}
    recipe = {"rule": [w, {"from": "mask", "drop": True}]}
    files.apply(recipe, "in.safetensors", "ranks", shards=3)
    files.apply(recipe, "in.safetensors", "expected", shards=2)
    files.apply(recipe, "ranks", "fewer", reshard=True, shards=2)
    assert snapshot("fewer") == snapshot("expected")
    assert "--shards" in run("apply r.toml ranks new --reshard", 2).err
