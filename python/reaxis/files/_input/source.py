"""What the user named as input: one file, or a folder of shards with its indexes."""

import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from reaxis.files._errors import OptionError, option, quote, reading_header, some_of, trying_to
from reaxis.files._formats import detect, safetensors
from reaxis.files._formats.address import source_address
from reaxis.files._formats.containers import Naming, read_container
from reaxis.files._input.globs import matching
from reaxis.files._json import parse_object
from reaxis.files._output.journal import finish_interrupted
from reaxis.files._output.system import OWN_PREFIX
from reaxis.files._report import FileInfo
from reaxis.files._tensors.stored import Identity, StoredFile

# These describe the original files, so they would be wrong for the new ones.
_NOT_COPIED = {".git", ".cache"}


@dataclass
class Index:
    """A ``model.safetensors.index.json``, and the shards that it names."""

    path: Path
    document: dict[str, Any]
    shards: dict[Path, list[str]]
    identity: Identity
    mode: int


@dataclass
class Source:
    """``folder`` is ``None`` for a single file."""

    files: list[StoredFile]
    folder: Path | None = None
    indexes: list[Index] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    # By their names within `folder`, parents first.
    folder_modes: dict[Path, int] = field(default_factory=dict)
    # If not, its files may belong to several models, and each is rewritten by itself.
    is_one_checkpoint: bool = True
    is_named_by_index: bool = False
    # If it has any, `files` and `indexes` are those of all, and the rest is that of rank 0.
    ranks: list["Source"] = field(default_factory=list)
    # Of the other files that have been read so far.
    identities: dict[Path, Identity] = field(init=False)

    def __post_init__(self) -> None:
        self.identities = {index.path: index.identity for index in self.indexes}

    @property
    def paths(self) -> list[Path]:
        """Those of the files that hold tensors."""
        return [file.path for file in self.files]

    def name_of(self, path: Path) -> Path:
        """Return the name of a file within the folder."""
        assert self.folder is not None
        return path.relative_to(self.folder)

    def check_complete(self) -> None:
        """Raise if an index names a shard or a tensor that is not there."""
        for error in self._absences():
            raise error

    def check_unchanged(self) -> None:
        """Raise if any file is no longer what was read."""
        for file in self.files:
            file.check_unchanged()
        for path, identity in self.identities.items():
            identity.check(path)

    def info(self) -> list[FileInfo]:
        """Return the public description. What is absent is noted on the first file."""
        if not self.files:
            self.check_complete()
        first, *rest = (file.info() for file in self.files)
        return [replace(first, notes=(*first.notes, *map(str, self._absences()))), *rest]

    def _absences(self) -> Iterator[Exception]:
        present = {file.path: {t.name for t in file.contents.tensors} for file in self.files}
        for index in self.indexes:
            for shard, names in index.shards.items():
                missing = [name for name in names if name not in present.get(shard, ())]
                if not missing:
                    continue
                more = f" and {len(missing) - 1} more" if missing[1:] else ""
                entry = f"{index.path} puts {quote(missing[0])}{more} in {shard}"
                if shard in present:
                    yield ValueError(f"{entry}, which lacks {'them' if more else 'it'}")
                else:
                    yield FileNotFoundError(f"{entry}: {os.strerror(errno.ENOENT)}")


def _shard_path(folder: Path, name: Any) -> Path:
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError(f"it names the shard {quote(name)}, which is not a file name")
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or "\\" in name:
        raise ValueError(f"it names the shard {quote(name)}, which lies outside its folder")
    return folder / relative


def read_index(path: Path) -> Index:
    """Read an index of shards."""
    with detect.open_regular(path) as file, reading_header(path):
        status = os.fstat(file.fileno())
        if status.st_size > safetensors.MAX_HEADER_BYTES:
            raise ValueError(f"an index may have at most {safetensors.MAX_HEADER_BYTES} bytes")
        text = file.read()
        detect.refuse_known(text)
        document = parse_object(text, "it")
        if not isinstance(document.get("weight_map"), dict):
            raise ValueError('it is JSON, but lacks the "weight_map" of an index of shards')
        shards: dict[Path, list[str]] = {}
        for tensor, shard in document["weight_map"].items():
            shards.setdefault(_shard_path(path.parent, shard), []).append(tensor)
    return Index(path, document, shards, Identity.of(status), status.st_mode)


def _walk(folder: Path, skipped: Path | None, above: frozenset[Path]) -> Iterator[Path]:
    """Yield a folder and all in it. Links are followed: Hugging Face snapshots are made of them."""
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder that holds it")
    finish_interrupted(folder, above=False)
    with trying_to("read", folder):
        entries = sorted(folder.iterdir())
    yield folder
    for entry in entries:
        if entry.name in _NOT_COPIED or entry.name.startswith(OWN_PREFIX):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() != skipped:
            yield from _walk(entry, skipped, above | {folder.resolve()})


def _pytorch_shards(folder: Path, names: list[Path]) -> tuple[list[Index], set[Path]]:
    """Return a folder's weights, among the other pickles that a trainer leaves there."""
    beside = [path for path in names if path.parent == folder]
    indexes = [read_index(path) for path in beside if path.match("*.bin.index*.json")]
    pickles = [path for path in beside if path.suffix.lower() in (".bin", ".pt", ".pth")]
    models = [path for path in pickles if path.match("*model*.bin")]
    if indexes or models or len(pickles) < 2:
        return indexes, set() if indexes else set(models or pickles)
    listed = some_of([path.name for path in pickles])
    raise ValueError(f"{folder} holds several PyTorch files, so name one of them: {listed}")


def _shards(folder: Path, paths: list[Path], *, as_one: bool) -> tuple[list[Index], set[Path]]:
    # "._name" is the resource fork that macOS leaves beside a file.
    names = [path for path in paths if not path.name.startswith("._")]
    if as_one:
        names = [path for path in names if path.parent == folder]
    indexes = [read_index(p) for p in names if p.match("*.safetensors.index*.json")]
    shards = {path for path in names if path.suffix == ".safetensors"}
    if not indexes and not shards:
        return _pytorch_shards(folder, names)
    return indexes, set() if as_one and indexes else shards


def _instead_of_shards(folder: Path, paths: list[Path]) -> str:
    """Say what a folder without a checkpoint holds."""
    if first := next(filter(Path.is_dir, (rank_folder(folder, 0), folder / "mp_rank_00")), None):
        return f"ranks, so name one, such as {first}, or join them with {option('reverse')}"
    for path in paths:
        if path.suffix.lower() in (".npy", ".tif", ".tiff") and path.parent == folder:
            return f"{path.suffix} files; to stack them, name them as '{folder / '*'}{path.suffix}'"
        if path.suffix == ".safetensors":
            return f"no checkpoint but in its folders, so name one, such as {path.parent}"
    return "no .safetensors file, and none of PyTorch's"


def _read_folder(
    folder: Path, only: Index | None, raw: detect.RawOptions, output: Path | None, *, as_one: bool
) -> Source:
    if raw.shape is not None:
        raise OptionError(f"{folder} is a folder, and {option('shape')} is only for raw files")
    paths, folder_modes = [], {}
    for path in _walk(folder, output.resolve() if output else None, frozenset()):
        if path.is_dir():
            folder_modes[path.relative_to(folder)] = path.stat().st_mode
        else:
            paths.append(path)
    indexes, shards = ([only], set()) if only else _shards(folder, paths, as_one=as_one)
    shards.update(*(index.shards for index in indexes))
    if not shards:
        raise ValueError(f"{folder} holds {_instead_of_shards(folder, paths)}")

    absent = {path for index in indexes for path in index.shards if not os.path.exists(path)}
    files = {path: detect.read_file(path, raw) for path in sorted(shards - absent)}
    is_pytorch = all(file.format == "pytorch" for file in files.values())
    for file in files.values():
        if file.format != "safetensors" and not is_pytorch:
            raise ValueError(f"{file.path} is a .{file.format} file, not a .safetensors shard")
        # An index may name a shard in a folder that is otherwise passed over.
        for name in reversed(file.path.relative_to(folder).parents):
            folder_modes.setdefault(name, (folder / name).stat().st_mode)
    others = [path for path in paths if path not in files]
    kind = as_one or is_pytorch, only is not None
    return Source(list(files.values()), folder, indexes, others, folder_modes, *kind)


def _check_no_raw_options(raw: detect.RawOptions, source: object) -> None:
    if raw != detect.RawOptions():
        names = f"{option('shape')}, {option('dtype')} and {option('offset')}"
        raise OptionError(f"{names} are for raw files, and not for {source}")


def read_frames(paths: list[Path], name: Path, raw: detect.RawOptions) -> Source:
    """Read files as one array, whose first axis counts them."""
    _check_no_raw_options(raw, name)
    from reaxis.files._formats.frames import read_stack

    return Source([read_stack(paths, name)])


def read_object(array: Any, raw: detect.RawOptions) -> Source:
    """Describe the caller's array."""
    _check_no_raw_options(raw, "an array")
    from reaxis.files._formats.objects import as_source

    return Source([as_source(array)])


def read_source(
    path: Path,
    raw: detect.RawOptions,
    output: Path | None = None,
    *,
    as_one: bool = False,
    naming: Naming = "paths",
) -> Source:
    """Read all headers. If ``output`` lies within a folder, it is not taken as part of it.

    With ``as_one``, a folder stands for the checkpoint right in it, and not for all that it holds.
    ``naming`` is for the arrays of HDF5, NetCDF and Zarr.
    """
    if raw.shape is not None:
        finish_interrupted(path)
    elif address := source_address(path):
        _check_no_raw_options(raw, address)
        return Source([read_container(address, naming)])
    if (paths := matching(path)) is not None:
        return read_frames(paths, path, raw)
    if path.is_dir():
        return _read_folder(path, None, raw, output, as_one=as_one)
    if raw.shape is None:
        start = detect.sniff(path)
        if start.startswith(detect.TIFF_MAGICS) and not safetensors.begins(start):
            _check_no_raw_options(raw, path)
            from reaxis.files._formats.frames import read_tiff

            return Source([read_tiff(path)])
        found = detect.format_of(start)
        # Every format of tensors has a null among its first bytes.
        is_text = found is None or b"\0" not in start[:8]
        if found == "index" or (is_text and path.suffix == ".json"):
            return _read_folder(path.parent, read_index(path), raw, output, as_one=as_one)
    return Source([detect.read_file(path, raw)])


def rank_folder(folder: Path, rank: int) -> Path:
    """Return where a rank's checkpoint lies."""
    return folder / f"rank-{rank}"


def count_ranks(folder: Path) -> int:
    """Return how many ranks a folder has, if its last is there."""
    names = (path.name.removeprefix("rank-") for path in folder.glob("rank-*") if path.is_dir())
    return max((int(name) + 1 for name in names if name.isascii() and name.isdigit()), default=0)
