"""Files against `cp` plus `sync`, and against NumPy's recipes.

    python bench/files.py FOLDER [--case matrix|checkpoint] [--sizes 400M,1G,4G] [--memory 256M]

Each contestant is a process of its own. Its input is evicted from the page cache first, and its
output is on the disk when the clock stops. The bytes that reached the device and the peak resident
memory are the kernel's figures. Inputs are made in FOLDER, and reused if present. Linux only.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from reaxis.cli import values

MIB = 1 << 20
BLOCK = 512  # the unit of ru_inblock and ru_oublock
TIMED_OUT = 124  # the status of timeout(1)
ROWS_AT_ONCE = 64  # a child's peak memory starts from this process's, so that is kept small
CHECKED_EVERY = 17  # blocks of rows
# The matrices of one layer of a Llama-like model with 1.1 billion parameters.
LAYER = {"q": (2048, 2048), "k": (256, 2048), "v": (256, 2048), "o": (2048, 2048)}
LAYER |= {"gate": (5632, 2048), "up": (5632, 2048), "down": (2048, 5632)}

REAXIS = """
from reaxis import cli
from reaxis.files._transfer.engine import Engine
Engine.ping_pong = {ping_pong}
sys.exit(cli.main([{command!r}, src, dst, "--quiet", *{options!r}]))
"""
NUMPY_LOAD = "np.save(dst, np.ascontiguousarray(np.load(src).T))"
NUMPY_MEMMAP = """
x = np.load(src, mmap_mode="r")
y = np.lib.format.open_memmap(dst, "w+", x.dtype, x.shape[::-1])
for i in range(0, x.shape[1], 1024):
    for j in range(0, x.shape[0], 1024):
        y[i : i + 1024, j : j + 1024] = x[j : j + 1024, i : i + 1024].T
y.flush()
"""
NUMPY_CHECKPOINT = """
from safetensors.numpy import load_file, save_file
def nz(w):
    return np.ascontiguousarray(w.reshape(-1, 16, w.shape[1] // 16, 16).transpose(2, 0, 1, 3))
save_file({name: nz(w) for name, w in load_file(src).items()}, dst)
"""


def matrix_side(size: int) -> int:
    return math.isqrt(size // 4)


def matrix_rows(side: int, first: int, strides: tuple[int, int]) -> np.ndarray:
    """Each element of the matrix is its own index."""
    rows = np.arange(first, min(first + ROWS_AT_ONCE, side), dtype="u4")
    return rows[:, None] * np.uint32(strides[0]) + np.arange(side, dtype="u4") * np.uint32(
        strides[1]
    )


def write_matrix(file: BinaryIO, size: int) -> None:
    side = matrix_side(size)
    header = {"descr": "<u4", "fortran_order": False, "shape": (side, side)}
    np.lib.format.write_array_header_1_0(file, header)
    for first in range(0, side, ROWS_AT_ONCE):
        file.write(matrix_rows(side, first, (side, 1)).data)


def check_matrix(file: BinaryIO, size: int) -> bool:
    side = matrix_side(size)
    np.lib.format.read_magic(file)
    np.lib.format.read_array_header_1_0(file)
    start = file.tell()
    for first in [*range(0, side, ROWS_AT_ONCE * CHECKED_EVERY), side - 1]:
        expected = matrix_rows(side, first, (1, side)).tobytes()
        if os.pread(file.fileno(), len(expected), start + 4 * side * first) != expected:
            return False
    return True


def weight_shapes(size: int) -> Iterator[tuple[str, tuple[int, int]]]:
    for layer in range(max(round(size / sum(2 * m * k for m, k in LAYER.values())), 1)):
        yield from ((f"layers.{layer}.{name}.weight", shape) for name, shape in LAYER.items())


def weight_part(seed: int, shape: tuple[int, int], rows: range, columns: range) -> np.ndarray:
    indices = np.array(rows, "u4")[:, None] * np.uint32(shape[1]) + np.array(columns, "u4")
    return ((indices + np.uint32(seed)) % 65521).astype("u2")


def write_checkpoint(file: BinaryIO, size: int) -> None:
    header, end = {}, 0
    for name, (m, k) in weight_shapes(size):
        header[name] = {"dtype": "F16", "shape": (m, k), "data_offsets": (end, end + 2 * m * k)}
        end += 2 * m * k
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for seed, (_, (m, k)) in enumerate(weight_shapes(size)):
        for first in range(0, m, ROWS_AT_ONCE):
            file.write(weight_part(seed, (m, k), range(first, first + ROWS_AT_ONCE), range(k)).data)


def check_checkpoint(file: BinaryIO, size: int) -> bool:
    """In FRACTAL_NZ, a tensor ends with the last 16 columns of all its rows."""
    header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    start = file.tell()
    for seed, (name, (m, k)) in enumerate(weight_shapes(size)):
        expected = weight_part(seed, (m, k), range(m), range(k - 16, k)).tobytes()
        offset = start + header[name]["data_offsets"][1] - len(expected)
        if os.pread(file.fileno(), len(expected), offset) != expected:
            return False
    return True


@dataclass(frozen=True)
class Case:
    suffix: str
    write: Callable[[BinaryIO, int], None]
    check: Callable[[BinaryIO, int], bool]
    command: list[str]
    peers: dict[str, str]


CASES = {
    "matrix": Case(
        ".npy",
        write_matrix,
        check_matrix,
        ["permute", "--axes", "1,0"],
        {"numpy-load": NUMPY_LOAD, "numpy-memmap": NUMPY_MEMMAP},
    ),
    "checkpoint": Case(
        ".safetensors",
        write_checkpoint,
        check_checkpoint,
        ["convert", "--to", "FRACTAL_NZ", "--tensors", "*"],
        {"numpy-load": NUMPY_CHECKPOINT},
    ),
}


def contestants(case: Case, memory: int) -> dict[str, list[str]]:
    """Return commands that take the input and the output as their last arguments."""
    options = [*case.command[1:], "--memory", str(memory)]
    scripts = {
        name: REAXIS.format(ping_pong=ping_pong, command=case.command[0], options=options)
        for name, ping_pong in (("reaxis", True), ("one-buffer", False))
    }
    start = "import os, sys\nimport numpy as np\nsrc, dst = sys.argv[1:]\n"
    finish = "\nos.fsync(os.open(dst, os.O_RDONLY))"
    python = {
        name: [sys.executable, "-c", start + script + finish]
        for name, script in (scripts | case.peers).items()
    }
    return {"cp": ["sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"']} | python


def evict(path: Path) -> None:
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(
    command: list[str], src: Path, dst: Path, *, cold: bool = True
) -> tuple[float, float, float, float]:
    """Return seconds, and the MiB read from the device, written to it and resident at the peak."""
    if cold:
        evict(src)
    started = time.perf_counter()
    process = subprocess.Popen([*command, src, dst])
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode == TIMED_OUT:
        seconds = math.inf
    elif process.returncode != 0:
        sys.exit(f"a contestant ended with status {process.returncode}")
    traffic = usage.ru_inblock * BLOCK / MIB, usage.ru_oublock * BLOCK / MIB
    return seconds, *traffic, usage.ru_maxrss / 1024


def run_case(name: str, size: int, arguments: argparse.Namespace) -> None:
    case = CASES[name]
    src = arguments.folder / f"{name}-{size}{case.suffix}"
    dst = src.with_stem(f"{src.stem}-result")
    if not src.exists():
        with dst.open("wb") as file:
            case.write(file, size)
        dst.rename(src)
    commands = contestants(case, arguments.memory)
    names = [n for n in commands if n == "cp" or not arguments.only or n in arguments.only]
    runs: dict[str, list[tuple[float, float, float, float]]] = {n: [] for n in names}
    for _ in range(arguments.rounds):
        for contestant in names:
            try:
                runs[contestant].append(measure(commands[contestant], src, dst))
                figures = ", ".join(f"{figure:.2f}" for figure in runs[contestant][-1])
                print(f"{src.name}, {contestant}: {figures}", file=sys.stderr)
                with dst.open("rb") as file:
                    if contestant != "cp" and not case.check(file, size):
                        sys.exit(f"{contestant} gave a wrong result")
            finally:
                dst.unlink(missing_ok=True)
    evict(src)
    for contestant in names if arguments.rounds else ():
        seconds, read, written, resident = min(runs[contestant])
        print(
            f"| {name} | {src.stat().st_size / MIB:.0f} | {contestant} | {seconds:.2f} "
            f"| {max(runs[contestant])[0]:.2f} | {seconds / min(runs['cp'])[0]:.2f} "
            f"| {read:.0f} | {written:.0f} | {f'{resident:.0f}' if contestant != 'cp' else '-'} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="on the disk to be measured")
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--sizes", default="400M,1G,4G")
    parser.add_argument("--memory", type=values.byte_count, default="256M")
    parser.add_argument("--rounds", type=int, default=3, help="0 only makes the inputs")
    parser.add_argument("--only", type=lambda text: text.split(","), help="contestants beside cp")
    arguments = parser.parse_args()
    print("| case | MiB | contestant | best s | worst s | x cp | MiB read | written | resident |")
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.case or CASES:
        for size in arguments.sizes.split(","):
            run_case(name, values.byte_count(size), arguments)


if __name__ == "__main__":
    main()
