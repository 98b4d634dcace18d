"""Compares two stored tensors, a part at a time."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from reaxis._elements import Element, named
from reaxis.files._deferred import hashlib, np
from reaxis.files._report import Difference, Progress
from reaxis.files._rules.changes import Change
from reaxis.files._rules.tasks import Input
from reaxis.files._tensors.stored import Tensor
from reaxis.files._transfer.engine import Place, Work
from reaxis.files._transfer.reader import Reader

# Both parts stay in the cache between being read and being compared.
_AMPLE_PART = 1 << 20
# Elements that differ are taken apart, and widened to 8 or 16 bytes several times over.
_MEMORY_PER_BYTE = 96


def _numbers(items: Any, type: Element) -> Any:
    """Return elements, each a row of bytes, as numbers; or ``None`` if they are none."""
    if type.kind == "float" and not type.core.is_opaque:
        wide = np.empty(len(items), np.float64)
        before, after = Tensor("", type, wide.shape), Tensor("", named("float64"), wide.shape)
        Change(before, after).job().run(items.ctypes.data, wide.ctypes.data)
        return wide
    if type.kind:
        with contextlib.suppress(TypeError):  # floats that the core only moves take ml_dtypes
            return items.view("u1" if type.kind == "bool" else type.numpy_dtype())
    return None


def _largest_gap(a: Any, b: Any) -> float:
    if a.dtype.kind in "iu":  # exact, since unsigned integers wrap around
        return int((np.maximum(a, b) - np.minimum(a, b)).view(f"u{a.itemsize}").max())
    wide = np.promote_types(a.dtype, np.float64) if a.dtype.kind in "fc" else np.float64
    with np.errstate(all="ignore"):
        return float(np.abs(a.astype(wide) - b.astype(wide)).max())


def _elements(part: bytes, bits: int) -> Any:
    """Return a row of bytes for each element."""
    data = np.frombuffer(part, np.uint8)
    if bits % 8 == 0:
        return data.reshape(-1, bits // 8)
    fields = np.unpackbits(data, bitorder="little").reshape(-1, bits)
    return np.packbits(fields, axis=1, bitorder="little")


def tally(parts: Iterable[tuple[bytes, bytes]], type: Element) -> tuple[int, float | None]:
    """Return how many elements differ in any bit, and by how much at most if they are numbers."""
    count, gaps = 0, []
    for pair in parts:
        a, b = (_elements(part, type.bits) for part in pair)
        word = f"u{math.gcd(a.shape[1], 8)}"
        differing = np.flatnonzero((a.view(word) != b.view(word)).any(axis=1))
        count += differing.size
        if (numbers := _numbers(a.take(differing, axis=0), type)) is not None:
            gaps.append(_largest_gap(numbers, _numbers(b.take(differing, axis=0), type)))
    return count, math.nan if any(map(math.isnan, gaps)) else max(gaps, default=None)


def mismatch(name: str, a: Tensor, b: Tensor) -> Difference | None:
    """Return what the headers tell apart. The order of bytes and of elements does not count."""
    if a.type.little_endian() != b.type.little_endian():
        return Difference(name, "dtype", a.info(), b.info())
    return Difference(name, "shape", a.info(), b.info()) if a.shape != b.shape else None


def _why_not_comparable(a: Tensor, b: Tensor) -> str | None:
    for own in filter(None, (a.metadata, b.metadata)):
        if own.unreadable is not None:
            return own.unreadable
    are_texts = [t.metadata is not None and t.metadata.is_text for t in (a, b)]
    is_pickle = a.metadata is None and b.metadata is None
    if a.type.pickled and b.type.pickled and not is_pickle and not all(are_texts):
        return "it holds references or other objects"
    return None


class Comparer(Reader):
    """Progress counts the bytes of the first tensor."""

    def compare(self, name: str, a: Input, b: Input) -> Difference | None:
        """Return how two tensors differ."""
        self.make_room()
        with self._engine.progress_of(a.tensor.nbytes) as update:
            if reason := _why_not_comparable(a.tensor, b.tensor):
                return Difference(
                    name, "not_compared", a.tensor.info(), b.tensor.info(), reason=reason
                )
            if found := mismatch(name, a.tensor, b.tensor):
                return found
            type = a.tensor.type.little_endian()
            if type.pickled and a.tensor.metadata is not None:
                count, gap = self._differing_texts(a, b), None
            elif type.pickled:
                count, gap = int(self._pickle(a) != self._pickle(b)), None
            else:
                with self.dense(a) as first, self.dense(b) as second:
                    parts = self.parts(first, second, a.tensor.nbytes, type, update)
                    count, gap = tally(parts, type)
        if count == 0:
            return None
        return Difference(name, "values", a.tensor.info(), b.tensor.info(), count, gap)

    def _differing_texts(self, a: Input, b: Input) -> int:
        from reaxis.files._formats.sliced import decoded

        first, second = self.array(a), self.array(b)
        parts = ((first.texts(box), second.texts(box)) for box in first.text_boxes())
        return sum(int(np.count_nonzero(decoded(x) != decoded(y))) for x, y in parts)

    def _pickle(self, source: Input) -> object:
        """Return what stands for a pickle's bytes. It is never loaded."""
        digest = hashlib.sha256()
        with self.staged(source, 0) as (handle, offset):
            handle.file.seek(offset)
            while data := handle.file.read(_AMPLE_PART):
                digest.update(data)
        return digest.digest()

    @contextlib.contextmanager
    def dense(self, source: Input) -> Iterator[Place]:
        """Yield where a tensor lies little-endian and in C order."""
        tensor = source.tensor
        with self.staged(source, 0) as place:
            if tensor.is_dense and not tensor.type.big_endian:
                yield place
                return
            with self._engine.scratch() as scratch:
                after = replace(tensor.renamed(""), type=tensor.type.little_endian())
                job = Change(tensor, after).job()
                self._engine.run([Work(job, place, Place(scratch, 0), 0)])
                yield Place(scratch, 0)

    def parts(
        self, a: Place, b: Place, size: int, type: Element, update: Progress
    ) -> Iterator[tuple[bytes, bytes]]:
        """Yield the parts of two tensors that differ, each of whole bytes of whole elements."""
        unit = math.lcm(max(type.bits, 1), 8) // 8
        step = max(min(_AMPLE_PART, self._engine.memory // _MEMORY_PER_BYTE) // unit, 1) * unit
        first, second = bytearray(min(step, size)), bytearray(min(step, size))
        for done in range(0, size, step):
            for place, part in (a, first), (b, second):
                del part[size - done :]
                place.after(done).read_into(memoryview(part))
            if first != second:
                yield bytes(first), bytes(second)
            update(done, size)
