"""Permute, convert, port and compare files and whole checkpoints, of any size.

See docs/files.md and docs/recipes.md.
"""

from reaxis.files._api import apply, convert, diff, info, open, permute
from reaxis.files._checkpoint import Checkpoint
from reaxis.files._report import Comparison, Difference, FileInfo, Report, TensorInfo, TensorReport

__all__ = [
    "Checkpoint",
    "Comparison",
    "Difference",
    "FileInfo",
    "Report",
    "TensorInfo",
    "TensorReport",
    "apply",
    "convert",
    "diff",
    "info",
    "open",
    "permute",
]
