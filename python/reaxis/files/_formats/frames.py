"""A stack of .npy or TIFF files, or the pages of one TIFF file, as one array."""

import contextlib
import logging
import math
import os
import re
import struct
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reaxis._arguments import Dims
from reaxis.files._deferred import library
from reaxis.files._errors import about, trying_to
from reaxis.files._formats import npy
from reaxis.files._formats.detect import TIFF_MAGICS
from reaxis.files._formats.sliced import Box, SlicedArray, numpy_type, tensor_of
from reaxis.files._tensors.metadata import Metadata
from reaxis.files._tensors.stored import Contents, Identity, StoredFile, Tensor, checked_shape

_DAMAGE = re.compile(r"invalid page offset|corrupt|failed to re(ad|shape)|missing", re.IGNORECASE)
# A frame of these kinds would stand for all files of its series.
_ALONE = {"is_ome": False, "is_mmstack": False}

# A .npy frame is read in parts of about this size, so that it may be larger than the budget.
_PART_BYTES = 1 << 20


@contextlib.contextmanager
def _tiff(path: Path, **flags: bool) -> Iterator[Any]:
    tifffile, thread, damage = library("tifffile"), threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        """tifffile only logs that a file is cut short, and gives the pages before that."""
        if is_damage := record.thread == thread and bool(_DAMAGE.search(record.getMessage())):
            damage.append(record.getMessage())
        return not is_damage

    logging.getLogger("tifffile").addFilter(note)
    try:
        with trying_to("read", path), tifffile.TiffFile(path, **flags) as file:
            yield file
    except (tifffile.TiffFileError, IndexError, KeyError, struct.error) as error:
        raise ValueError(f"{path}: tifffile cannot read it: {error}") from error
    finally:
        logging.getLogger("tifffile").removeFilter(note)
    if damage:
        raise ValueError(f"{path} is truncated or damaged: {damage[0]}")


def _check_alike(name: str, form: tuple[Dims, Any], first: str, expected: tuple[Dims, Any]) -> None:
    if form != expected:
        found, wanted = (f"{dtype} {list(shape)}" for shape, dtype in (form, expected))
        raise ValueError(f"{name} is {found}, but {first} is {wanted}")


def _pages(file: Any, path: Path) -> tuple[list[Any], Dims, str | None]:
    """Return the pages of a file's array, its shape, and the letters of its axes."""
    if len(file.series) == 1:
        series = file.series[0]
        pages = list(series.pages)
        if None in pages:
            raise ValueError(f"{path} lacks page {pages.index(None) + 1} of its series")
        return pages, series.shape, series.axes
    pages = list(file.pages)  # each was written by itself
    for number, page in enumerate(pages, 1):
        form, expected = ((each.shape, each.dtype) for each in (page, pages[0]))
        _check_alike(f"page {number} of {path}", form, "page 1", expected)
    return pages, (len(pages), *pages[0].shape), None


class _Pages(SlicedArray):
    def _read_page(self, box: Box, out: Any) -> None:
        number = 0
        for side, extent, chunk in zip(box, self.tensor.shape, out.shape, strict=True):
            number = number * (extent // chunk) + side.start // chunk
        out[...] = self.data[number].asarray(maxworkers=1).reshape(out.shape)

    def fetch(self, box: Box, out: Any) -> None:
        list(self.map_chunks(self._read_page, box, out))


@contextlib.contextmanager
def _shared_pages(path: Path) -> Iterator[list[Any]]:
    with _tiff(path) as file:
        pages = _pages(file, path)[0]
        for page in pages:
            page.parent.filehandle.set_lock(True)
        yield pages


def _page_as_chunk(shape: Dims, count: int, path: Path) -> Dims:
    for leading in range(len(shape) + 1):
        if math.prod(shape[:leading]) == count:
            return (1,) * leading + shape[leading:]
    raise ValueError(f"{path}: its {count} pages do not fill the shape {list(shape)}")


def read_tiff(path: Path) -> StoredFile:
    """Describe the array of a TIFF file."""
    status = path.stat()
    result = StoredFile(
        path, "tiff", Contents([], is_nameless=True), Identity.of(status), status.st_mode
    )
    with _tiff(path) as file:
        pages, shape, letters = _pages(file, path)
        metadata = Metadata(pages[0].dtype, lost=["the TIFF tags"])
        # tifffile's I and Q stand for axes without a meaning.
        if letters is not None and not {*letters} & {"I", "Q"}:
            metadata.dimensions = tuple(letters.lower())
        offset = file.series[0].dataoffset if letters is not None else None
        if offset is not None and not file.series[0].is_multifile:
            # Uncompressed and in one piece, which ImageJ does not even list as pages.
            metadata.dtype = metadata.dtype.newbyteorder(file.byteorder)
            tensor = replace(tensor_of(path.stem, shape, metadata), offset=offset, member=None)
        else:
            tensor = tensor_of(path.stem, shape, metadata)
            chunks = _page_as_chunk(shape, len(pages), path)
            result.open_array = lambda _, keep: _Pages(
                keep(_shared_pages, path), tensor, str(path), chunks
            )
    result.contents.tensors.append(tensor)
    return result


def _frame(path: Path) -> Tensor:
    """Describe a frame. One of TIFF has a ``member``, since only tifffile can read it."""
    if not path.is_file():
        raise FileNotFoundError(f"the frame {path} is no file")
    with trying_to("read", path), path.open("rb") as file:
        start = file.read(len(npy.MAGIC))
        if start == npy.MAGIC:
            file.seek(0)
            with about(path):
                [tensor] = npy.read(file, os.fstat(file.fileno()).st_size, path.stem).tensors
            if tensor.type.pickled:
                raise ValueError(f"the frame {path} is a pickled array")
            return tensor
    if not start.startswith(TIFF_MAGICS):
        raise ValueError(f"the frame {path} is neither .npy nor TIFF")
    with _tiff(path, **_ALONE) as file:
        pages, shape, _ = _pages(file, path)
        return tensor_of(path.stem, shape, Metadata(pages[0].dtype))


class _Stack(SlicedArray):
    def _read_frame(self, box: Box, out: Any) -> None:
        (path, frame), out = self.data[box[0].start], out[0, ...]
        if frame.member is not None:
            with _tiff(path, **_ALONE) as file:
                parts = file.series if len(file.series) == 1 else file.pages
                found = [part.asarray(maxworkers=1) for part in parts]
                out[...] = np.reshape(found if found[1:] else found[0], out.shape)
            return
        dtype, order = numpy_type(frame.type), "F" if frame.fortran_order else "C"
        row = math.prod(frame.shape[1:]) * dtype.itemsize
        with trying_to("read", path):
            offset = frame.offset + (box[1].start * row if frame.shape else 0)
            items = np.fromfile(path, dtype, out.size, offset=offset)
        out[...] = items.reshape(out.shape, order=order)  # type: ignore[call-overload]

    def fetch(self, box: Box, out: Any) -> None:
        list(self.map_chunks(self._read_frame, box, out))


def read_stack(paths: Sequence[Path], name: Path) -> StoredFile:
    """Describe files of one shape and type as an array whose first axis counts them."""
    frames, watched, mode = [], {}, 0o666
    for path in paths:
        frames.append(frame := _frame(path))
        watched[path] = Identity.of(status := path.stat())
        mode &= status.st_mode
        form, expected = ((t.shape, t.type.little_endian()) for t in (frame, frames[0]))
        _check_alike(f"the frame {path}", form, str(paths[0]), expected)
    first = frames[0]
    chunks = (1, *first.shape)
    if first.shape and all(frame.member is None and not frame.fortran_order for frame in frames):
        rows = _PART_BYTES * first.shape[0] // max(first.nbytes, 1)
        chunks = (1, min(max(rows, 1), first.shape[0]), *first.shape[1:])
    has_tags = any(frame.member is not None for frame in frames)
    metadata = Metadata(numpy_type(first.type), lost=["the TIFF tags"] * has_tags)
    shape = checked_shape((len(paths), *first.shape), first.type.bits)
    tensor = Tensor("data", first.type, shape, member="", metadata=metadata)
    file = StoredFile(
        name, "stack", Contents([tensor], is_nameless=True), None, mode, watched=watched
    )
    pairs = list(zip(paths, frames, strict=True))
    file.open_array = lambda *_: _Stack(pairs, tensor, str(name), chunks)
    return file
