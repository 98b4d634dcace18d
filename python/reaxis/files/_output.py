"""Results appear under their name whole and on the disk, or not at all."""

import contextlib
import ctypes
import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from reaxis.files._errors import option, trying_to
from reaxis.files._permissions import mode_at_birth, take_over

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
        raise FileExistsError(f"{target} exists; {option('force')} replaces it")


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


def _link(descriptor: int, name: Path) -> None:
    # Passing a folder's descriptor, though it is not used, makes Python follow the link.
    os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)


def _open_nameless(folder: Path, mode: int) -> int | None:
    """Return a file that not even a kill leaves behind, where Linux can name one later."""
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    except OSError:
        return None


@contextlib.contextmanager
def _synced_file(path: Path, source_mode: int, replaced: Path | None) -> Iterator[BinaryIO]:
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
            _link(nameless, path)


@contextlib.contextmanager
def new_file(
    target: Path, source_mode: int, last_check: Callable[[], None], *, force: bool
) -> Iterator[BinaryIO]:
    """Yield a file that becomes ``target``, unless ``last_check`` raises just before that."""
    partial = _partial_name(target.parent)
    try:
        with trying_to("write", target):
            with _synced_file(partial, source_mode, target) as file:
                yield file
            check_target(target, folder=False, force=force)
            last_check()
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


def sync(path: Path) -> None:
    """Bring a file, or all in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # One call, where each of thousands of chunks would wait for the device.
        whole_system = getattr(ctypes.CDLL(None), "syncfs", None) if path.is_dir() else None
        if whole_system is None or whole_system(descriptor) != 0:
            for entry in path.iterdir() if path.is_dir() else ():
                sync(entry)
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def made_by_library(
    target: Path, source_mode: int, last_check: Callable[[], None], *, folder: bool, force: bool
) -> Iterator[Path]:
    """Yield an empty file or folder for another library to fill. It replaces ``target`` whole."""
    check_target(target, folder=folder, force=force)
    partial, old = _partial_name(target.parent), _partial_name(target.parent)
    # Those who may read the source may enter the folder.
    mode = mode_at_birth(
        source_mode | (source_mode & 0o444) >> 2 if folder else source_mode, target
    )
    try:
        with trying_to("write", target):
            if folder:
                partial.mkdir(mode | stat.S_IRWXU)
            else:
                partial.touch(mode | stat.S_IRUSR | stat.S_IWUSR, exist_ok=False)
            yield partial
            take_over(target, partial)
            sync(partial)
            check_target(target, folder=folder, force=force)
            last_check()
            if not folder or not os.path.lexists(target):
                os.replace(partial, target)
            elif not _exchange(partial, target):
                _move_all([(target, old), (partial, target)])
        _sync_folder(target.parent)
    finally:
        for path in (partial, old):
            with contextlib.suppress(OSError):
                path.unlink()
            _remove_tree(path)


def _is_own_folder(path: Path) -> bool:
    """A link is never entered: what lies behind it is not part of the result's place."""
    return path.is_dir() and not path.is_symlink()


def _moves(new: Path, old: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the renames that put the contents of one folder into another."""
    for entry in sorted(new.iterdir()):
        place = old / entry.name
        if entry.is_dir() and _is_own_folder(place):
            yield from _moves(entry, place)
        else:
            check_target(place, folder=entry.is_dir(), force=True)
            yield entry, place


def _replaces_all(new: Path, old: Path, removed: Collection[Path]) -> bool:
    """Return whether nothing of ``old`` would remain after the moves."""
    return not os.path.ismount(old) and all(
        os.path.lexists(new / entry.name)
        and (not _is_own_folder(entry) or _replaces_all(new / entry.name, entry, removed))
        for entry in old.iterdir()
        if entry not in removed
    )


def _move_all(pairs: list[tuple[Path, Path]]) -> None:
    """Put new files in place. Old ones are swapped out, so that a failure can bring them back."""
    inodes = [new.lstat().st_ino for new, _ in pairs]
    existed = [os.path.lexists(place) for _, place in pairs]
    try:
        for new, place in pairs:
            if not _exchange(new, place):
                if new.is_dir() and place.is_symlink():
                    place.unlink()
                os.replace(new, place)
    except BaseException:
        for (new, place), inode, had_file in zip(pairs, inodes, existed, strict=True):
            if os.path.lexists(place) and place.lstat().st_ino == inode:
                if had_file:
                    _exchange(new, place)
                else:
                    place.rename(new)
        raise


def _remove_tree(folder: Path) -> None:
    def unlock(path: Path) -> None:
        if _is_own_folder(path):
            path.chmod(stat.S_IRWXU)
            for entry in path.iterdir():
                unlock(entry)

    with contextlib.suppress(OSError):
        unlock(folder)
    shutil.rmtree(folder, ignore_errors=True)


class NewFolder:
    """A result that is put together in ``partial``. Names are relative to it, and parents first."""

    def __init__(self, target: Path, real: Path, partial: Path) -> None:
        self.target = target
        self.partial = partial
        # Files of the target that go, though the result has none of their names.
        self.superseded: set[Path] = set()
        self._real = real
        self._source_modes: dict[Path, int] = {}
        self._existing: set[Path] = set()

    def _replaced(self, name: Path) -> Path | None:
        return self._real / name if name == Path() or name.parent in self._existing else None

    def add_folder(self, name: Path, source_mode: int) -> None:
        """Make a folder."""
        replaced = self._replaced(name)
        if replaced is not None and _is_own_folder(replaced):
            self._existing.add(name)
        self._source_modes[name] = source_mode
        (self.partial / name).mkdir(mode_at_birth(source_mode, replaced) | stat.S_IRWXU)

    @contextlib.contextmanager
    def add_file(self, name: Path, source_mode: int) -> Iterator[BinaryIO]:
        """Yield a new file."""
        with (
            trying_to("write", self.target / name),
            _synced_file(self.partial / name, source_mode, self._replaced(name)) as file,
        ):
            yield file

    def put_in_place(self, last_check: Callable[[], None]) -> None:
        """Replace the files of the target that the result holds, and keep all others."""
        for name in reversed(self._source_modes):
            if name in self._existing:
                take_over(self._real / name, self.partial / name)
            _sync_folder(self.partial / name)
        last_check()
        if self._real.exists():
            self._merge()
        else:
            self.partial.rename(self._real)
        for name, mode in reversed(self._source_modes.items()):
            # Its owner had to write a folder, and to move it.
            if name not in self._existing and (denied := ~mode & stat.S_IRWXU):
                folder = self._real / name
                folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~denied)

    def _merge(self) -> None:
        partial, real = self.partial, self._real
        moves = list(_moves(partial, real))
        removed = {real / name for name in self.superseded if name.parent in self._existing}
        removed = {path for path in removed if not _is_own_folder(path)}
        in_use = Path.cwd().is_relative_to(real)
        if in_use or not _replaces_all(partial, real, removed) or not _exchange(partial, real):
            _move_all([*moves, *((path, _partial_name(partial)) for path in sorted(removed))])
            for name in self._existing:
                _sync_folder(real / name)


@contextlib.contextmanager
def new_folder(
    target: Path, source_mode: int, last_check: Callable[[], None], *, force: bool
) -> Iterator[NewFolder]:
    """Yield a folder whose files become those of ``target`` once all are complete."""
    real = target.resolve()
    # Renames cannot cross a mount point, and need a folder that may be written.
    beside = not real.exists() or (not os.path.ismount(real) and os.access(real.parent, os.W_OK))
    folder = NewFolder(target, real, _partial_name(real.parent if beside else real))
    try:
        with trying_to("write", target):
            folder.add_folder(Path(), source_mode)
            yield folder
            if beside and real.exists():
                check_target(target, folder=True, force=force)
            folder.put_in_place(last_check)
        _sync_folder(real.parent)
    finally:
        _remove_tree(folder.partial)
