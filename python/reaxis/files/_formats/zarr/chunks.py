"""The elements of Zarr arrays: by tensorstore, whose codecs use all cores, or else by zarr."""

import contextlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from reaxis.files._formats.sliced import Box, SlicedArray, decoded, parts_of
from reaxis.files._formats.storage import CODEC_THREADS
from reaxis.files._tensors.stored import Tensor

# A smaller array is coded in less time than tensorstore takes to import.
MIN_PARALLEL_BYTES = 16 << 20
# zarr takes about as long for a chunk, however small, as for so many bytes.
_BYTES_PER_CHUNK = 32 << 10
# In /proc/self/stat: the position of the flags after the name, and that of a fork without exec.
_FLAGS_FIELD, _FORKED = 6, 0x40


class _ByZarr(SlicedArray):
    """zarr would leave out chunks that only compare equal to the fill value, as -0.0 does to 0."""

    def _is_fill(self, values: Any) -> bool:
        if (fill := self.data.metadata.fill_value) is None or values.dtype.hasobject:
            return False
        raw = np.dtype((np.void, values.itemsize))
        wanted = np.array(fill, values.dtype).view(raw)
        first = values[(*(slice(0, 1),) * values.ndim, ...)]
        return bool((first.view(raw) == wanted).all() and (values.view(raw) == wanted).all())

    def store(self, box: Box, values: Any) -> None:
        is_text = values.dtype.hasobject
        # zarr's records have no padding.
        values = np.asarray(
            decoded(values) if is_text else values, None if is_text else self.data.dtype
        )
        array = self.data.with_config({"write_empty_chunks": True})
        for part, within in self.parts(box):
            chunks = list(parts_of(part, self.chunks or (), 1))
            filled = [each for each in chunks if not self._is_fill(values[within][each[1]])]
            for place, index in [(part, ...)] if len(filled) == len(chunks) else filled:
                array[place or ...] = values[within][index]

    def fetch(self, box: Box, out: Any) -> None:
        for part, within in self.parts(box):
            out[within] = self.data[part or ...]


class _ByTensorstore(SlicedArray):
    def fetch(self, box: Box, out: Any) -> None:
        import tensorstore

        for part, within in self.parts(box):
            target = tensorstore.array(out[within], copy=False, write=True)
            target.write(self.data[part].translate_to[0]).result()

    def store(self, box: Box, values: Any) -> None:
        for part, within in self.parts(box):
            target = self.data[part]
            target.write(values[within], can_reference_source_data_indefinitely=True).result()


def _may_be_forked() -> bool:
    """tensorstore aborts in a child of any process that has used it."""
    with contextlib.suppress(OSError):
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        return bool(int(fields[_FLAGS_FIELD]) & _FORKED)
    return True


def sliced(
    array: Any, tensor: Tensor, name: str, folder: Path, *, to_write: bool = False
) -> SlicedArray:
    """Return the fastest way to the elements of the array in a folder."""
    by_zarr = _ByZarr(array, tensor, name, (to_write and array.shards) or array.chunks)
    is_plain = by_zarr.dtype.kind in "biufc" and by_zarr.dtype.isnative and tensor.shape
    chunks = math.prod(tensor.shape) // math.prod(array.chunks)
    if (
        not is_plain
        or tensor.nbytes + chunks * _BYTES_PER_CHUNK < MIN_PARALLEL_BYTES
        or _may_be_forked()
    ):
        return by_zarr
    # It is not there if zarr was installed without the extra, and it lacks some codecs.
    with contextlib.suppress(ImportError, TypeError, ValueError):
        import tensorstore

        driver = "zarr" if array.metadata.zarr_format == 2 else "zarr3"
        # The commit syncs all chunks at once, and nothing else writes the staged ones.
        context = {"file_io_sync": False, "file_io_locking": {"mode": "non_atomic"}}
        context["data_copy_concurrency"] = {"limit": CODEC_THREADS.get()}
        place = {"driver": "file", "path": f"{folder.absolute()}/"}
        spec: dict[str, Any] = {"driver": driver, "kvstore": place, "context": context}
        # It would refuse a NaN among the attributes.
        document = folder / ("zarr.json" if driver == "zarr3" else ".zarray")
        spec["metadata"] = json.loads(document.read_bytes())
        spec["metadata"].pop("attributes", None)
        store = tensorstore.open(spec, open=True, assume_metadata=True).result()
        return _ByTensorstore(store, tensor, name, by_zarr.chunks)
    return by_zarr
