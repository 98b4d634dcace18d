"""Other libraries' permutations, each as a function from (x, axes, out) to a call to time.

The call writes ``out``; without an ``out`` it allocates its result. A peer returns ``None`` for a
case that it cannot do, and raises ``ImportError`` or ``OSError`` if it is not installed.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import reaxis

Run = Callable[[], Any]
Prepare = Callable[[np.ndarray, tuple[int, ...], np.ndarray | None], Run | None]


def with_reaxis(threads: int) -> Prepare:
    return lambda x, axes, out: lambda: reaxis.permute(x, axes, out=out, threads=threads)


def with_numpy(threads: int) -> Prepare:
    def prepare(x: np.ndarray, axes: tuple[int, ...], out: np.ndarray | None) -> Run:
        if out is None:
            return lambda: x.transpose(axes).copy()
        return lambda: np.copyto(out, x.transpose(axes))

    return prepare


def with_torch(threads: int) -> Prepare:
    import torch

    torch.set_num_threads(threads)

    def prepare(x: np.ndarray, axes: tuple[int, ...], out: np.ndarray | None) -> Run:
        source = torch.from_numpy(x)
        if out is None:
            return lambda: source.permute(axes).clone(memory_format=torch.contiguous_format)
        target = torch.from_numpy(out)
        return lambda: target.copy_(source.permute(axes))

    return prepare


def with_xla(threads: int) -> Prepare:
    """XLA has no ``out``, so each call is given the last one's buffer to reuse."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def prepare(x: np.ndarray, axes: tuple[int, ...], out: np.ndarray | None) -> Run:
        source = jax.numpy.array(x)
        if out is None:
            fresh = jax.jit(lambda array: array.transpose(axes))
            return lambda: fresh(source).block_until_ready()
        reuse = jax.jit(lambda array, _: array.transpose(axes), donate_argnums=1, keep_unused=True)
        latest = jax.numpy.zeros(out.shape, out.dtype)

        def run() -> Any:
            nonlocal latest
            latest = reuse(source, latest).block_until_ready()
            return latest

        return run

    return prepare


def with_ducc(threads: int) -> Prepare:
    import ducc0

    def prepare(x: np.ndarray, axes: tuple[int, ...], out: np.ndarray | None) -> Run | None:
        if x.itemsize < 4 or x.dtype.kind == "V":
            return None
        view = x.transpose(axes)
        if out is None:
            return lambda: ducc0.misc.transpose(view, np.empty(view.shape, x.dtype), threads)
        return lambda: ducc0.misc.transpose(view, out, threads)

    return prepare


class OneDnn:
    """oneDNN's reorder, through its C interface. DNNL_LIB names the library."""

    MAX_RANK = 12
    CPU_ENGINE = IN_ORDER_STREAM = 1
    FROM, TO = 1, 17
    TYPE_OF_SIZE = ((4, 3), (1, 6))  # f32, u8

    class Argument(ctypes.Structure):
        _fields_ = (("role", ctypes.c_int), ("memory", ctypes.c_void_p))

    def __init__(self, threads: int) -> None:
        default = Path(sys.prefix, "lib", "libdnnl.so")
        self.library = ctypes.CDLL(os.environ.get("DNNL_LIB", str(default)))
        self.engine = self.create("engine_create", self.CPU_ENGINE, ctypes.c_size_t(0))
        self.stream = self.create("stream_create", self.engine, self.IN_ORDER_STREAM)

    def create(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        getattr(self.library, f"dnnl_{function}")(ctypes.byref(handle), *arguments)
        return handle

    def describe(self, array: np.ndarray) -> tuple[ctypes.c_void_p, ctypes.c_void_p]:
        size, code = next(pair for pair in self.TYPE_OF_SIZE if array.itemsize % pair[0] == 0)
        shape, strides = list(array.shape), [stride // size for stride in array.strides]
        if array.itemsize > size:
            shape, strides = [*shape, array.itemsize // size], [*strides, 1]
        dims = ctypes.c_int64 * self.MAX_RANK
        layout = self.create(
            "memory_desc_create_with_strides", len(shape), dims(*shape), code, dims(*strides)
        )
        address = ctypes.c_void_p(array.ctypes.data)
        return layout, self.create("memory_create", layout, self.engine, address)

    def __call__(self, x: np.ndarray, axes: tuple[int, ...], out: np.ndarray | None) -> Run | None:
        # Without AVX-512 its 16-bit types fall to a reference loop, which takes minutes.
        if out is None or x.itemsize == 2:
            return None
        if x.ndim + (x.itemsize not in (1, 4)) > self.MAX_RANK:
            return None
        (from_layout, source), (to_layout, target) = map(self.describe, (x.transpose(axes), out))
        choice = self.create(
            "reorder_primitive_desc_create", from_layout, self.engine, to_layout, self.engine, None
        )
        if not choice:
            return None
        reorder = self.create("primitive_create", choice)
        arguments = (self.Argument * 2)((self.FROM, source), (self.TO, target))

        def run() -> None:
            self.library.dnnl_primitive_execute(reorder, self.stream, 2, arguments)

        return run


PEERS: dict[str, Callable[[int], Prepare]] = {
    "reaxis": with_reaxis,
    "numpy": with_numpy,
    "torch": with_torch,
    "xla": with_xla,
    "ducc": with_ducc,
    "onednn": OneDnn,
}
