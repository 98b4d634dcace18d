"""Elements of datasets. HDF5 runs its filters on one thread, so libdeflate codes gzip on all."""

import contextlib
import math
from typing import Any

import numpy as np

import reaxis
from reaxis._arguments import Dims
from reaxis.files._deferred import library
from reaxis.files._formats.sliced import LIBRARY_LOCK, Box, SlicedArray
from reaxis.files._tensors.stored import Tensor

# A smaller chunk is coded in less time than Python takes to hand it to a thread.
_MIN_CHUNK_BYTES = 16 << 10


def _corner(box: Box) -> Dims:
    return tuple(side.start for side in box)


def _transposed(data: Any, rows: int) -> Any:
    return reaxis.permute(np.frombuffer(data, np.uint8).reshape(rows, -1), (1, 0), threads=1)


class _Deflated(SlicedArray):
    def __init__(self, dataset: Any, tensor: Tensor, name: str, deflate: Any) -> None:
        super().__init__(dataset, tensor, name, dataset.chunks)
        self._deflate, self._shape = deflate, dataset.chunks
        self._level = dataset.compression_opts
        self._is_shuffled = dataset.shuffle and self.dtype.itemsize > 1
        self._count = math.prod(self._shape)
        self._fill = dataset.fillvalue

    def _decode(self, box: Box, out: Any) -> None:
        size = self._count * self.dtype.itemsize
        try:
            with LIBRARY_LOCK:
                skipped, data = self.data.id.read_direct_chunk(_corner(box))
            data = b"" if skipped else self._deflate.zlib_decompress(data, size)
        except (OSError, RuntimeError, MemoryError, self._deflate.DeflateError):
            data = b""
        if len(data) != size:  # never written, stored unfiltered, or damaged: HDF5 knows which
            super().fetch(box, out)
            return
        data = _transposed(data, self.dtype.itemsize) if self._is_shuffled else data
        out[...] = np.ndarray(self._shape, self.dtype, data)[tuple(map(slice, out.shape))]

    def _encode(self, box: Box, values: Any) -> tuple[Dims, Any]:
        if values.shape != self._shape:
            chunk = np.full(self._shape, self._fill, self.dtype)
            chunk[tuple(map(slice, values.shape))] = values
            values = chunk
        data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        data = _transposed(data, self._count) if self._is_shuffled else data
        return _corner(box), self._deflate.zlib_compress(data, self._level)

    def fetch(self, box: Box, out: Any) -> None:
        list(self.map_chunks(self._decode, box, out))

    def store(self, box: Box, values: Any) -> None:
        for corner, data in self.map_chunks(self._encode, box, values):
            with LIBRARY_LOCK:
                self.data.id.write_direct_chunk(corner, data)


class _Contiguous(SlicedArray):
    """h5py's slices would pass through an array of their own."""

    def fetch(self, box: Box, out: Any) -> None:
        if not out.flags.c_contiguous:
            super().fetch(box, out)
            return
        spaces = library("h5py").h5s
        with LIBRARY_LOCK:
            (place := self.data.id.get_space()).select_hyperslab(_corner(box), out.shape)
            self.data.id.read(spaces.create_simple(out.shape), place, out)


class _Unicode(SlicedArray):
    """HDF5 has no texts of a fixed number of letters, so they go into those of varying length."""

    def store(self, box: Box, values: Any) -> None:
        for part, within in self.text_parts(box):
            super().store(part, values[within].astype(object))


def _is_deflated(dataset: Any, dtype: np.dtype[Any]) -> bool:
    h5py, options = library("h5py"), dataset.id.get_create_plist()
    filters = [options.get_filter(i)[0] for i in range(options.get_nfilters())]
    gzip, shuffle = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE
    return (
        filters in ([gzip], [shuffle, gzip])
        and dtype.kind in "iuf"
        and dataset.id.get_type() == h5py.h5t.py_create(dtype)
        and math.prod(dataset.chunks) * dtype.itemsize >= _MIN_CHUNK_BYTES
    )


def sliced(dataset: Any, tensor: Tensor, name: str) -> SlicedArray:
    """Return the fastest way to a dataset's elements."""
    assert tensor.metadata is not None
    if (dtype := tensor.metadata.dtype).kind == "U":
        return _Unicode(dataset, tensor, name, dataset.chunks)
    if _is_deflated(dataset, dtype):
        with contextlib.suppress(ImportError):  # h5py was installed without the extra
            import deflate

            return _Deflated(dataset, tensor, name, deflate)
    # Where nothing was written, HDF5 may leave the buffer as it is.
    is_written = tensor.shape and dataset.chunks is None and dataset.id.get_storage_size() > 0
    kind = _Contiguous if is_written and dtype.kind in "iuf" else SlicedArray
    return kind(dataset, tensor, name, dataset.chunks)
