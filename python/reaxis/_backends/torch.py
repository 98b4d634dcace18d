"""PyTorch tensors, and operations in PyTorch's words."""

import functools
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._backends.base import Library, Matrices, Operand
from reaxis._backends.devices import CPU
from reaxis._backends.primitives import Primitives
from reaxis._backends.torch_private import internals
from reaxis._elements import Element, torch_element


def _torch() -> Any:
    return sys.modules["torch"]


def _is_kept(kind: Any) -> bool:
    """Whether PyTorch's own operations would give this class, and do nothing else for it."""
    default = _torch().Tensor.__torch_function__.__func__
    return getattr(kind.__torch_function__, "__func__", None) is default


def _means_more_than_its_bytes(tensor: Any) -> bool:
    """As a DTensor does, whose values are not in the memory that it points to."""
    kind, plain = type(tensor), _torch().Tensor
    if kind is plain or kind is _torch().nn.Parameter:
        return False
    if kind.__torch_dispatch__ is not plain.__torch_dispatch__:
        return True
    # torchvision's images give plain tensors when permuted, and so lose nothing.
    return not _is_kept(kind) and type(tensor.permute(tuple(range(tensor.ndim)))) is not plain


class TorchLibrary(Library):
    """Reads the pointer and strides directly: DLPack refuses some dtypes and tracked tensors."""

    def device_of(self, array: Any) -> _core.Device:
        if array.is_cpu:
            return CPU
        if array.is_cuda:
            return _core.Device.cuda(array.device.index)
        raise ValueError(f"a tensor on {array.device} is neither on the CPU nor on a CUDA device")

    def read(self, array: Any, name: str, stream: int) -> Operand:
        _check_strided(array, name)
        if _means_more_than_its_bytes(array):
            raise TypeError(
                f"{name} is a {type(array).__name__}, a subclass that may mean more than its "
                f"bytes; if it does not, pass {name}.as_subclass(torch.Tensor)"
            )
        if internals().is_zeros(array):
            with self._working_on(self.device_of(array), stream):
                array = _torch().zeros(array.shape, dtype=array.dtype, device=array.device)
        # First, since resolving a tensor reads it.
        operand = self._borrow(array, name)
        if array.is_conj() or array.is_neg():  # its memory does not hold its values
            with self._working_on(self.device_of(array), stream):
                return self._borrow(array.resolve_conj().resolve_neg(), name)
        return operand

    def _borrow(self, array: Any, name: str) -> Operand:
        element = torch_element(array.dtype)
        return Operand(
            _core.torch_view(array, element.core, self.device_of(array), name), element, array
        )

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        if array.is_conj() or array.is_neg():
            raise ValueError(f"{name} is a lazily conjugated or negated view; resolve it first")
        if internals().is_zeros(array):
            raise ValueError(f"{name} is a zero tensor, which has no memory and is immutable")
        if array.is_inference() and not _torch().is_inference_mode_enabled():
            raise ValueError(
                f"{name} is an inference tensor, which may be written only in inference mode; "
                "clone it"
            )
        return self.read(array, name, stream)

    def note_written(self, array: Any) -> None:
        if not array.is_inference():
            # Lets autograd notice that a tensor which it saved has changed.
            _torch().autograd.graph.increment_version(array)

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        dtype = torch_dtype(element)
        if device.is_cpu:
            return self._borrow(_core.new_torch_tensor(shape, dtype), "the result")
        with self._working_on(device, stream):
            tensor = _torch().empty(shape, dtype=dtype, device=str(device))
        return self.read(tensor, "the result", stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        kind = type(like)
        if type(result.owner) is not kind and _is_kept(kind) and like.device == result.owner.device:
            return result.owner.as_subclass(kind)
        return result.owner

    def with_shape(self, array: Any, operand: Operand, shape: Dims) -> Any:
        return array.as_strided((array.numel(),), (1,)).view(shape)

    def multiply(self, a: Matrices, b: Matrices, out: Matrices) -> None:
        skip = int(out[1][0] == 1)
        left, right, result = (
            array.as_strided(shape[skip:], strides[skip:], array.storage_offset() + offset)
            for array, shape, strides, offset in (a, b, out)
        )
        (_torch().mm if skip else _torch().bmm)(left, right, out=result)

    def current_stream(self, device: _core.Device) -> int:
        try:
            return int(_torch().cuda.current_stream(device.index).cuda_stream)
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"PyTorch cannot use {device}: {error}") from error

    def _working_on(self, device: _core.Device, stream: int) -> AbstractContextManager[Any]:
        """PyTorch orders its kernels, and its reuse of memory, on the stream that is current."""
        if device.is_cpu or stream == self.current_stream(device):
            return nullcontext()
        cuda = _torch().cuda
        if stream in (0, 1):  # 1 is cudaStreamLegacy, which PyTorch would take for one of its ids
            own = cuda.default_stream(device.index)
        else:
            own = cuda.ExternalStream(stream, device.index)
        return cuda.stream(own)  # type: ignore[no-any-return]

    def tracks_gradient(self, array: Any) -> bool:
        torch = _torch()
        if array.requires_grad and torch.is_grad_enabled():
            return True
        # Under a transform the tensor may be a wrapper, which cannot be asked.
        can_ask = internals().dual_level() >= 0 and not internals().is_transforming()
        return can_ask and torch.autograd.forward_ad.unpack_dual(array).tangent is not None

    def is_opaque(self, array: Any) -> bool:
        return (
            _core.torch_is_tracing()
            or not (array.is_cpu or (array.is_cuda and _core.cuda_device_count() > 0))
            or _means_more_than_its_bytes(array)
            or not internals().has_storage(array)
            or internals().is_functional(array)
        )

    def check_untraced(self, action: str) -> None:
        if _core.torch_is_tracing() and internals().sees_tracers:
            raise TypeError(f"{action} works on a tensor's memory, and cannot be traced")

    def primitives(self) -> Primitives:
        return _primitives()

    def profiled(self, name: str) -> AbstractContextManager[Any] | None:
        is_on = internals().is_profiling()
        return _torch().profiler.record_function(f"reaxis::{name}") if is_on else None


def _check_strided(tensor: Any, name: str) -> None:
    """Refuse the tensors that are no arrays."""
    if tensor.layout is not _torch().strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{name} is a sparse, quantized or nested tensor, not a strided one")


def torch_dtype(element: Element) -> Any:
    """Return the ``torch.dtype`` of an element type."""
    torch = _torch()
    dtype = getattr(torch, element.name, None)
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"PyTorch has no dtype {element}")
    return dtype


class TorchPrimitives(Primitives):
    def __init__(self) -> None:
        self.namespace = torch = _torch()
        self.reshape, self.transpose = torch.reshape, torch.permute
        self.broadcast, self.stack, self.sum = torch.Tensor.expand, torch.stack, torch.sum
        # It can neither compare these nor choose between them.
        self._only_stored = torch.uint16, torch.uint32, torch.uint64
        self.dense = functools.partial(torch.clone, memory_format=torch.contiguous_format)

    def pad(self, x: Any, before: Any, after: Any) -> Any:
        pairs = zip(before[::-1], after[::-1], strict=True)
        return self.namespace.constant_pad_nd(x, [zeros for pair in pairs for zeros in pair])

    def slice(self, x: Any, starts: Any, lengths: Any) -> Any:
        for axis, (start, length) in enumerate(zip(starts, lengths, strict=True)):
            if length is not x.shape[axis]:
                x = x.narrow(axis, start, length)
        return x

    def take(self, x: Any, table: Any) -> Any:
        index = self.as_array(table.ravel(), torch_element(self.namespace.int64), x)
        return x.index_select(0, index).reshape(table.shape)

    def concatenate(self, arrays: Any, axis: tuple[int]) -> Any:
        return self.namespace.cat(arrays, *axis).contiguous()

    def split(self, x: Any, lengths: Any, axis: tuple[int]) -> list[Any]:
        return list(map(self.dense, x.split_with_sizes(lengths, *axis)))

    def arange(self, count: Any, like: Any) -> Any:
        return self.namespace.arange(count, device=like.device)

    def select(self, x: Any, axis: int, positions: Any) -> Any:
        return x.index_select(axis, positions)

    def fold(self, x: Any, before: Any, after: Any, mode: tuple[int]) -> Any:
        """The adjoint of `extend`, which only autograd needs."""
        for axis, widths in enumerate(zip(before, after, strict=True)):
            if any(widths):
                shape = list(x.shape)
                shape[axis] -= sum(widths)
                origins = self.origins(shape[axis], *widths, *mode, like=x)
                x = x.new_zeros(shape).index_add(axis, origins, x)
        return x

    def element_of(self, x: Any, name: str) -> Element:
        _check_strided(x, name)
        return torch_element(x.dtype)

    def cast(self, x: Any, element: Element) -> Any:
        return x.to(torch_dtype(element))

    def reinterpret(self, x: Any, element: Element) -> Any:
        dtype = torch_dtype(element)
        if {x.dtype, dtype} <= {self.namespace.int8, self.namespace.uint8}:
            return x.to(dtype)
        if self.namespace.jit.is_tracing():
            raise TypeError("under torch.jit.trace, 4-bit elements must be packed in int8 or uint8")
        return self.dense(x).view(dtype)

    def as_array(self, values: Any, element: Element, like: Any) -> Any:
        torch, dtype = self.namespace, torch_dtype(element)
        if isinstance(values, torch.Tensor):
            tensor = values.to(like.device, dtype)
        else:
            tensor = torch.tensor(values, dtype=dtype, device=like.device)
        # A DTensor can be combined only with another.
        if hasattr(like, "device_mesh") and not hasattr(tensor, "device_mesh"):
            return type(like).from_local(tensor, like.device_mesh)
        return tensor

    def clip(self, x: Any, low: Any, high: Any) -> Any:
        torch = self.namespace
        if x.dtype not in self._only_stored:
            return x.clamp(low, high)
        signed = x.long()
        return torch.where(signed < 0, high, signed.clamp(low, high))

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        if other.dtype not in self._only_stored:
            return self.namespace.where(condition, chosen, other)
        return self.namespace.where(condition, chosen.long(), other.long()).to(other.dtype)

    def to_device(self, x: Any, device: Any) -> Any:
        return x.to(device)

    def assign(self, out: Any, x: Any) -> Any:
        return out.copy_(x)


_primitives = functools.cache(TorchPrimitives)
