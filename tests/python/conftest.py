import shlex
from dataclasses import dataclass

import pytest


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
    # Not at the top: the first extension to be imported chooses the process's libstdc++, and
    # conda's PyTorch needs a newer one than the system's.
    from reaxis import cli

    def run(line, status=0):
        outcome = Outcome(cli.main(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        if status != 0:
            assert len(outcome.err.splitlines()) == 1
        return outcome

    return run
