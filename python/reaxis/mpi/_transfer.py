"""``put`` and ``get``. The peer takes no part, so errors are raised on the calling rank alone."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from reaxis._arguments import Dims, DimsLike, as_dims
from reaxis._elements import Element
from reaxis.mpi import _operands
from reaxis.mpi._library import core
from reaxis.mpi._window import RemoteView, resolve

TileFunction: TypeAlias = Callable[[Any, tuple[slice, ...]], Any]


def put(
    src: Any,
    dst: RemoteView,
    *,
    add: bool = False,
    scratch_bytes: int | None = None,
    ping_pong: bool = True,
    tile: DimsLike | None = None,
    on_tile: TileFunction | None = None,
) -> None:
    """Write a local array into a rank's window, and return once it has arrived.

    Args:
        src: A host array with any strides.
        dst: A remote view of the same shape and dtype.
        add: Add to ``dst`` instead, atomically for each element. Integers wrap around.
        scratch_bytes: The most that the staging tiles may take together; by default 512 KiB.
        ping_pong: Load one tile while another is stored; otherwise there is one tile.
        tile: A tile's extents along the last axes; by default the budget decides.
        on_tile: Called as ``on_tile(tile, index)`` between each tile's load and its store, where
            ``tile`` is a NumPy copy of ``src[index]``. What it writes to ``tile``, or returns, is
            stored.
    """
    source = _operands.read(src, "src")
    remote, element = resolve(dst, "dst")
    _operands.check_element(source, "src", element, "dst")
    options = _options(element, scratch_bytes, ping_pong, tile, on_tile, add=add)
    core.put(source.view, remote, options)


def get(
    src: RemoteView,
    out: Any = None,
    *,
    scratch_bytes: int | None = None,
    ping_pong: bool = True,
    tile: DimsLike | None = None,
    on_tile: TileFunction | None = None,
) -> Any:
    """Read a remote view into ``out``, or into a new NumPy array. The options are `put`'s."""
    remote, element = resolve(src, "src")
    options = _options(element, scratch_bytes, ping_pong, tile, on_tile, add=False)
    if out is None:
        out = np.empty(src.shape, src.dtype)
    result = _operands.write(out, "out")
    _operands.check_element(result, "out", element, "src")
    core.get(remote, result.view, options)
    return out


def put_async(src: Any, dst: RemoteView) -> core.Event:
    """Start a `put` between contiguous views. Leave ``src`` unchanged until the event completes."""
    source = _operands.read(src, "src")
    remote, element = resolve(dst, "dst")
    _operands.check_element(source, "src", element, "dst")
    return core.put_async(source.view, remote, source)


def get_async(src: RemoteView, out: Any) -> core.Event:
    """Start a `get` between contiguous views. ``out`` is ready when the event completes."""
    remote, element = resolve(src, "src")
    result = _operands.write(out, "out")
    _operands.check_element(result, "out", element, "src")
    return core.get_async(remote, result.view, result)


def _options(
    element: Element, scratch_bytes: Any, ping_pong: Any, tile: Any, on_tile: Any, *, add: Any
) -> core.TransferOptions:
    budget = _operands.as_budget(scratch_bytes, core.DEFAULT_TRANSFER_SCRATCH)
    extents = None if tile is None else as_dims(tile, "tile")
    options = core.TransferOptions(budget, bool(ping_pong), extents, bool(add))
    if on_tile is None:
        return options
    if not callable(on_tile):
        raise TypeError(f"on_tile must be a function, not {on_tile!r}")

    # NumPy owns the tiles, so one that the caller keeps never dangles.
    scratch = np.empty(budget + core.TILE_ROW_ALIGNMENT, np.uint8)
    scratch = scratch[-scratch.ctypes.data % core.TILE_ROW_ALIGNMENT :]
    dtype = element.numpy_dtype()

    def show(offset: int, shape: Dims, strides: Dims, origin: Dims) -> None:
        array: Any = np.ndarray(shape, dtype, scratch, offset, strides)
        index = tuple(slice(at, at + extent) for at, extent in zip(origin, shape, strict=True))
        result = on_tile(array, index)
        if result is None or result is array:
            return
        if np.shape(result) != shape:
            raise ValueError(f"on_tile returned shape {np.shape(result)} for a tile of {shape}")
        np.copyto(array, result)

    options.show_tiles(show, scratch.ctypes.data)
    return options
