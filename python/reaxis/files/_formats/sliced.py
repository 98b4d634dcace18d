"""An array that is read or written a box at a time."""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._errors import UnreadableArray
from reaxis.files._formats.storage import CODEC_THREADS
from reaxis.files._tensors.metadata import Metadata, plain
from reaxis.files._tensors.stored import Tensor, checked_shape

Box: TypeAlias = tuple[slice, ...]
# Calls a function that opens something, unless that is open, and closes it when the run is over.
Keep: TypeAlias = Callable[..., Any]
# Is shown each slab that passes.
Inspector: TypeAlias = Callable[[Any], None]

# netCDF-C is not thread-safe, and may share its HDF5 with h5py; a caller's array may use either.
LIBRARY_LOCK = threading.RLock()

# The libraries take some KiB for each chunk of a call, however small it is.
_CHUNKS_PER_CALL = 256
# Texts are Python's objects, whose size the budget cannot know.
_TEXTS_PER_CALL = 1 << 14


def tensor_of(name: str, shape: Any, metadata: Metadata, member: str = "") -> Tensor:
    """Describe an array of a library that has NumPy's types."""
    dtype = metadata.dtype
    is_object = dtype.hasobject or dtype.kind == "T" or dtype.subdtype is not None
    stored = Element.of(np.dtype(object) if is_object else np.lib.format.drop_metadata(dtype))
    shape = checked_shape(list(map(int, shape)), stored.bits)
    return Tensor(name, stored, shape, member=member, metadata=metadata)


def numpy_type(stored: Element) -> np.dtype[Any]:
    """Return the dtype that holds such elements: void for those that NumPy does not know."""
    try:
        return np.lib.format.descr_to_dtype(stored.descr)
    except TypeError:
        return np.dtype(f"V{stored.bits // 8}")


def whole(shape: Dims) -> Box:
    """Return the box of all elements."""
    return tuple(slice(0, extent) for extent in shape)


def parts_of(box: Box, chunks: Dims, most: int) -> Iterator[tuple[Box, Any]]:
    """Yield boxes of at most so many chunks, each with its index within ``box``."""
    cuts = []
    for side, chunk in zip(reversed(box), reversed(chunks), strict=True):
        count = max(min(-(-(side.stop - side.start) // chunk), most), 1)
        most //= count
        starts = range(side.start, side.stop, count * chunk)
        cuts.append([slice(at, min(at + count * chunk, side.stop)) for at in starts])
    for part in itertools.product(*reversed(cuts)):
        pairs = zip(part, box, strict=True)
        yield part, (*(slice(p.start - b.start, p.stop - b.start) for p, b in pairs), ...)


class SlicedArray:
    """Anything with NumPy's slices. ``chunks`` are the parts that it decodes, or encodes, whole."""

    def __init__(self, data: Any, tensor: Tensor, name: str, chunks: Dims | None) -> None:
        assert tensor.metadata is not None
        self.data, self.tensor, self.name, self.chunks = data, tensor, name, chunks
        self.metadata = tensor.metadata
        self.dtype = np.dtype(object) if tensor.type.pickled else tensor.metadata.dtype
        self.threads = CODEC_THREADS.get()

    def fetch(self, box: Box, out: Any) -> None:
        """Fill an array with a box of whole chunks."""
        for part, within in self.parts(box):
            with LIBRARY_LOCK:
                found = self.data[part or ...]
                if np.ma.is_masked(found):
                    raise TypeError("it has masked elements, and the result has no mask")
                found = np.asarray(found, object if self.dtype.hasobject else None)
            self._check_slice(found, out[within])
            out[within] = found

    def store(self, box: Box, values: Any) -> None:
        """Write a box of whole chunks."""
        for part, within in self.parts(box):
            with LIBRARY_LOCK:
                self.data[part or ...] = values[within]

    def parts(self, box: Box) -> Iterator[tuple[Box, Any]]:
        """Yield what one call of the library takes, each with its index within the box."""
        if self.chunks is None:
            return iter([(box, ...)])
        return parts_of(box, self.chunks, _CHUNKS_PER_CALL)

    def map_chunks(self, code: Callable[[Box, Any], Any], box: Box, slab: Any) -> Iterator[Any]:
        """Yield what a function makes of each chunk's box and part of a slab, on all threads."""
        parts = list(parts_of(box, self.chunks or (), 1))
        with ThreadPoolExecutor(self.threads) as pool:  # which starts none until it is used
            each = pool.map if len(parts) > 1 else map
            yield from each(lambda part: code(part[0], slab[part[1]]), parts)

    def _check_slice(self, found: Any, expected: Any) -> None:
        if found.shape != expected.shape:
            raise ValueError(f"a slice of shape {list(expected.shape)} gave {list(found.shape)}")
        # A lone text comes without its padding.
        rule = (
            "safe" if found.dtype.kind == self.dtype.kind and self.dtype.kind in "SU" else "equiv"
        )
        if not np.can_cast(found.dtype, self.dtype, rule):  # type: ignore[arg-type]
            raise TypeError(f"it declares {self.dtype}, but a slice of it is {found.dtype}")

    @contextlib.contextmanager
    def naming(self, action: str) -> Iterator[None]:
        """Say which array an error is about."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # codecs raise kinds of their own
            kind: type[Exception] = UnreadableArray if action == "read" else OSError
            kind = TypeError if isinstance(error, TypeError) else kind
            raise kind(f"cannot {action} {self.name}: {error}") from error

    def core(self, action: str, inspect: Inspector | None = None) -> _core.StoredArray:
        """Return it as the C++ core sees it, to ``"read"`` or to ``"write"``."""

        def access(corner: Dims, extents: Dims, memory: Any) -> None:
            box = tuple(slice(at, at + n) for at, n in zip(corner, extents, strict=True))
            slab = np.ndarray(extents, self.dtype, memory)
            with self.naming(action):
                (self.fetch if action == "read" else self.store)(box, slab)
            if inspect is not None:
                inspect(slab)

        tensor = self.tensor
        return _core.StoredArray.in_chunks(
            tensor.shape, tensor.type.core, self.chunks or (), access
        )

    def texts(self, box: Box) -> Any:
        """Return a box of an array of texts, as objects."""
        found = np.empty([side.stop - side.start for side in box], self.dtype)
        with self.naming("read"):
            self.fetch(box, found)
        return found.astype(object)

    def text_parts(self, box: Box) -> Iterator[tuple[Box, Any]]:
        """Yield `parts` that are small enough to be held as objects."""
        chunks = self.chunks or (1,) * len(box)
        return parts_of(box, chunks, max(_TEXTS_PER_CALL // math.prod(chunks), 1))

    def text_boxes(self) -> Iterator[Box]:
        """Yield boxes that are small enough for `texts`."""
        return (box for box, _ in self.text_parts(whole(self.tensor.shape)))


def decoded(texts: Any) -> Any:
    """Return an array of texts with ``str`` for any ``bytes``."""
    return np.array([plain(text) for text in texts.flat], object).reshape(texts.shape)


def copy_texts(source: SlicedArray, target: SlicedArray, axes: Dims) -> None:
    """Permute texts of varying length, which only their libraries can move."""
    back = _core.inverse_axes(axes)
    for box in target.text_boxes():
        found = source.texts(tuple(box[axis] for axis in back))
        with target.naming("write"):
            target.store(box, found.transpose(axes))
