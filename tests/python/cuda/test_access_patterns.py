"""Coalescing and bank conflicts on the benchmark's shapes, and the benchmark's own code."""

import json
import math
import runpy
from pathlib import Path

import pytest

import reaxis

BENCH = Path(__file__).parents[3] / "bench"
MODEL = runpy.run_path(str(BENCH / "gpu_model.py"))
CASES = [
    case
    for case in json.loads((BENCH / "cases.json").read_text())
    if math.prod(case["shape"]) * case["itemsize"] > 1 << 20
]
# Their rows do not start on 32-byte sectors, so each has ends that another block shares.
RAGGED = {
    "f32 prime sides",
    "u8 odd sides",
    "f16 embedding",
    "rank 8 ragged",
    "amplitudes f64",
    "volume c to f order",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_accesses_are_wide_coalesced_and_free_of_conflicts(case):
    counts = MODEL["count_accesses"](case, blocks=5)
    assert counts["vector reads"] > 0.99
    if case["name"] in RAGGED:
        assert min(counts["read sectors"], counts["written sectors"]) > 0.7
        assert counts["vector writes"] > 0.85
        assert counts["conflicts"] < 0.1
    else:
        assert min(counts["read sectors"], counts["written sectors"]) > 0.99
        assert counts["vector writes"] == 1
        assert counts["store coalescing"] > 0.99
        assert counts["conflicts"] == 0


@pytest.fixture
def bench(emulator, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return runpy.run_path(str(BENCH / "gpu.py"))


def test_the_gpu_benchmark_times_every_contender(bench, tmp_path, capsys):
    report = tmp_path / "report.json"
    options = ["--max-bytes", "3000", "--json", str(report)]
    assert bench["main"](["--every", "40", "--measure", "--compile-seconds", "9", *options]) != 1
    assert {*json.loads(report.read_text())["cases"][0]["microseconds"]} == {
        "copy",
        *bench["CONTENDERS"],
    }
    assert "host to GPU" in capsys.readouterr().out

    families = ["cast", "scaling", "nz", "join", "repeat", "verbs"]
    assert bench["main"](["--family", *families, *options]) != 1
    assert [row["family"] for row in json.loads(report.read_text())["cases"][:6]] == families


def test_the_gpu_benchmark_ends_when_its_time_is_up(bench, tmp_path, capsys):
    report = tmp_path / "report.json"
    assert bench["main"](["--family=nz", "--seconds=0", "--max-bytes=300", f"--json={report}"]) != 1
    saved = json.loads(report.read_text())
    assert (len(saved["cases"]), saved["not_run"]) == (1, 2)
    assert {"a new sequence length", *bench["CONTRACTIONS"]} <= {*saved["calls"]}
    assert "2 of 3 cases were not run" in capsys.readouterr().out


def test_the_gpu_benchmark_keeps_its_figures_through_failures(bench, tmp_path, monkeypatch):
    def crash(*arguments, **options):
        raise RuntimeError("planted")

    monkeypatch.setattr(reaxis, "convert", lambda *arguments, **options: None)
    monkeypatch.setattr(reaxis, "repeat", crash)
    report = tmp_path / "report.json"
    with pytest.raises(RuntimeError, match="planted"):
        bench["main"](["--family", "cast", "nz", "repeat", "--max-bytes=300", f"--json={report}"])
    saved = json.loads(report.read_text())
    assert (len(saved["cases"]), saved["wrong"]) == (1, ["f16 to nz"])


def test_the_gpu_benchmark_judges_targets(bench):
    def missed(family, size, **times):
        row = {"family": family, "name": "case", "bytes": size, "microseconds": times}
        return len(bench["missed_targets"]([row]))

    assert missed("matrix", 10**8, copy=95, reaxis=100, eager=300) == 0
    assert missed("matrix", 10**8, copy=85, reaxis=100, eager=300) == 1
    assert missed("matrix", 10**8, copy=50, reaxis=100, eager=80) == 3
    assert missed("cast", 10**8, copy=86, reaxis=100, eager=300) == 0
    assert missed("tiny", 100, copy=1, reaxis=2, eager=3) == 1
