"""Permute and convert files and whole checkpoints, of any size. See docs/files.md."""

from reaxis.files._api import convert, info, permute
from reaxis.files._report import FileInfo, Report, TensorInfo, TensorReport

__all__ = ["FileInfo", "Report", "TensorInfo", "TensorReport", "convert", "info", "permute"]
