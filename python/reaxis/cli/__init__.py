"""The ``reaxis`` command. Exit status: 0 done, 1 failed, 2 wrong usage."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import reaxis
from reaxis.cli import bench, explain, files
from reaxis.cli.terminal import UsageError, printable

_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see '{self.prog} --help')")


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="reaxis", description=reaxis.__doc__)
    parser.add_argument("--version", action="version", version=f"reaxis {reaxis.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (files, explain, bench):
        module.add_commands(commands)
    return parser


def _join_negative_values(words: Sequence[str]) -> list[str]:
    """Turn ``--axes -1,0`` into ``--axes=-1,0``, which argparse would take for an option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[a-z][a-z-]*", joined[-1]) and re.match(r"-\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _report(error: BaseException, status: int) -> int:
    print(f"reaxis: {printable(str(error) or type(error).__name__)}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        words = _join_negative_values(sys.argv[1:] if argv is None else argv)
        arguments = _make_parser().parse_args(words)
        arguments.run(arguments)
        sys.stdout.flush()
    except UsageError as error:
        return _report(error, 2)
    except BrokenPipeError:
        # The reader has had enough. Keeps the interpreter's last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _report(KeyboardInterrupt("interrupted"), _INTERRUPTED)
    except (ValueError, TypeError, OSError, MemoryError, RuntimeError) as error:
        return _report(error, 1)
    return 0
