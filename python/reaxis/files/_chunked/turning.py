"""Permutes between arrays a slab at a time, so that each chunk is read or written once, whole.

A slab is whole chunks of both sides. Where the budget holds none, the first pass takes slabs of the
source's chunks to a temporary file, and the second takes slabs of the target's chunks from there.
While the engine permutes a slab, one thread reads the next and another writes the last.
"""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._changes import keep_order
from reaxis.files._elements import permuted_view, view_of
from reaxis.files._engine import Buffer, Engine, Place, Work
from reaxis.files._errors import OptionError, option
from reaxis.files._output import check_space
from reaxis.files._stored import Tensor

# Two slabs on each side, one for the engine, and what the libraries copy while they code chunks.
_SLABS_IN_BUDGET = 8
# Without the overlap: a slab on each side, and one chunk's copies.
_LEAST_SLABS_IN_BUDGET = 4


class Box(NamedTuple):
    """A slab, along the source's axes."""

    corner: Dims
    shape: Dims

    def slices(self, axes: Dims) -> tuple[slice, ...]:
        """Return its index in an array with these of the source's axes."""
        return tuple(slice(self.corner[a], self.corner[a] + self.shape[a]) for a in axes)

    def within(self, view: _core.View) -> _core.View:
        """Return its part of a view of the whole."""
        offset = sum(map(int.__mul__, self.corner, view.strides))
        return _core.View(view.address + offset, self.shape, view.strides, view.dtype, view.device)


@dataclass
class Side:
    """A tensor at a `Place` in a file, or an array that is sliced. ``axes`` are the source's."""

    tensor: Tensor
    data: Any
    axes: Dims
    chunks: Dims | None = None
    dtype: Any = None  # the array's
    name: str = ""
    # Held around each access, for a library that may not expect two threads.
    lock: contextlib.AbstractContextManager[Any] = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.view = self._along_source(self.tensor)

    def _along_source(self, tensor: Tensor) -> _core.View:
        return permuted_view(view_of(tensor, None), _core.inverse_axes(self.axes))

    @property
    def grain(self) -> Dims:
        """The chunks along the source's axes, cut to the array."""
        chunks = _core.permuted_shape(
            self.chunks or (1,) * len(self.axes), _core.inverse_axes(self.axes)
        )
        return tuple(map(min, chunks, self.view.shape))

    def run_bytes(self, slab: Dims) -> float:
        """Return how much of a slab lies side by side. Whole chunks, or all, are enough."""
        run = self.tensor.type.bits // 8
        for _, extent, whole in sorted(zip(self.view.strides, slab, self.view.shape, strict=True)):
            run *= extent
            if extent < whole and self.chunks is None:
                return run
        return math.inf

    def read(self, box: Box) -> Any:
        """Return a slab of an array."""
        if isinstance(self.data, Place):
            return None
        with self.lock, self._naming("read"):
            found = self.data[box.slices(self.axes)]
            if np.ma.is_masked(found):
                raise TypeError("it has masked elements, and the result has no mask")
            slab = np.asarray(found, self.dtype, order="C")
            if slab.shape != box.shape:
                raise ValueError(f"a slice of shape {list(box.shape)} gave {list(slab.shape)}")
        return slab

    def write(self, box: Box, slab: Any) -> None:
        """Store a slab in an array."""
        with self.lock, self._naming("write"):
            self.data[box.slices(self.axes)] = slab

    @contextlib.contextmanager
    def _naming(self, action: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # codecs raise kinds of their own
            kind = TypeError if isinstance(error, TypeError) else OSError
            raise kind(f"cannot {action} {self.name}: {error}") from error

    def new_slab(self, box: Box, memory: Any) -> Any:
        """Return an array for a slab, at the start of some bytes."""
        return np.ndarray(_core.permuted_shape(box.shape, self.axes), self.dtype, memory)

    def locate(self, box: Box, slab: Any) -> tuple[_core.View, Place | Buffer]:
        """Return where a box lies: in the file, or in ``slab``."""
        if slab is None:
            return box.within(self.view), self.data
        dense = Tensor("", self.tensor.type, slab.shape)
        return self._along_source(dense), Buffer(slab.ctypes.data, slab.nbytes)


class _Blocks:
    """The temporary file: the first pass's slabs, cut into blocks that the second reads whole."""

    def __init__(self, like: _core.View, written: Dims, read: Dims) -> None:
        self._dtype = like.dtype
        block = tuple(map(min, written, read))
        slabs = tuple(-(-n // m) for n, m in zip(like.shape, written, strict=True))
        blocks = tuple(-(-n // m) for n, m in zip(written, block, strict=True))
        padded = tuple(map(int.__mul__, blocks, block))
        self.whole = self._dense(tuple(map(int.__mul__, slabs, written)))
        self.nbytes = math.prod(slabs + padded) * like.dtype.bits // 8
        # Each slab is padded to whole blocks, and then the blocks are put one after another.
        roomy = self._interleaved(slabs, padded)
        slab_box = Box((0,) * len(roomy.shape), slabs + written)
        self._pad = keep_order(self._interleaved(slabs, written), slab_box.within(roomy))
        self._arrange = keep_order(
            self._interleaved(slabs, blocks, block), self._dense(slabs + blocks + block)
        )

    def _dense(self, shape: Dims) -> _core.View:
        return _core.View(0, shape, None, self._dtype, _core.Device())

    def _interleaved(self, *factors: Dims) -> _core.View:
        """Return a dense array whose axes are products of factors, viewed factor by factor."""
        view = self._dense(tuple(itertools.chain(*zip(*factors, strict=True))))
        axes = range(len(view.shape))
        return permuted_view(view, tuple(sorted(axes, key=lambda axis: axis % len(factors))))

    def storing(self, box: Box, view: _core.View) -> _core.FileJob:
        """Return the job that takes a box from a view of it into the file."""
        return keep_order(view, box.within(self.whole)).then(self._pad).then(self._arrange)

    def loading(self, box: Box, view: _core.View) -> _core.FileJob:
        """Return the job that takes a box from the file into a view of it."""
        dense = self._dense(box.shape)
        return self.storing(box, dense).inverse().then(keep_order(dense, view))


_Temporary: TypeAlias = tuple[_Blocks, Place]


def _boxes(shape: Dims, slab: Dims, order: _core.View) -> Iterator[Box]:
    """Yield the slabs as they follow each other in a view."""
    axes = tuple(sorted(range(len(shape)), key=lambda axis: -order.strides[axis]))
    back = _core.inverse_axes(axes)
    for starts in itertools.product(*(range(0, shape[axis], slab[axis]) for axis in axes)):
        corner = _core.permuted_shape(starts, back)
        yield Box(
            corner, tuple(min(n, m - at) for n, m, at in zip(slab, shape, corner, strict=True))
        )


@dataclass
class _Pass:
    """One of ``source`` and ``target`` may be ``None`` for the temporary file."""

    source: Side | None
    target: Side | None
    slab: Dims


def check_budget(chunks: list[Dims | None], width: int, memory: int) -> int:
    """Return the elements of the largest chunk, if the budget holds enough of those."""
    # The libraries hold a chunk whole, even where it reaches beyond the array.
    chunk = max(math.prod(shape or ()) for shape in chunks)
    if (least := chunk * width * _LEAST_SLABS_IN_BUDGET) > memory:
        raise OptionError(
            f"a chunk takes {chunk * width} bytes, so {option('memory')} must be at least "
            f"{least}, not {memory}"
        )
    return chunk


class Turn:
    """Making one checks that the budget holds a chunk."""

    def __init__(self, source: Side, target: Side, memory: int) -> None:
        self._source, self._target = source, target
        shape = source.view.shape
        width = max(source.tensor.type.bits, target.tensor.type.bits, 8) // 8
        chunk = check_budget([source.chunks, target.chunks], width, memory)
        most = memory // _SLABS_IN_BUDGET // width
        self._overlaps = chunk <= most
        self._memory = max(memory // _SLABS_IN_BUDGET, _core.MIN_FILE_MEMORY)
        self.passes: list[_Pass] = []
        if source.tensor.nbytes == 0:
            return
        grain = tuple(map(min, map(math.lcm, source.grain, target.grain), shape))
        slab = _core.slab_shape(source.view, target.view, grain, most)
        self.passes = [_Pass(source, target, slab)]
        shortest = min(source.run_bytes(slab), target.run_bytes(slab))
        is_short = shortest < _core.MIN_FILE_RUN < most * width
        # The temporary file has three axes for each of the array's.
        if (math.prod(grain) > max(most, chunk) or is_short) and 3 * len(shape) <= _core.MAX_RANK:
            first, second = (
                _core.slab_shape(s.view, s.view, s.grain, most) for s in (source, target)
            )
            self.passes = [_Pass(source, None, first), _Pass(None, target, second)]
        elif math.prod(grain) > max(most, chunk):
            raise ValueError(f"two passes take a rank of at most {_core.MAX_RANK // 3}")

    def run(self, engine: Engine, share: int) -> None:
        """Carry it out, for this share of the progress."""
        with contextlib.ExitStack() as stack:
            temporary = None
            if len(self.passes) == 2:
                blocks = _Blocks(self._source.view, *(each.slab for each in self.passes))
                check_space(engine.temp_dir, blocks.nbytes)
                temporary = blocks, Place(stack.enter_context(engine.scratch()), 0)
                engine.report.passes = 2
            stack.enter_context(engine.limited_to(self._memory))
            end = engine.done + share
            for left, each in zip(range(len(self.passes), 0, -1), self.passes, strict=True):
                self._run_pass(engine, each, temporary, (end - engine.done) // left)

    def _work(
        self, own: _Pass, temporary: _Temporary | None, box: Box, slabs: tuple[Any, Any]
    ) -> Work:
        src = own.source and own.source.locate(box, slabs[0])
        dst = own.target and own.target.locate(box, slabs[1])
        if src and dst:
            return Work(keep_order(src[0], dst[0]), src[1], dst[1], 0, self._target.tensor)
        assert temporary is not None
        blocks, place = temporary
        if src:
            return Work(blocks.storing(box, src[0]), src[1], place, 0)
        assert dst
        return Work(blocks.loading(box, dst[0]), place, dst[1], 0, self._target.tensor)

    def _run_pass(
        self, engine: Engine, own: _Pass, temporary: _Temporary | None, share: int
    ) -> None:
        source, target, shape = own.source, own.target, self._source.view.shape
        size = math.prod(own.slab) * self._target.tensor.type.bits // 8
        is_sliced = target is not None and not isinstance(target.data, Place)
        if target is not None and not is_sliced and target.run_bytes(own.slab) < size:
            # Pages that later slabs complete must not be sent to the device yet.
            handle = target.data.handle._replace(temporary=True)
            own = replace(own, target=replace(target, data=target.data._replace(handle=handle)))
        buffers = itertools.cycle(
            [np.empty(size * is_sliced, "u1") for _ in range(1 + self._overlaps)]
        )
        boxes = _boxes(shape, own.slab, (target or self._source).view)
        start, done = engine.done, 0

        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:

            def start_reading() -> tuple[Box | None, Future[Any] | None]:
                box = next(boxes, None)
                return box, reader.submit(source.read, box) if source and box else None

            box, reading = start_reading()
            writing: Future[None] | None = None
            while box is not None:
                given = reading.result() if reading else None
                upcoming = start_reading() if self._overlaps else None
                made = target.new_slab(box, next(buffers)) if target and is_sliced else None
                done += math.prod(box.shape)
                due = start + share * done // math.prod(shape) - engine.done
                engine.run([self._work(own, temporary, box, (given, made))._replace(share=due)])
                engine.report.bytes_read += 0 if given is None else given.nbytes
                engine.report.bytes_written += 0 if made is None else made.nbytes
                given = reading = None
                if writing is not None:
                    writing.result()
                if target and is_sliced:
                    writing = writer.submit(target.write, box, made)
                    if not self._overlaps:
                        writing.result()
                box, reading = upcoming or start_reading()
            if writing is not None:
                writing.result()
