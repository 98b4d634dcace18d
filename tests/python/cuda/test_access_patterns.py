"""Coalescing and bank conflicts on the benchmark's shapes, and the benchmark's own code."""

import json
import math
import runpy
from pathlib import Path

import pytest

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


def test_the_gpu_benchmark_checks_results_and_judges_targets(emulator, tmp_path, capsys):
    bench = runpy.run_path(str(BENCH / "gpu.py"))
    report = tmp_path / "report.json"
    bench["main"](["--every", "15", "--max-bytes", "3000", "--json", str(report)])
    rows = json.loads(report.read_text())["cases"]
    assert len(rows) == 7
    assert all({"copy", "reaxis", "eager", "cupy"} <= row["microseconds"].keys() for row in rows)
    assert "compiled" in rows[0]["microseconds"]
    assert "host to GPU" in capsys.readouterr().out

    def missed(family, size, **times):
        row = {"family": family, "name": "case", "bytes": size, "microseconds": times}
        return len(bench["missed_targets"]([row]))

    assert missed("matrix", 10**8, copy=95, reaxis=100, eager=300) == 0
    assert missed("matrix", 10**8, copy=85, reaxis=100, eager=300) == 1
    assert missed("matrix", 10**8, copy=50, reaxis=100, eager=80) == 3
    assert missed("tiny", 100, copy=1, reaxis=2, eager=3) == 1
