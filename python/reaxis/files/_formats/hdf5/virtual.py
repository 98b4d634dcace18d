"""Where the data of a virtual or external dataset is missing, HDF5 answers with the fill value."""

import os
import resource
from pathlib import Path
from typing import Any

from reaxis.files._deferred import library
from reaxis.files._errors import quote

# For the result, temporary files and the libraries' own.
_SPARE_DESCRIPTORS = 32
_MAX_DEPTH = 16


def _places(name: str, home: Path) -> list[Path]:
    """Return where HDF5 looks for a source, in its order."""
    given = Path(name)
    relative = Path(given.name) if given.is_absolute() else given
    prefixes = filter(None, os.environ.get("HDF5_VDS_PREFIX", "").split(":"))
    folders = [Path(prefix.replace("${ORIGIN}", str(home.parent))) for prefix in prefixes]
    folders += [home.parent, Path(), home.resolve().parent]
    return [given] * given.is_absolute() + [folder / relative for folder in folders]


def _check_source(file: Any, name: str, spaces: list[Any], files: set[Path], depth: int) -> None:
    h5py = library("h5py")
    if not isinstance(source := file.get(name), h5py.Dataset):
        raise OSError(f"it has no dataset {quote(name)}")
    for options, number in spaces:
        try:
            taken, given = options.get_virtual_srcspace(number), options.get_virtual_vspace(number)
            if taken.get_select_type() == h5py.h5s.SEL_ALL:
                is_short = given.get_select_npoints() > source.size
            else:
                is_short = any(map(int.__ge__, taken.get_select_bounds()[1], source.shape))
        except (RuntimeError, TypeError, ValueError):  # an unlimited or empty selection
            continue
        if is_short:
            raise OSError(f"{quote(name)} has shape {list(source.shape)}, which is too small")
    _check(source, files, depth + 1)


def _check_external(dataset: Any) -> None:
    rest, home = dataset.nbytes, Path(dataset.file.filename).parent
    prefix = os.environ.get("HDF5_EXTFILE_PREFIX", "").replace("${ORIGIN}", str(home))
    for name, offset, size in dataset.external:
        path, count = Path(prefix, name), min(size, rest)
        if count and (not path.is_file() or path.stat().st_size < offset + count):
            raise OSError(f"its data lies in {quote(name)}, which is missing or too short")
        rest -= count


def _check(dataset: Any, files: set[Path], depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise OSError(f"virtual datasets are nested deeper than the limit of {_MAX_DEPTH}")
    if dataset.external:
        _check_external(dataset)
    if not dataset.is_virtual:
        return
    options, home = dataset.id.get_create_plist(), Path(dataset.file.filename)
    sources: dict[tuple[str, str], list[Any]] = {}
    for number in range(options.get_virtual_count()):
        names = options.get_virtual_filename(number), options.get_virtual_dsetname(number)
        # A numbered series is as long as its files go on, but must begin.
        name, inner = (each.replace("%b", "0").replace("%%", "%") for each in names)
        sources.setdefault((name, inner), []).append((options, number))
    room = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE_DESCRIPTORS
    room -= len(os.listdir("/dev/fd"))
    for (name, inner), spaces in sources.items():
        try:
            path = home if name == "." else next(filter(os.path.exists, _places(name, home)), None)
            if path is None:
                raise OSError("it is not found")
            files.add(path)
            if len(files) > room:
                raise OSError("HDF5 keeps all sources open, and 'ulimit -n' allows no more files")
            if name != "." and dataset.file.mode != "r" and not os.access(path, os.W_OK):
                raise OSError("it is read-only, and HDF5 opens it for writing, as this file is")
            with library("h5py").File(path) as file:
                _check_source(file, inner, spaces, files, depth)
        except OSError as error:
            raise OSError(f"its source {quote(f'{name}:{inner}')}: {error}") from error


def why_unreadable(dataset: Any) -> str | None:
    """Name the first source that HDF5 would pass over in silence."""
    try:
        _check(dataset, set(), 0)
    except OSError as error:
        return str(error)
    return None
