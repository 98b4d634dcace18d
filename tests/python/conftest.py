import shlex
from dataclasses import dataclass

import pytest

from reaxis import cli


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys, empty_folder):
    """Run a command line that must succeed, or with ``status`` must fail in one line."""

    def run(line, status=0):
        outcome = Outcome(cli.main(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        if status != 0:
            assert len(outcome.err.splitlines()) == 1
        return outcome

    return run
