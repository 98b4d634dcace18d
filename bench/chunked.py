"""Zarr arrays turned by reaxis, dask and rechunker, on two threads and with one budget.

    pip install --target PEERS 'dask[array]' rechunker
    python bench/chunked.py FOLDER --peers PEERS [--sizes 1G,10G] [--memory 128M] [--only reaxis]

Each contestant is a process, timed as in files.py. rechunker needs zarr 2, so the peers have
packages of their own, and all arrays have that version's format. dask cannot be given a budget.
Chunks from all over each result are checked. Inputs are made in FOLDER, and reused. Linux only.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from files import MIB, measure
from reaxis.cli import values

# Noise of 6 bits in 16, as a detector gives it, which any part of an array can be checked against.
ELEMENTS = """
import sys, numpy as np, zarr
def elements(shape, box):
    t, y, x = np.ogrid[box]
    index = ((t * shape[1] + y) * shape[2]).astype("u4") + x.astype("u4")
    index *= np.uint32(2654435761)
    index ^= index >> 15
    index *= np.uint32(2246822519)
    return (index >> 26).astype("u2")
"""
WRITE = """
array = zarr.create_array(
    sys.argv[1], shape={shape}, chunks={chunks}, dtype="u2", compressors={codec}, zarr_format=2
)
for t in range(0, array.shape[0], 64):
    box = (slice(t, t + 64), *map(slice, array.shape[1:]))
    array[box] = elements(array.shape, box)
"""
CHECK = """
array, random = zarr.open_array(sys.argv[1], mode="r"), np.random.default_rng(0)
assert array.chunks == {new_chunks} and bool(array.compressors) == bool({codec})
last = np.array(array.cdata_shape) - 1
for at in [0 * last, last, *random.integers(last + 1, size=(16, 3))]:
    box = tuple(slice(i * n, (i + 1) * n) for i, n in zip(at, array.chunks))
    expected = elements({shape}, tuple(box[i] for i in np.argsort({axes})))
    assert np.array_equal(array[box], expected.transpose({axes}))
"""
PEER = """
import os, sys
sys.path.insert(0, {peers!r})
import dask, dask.array, zarr
dask.config.set(scheduler="threads", num_workers=2)
src, dst = sys.argv[1:]
source = zarr.open_array(src, mode="r")
turned = dask.array.from_zarr(source).transpose({axes})
"""
DASK = """
target = zarr.open_array(
    dst, "w", turned.shape, {new_chunks}, turned.dtype, compressor=source.compressor
)
turned.rechunk({new_chunks}).to_zarr(target)
os.sync()
"""
RECHUNKER = """
import rechunker, shutil
options = dict(target_options=dict(compressor=source.compressor), temp_options=dict(compressor=None))
rechunker.rechunk(turned, {new_chunks}, {memory} // 2, dst, temp_store=dst + "~", **options).execute()
shutil.rmtree(dst + "~", ignore_errors=True)
os.sync()
"""
CODECS = {"none": None, "zstd": {"id": "zstd", "level": 1}}


def geometry(case: str, size: int) -> dict[str, tuple[int, ...]]:
    if case == "pixels":
        frames = size // (2 * 512 * 512)
        shapes = (frames, 512, 512), (1, 512, 512), (1, 2, 0), (16, 16, frames)
    else:
        shapes = (size // (2 * MIB), 1024, 1024), (32, 64, 128), (2, 1, 0), (128, 64, 32)
    return dict(zip(("shape", "chunks", "axes", "new_chunks"), shapes, strict=True))


def race(case: str, codec: str, size: int, arguments: argparse.Namespace) -> None:
    own = geometry(case, size)
    facts = own | {"codec": CODECS[codec], "peers": arguments.peers, "memory": arguments.memory}

    def python(script: str) -> list[str]:
        return [sys.executable, "-c", script.format(**facts)]

    src, dst = (arguments.folder / name for name in (f"{case}-{codec}-{size}.zarr", "result.zarr"))
    if not src.exists():
        subprocess.run([*python(ELEMENTS + WRITE), dst], check=True)
        dst.rename(src)
    options = [f"--axes={own['axes']}", f"--chunks={own['new_chunks']}", "--threads=2"]
    commands = {
        "reaxis": [
            sys.executable,
            "-m",
            "reaxis",
            "permute",
            "-q",
            f"--memory={arguments.memory}",
            *options,
        ],
        "dask": python(PEER + DASK),
        "rechunker": python(PEER + RECHUNKER),
    }
    cells = []
    for name in arguments.only:
        try:
            seconds, _, _, resident = measure(commands[name], src, dst)
            subprocess.run([*python(ELEMENTS + CHECK), dst], check=True)
        finally:
            shutil.rmtree(dst, ignore_errors=True)
        cells.append(f"{seconds:.1f} s in {resident:.0f} MiB")
    print(f"| {case} | {codec} | {size // MIB} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    def words(text: str) -> list[str]:
        return text.split(",") if text else []

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="on the disk to be measured")
    parser.add_argument("--peers", default="", help="the folder of their packages")
    parser.add_argument("--cases", type=words, default="pixels,reversal")
    parser.add_argument("--codecs", type=words, default="none,zstd")
    parser.add_argument("--sizes", type=words, default="1G")
    parser.add_argument("--memory", type=values.byte_count, default="128M")
    parser.add_argument("--only", type=words, default="reaxis,dask,rechunker")
    arguments = parser.parse_args()
    print(f"| case | codec | MiB | {' | '.join(arguments.only)} |")
    print("|---|---|--:|" + "--:|" * len(arguments.only))
    for size in arguments.sizes:
        for case in arguments.cases:
            for codec in arguments.codecs:
                race(case, codec, values.byte_count(size), arguments)


if __name__ == "__main__":
    main()
