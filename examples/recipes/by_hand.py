"""The scripts that the recipes here replace. The tests and the benchmark compare with them.

python by_hand.py RECIPE_NAME IN_FOLDER OUT_FOLDER
"""

import json
import re
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401 (lets NumPy hold bfloat16)
import numpy as np
from safetensors.numpy import load_file, save_file

SHARDS = {"llama_fused_nz": 3, "llama_megatron": 2}


def gpt2_linear(tensors, config):
    result = {}
    for name, x in tensors.items():
        if ".c_attn." in name:
            for letter, part in zip("qkv", np.split(x, 3, axis=-1), strict=True):
                result[name.replace("c_attn", f"{letter}_proj")] = part.T
        else:
            result[name] = x.T if name.endswith(("c_proj.weight", "c_fc.weight")) else x
    yield "", result


def fractal_nz(x):
    c0 = 32 // x.itemsize
    if x.shape[0] % 16 or x.shape[1] % c0:
        x = np.pad(x, ((0, -x.shape[0] % 16), (0, -x.shape[1] % c0)))
    return x.reshape(-1, 16, x.shape[1] // c0, c0).transpose(2, 0, 1, 3)


def llama_fused_nz(tensors, config):
    shards = SHARDS["llama_fused_nz"]
    fused = {"q": ("qkv", ["q", "k", "v"]), "gate": ("gate_up", ["gate", "up"])}
    for rank in range(shards):
        result = {}
        for name, x in tensors.items():
            block, _, layer = name.removesuffix("_proj.weight").rpartition(".")
            if layer in fused:
                whole = [tensors[f"{block}.{part}_proj.weight"] for part in fused[layer][1]]
                joined = np.concatenate([np.split(part, shards)[rank] for part in whole])
                result[f"{block}.{fused[layer][0]}_proj.weight"] = fractal_nz(joined)
            elif layer in ("o", "down"):
                result[name] = fractal_nz(np.split(x, shards, axis=1)[rank])
            elif layer not in ("k", "v", "up"):
                result[name] = np.split(x, shards)[rank] if "embed_tokens" in name else x
        yield f"rank-{rank}", result


def llama_megatron(tensors, config):
    shards, groups = SHARDS["llama_megatron"], config["num_key_value_heads"]
    hidden = config["hidden_size"]
    tables = {"model.embed_tokens": "embedding.word_embeddings", "lm_head": "output_layer"}
    for rank, own in enumerate(np.array_split(np.arange(groups), shards)):
        own = slice(own[0], own[-1] + 1)
        result = {"decoder.final_layernorm.weight": tensors["model.norm.weight"]}
        for old, new in tables.items():
            if (x := tensors.get(f"{old}.weight")) is not None:
                if zeros := -len(x) % (128 * shards):
                    x = np.pad(x, ((0, zeros), (0, 0)))
                result[f"{new}.weight"] = np.split(x, shards)[rank]
        for n in range(config["num_hidden_layers"]):
            start = f"model.layers.{n}."
            w = {k.split(".")[-2]: x for k, x in tensors.items() if k.startswith(start)}
            qkv = [w[f"{t}_proj"].reshape(groups, -1, hidden)[own] for t in "qkv"]
            gate_up = [np.split(w[f"{t}_proj"], shards)[rank] for t in ("gate", "up")]
            o = w["o_proj"].reshape(hidden, groups, -1)[:, own]
            layer = {
                "self_attention.linear_qkv.weight": np.concatenate(qkv, 1).reshape(-1, hidden),
                "self_attention.linear_qkv.layer_norm_weight": w["input_layernorm"],
                "self_attention.linear_proj.weight": o.reshape(hidden, -1),
                "mlp.linear_fc1.weight": np.concatenate(gate_up),
                "mlp.linear_fc1.layer_norm_weight": w["post_attention_layernorm"],
                "mlp.linear_fc2.weight": np.split(w["down_proj"], shards, 1)[rank],
            }
            result |= {f"decoder.layers.{n}.{name}": x for name, x in layer.items()}
        yield f"rank-{rank}", result


def resnet_flax(tensors, config):
    result = {}
    for name, x in tensors.items():
        module, _, leaf = name.rpartition(".")
        path = re.sub(r"^(layer\d+)\.(\d+)\.", r"\1_\2/", module)
        if leaf == "num_batches_tracked":
            result[f"unused/{module}/count"] = x
        elif leaf.startswith("running_"):
            result[f"batch_stats/{path}/{leaf.removeprefix('running_')}"] = x
        elif x.ndim > 1:
            result[f"params/{path}/kernel"] = x.transpose(2, 3, 1, 0) if x.ndim == 4 else x.T
        else:
            result[f"params/{path}/{'scale' if leaf == 'weight' else leaf}"] = x
    yield "", result


def port(recipe, source, target):
    scripts = {f.__name__: f for f in (gpt2_linear, llama_fused_nz, llama_megatron, resnet_flax)}
    config = json.loads(Path(source, "config.json").read_text())
    for folder, tensors in scripts[recipe](load_file(Path(source, "model.safetensors")), config):
        Path(target, folder).mkdir(parents=True, exist_ok=True)
        dense = {name: np.asarray(x, order="C") for name, x in tensors.items()}
        save_file(dense, Path(target, folder, "model.safetensors"))


if __name__ == "__main__":
    port(*sys.argv[1:])
