"""A recipe is refused with a clear error, or its way back restores every bit.

An input chooses the keys of one rule, the shapes of its tensors and the numbers of ranks.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np
from safetensors.numpy import save_file

with atheris.instrument_imports(include=["reaxis.files._recipes"]):
    from reaxis import files
    from reaxis.files._recipes import porting, reading  # noqa: F401

# A pattern, and what may follow it.
PATTERNS = {
    "(g r) i -> g r i": ["g r i -> (g r) i", "g r i -> i (r g)", "g ... -> ... g"],
    "(g r) i -> (g r) i": ["o i -> i o", "(g r) i -> g (r i)"],
    "i (g r) -> g i r": ["g i r -> (g r) i", "a b c -> (a b c)"],
    "g r -> r g": ["r g -> (g r)", "a b -> b 1 a"],
}
SIDES = [
    ("{b}.q", "{b}.out"),
    (["{b}.q", "{b}.k"], "{b}.qk"),
    ("{b}.q", ["{b}.one", "{b}.two"]),
    ("{b}.{t}", "{t}.{b}"),
]


def choose_rule(draw, pick):
    pattern = pick(list(PATTERNS))
    keys = {
        "pattern": pattern,
        "sizes": {pick("gr"): pick([1, 2, 3, 4, 0])},
        "then": pick(PATTERNS[pattern]),
        "axis": draw(-1, 2),
        "parts": [draw(0, 6), draw(1, 6)],
        "pad": {"axis": draw(-1, 2), "multiple": draw(0, 5), "per_shard": pick([False, True])},
        "shard": pick([0, 1, -1, "g", "r", "i", ["g", "r"], ["r", "g"]]),
        "names": {"t": pick([{"q": "query", "k": "key"}, {"q": "k", "k": "q"}, ["q"]])},
        "layout": "NZ",
        **dict.fromkeys(["copy", "replicate", "uneven"], True),
    }
    chosen = {key: value for key, value in keys.items() if draw(0, 1)}
    return dict(zip(("from", "to"), pick(SIDES), strict=True)) | chosen


def check(data):
    given = atheris.FuzzedDataProvider(data)
    draw = given.ConsumeIntInRange

    def pick(options):
        return options[draw(0, len(options) - 1)]

    rule = choose_rule(draw, pick)
    recipe, width = {"rule": [rule]}, pick([2, 1, 3, 6])
    shapes = {f"a.{name}": (pick([6, 4, 12, 2, 3, 1, 0]), width) for name in "qk"}
    first, second = pick([2, None, 1, 3, 4, 6]), pick([None, 1, 2, 3])
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, contextlib.chdir(folder):
        values = np.random.default_rng(0).integers(1, 1 << 30, 256, "i4").view("f4")
        save_file({name: np.resize(values, shape) for name, shape in shapes.items()}, "in")
        try:
            files.apply(recipe, "in", "out/", shards=first)
        except (TypeError, ValueError):
            assert not Path("out").exists()
            return
        if "axis" in rule and "parts" not in rule:  # a join, which cannot be split again
            return
        if first and second:
            try:
                files.apply(recipe, "out", "out", reshard=True, shards=second, force=True)
            except ValueError:
                second = None
        try:
            files.apply(recipe, "out", "back.safetensors", reverse=True)
            assert files.diff("in", "back.safetensors").equal
        except Exception as error:
            raise AssertionError((rule, shapes, first, second)) from error


atheris.Setup(sys.argv, check)
atheris.Fuzz()
