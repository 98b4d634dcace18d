"""Stand-ins for PyTorch's CUDA side and for CuPy, whose "device" memory the emulator can use.

``python fake_gpu.py SCRIPT ARGUMENTS`` runs a script that was written for a GPU on them.
"""

import contextlib
import itertools
import runpy
import sys
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import numpy as np
import torch

import reaxis
from reaxis import _core
from reaxis._backends.torch_private import internals

_handles = itertools.count(0x1000, 0x10)


class CudaTensor(torch.Tensor):
    is_cpu = False
    is_cuda = True
    device = torch.device("cuda", 0)

    def get_device(self):
        return 0

    def new_empty(self, shape, dtype=None):
        return torch.empty(shape, dtype=dtype or self.dtype, device="cuda")


def _on_host(factory):
    def make(*args, device=None, **kwargs):
        if not str(device).startswith("cuda"):
            return factory(*args, device=device, **kwargs)
        try:
            tensor = factory(*args, **kwargs).as_subclass(CudaTensor)
        except RuntimeError as error:
            if "can't allocate memory" not in str(error):
                raise
            raise torch.OutOfMemoryError("CUDA out of memory") from None
        tensor.allocated_on = Streams.of_torch.current.ptr
        return tensor

    return make


class Stream:
    """Serves both libraries."""

    def __init__(self, handle=None, device=None, non_blocking=False):
        self.ptr = self.cuda_stream = next(_handles) if handle is None else handle

    def __enter__(self):
        Streams.of_cupy.stack.append(self)
        return self

    def __exit__(self, *error):
        Streams.of_cupy.stack.pop()

    @classmethod
    def from_external(cls, stream):
        return cls(stream.__cuda_stream__()[1])

    def synchronize(self):
        pass

    def wait_stream(self, other):
        pass


Stream.null = Stream(0)


class Streams:
    def __init__(self):
        self.stack = [Stream.null]

    @property
    def current(self):
        return self.stack[-1]

    @contextlib.contextmanager
    def use(self, stream):
        self.stack.append(stream)
        try:
            yield
        finally:
            self.stack.pop()


Streams.of_torch, Streams.of_cupy = Streams(), Streams()


class Event:
    def __init__(self, enable_timing):
        self.seconds = None

    def record(self):
        self.seconds = time.perf_counter()

    def synchronize(self):
        pass

    def elapsed_time(self, end):
        return 1e3 * (end.seconds - self.seconds)


class Graph:
    """Records reaxis' permutations; anything else runs at once."""

    def capture_begin(self):
        self.patch = mock.patch.object(
            reaxis, "permute", lambda *call, **options: self.calls.append((call, options))
        )
        self.calls = []
        self.patch.start()

    def capture_end(self):
        self.patch.stop()

    def replay(self):
        for call, options in self.calls:
            reaxis.permute(*call, **options)


class Pointer:
    def __init__(self, ptr):
        self.ptr = ptr

    def __add__(self, offset):
        return Pointer(self.ptr + offset)


class CuPyArray:
    def __init__(self, host, dtype=None, memptr=None, strides=None):
        if memptr is not None:  # as CuPy's own constructor, whose first argument is a shape
            interface = {"data": (memptr.ptr, False), "typestr": dtype.str, "version": 3}
            interface.update(shape=host, strides=strides)
            host = np.asarray(SimpleNamespace(__array_interface__=interface))
        self.host, self.ndim, self.flags = host, host.ndim, host.flags
        self.shape, self.strides, self.dtype = host.shape, host.strides, host.dtype
        self.data = Pointer(host.ctypes.data)
        self.device = SimpleNamespace(id=0)
        self.allocated_on = Streams.of_cupy.current.ptr

    def get(self):
        return self.host.copy()

    def __getitem__(self, index):
        return CuPyArray(self.host[index])

    @property
    def T(self):
        return CuPyArray(self.host.T)

    def transpose(self, axes):
        return CuPyArray(self.host.transpose(axes))


def _cupy():
    cupy = ModuleType("cupy")
    cupy.ndarray = CuPyArray
    cupy.empty = lambda shape, dtype: CuPyArray(np.empty(shape, dtype))
    cupy.asarray = lambda array: CuPyArray(np.array(array))
    cupy.from_dlpack = lambda tensor: CuPyArray(tensor.numpy())
    cupy.copyto = lambda target, source: np.copyto(target.host, source.host)
    cupy.matmul = lambda a, b, out: np.matmul(a.host, b.host, out=out.host)
    cupy.einsum = lambda formula, *all: cupy.asarray(np.einsum(formula, *(x.host for x in all)))
    cupy.cuda = SimpleNamespace(
        Device=lambda index=0: mock.MagicMock(id=index, **{"__exit__.return_value": False}),
        Stream=Stream,
        get_current_stream=lambda: Streams.of_cupy.current,
    )
    return cupy


@contextlib.contextmanager
def module_replaced(name, module):
    """Unlike ``mock.patch.dict``, this keeps the modules that are imported meanwhile."""
    real = sys.modules.get(name)
    sys.modules[name] = module
    try:
        yield module
    finally:
        del sys.modules[name]
        if real is not None:
            sys.modules[name] = real


@contextlib.contextmanager
def fake_gpu():
    """Yield the emulator, with both libraries pretending to use a GPU."""
    torch_cuda = mock.patch.multiple(
        torch.cuda,
        CUDAGraph=Graph,
        Event=Event,
        ExternalStream=Stream,
        Stream=Stream,
        current_stream=lambda device=None: Streams.of_torch.current,
        default_stream=lambda device=None: Stream.null,
        get_device_properties=lambda device: SimpleNamespace(name="emulator", L2_cache_size=1024),
        stream=Streams.of_torch.use,
        synchronize=lambda: None,
    )
    factories = {
        name: _on_host(getattr(torch, name)) for name in ("empty", "zeros", "ones", "randint")
    }
    _core.emulate_cuda_tensors(CudaTensor)
    with (
        torch_cuda,
        mock.patch.multiple(internals(), current_stream=lambda _: Streams.of_torch.current.ptr),
        mock.patch.multiple(torch, compile=lambda function, **options: function, **factories),
        mock.patch.multiple(
            torch.Tensor,
            cuda=lambda tensor: tensor.clone().as_subclass(CudaTensor),
            cpu=lambda tensor: tensor.clone().as_subclass(torch.Tensor),
        ),
        mock.patch.object(torch.compiler, "reset"),
        module_replaced("cupy", _cupy()),
        _core.CudaEmulator() as emulator,
    ):
        yield emulator


if __name__ == "__main__":
    del sys.argv[0]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    with fake_gpu():
        runpy.run_path(sys.argv[0], run_name="__main__")
