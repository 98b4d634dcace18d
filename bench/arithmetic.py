"""Accumulating against an axpy, image normalisation against PyTorch and OpenCV, and casts.

python bench/arithmetic.py [ttc57] [images] [casts] [chains] [--threads N]
"""

import argparse
import json
import math
from functools import partial
from pathlib import Path

import cv2
import ml_dtypes
import numpy as np
import torch

import reaxis
from reaxis.cli.timing import aligned_empty, aligned_random, best_seconds, geometric_mean

# Enough to find a misplaced tile, where NumPy would take longer than the whole benchmark.
CHECKED_ELEMENTS = 100_000
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def time_ttc57() -> None:
    """B = 2 perm(A) + B / 2, against the faster of PyTorch's and reaxis' B += 2 A."""
    cases = json.loads((Path(__file__).parent / "cases.json").read_text())
    cases = [case for case in cases if case["family"] == "ttc57"]
    most = max(math.prod(case["shape"]) for case in cases)
    source, target = aligned_random([most], np.float32), aligned_empty([most], np.float32)
    random = np.random.default_rng(0)
    print(f"{'case':8} {'ms':>7} {'of axpy':>8}")
    ratios = []
    for case in cases:
        shape, axes = case["shape"], case["perm"]
        x, y = source[: math.prod(shape)], target[: math.prod(shape)]
        a, b = x.reshape(shape), y.reshape([shape[axis] for axis in axes])
        ours = partial(reaxis.permute, a, axes, out=b, alpha=2, beta=0.5)

        places = np.unravel_index(random.integers(0, b.size, CHECKED_ELEMENTS), b.shape)
        expected = 2 * a.transpose(axes)[places] + b[places] / 2
        ours()
        np.testing.assert_array_equal(b[places], expected)

        axpy = [
            partial(torch.from_numpy(y).add_, torch.from_numpy(x), alpha=2),
            partial(reaxis.permute, x, out=y, alpha=2, beta=1),
        ]
        seconds = best_seconds({"axpy": axpy, "reaxis": ours}, x.nbytes)
        ratios.append(seconds["axpy"] / seconds["reaxis"])
        print(f"{case['name']:8} {seconds['reaxis'] * 1e3:7.1f} {ratios[-1]:8.2f}  {shape} {axes}")
    print(f"geometric mean {geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}\n")


def image_runs(images: np.ndarray, per_channel: bool, reuse: bool) -> dict:
    """Each library's ways to make float32 NCHW; OpenCV has no deviation per channel."""
    axes = (0, 3, 1, 2)
    out = aligned_empty(images.transpose(axes).shape, np.float32) if reuse else None
    planes, frames = torch.from_numpy(images).permute(axes), list(images)
    scale, offset = 1 / 255 / DEVIATION, -MEAN / DEVIATION
    torch_scale, torch_offset = (
        torch.from_numpy(terms)[:, None, None] for terms in (scale, offset)
    )

    def result() -> torch.Tensor:
        return torch.from_numpy(out) if reuse else torch.empty(planes.shape)

    ours = partial(reaxis.permute, images, axes, out=out, dtype="float32")
    if per_channel:
        return {
            "reaxis": [partial(ours, scale=scale, offset=offset, channel_axis=1)],
            "PyTorch": [lambda: result().copy_(planes).mul_(torch_scale).add_(torch_offset)],
        }
    return {
        "reaxis": [partial(ours, alpha=1 / 255)],
        "PyTorch": [
            lambda: result().copy_(planes).mul_(1 / 255),
            lambda: torch.mul(planes, 1 / 255, out=result()),
        ],
        "OpenCV": [lambda: cv2.dnn.blobFromImages(frames, 1 / 255)],
    }


def time_images() -> None:
    """uint8 NHWC to float32 NCHW. OpenCV always makes a new result."""
    print(f"{'images':20} {'terms':12} {'result':7} reaxis ms  PyTorch   OpenCV  speed-up")
    for shape in [(1, 224, 224, 3), (1, 1080, 1920, 3), (64, 224, 224, 3), (16, 640, 640, 3)]:
        images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        for per_channel, reuse in [(False, False), (False, True), (True, True)]:
            expected = images / np.float32(255)
            expected = (expected - MEAN) / DEVIATION if per_channel else expected
            runs = image_runs(images, per_channel, reuse)
            for ways in runs.values():
                assert np.abs(np.asarray(ways[0]()) - expected.transpose(0, 3, 1, 2)).max() < 1e-5
            seconds = best_seconds(runs, images.nbytes, rounds=5)
            times = [seconds.get(name, math.inf) * 1e3 for name in ("reaxis", "PyTorch", "OpenCV")]
            print(
                f"{shape!s:20} {'per channel' if per_channel else 'one scale':12}",
                f"{'reused' if reuse else 'new':7}",
                *(f"{time:8.3f}" if time < math.inf else f"{'-':>8}" for time in times),
                f"{min(times[1:]) / times[0]:9.1f}",
            )
    print()


def time_casts() -> None:
    """Transposes with a cast, and images on their way back, against PyTorch."""
    print(f"{'cast':48} reaxis ms  PyTorch  speed-up")
    to_pixels = {"scale": [255, 250, 245], "offset": [1, 2, 3], "channel_axis": -1}
    for shape, axes, source, result, terms in [
        ((4096, 4096), (1, 0), "float32", "float16", {}),
        ((4096, 4096), (1, 0), "float32", "bfloat16", {}),
        ((4096, 4096), (1, 0), "float16", "float32", {}),
        ((3000, 3000), (1, 0), "float64", "float32", {}),
        ((64, 3, 224, 224), (0, 2, 3, 1), "float32", "uint8", to_pixels),
    ]:
        x = torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(getattr(torch, source))
        moved = x.permute(axes)
        out, expected = (torch.zeros(moved.shape, dtype=getattr(torch, result)) for _ in range(2))

        def theirs(moved=moved, expected=expected, terms=terms) -> None:
            if terms:
                moved = (moved * torch.tensor(terms["scale"])).add_(torch.tensor(terms["offset"]))
                moved.round_().clamp_(0, 255)
            expected.copy_(moved)

        ours = partial(reaxis.permute, x, axes, out=out, dtype=result, **terms)
        seconds = best_seconds({"reaxis": ours, "PyTorch": theirs}, x.nbytes)
        # PyTorch rounds the product before it adds.
        assert (out.float() - expected.float()).abs().max() <= (1 if terms else 0)
        print(
            f"{f'{shape} {source} to {result}':48} {seconds['reaxis'] * 1e3:9.2f}",
            f"{seconds['PyTorch'] * 1e3:8.2f} {seconds['PyTorch'] / seconds['reaxis']:9.1f}",
        )


def time_chains() -> None:
    """Transposes with a cast that has no kernel of its own, against a copy of as many bytes."""
    print(f"{'cast':28} reaxis ms    NumPy  PyTorch  of copy")
    shape = (3000, 3000)
    for source, result in [
        ("bool", "float32"),
        ("uint8", "int64"),
        ("int64", "int32"),
        ("int64", "float32"),
        ("float32", "int16"),
        ("float32", "int64"),
        ("float32", "float8_e4m3fn"),
        ("float8_e4m3fn", "bfloat16"),
        ("complex128", "complex64"),
        (">f4", "float32"),
    ]:
        # Small whole numbers, on which all three libraries agree.
        x = (
            np.random.default_rng(0)
            .integers(0, 16, shape)
            .astype(getattr(ml_dtypes, source, source))
        )
        out, expected = (np.zeros(shape, getattr(ml_dtypes, result, result)) for _ in range(2))
        halves = np.ones((2, (x.nbytes + out.nbytes) // 2), np.uint8)
        runs = {
            "reaxis": partial(reaxis.permute, x, out=out, dtype=out.dtype),
            "NumPy": partial(np.copyto, expected, x.T, "unsafe"),
            "copy": partial(reaxis.permute, halves[0], out=halves[1]),
        }
        if x.dtype.isnative:
            tensor = torch.from_numpy(x.view(np.uint8)).view(getattr(torch, source))
            runs["PyTorch"] = partial(
                torch.empty(shape, dtype=getattr(torch, result)).copy_, tensor.T
            )
        seconds = best_seconds(runs, x.nbytes)
        assert out.tobytes() == expected.tobytes()
        times = [seconds.get(name, math.nan) * 1e3 for name in ("reaxis", "NumPy", "PyTorch")]
        print(
            f"{f'{source} to {result}':29}",
            *(f"{time:8.1f}" for time in times),
            f"{seconds['copy'] / seconds['reaxis']:8.2f}",
        )


def main() -> None:
    parts = {"ttc57": time_ttc57, "images": time_images, "casts": time_casts, "chains": time_chains}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--threads", type=int, default=reaxis.num_threads())
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    for set_threads in (reaxis.set_num_threads, torch.set_num_threads, cv2.setNumThreads):
        set_threads(options.threads)
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
