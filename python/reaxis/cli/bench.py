"""``reaxis bench``: this machine's speed, against a plain copy and NumPy."""

import argparse
import functools
import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import reaxis
from reaxis._arguments import Dims
from reaxis._elements import Element, as_element
from reaxis.cli import first_calls, timing, values
from reaxis.cli.terminal import Commands, UsageError, as_usage, counted, table_row


class Case(NamedTuple):
    title: str
    shape: Dims
    axes: Dims | None
    element: Element


_FAMILIAR = [
    ("square matrix", (4096, 4096), (1, 0), "float32"),
    ("weight matrix", (11008, 4096), (1, 0), "float16"),
    ("NCHW to NHWC", (32, 256, 56, 56), (0, 2, 3, 1), "float32"),
    ("attention heads", (8, 2048, 32, 64), (0, 2, 1, 3), "float16"),
    ("video, HWC to CHW", (16, 1080, 1920, 3), (0, 3, 1, 2), "uint8"),
    ("stereo to planar", (20_000_000, 2), (1, 0), "int16"),
    ("volume, C to F order", (512, 512, 300), (2, 1, 0), "uint8"),
    ("one image", (224, 224, 3), (2, 0, 1), "uint8"),
]
_HEADINGS = [
    "case",
    "MB",
    "copy GB/s",
    "reaxis GB/s",
    "of copy",
    "NumPy GB/s",
    "vs NumPy",
    "first call",
]


def add_commands(commands: Commands) -> None:
    """Register this module's commands."""
    parser = commands.add_parser(
        "bench",
        help="time permutations against a plain copy and NumPy",
        description="Time permutations of random shapes and of familiar ones, or one of your own, "
        "on the first call and repeated. GB/s counts the bytes read plus the bytes written. "
        " Both libraries make a new array, and the copy does not. "
        "Every result is checked against NumPy's.",
    )
    parser.add_argument("--shape", type=values.integers, help="such as 8,2048,32,64")
    parser.add_argument("--axes", type=values.integers, help="such as 0,2,1,3 (default: reversed)")
    parser.add_argument("--dtype", type=values.dtype, help="default: float32")
    parser.add_argument(
        "--threads", type=values.positive, metavar="N", help="default: all allowed cores"
    )
    parser.add_argument("--seed", type=int, help="of the random shapes (default: a new one)")
    parser.set_defaults(run=_run)


def _title(name: str, shape: Dims, axes: Dims, element: Element) -> str:
    sizes = f"{element} [{','.join(map(str, shape))}]"
    return f"{name}: {sizes}" if name else f"{sizes} by {','.join(map(str, axes))}"


def _chosen_cases(arguments: argparse.Namespace) -> list[Case]:
    if arguments.shape is None:
        if arguments.axes is not None or arguments.dtype is not None:
            raise UsageError("--axes and --dtype need --shape")
        listed = [(name, shape, axes, as_element(kind)) for name, shape, axes, kind in _FAMILIAR]
    else:
        listed = [("", arguments.shape, arguments.axes, arguments.dtype or as_element("float32"))]
    cases = []
    for name, shape, axes, element in listed:
        with as_usage():
            order = reaxis.plan(shape, axes, element, threads=arguments.threads).axes
        if math.prod(shape) * element.itemsize == 0:
            raise UsageError(f"an array of shape {shape} has no bytes to time")
        cases.append(Case(_title(name, shape, order, element), shape, order, element))
    return cases


def _permute(threads: int | None) -> Callable[..., Any]:
    return reaxis.permute if threads is None else functools.partial(reaxis.permute, threads=threads)


def _race_random_shapes(seed: int, threads: int | None) -> None:
    headings = [f"random shapes, seed {seed}", "first call", "repeated"]
    widths = [max(len(headings[0]), len("about 500 KB, vs NumPy")), *map(len, headings[1:])]
    print(table_row(headings, widths))
    for size in first_calls.SIZES:
        ratios = first_calls.race(size, seed, _permute(threads))
        about = f"{size // 1000} KB" if size < 1_000_000 else f"{size // 1_000_000} MB"
        cells = [f"about {about}, vs NumPy", f"{ratios.first:.1f}x", f"{ratios.repeated:.1f}x"]
        print(table_row(cells, widths), flush=True)
    print()


def _measure(case: Case, threads: int | None) -> list[str]:
    # NumPy's own types stand in for those that only ml_dtypes has; only their size matters here.
    size = case.element.itemsize
    dtype = np.dtype(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")
    x = timing.aligned_random(case.shape, dtype)
    view = x.transpose(case.axes)
    y = timing.aligned_empty(view.shape, dtype)

    def permute() -> np.ndarray:
        return np.asarray(reaxis.permute(x, case.axes, threads=threads))

    first = {
        name: first_calls.seconds(call, x, case.axes or ())
        for name, call in (("numpy", lambda *_: view.copy()), ("reaxis", _permute(threads)))
    }
    timing.settle(permute)
    copies = timing.plain_copies(x, y, threads)
    seconds = timing.best_seconds({"copy": copies, "numpy": view.copy, "reaxis": permute}, x.nbytes)
    if not np.array_equal(timing.as_bytes(permute()), timing.as_bytes(view.copy())):
        raise RuntimeError(f"the result for {case.title} differs from NumPy's")
    rate = {name: 2 * x.nbytes / time / 1e9 for name, time in seconds.items()}
    return [
        case.title,
        f"{x.nbytes / 1e6:.1f}",
        f"{rate['copy']:.1f}",
        f"{rate['reaxis']:.1f}",
        f"{rate['reaxis'] / rate['copy']:.2f}",
        f"{rate['numpy']:.1f}",
        f"{rate['reaxis'] / rate['numpy']:.1f}x",
        f"{first['numpy'] / first['reaxis']:.1f}x",
    ]


def _run(arguments: argparse.Namespace) -> None:
    cases = _chosen_cases(arguments)
    if arguments.shape is None:
        seed = random.randrange(10_000) if arguments.seed is None else arguments.seed
        _race_random_shapes(seed, arguments.threads)
    widths = [max(len(case.title) for case in cases), *(max(len(h), 6) for h in _HEADINGS[1:])]
    print(table_row(_HEADINGS, widths))
    for case in cases:
        print(table_row(_measure(case, arguments.threads), widths), flush=True)
    threads = arguments.threads or reaxis.num_threads()
    print(f"\n{counted(threads, 'thread')}, {reaxis.instruction_set()}; NumPy uses one.")
