"""Permute tensor axes and convert memory layouts, bit for bit."""

import importlib
from typing import TYPE_CHECKING

from reaxis import _core, ascend, cuda
from reaxis._api.convert import convert
from reaxis._api.inplace import inplace_scratch_bytes, permute_inplace
from reaxis._api.pack import pack, unpack
from reaxis._api.permute import permute
from reaxis._api.rearrange import rearrange, repeat
from reaxis._layout import Layout, layout_names
from reaxis._plan import Plan, plan
from reaxis._runtime import (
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

__version__: str = _core.version()

__all__ = [
    "Layout",
    "Plan",
    "ascend",
    "cache_limit",
    "cached_bytes",
    "convert",
    "cuda",
    "empty_cache",
    "inplace_scratch_bytes",
    "instruction_set",
    "instruction_sets",
    "layout_names",
    "num_threads",
    "pack",
    "permute",
    "permute_inplace",
    "plan",
    "rearrange",
    "repeat",
    "set_cache_limit",
    "set_instruction_set",
    "set_num_threads",
    "unpack",
]

if TYPE_CHECKING:
    from reaxis import files as files
    from reaxis import mpi as mpi
    from reaxis import torch as torch
else:

    def __getattr__(name: str) -> object:
        # Imported on first use: `files` and `torch` are slow to load, and `mpi` starts MPI.
        if name in ("files", "mpi", "torch"):
            return importlib.import_module(f"reaxis.{name}")
        raise AttributeError(f"module 'reaxis' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
