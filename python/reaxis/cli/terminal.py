"""What all commands share in talking to a person."""

import argparse
import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class UsageError(Exception):
    """The command line itself is wrong."""


@contextlib.contextmanager
def as_usage() -> Iterator[None]:
    """Report the library's complaints about arguments as wrong usage."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise UsageError(str(error)) from error


def printable(text: str) -> str:
    """Return ``text`` on one line, with control codes spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_notes(notes: Iterable[str]) -> None:
    """Print what the user should know, though it is no error."""
    for note in notes:
        print(f"reaxis: note: {printable(note)}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """Return "1 tile" or "2 tiles"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def table_row(cells: Sequence[str], widths: Sequence[int], text_columns: int = 1) -> str:
    """Return one line of a table: text to the left, then numbers to the right."""
    padded = [
        cell.ljust(width) if column < text_columns else cell.rjust(width)
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
    ]
    return "  ".join(padded).rstrip()
