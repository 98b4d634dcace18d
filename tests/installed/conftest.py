"""These tests use the installation that scripts/test makes in build/prefix."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def prefix():
    folder = Path(__file__).parents[2] / "build" / "prefix"
    assert folder.is_dir(), "run scripts/test first"
    return folder
