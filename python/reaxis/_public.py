"""The names of the package, which are all for arrays."""

from reaxis import ascend, cuda
from reaxis._api.contract import einsum, tensordot
from reaxis._api.convert import convert
from reaxis._api.images import image_batch
from reaxis._api.inplace import inplace_scratch_bytes, permute_inplace
from reaxis._api.pack import pack, unpack
from reaxis._api.permute import permute
from reaxis._api.rearrange import rearrange, repeat
from reaxis._api.runtime import (
    cache_limit,
    cached_bytes,
    empty_cache,
    instruction_set,
    instruction_sets,
    num_threads,
    set_cache_limit,
    set_instruction_set,
    set_num_threads,
)
from reaxis._api.verbs import ascontiguousarray, asfortranarray, concatenate, flip, pad, roll, stack
from reaxis._layout import Layout, layout_names
from reaxis._plan import Plan, plan

# The name that opt_einsum and cotengra look for.
transpose = permute

__all__ = [
    "Layout",
    "Plan",
    "ascend",
    "ascontiguousarray",
    "asfortranarray",
    "cache_limit",
    "cached_bytes",
    "concatenate",
    "convert",
    "cuda",
    "einsum",
    "empty_cache",
    "flip",
    "image_batch",
    "inplace_scratch_bytes",
    "instruction_set",
    "instruction_sets",
    "layout_names",
    "num_threads",
    "pack",
    "pad",
    "permute",
    "permute_inplace",
    "plan",
    "rearrange",
    "repeat",
    "roll",
    "set_cache_limit",
    "set_instruction_set",
    "set_num_threads",
    "stack",
    "tensordot",
    "transpose",
    "unpack",
]
