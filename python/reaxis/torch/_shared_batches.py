"""Shared memory for the batches of a data loader's worker, reused once their receiver is done.

Fresh shared pages take several times as long to get as to fill. A batch leaves the worker as a file
descriptor that holds a lock on its memory. The system releases that lock only when every copy of
the descriptor is closed and unmapped, in every process: just when the memory may be used again.

That memory is in no file system. Kept in /dev/shm, which is often small, it would take the room
that other workers and loaders need.
"""

import contextlib
import ctypes
import fcntl
import math
import mmap
import os
import weakref
from typing import Any

import torch

from reaxis import _core
from reaxis._backends.torch_private import internals

# Each is a batch that is prefetched, in use or being filled: 4 with PyTorch's defaults.
_MOST_BLOCKS = 8
_MFD_CLOEXEC = 1


class _Block:
    def __init__(self, size: int) -> None:
        self.size = size
        # Conda's Python has no os.memfd_create.
        self._descriptor = ctypes.CDLL(None).memfd_create(b"reaxis-batch", _MFD_CLOEXEC)
        if self._descriptor < 0:
            raise OSError("memfd_create failed")
        weakref.finalize(self, os.close, self._descriptor)
        os.posix_fallocate(self._descriptor, 0, size)
        # This mapping lasts, so writing through it takes no page faults.
        mapping = mmap.mmap(self._descriptor, size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self.storage = torch.frombuffer(mapping, dtype=torch.uint8).untyped_storage()

    def lend(self) -> Any:
        """Return a storage that PyTorch can send, or ``None`` while an earlier one lives."""
        # Opened anew, since a duplicate would share its lock with ours.
        with open(f"/proc/self/fd/{self._descriptor}", "r+b", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return None
            return internals().map_shared(file.fileno(), self.size)


# Each field of a batch has blocks of its own size.
_pools: dict[str, list[_Block]] = {}


def shared_batch(shape: tuple[int, ...], dtype: Any, pool: str = "") -> tuple[Any, Any]:
    """Return two tensors of the same memory: one to fill, and one to send."""
    size = math.prod(shape) * dtype.itemsize
    storages = None
    sends_descriptors = torch.multiprocessing.get_sharing_strategy() == "file_descriptor"
    if _core.is_worth_caching(size) and sends_descriptors and internals().map_shared:
        with contextlib.suppress(OSError, AttributeError):  # no /proc, memory or memfd_create
            storages = _reused(size, _pools.setdefault(pool, []))
    filled, sent = storages or [internals().new_shared(size)] * 2
    return _tensor(filled, shape, dtype), _tensor(sent, shape, dtype)


def _reused(size: int, blocks: list[_Block]) -> list[Any]:
    blocks[:] = [block for block in blocks if block.size == size]
    for block in blocks:
        if (lent := block.lend()) is not None:
            return [block.storage, lent]
    block = _Block(size)
    blocks.append(block)
    # The oldest are forgotten. Their memory lasts for as long as their batches do.
    del blocks[
        : max(len(blocks) - min(_MOST_BLOCKS, _core.cache_limit() // len(_pools) // size), 0)
    ]
    return [block.storage, block.lend()]


def _tensor(storage: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape)
