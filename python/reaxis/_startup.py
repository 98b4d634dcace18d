"""The time in which the command line is imported, and none of its code can catch Ctrl-C yet.

Importing this does nothing in other programs.
"""

import gc
import os
import signal
import sys

INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def _is_command() -> bool:
    # Under `python -m`, the module's name is not in `argv` yet.
    is_module = sys.argv[:1] == ["-m"] and len(sys.orig_argv) > len(sys.argv)
    program = sys.orig_argv[-len(sys.argv)] if is_module else "".join(sys.argv[:1])
    return os.path.basename(program) in ("reaxis", "-mreaxis")


def _exit_at_once(*_: object) -> None:
    # An exception would come out of NumPy's import as an ImportError.
    os.write(2, b"reaxis: interrupted\n")
    os._exit(INTERRUPTED)


def finish() -> None:
    """From now on there may be something to clean up, so Ctrl-C raises as usual."""
    if IS_COMMAND:
        gc.freeze()
        gc.enable()
    if signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)


IS_COMMAND = _is_command()

if IS_COMMAND:  # What is imported lasts, so collections now and at the exit would find nothing.
    gc.disable()

if IS_COMMAND and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit_at_once)
