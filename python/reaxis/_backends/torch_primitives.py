"""Operations in PyTorch's words."""

import functools
import sys
from typing import Any

from reaxis._backends.primitives import Primitives
from reaxis._elements import Element, torch_element


def check_strided(tensor: Any, name: str) -> None:
    """Refuse the tensors that are no arrays."""
    if tensor.layout is not sys.modules["torch"].strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{name} is a sparse, quantized or nested tensor, not a strided one")


def torch_dtype(element: Element) -> Any:
    """Return the ``torch.dtype`` of an element type."""
    torch = sys.modules["torch"]
    dtype = getattr(torch, element.name, None)
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"PyTorch has no dtype {element}")
    return dtype


class TorchPrimitives(Primitives):
    def __init__(self) -> None:
        self.namespace = torch = sys.modules["torch"]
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
        check_strided(x, name)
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

    def conj(self, x: Any) -> Any:
        return self.dense(x.conj())

    def to_device(self, x: Any, device: Any) -> Any:
        return x.to(device)

    def assign(self, out: Any, x: Any) -> Any:
        return out.copy_(x)
