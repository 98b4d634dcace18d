"""The checkpoints of tensor-parallel ranks, by our names or by others'."""

import os
import re
from dataclasses import replace
from pathlib import Path

from reaxis.files._errors import some_of, trying_to
from reaxis.files._formats.detect import RawOptions
from reaxis.files._input.source import Source, read_source

_PLACEHOLDER = re.compile(r"\{rank(?::0?[0-9]*d?)?\}")
_FOLDERS = ("rank-{rank}", "mp_rank_{rank}")
_PIPELINE_STAGE = re.compile(r"mp_rank_[0-9]+_[0-9]+")
# Megatron keeps an optimizer's state beside these.
_MEGATRON_FILES = ("model_optim_rng.pt", "model_rng.pt")
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth")


def _names_in(folder: Path) -> list[str]:
    with trying_to("read", folder):
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))


def _numbered(pattern: Path, *, only_folders: bool = False) -> list[Path]:
    """Return the paths that a pattern stands for, in the order of their ranks."""
    at = next(i for i, part in enumerate(pattern.parts) if _PLACEHOLDER.search(part))
    folder, rest = Path(*pattern.parts[:at]), pattern.parts[at + 1 :]
    first, *others = map(re.escape, _PLACEHOLDER.split(pattern.parts[at]))
    expression = re.compile(first + "([0-9]{1,9})" + r"(?:\1)".join(others))
    found: dict[int, Path] = {}
    for match in filter(None, map(expression.fullmatch, _names_in(folder))):
        path = folder.joinpath(match[0], *(_PLACEHOLDER.sub(match[1], part) for part in rest))
        if only_folders and not path.is_dir():
            continue
        if (other := found.setdefault(int(match[1]), path)) != path:
            raise ValueError(f"both {other} and {path} are rank {int(match[1])}")
    if missing := [rank for rank in range(len(found)) if rank not in found]:
        raise FileNotFoundError(f"there is {found[max(found)]}, but no rank {missing[0]} beside it")
    return [found[rank] for rank in range(len(found))]


def is_pattern(path: Path) -> bool:
    """Return whether a path has ``{rank}`` for a number, and is no name of its own."""
    return _PLACEHOLDER.search(str(path)) is not None and not os.path.lexists(path)


def find_ranks(path: Path) -> list[Path]:
    """Return each rank's file or folder, if a path stands for ranks."""
    if is_pattern(path):
        if not (ranks := _numbered(path)):
            raise FileNotFoundError(f"nothing matches {path}")
        return ranks
    if not path.is_dir() or _PLACEHOLDER.search(str(path)):
        return []
    if stages := list(filter(_PIPELINE_STAGE.fullmatch, _names_in(path))):
        stage = stages[0].rpartition("_")[2]
        raise ValueError(
            f"{path} holds stages of a pipeline, {some_of(stages)}; name the ranks of one, "
            f"as in '{path / 'mp_rank_{rank}'}_{stage}'"
        )
    ours, megatrons = (_numbered(path / name, only_folders=True) for name in _FOLDERS)
    if ours and megatrons:
        raise ValueError(
            f"{path} holds both {ours[0].name} and {megatrons[0].name}; name one kind, "
            f"as in '{path / _FOLDERS[1]}'"
        )
    return ours or megatrons


def with_its_partners(path: Path) -> Path:
    """Return the pattern of all Megatron's ranks for one of them, which is no model by itself."""
    folder = path.parent if path.name in _MEGATRON_FILES else path
    found = re.fullmatch("mp_rank_[0-9]+(_[0-9]+)?", folder.name)
    return folder.with_name(_FOLDERS[1] + (found[1] or "")) if found and path.exists() else path


def weights_beside(path: Path) -> str | None:
    """Return the name of a checkpoint that a folder holds beside its ranks."""
    names = _names_in(path) if path.is_dir() else []
    return next((name for name in names if name.endswith(_WEIGHTS[0])), None)


def config_folder(rank: Path, given: Path) -> Path:
    """Return where a rank's config.json is: in its own folder, or in the one that holds all."""
    own = rank if rank.is_dir() else rank.parent
    shared = next(each for each in (given, *given.parents) if not is_pattern(each))
    return own if (own / "config.json").exists() else shared


def _checkpoint_in(rank: Path) -> Path:
    if not rank.is_dir() or weights_beside(rank):
        return rank
    return next((rank / name for name in _MEGATRON_FILES if (rank / name).is_file()), rank)


def read_ranks(paths: list[Path], raw: RawOptions, *, as_one: bool) -> Source:
    """Read the checkpoints of all ranks."""
    ranks = [read_source(_checkpoint_in(path), raw, as_one=as_one) for path in paths]
    return replace(
        ranks[0],
        files=[file for rank in ranks for file in rank.files],
        indexes=[index for rank in ranks for index in rank.indexes],
        ranks=ranks,
    )


def _holds_only_ranks(folder: Path) -> bool:
    names = _names_in(folder)
    ranks = [name for name in names if re.fullmatch("(rank-|mp_rank_)[0-9_]+", name)]
    others = (folder / name for name in names if name not in ranks)
    return bool(ranks) and not any(each.is_dir() or each.suffix in _WEIGHTS for each in others)


def read_everything(path: Path, raw: RawOptions) -> Source:
    """Read all that a path stands for, to be looked at: any ranks, and folders within folders."""
    if is_pattern(path):
        return read_ranks(find_ranks(path), raw, as_one=False)
    if path.is_dir() and _holds_only_ranks(path):
        try:
            ranks = find_ranks(path)
        except (ValueError, FileNotFoundError):
            if not any(path.glob("*/*.safetensors")):
                raise
            ranks = []  # those that are there can still be read, as any other folders
        if ranks:
            return read_ranks(ranks, raw, as_one=False)
    return read_source(_checkpoint_in(path), raw)
