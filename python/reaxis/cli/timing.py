"""How the benchmarks measure: interleaved rounds, against the best plain copy of the same bytes."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from reaxis._plan import plan

Run = Callable[[], object]

_LINE_BYTES = 64
# Short calls are repeated until about this much has moved, to outlast the clock's resolution.
_BYTES_PER_SAMPLE = 30_000_000
_MAX_REPEATS = 2000
# One sample of a run this slow is steady enough.
_SLOW_SECONDS = 0.25
_CALLS_TO_SETTLE = 26


def aligned_empty(shape: Sequence[int], dtype: DTypeLike, offset: int = 0) -> NDArray[Any]:
    """Return zeros on mapped pages that start ``offset`` bytes past a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _LINE_BYTES + offset, np.uint8)
    raw.fill(0)
    return raw[-raw.ctypes.data % _LINE_BYTES + offset :][:size].view(dtype).reshape(shape)


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Return a dense array's memory as flat bytes."""
    return array.reshape(-1).view(np.uint8)


def aligned_random(shape: Sequence[int], dtype: DTypeLike, offset: int = 0) -> NDArray[Any]:
    """As `aligned_empty`, with seeded bytes that are normal floats at every width."""
    array = aligned_empty(shape, dtype, offset)
    raw = as_bytes(array)
    # A prime length, so that no row repeats another.
    pattern = np.random.default_rng(1).integers(16, 60, min(1_000_003, raw.size + 1), np.uint8)
    for start in range(0, raw.size, pattern.size):
        raw[start : start + pattern.size] = pattern[: raw.size - start]
    return array


def plain_copies(source: NDArray[Any], target: NDArray[Any], threads: int | None) -> list[Run]:
    """Return the ways to copy one dense array's bytes to another's; the fastest is the ceiling."""
    read, written = as_bytes(source), as_bytes(target)
    threaded = plan(read.shape, (0,), read.dtype, threads=threads)
    return [lambda: np.copyto(written, read), lambda: threaded(read, written)]


def settle(run: Run) -> None:
    """Repeat a call of reaxis until its plan has chosen among its ways."""
    for _ in range(_CALLS_TO_SETTLE):
        run()


def best_seconds(
    runs: Mapping[str, Run | Sequence[Run]], size: int, rounds: int = 3
) -> dict[str, float]:
    """Return each name's best time for moving ``size`` bytes, over all rounds and all its runs."""
    repeats = max(1, min(_MAX_REPEATS, _BYTES_PER_SAMPLE // max(size, 1)))
    best = dict.fromkeys(runs, math.inf)
    for round_number in range(rounds):
        for name, entry in runs.items():
            if round_number > 0 and best[name] > _SLOW_SECONDS:
                continue
            for run in [entry] if callable(entry) else entry:
                start = time.perf_counter()
                for _ in range(repeats):
                    run()
                best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best


def geometric_mean(values: Iterable[float]) -> float:
    """Return NaN if there are no values."""
    logarithms = [math.log(value) for value in values]
    return math.exp(sum(logarithms) / len(logarithms)) if logarithms else math.nan
