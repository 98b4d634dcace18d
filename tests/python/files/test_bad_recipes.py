"""A wrong recipe is refused at once, with its rule, its tensor and the cause."""

import itertools
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.samples import save_shards
from reaxis.files._recipes.template import Template

JOIN = 'from = ["{b}.q", "{b}.k"]\nto = "{b}.qk"\naxis = 0\n'


@pytest.fixture(autouse=True)
def _model(empty_folder):
    shapes = {"a.q": (6, 4), "a.k": (2, 4), "b.q": (6, 4), "b.k": (2, 4), "b.v": (2, 4), "n": (4,)}
    tensors = {name: np.ones(shape, "float32") for name, shape in shapes.items()}
    save_shards("in", tensors, {"ids": np.ones((2, 4), "int64")})


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ('from = "{b}.qq"', ["rule 1 ('{b}.qq') matches no tensor", "nearest name is 'b.q'"]),
        ('from = "{x}"\n[[rule]]\nfrom = "n"', ["rule 2", "'n' is taken by rule 1"]),
        ('from = "n"\naxess = [0]', ["rule 1", "'axess'", "did you mean axes?"]),
        ('to = "n"', ["rule 1", "needs from"]),
        ('from = "{b}.q"\nto = "q"', ["'a.q' (by rule 1)", "'b.q'", "would become 'q'"]),
        ('from = "a.q"\nto = "n"', ["'a.q' (by rule 1)", "'n' (by no rule)"]),
        (JOIN.replace(".k", ".v"), ["rule 1", "'a.q'", "partner 'a.v' is missing"]),
        (f'from = "a.k"\n[[rule]]\n{JOIN}', ["rule 2", "partner 'a.k' is taken by rule 1"]),
        (JOIN + "parts = [4, 4]", ["rule 1", "'a.q'", "parts is [4, 4]", "[6, 2]"]),
        (JOIN + "parts = [8]", ["2 tensors, but 1 parts"]),
        (JOIN.replace("= 0", "= 1"), ["[6, 4] and [2, 4] cannot be joined along axis 1"]),
        (JOIN.replace("= 0", "= 2"), ["axis is 2", "no such axis"]),
        (JOIN.replace("axis = 0", ""), ["a list needs axis"]),
        (JOIN + "shard = 0", ["'a.q'", "extent 2, which 3 shards do not divide"]),
        ('from = ["a.k", "ids"]\nto = "x"\naxis = 0', ["one type, not float32 and int64"]),
        (
            'from = "n"\nto = ["x", "y"]\naxis = 0\nparts = [1, 2]',
            ["'n'", "add up to 3", "extent 4"],
        ),
        ('from = "n"\nto = ["x", "y"]\naxis = 0', ["needs parts"]),
        ('from = "n"\naxes = [1, 0]', ["rule 1", "'n'", "rank 1"]),
        ('from = "n"\naxes = "0"', ["rule 1", "axes must be"]),
        ('from = "n"\npattern = "(a b) -> b a"\nsizes = {a = 3}', ["'n'", "not divisible by 3"]),
        ('from = "n"\npattern = "a -> b"', ["rule 1", "only on the right"]),
        ('from = "n"\nto = "{t}"', ["{t} is only in to", "axis of pattern"]),
        ('from = "n"\nto = "{t}"\npattern = "(t a) -> a"', ["needs names.t"]),
        ('from = "a.{t}"\nto = "x"\npattern = "a b -> t a b"\nnames.t = ["q", "k"]', ["one shape"]),
        ('from = "n"\nnames.t = ["q"]', ["'t'", "no placeholder"]),
        ('from = "n"\nsizes.h = "config:n_heads"', ["config.json", "did you mean 'n_head'?"]),
        ('from = "n"\npattern = "(a b) -> b a"\nsizes = {a = 2, c = 2}', ["rule 1", "has 'c'"]),
        ('from = "n"\ncast = "float17"', ["rule 1", "'float17'"]),
        ('from = "n"\nlayout = "FRACTAL_NZ"', ["rule 1", "'n'", "rank"]),
        ('from = "n"\ndrop = true\nto = "m"', ["drop does not go with to"]),
        ('from = "n"\ndrop = "false"', ["true or false"]),
        ('from = "n"\nshard = "h"', ["shard must be a number, or a name", "'h'"]),
        ('from = "n"\nreplicate = true', ["replicate needs shard"]),
        ('from = "n"\ncopy = true', ["copy needs several names"]),
        ('from = "n"\nto = ["x", "y"]', ["needs axis", "copy = true"]),
        ('from = "n"\npad = { axis = 0 }', ["pad needs multiple"]),
        ('from = "n"\npad = { axis = 0, multiple = 0 }', ["at least 1"]),
        ('from = "n"\npad = { axis = 0, multiple = 8, extent = 5 }', ["is 5", "extent 4"]),
        ('from = "n"\nthen = "a b -> b a"', ["rule 1", "'n'", "rank"]),
        ('from = "{b}.q"\nnames.b = { a = "x", b = "x" }', ["names.b lists a name twice"]),
        ('from = "n"\nsizes.a = "4 / 3"', ["3 does not divide 4"]),
        ('from = "{n"', ["unmatched brace"]),
        ('from = "{0.__class__}"', ["one word"]),
        ('from = "{a}{b}"', ["nothing tells where"]),
        ('from = "n', ["r.toml", "not valid TOML", "line 2"]),
    ],
)
def test_the_cause_is_named(run, rule, words):
    Path("r.toml").write_text(f"[[rule]]\n{rule}\n")
    error = run("apply r.toml in out --shards 3", 1).err
    assert [word for word in words if word not in error] == []
    assert sorted(os.listdir()) == ["in", "r.toml"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            b'others = "error"\n[[rule]]\nfrom = "n"',
            "no rule matches 'a.k', 'a.q', 'b.k' and 3 more",
        ),
        (b"", "it has no rule"),
        (b'# [[rule]]\nothers = "drop"', "it has no rule"),
        (b'others = "copy"', "others must be"),
        (b'[[rules]]\nfrom = "n"', "did you mean rule?"),
        (b'[rule]\nfrom = "n"', "double brackets"),
        ('others = "keep"'.encode("utf-16"), "must be UTF-8"),
    ],
)
def test_a_wrong_document(run, text, words):
    Path("r.toml").write_bytes(text)
    assert words in run("apply r.toml in out", 1).err


def test_a_recipe_as_windows_saves_it_with_a_rule_that_may_match_nothing(run):
    text = '[[rule]]\nfrom = "n"\nto = "größe"\n[[rule]]\nfrom = "x"\noptional = true\n'
    Path("r.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    run("apply r.toml in out.safetensors")
    assert "größe" in load_file("out.safetensors")


def test_a_whole_number_may_be_written_as_a_fraction(run):
    rule = '[[rule]]\nfrom = "n"\npattern = "(a b) -> a b"\nsizes.a = "config:heads"'
    Path("r.toml").write_text(rule)
    Path("in/config.json").write_text('{"heads": 2.0}')
    run("apply r.toml in out.safetensors")
    assert load_file("out.safetensors")["n"].shape == (2, 2)
    Path("in/config.json").write_text('{"heads": 2.5}')
    assert "2.5" in run("apply r.toml in other.safetensors", 1).err


def test_what_a_reversal_refuses(run):
    Path("r.toml").write_text(f"[[rule]]\n{JOIN}shard = 1\n")
    run("apply r.toml in out --shards 2")
    assert "the rule needs parts" in run("apply r.toml out back --reverse", 1).err
    Path("r.toml").write_text(f"[[rule]]\n{JOIN}shard = 1\nparts = [6, 2]\n")
    assert "holds 2 ranks" in run("apply r.toml out back --reverse --shards 3", 1).err
    assert "2 shards, but 1" in run("apply r.toml out/rank-0 back --reverse", 1).err

    changed = "out/rank-1/model-00002-of-00002.safetensors"
    save_file({"ids": np.zeros((2, 4), "int64")}, changed)
    assert "'ids' differs between" in run("apply r.toml out back --reverse", 1).err
    shutil.rmtree("out/rank-1")
    assert "2 shards, but 1" in run("apply r.toml out back --reverse", 1).err
    assert not Path("back").exists()


def test_matching_agrees_with_a_regular_expression():
    choices = {"t": ["a", "ab", "b.a"]}
    for text in [
        "{x}.{y}",
        "{x}a{y}a{z}b",
        "a{x}{t}{y}.",
        "{t}.{x}.a",
        "{x}.{t}",
        "a{x}a",
        "{x}ab{y}ba{z}",
    ]:
        template = Template(text, choices)
        expression = re.sub(r"\{([xyz])\}", r"(?P<\1>.*?)", text.replace(".", r"\."))
        expression = re.compile(expression.replace("{t}", r"(?P<t>a|ab|b\.a)"))
        for letters in itertools.chain(*(itertools.product("ab.", repeat=n) for n in range(8))):
            expected = expression.fullmatch(name := "".join(letters))
            assert template.match(name) == (expected and expected.groupdict())


def test_no_name_makes_matching_blow_up():
    class Counted(str):
        searches = 0

        def find(self, *arguments):
            Counted.searches += 1
            return super().find(*arguments)

    template = Template(".".join(f"{{p{n}}}" for n in range(20)) + "!{rest}", {})
    assert template.match(Counted("." * 2000)) is None
    adjacent = Template("".join(f"{{p{n}}}" for n in range(8)) + "{t}{rest}", {"t": ["ab"]})
    assert adjacent.match(Counted("f" * 80)) is None
    assert Counted.searches <= 2 * 21 * 2000
