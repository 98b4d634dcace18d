"""A result that is a folder, or some files of one."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from reaxis.files._errors import trying_to
from reaxis.files._output import journal, system
from reaxis.files._output.file import LastCheck, check_target, synced_file
from reaxis.files._output.permissions import mode_at_birth, take_over
from reaxis.files._output.system import is_own_folder


def _can_swap(folder: Path) -> bool:
    # A rename cannot move a mount point, and would leave the user's shell in a removed folder.
    is_shared = bool(folder.stat().st_mode & stat.S_ISVTX)
    is_fixed = os.path.ismount(folder) or not os.access(folder.parent, os.W_OK)
    return not (is_shared or is_fixed or Path.cwd().is_relative_to(folder))


def _link(old: Path, new: Path) -> None:
    """Give a file, or all in a folder, a second name."""
    if not is_own_folder(old):
        os.link(old, new, follow_symlinks=False)
        return
    status = old.stat()
    if os.path.ismount(old) or os.geteuid() not in (0, status.st_uid):
        raise PermissionError(f"{old} cannot be made anew")
    new.mkdir(stat.S_IRWXU)
    for entry in old.iterdir():
        _link(entry, new / entry.name)
    system.sync_names(new)
    take_over(old, new)
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))


def _bring_over(old: Path, new: Path) -> None:
    """Move what others have made or replaced in a folder since its files were linked."""
    if is_own_folder(old) and is_own_folder(new):
        for entry in old.iterdir():
            _bring_over(entry, new / entry.name)
    elif not os.path.lexists(new) or not os.path.samestat(old.lstat(), new.lstat()):
        os.replace(old, new)


class NewFolder:
    """A result that is put together in ``partial``. Names are relative to it, and parents first."""

    def __init__(self, target: Path, real: Path, work: Path) -> None:
        self.target = target
        self.partial = work / journal.NEW
        # Whether a file or folder of the target goes, even if the result has none of its name.
        self.supersedes: Callable[[Path], bool] = lambda _: False
        self._real, self._work = real, work
        self._source_modes: dict[Path, int] = {}
        self._existing: set[Path] = set()

    def _replaced(self, name: Path) -> Path | None:
        return self._real / name if name == Path() or name.parent in self._existing else None

    def add_folder(self, name: Path, source_mode: int) -> None:
        """Make a folder, unless the result has it."""
        if name in self._source_modes:
            return
        replaced = self._replaced(name)
        if replaced is not None and is_own_folder(replaced):
            self._existing.add(name)
        self._source_modes[name] = source_mode
        (self.partial / name).mkdir(mode_at_birth(source_mode, replaced) | stat.S_IRWXU)

    @contextlib.contextmanager
    def add_file(self, name: Path, source_mode: int) -> Iterator[BinaryIO]:
        """Yield a new file."""
        with (
            trying_to("write", self.target / name),
            synced_file(self.partial / name, source_mode, self._replaced(name)) as file,
        ):
            yield file

    def put_in_place(self, last_check: LastCheck) -> None:
        """Replace the files of the target that the result holds or supersedes, and no others."""
        for name in reversed(self._source_modes):
            if name in self._existing:
                take_over(self._real / name, self.partial / name)
            system.sync_names(self.partial / name)
        last_check()
        if Path() in self._existing:
            self._merge()
        else:
            os.rename(self.partial, self._real)
        for name, mode in reversed(self._source_modes.items()):
            # Its owner had to write a folder, and to move it.
            if name not in self._existing and (denied := ~mode & stat.S_IRWXU):
                folder = self._real / name
                folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~denied)

    def _renames(self) -> journal.Renames:
        renames = journal.Renames([], [])
        for folder in sorted(self._existing):
            own = set(os.listdir(self.partial / folder))
            for name in (folder / each for each in sorted(own)):
                if name not in self._existing:
                    if not self.supersedes(name):
                        is_folder = (self.partial / name).is_dir()
                        check_target(self._real / name, folder=is_folder, force=True)
                    renames.new.append(name)
            others = (folder / each for each in sorted(set(os.listdir(self._real / folder)) - own))
            renames.gone.extend(filter(self.supersedes, others))
        return renames

    def _merge(self) -> None:
        renames = self._renames()
        changed = [*renames.new, *renames.gone]
        if not changed:
            return
        top = Path(os.path.commonpath([name.parent for name in changed]))
        first = self._real / changed[0]
        is_plain = not (self.partial / changed[0]).is_dir() or not os.path.lexists(first)
        if changed == renames.new[:1] and is_plain and not is_own_folder(first):
            os.replace(self.partial / changed[0], first)
            system.sync_names(first.parent)
        elif not self._swap(top, set(changed)):
            journal.commit(self._work, self._real, renames)

    def _swap(self, top: Path, changed: set[Path]) -> bool:
        """Exchange the folder that holds all changes, once its other files are linked."""
        old, new = self._real / top, self.partial / top
        if not _can_swap(old) or self._work.is_relative_to(old):
            return False
        folders = [name for name in self._existing if name.is_relative_to(top)]

        def others(root: Path) -> Iterator[Path]:
            for folder in folders:
                names = (folder / each for each in os.listdir(root / folder))
                yield from (n for n in names if n not in changed and n not in self._existing)

        try:
            for name in others(self._real):
                _link(self._real / name, self.partial / name)
        except OSError:
            return False
        for folder in folders:
            system.sync_names(self.partial / folder)
        if not system.exchange(new, old):
            return False
        system.sync_names(old.parent)
        for name in others(self.partial):
            with contextlib.suppress(OSError):
                _bring_over(self.partial / name, self._real / name)
        return True


@contextlib.contextmanager
def new_folder(
    target: Path, source_mode: int, last_check: LastCheck, *, force: bool, name: object = None
) -> Iterator[NewFolder]:
    """Yield a folder whose files become those of ``target`` once all are complete."""
    real = target.resolve()
    # Renames cannot cross a mount point, and need a folder that may be written.
    beside = not real.exists() or (not os.path.ismount(real) and os.access(real.parent, os.W_OK))
    work = system.partial_name(real.parent if beside else real)
    try:
        with trying_to("write", str(name or target)):
            work.mkdir(stat.S_IRWXU)
            folder = NewFolder(target, real, work)
            folder.add_folder(Path(), source_mode)
            yield folder
            if beside and real.exists():
                check_target(target, folder=True, force=force)
            folder.put_in_place(last_check)
        system.sync_names(real.parent)
    finally:
        system.remove_tree(work)
