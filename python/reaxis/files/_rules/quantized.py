"""Which tensors are the scales of a quantized weight, and which block of it each entry is for."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._input.config import read_config
from reaxis.files._rules.tasks import Input
from reaxis.files._tensors.stored import Tensor

# As FP8, compressed-tensors, ModelOpt, GPTQ, AWQ, bitsandbytes, MLX and Ascend name them.
_SCALE = re.compile(
    r"(?:^|[._/])(scale_inv|scale_weight|(?:global_|deq_)?scales?(?:_2)?|zero_points?|q?zeros?"
    r"|offset|absmax|SCB|biases|g_idx)$"
)
_WEIGHTS = ("weight", "qweight", "weight_packed", "kernel", "w", "W_q")
# What lies beside a weight and is not for its elements: its bias, adapters, and what describes
# activations.
_NO_SCALE = re.compile(
    r"(?:^|[._/])(?:b|bias|(?:lora|running|in(?:put)?|out(?:put)?|act\w*|[qkv]|kv)_\w+)$"
)

# A last block may be short, and shapes alone then leave its size open. These are the usual ones.
_USUAL_BLOCKS = (16, 32, 64, 128, 256)
_NARROWEST_BITS = 2


def is_quantized(type: Element) -> bool:
    """Return whether weights of this type are dequantized."""
    return type.bits <= 32 if type.is_integer else type.kind == "float" and type.bits <= 8


def is_group_index(name: str) -> bool:
    """Return whether a tensor numbers, for each input of a weight, the group of its scales."""
    return name.endswith("g_idx")


def has_scales_name(name: str) -> bool:
    """Return whether a known scheme names a scale so."""
    return _SCALE.search(name) is not None


def weights_named_by(scale: str) -> list[str]:
    """Return the names that the weight of a scale of this name may have, likeliest first."""
    if (found := _SCALE.search(scale)) is None:
        # Any other name may be a scale's, of a weight that it begins with or of its module's.
        if _NO_SCALE.search(scale) or (leaf := re.split("[./]", scale)[-1]) in _WEIGHTS:
            return []
        stems = [scale[: each.start()] for each in re.finditer("[._/]", scale)][::-1]
        module = scale.removesuffix(leaf)
        return stems + [module + weight for weight in _WEIGHTS if module]
    stem, module = scale[: found.start()], scale[: found.start(1)]
    names = [stem, f"{stem}_packed", f"{stem}_blocks"]
    if (leaf := re.split("[./]", stem)[-1]) in _WEIGHTS:
        module = stem.removesuffix(leaf)
    return names + [module + weight for weight in _WEIGHTS]


def _may_scale(scale: Tensor, weight: Tensor) -> bool:
    """Without a known name, it takes floats or exponents that fit what is plainly a weight."""
    if has_scales_name(scale.name):
        return True
    is_weight = weight.type.kind == "float" or re.split("[./]", weight.name)[-1] in _WEIGHTS
    is_factor = scale.type.kind == "float" or scale.type.name == "uint8"
    whole, own = ((each.record or each).shape for each in (weight, scale))
    if not (is_weight and is_factor) or own == whole:
        return False
    return grid_of(whole, weight.type, own, (), is_index=False) is not None


def scaled_weights(inputs: Iterable[Input]) -> Iterator[tuple[Input, list[Input]]]:
    """Yield each quantized weight that has scales, with them. Its own file is searched first."""
    inputs = list(inputs)
    types = {each.tensor.type for each in inputs}
    quantized = set(filter(is_quantized, types))
    weights: dict[tuple[Path, str], Input] = {}
    for each in inputs if quantized else ():
        if each.tensor.type in quantized and len(each.tensor.shape) > 1:
            weights[each.file.path, each.tensor.name] = each
            weights.setdefault((each.file.path.parent, each.tensor.name), each)
    found: dict[int, tuple[Input, list[Input]]] = {}
    for scale in inputs if weights else ():
        names = weights_named_by(scale.tensor.name)
        keys = itertools.product((scale.file.path, scale.file.path.parent), names)
        weight = next(filter(None, map(weights.get, keys)), None)
        if weight and _may_scale(scale.tensor, weight.tensor):
            found.setdefault(id(weight), (weight, []))[1].append(scale)
    yield from found.values()


@dataclass(frozen=True)
class Scheme:
    """What config.json says of the quantization."""

    blocks: tuple[int, ...] = ()
    reorders_groups: bool = False

    @classmethod
    def beside(cls, path: Path) -> "Scheme":
        """Return what the config in a folder, or beside a file, tells."""
        config = (path if path.is_dir() else path.parent) / "config.json"
        table: Any = read_config(config).get("quantization_config") if config.is_file() else None
        if not isinstance(table, dict):
            return cls()
        sizes = table.get("weight_block_size")
        listed = sizes if isinstance(sizes, list) else []
        blocks = (int(n) for n in listed if isinstance(n, int | float) and 1 <= n < 1 << 60)
        return cls(tuple(blocks), table.get("desc_act") is True)


class Grid(NamedTuple):
    """A weight and a scale, cut into as many blocks along each axis."""

    weight_block: Dims
    scale_shape: Dims  # with the weight's rank
    scale_block: Dims


def _blocks(extent: int, entries: int, sizes: Collection[int], packed: int) -> Dims | None:
    """Return the blocks of a weight and a scale along an axis. ``sizes`` are tried first."""
    if entries >= extent:  # an item of the weight may hold several elements
        is_whole = entries % extent == 0 and entries // extent <= packed
        return (1, entries // extent) if is_whole else None
    if entries == 1:
        return extent, 1
    for size in (*sizes, *_USUAL_BLOCKS):
        if -(-extent // size) == entries:
            return size, 1
    return (extent // entries, 1) if extent % entries == 0 else None


def grid_of(
    weight: Dims, type: Element, scale: Dims, sizes: Collection[int], *, is_index: bool
) -> Grid | None:
    """Return how a scale lies over a weight, if it can.

    One of another rank lies along the first axes that it has an entry for each position of.
    """
    packed = type.bits // _NARROWEST_BITS if type.is_integer else 1
    placings = [scale]
    if len(scale) != len(weight):
        long = [extent for extent in scale if extent != 1]
        placings = [
            tuple(dict(zip(axes, long, strict=True)).get(axis, 1) for axis in range(len(weight)))
            for axes in itertools.islice(itertools.combinations(range(len(weight)), len(long)), 100)
        ]
        # A group index runs along the axis that is packed.
        fits = (lambda w, s: s > w) if is_index and packed > 1 else (lambda w, s: s == w)
        placings.sort(key=lambda shape: -sum(map(fits, weight, shape)))
    for shape in placings:
        found = [_blocks(w, s, sizes, packed) for w, s in zip(weight, shape, strict=True)]
        if all(found):
            weight_block, scale_block = zip(*filter(None, found), strict=True)
            return Grid(weight_block, shape, scale_block)
    return None


def fixed_blocks(weight: Dims, type: Element, grid: Grid, scheme: Scheme) -> tuple[int, ...]:
    """Return the sizes that a loader takes for granted, if the scales are for square tiles."""
    last = list(zip(weight, grid.scale_shape, grid.weight_block, strict=True))[-2:]
    if len(scheme.blocks) == len(last) and all(
        -(-extent // size) == entries
        for (extent, entries, _), size in zip(last, scheme.blocks, strict=True)
    ):
        return scheme.blocks
    if type.is_integer and type.name != "int8":  # the extents may count packed items
        return ()
    sizes = tuple(block for extent, entries, block in last if 1 < entries < extent)
    is_tiled = all(
        entries < extent <= entries * max(sizes, default=0) for extent, entries, _ in last
    )
    return sizes if is_tiled and math.prod(grid.scale_shape) > 1 else ()
