"""What this build can do with GPUs. The ordinary functions take CUDA arrays."""

from reaxis import _core

__all__ = ["device_count", "is_built", "why_unusable"]


def is_built() -> bool:
    """Return whether this build has the CUDA kernels. Any build can plan for a GPU."""
    return _core.cuda_is_built()


def device_count() -> int:
    """Return how many GPUs this build can use: 0 without the kernels, a driver or a device."""
    return _core.cuda_device_count()


def why_unusable(device: int = 0) -> str:
    """Return why this build cannot use a GPU, such as a driver that is too old; empty if it can."""
    return _core.cuda_why_unusable(device)
