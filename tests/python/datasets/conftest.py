import pytest


@pytest.fixture(autouse=True)
def _in_empty_folder(empty_folder):
    """Every test here names its files relative to the current folder."""
