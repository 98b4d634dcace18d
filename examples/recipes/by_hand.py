"""The scripts that the recipes here replace. The tests and the benchmark compare with them.

python by_hand.py RECIPE_NAME IN_FOLDER OUT_FOLDER
"""

import re
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401 (lets NumPy hold bfloat16)
import numpy as np
from safetensors.numpy import load_file, save_file

SHARDS = 3


def gpt2_linear(tensors):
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


def llama_fused_nz(tensors):
    fused = {"q": ("qkv", ["q", "k", "v"]), "gate": ("gate_up", ["gate", "up"])}
    for rank in range(SHARDS):
        result = {}
        for name, x in tensors.items():
            block, _, layer = name.removesuffix("_proj.weight").rpartition(".")
            if layer in fused:
                whole = [tensors[f"{block}.{part}_proj.weight"] for part in fused[layer][1]]
                joined = np.concatenate([np.split(part, SHARDS)[rank] for part in whole])
                result[f"{block}.{fused[layer][0]}_proj.weight"] = fractal_nz(joined)
            elif layer in ("o", "down"):
                result[name] = fractal_nz(np.split(x, SHARDS, axis=1)[rank])
            elif layer not in ("k", "v", "up"):
                result[name] = np.split(x, SHARDS)[rank] if "embed_tokens" in name else x
        yield f"rank-{rank}", result


def resnet_flax(tensors):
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
    scripts = {f.__name__: f for f in (gpt2_linear, llama_fused_nz, resnet_flax)}
    for folder, tensors in scripts[recipe](load_file(Path(source, "model.safetensors"))):
        Path(target, folder).mkdir(parents=True, exist_ok=True)
        dense = {name: np.asarray(x, order="C") for name, x in tensors.items()}
        save_file(dense, Path(target, folder, "model.safetensors"))


if __name__ == "__main__":
    port(*sys.argv[1:])
