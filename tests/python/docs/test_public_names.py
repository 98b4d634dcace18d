"""The public names are frozen: a change here is a change for every user."""

import re
from pathlib import Path

import pytest

import reaxis
import reaxis.files
import reaxis.torch

MANUAL = (Path(__file__).parents[3] / "docs/api.md").read_text()


@pytest.mark.parametrize("module", [reaxis, reaxis.ascend, reaxis.cuda, reaxis.files, reaxis.torch])
def test_the_manual_lists_exactly_the_public_names(module):
    (row,) = re.findall(rf"^\| `{re.escape(module.__name__)}` \|(.*)", MANUAL, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", row)) == sorted(module.__all__)
    assert all(hasattr(module, name) for name in module.__all__)
