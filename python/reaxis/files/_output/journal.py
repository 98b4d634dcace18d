"""The commit of a folder that cannot be swapped: several renames, which the next command finishes.

The staging folder, with the list of renames in it, is first renamed into the target. Then all old
files leave, and only then do the new ones come, so that no mixture of the two ever loads.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reaxis.files._errors import trying_to
from reaxis.files._output import system

NAME = f"{system.OWN_PREFIX}commit"
# Within the staging folder.
NEW, _OLD, _LIST = "new", "old", "renames.json"


class Renames(NamedTuple):
    """Names within the target: those that the result brings, and those that only go."""

    new: list[Path]
    gone: list[Path]


def _steps(folder: Path, renames: Renames) -> Iterator[tuple[Path, Path]]:
    """Yield the renames that are still due, wherever an earlier attempt stopped."""
    work = folder / NAME
    due = {name: None for name in renames.new if os.path.lexists(work / NEW / name)}
    for number, name in enumerate([*renames.new, *renames.gone]):
        if (name in due or number >= len(renames.new)) and os.path.lexists(folder / name):
            yield folder / name, work / _OLD / str(number)
    yield from ((work / NEW / name, folder / name) for name in due)


def _close(folder: Path, renames: Renames) -> None:
    for parent in {name.parent for names in renames for name in names}:
        system.sync_names(folder / parent)
    os.rename(folder / NAME, rest := system.partial_name(folder))
    system.remove_tree(rest)


def commit(work: Path, folder: Path, renames: Renames) -> None:
    """Put what lies in ``work / NEW`` into a folder. An error or Ctrl-C undoes that."""
    (work / _OLD).mkdir()
    with (work / _LIST).open("w") as file:
        json.dump([list(map(str, names)) for names in renames], file)
        file.flush()
        os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(file, fcntl.LOCK_EX)
        system.sync_names(work)
        begun: list[tuple[Path, Path]] = []
        try:
            begun.append((work, folder / NAME))
            os.rename(work, folder / NAME)
            system.sync_names(folder)
            for step in _steps(folder, renames):
                begun.append(step)
                os.rename(*step)
        except BaseException:
            for before, after in reversed(begun):
                if not os.path.lexists(before):
                    os.rename(after, before)
            raise
        _close(folder, renames)


def _read_list(text: str, folder: Path) -> Renames:
    renames = Renames(*(list(map(Path, names)) for names in json.loads(text)))
    for name in (*renames.new, *renames.gone):
        for base in (folder, folder / NAME / NEW):
            place = base / name
            if (
                not name.name
                or name.is_absolute()
                or place.resolve() == folder
                or ".." in name.parts
            ):
                raise ValueError(f"it names {name}")
            if place.parent.resolve() != place.parent:
                raise ValueError(f"{name} lies behind a link")
    return renames


def _finish(folder: Path) -> bool:
    with trying_to("finish the commit in", folder), (folder / NAME / _LIST).open("r+") as file:
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)  # its own command may still be at work
        if not (folder / NAME).exists():
            return False
        try:
            renames = _read_list(file.read(), folder)
            if not system.is_own_folder(folder / NAME / _OLD):
                raise ValueError("it has no folder for the old files")
        except (TypeError, ValueError) as error:
            raise ValueError(f"{folder / NAME} is no list of renames: {error}") from error
        for step in _steps(folder, renames):
            os.rename(*step)
        _close(folder, renames)
    return True


def finish_interrupted(path: Path, *, above: bool = True) -> None:
    """Complete a killed command's commit in this folder or one above it, and then stop.

    To go on might turn the result a second time.
    """
    real = Path(os.path.realpath(path))
    for folder in (real, *real.parents) if above else (real,):
        if not os.path.isdir(work := folder / NAME):
            continue
        if (folder == real or work.lstat().st_uid == os.geteuid()) and _finish(folder):
            raise OSError(
                f"a command was killed while it replaced the files of {folder}; that is now "
                "finished, so the folder holds its result, and nothing else was done"
            )
