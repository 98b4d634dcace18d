"""What the user named as input: one file, or a folder of shards with its indexes."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from reaxis.files import _detect, _safetensors
from reaxis.files._errors import OptionError, about, quote, trying_to
from reaxis.files._json import parse_object
from reaxis.files._stored import StoredFile

# These describe the original files, so they would be wrong for the new ones.
_NOT_COPIED = {".git", ".cache"}


@dataclass
class Index:
    """A ``model.safetensors.index.json``, and the shards that it names."""

    path: Path
    document: dict[str, Any]
    shards: dict[Path, list[str]]

    def resized(self, before: Mapping[Path, int], after: Mapping[Path, int]) -> bytes | None:
        """Return the index for shards of these new sizes, or ``None`` if it stays as it is."""
        if all(before[shard] == after[shard] for shard in self.shards):
            return None
        metadata = self.document.get("metadata")
        metadata = dict(metadata) if isinstance(metadata, dict) else {}
        metadata["total_size"] = sum(after[shard] for shard in self.shards)
        return (json.dumps(self.document | {"metadata": metadata}, indent=2) + "\n").encode()


@dataclass
class Source:
    """``folder`` is ``None`` for a single file."""

    files: list[StoredFile]
    folder: Path | None = None
    indexes: list[Index] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)


def _shard_path(folder: Path, name: Any) -> Path:
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError(f"it names the shard {quote(name)}, which is not a file name")
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or "\\" in name:
        raise ValueError(f"it names the shard {quote(name)}, which lies outside its folder")
    return folder / relative


def _read_index(path: Path) -> Index:
    with _detect.open_regular(path) as file, trying_to("read", path), about(path):
        if os.fstat(file.fileno()).st_size > _safetensors.MAX_HEADER_BYTES:
            raise ValueError(f"an index may have at most {_safetensors.MAX_HEADER_BYTES} bytes")
        text = file.read()
        _detect.refuse_known(text)
        document = parse_object(text, "it")
        if not isinstance(document.get("weight_map"), dict):
            raise ValueError('it is JSON, but lacks the "weight_map" of an index of shards')
        shards: dict[Path, list[str]] = {}
        for tensor, shard in document["weight_map"].items():
            shards.setdefault(_shard_path(path.parent, shard), []).append(tensor)
    return Index(path, document, shards)


def _walk(folder: Path, skipped: Path | None, above: frozenset[Path]) -> Iterator[Path]:
    """Yield all files. Links are followed, since a Hugging Face snapshot consists of them."""
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder that holds it")
    with trying_to("read", folder):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if entry.name in _NOT_COPIED or entry.name.startswith(".reaxis-"):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() != skipped:
            yield from _walk(entry, skipped, above | {folder.resolve()})


def _check_index(index: Index, files: Mapping[Path, StoredFile]) -> None:
    for shard, names in index.shards.items():
        present = {tensor.name for tensor in files[shard].contents.tensors}
        if missing := [name for name in names if name not in present]:
            raise ValueError(f"{index.path} puts {quote(missing[0])} in {shard}, which lacks it")


def _read_folder(
    folder: Path, only: Index | None, raw: _detect.RawOptions, output: Path | None
) -> Source:
    if raw.shape is not None:
        raise OptionError(f"{folder} is a folder, and --shape is only for raw files")
    paths = list(_walk(folder, output.resolve() if output else None, frozenset()))
    if only is not None:
        indexes, shards = [only], set(only.shards)
    else:
        # "._name" is the resource fork that macOS leaves beside a file.
        names = [path for path in paths if not path.name.startswith("._")]
        indexes = [_read_index(p) for p in names if p.match("*.safetensors.index*.json")]
        shards = {path for path in names if path.suffix == ".safetensors"}
        shards.update(*(index.shards for index in indexes))
    if not shards:
        raise ValueError(f"{folder} holds no .safetensors file")

    files = {path: _detect.read_file(path, raw) for path in sorted(shards)}
    for file in files.values():
        if file.format != "safetensors":
            raise ValueError(f"{file.path} is a .{file.format} file, not a .safetensors shard")
    for index in indexes:
        _check_index(index, files)
    return Source(list(files.values()), folder, indexes, [p for p in paths if p not in files])


def read_source(path: Path, raw: _detect.RawOptions, output: Path | None = None) -> Source:
    """Read all headers. If ``output`` lies within a folder, it is not taken as part of it."""
    if path.is_dir():
        return _read_folder(path, None, raw, output)
    if raw.shape is None and _detect.format_of(_detect.sniff(path)) == "index":
        return _read_folder(path.parent, _read_index(path), raw, output)
    return Source([_detect.read_file(path, raw)])
