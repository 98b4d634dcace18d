"""The errors of this package say which file or tensor they are about."""

import contextlib
import reprlib
from collections.abc import Iterator
from pathlib import Path


class OptionError(ValueError):
    """An option is missing, or does not go with another. The command line calls it wrong usage."""


class Unfit(Exception):
    """The operation is not defined for this tensor. The message says why, in a few words."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        # What to say instead if no tensor fits.
        self.detail = detail or f"it has {reason}"


class NotNeeded(Exception):
    """The tensor is rightly left as it is. The message says why, in a few words."""


_brief = reprlib.Repr()
_brief.maxstring = 200


def quote(value: object) -> str:
    """Return a value from a file as text of a bounded length."""
    return _brief.repr(value)


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Put ``subject`` before the message of a ``ValueError`` or ``TypeError``."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = next(k for k in (OptionError, ValueError, TypeError) if isinstance(error, k))
        raise kind(f"{subject}: {error}") from error


@contextlib.contextmanager
def trying_to(action: str, path: Path | str) -> Iterator[None]:
    """Name the user's path, rather than a temporary one or none, in a failed system call."""
    try:
        yield
    except OSError as error:
        if error.strerror is None:
            raise
        named = type(error)(f"cannot {action} {path}: {error.strerror}")
        named.errno = error.errno
        raise named from error


@contextlib.contextmanager
def as_option() -> Iterator[None]:
    """Report a complaint about an argument's value as an ``OptionError``."""
    try:
        yield
    except ValueError as error:
        raise OptionError(str(error)) from error
