"""Modules that are imported when first used: a small checkpoint is ported in less time than that.

A file that has one of them in its annotations needs ``from __future__ import annotations``.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["difflib", "hashlib", "library", "np", "tempfile", "zipfile"]

_EXTRAS = {"h5py": "hdf5", "netCDF4": "netcdf", "zarr": "zarr", "tifffile": "tiff"}


def library(name: str) -> Any:
    """Return a module that an extra brings."""
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}: pip install 'reaxis[{_EXTRAS[name]}]'") from error
    if name == "zarr" and not hasattr(module.Array, "with_config"):
        raise ImportError(f"this needs zarr 3.1.6 or later, not {module.__version__}")
    return module


class _Deferred:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


if TYPE_CHECKING:
    import difflib
    import hashlib
    import tempfile
    import zipfile

    import numpy as np
else:
    difflib, hashlib, tempfile, zipfile = map(
        _Deferred, ("difflib", "hashlib", "tempfile", "zipfile")
    )
    np = _Deferred("numpy")
