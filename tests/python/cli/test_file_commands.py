import json
import os
import subprocess
import sys

import numpy as np
import pytest

from helpers import assert_same, random_array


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


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    np.save("x.npy", random_array((300, 200)))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "B/s" in run("permute x.npy y.npy --axes 1,0").err
    silent = run("permute x.npy z.npy --axes 1,0 --quiet")
    assert silent.out + silent.err == ""


def test_info(run):
    np.save("x.npy", np.zeros((30, 20), ">u2", order="F"))
    assert run("info x.npy").out.splitlines() == [
        "x.npy: npy, 1 tensor, 1.2 KiB",
        "tensor  dtype              shape     layout            size",
        "x       big-endian uint16  [30, 20]  Fortran order  1.2 KiB",
    ]
    [listed] = json.loads(run("info x.npy --json").out)
    assert (listed["format"], listed["tensors"][0]["shape"]) == ("npy", [30, 20])


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("permute --axes 0,1,2", 1, "shape [50, 70] has rank 2, but --axes is for rank 3"),
        ("permute --pattern 'a b c -> c b a'", 1, "the left side of --pattern does not match"),
        ("permute --pattern 'a, b, c -> b a'", 2, "'a,' is not a name"),
        ("permute --pattern 'a (b c) -> a c b' --sizes b=7,b=10", 2, "b as both 7 and 10"),
        ("permute --axes 1,0 --threads 5000", 2, "threads must be from 1 to 1024"),
        ("permute --axes 1,0 --shape 6,-10 --dtype fp16", 2, "negative extent"),
        ("permute --axes 1,0 --thread 2", 2, "unrecognized arguments: --thread"),
        ("convert --from NCHW --to NC1HWC0", 1, "but NCHW is stored with rank 4"),
        ("convert --from NCHW --to NDC1HWC0", 1, "do not hold the same tensor"),
        ("convert --from FRACTAL_Z --to NCHW", 2, "needs --logical-shape"),
    ],
)
def test_a_mistake_is_named(run, options, status, words):
    np.save("x.npy", random_array((50, 70)))
    assert words in run(f"{options} x.npy y.npy", status).err


def test_c0_may_describe_the_source_on_the_way_back(run):
    x = random_array((50, 70))
    np.save("x.npy", x)
    run("convert x.npy nz.npy --to NZ --c0 16")
    back = "convert nz.npy y.npy --from NZ --to ND --logical-shape 50,70"
    assert "has extent 16, not 8" in run(f"{back} --c0 8", 1).err
    run(f"{back} --c0 16")
    assert_same(np.load("y.npy"), x)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("permute x.npy y.npy --axes 1,0 --tensors a --axes=0,1 --tensors b", "--axes"),
        ("convert x.npy y.npy --to NZ --to NC1HWC0", "--to"),
        ("convert x.npy y.npy --to NZ --cast fp16 --cast bf16", "--cast"),
        ("info x.npy --dtype int8 --dtype uint8", "--dtype"),
        ("explain --shape 2,3 --target cpu --target cuda", "--target"),
        ("bench --shape 2,3 --shape 3,2", "--shape"),
    ],
)
def test_an_option_takes_one_value(run, command, option):
    assert f"{option} is given twice" in run(command, 2).err


def test_an_option_may_repeat_its_value(run):
    np.save("x.npy", np.eye(2, 3))
    run("permute x.npy y.npy --axes 1,0 --axes '(1, 0)' -f -f")
    assert_same(np.load("y.npy"), np.eye(2, 3).T)


INTERRUPT_AN_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
"""


@pytest.mark.parametrize("module", ["reaxis.files._api"])
@pytest.mark.parametrize("program", [["-m", "reaxis"], ["reaxis"]], ids=["module", "script"])
def test_ctrl_c_while_the_command_starts(tmp_path, program, module):
    (tmp_path / "sitecustomize.py").write_text(INTERRUPT_AN_IMPORT.format(module))
    (tmp_path / "reaxis").write_text("import sys; from reaxis.cli import main; sys.exit(main())")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, *program, "--version"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (130, "reaxis: interrupted\n")
