"""What was written for version 0.1, or by it, keeps working. Its records are never edited."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from files.samples import snapshot
from reaxis import files

RELEASE = Path(__file__).parents[2] / "data/release-0.1"
RECORDED = json.loads((RELEASE / "interface.json").read_text())
MODULES = ["reaxis", "reaxis.ascend", "reaxis.cuda", "reaxis.files"]
HAS_MPI = os.environ.get("CI") == "true" or all(
    map(importlib.util.find_spec, ["mpi4py", "reaxis._mpi"])
)


@pytest.fixture(scope="module")
def current():
    script = Path(__file__).with_name("interface.py")
    command = [sys.executable, script, *MODULES, *["reaxis.mpi"] * HAS_MPI]
    variables = os.environ | {"MPI4PY_RC_INITIALIZE": "0"}
    return json.loads(subprocess.check_output(command, env=variables))


def breaks(old, new):
    """Yield the parameters for which a call that fitted ``old`` would fail or change meaning."""
    for position, parameter in enumerate(old):
        kind, _, rest = parameter.partition(" ")
        by_name = kind in ("keyword_only", "var_keyword")
        candidates = new if by_name else new[position : position + 1]
        kinds = (kind, "positional_or_keyword")
        if not any(f"{k} {rest}" in (c, c.partition("=")[0]) for k in kinds for c in candidates):
            yield parameter
    yield from (p for p in new if p not in old and "=" not in p and not p.startswith("var_"))


def test_every_name_and_flag_exists(current):
    wanted = [name for name in RECORDED if HAS_MPI or not name.startswith("reaxis.mpi")]
    assert [name for name in wanted if name not in current] == []


def test_every_call_still_fits(current):
    calls = {name: old for name, old in RECORDED.items() if old is not None and name in current}
    assert len(calls) > 30
    broken = {name: list(breaks(old, current[name] or [])) for name, old in calls.items()}
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        (["positional_or_keyword x=0", "positional_or_keyword n=1", "keyword_only m=2"], True),
        (["positional_or_keyword y", "keyword_only n=1"], False),
        (["keyword_only x", "keyword_only n=1"], False),
        (["positional_or_keyword x", "keyword_only n=2"], False),
        (["positional_or_keyword x", "keyword_only n=1", "keyword_only m"], False),
    ],
)
def test_a_break_would_be_seen(new, is_compatible):
    old = ["positional_or_keyword x", "keyword_only n=1"]
    assert any(breaks(old, new)) != is_compatible


def test_a_converted_checkpoint_opens_and_converts_back_whole(tmp_path):
    tensors = [tensor for file in files.info(RELEASE / "converted") for tensor in file.tensors]
    assert {tensor.name: (tensor.layout, tensor.logical_shape) for tensor in tensors} == {
        "fc.weight": ("FRACTAL_NZ", (18, 5)),
        "fc.bias": (None, None),
        "packed.qweight": ("FRACTAL_NZ", (3, 16)),
        "conv.weight": ("FRACTAL_Z", (3, 5, 2, 1)),
        "stem.weight": ("OHWI", (2, 3, 2, 2)),
    }
    report = files.convert(RELEASE / "converted", tmp_path / "back", "ND")
    assert report.notes == ()
    assert snapshot(tmp_path / "back") == snapshot(RELEASE / "original")
