"""Permute tensor axes and convert memory layouts, bit for bit."""

import importlib
import sys
from typing import TYPE_CHECKING

from reaxis import _core

__version__: str = _core.version()

# Importing NumPy for these takes longer than porting a small checkpoint, so without it they wait.
if TYPE_CHECKING or "numpy" in sys.modules:
    from reaxis._public import *  # noqa: F403
    from reaxis._public import __all__ as __all__

if TYPE_CHECKING:
    from reaxis import files as files
    from reaxis import mpi as mpi
    from reaxis import torch as torch
else:

    def __getattr__(name: str) -> object:
        # Imported on first use: `files` and `torch` are slow to load, and `mpi` starts MPI.
        if name in ("ascend", "cli", "cuda", "files", "mpi", "torch"):
            return importlib.import_module(f"reaxis.{name}")
        if name == "__all__" or not name.startswith("_"):
            public = importlib.import_module("reaxis._public")
            if name in ("__all__", *public.__all__):
                return globals().setdefault(name, getattr(public, name))
        raise AttributeError(f"module 'reaxis' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*importlib.import_module("reaxis._public").__all__, "__version__"]
