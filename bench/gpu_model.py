"""Count what the CUDA kernels do to memory on the benchmark's cases. It needs no GPU.

The emulator runs a sample of each launch's blocks. These are counts, not speeds. The one time is
the host's, to make a new plan.
"""

import argparse
import json
import math
import mmap
import time
from pathlib import Path

import numpy as np

import reaxis
from reaxis import _core

SECTOR_BYTES = 32
LINE_BYTES = 128


def count_accesses(case, blocks):
    """Return the strategy, and ratios over ``blocks`` blocks between aligned arrays."""
    shape, axes = tuple(case["shape"]), tuple(case["perm"])
    dtype = _core.DType("opaque", 8 * case["itemsize"])
    # Only the pages that the sample touches take memory.
    memory = [np.frombuffer(mmap.mmap(-1, math.prod(shape) * case["itemsize"]), "u1") for _ in "ab"]
    source, result = (
        _core.View(array.ctypes.data, extents, None, dtype, _core.Device.cuda(0))
        for array, extents in zip(memory, (shape, _core.permuted_shape(shape, axes)), strict=True)
    )
    item = f"V{case['itemsize']}"
    plan = _core.PermutePlan(source, result, axes, item, item, 0, measure=False)
    with _core.CudaEmulator(counts=True, sampled_blocks=blocks) as emulator:
        plan.run(source, result)
        counters = emulator.counters
    reads, writes = counters.reads, counters.writes
    return {
        "strategy": plan.info.strategy,
        # The share of the bytes that 16-byte accesses carry.
        "vector reads": reads.vector_bytes / reads.bytes,
        "vector writes": writes.vector_bytes / writes.bytes,
        # Useful bytes over those of the sectors that a block touches.
        "read sectors": writes.bytes / (SECTOR_BYTES * reads.block_sectors),
        "written sectors": writes.bytes / (SECTOR_BYTES * writes.block_sectors),
        # The same for each single store instruction, since L1 does not gather writes.
        "store coalescing": writes.bytes / (SECTOR_BYTES * writes.warp_sectors),
        # Turns of shared memory for each 128 bytes moved, and the share that conflicts cause.
        "wavefronts": counters.wavefronts * LINE_BYTES / writes.bytes,
        "conflicts": counters.bank_conflicts / max(counters.wavefronts, 1),
    }


def planning_microseconds(case):
    problem = tuple(case["shape"]), tuple(case["perm"]), np.dtype(f"V{case['itemsize']}")
    start = time.perf_counter()
    reaxis.plan(*problem, device="cuda")
    return 1e6 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", nargs="*", help="only these families")
    parser.add_argument("--blocks", type=int, default=23, help="how many blocks of a case to run")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("cases.json"))
    arguments = parser.parse_args()
    cases = json.loads(arguments.cases.read_text())
    cases = [case for case in cases if not arguments.family or case["family"] in arguments.family]
    median, ninetieth = np.percentile([planning_microseconds(case) for case in cases], [50, 90])
    print(
        f"A new plan takes {median:.1f} us at the median, {ninetieth:.1f} at the 90th percentile."
    )
    rows = {case["name"]: count_accesses(case, arguments.blocks) for case in cases}
    print(f"{'case':22}", *next(iter(rows.values()), ()), sep="  ")
    for name, counts in rows.items():
        strategy = counts.pop("strategy")
        cells = [f"{value:{len(title)}.2f}" for title, value in counts.items()]
        print(f"{name:22}", f"{strategy:8}", *cells, sep="  ")


if __name__ == "__main__":
    main()
