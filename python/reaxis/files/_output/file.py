"""A result that is one file."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from reaxis.files._errors import option, trying_to
from reaxis.files._output import system
from reaxis.files._output.permissions import mode_at_birth, take_over

# Raises, just before the rename, if the result must not be put in place after all.
LastCheck: TypeAlias = Callable[[], None]


def already_there(name: object) -> FileExistsError:
    """Return the error for a result that would replace something unasked."""
    return FileExistsError(f"{name} exists; {option('force')} replaces it")


def check_target(target: Path, *, folder: bool, force: bool) -> None:
    """Refuse a name that cannot or must not be written."""
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if not os.path.lexists(target):
        return
    if target.exists() and not (target.is_dir() if folder else target.is_file()):
        raise FileExistsError(f"{target} exists, and is not a {'folder' if folder else 'file'}")
    if not force and not (target.is_dir() and not any(target.iterdir())):
        raise already_there(target)


def check_space(target: Path, needed: int, advice: str = "") -> None:
    """Refuse at once what would fill the disk. A file system that reports no size is trusted."""
    usage = shutil.disk_usage(target if target.is_dir() else target.parent)
    if usage.total > 0 and usage.total - usage.used < needed:
        raise OSError(
            f"cannot write {target}: {os.strerror(errno.ENOSPC)} "
            f"({needed} bytes are needed, and {usage.free} free){advice}"
        )


def _open_nameless(folder: Path, mode: int) -> int | None:
    """Return a file that not even a kill leaves behind, where Linux can name one later."""
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    except OSError:
        return None


@contextlib.contextmanager
def synced_file(path: Path, source_mode: int, replaced: Path | None) -> Iterator[BinaryIO]:
    """Yield a new file, which is on the disk under ``path`` afterwards."""
    mode = mode_at_birth(source_mode, replaced)
    nameless = _open_nameless(path.parent, mode)
    flags = os.O_CREAT | os.O_EXCL | os.O_RDWR
    with open(os.open(path, flags, mode) if nameless is None else nameless, "r+b") as file:
        yield file
        file.flush()
        take_over(replaced, file.fileno())
        os.fsync(file.fileno())
        if nameless is not None:
            # Passing a folder's descriptor, though it is not used, makes Python follow the link.
            os.link(f"/proc/self/fd/{nameless}", path, src_dir_fd=nameless)


@contextlib.contextmanager
def _staged(target: Path, last_check: LastCheck, *, force: bool) -> Iterator[Path]:
    partial = system.partial_name(target.parent)
    try:
        with trying_to("write", target):
            yield partial
            check_target(target, folder=False, force=force)
            last_check()
            os.replace(partial, target)
        system.sync_names(target.parent)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def new_file(
    target: Path, source_mode: int, last_check: LastCheck, *, force: bool
) -> Iterator[BinaryIO]:
    """Yield an open file that becomes ``target``."""
    with (
        _staged(target, last_check, force=force) as partial,
        synced_file(partial, source_mode, target) as file,
    ):
        yield file


@contextlib.contextmanager
def new_path(
    target: Path, source_mode: int, last_check: LastCheck, *, force: bool
) -> Iterator[Path]:
    """Yield an empty file for another library to fill, which becomes ``target``."""
    with _staged(target, last_check, force=force) as partial:
        mode = mode_at_birth(source_mode, target) | stat.S_IRUSR | stat.S_IWUSR
        partial.touch(mode, exist_ok=False)
        yield partial
        take_over(target, partial)
        system.sync(partial)


@contextlib.contextmanager
def changed_file(target: Path, last_check: LastCheck, advice: str) -> Iterator[Path]:
    """Yield a clone for another library to change, which becomes ``target``."""
    # A link stands for the file whose other objects are kept.
    real = target.resolve() if target.is_symlink() else target
    with new_path(real, 0, last_check, force=True) as clone:
        if not system.share_blocks(real, clone):
            check_space(real, real.stat().st_size, advice)
            shutil.copyfile(real, clone)
        yield clone
