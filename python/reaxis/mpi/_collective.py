"""Makes an error that one rank meets in Python the error of every rank.

A collective call of the extension opens with an agreement among the ranks. A rank that cannot get
as far as that call takes part in the agreement through a ``fail_together`` instead.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reaxis._arguments import as_text
from reaxis.mpi._library import core

# On an exception: the communicators whose ranks have all been told of it.
_TOLD = "_reaxis_told"


@dataclass(frozen=True, slots=True)
class Ranks:
    """The ranks of a communicator, and the way to make their current call fail."""

    handle: int
    fail_together: Callable[[str, str], None]

    @classmethod
    def of(cls, handle: int) -> "Ranks":
        """Return those of a communicator that is known to be alive."""
        return cls(handle, functools.partial(core.fail_together, handle))

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """Wrap this rank's own work ahead of a collective call."""
        try:
            yield
        except Exception as error:
            with self.calling():
                self.fail_together(*_describe(error))
            raise

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """Wrap a collective call, whose errors every rank raises."""
        try:
            yield
        except Exception as error:
            self._mark(error)
            raise

    def tell(self, error: BaseException) -> None:
        """Fail the other ranks' next collective call, unless they know of ``error`` already."""
        if self.handle not in getattr(error, _TOLD, ()):
            self._mark(error)
            with contextlib.suppress(ValueError, TypeError, MemoryError, RuntimeError):
                self.fail_together(*_describe(error))

    def _mark(self, error: BaseException) -> None:
        vars(error).setdefault(_TOLD, set()).add(self.handle)


def _describe(error: BaseException) -> tuple[str, str]:
    """Return the built-in kind that all ranks will raise, and its message."""
    kind = next((k for k in (MemoryError, TypeError, ValueError) if isinstance(error, k)), None)
    text = str(error) if kind and str(error) else f"{type(error).__name__}: {error}"
    return (kind or RuntimeError).__name__, as_text(text, "the message")
