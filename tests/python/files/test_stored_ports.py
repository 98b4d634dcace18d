"""What a release ported still reverses."""

import json
from pathlib import Path

from files.samples import read_metadata, read_tensors

RELEASE = Path(__file__).parents[2] / "data/release-0.2"


def test_a_port_by_0_2_reverses_whole(run):
    record = json.loads(read_metadata(RELEASE / "ported/rank-0/model.safetensors")["reaxis.ports"])
    assert record["ports"][0].keys() == {"recipe", "shards", "dtypes", "shapes", "origins"}
    run(f"apply {RELEASE}/recipe.toml {RELEASE}/ported back.safetensors --reverse")
    assert read_tensors("back.safetensors") == read_tensors(RELEASE / "original.safetensors")
