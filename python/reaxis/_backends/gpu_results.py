"""Who holds a result on a GPU, where the input's own library cannot."""

import contextlib
import importlib
import sys

from reaxis import _core
from reaxis._backends.base import Library
from reaxis._backends.cupy import CuPyLibrary
from reaxis._backends.torch import TorchLibrary


def gpu_library(device: _core.Device) -> Library:
    """Return CuPy, whose arrays are NumPy's counterpart, or else PyTorch."""
    for module, library in ("cupy", CuPyLibrary), ("torch", TorchLibrary):
        with contextlib.suppress(ImportError):
            if sys.modules.get(module) is None:
                importlib.import_module(module)
            return library()
    raise ValueError(f"a result on {device} needs CuPy or PyTorch to hold it, or an out")
