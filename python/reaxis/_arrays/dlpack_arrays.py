"""Any other producer of DLPack tensors."""

from typing import Any

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._arrays.base import Library, Operand
from reaxis._arrays.elements import Element
from reaxis._arrays.numpy_arrays import NumPyLibrary

# DLPack's name for CUDA's default stream, since 0 would be ambiguous.
_LEGACY_DEFAULT_STREAM = 1


class DLPackLibrary(Library):
    """DLPack has no way to allocate, so results are of the kind that a NumPy array's would be."""

    def device_of(self, array: Any) -> _core.Device:
        kind, index = array.__dlpack_device__()
        return _core.dlpack_device(int(kind), index or 0)

    def read(self, array: Any, name: str, stream: int) -> Operand:
        on_cpu = self.device_of(array).is_cpu
        ordering = {} if on_cpu else {"stream": stream or _LEGACY_DEFAULT_STREAM}
        try:
            capsule = array.__dlpack__(max_version=(1, 1), copy=False, **ordering)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(**ordering)
        tensor = _core.import_dlpack(capsule)
        return Operand(tensor.view, Element(tensor.dtype_name, tensor.view.dtype.bits // 8), tensor)

    def write(self, array: Any, name: str, stream: int) -> Operand:
        operand = self.read(array, name, stream)
        if not operand.owner.writable:
            raise ValueError(f"{name} is read-only")
        return operand

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        return NumPyLibrary().empty(shape, element, device, stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        if not result.view.device.is_cpu:
            # The producer knows nothing of this stream, and may reuse its memory once we return.
            _core.cuda_synchronize(result.view.device, stream)
        return result.owner
