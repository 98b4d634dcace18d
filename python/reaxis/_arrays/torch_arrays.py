"""PyTorch tensors."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays.base import Library, Operand
from reaxis._arrays.devices import CPU
from reaxis._arrays.elements import Element, torch_element


def _torch() -> Any:
    return sys.modules["torch"]


class TorchLibrary(Library):
    """Reads the pointer and strides directly: DLPack refuses some dtypes and tracked tensors."""

    def device_of(self, array: Any) -> _core.Device:
        if array.is_cpu:
            return CPU
        if array.is_cuda:
            return _core.Device.cuda(array.device.index)
        raise ValueError(f"a tensor on {array.device} is neither on the CPU nor on a CUDA device")

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if array.layout is not _torch().strided or array.is_quantized or array.is_nested:
            raise TypeError(f"{name} is a sparse, quantized or nested tensor, not a strided one")
        if array.is_conj() or array.is_neg():
            array = array.resolve_conj().resolve_neg()  # its memory does not hold its values
        if array._is_zerotensor():  # autograd's stand-in for zeros, which has no memory
            array = _torch().zeros(array.shape, dtype=array.dtype, device=array.device)
        try:
            address = array.data_ptr()
        except RuntimeError as error:
            raise TypeError(f"{name} has no memory of its own, as under torch.vmap") from error
        element = torch_element(array.dtype)
        strides = None
        if not array.is_contiguous():
            strides = tuple([stride * element.itemsize for stride in array.stride()])
        view = _core.View(address, array.shape, strides, element.core, self.device_of(array))
        return Operand(view, element, array)

    def write(self, array: Any, name: str, stream: int) -> Operand:
        if array.is_conj() or array.is_neg():
            raise ValueError(f"{name} is a lazily conjugated or negated view; resolve it first")
        return self.read(array, name, stream)

    def note_written(self, array: Any) -> None:
        if not array.is_inference():
            # Lets autograd notice that a tensor which it saved has changed.
            _torch().autograd.graph.increment_version(array)

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        torch = _torch()
        dtype = getattr(torch, element.name, None)
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"PyTorch has no dtype {element}")
        try:
            if device.is_cpu:
                tensor = torch.empty(shape, dtype=dtype, device="cpu")
            else:
                with self._allocating_for(device, stream):
                    tensor = torch.empty(shape, dtype=dtype, device=str(device))
        except RuntimeError as error:
            if "allocate" not in str(error):
                raise
            raise MemoryError(f"cannot allocate a result of shape {shape} on {device}") from error
        return self.read(tensor, "the result", stream)

    def current_stream(self, device: _core.Device) -> int:
        try:
            return int(_torch().cuda.current_stream(device.index).cuda_stream)
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"PyTorch cannot use {device}: {error}") from error

    def _allocating_for(self, device: _core.Device, stream: int) -> AbstractContextManager[Any]:
        """The allocator reuses memory in the order of the stream that was current for it."""
        if stream == self.current_stream(device):
            return nullcontext()
        cuda = _torch().cuda
        if stream == 0:
            own = cuda.default_stream(device.index)
        else:
            own = cuda.ExternalStream(stream, device.index)
        return cuda.stream(own)  # type: ignore[no-any-return]

    def tracks_gradient(self, array: Any) -> bool:
        torch = _torch()
        if array.requires_grad and torch.is_grad_enabled():
            return True
        return torch.autograd.forward_ad.unpack_dual(array).tangent is not None
