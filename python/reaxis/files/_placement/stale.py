"""What lies beside a checkpoint's tensors, and would be wrong beside their rewrite."""

import collections
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reaxis.files._errors import trying_to
from reaxis.files._tensors.stored import Tensor

_SHARD_NUMBER = r"-\d+-of-\d+"
# Hugging Face's loaders look for these names, with a variant such as fp16 after them.
_LOADED = re.compile(r"(?:pytorch_)?(model)(\.\w+)?|(\w+_model)(\.\w+)?")
CONFIG = "config.json"


def stem_of(name: str) -> str:
    """Return what all shards of a checkpoint are called, with any variant: ``model.fp16``."""
    stem = re.sub(_SHARD_NUMBER, "", Path(name).stem)
    return re.sub(r"^pytorch_model(?=\.|$)", "model", stem)


def is_loaders_name(stem: str) -> bool:
    """Return whether a stem means something beyond its folder."""
    return (found := _LOADED.fullmatch(stem)) is not None and (found[1] or found[4]) is not None


def index_name(stem: str) -> str:
    """Return the name of the index of a checkpoint's shards."""
    base, dot, variant = stem.partition(".") if _LOADED.fullmatch(stem) else (stem, "", "")
    return f"{base}.safetensors.index{dot}{variant}.json"


def checkpoint_in(folder: Path, stem: str) -> Iterator[Path]:
    """Yield the files that a loader would take for the checkpoint of this stem."""
    indexes = index_name(stem), f"{stem}.safetensors.index.json"
    for path in sorted(folder.glob("*")):
        if path.name in indexes or (path.suffix == ".safetensors" and _same_stem(path, stem)):
            yield path


def _same_stem(path: Path, stem: str) -> bool:
    return re.sub(_SHARD_NUMBER, "", path.stem) == stem


def recast_config(path: Path, pairs: Iterable[tuple[Tensor, Tensor]]) -> bytes | None:
    """Return a config.json that names the type of most weights, if a cast has changed that."""
    old_types, new_types = collections.Counter[str](), collections.Counter[str]()
    for before, after in pairs:
        if after.type.is_wide_float:
            count = math.prod((after.record or after).shape)
            old_types[before.type.name] += count
            new_types[after.type.name] += count
    if not new_types:
        return None
    old, new = (counts.most_common(1)[0][0] for counts in (old_types, new_types))
    if old == new:
        return None
    with trying_to("read", path):
        text = path.read_bytes()
    # That of quantization_config is about something else.
    key = rb'"quantization_config"\s*:\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}'
    key += rb'|("(?:torch_)?dtype"\s*:\s*"(?:torch\.)?)b?float(?:16|32|64)"'
    changed = re.sub(
        key, lambda found: found[1] + new.encode() + b'"' if found[1] else found[0], text
    )
    return None if changed == text else changed
