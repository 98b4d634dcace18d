"""The command line's grammar, and the rules that all commands share."""

import argparse
import importlib
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import reaxis
from reaxis.cli.terminal import UsageError

# By their modules, of which a command imports only its own.
_COMMANDS = {
    "files": ("permute", "convert", "apply", "diff", "info"),
    "explain": ("explain",),
    "bench": ("bench",),
}


class _OneValue(argparse.Action):
    """Refuses a second, different value, where argparse would drop the first in silence."""

    given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        option: str | None = None,
    ) -> None:
        if self.given and value != getattr(namespace, self.dest):
            advice = "; to treat tensors differently, write a recipe for 'reaxis apply'"
            raise UsageError(
                f"{option} is given twice with different values, but one value holds for the "
                f"whole run{advice if hasattr(namespace, 'tensors') else ''}"
            )
        self.given = True
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _OneValue)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see '{self.prog} --help')")


def _make_parser(command: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="reaxis", description=reaxis.__doc__)
    parser.add_argument("--version", action="version", version=f"reaxis {reaxis.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    needed = [module for module, own in _COMMANDS.items() if command in own]
    for module in needed or _COMMANDS:
        importlib.import_module(f"reaxis.cli.{module}").add_commands(commands)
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


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Return the arguments, whose ``run`` carries the command out."""
    return _make_parser(words[0] if words else "").parse_args(_join_negative_values(words))
