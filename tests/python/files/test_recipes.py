"""What rules do, against NumPy and einops, and that each is undone."""

import random
import runpy
from pathlib import Path

import einops
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.ports import EXAMPLES, there_and_back, values
from files.samples import (
    assert_same_tensors,
    pack_nibbles,
    read_metadata,
    read_tensors,
    write_tensors,
)
from helpers import random_array
from layouts.formulas import store
from reaxis import files


def random_case(draw):
    """Return a rule, its sources, and what NumPy makes of them for each rank."""
    shards = draw.choice([1, 1, 2, 3])
    dtype = draw.choice(["uint8", "float16", "float32", "int64"])
    a, b, c = (shards * draw.choice([1, 2, 5, 7, 16, 24]) for _ in range(3))
    reorder = draw.choice(["a b c -> (c a) b", "a b c -> b (a c)", "a b c -> c b a", None])
    kind = draw.choice(["one", "join", "cut", "merge", "split"])
    rule = {"from": "x", "to": "y"}

    def source(*shape):
        return random_array(shape, dtype, seed=draw.randrange(1000))

    def reordered(x):
        return x if reorder is None else einops.rearrange(x, reorder)

    axis, shard = draw.randrange(2), draw.randrange(2)
    if kind == "merge":
        right = draw.choice(["(a t b) c", "c (t a b)", "(b a t) c", "(t a) (c b)"])
        rule |= {"from": "x{t}", "pattern": f"a b c -> {right}", "names": {"t": ["q", "k", "v"]}}
        sources = {f"x{t}": source(a, b, c) for t in "qkv"}
        whole = einops.rearrange(list(sources.values()), f"t a b c -> {right}")
        is_cut_by_part = (right, shard) in (("c (t a b)", 1), ("(t a) (c b)", 0))
        results = {"y": (np.split(whole, 3 if is_cut_by_part else 1, shard), shard)}
    elif kind == "split":
        left = draw.choice(["(a t b) c", "c (t a b)", "(b a t) c"])
        rule |= {"to": "y{t}", "pattern": f"{left} -> (c a) b", "sizes": {"t": 2, "a": a}}
        stacked = source(2, a, b, c)
        sources = {"x": einops.rearrange(stacked, f"t a b c -> {left}").copy()}
        parts = einops.rearrange(stacked, "t a b c -> t (c a) b")
        results = {f"y{t}": ([part], 0) for t, part in enumerate(parts)}
    else:
        rule |= {"pattern": reorder} if reorder else {}
        sources = {name: source(a, b, c) for name in (["x0", "x1"] if kind == "join" else ["x"])}
        parts = [reordered(x) for x in sources.values()]
        results = {"y": (parts, axis)}
        extent = parts[0].shape[axis]
        if kind == "join":
            rule |= {"from": list(sources), "axis": axis, "parts": [extent, extent]}
        elif kind == "cut":
            first = shards * draw.randint(0, extent // shards)
            rule |= {"to": ["y0", "y1"], "axis": axis, "parts": [first, extent - first]}
            results = {f"y{i}": ([x], 0) for i, x in enumerate(np.split(parts[0], [first], axis))}
    layout = draw.choice([None, "FRACTAL_NZ"])
    rule |= {"shard": shard} | ({"layout": layout} if layout else {})

    def of_rank(parts, along, rank):
        x = np.concatenate([np.split(part, shards, shard)[rank] for part in parts], along)
        return store(x, layout, 32 // x.itemsize) if layout else x

    ranks = [{name: of_rank(*r, rank) for name, r in results.items()} for rank in range(shards)]
    return rule, sources, ranks


def test_random_rules_equal_numpy_and_are_undone():
    draw = random.Random(17)
    for _ in range(120):
        rule, sources, expected = random_case(draw)
        memory = draw.choice([16 << 10, 1 << 20])
        actual = there_and_back([rule], sources, len(expected), memory=memory)
        for rank, tensors in zip(actual, expected, strict=True):
            assert_same_tensors(rank, tensors)


def gpt2():
    block = {"attn.c_attn": (8, 24), "attn.c_proj": (8, 8), "mlp.c_fc": (8, 32)}
    tensors = {"transformer.wte.weight": values(50, 8), "transformer.h.0.attn.bias": values(4, 4)}
    for n in (0, 11):
        for name, shape in (block | {"mlp.c_proj": (32, 8)}).items():
            tensors[f"transformer.h.{n}.{name}.weight"] = values(*shape) + n
            tensors[f"transformer.h.{n}.{name}.bias"] = values(shape[1]) + n
    return tensors


def llama():
    block = {"self_attn.q": (576, 24), "self_attn.k": (192, 24), "self_attn.v": (192, 24)}
    block |= {"self_attn.o": (24, 576), "mlp.gate": (60, 24), "mlp.up": (60, 24)}
    tensors = {"model.embed_tokens.weight": values(30, 24), "model.norm.weight": values(24)}
    for n, (name, shape) in enumerate((block | {"mlp.down": (24, 60)}).items()):
        tensors[f"model.layers.0.{name}_proj.weight"] = values(*shape) + n
    return {name: x.astype(ml_dtypes.bfloat16) for name, x in tensors.items()}


def resnet():
    tensors = {"fc.weight": values(10, 8), "fc.bias": values(10)}
    for n, (conv, norm) in enumerate(
        [("conv1", "bn1")]
        + [(f"layer2.0.{a}", f"layer2.0.{b}") for a, b in [("conv2", "bn2")]]
        + [("layer2.0.downsample.0", "layer2.0.downsample.1")]
    ):
        tensors[f"{conv}.weight"] = values(8, 4, 3, 2) + n
        for i, leaf in enumerate(["weight", "bias", "running_mean", "running_var"]):
            tensors[f"{norm}.{leaf}"] = values(8) + 4 * n + i
        tensors[f"{norm}.num_batches_tracked"] = np.array(n)
    return tensors


@pytest.mark.parametrize(
    ("name", "model", "options"),
    [
        ("gpt2_linear", gpt2, ""),
        ("llama_fused_nz", llama, "--shards 3"),
        ("resnet_flax", resnet, ""),
    ],
)
def test_the_examples_equal_their_scripts(run, name, model, options):
    Path("in").mkdir()
    save_file(model(), "in/model.safetensors")
    Path("in/config.json").write_text("{}")
    runpy.run_path(EXAMPLES / "by_hand.py")["port"](name, "in", "by-hand")
    run(f"apply {EXAMPLES / name}.toml in out {options}")
    for path in Path("by-hand").rglob("*.safetensors"):
        assert read_tensors("out" / path.relative_to("by-hand")) == read_tensors(path)
    run("diff out by-hand")
    run(f"apply {EXAMPLES / name}.toml out back --reverse {options}")
    run("diff in back")
    assert read_tensors("back/model.safetensors") == read_tensors("in/model.safetensors")


def test_experts_are_stacked_and_fused_with_sizes_from_the_config():
    tensors = {
        f"e.{e}.{t}": values(4, 6) + e + (t == "up") / 2 for e in range(3) for t in ("gate", "up")
    }
    rule = {"from": ["e.{e}.gate", "e.{e}.up"], "to": "fused", "pattern": "o i -> e i o"}
    recipe = {
        "sizes": {"e": "config:text.experts", "width": 4},
        "rule": [rule | {"axis": -1, "parts": ["width", "width"], "shard": 0}],
    }
    for e, rank in enumerate(there_and_back(recipe, tensors, 3)):
        expected = np.concatenate([tensors[f"e.{e}.gate"], tensors[f"e.{e}.up"]]).T[None]
        assert_same_tensors(rank, {"fused": expected})


def test_a_fused_tensor_is_sharded_part_by_part():
    x = values(5, 12)
    ranks = there_and_back([{"from": "x", "axis": 1, "parts": [8, 4], "shard": 1}], {"x": x}, 2)
    assert_same_tensors(ranks[1], {"x": x[:, [4, 5, 6, 7, 10, 11]]})


@pytest.mark.parametrize(
    ("rules", "names", "expected"),
    [
        # A kept tensor looks like a result.
        (
            [{"from": "{m}.gamma", "to": "{m}.weight"}],
            ["a.gamma", "b.weight"],
            ["a.weight", "b.weight"],
        ),
        # A result's name can be read in two ways, or lacks a value.
        ([{"from": "{a}/{b}", "to": "{a}.{b}"}], ["x.y/z", "u/v.w"], ["x.y.z", "u.v.w"]),
        ([{"from": "{model}.wte", "to": "embed"}], ["gpt.wte"], ["embed"]),
        ([{"from": "a", "to": "b"}, {"from": "b", "to": "a"}], ["a", "b"], ["b", "a"]),
        # Names are text.
        ([{"from": "l[0].*{n}", "to": "../{{{n}}}"}], ["l[0].*\n", "l0.x"], ["../{\n}", "l0.x"]),
        ([{"from": "{x}", "to": "{x}{x}"}], ["{a}", "%s\\1"], ["{a}{a}", "%s\\1%s\\1"]),
        (
            [{"from": "{a}.{t}.w", "to": "{t}:{a}", "names": {"t": ["q", "k.q"]}}],
            ["x.y.q.w", "x.v.w"],
            ["q:x.y", "x.v.w"],
        ),
    ],
)
def test_every_name_comes_back(rules, names, expected):
    tensors = {name: values(2) + i for i, name in enumerate(names)}
    [ported] = there_and_back(rules, tensors)
    assert_same_tensors(ported, dict(zip(expected, tensors.values(), strict=True)))


def test_two_ports_are_undone_in_turn():
    tensors = {"a.gamma": values(2, 3, dtype="float16"), "b.weight": values(4)}
    save_file(tensors, "0.safetensors")
    first = {"rule": [{"from": "{m}.gamma", "to": "{m}.weight", "pattern": "a b -> (b a)"}]}
    second = {"rule": [{"from": "{m}.weight", "to": "{m}", "cast": "float64"}]}
    for n, (recipe, reverse) in enumerate([(first, 0), (second, 0), (second, 1), (first, 1)]):
        files.apply(recipe, f"{n}.safetensors", f"{n + 1}.safetensors", reverse=bool(reverse))
    assert Path("4.safetensors").read_bytes() == Path("0.safetensors").read_bytes()


def test_a_reversal_reports_what_was_lost():
    w = np.array([[1.0001, 1e6], [3, -1e6]], "float32")
    save_file({"w": w, "mask": values(2), "other": values(1)}, "x.safetensors")
    rules = [{"from": "w", "cast": "fp16", "shard": 1}, {"from": "mask", "drop": True}]
    recipe = {"others": "drop", "rule": rules}
    report = files.apply(recipe, "x.safetensors", "y", shards=2, allow_overflow=True)
    assert sorted(tensor.name for tensor in report.dropped) == ["mask", "other"]
    assert "tensor 'w': 2 values beyond the range of float16" in report.notes[-1]
    notes = "\n".join(files.apply(recipe, "y", "z.safetensors", reverse=True).notes)
    assert "rule 1 casts to float16; they are float32 again" in notes
    assert "rule 2 ('mask') drops" in notes
    assert 'others is "drop"' in notes
    assert_same_tensors(load_file("z.safetensors"), {"w": np.float32([[1, np.inf], [3, -np.inf]])})


def test_a_layout_is_recorded_as_convert_records_it():
    save_file({"w": values(20, 33), "k": values(5, 3, 2, 2)}, "x.safetensors")
    nz = {"from": "w", "axes": [1, 0], "layout": "FRACTAL_NZ"}
    files.apply(
        {"rule": [nz, {"from": "k", "layout": "FRACTAL_Z"}]}, "x.safetensors", "y.safetensors"
    )
    files.convert("x.safetensors", "z.safetensors", "FRACTAL_NZ", axes=(1, 0), tensors="w")
    files.convert(
        "z.safetensors", "z.safetensors", "FRACTAL_Z", from_="NCHW", tensors="k", force=True
    )
    assert read_tensors("y.safetensors") == read_tensors("z.safetensors")
    assert read_metadata("y.safetensors") == read_metadata("z.safetensors")


@pytest.mark.parametrize("layout", ["NC1HWC0", "FRACTAL_Z_C04", "FRACTAL_Z_G2", "NHWC"])
def test_any_layout_follows_a_shard(layout):
    x = values(3, 2, 3, 40, dtype="float16")
    rule = {"from": "x", "pattern": "h w i o -> o i h w", "shard": 0, "layout": layout}
    ranks = there_and_back([rule], {"x": x}, 2)
    assert_same_tensors(ranks[1], {"x": store(x.transpose(3, 2, 0, 1)[20:].copy(), layout)})


@pytest.mark.parametrize(("code", "width", "options"), [("F4", 1, {}), ("U8", 2, {"bits": 4})])
def test_nibbles_are_joined_one_by_one(code, width, options):
    a, b = (random_array((rows, 6), "uint8", seed=rows) % 16 for rows in (3, 5))
    stored = {n: (code, [len(x), 6 // width], pack_nibbles(x)) for n, x in {"a": a, "b": b}.items()}
    write_tensors("x.safetensors", stored)
    rule = {"from": ["a", "b"], "to": "c", "axes": [1, 0], "axis": 1, "parts": [3, 5]} | options
    files.apply({"rule": [rule]}, "x.safetensors", "y.safetensors")
    expected = (code, [6, 8 // width], pack_nibbles(np.concatenate([a, b]).T))
    assert read_tensors("y.safetensors") == {"c": expected}
    files.apply({"rule": [rule]}, "y.safetensors", "z.safetensors", reverse=True)
    assert read_tensors("z.safetensors") == stored


@pytest.mark.parametrize("target", ["y.npz", "y.safetensors"])
def test_archives_in_any_order_of_bytes_and_axes(target):
    a, b = np.asfortranarray(values(3, 4, dtype=">f4")), values(2, 4, dtype=">f4")
    np.savez_compressed("x.npz", a=a, b=b, c=a, d=values(4, 2))
    join = {"from": ["a", "b"], "to": "ab", "axis": 0, "parts": [3, 2]}
    split = {"from": "d", "to": "d{n}", "pattern": "i n -> i", "sizes": {"n": 2}}
    recipe = {"rule": [join, {"from": "c", "to": "e"}, split]}
    files.apply(recipe, "x.npz", target)
    found = dict(np.load(target)) if target == "y.npz" else load_file(target)
    assert found.keys() == {"ab", "e", "d0", "d1"}
    assert np.array_equal(found["ab"], np.concatenate([a, b]))
    assert np.array_equal(found["e"], a)
    files.apply(recipe, target, "z.npz", reverse=True)
    assert files.diff("x.npz", "z.npz").equal


@pytest.mark.parametrize("rule", [{"shard": 1}, {"shard": 1, "layout": "FRACTAL_NZ"}, {}])
def test_all_ranks_are_written_in_one_pass(rule):
    x = values(512, 384)
    save_file({"x": x}, "x.safetensors")
    recipe = {"rule": [{"from": "x"} | rule]}
    report = files.apply(recipe, "x.safetensors", "y", shards=3, memory=1 << 22)
    assert (report.bytes_read, report.bytes_written) == (x.nbytes, report.nbytes)
    if rule:
        report = files.apply(recipe, "y", "z.safetensors", reverse=True, memory=1 << 22)
        assert (report.bytes_read, report.bytes_written) == (x.nbytes, x.nbytes)


def test_integers_become_floats_only_if_each_stays_itself(run):
    recipe = {"rule": [{"from": "{name}", "cast": "bfloat16"}]}
    save_file({"w": values(2), "ids": np.arange(257)}, "in.safetensors")
    assert files.apply(recipe, "in.safetensors", "fits.safetensors").notes == ()
    save_file({"w": values(2), "ids": np.arange(258)}, "in.safetensors")
    with pytest.raises(ValueError, match="'ids' has values that bfloat16 cannot hold"):
        files.apply(recipe, "in.safetensors", "out.safetensors")
    run("permute in.safetensors out.safetensors --axes 0 --tensors ids --cast bfloat16", 1)
    assert not Path("out.safetensors").exists()


def test_old_ranks_are_not_taken_for_the_port_beside_them():
    recipe = {"rule": [{"from": "w", "axes": [1, 0], "shard": 0}]}
    save_file({"w": values(2, 4)}, "old.safetensors")
    save_file({"w": values(2, 4) + 1}, "new.safetensors")
    files.apply(recipe, "old.safetensors", "out", shards=2)
    files.apply(recipe, "new.safetensors", "out", force=True)
    with pytest.raises(ValueError, match=r"both ranks and model\.safetensors"):
        files.apply(recipe, "out", "back.safetensors", reverse=True)
    files.apply(recipe, "out", "a.safetensors", reverse=True, shards=2)
    files.apply(recipe, "out/model.safetensors", "b.safetensors", reverse=True)
    assert files.diff("a.safetensors", "old.safetensors").equal
    assert files.diff("b.safetensors", "new.safetensors").equal
