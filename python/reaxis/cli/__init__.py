"""The ``reaxis`` command. Exit status: 0 done, 1 failed or different, 2 wrong usage."""

import gc
import os
import sys
from collections.abc import Sequence

from reaxis.cli.terminal import UsageError, printable

_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def _run(words: Sequence[str], *, is_alone: bool) -> int:
    from reaxis.cli.parser import parse  # slow enough to be interrupted

    arguments = parse(words)
    if is_alone:  # What was imported lasts, so collections would find nothing in it.
        gc.freeze()
    status = arguments.run(arguments)
    sys.stdout.flush()
    return int(status or 0)


def _report(error: BaseException, status: int) -> int:
    print(f"reaxis: {printable(str(error) or type(error).__name__)}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        return _run(sys.argv[1:] if argv is None else argv, is_alone=argv is None)
    except UsageError as error:
        return _report(error, 2)
    except BrokenPipeError:
        # The reader has had enough. Keeps the interpreter's last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _report(KeyboardInterrupt("interrupted"), _INTERRUPTED)
    except (ValueError, TypeError, OSError, MemoryError, RuntimeError, ImportError) as error:
        return _report(error, 1)
