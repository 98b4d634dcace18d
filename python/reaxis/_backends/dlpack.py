"""Any other producer of DLPack tensors."""

import contextlib
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._backends.base import Library, Operand
from reaxis._backends.numpy import NumPyLibrary
from reaxis._elements import Element

# DLPack's name for CUDA's default stream, since 0 would be ambiguous.
_LEGACY_DEFAULT_STREAM = 1
_MAX_VERSION = (1, 1)


def _export(array: Any, ordering: dict[str, int]) -> Any:
    """Pass as many keywords as the producer takes. Only a versioned capsule has flags."""
    for keywords in {"max_version": _MAX_VERSION, "copy": False}, {"max_version": _MAX_VERSION}:
        with contextlib.suppress(TypeError):
            return array.__dlpack__(**keywords, **ordering)
    return array.__dlpack__(**ordering)


class DLPackLibrary(Library):
    """DLPack has no way to allocate, so results are of the kind that a NumPy array's would be."""

    def device_of(self, array: Any) -> _core.Device:
        if not hasattr(array, "__dlpack_device__"):
            raise TypeError(f"{type(array).__name__} has __dlpack__, but no __dlpack_device__")
        kind, index = array.__dlpack_device__()
        return _core.dlpack_device(int(kind), index or 0)

    def read(self, array: Any, name: str, stream: int) -> Operand:
        device = self.device_of(array)
        ordering = {} if device.is_cpu else {"stream": stream or _LEGACY_DEFAULT_STREAM}
        tensor = _core.import_dlpack(_export(array, ordering))
        if tensor.view.device != device:
            raise ValueError(
                f"{name} claims to be on {device}, but exported a tensor on {tensor.view.device}"
            )
        return Operand(tensor.view, Element(tensor.dtype_name, tensor.view.dtype.bits), tensor)

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        operand = self.read(array, name, stream)
        if not operand.owner.writable:
            raise ValueError(f"{name} is read-only")
        if operand.owner.is_copy:
            raise ValueError(f"{name} exported a copy of itself, so what is written would be lost")
        return operand

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        return NumPyLibrary().empty(shape, element, device, stream)

    def finish(self, result: Operand, like: Any, stream: int) -> Any:
        if not result.view.device.is_cpu:
            # The producer knows nothing of this stream, and may reuse its memory once we return.
            _core.cuda_synchronize(result.view.device, stream)
        return result.owner
