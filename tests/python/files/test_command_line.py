import argparse
import json
import sys

import numpy as np
import pytest

from files.samples import assert_same, random_array
from reaxis import files
from reaxis.cli import values


@pytest.mark.parametrize(
    "axes", ["2,0,1", "'2 0 1'", "'(2, 0, 1)'", "[2,0,1]", "-1,0,1", "'-1 0 -2'"]
)
def test_axes_as_people_type_them(run, axes):
    x = random_array((2, 3, 5))
    np.save("x.npy", x)
    outcome = run(f"permute x.npy y.npy --axes {axes} --memory 512MiB")
    assert_same(np.load("y.npy"), x.transpose(2, 0, 1))
    assert outcome.out.startswith("y.npy: 1 of 1 tensor permuted, 120 B in ")
    assert (outcome.out.count("\n"), outcome.err) == (1, "")


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (values.integers, "2x3x5", (2, 3, 5)),
        (values.integers, "torch.Size([2, 3])", (2, 3)),
        (values.integers, "(4,)", (4,)),
        (values.integers, "()", ()),
        (values.integers, "\N{MINUS SIGN}1\N{FULLWIDTH COMMA}0", (-1, 0)),
        (values.byte_count, "1G", 1 << 30),
        (values.byte_count, "512MiB", 512 << 20),
        (values.byte_count, "1.5 gb", 3 << 29),
        (values.named_sizes, "n = 12, d=64", [("n", 12), ("d", 64)]),
        (lambda text: values.dtype(text).name, "fp16", "float16"),
        (lambda text: values.dtype(text).name, "Half", "float16"),
        (lambda text: values.dtype(text).name, "BF16", "bfloat16"),
        (lambda text: values.dtype(text).name, "torch.float", "float32"),
        (lambda text: values.dtype(text).name, "ACL_FLOAT", "float32"),
        (lambda text: values.dtype(text).name, "DT_FLOAT16", "float16"),
    ],
)
def test_values(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (values.integers, "1,,2"),
        (values.integers, "1.5"),
        (values.byte_count, "-1G"),
        (values.named_sizes, "n"),
        (values.dtype, "object"),
    ],
)
def test_wrong_values(parse, text):
    with pytest.raises(argparse.ArgumentTypeError, match="expected"):
        parse(text)


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    np.save("x.npy", random_array((300, 200)))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "B/s" in run("permute x.npy y.npy --axes 1,0").err
    silent = run("permute x.npy z.npy --axes 1,0 --quiet")
    assert silent.out + silent.err == ""


def test_progress_rises_to_the_total():
    np.savez("x.npz", a=random_array((300, 200), ">f4"), b=np.arange(5))
    calls = []
    files.permute("x.npz", "y.npz", (1, 0), cast="f8", progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (300 * 200 * 8 + 40,) * 2


def test_info(run):
    np.save("x.npy", np.zeros((30, 20), ">u2", order="F"))
    assert run("info x.npy").out.splitlines() == [
        "x.npy: npy, 1 tensor, 1.2 KiB",
        "tensor  dtype              shape     layout            size",
        "x       big-endian uint16  [30, 20]  Fortran order  1.2 KiB",
    ]
    [listed] = json.loads(run("info x.npy --json").out)
    assert (listed["format"], listed["tensors"][0]["shape"]) == ("npy", [30, 20])
