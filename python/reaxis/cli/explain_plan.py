"""Explains reaxis' own plan for the CPU or a GPU."""

from reaxis import _core, plan
from reaxis._arguments import Dims, as_threads
from reaxis.cli.explanation import Explanation, Problem
from reaxis.cli.terminal import as_usage, counted
from reaxis.cli.tile_picture import MOST_BARS, TileMap


def explain_plan(problem: Problem, device: str, threads: int | None) -> Explanation:
    """Plan the permutation, without running it."""
    with as_usage():
        as_threads(threads)
    made = plan(problem.shape, problem.axes, problem.element, device=device, threads=threads)
    info = made.info
    axes = info.move.axes
    data = {
        "target": device,
        **problem.as_data(),
        "move": {
            "extents": [axis.extent for axis in axes],
            "src_strides": [axis.src_stride for axis in axes],
            "dst_strides": [axis.dst_stride for axis in axes],
        },
        "strategy": info.strategy,
        "kernel": info.kernel,
        "tile": info.tile,
        "tile_order": info.tile_order,
        "tile_count": info.tile_count,
        "workers": info.workers,
        "streaming": info.streaming,
        "workspace": info.workspace_bytes,
    }
    maps = [_tile_map(problem, device, info)] if info.tile_count > 0 else []
    return Explanation([problem.as_line(), *str(made).splitlines()], data, maps)


def _tile_map(problem: Problem, device: str, info: _core.PlanInfo) -> TileMap:
    worker = "thread" if device == "cpu" else "block"
    # A move of one element has no axes.
    shape = tuple(axis.extent for axis in info.move.axes) or (1,)
    tile = info.tile or [1]
    order = info.tile_order
    share, extra = divmod(info.tile_count, info.workers)

    def tile_at(position: Dims) -> tuple[int, Dims, Dims]:
        number = 0
        for axis in order:
            number = number * -(-shape[axis] // tile[axis]) + position[axis] // tile[axis]
        # The first `extra` workers have one tile more.
        in_larger = number < extra * (share + 1)
        owner = number // (share + 1) if in_larger else (number - extra) // share
        origin = tuple(at - at % size for at, size in zip(position, tile, strict=True))
        return owner, origin, tuple(map(min, tile, map(int.__sub__, shape, origin)))

    return TileMap(
        title=f"{problem} on {device}",
        summary=f"{info.strategy}: {counted(info.tile_count, 'tile')} of {tile}, "
        f"on {counted(info.workers, worker)}",
        subject=f"The output, reduced to {list(shape)}",
        shape=shape,
        tile_at=tile_at,
        worker=worker,
        workers=info.workers,
        load_unit="Tiles",
        loads=[share + (w < extra) for w in range(min(info.workers, MOST_BARS))],
    )
