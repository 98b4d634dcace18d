"""CuPy arrays."""

import sys
from dataclasses import dataclass
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._backends.base import Library, Matrices, Operand
from reaxis._backends.meaning import check_subclass
from reaxis._elements import Element, numpy_element


@dataclass(frozen=True, slots=True)
class _ForeignStream:
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


def _cupy_stream(handle: int) -> Any:
    cuda = sys.modules["cupy"].cuda
    current = cuda.get_current_stream()
    if current.ptr == handle:
        return current
    if handle == 0:
        return cuda.Stream.null
    return cuda.Stream.from_external(_ForeignStream(handle))


class CuPyLibrary(Library):
    """Reads the pointer and strides directly: DLPack has no unaligned strides, and no records."""

    def device_of(self, array: Any) -> _core.Device:
        # An empty array has no memory, and may claim device -1.
        return _core.Device.cuda(max(array.device.id, 0))

    def read(self, array: Any, name: str, stream: int) -> Operand:
        if type(array) is not sys.modules["cupy"].ndarray:
            check_subclass(type(array), name)
        element = numpy_element(array.dtype, name)
        device = self.device_of(array)
        view = _core.View(array.data.ptr, array.shape, array.strides, element.core, device)
        return Operand(view, element, array)

    def write_fields(self, array: Any, name: str, stream: int) -> Operand:
        return self.read(array, name, stream)

    def empty(self, shape: Dims, element: Element, device: _core.Device, stream: int) -> Operand:
        if device.is_cpu:
            return Operand.of(_core.new_numpy_array(shape, element.numpy_dtype()), element)
        cupy = sys.modules["cupy"]
        # The pool reuses memory in the order of the stream that was current for it.
        with cupy.cuda.Device(device.index), _cupy_stream(stream):
            return self.read(cupy.empty(shape, element.numpy_dtype()), "the result", stream)

    def multiply(self, a: Matrices, b: Matrices, out: Matrices) -> None:
        cupy, size = sys.modules["cupy"], a[0].dtype.itemsize
        with cupy.cuda.Device(out[0].device.id):
            left, right, result = (
                cupy.ndarray(
                    shape, array.dtype, array.data + offset * size, tuple(size * s for s in strides)
                )
                for array, shape, strides, offset in (a, b, out)
            )
            cupy.matmul(left, right, out=result)

    def current_stream(self, device: _core.Device) -> int:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(device.index):
            return int(cuda.get_current_stream().ptr)
