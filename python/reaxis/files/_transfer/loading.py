"""Brings a stored tensor into memory, as an array of NumPy or PyTorch."""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np

from reaxis._elements import FLOAT4, FLOAT4_PAIR, NIBBLE_TYPES
from reaxis.files._formats.sliced import decoded, numpy_type, whole
from reaxis.files._rules.changes import Change
from reaxis.files._rules.conversion import restoration
from reaxis.files._rules.tasks import Input
from reaxis.files._tensors.stored import Tensor
from reaxis.files._transfer.reader import Reader


def read(reader: Reader, source: Input) -> Any:
    """Return the bytes of a tensor as they lie; or its texts, which have none."""
    file, tensor = source
    metadata = tensor.metadata
    if metadata is not None and metadata.unreadable is not None:
        raise OSError(f"cannot read {tensor.name} of {file.path}: {metadata.unreadable}")
    if tensor.type.pickled:
        if metadata is None or not metadata.is_text:
            raise TypeError("it holds objects, and reaxis runs no code from a file")
        return decoded(reader.array(source).texts(whole(tensor.shape)))
    data = np.empty(tensor.span, np.uint8)
    if tensor.member is not None and file.open_array is not None:
        array = reader.array(source)
        with array.naming("read"):
            if data.size:
                array.fetch(whole(tensor.shape), np.ndarray(tensor.shape, array.dtype, data))
    else:
        with reader.staged(source, 0) as place:
            place.read_into(data)
    file.check_unchanged()
    return data


def _in_order(data: Any, tensor: Tensor, *, stored: bool) -> tuple[Any, Tensor]:
    type = tensor.type.little_endian()
    if tensor.record is not None and not stored:
        change = restoration(tensor)
    elif tensor.is_dense and type == tensor.type:
        return data, tensor
    else:
        change = Change(tensor, replace(tensor.renamed(""), type=type))
    result = np.empty(change.after.nbytes, np.uint8)
    change.job().run(data.ctypes.data, result.ctypes.data)
    return result, change.after


def _as_numpy(data: Any, tensor: Tensor) -> Any:
    type = tensor.type
    if type.bits == 4:  # ml_dtypes gives each a byte
        data = np.stack([data & 0xF, data >> 4], axis=-1)
    dtype = type.numpy_dtype() if type.kind in ("float", "int", "uint") else numpy_type(type)
    return np.ndarray(tensor.shape, dtype, data)


def _as_torch(data: Any, tensor: Tensor) -> Any:
    torch = importlib.import_module("torch")
    name, shape = tensor.type.name, tensor.shape
    if (name, tensor.type.bits) == (FLOAT4, 4):
        if shape[-1] % 2 != 0:
            raise TypeError(f"PyTorch holds {name} in pairs, but its last axis has {shape[-1]}")
        name, shape = FLOAT4_PAIR, (*shape[:-1], shape[-1] // 2)
    if name in NIBBLE_TYPES or not isinstance(dtype := getattr(torch, name, None), torch.dtype):
        raise TypeError(f"PyTorch has no type {tensor.type}")
    if data.size == 0:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.from_numpy(data).view(dtype).reshape(shape)


def as_array(data: Any, tensor: Tensor, library: str, *, stored: bool) -> Any:
    """Return what `read` gave as a dense array, with any recorded layout undone."""
    if tensor.type.pickled and library == "numpy":
        return data
    if tensor.type.bits == 6:
        raise TypeError("the packing of 6-bit elements is not specified")
    if tensor.type.pickled:
        raise TypeError("PyTorch has no type for texts")
    return (_as_numpy if library == "numpy" else _as_torch)(*_in_order(data, tensor, stored=stored))
