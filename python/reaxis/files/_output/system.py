"""The system calls that a commit is made of."""

import contextlib
import ctypes
import fcntl
import os
import shutil
import stat
from pathlib import Path

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_FICLONE = 0x40049409

# Names that begin so are never part of a checkpoint or a store.
OWN_PREFIX = ".reaxis-"


def partial_name(folder: Path) -> Path:
    """Return an unused name for something unfinished."""
    return folder / f"{OWN_PREFIX}{os.urandom(6).hex()}.partial"


def is_own_folder(path: Path) -> bool:
    """A link is never entered: what lies behind it is not part of the result's place."""
    return path.is_dir() and not path.is_symlink()


def exchange(a: Path, b: Path) -> bool:
    """Swap two names in one step, where the system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename is None:
        return False
    return bool(rename(_AT_FDCWD, bytes(a), _AT_FDCWD, bytes(b), _RENAME_EXCHANGE) == 0)


def share_blocks(source: Path, clone: Path) -> bool:
    """Make an empty file a copy that takes no room, where the file system can."""
    with source.open("rb") as old, clone.open("r+b") as new, contextlib.suppress(OSError):
        fcntl.ioctl(new, _FICLONE, old.fileno())
        return True
    return False


def sync(path: Path) -> None:
    """Bring a file, or the names in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_names(folder: Path) -> None:
    """Sync a folder, unless its file system cannot."""
    with contextlib.suppress(OSError):
        sync(folder)


def sync_tree(folder: Path) -> None:
    """Bring all in a folder to the disk, in one call where thousands of chunks would each wait."""
    if (whole_system := getattr(ctypes.CDLL(None, use_errno=True), "syncfs", None)) is None:
        for path in folder.rglob("*"):
            sync(path)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if whole_system(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)


def remove_tree(folder: Path) -> None:
    """Remove a folder of ours, even if parts of it are read-only."""
    with contextlib.suppress(OSError):
        for parent, folders, _ in os.walk(folder):
            for path in filter(is_own_folder, (Path(parent, name) for name in folders)):
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
