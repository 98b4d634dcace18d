"""Who may use a result. As with `cp`, a new one takes after its source, and the umask applies."""

import contextlib
import os
import stat
from pathlib import Path

_ACCESS = 0o777


def mode_at_birth(source_mode: int, replaced: Path | None) -> int:
    """Return the mode to create a result with, before anything is in it."""
    if replaced is None or not replaced.exists():
        return source_mode & _ACCESS
    if replaced.is_symlink():
        return source_mode & replaced.stat().st_mode & _ACCESS
    return stat.S_IRUSR | stat.S_IWUSR  # until `take_over`


def take_over(replaced: Path | None, new: Path | int) -> None:
    """Give a result the mode of what it replaces and, where allowed, its owner and attributes."""
    if replaced is None or replaced.is_symlink() or not replaced.exists():
        return
    old = replaced.stat()
    mode = stat.S_IMODE(old.st_mode)
    # One at a time: many a user may set the group, but not the owner.
    for owner, runs_as in (((-1, old.st_gid), stat.S_ISGID), ((old.st_uid, -1), stat.S_ISUID)):
        try:
            os.chown(new, *owner)
        except OSError:
            mode &= ~runs_as
    # Without its access list, a file's group would get all that the list's mask allows.
    with contextlib.suppress(OSError, AttributeError):
        os.removexattr(new, "system.posix_acl_access")  # one that it inherited from its folder
    with contextlib.suppress(OSError, AttributeError):
        for name in os.listxattr(replaced):
            with contextlib.suppress(OSError):
                os.setxattr(new, name, os.getxattr(replaced, name))
    with contextlib.suppress(OSError):  # some file systems have no modes
        os.chmod(new, mode)


def folder_mode(file_mode: int) -> int:
    """Return the mode of a folder that is made from a file: who may read that may enter it."""
    return file_mode | (file_mode & 0o444) >> 2
