"""Permute tensor axes and convert memory layouts, bit for bit."""

import importlib
from typing import TYPE_CHECKING

from reaxis import _startup  # first, since it answers Ctrl-C during the other imports

# isort: split
from reaxis import _core

__version__: str = _core.version()

# Importing these, and NumPy for them, takes longer than porting a small checkpoint.
if TYPE_CHECKING or not _startup.IS_COMMAND:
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
        if not name.startswith("_"):
            public = importlib.import_module("reaxis._public")
            if name in public.__all__:
                return globals().setdefault(name, getattr(public, name))
        raise AttributeError(f"module 'reaxis' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*importlib.import_module("reaxis._public").__all__, "__version__"]
