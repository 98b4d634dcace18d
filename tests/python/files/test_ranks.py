"""Ranks that other programs wrote, under their names."""

import argparse
import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from reaxis import files

RECIPE = """
others = "drop"
[[rule]]
from = "w"
to = "model.w"
pattern = "(h d) i -> (h d) i"
sizes.d = "config:width"
shard = "h"
"""


def save_ranks(name, count=12):
    """Write a whole checkpoint, a recipe, and the ranks as a trainer would."""
    w = torch.rand(2 * count, 3)
    save_file({"w": w}, "whole.safetensors")
    Path("r.toml").write_text(RECIPE)
    for rank, part in enumerate(w.chunk(count)):
        path = Path("in", name.format(rank=rank))
        path.parent.mkdir(parents=True, exist_ok=True)
        saved = {"model": {"w": part}, "args": argparse.Namespace(), f"rng{rank}": torch.rand(1)}
        torch.save(saved, path)
    Path("in/config.json").write_text('{"width": 2}')


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("consolidated.{rank:02}.pth", "in/consolidated.{rank}.pth"),
        ("model{rank}-mp12.pt", "in/model{rank:d}-mp12.pt"),
        ("tp{rank}/part{rank}.pt", "in/tp{rank}/part{rank}.pt"),
        ("mp_rank_{rank:02}/model_optim_rng.pt", "in"),
        ("mp_rank_{rank:02}_000/model_optim_rng.pt", "in/mp_rank_{rank}_000"),
    ],
)
def test_ranks_by_any_name(run, name, given):
    save_ranks(name)
    for folder in Path("in").glob("mp_*"):
        (folder / "distrib_optim.pt").touch()
    run(f"apply r.toml {given} back/ --reverse")
    run("diff back whole.safetensors")
    assert len(json.loads(run(f"info {given} --json").out)) == 12
    run(f"apply r.toml {given} ours --reshard --shards 12")
    found = files.diff(given, "ours")
    assert [each.name for each in found.differences] == [f"rank-{n}/rng{n}" for n in range(12)]


def test_one_of_megatrons_ranks_is_never_taken_for_the_model(run):
    save_ranks("mp_rank_{rank:02}/model_optim_rng.pt", 2)
    for number, given in enumerate(["in/mp_rank_00", "in/mp_rank_01/model_optim_rng.pt"]):
        run(f"apply r.toml {given} {number}/ --reverse")
        run(f"diff {number} whole.safetensors")


def test_what_is_wrong_with_ranks_is_named(run):
    save_ranks("c.{rank}.pt", 3)
    assert "--reverse or --reshard" in run("apply r.toml in/c.{rank}.pt out/", 2).err
    assert "holds 3 ranks" in run("apply r.toml in/c.{rank}.pt out/ --reverse --shards 2", 1).err
    assert "nothing matches" in run("info in/d.{rank}.pt", 1).err
    Path("in/c.1.pt").rename("in/c.02.pt")
    assert "are rank 2" in run("info in/c.{rank}.pt", 1).err
    Path("in/c.02.pt").unlink()
    assert "no rank 1" in run("diff in/c.{rank}.pt in/c.{rank}.pt", 1).err
    Path("pp/mp_rank_00_001").mkdir(parents=True)
    assert "stages of a pipeline" in run("apply r.toml pp out/ --reverse", 1).err
