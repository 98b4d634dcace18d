"""Windows, and views of the arrays that other ranks expose in them."""

from dataclasses import dataclass, replace
from types import TracebackType
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_int
from reaxis._backends import Operand, describe
from reaxis._elements import Element, as_element
from reaxis.mpi import _operands
from reaxis.mpi._collective import Ranks
from reaxis.mpi._library import core, handle_of

# Callers' arrays that other ranks may still reach. Only a collective close can take one out.
_EXPOSED: dict[object, Operand] = {}


class Window:
    """An array on each rank that the others can `put` to and `get` from.

    The arrays have one dtype, and may differ in shape. Making a window, `barrier` and `close` are
    collective. If one rank leaves a ``with`` block by an exception, the next collective reaxis call
    of the others raises it too.
    """

    def __init__(self, array: Any, comm: Any) -> None:
        """Expose the caller's C-contiguous host array."""
        ranks = Ranks.of(handle_of(comm))
        with ranks.preparing():
            operand = _operands.write(array, "array")
            if not operand.view.is_dense:
                raise ValueError(
                    f"array must be C-contiguous, but has shape {operand.view.shape} "
                    f"and byte strides {operand.view.strides}"
                )
        with ranks.calling():
            made = core.Window.expose(operand.view, ranks.handle, operand.element.name)
        self._open(made, comm, array, operand.view.shape, operand.element)
        _EXPOSED[made] = operand

    @classmethod
    def allocate(cls, shape: DimsLike, dtype: Any, comm: Any) -> "Window":
        """Expose a new NumPy array of zeros, which MPI can often reach faster than the caller's."""
        ranks = Ranks.of(handle_of(comm))
        with ranks.preparing():
            extents = as_dims(shape, "shape")
            element = as_element(dtype)
            numpy_dtype = element.numpy_dtype()
            size = describe(extents, element).dense_bytes
        with ranks.calling():
            made = core.Window.allocate(size, ranks.handle, element.name)
        window = cls.__new__(cls)
        array: Any = np.ndarray(extents, numpy_dtype, made.array(size) if size else None)
        window._open(made, comm, array, extents, element)
        return window

    def _open(
        self, made: core.Window, comm: Any, array: Any, shape: Dims, element: Element
    ) -> None:
        self._core = made
        self._ranks = Ranks(handle_of(comm), made.fail_together)
        self._local = array
        self._element = element
        self._shapes: list[Dims] = comm.allgather(shape)

    @property
    def local(self) -> Any:
        """This rank's array. One that was taken from here outlives the window, and MPI."""
        self._check_open()
        return self._local

    def __getitem__(self, peer: int) -> "RemoteView":
        """Return the whole array of a rank, to be sliced and transposed."""
        return self.view(peer, self._shapes[self._as_peer(peer)])

    # Without this, Python would iterate through __getitem__ until it raised.
    __iter__ = None

    def view(
        self,
        peer: int,
        shape: DimsLike,
        strides: DimsLike | None = None,
        *,
        offset: int = 0,
        dtype: Any = None,
    ) -> "RemoteView":
        """Return any view that lies inside a rank's memory. Strides and offset count bytes."""
        element = self._element if dtype is None else as_element(dtype)
        tensor = describe(as_dims(shape, "shape"), element, strides)
        start = as_int(offset, "offset")
        view = RemoteView(self, self._as_peer(peer), start, tensor.shape, tensor.strides, element)
        resolve(view, "the view")
        return view

    def barrier(self) -> None:
        """Wait for all ranks. Each then sees all earlier transfers, and all stores to `local`."""
        self._check_open()
        with self._ranks.calling():
            self._core.barrier()

    def close(self) -> None:
        """Wait for all ranks, and end their access. Does nothing the second time."""
        if self._core.is_open:
            with self._ranks.calling():
                self._core.close()
            _EXPOSED.pop(self._core, None)
        self._local = None

    def __enter__(self) -> "Window":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
            return
        if self._core.is_open and not isinstance(error, KeyboardInterrupt):
            self._ranks.tell(error)
        self._core.abandon()
        self._local = None

    def __repr__(self) -> str:
        state = "open" if self._core.is_open else "closed"
        return f"<reaxis.mpi.Window of {self._element} on {len(self._shapes)} ranks, {state}>"

    def _check_open(self) -> None:
        if not self._core.is_open:
            raise ValueError("the window is closed")

    def _as_peer(self, peer: Any) -> int:
        rank = as_int(peer, "peer")
        if not 0 <= rank < len(self._shapes):
            last = len(self._shapes) - 1
            raise ValueError(f"peer is {rank}, but the window has ranks 0 to {last}")
        return rank


@dataclass(frozen=True, slots=True)
class RemoteView:
    """A strided view of a rank's window. It holds no data; `get` fetches that."""

    window: Window
    peer: int
    offset: int
    shape: Dims
    strides: Dims
    _element: Element

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return self._element.numpy_dtype()

    def transpose(self, axes: DimsLike | None = None) -> "RemoteView":
        """Return the view with its axes reordered; ``None`` reverses them."""
        order = as_axes(axes, len(self.shape))
        shape = _core.permuted_shape(self.shape, order)
        return replace(self, shape=shape, strides=tuple(self.strides[axis] for axis in order))

    @property
    def T(self) -> "RemoteView":
        """The view with its axes reversed."""
        return self.transpose()

    def __getitem__(self, index: Any) -> "RemoteView":
        """Index as NumPy does with integers, slices and an ellipsis."""
        offset = self.offset
        shape, strides = [], []
        entries = _one_entry_per_axis(index, len(self.shape))
        for entry, extent, stride in zip(entries, self.shape, self.strides, strict=True):
            if isinstance(entry, slice):
                positions = range(extent)[entry]
                offset += positions.start * stride if positions else 0
                shape.append(len(positions))
                strides.append(stride * positions.step if len(positions) > 1 else stride)
                continue
            position = as_int(entry, "an index of a remote view that is not a slice")
            if not -extent <= position < extent:
                raise IndexError(f"index {position} is out of range for an extent of {extent}")
            offset += position % extent * stride
        return replace(self, offset=offset, shape=tuple(shape), strides=tuple(strides))


def resolve(view: Any, name: str) -> tuple[core.RemoteView, Element]:
    """Return a remote view as the extension takes it, once it is known to lie in its window."""
    if not isinstance(view, RemoteView):
        raise TypeError(
            f"{name} must be a remote view, such as window[rank], not {type(view).__name__}"
        )
    tensor = describe(view.shape, view._element, view.strides)
    return core.RemoteView(view.window._core, view.peer, view.offset, tensor), view._element


def _one_entry_per_axis(index: Any, rank: int) -> list[Any]:
    entries = list(index) if isinstance(index, tuple) else [index]
    gaps = [i for i, entry in enumerate(entries) if entry is Ellipsis]
    missing = rank - len(entries) + len(gaps)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"{index!r} does not index a view of rank {rank}")
    at = gaps[0] if gaps else len(entries)
    return [*entries[:at], *[slice(None)] * missing, *entries[at + 1 :]]
