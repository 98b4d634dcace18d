"""Devices and streams, as callers name them."""

import re
from typing import Any

from reaxis import _core
from reaxis._arguments import as_int

CPU = _core.Device()


def as_device(device: Any) -> _core.Device:
    """Return the device for ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or a ``torch.device``."""
    match = re.fullmatch(r"cpu(?::0)?|(cuda)(?::([0-9]{1,4}))?", str(device))
    if match is None:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return _core.Device.cuda(int(match[2] or 0)) if match[1] else CPU


def as_stream(stream: Any) -> int:
    """Return the ``cudaStream_t`` of a PyTorch or CuPy stream, or of a raw handle."""
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    return as_int(handle, "stream")
