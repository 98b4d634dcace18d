"""Where the results of a recipe go."""

import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.samples import assert_same_tensors, load_checkpoint, save_shards, snapshot
from helpers import random_array
from reaxis import files

RENAME = {"rule": [{"from": "w{n}", "to": "v{n}"}]}
TENSORS = {f"w{n}": random_array((100 + n, 25), "float32", seed=n) for n in range(6)}
RENAMED = {name.replace("w", "v"): x for name, x in TENSORS.items()}


@pytest.fixture(autouse=True)
def _model(empty_folder):
    names = list(TENSORS)
    save_shards("in", *({name: TENSORS[name] for name in names[i : i + 2]} for i in (0, 2, 4)))
    Path("in/tokenizer").mkdir()
    Path("in/tokenizer/vocab.txt").write_text("a")
    Path("r.toml").write_text('[[rule]]\nfrom = "w{n}"\nto = "v{n}"\n')


def test_other_files_are_carried_over_but_not_other_weights():
    Path("in/pytorch_model.bin").write_text("old")
    Path("in/pytorch_model.bin.index.json").write_text("{}")
    report = files.apply(RENAME, "in", "out", shards=2)
    assert any("pytorch_model.bin: any weights in it are left out" in n for n in report.notes)
    for rank in ("out/rank-0", "out/rank-1"):
        assert_same_tensors(load_checkpoint(rank), RENAMED)
        assert snapshot(rank).keys() == {name for name in snapshot("in") if "pytorch" not in name}
        assert Path(rank, "tokenizer/vocab.txt").read_text() == "a"


@pytest.mark.parametrize(("limit", "count"), [(21_000, 4), (32_000, 2), (1 << 30, 1)])
def test_resharding(run, limit, count):
    run(f"apply r.toml in out --max-file-size {limit}")
    sizes = [path.stat().st_size for path in Path("out").glob("*.safetensors")]
    assert (len(sizes), max(sizes) <= limit) == (count, True)
    assert_same_tensors(load_checkpoint("out"), RENAMED)


def test_one_file_becomes_shards_and_shards_one_file(run):
    run("apply r.toml in one.safetensors")
    assert_same_tensors(load_file("one.safetensors"), RENAMED)
    error = run("permute one.safetensors out --axes 1,0 --max-file-size 10K").err
    assert "a file of 10240 bytes cannot hold" in error
    assert_same_tensors(load_checkpoint("out"), {name: x.T for name, x in RENAMED.items()})
    assert "names one file" in run("apply r.toml in x.safetensors --shards 2", 2).err


@pytest.mark.parametrize("extra", [False, True])
@pytest.mark.parametrize("target", ["in", "out"])
def test_no_old_shard_outlives_a_port(run, target, extra):
    run("permute in out --axes 1,0")
    if extra:
        Path(target, ".git").write_text("mine")
    run(f"apply r.toml in {target} --max-file-size 1G --force")
    assert_same_tensors(load_checkpoint(target), RENAMED)
    assert Path(target, ".git").exists() == extra
    assert not list(Path().rglob(".reaxis-*"))


def test_a_cancelled_port_leaves_the_old_ranks(run):
    run("apply r.toml in out --shards 3")
    before = snapshot()

    def cancel(done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.apply({"rule": [{"from": "{x}"}]}, "in", "out", shards=3, force=True, progress=cancel)
    assert "rank-2 would be taken for one more" in run("apply r.toml in out --shards 2 -f", 1).err
    assert snapshot() == before


def test_progress_and_a_dry_run(run):
    recipe = {"rule": [{"from": ["w0", "w5"], "to": "x", "axis": 0, "parts": [100, 105]}]}
    for source, target, reverse in (("in", "out", False), ("out", "back", True)):
        seen = []
        note = lambda *pair, seen=seen: seen.append(pair)  # noqa: E731
        files.apply(recipe, source, target, shards=2, reverse=reverse, progress=note)
        assert seen == sorted(seen)
        assert seen[-1][0] == seen[-1][1]
    lines = run("apply r.toml in dry --dry-run").out.splitlines()
    assert lines[1].split()[0::7] == ["w0", "v0"]
    assert "6 of 6 tensors would be ported" in lines[-1]
    assert not Path("dry").exists()


def test_more_files_than_may_be_open():
    save_file({"x": np.arange(900, dtype="int16").reshape(300, 3)}, "x.safetensors")
    split = {"rule": [{"from": "x", "to": "x{n}", "pattern": "n i -> i", "sizes": {"n": 300}}]}
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 100, limits[1]))
    try:
        files.apply(split, "x.safetensors", "many", max_file_size=1)
        files.apply(split, "many", "back.safetensors", reverse=True)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    index = json.loads(Path("many/model.safetensors.index.json").read_text())
    assert len(set(index["weight_map"].values())) == 300
    assert files.diff("x.safetensors", "back.safetensors").equal
