"""NumPy's verbs, on shapes that the process has not seen, against NumPy, PyTorch and a copy.

python bench/verbs.py [--seed N] [--sizes BYTES...] [--only NAME...]

Under each size are NumPy's time over reaxis' on arrays, and PyTorch's over reaxis' on tensors. The
last column is the time of a plain copy over that of a repeated call, at the largest size.
"""

import argparse
import random
import statistics
import time
from functools import partial

import numpy as np
import torch
from torch.nn.functional import pad as torch_pad

import reaxis
from reaxis.cli.timing import aligned_empty, best_seconds, plain_copies, settle

TORCH_MODES = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def padding(mode, value=None):
    own = {} if value is None else {"constant_values": value}
    return (
        lambda m, x: m.pad(x, ((0, 0), (2, 2), (2, 2)), mode, **own),
        lambda x: torch_pad(x, (2, 2, 2, 2), TORCH_MODES.get(mode, mode), value),
    )


def flipping(axis):
    return (
        lambda m, x: m.flip(x, axis).copy() if m is np else m.flip(x, axis),
        lambda x: x.flip(axis),
    )


# For each, the call on NumPy or reaxis, and on PyTorch.
VERBS = {
    "ascontiguousarray": (
        lambda m, x: m.ascontiguousarray(x.swapaxes(1, 2)),
        lambda x: x.swapaxes(1, 2).contiguous(),
    ),
    "asfortranarray": (
        lambda m, x: m.asfortranarray(x),
        lambda x: x.permute(2, 1, 0).contiguous().permute(2, 1, 0),
    ),
    "concatenate first": (lambda m, x: m.concatenate([x, x]), lambda x: torch.cat([x, x])),
    "concatenate last": (lambda m, x: m.concatenate([x, x], 2), lambda x: torch.cat([x, x], 2)),
    "stack first": (lambda m, x: m.stack([x, x]), lambda x: torch.stack([x, x])),
    "stack last": (lambda m, x: m.stack([x, x], 3), lambda x: torch.stack([x, x], 3)),
    "roll flat": (lambda m, x: m.roll(x, 5), lambda x: x.roll(5)),
    "roll two axes": (lambda m, x: m.roll(x, (3, 3), (1, 2)), lambda x: x.roll((3, 3), (1, 2))),
    "flip rows": flipping(1),
    "flip last": flipping(2),
    "pad zeros": padding("constant"),
    "pad constant": padding("constant", 1.5),
    **{f"pad {mode}": padding(mode) for mode in TORCH_MODES},
}


def new_arrays(rng, size):
    """Yield float32 arrays of about this many bytes, as planes, no two of one shape."""
    seen, side = set(), (size / 4 / 3) ** 0.5
    while True:
        shape = rng.randint(2, 4), *(round(side * rng.uniform(0.4, 1.6)) + 3 for _ in "hw")
        if shape not in seen or len(seen) > side**2:
            seen.add(shape)
            yield np.resize(np.arange(101, dtype="f4"), shape)


def first_call_ratio(theirs, ours, arrays, count):
    ratios = []
    for turn in range(count):
        x, seconds, results = next(arrays), {}, []
        for call in (theirs, ours) if turn % 2 else (ours, theirs):
            start = time.perf_counter()
            results.append(call(x))
            seconds[call] = time.perf_counter() - start
        assert np.array_equal(*results)
        ratios.append(seconds[theirs] / seconds[ours])
    return statistics.median(ratios)


def fraction_of_copy(call, x):
    size = call(x).nbytes
    settle(lambda: call(x))
    copies = plain_copies(np.ones(size, "u1"), aligned_empty([size], "u1"), None)
    seconds = best_seconds({"copy": copies, "reaxis": lambda: call(x)}, size)
    return seconds["copy"] / seconds["reaxis"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sizes", type=float, nargs="+", default=[2e3, 5e4, 1e6, 2e7])
    parser.add_argument("--only", nargs="+", default=VERBS, choices=VERBS)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    print(f"{'bytes':18}", *(f"{size:13.0e}" for size in options.sizes), "  of a copy")
    for name in options.only:
        call, torchs = VERBS[name]

        ours, numpys = partial(call, reaxis), partial(call, np)
        print(f"{name:18}", end="")
        for size in options.sizes:
            arrays, count = new_arrays(rng, size), 31 if size < 5e6 else 5
            on_arrays = first_call_ratio(numpys, ours, arrays, count)
            on_tensors = first_call_ratio(torchs, ours, map(torch.from_numpy, arrays), count)
            print(f"{on_arrays:8.2f}{on_tensors:6.2f}", end="")
        print(f"{fraction_of_copy(ours, next(arrays)):12.2f}", flush=True)


if __name__ == "__main__":
    main()
