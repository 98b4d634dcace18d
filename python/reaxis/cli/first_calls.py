"""Times calls whose shape never repeats, as scripts and tensor networks make them."""

import math
import random
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import reaxis
from reaxis._arguments import Dims
from reaxis.cli import timing

# About how many bytes an array has, and how many shapes of that size are timed.
SIZES = {1_000: 200, 8_000: 200, 64_000: 150, 500_000: 60, 4_000_000: 20, 32_000_000: 6}
# A shape has from a third to three times its size.
_SPREAD = 3
_TYPES = ("u1", "f2", "f4", "f4", "f8", "c16")
_REPEATS = 3

Permute = Callable[[Any, Dims], Any]


class Ratios(NamedTuple):
    """A peer's time over that of reaxis, as geometric means."""

    first: float
    repeated: float
    # The share of first calls in which the peer was over 10% faster.
    lost: float


def numpy_permute(x: Any, axes: Dims) -> Any:
    """The line that ``reaxis.permute`` replaces."""
    return np.ascontiguousarray(x.transpose(axes))


def _draw(size: int, seed: int) -> Iterator[tuple[Dims, Dims, np.dtype[Any]]]:
    """Yield distinct shapes of rank 2 to 6, each with an order of axes and a type."""
    draws, seen = random.Random(f"{seed} {size}"), set()
    while True:
        rank, dtype = draws.randint(2, 6), np.dtype(draws.choice(_TYPES))
        elements = size * _SPREAD ** draws.uniform(-1, 1) / dtype.itemsize
        weights = [draws.uniform(0.15, 1) for _ in range(rank)]
        shape = tuple(max(2, round(elements ** (weight / sum(weights)))) for weight in weights)
        axes = tuple(draws.sample(range(rank), rank))
        if axes != tuple(range(rank)) and (shape, axes) not in seen:
            seen.add((shape, axes))
            yield shape, axes, dtype


def seconds(call: Permute, x: Any, axes: Dims) -> float:
    """Return the time of one call, without that of freeing its result."""
    start = time.perf_counter()
    result = call(x, axes)
    end = time.perf_counter()
    del result
    return end - start


def race(
    size: int,
    seed: int,
    ours: Permute = reaxis.permute,
    peer: Permute = numpy_permute,
    wrap: Callable[[Any], Any] = np.asarray,
) -> Ratios:
    """Send random shapes of one of `SIZES` through each side once, and then repeat each shape."""
    drawn = [case for case, _ in zip(_draw(size, seed), range(SIZES[size]), strict=False)]
    lengths = [math.prod(shape) * dtype.itemsize for shape, _, dtype in drawn]
    pool = timing.aligned_random((max(lengths),), np.uint8, offset=16)
    cases = [
        (wrap(pool[:length].view(dtype).reshape(shape)), axes)
        for length, (shape, axes, dtype) in zip(lengths, drawn, strict=True)
    ]
    theirs = [seconds(peer, *case) for case in cases]
    first = [their / seconds(ours, *case) for their, case in zip(theirs, cases, strict=True)]
    repeated = []
    for x, axes in cases:
        if np.asarray(ours(x, axes)).tobytes() != np.asarray(peer(x, axes)).tobytes():
            raise RuntimeError(
                f"the result for shape {tuple(x.shape)} by {axes} differs from NumPy's"
            )
        their = min(seconds(peer, x, axes) for _ in range(_REPEATS))
        timing.settle(lambda: ours(x, axes))  # noqa: B023 (it is called at once)
        repeated.append(their / min(seconds(ours, x, axes) for _ in range(_REPEATS)))
    lost = sum(ratio < 0.9 for ratio in first) / len(first)
    return Ratios(timing.geometric_mean(first), timing.geometric_mean(repeated), lost)
