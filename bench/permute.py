"""Times reaxis and each installed peer against a plain copy of the same bytes, in one run.

A figure is the copy's time over the permutation's: 1.0 is as fast as copying. A result counts only
if it equals NumPy's.
"""

import argparse
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

Case = dict[str, Any]

DTYPES = {1: "uint8", 2: "float16", 4: "float32", 8: "float64", 16: "complex128"}
LARGE_BYTES = 50e6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", nargs="+", help="only these families of cases.json")
    parser.add_argument("--sweep", type=int, metavar="N", help="N seeded random problems instead")
    parser.add_argument("--cliffs", action="store_true", help="pairs of like shapes instead")
    parser.add_argument("--peers", nargs="*", default=["numpy", "torch", "xla", "ducc", "onednn"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--offset", type=int, default=16, help="bytes past a cache line")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--allocate", action="store_true", help="time calls without an out")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    return parser.parse_args()


def confine(threads: int) -> None:
    """Give every library the same cores. Must come before they are imported."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["OMP_NUM_THREADS"] = str(threads)
    # One library's idle threads must not spin through the next one's turn.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    os.environ.setdefault("KMP_BLOCKTIME", "1")


def random_cases(count: int) -> list[Case]:
    """Rank 2 to 10, ragged extents, elements of 1 to 16 bytes, 1 KB to 200 MB."""
    import random

    generator = random.Random(0)
    cases = []
    for number in range(count):
        rank = generator.randint(2, 10)
        itemsize = generator.choice([1, 1, 2, 2, 4, 4, 8, 16, generator.randint(1, 16)])
        room = math.exp(generator.uniform(math.log(1e3), math.log(2e8))) / itemsize
        weights = [generator.expovariate(1) for _ in range(rank)]
        shape = []
        while weights:
            share = weights[-1] / sum(weights)
            weights.pop()
            shape.append(max(int(room**share), 2 if room >= 2 else 1))
            room /= shape[-1]
        generator.shuffle(shape)
        axes = generator.sample(range(rank), rank)
        name = f"random {number}"
        cases.append(
            {"family": "sweep", "name": name, "shape": shape, "perm": axes, "itemsize": itemsize}
        )
    return cases


def measure(case: Case, peers: dict[str, Any], arguments: argparse.Namespace) -> Case:
    import numpy as np

    from reaxis.cli import timing

    axes, dtype = tuple(case["perm"]), DTYPES.get(case["itemsize"], f"V{case['itemsize']}")
    x = timing.aligned_random(case["shape"], dtype, arguments.offset)
    expected = timing.as_bytes(x.transpose(axes).copy())
    y = timing.aligned_empty(x.transpose(axes).shape, dtype, arguments.offset)

    runs = {}
    for name, prepare in peers.items():
        timing.as_bytes(y).fill(0)
        try:
            run = prepare(x, axes, None if arguments.allocate else y)
        except TypeError:  # a dtype that the peer lacks
            continue
        if run is None:
            continue
        result = run()
        if np.array_equal(timing.as_bytes(np.asarray(y if result is None else result)), expected):
            runs[name] = run
        elif name == "reaxis":
            sys.exit(f"wrong result on {case}")
        else:
            print(f"# {name} is wrong on {case['name']}", file=sys.stderr)
    timing.settle(runs["reaxis"])
    copies = {"copy": timing.plain_copies(x, y, arguments.threads)}
    seconds = timing.best_seconds(runs | copies, x.nbytes, arguments.rounds)
    copy = seconds.pop("copy")
    of_copy = {name: copy / time for name, time in seconds.items()}
    return case | {"bytes": x.nbytes, "copy_s": copy, "of_copy": of_copy}


def best_peer(row: Case) -> float:
    return max((v for name, v in row["of_copy"].items() if name != "reaxis"), default=math.nan)


def print_summary(rows: list[Case], names: list[str]) -> None:
    from reaxis.cli.timing import geometric_mean

    for family in dict.fromkeys(row["family"] for row in rows):
        part = [row for row in rows if row["family"] == family]
        means = [geometric_mean(r["of_copy"][n] for r in part if n in r["of_copy"]) for n in names]
        print(
            f"{'geometric mean, ' + family:44}{''.join(f'{mean:8.2f}' for mean in means)}"
            f"   best peer per case {geometric_mean(map(best_peer, part)):.2f}"
        )
    if large := [row for row in rows if row["bytes"] > LARGE_BYTES]:
        slowest = min(large, key=lambda row: row["of_copy"]["reaxis"])
        print(f"slowest over 50 MB: {slowest['name']}, {slowest['of_copy']['reaxis']:.2f}")
    behind = [row["name"] for row in rows if row["of_copy"]["reaxis"] < 0.95 * best_peer(row)]
    print(f"more than 5% behind a peer: {', '.join(behind) or 'none'}")


def main() -> None:
    arguments = parse_arguments()
    confine(arguments.threads)
    from peers import PEERS

    peers = {}
    for name in ["reaxis", *arguments.peers]:
        try:
            peers[name] = PEERS[name](arguments.threads)
        except (ImportError, OSError) as error:
            print(f"# no {name}: {error}", file=sys.stderr)
    if arguments.sweep:
        cases = random_cases(arguments.sweep)
    else:
        name = "cliffs.json" if arguments.cliffs else "cases.json"
        cases = json.loads(Path(__file__).with_name(name).read_text())
        cases = [c for c in cases if not arguments.family or c["family"] in arguments.family]

    print(f"{'case':26}{'MB':>8}{'copy GB/s':>10}{''.join(f'{name:>8}' for name in peers)}")
    rows = []
    for case in cases:
        rows.append(row := measure(case, peers, arguments))
        figures = [
            f"{row['of_copy'][n]:8.2f}" if n in row["of_copy"] else f"{'-':>8}" for n in peers
        ]
        rate = 2 * row["bytes"] / row["copy_s"] / 1e9
        print(
            f"{case['name']:26}{row['bytes'] / 1e6:8.2f}{rate:10.1f}{''.join(figures)}", flush=True
        )
    print_summary(rows, list(peers))
    if arguments.json:
        arguments.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
