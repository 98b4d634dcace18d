"""First and repeated calls on random shapes, as in `reaxis bench`, against NumPy and PyTorch."""

import argparse
import random

import torch

from reaxis.cli import first_calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    seed = parser.parse_args().seed
    tensors = {"peer": lambda x, axes: x.permute(axes).contiguous(), "wrap": torch.from_numpy}
    print(f"seed {seed}; times as fast on the first call, share lost, and repeated")
    for name, options in ("NumPy", {}), ("PyTorch", tensors):
        for size in first_calls.SIZES:
            first, repeated, lost = first_calls.race(size, seed, **options)
            print(f"{name:8}{size:>11,}{first:7.2f}{lost:6.0%}{repeated:7.2f}", flush=True)


if __name__ == "__main__":
    main()
