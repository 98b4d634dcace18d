"""Every name that reaxis uses of PyTorch and that PyTorch does not promise.

Each is looked for on first use, and has a fallback on public names that is slower but right.
Importing this does not import PyTorch.
"""

import functools
import importlib
import operator
import sys
from collections.abc import Callable
from typing import Any

from reaxis._arguments import Dims


def _find(path: str) -> Any:
    """Return an attribute of ``torch``, or ``None``."""
    try:
        return operator.attrgetter(path)(importlib.import_module("torch"))
    except AttributeError:
        return None


def _reader(module: str, name: str) -> Callable[[], Any] | None:
    """Return a function that reads a module's variable, with no Python frame."""
    variables = getattr(_find(module), "__dict__", {})
    return functools.partial(variables.__getitem__, name) if name in variables else None


class Internals:
    """What the binding asks at each call on a tensor, and what the rest of the package needs."""

    def __init__(self) -> None:
        self._torch = torch = importlib.import_module("torch")
        found = {
            "has_dispatch_mode": _find("_C._len_torch_dispatch_stack"),
            "is_transforming": _find("_C._are_functorch_transforms_active"),
            "dual_level": _reader("autograd.forward_ad", "_current_level"),
            "has_pre_dispatch_mode": _find("_ops._len_torch_dispatch_stack_pre_dispatch"),
            "is_functional": _find("_is_functional_tensor"),
            "has_storage": _find("_C._has_storage"),
            "is_zeros": _find("Tensor._is_zerotensor"),
        }
        # Without one of these a tracer could be missed. So there always seems to be one, and
        # PyTorch's own operations do all the work.
        self.sees_tracers = all(found.values())
        self.has_dispatch_mode = found["has_dispatch_mode"] if self.sees_tracers else lambda: True
        self.is_transforming = found["is_transforming"] or (lambda: True)
        self.dual_level = found["dual_level"] or (lambda: 0)
        self.has_pre_dispatch_mode = found["has_pre_dispatch_mode"] or (lambda: True)
        self.is_functional = found["is_functional"] or (lambda tensor: True)
        self.has_storage = found["has_storage"] or (lambda tensor: False)
        # Whether a tensor is autograd's stand-in for zeros, which has no memory.
        self.is_zeros = found["is_zeros"] or (lambda tensor: False)

        self.has_function_mode = _find("_C._len_torch_function_stack") or (lambda: True)
        # Of each tensor in a tuple.
        self.increment_versions = (
            _find("_C._increment_version") or torch.autograd.graph.increment_version
        )
        # Storages in shared memory. The second, from a file descriptor, may be None.
        self.new_shared = _find("UntypedStorage._new_shared") or (
            lambda size: torch.UntypedStorage(size).share_memory_()
        )
        self.map_shared = _find("UntypedStorage._new_shared_fd_cpu")
        self.is_jit_tracing = _find("_C._is_tracing") or torch.jit.is_tracing
        self.is_profiling = _reader("autograd.profiler", "_is_profiler_enabled") or (lambda: False)
        # The handle, without the making of a stream object. CUDA must have been started.
        self.current_stream = _find("_C._cuda_getCurrentRawStream") or (
            lambda index: torch.cuda.current_stream(index).cuda_stream
        )
        self.empty_strided = self._quick_empty() or (
            lambda shape, _, dtype: self.empty(shape, dtype)
        )

    def _quick_empty(self) -> Callable[[Dims, Dims, Any], Any] | None:
        """Return what Inductor's code allocates with, in a third of the time of ``torch.empty``."""
        make, dtype = _find("_C._dynamo.guards._empty_strided_cpu"), self._torch.int16
        try:
            made = make((2, 3), (3, 1), dtype)
        except TypeError:
            return None
        return make if (made.shape, made.dtype, made.is_cpu) == ((2, 3), dtype, True) else None

    def empty(self, shape: Dims, dtype: Any) -> Any:
        """Return a dense CPU tensor, in the public way."""
        return self._torch.empty(shape, dtype=dtype, device="cpu")

    def empty_from(self, allocator: int, size: int, shape: Dims, dtype: Any) -> Any:
        """As `empty`, with memory from the ``c10::Allocator`` at this address."""
        try:
            storage = self._torch.UntypedStorage(size, allocator=allocator)
        except TypeError:
            return self.empty(shape, dtype)
        return self.empty_strided((0,), (1,), dtype).set_(storage, 0, shape)


internals = functools.cache(Internals)


def eager_apply(function: Any) -> Any:
    """Return a function's ``apply``, without the part for transforms if that can be left out."""
    return getattr(super(sys.modules["torch"].autograd.Function, function), "apply", function.apply)


# Dynamo finds what follows by attributes that its own decorators set. Those cannot be used, since
# `import reaxis` does not import PyTorch. If it ignores them, it runs reaxis outside its graph.


def mark_constant(function: Any) -> None:
    """Have Dynamo run a function while it traces, and keep the result."""
    function._dynamo_marked_constant = True


def substitute(function: Any, stand_in: Callable[..., Any]) -> None:
    """Have Dynamo read ``stand_in`` in the place of a function."""
    function._torchdynamo_inline = stand_in
    # For a callable that is no Python function, it looks only for these.
    if not hasattr(function, "__code__"):
        setattr(function, "__script_if_tracing_wrapper", True)
        setattr(function, "__original_fn", stand_in)
