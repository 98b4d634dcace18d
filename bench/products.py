"""A loop of a matrix product and a permutation, against the library's own: products.py [--torch].

The figure is the loop's time with the library's permutation over its time with reaxis', so it
counts what each set of threads costs the other. Each is the median round of the best of 3 turns.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import reaxis

ROUNDS = 40
PRODUCT_SIDES = 128, 512
CASES = [
    (megabytes, axes) for megabytes in (0.2, 0.5, 2, 8) for axes in ((0, 2, 1, 3), (0, 3, 1, 2))
]


def round_seconds(matrix: Any, permute: Callable[[], Any]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        matrix @ matrix
        permute()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def speed_up(side: int, megabytes: float, axes: tuple[int, ...], *, tensors: bool) -> float:
    rng = np.random.default_rng(0)
    matrix: Any = rng.random((side, side), np.float32)
    x: Any = rng.random((1, round(megabytes * 1e6 / 3072), 12, 64), np.float32)
    if tensors:
        import torch

        matrix, x = torch.from_numpy(matrix), torch.from_numpy(x)

    def theirs() -> Any:
        return x.permute(axes).contiguous() if tensors else np.ascontiguousarray(x.transpose(axes))

    def ours() -> Any:
        return reaxis.permute(x, axes)

    if not np.array_equal(theirs(), ours()):
        sys.exit("wrong result")
    turns = [[round_seconds(matrix, call) for call in (theirs, ours)] for _ in range(3)]
    return min(turn[0] for turn in turns) / min(turn[1] for turn in turns)


def main() -> None:
    print("| MB | axes | " + " | ".join(f"product of {side}" for side in PRODUCT_SIDES) + " |")
    for megabytes, axes in CASES:
        ratios = [
            speed_up(side, megabytes, axes, tensors="--torch" in sys.argv) for side in PRODUCT_SIDES
        ]
        print(f"| {megabytes} | {axes} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")


if __name__ == "__main__":
    main()
