"""Results appear under their name whole and on the disk, or not at all."""

import contextlib
import ctypes
import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from reaxis.files._errors import trying_to

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def check_target(target: Path, *, folder: bool, force: bool) -> None:
    """Refuse a name that cannot or must not be written."""
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if not os.path.lexists(target):
        return
    if target.exists() and not (target.is_dir() if folder else target.is_file()):
        raise FileExistsError(f"{target} exists, and is not a {'folder' if folder else 'file'}")
    if not force and not (target.is_dir() and not any(target.iterdir())):
        raise FileExistsError(f"{target} exists; --force replaces it")


def check_space(target: Path, needed: int) -> None:
    """Refuse at once what would fill the disk. A file system that reports no size is trusted."""
    usage = shutil.disk_usage(target if target.is_dir() else target.parent)
    if usage.total > 0 and usage.total - usage.used < needed:
        raise OSError(
            f"cannot write {target}: {os.strerror(errno.ENOSPC)} "
            f"({needed} bytes are needed, and {usage.free} free)"
        )


def _partial_name(folder: Path) -> Path:
    return folder / f".reaxis-{secrets.token_hex(6)}.partial"


def _sync_folder(folder: Path) -> None:
    # Some file systems cannot, and the data itself is on the disk by now.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _keep_mode(old: Path, new: Path | int) -> None:
    with contextlib.suppress(OSError):
        os.chmod(new, stat.S_IMODE(old.stat().st_mode))


def _link(descriptor: int, name: Path) -> None:
    # Passing a folder's descriptor, though it is not used, makes Python follow the link.
    os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)


def _open_nameless(folder: Path) -> int | None:
    """Return a file that not even a kill leaves behind, where Linux can name one later."""
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    except OSError:
        return None


@contextlib.contextmanager
def new_file(target: Path, *, force: bool, replaces: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a file that becomes ``target``, with the permissions of the one that it replaces."""
    partial = _partial_name(target.parent)
    shown = replaces or target
    try:
        with trying_to("write", shown):
            nameless = _open_nameless(target.parent)
            with open(partial, "x+b") if nameless is None else open(nameless, "r+b") as file:
                _keep_mode(shown, file.fileno())
                yield file
                file.flush()
                os.fsync(file.fileno())
                if nameless is not None:
                    _link(nameless, partial)
            check_target(target, folder=False, force=force)
            os.replace(partial, target)
        _sync_folder(target.parent)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _exchange(a: Path, b: Path) -> bool:
    """Swap two names in one step, where the system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename is None:
        return False
    return bool(rename(_AT_FDCWD, bytes(a), _AT_FDCWD, bytes(b), _RENAME_EXCHANGE) == 0)


def _entries(folder: Path) -> dict[Path, bool]:
    """Return all that a folder holds, and whether each is a folder. Parents come first."""
    return {path.relative_to(folder): path.is_dir() for path in sorted(folder.rglob("*"))}


def _move_all(pairs: list[tuple[Path, Path]]) -> None:
    """Put new files in place. Old ones are swapped out, so that a failure can bring them back."""
    inodes = [new.lstat().st_ino for new, _ in pairs]
    existed = [os.path.lexists(place) for _, place in pairs]
    try:
        for new, place in pairs:
            if not _exchange(new, place):
                os.replace(new, place)
    except BaseException:
        for (new, place), inode, had_file in zip(pairs, inodes, existed, strict=True):
            if os.path.lexists(place) and place.lstat().st_ino == inode:
                if had_file:
                    _exchange(new, place)
                else:
                    place.unlink()
        raise


def _merge(partial: Path, target: Path) -> None:
    """Replace the files of ``target`` that ``partial`` holds, and keep all others."""
    new = _entries(partial)
    for name, is_folder in new.items():
        if (target / name).exists():
            check_target(target / name, folder=is_folder, force=True)
    in_use = Path.cwd().is_relative_to(target)
    if not in_use and _entries(target).keys() <= new.keys():
        _keep_mode(target, partial)
        if _exchange(partial, target):
            return
    folders = [name for name, is_folder in new.items() if is_folder]
    for name in folders:
        (target / name).mkdir(exist_ok=True)
    _move_all([(partial / name, target / name) for name in new if not new[name]])
    for name in [Path(), *folders]:
        _sync_folder(target / name)


@contextlib.contextmanager
def new_folder(target: Path, *, force: bool) -> Iterator[Path]:
    """Yield a folder whose files become those of ``target`` once all are complete."""
    real = target.resolve()
    # Renames cannot cross a mount point, and need a folder that may be written.
    beside = not real.exists() or (not os.path.ismount(real) and os.access(real.parent, os.W_OK))
    partial = _partial_name(real.parent if beside else real)
    try:
        with trying_to("write", target):
            partial.mkdir()
            yield partial
            for name, is_folder in _entries(partial).items():
                if is_folder:
                    _sync_folder(partial / name)
            if real.exists():
                if beside:
                    check_target(target, folder=True, force=force)
                _merge(partial, real)
            else:
                partial.rename(real)
        _sync_folder(real.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
