"""``permute_inplace`` as a fraction of a plain copy of the same bytes, and against fastremap.

python bench/inplace.py [--threads N] [--no-fastremap]
"""

import argparse
from functools import partial

import fastremap
import numpy as np

import reaxis
from reaxis.cli.timing import aligned_empty, aligned_random, as_bytes, best_seconds, plain_copies

# fastremap only reverses the axes, which is what None asks for.
CASES = [
    ((4096, 4096), None, "float32"),
    ((5003, 5003), None, "float32"),
    ((8192, 8192), None, "uint8"),
    ((7000, 7000), None, "float16"),
    ((3000, 3000), None, "float64"),
    ((11008, 4096), None, "float16"),
    ((5003, 4999), None, "float32"),
    ((512, 512, 300), None, "uint8"),
    ((10007, 2003), None, "float32"),
    ((307, 311, 313), None, "float32"),
    ((32, 256, 56, 56), (0, 2, 3, 1), "float32"),
    ((8, 2048, 32, 128), (0, 2, 1, 3), "float16"),
    ((5000, 6000, 3), (2, 0, 1), "uint8"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=reaxis.num_threads())
    parser.add_argument("--no-fastremap", action="store_true", help="it takes seconds per case")
    options = parser.parse_args()
    reaxis.set_num_threads(options.threads)

    print(f"{'case':44} {'ms':>6} {'of copy':>8} {'scratch MiB':>12} {'times fastremap':>16}")
    for shape, axes, dtype in CASES:
        x = aligned_random(shape, dtype)
        other = aligned_empty([shape[axis] for axis in axes] if axes else shape[::-1], dtype)
        reaxis.permute(x, axes, out=other)
        ours = partial(reaxis.permute_inplace, x, axes)
        assert np.array_equal(as_bytes(ours()), as_bytes(other))

        # Each run permutes what the one before left, which takes the same time.
        runs = {"copy": plain_copies(x, other, None), "reaxis": ours}
        if axes is None and not options.no_fastremap:
            runs["fastremap"] = partial(fastremap.asfortranarray, x.view(f"u{x.itemsize}"))
        seconds = best_seconds(runs, x.nbytes, rounds=5)
        lead = f"{seconds['fastremap'] / seconds['reaxis']:.1f}" if "fastremap" in runs else "-"
        name = f"{shape} {dtype} {axes or 'reversed'}"
        print(
            f"{name:44} {seconds['reaxis'] * 1e3:6.1f} {seconds['copy'] / seconds['reaxis']:8.2f}",
            f"{reaxis.inplace_scratch_bytes(shape, axes, dtype) / 2**20:12.1f} {lead:>16}",
        )


if __name__ == "__main__":
    main()
