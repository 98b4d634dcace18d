"""A command imports what it needs, and no more."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file


def imported_by(line):
    command = [sys.executable, "-X", "importtime", "-m", "reaxis", *line.split()]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_a_port_of_safetensors_needs_no_array_library(empty_folder):
    save_file({"w": np.ones((4, 6), "f2"), "n": np.ones(3)}, "in.safetensors")
    rule = 'from = "w"\naxes = [1, 0]\nshard = 0\ncast = "float32"\nlayout = "NZ"'
    Path("r.toml").write_text(f"[[rule]]\n{rule}")
    for line in ("in.safetensors out --shards 2", "out back --reverse"):
        found = imported_by(f"apply r.toml {line}")
        assert "tomllib" in found or "tomli" in found
        assert found.isdisjoint(["numpy", "reaxis._backends", "reaxis.ascend", "zipfile", "pickle"])


def test_the_other_commands_find_the_names_that_they_use():
    assert "numpy" in imported_by("bench --shape 8,8 --axes 1,0")
    assert "reaxis.files._recipes" not in imported_by("explain --shape 8,8")


def test_the_names_are_there_whatever_was_imported_first():
    script = """
import reaxis, sys
assert "numpy" not in sys.modules
import torch
x = torch.arange(6).reshape(2, 3)
assert torch.compile(lambda x: reaxis.permute(x), backend="eager", fullgraph=True)(x).equal(x.T)
from reaxis import *
assert permute is reaxis.permute
"""
    subprocess.run([sys.executable, "-c", script], check=True)
