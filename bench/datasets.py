"""Datasets turned from frames to pixels by reaxis, xarray with dask, and tensorstore.

    pip install 'reaxis[netcdf,zarr]' xarray dask
    python bench/datasets.py FOLDER [--cases netcdf,group] [--size 512M] [--released PYTHONPATH]

Each contestant is a process with two threads, timed as in files.py, and all write the same chunks
with the same codec. Parts from all over each result are compared with the source. Inputs are made
in FOLDER, and reused. Linux only.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from files import MIB, measure
from reaxis.cli import values

SIDE = 512


class Case(NamedTuple):
    suffix: str
    variables: int
    peer: str
    chunks: tuple[int, int]  # of the result, each with all times
    shards: tuple[int, int] | None = None
    source_chunks: tuple[int, int, int] = (1, SIDE, SIDE)


CASES = {
    "netcdf": Case(".nc", 2, "xarray", (32, 32)),
    "group": Case(".zarr", 4, "xarray", (32, 32)),
    "plain": Case(".zarr", 1, "tensorstore", (32, 32)),
    "sharded": Case(".zarr", 1, "tensorstore", (8, 8), (64, 64)),
    "hdf5": Case(".h5", 1, "released", (32, 32)),
    "tiny-chunks": Case(".h5", 1, "released", (1, 1), source_chunks=(1, 32, 32)),
}

OPEN = """
import sys, numpy as np
DIMS = ("time", "lat", "lon")
def open_file(path, mode):
    if path.endswith(".nc"):
        import netCDF4
        return netCDF4.Dataset(path, mode)
    if path.endswith(".h5"):
        import h5py
        return h5py.File(path, mode)
    import zarr
    return zarr.open_group(path, mode=mode)
"""
# A smooth field with noise, kept to a hundredth, as measurements are.
WRITE = """
root, random = open_file(sys.argv[1], "w"), np.random.default_rng(0)
shape, chunks = ({frames}, {side}, {side}), {source_chunks}
field = 280 + 20 * np.sin(np.arange({side}) / 80)[:, None] * np.cos(np.arange({side}) / 50)
for name, extent in zip(DIMS, shape) if "{suffix}" == ".nc" else ():
    root.createDimension(name, extent)
for name in {names}:
    if "{suffix}" == ".nc":
        array = root.createVariable(name, "f4", DIMS, zlib=True, complevel=4, chunksizes=chunks)
    elif "{suffix}" == ".h5":
        array = root.create_dataset(name, shape, "f4", chunks=chunks, compression=4, shuffle=True)
    else:
        shards = {shards} and (16, {side}, {side})
        array = root.create_array(
            name, shape=shape, dtype="f4", chunks=(1, 128, 128) if shards else chunks,
            shards=shards, dimension_names=DIMS,
        )
    for t in range(0, {frames}, 16):
        array[t : t + 16] = (field + random.normal(size=(16, {side}, {side}))).round(2)
getattr(root, "close", int)()
"""
CHECK = """
old, new = (open_file(path, "r") for path in sys.argv[1:])
for name in {names}:
    chunks = getattr(new[name], "chunks", None) or new[name].chunking()
    assert tuple(chunks) == (*{chunks}, {frames}), chunks
    for y, x in [(0, 0), (200, 300), ({side} - 40, {side} - 40)]:
        box, times = np.s_[y : y + 40, x : x + 40], np.s_[:: {frames} // 9]
        assert np.array_equal(new[name][(*box, times)], old[name][(times, *box)].transpose(1, 2, 0))
"""
PEERS = {
    "xarray": """
import os, sys, dask, xarray
dask.config.set(scheduler="threads", num_workers=2)
src, dst = sys.argv[1:]
options = dict(engine="zarr", consolidated=False) if src.endswith(".zarr") else dict()
data = xarray.open_dataset(src, chunks=dict(time=32), **options).transpose("lat", "lon", "time")
data = data.chunk(lat=128, lon=128, time=-1).drop_encoding()
if options:
    own = dict(chunks=(*{chunks}, {frames}))
    data.to_zarr(dst, encoding=dict.fromkeys(data, own), consolidated=False)
else:
    own = dict(zlib=True, complevel=4, chunksizes=(*{chunks}, {frames}))
    data.to_netcdf(dst, encoding=dict.fromkeys(data, own))
os.sync()
""",
    "tensorstore": """
import os, shutil, sys, tensorstore as ts
src, dst = sys.argv[1:]
context = ts.Context(dict(file_io_sync=False, data_copy_concurrency=dict(limit=2)))
def spec(path):
    return dict(driver="zarr3", kvstore=dict(driver="file", path=path + "/v0"))
source = ts.open(spec(src), context=context).result().transpose([1, 2, 0])
layout = ts.ChunkLayout(
    read_chunk_shape=(*{chunks}, {frames}), write_chunk_shape=(*({shards} or {chunks}), {frames})
)
codec = ts.CodecSpec(dict(driver="zarr3", codecs=["bytes", dict(name="zstd")]))
target = ts.open(
    spec(dst), create=True, dtype=source.dtype, shape=source.shape, chunk_layout=layout,
    codec=codec, context=context,
).result()
with ts.Transaction() as whole:  # or a shard is written once for each of its parts
    target.with_transaction(whole if {shards} else None).write(source).result()
shutil.copy(src + "/zarr.json", dst)
os.sync()
""",
}


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def race(name: str, case: Case, arguments: argparse.Namespace) -> None:
    frames = arguments.size // (4 * SIDE * SIDE * case.variables)
    names = [f"v{number}" for number in range(case.variables)]
    facts = case._asdict() | {"frames": frames, "side": SIDE, "names": names}

    def python(script: str) -> list[str]:
        return [sys.executable, "-c", script.format(**facts)]

    src, dst = (
        arguments.folder / f"{stem}{case.suffix}" for stem in (f"{name}-{frames}", "result")
    )
    if not src.exists():
        subprocess.run([*python(OPEN + WRITE), dst], check=True)
        dst.rename(src)
    ours = [sys.executable, "-m", "reaxis", "permute", "-q", "--threads=2"]
    ours += ["--axes=1,2,0" if case.suffix == ".h5" else "--dims=lat,lon,time"]
    ours += [f"--memory={arguments.memory}", f"--chunks={(*case.chunks, -1)}"]
    ours += [f"--shard-shape={(*case.shards, -1)}"] if case.shards else []
    commands = {"reaxis": ours} | {peer: python(script) for peer, script in PEERS.items()}
    if arguments.released:
        commands["released"] = ["env", f"PYTHONPATH={arguments.released}", *ours]

    cells = []
    for contestant in filter(commands.__contains__, ["reaxis", case.peer][: 2 - arguments.alone]):
        runs = []
        for _ in range(arguments.rounds):
            remove(dst)
            runs.append(measure(commands[contestant], src, dst, cold=not arguments.warm))
        subprocess.run([*python(OPEN + CHECK), src, dst], check=True)
        seconds, _, _, resident = min(runs)
        size = sum(path.stat().st_size for path in [dst, *dst.rglob("*")]) / MIB
        cells.append(f"{contestant}: {seconds:.2f} s in {resident:.0f} MiB, {size:.0f} MiB written")
    remove(dst)
    print(f"| {name} | {arguments.size // MIB} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="on the disk to be measured")
    parser.add_argument("--cases", type=values.names, default=list(CASES)[:-1])
    parser.add_argument("--size", type=values.byte_count, default="512M")
    parser.add_argument("--memory", type=values.byte_count, default="256M")
    parser.add_argument("--rounds", type=values.positive, default=1)
    parser.add_argument("--released", help="the PYTHONPATH of an earlier reaxis")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--warm", action="store_true", help="leave the input in the page cache")
    arguments = parser.parse_args()
    for name in arguments.cases:
        race(name, CASES[name], arguments)


if __name__ == "__main__":
    main()
