"""The example recipes against `cp` plus `sync`, and against the scripts that they replace.

    python bench/recipes.py FOLDER [--model RECIPE=MODEL_FOLDER ...] [--cache warm] [--rounds 3]

Each contestant is a process, timed as in files.py. Results must equal the script's, and reversed
must equal the input. Without --model, it makes a Llama in FOLDER whose embedding is larger than the
memory budget. Then it times many small tensors under 20 rules. Linux only.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from files import MIB, measure
from reaxis.cli import values

EXAMPLES = Path(__file__).parents[1] / "examples/recipes"
REAXIS = [sys.executable, "-m", "reaxis"]
RULES = 20
SHARDS = {"llama_fused_nz": 3, "llama_megatron": 2}  # as in by_hand.py


def write_checkpoint(folder: Path, shapes: dict[str, tuple[int, ...]]) -> Path:
    """Write random bits a little at a time: a child's peak memory starts from this process's."""
    if folder.exists():
        return folder
    header, end = {}, 0
    for name, shape in shapes.items():
        offsets = (end, end := end + 2 * math.prod(shape))
        header[name] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
    text, random = json.dumps(header).encode(), np.random.default_rng(0)
    text += b" " * (-len(text) % 8)
    folder.mkdir()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for done in range(0, end, MIB):
            file.write(random.bytes(min(MIB, end - done)))
    return folder


def large_llama(folder: Path) -> Path:
    hidden, inner, words, layers = 2304, 6144, 98304, 7
    config = {"hidden_size": hidden, "vocab_size": words, "num_hidden_layers": layers}
    config |= {"num_attention_heads": 36, "num_key_value_heads": 9}
    layer: dict[str, tuple[int, ...]] = {f"self_attn.{t}_proj": (hidden, hidden) for t in "qo"}
    layer |= {f"self_attn.{t}_proj": (hidden // 4, hidden) for t in "kv"}
    layer |= {f"mlp.{t}_proj": (inner, hidden) for t in ("gate", "up")}
    layer |= {"mlp.down_proj": (hidden, inner)}
    layer |= {f"{t}_layernorm": (hidden,) for t in ("input", "post_attention")}
    shapes = {"model.embed_tokens.weight": (words, hidden), "model.norm.weight": (hidden,)}
    shapes |= {f"model.layers.{n}.{t}.weight": layer[t] for n in range(layers) for t in layer}
    model = write_checkpoint(folder / "large-llama", shapes)
    (model / "config.json").write_text(json.dumps(config))
    return model


def race(recipe: str, model: Path, cache: str, arguments: argparse.Namespace) -> None:
    apply = ["-m", "reaxis", "apply", "-q", f"--memory={arguments.memory}"]
    apply = [sys.executable, *apply, f"{EXAMPLES / recipe}.toml"]
    synced = ["sh", "-c", 'for out; do :; done; "$@" && find "$out" -exec sync {} +', "sh"]
    commands = {
        "cp": [*synced, "cp", "-rL", "--reflink=never"],
        "script": [*synced, sys.executable, str(EXAMPLES / "by_hand.py"), recipe],
        "reaxis": [*apply, *([f"--shards={SHARDS[recipe]}"] if recipe in SHARDS else [])],
        "reverse": [*apply, "--reverse"],
    }
    results = {name: arguments.folder / f"result-of-{name}" for name in commands}
    runs: dict[str, list[tuple[float, float, float, float]]] = {name: [] for name in commands}
    for round in range(arguments.rounds):
        try:
            for name, command in commands.items():
                source = results["reaxis"] if name == "reverse" else model
                if cache == "warm":
                    files = map(str, source.rglob("*.safetensors"))
                    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)
                runs[name].append(measure(command, source, results[name], cold=cache == "cold"))
            pairs = (results["script"], results["reaxis"]), (model, results["reverse"])
            for pair in pairs if round == 0 else ():
                subprocess.run([*REAXIS, "diff", "--quiet", *pair], check=True)
        finally:
            for result in results.values():
                shutil.rmtree(result, ignore_errors=True)
    best = {name: min(figures) for name, figures in runs.items()}
    cells = [model.name, recipe, f"{(model / 'model.safetensors').stat().st_size / MIB:.0f}", cache]
    cells += [f"{best['cp'][0]:.2f} s (worst {max(runs['cp'])[0]:.2f})"]
    for name in list(commands)[1:]:
        seconds, resident = best[name][0], max(figures[3] for figures in runs[name])
        cells.append(f"{seconds / best['cp'][0]:.2f} in {resident:.0f} MiB")
    print(f"| {' | '.join(cells)} |", flush=True)


def many_tensors(count: int, folder: Path) -> None:
    shapes = {f"model.layers.{n // RULES}.kind{n % RULES}.weight": (4, 6) for n in range(count)}
    model, recipe = write_checkpoint(folder / f"tensors-{count}", shapes), folder / "many.toml"
    rule = '[[rule]]\nfrom = "{{a}}.{{n}}.kind{0}.{{b}}"\nto = "{{a}}/{{n}}/{0}/{{b}}"\n'
    rule += "axes = [1, 0]\n"
    recipe.write_text("".join(map(rule.format, range(RULES))))
    started = time.perf_counter()
    subprocess.run(
        [*REAXIS, "apply", "-qf", recipe, model, folder / "many.safetensors"], check=True
    )
    print(f"{count} tensors under {RULES} rules: {time.perf_counter() - started:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="on the disk to be measured")
    parser.add_argument("--model", action="append", type=lambda text: text.split("=", 1))
    parser.add_argument("--memory", type=values.byte_count, default="256M")
    parser.add_argument("--cache", action="append", choices=["cold", "warm"], help="default: both")
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the models out")
    parser.add_argument("--tensors", type=values.integers, default="10000,100000")
    arguments = parser.parse_args()
    print("| model | recipe | MiB | cache | cp + sync | script, x cp | reaxis | --reverse |")
    print("|---|---|--:|---" + "|--:" * 4 + "|")
    for recipe, model in arguments.model or [("llama_megatron", large_llama(arguments.folder))]:
        for cache in (arguments.cache or ["cold", "warm"]) if arguments.rounds else ():
            race(recipe, Path(model), cache, arguments)
    for count in arguments.tensors:
        many_tensors(count, arguments.folder)


if __name__ == "__main__":
    main()
