"""The errors of this package say which file or tensor they are about."""

import contextlib
import itertools
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from reaxis.files._deferred import difflib

# The command line sets this to its flags.
option_spelling: ContextVar[Callable[[str], str]] = ContextVar("spelling", default="`{}`".format)


def option(parameter: str) -> str:
    """Return a parameter's name as the caller writes it."""
    return option_spelling.get()(parameter)


class OptionError(ValueError):
    """An option is missing, or does not go with another. The command line calls it wrong usage."""


class UnreadableArray(OSError):
    """A library failed on one array, which says nothing of the others in its file."""


class Unfit(Exception):
    """The operation is not defined for this tensor. The message says why, in a few words."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        # What to say instead if no tensor fits.
        self.detail = detail or f"it has {reason}"


class NotNeeded(Exception):
    """The tensor is rightly left as it is. The message says why, in a few words."""


_MAX_LISTED = 3
_MAX_MESSAGE = 1000
_MAX_COMPARED_NAMES = 2000

_brief = reprlib.Repr()
_brief.maxstring = 200


def shortened(text: str, limit: int = 200) -> str:
    """Return a text without its middle, if it is too long to read."""
    half = (limit - len("...")) // 2
    return text if len(text) <= limit else f"{text[:half]}...{text[-half:]}"


def quote(value: object) -> str:
    """Return a value from a file as text of a bounded length."""
    return shortened(_brief.repr(value))


def some_of(names: Sequence[str]) -> str:
    """Return "a, b, c and 5 more"."""
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(shortened, names[:_MAX_LISTED])) + more


def nearest_name(text: str, names: Iterable[str]) -> str:
    """Return "; the nearest name is ...", or nothing if there is no name."""
    some = [name[:200] for name in itertools.islice(sorted(names), _MAX_COMPARED_NAMES)]
    nearest = difflib.get_close_matches(text[:200], some, n=1, cutoff=0)
    return f"; the nearest name is {quote(nearest[0])}" if nearest else ""


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Put ``subject`` before the message of a ``ValueError``, ``TypeError`` or ``MemoryError``."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = next(k for k in (OptionError, ValueError, TypeError) if isinstance(error, k))
        raise kind(f"{subject}: {shortened(str(error), _MAX_MESSAGE)}") from error
    except MemoryError as error:
        raise MemoryError(f"{subject}: {str(error) or 'out of memory'}") from error


@contextlib.contextmanager
def reading_header(path: Path) -> Iterator[None]:
    """Name the file, and the cause, in whatever goes wrong."""
    with trying_to("read", path), about(path):
        try:
            yield
        except MemoryError as error:
            # Its traceback holds what was parsed so far.
            raise MemoryError("its header does not fit into memory") from error.with_traceback(None)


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
