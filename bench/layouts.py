"""Time layout conversions against a plain copy, and against pad, reshape and transpose by hand.

Everything writes into an output that is already mapped, and reaxis' result is compared with the
NumPy recipe's before it counts. The copy moves as many bytes as the larger side has.
"""

import argparse
import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# A spinning OpenMP pool must not take a core from the next contestant.
os.environ.setdefault("GOMP_SPINCOUNT", "20000")

import numpy as np
import torch

import reaxis
from reaxis.cli import timing

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    dtype: str
    # Takes x, and the keywords out and threads.
    call: Callable[..., Any]
    # From an array or a tensor to a view with the result's elements in order.
    recipe: Callable[[Any], Any]
    packed: bool = False
    # Where the recipe relies on it, zeroes the source's padding.
    prepare: Callable[[Any], None] | None = None


def up(extent: int, block: int = 16) -> int:
    return -(-extent // block) * block


def order(x: Any, *axes: int) -> Any:
    return x.transpose(axes) if isinstance(x, np.ndarray) else x.permute(axes)


def pad(x: Any, *blocks: int) -> Any:
    """Round each extent up to a multiple of its block, without a copy if it is one already."""
    amounts = [(0, -extent % block) for extent, block in zip(x.shape, blocks, strict=True)]
    if not any(after for _, after in amounts):
        return x
    if isinstance(x, np.ndarray):
        return np.pad(x, amounts)
    return torch.nn.functional.pad(x, [side for pair in amounts[::-1] for side in pair])


def conversion(src: str, dst: str, **options: Any) -> Callable[..., Any]:
    return functools.partial(reaxis.convert, src=src, dst=dst, **options)


def nz_cases(m: int, k: int, dtype: str) -> Iterator[Case]:
    c0 = 32 // np.dtype(dtype).itemsize

    def there(x: Any) -> Any:
        return order(pad(x, 16, c0).reshape(up(m), -1, c0), 1, 0, 2)

    def back(z: Any) -> Any:
        rows = order(z.reshape(-1, up(m), c0), 1, 0, 2)
        return rows if m % 16 == k % c0 == 0 else rows.reshape(up(m), -1)[:m, :k]

    stored = reaxis.Layout("NZ").storage_shape((m, k), dtype)
    yield Case(f"ND to NZ {m}x{k}", (m, k), dtype, conversion("ND", "NZ"), there)
    yield Case(f"NZ to ND {m}x{k}", stored, dtype, conversion("NZ", "ND", shape=(m, k)), back)


def image_case(n: int, c: int, side: int) -> Case:
    def recipe(x: Any) -> Any:
        return order(pad(x, 1, 16, 1, 1).reshape(n, -1, 16, side * side), 0, 1, 3, 2)

    name = f"NCHW to NC1HWC0 {n}x{c}x{side}x{side}"
    return Case(name, (n, c, side, side), "float16", conversion("NCHW", "NC1HWC0"), recipe)


def filter_case(n: int, c: int) -> Case:
    def recipe(x: Any) -> Any:
        return order(pad(x, 16, 16, 1, 1).reshape(up(n), -1, 16, 9), 1, 3, 0, 2)

    name = f"NCHW to FRACTAL_Z {n}x{c}x3x3"
    return Case(name, (n, c, 3, 3), "float16", conversion("NCHW", "FRACTAL_Z"), recipe)


def scene_case(scene: int, b: int, n: int, s: int, d: int) -> Case:
    """S must be a multiple of 16."""

    def split_heads(x: Any) -> Any:
        """From the merged form to [B, N, D1, S, 16]."""
        if d % 16 == 0:
            return x.reshape(b, n, -1, s, 16)
        rows = order(x.reshape(b, -1, s, 16), 0, 2, 1, 3).reshape(b, s, -1)[..., : n * d]
        heads = pad(rows.reshape(b, s, n, d), 1, 1, 1, 16)
        return order(heads.reshape(b, s, n, -1, 16), 0, 2, 3, 1, 4)

    def merge_heads(x: Any) -> Any:
        """From the per-head form to [B, S, H1, 16]."""
        if d % 16 == 0:
            return order(x.reshape(b, -1, s, 16), 0, 2, 1, 3)
        heads = order(x.reshape(b, n, -1, s, 16), 0, 3, 1, 2, 4).reshape(b, s, n, -1)[..., :d]
        return pad(heads.reshape(b, s, -1), 1, 1, 16).reshape(b, s, -1, 16)

    def zero_padding(x: Any) -> None:
        x[:, :, -1, :, :, d % 16 :] = 0

    recipe = {
        1: lambda x: order(x.reshape(b, n, -1, s, 16), 0, 3, 1, 2, 4),
        2: lambda x: order(x.reshape(b, n, -1, s, 16), 0, 3, 2, 1, 4),
        3: split_heads,
        4: lambda x: order(split_heads(x), 0, 1, 3, 2, 4),
        5: merge_heads,
        6: lambda x: order(merge_heads(x), 0, 2, 1, 3),
    }[scene]
    call = functools.partial(reaxis.ascend.transpose, scene=scene, shape=(b, n, s, d))
    stored = reaxis.ascend.scene_shapes(scene, (b, n, s, d))[0]
    prepare = zero_padding if scene <= 2 and d % 16 != 0 else None
    return Case(f"scene {scene} {b}x{n}x{s}x{d}", stored, "float16", call, recipe, prepare=prepare)


def packed_case(side: int) -> Case:
    def recipe(x: Any) -> Any:
        stack = np.stack if isinstance(x, np.ndarray) else torch.stack
        turned = stack([x & 15, x >> 4], -1).reshape(side, side).T
        return turned[:, 0::2] | turned[:, 1::2] << 4

    call = functools.partial(reaxis.permute, bits=4)
    return Case(f"4-bit transpose {side}x{side}", (side, side // 2), "uint8", call, recipe, True)


def all_cases() -> Iterator[Case]:
    for dtype in ("float16", "int8"):
        yield from nz_cases(11008, 4096, dtype)
        yield from nz_cases(5001, 4999, dtype)
    yield from (image_case(64, 3, 224), image_case(128, 100, 56), image_case(64, 256, 56))
    yield from (filter_case(2048, 2048), filter_case(2000, 1000))
    for head in (128, 20):
        yield from (scene_case(scene, 8, 32, 2048, head) for scene in range(1, 7))
    yield packed_case(8192)


def measure(case: Case, arguments: argparse.Namespace) -> dict[str, float]:
    """Return the best seconds of the copy, of reaxis and of each recipe."""
    threads, offset = arguments.threads, arguments.offset
    x = timing.aligned_random(case.shape, case.dtype, offset)
    if case.prepare is not None:
        case.prepare(x)
    out = timing.aligned_random(case.call(x).shape, case.dtype, offset)
    case.call(x, out=out, threads=threads)
    expected = case.recipe(x)
    in_order = out.reshape(expected.shape)
    bits = f"u{x.itemsize}"
    if not np.array_equal(in_order.view(bits), expected.view(bits)):
        raise SystemExit(f"{case.name}: reaxis and the recipe differ")
    del expected

    larger = max(x, out, key=lambda array: array.nbytes)
    spare = timing.aligned_empty(larger.shape, case.dtype, offset)
    runs: dict[str, Any] = {
        "copy": timing.plain_copies(larger, spare, threads),
        "reaxis": lambda: case.call(x, out=out, threads=threads),
    }
    timing.settle(runs["reaxis"])
    seconds = timing.best_seconds(runs, larger.nbytes, arguments.rounds)
    if not arguments.no_recipes:
        tensor, out_tensor = torch.from_numpy(x), torch.from_numpy(in_order)
        recipes = {
            "numpy": lambda: np.copyto(in_order, case.recipe(x)),
            "torch": lambda: out_tensor.copy_(case.recipe(tensor)),
        }
        seconds |= timing.best_seconds(recipes, larger.nbytes, min(arguments.rounds, 3))
    return seconds


def print_row(name: str, figures: list[str]) -> None:
    print(f"{name:48}" + "".join(f"{figure:>10}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("match", nargs="*", help="only the cases whose name has one of these texts")
    parser.add_argument("--threads", type=int, default=reaxis.num_threads())
    parser.add_argument("--rounds", type=int, default=7, help="at most 3 for the recipes")
    parser.add_argument("--offset", type=int, default=0, help="bytes past a cache line")
    parser.add_argument("--no-recipes", action="store_true", help="time only reaxis and the copy")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)

    print_row("", ["ms", "of copy", *([] if arguments.no_recipes else ["x NumPy", "x PyTorch"])])
    rows = []
    for case in all_cases():
        name = f"{case.name} {case.dtype}"
        if arguments.match and not any(text in name for text in arguments.match):
            continue
        seconds = measure(case, arguments)
        own = seconds.pop("reaxis")
        ratios = [other / own for other in seconds.values()]
        print_row(name, [f"{figure:.2f}" for figure in (own * 1e3, *ratios)])
        if not case.packed:
            rows.append(ratios)
    if rows:
        means = [f"{timing.geometric_mean(column):.2f}" for column in zip(*rows, strict=True)]
        print_row("geometric mean, without 4-bit", ["", *means])


if __name__ == "__main__":
    main()
