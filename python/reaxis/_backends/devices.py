"""Devices and streams, as callers name them."""

import contextlib
import re
import sys
from typing import Any

from reaxis import _core
from reaxis._arguments import as_int

CPU = _core.Device()


def as_device(device: Any) -> _core.Device:
    """Return the device for ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or a ``torch.device``."""
    match = re.fullmatch(r"cpu(?::0)?|(cuda)(?::([0-9]{1,4}))?", str(device))
    if match is None:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if not match[1]:
        return CPU
    return _core.Device.cuda(_current_gpu() if match[2] is None else int(match[2]))


def _current_gpu() -> int:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    if cupy is not None:
        with contextlib.suppress(RuntimeError):  # no driver, which a plan does not need
            return int(cupy.cuda.Device().id)
    return 0


def as_stream(stream: Any) -> int:
    """Return the ``cudaStream_t`` of a library's stream object, or of a raw handle."""
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if hasattr(handle, "__cuda_stream__"):
        _, handle = handle.__cuda_stream__()
    if not hasattr(handle, "__index__"):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    number = as_int(handle, "stream")
    if number < 0:
        raise ValueError(f"stream is {number}, which is no CUDA stream")
    return number
