"""The GPU benchmark's cases: what reaxis does, and the same in PyTorch's own operations."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

import reaxis

DTYPES = {1: torch.uint8, 2: torch.float16, 4: torch.float32, 8: torch.float64, 16: torch.cdouble}
NCHW, NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
FRACTAL = 16


@dataclass
class Case:
    """``own`` and ``eager`` take ``x`` and ``out``, and give the same values.

    ``own`` leaves them in ``out``, and ``eager`` returns them.
    """

    family: str
    name: str
    shape: list[int]
    dtype: torch.dtype
    out_shape: list[int]
    out_dtype: torch.dtype
    own: Callable
    eager: Callable
    # Only where the case is a permutation, with or without a cast.
    axes: tuple[int, ...] | None = None

    @property
    def sizes(self):
        """The bytes of ``x`` and of ``out``."""
        return (
            math.prod(self.shape) * self.dtype.itemsize,
            math.prod(self.out_shape) * self.out_dtype.itemsize,
        )


def permutation(family, name, shape, dtype, axes, out_dtype=None):
    return Case(
        family,
        name,
        shape,
        dtype,
        [shape[axis] for axis in axes],
        out_dtype or dtype,
        lambda x, out: reaxis.permute(x, axes, out=out, dtype=out_dtype),
        lambda x, out: out.copy_(x.permute(axes)),
        tuple(axes),
    )


def scaling(family, name, shape, dtype, axes, channel_axis):
    """To float16, with terms whose products are exact, so that all round alike."""
    out_shape = [shape[axis] for axis in axes]
    channels = torch.arange(out_shape[channel_axis])
    scale, offset = 0.5 ** (channels % 3), channels % 5 / 4
    along = [-1 if axis == channel_axis else 1 for axis in range(len(axes))]
    factors, terms = (values.half().view(along).cuda() for values in (scale, offset))
    options = {"scale": scale.tolist(), "offset": offset.tolist(), "channel_axis": channel_axis}
    return Case(
        family,
        name,
        shape,
        dtype,
        out_shape,
        torch.float16,
        lambda x, out: reaxis.permute(x, axes, out=out, dtype=torch.float16, **options),
        lambda x, out: torch.addcmul(terms, x.permute(axes), factors, out=out),
    )


def fractal(family, name, shape, dtype):
    rows, columns = (-(-extent // FRACTAL) for extent in shape)

    def eager(x, out):
        padding = (0, -shape[1] % FRACTAL, 0, -shape[0] % FRACTAL)
        padded = torch.nn.functional.pad(x, padding) if any(padding) else x
        return out.copy_(padded.view(rows, FRACTAL, columns, FRACTAL).permute(2, 0, 1, 3))

    def own(x, out):
        reaxis.convert(x, "ND", "FRACTAL_NZ", c0=FRACTAL, dtype=torch.float16, out=out)

    out_shape = [columns, rows, FRACTAL, FRACTAL]
    return Case(family, name, shape, dtype, out_shape, torch.float16, own, eager)


def join(family, name, shape, dtype, axes):
    """The arrays that are joined are the slices of ``x`` along its first axis."""
    names = "nabc"[: len(shape)]
    pattern = f"{' '.join(names)} -> {' '.join(names[axis] for axis in axes)}"
    rest = [axis - 1 for axis in axes if axis != 0]
    return Case(
        family,
        name,
        shape,
        dtype,
        [shape[axis] for axis in axes],
        dtype,
        lambda x, out: reaxis.rearrange(list(x), pattern, out=out),
        lambda x, out: torch.stack([part.permute(rest) for part in x], axes.index(0), out=out),
    )


def repetition(family, name, shape, dtype, axis, times):
    """Each position along ``axis`` is repeated, as by ``repeat_interleave``."""
    names = list("abcd"[: len(shape)])
    repeated = [f"({letter} r)" if i == axis else letter for i, letter in enumerate(names)]
    pattern = f"{' '.join(names)} -> {' '.join(repeated)}"

    def eager(x, out):
        out.unflatten(axis, (-1, times)).copy_(x.unsqueeze(axis + 1))
        return out

    return Case(
        family,
        name,
        shape,
        dtype,
        [extent * times if i == axis else extent for i, extent in enumerate(shape)],
        dtype,
        lambda x, out: reaxis.repeat(x, pattern, r=times, out=out),
        eager,
    )


def verb(family, name, shape, dtype, own, eager):
    """``own`` takes ``x`` and ``out``; ``eager`` takes ``x``, and makes its own result."""
    out_shape = list(eager(torch.empty(shape, dtype=dtype, device="meta")).shape)
    return Case(family, name, shape, dtype, out_shape, dtype, own, lambda x, out: eager(x))


def rolling(family, name, shape, dtype, shifts, axes):
    own, eager = (
        (lambda x, out: reaxis.roll(x, shifts, axes, out=out)),
        (lambda x: x.roll(shifts, axes)),
    )
    return verb(family, name, shape, dtype, own, eager)


def flipping(family, name, shape, dtype, axis):
    own, eager = (lambda x, out: reaxis.flip(x, axis, out=out)), (lambda x: x.flip(axis))
    return verb(family, name, shape, dtype, own, eager)


def padding(family, name, shape, dtype, width, mode):
    """Of the last two axes."""
    widths = [(0, 0)] * (len(shape) - 2) + [(width, width)] * 2
    return verb(
        family,
        name,
        shape,
        dtype,
        lambda x, out: reaxis.pad(x, widths, mode, out=out),
        lambda x: torch.nn.functional.pad(x, (width,) * 4, mode),
    )


def concatenation(family, name, shape, dtype, axis):
    """Of the slices of ``x`` along its first axis."""
    own, eager = (
        (lambda x, out: reaxis.concatenate(list(x), axis, out)),
        (lambda x: torch.cat(list(x), axis)),
    )
    return verb(family, name, shape, dtype, own, eager)


U8, F16, BF16, F32 = torch.uint8, torch.float16, torch.bfloat16, torch.float32
OTHER_CASES = [
    (permutation, "cast", "f32 to bf16 weight", [11008, 4096], F32, (1, 0), BF16),
    (permutation, "cast", "bf16 to f32 weight", [11008, 4096], BF16, (1, 0), F32),
    (permutation, "cast", "f32 to f16 prime sides", [5003, 4999], F32, (1, 0), F16),
    (permutation, "cast", "f32 to f16 heads", [8, 2048, 32, 64], F32, (0, 2, 1, 3), F16),
    (permutation, "cast", "u8 to f32 images", [256, 224, 224, 3], U8, NCHW, F32),
    (scaling, "scaling", "u8 images to planes", [256, 224, 224, 3], U8, NCHW, 1),
    (scaling, "scaling", "f16 to channels first", [64, 112, 112, 64], F16, NCHW, 1),
    (scaling, "scaling", "f16 to channels last", [64, 64, 112, 112], F16, NHWC, 3),
    (fractal, "nz", "f16 to nz", [11008, 4096], F16),
    (fractal, "nz", "f16 to nz, padded", [5003, 4999], F16),
    (fractal, "nz", "f32 to f16 nz", [11008, 4096], F32),
    (join, "join", "q, k and v, transposed", [3, 4096, 4096], F16, (0, 2, 1)),
    (join, "join", "planes to pixels", [3, 4320, 7680], U8, (1, 2, 0)),
    (join, "join", "16 frames to planes", [16, 1080, 1920, 3], U8, NCHW),
    (repetition, "repeat", "key heads", [8, 4096, 8, 128], F16, 2, 4),
    (repetition, "repeat", "each pixel twice", [16, 1080, 1920], U8, 2, 2),
    (rolling, "verbs", "shifted windows", [256, 56, 56, 96], F16, (-3, -3), (1, 2)),
    (flipping, "verbs", "mirrored images", [256, 3, 448, 448], U8, 3),
    (padding, "verbs", "a border of zeros", [64, 64, 112, 112], F16, 1, "constant"),
    (padding, "verbs", "a reflected border", [32, 64, 112, 112], F32, 1, "reflect"),
    (concatenation, "verbs", "halves of heads", [2, 8, 2048, 32, 64], F16, -1),
]


def shrunk(shape, itemsize, max_bytes):
    shape = list(shape)
    while math.prod(shape) * itemsize > max(max_bytes, itemsize):
        longest = shape.index(max(shape))
        shape[longest] = (shape[longest] + 1) // 2
    return shape


def all_cases(max_bytes):
    """Return the cases, with each family's first ahead of any family's second."""
    rows = [
        (
            permutation,
            row["family"],
            row["name"],
            row["shape"],
            DTYPES[row["itemsize"]],
            row["perm"],
        )
        for row in json.loads(Path(__file__).with_name("cases.json").read_text())
    ]
    families = {}
    for make, family, name, shape, dtype, *rest in rows + OTHER_CASES:
        case = make(family, name, shrunk(shape, dtype.itemsize, max_bytes), dtype, *rest)
        families.setdefault(family, []).append(case)
    ranked = [pair for cases in families.values() for pair in enumerate(cases)]
    return [case for _, case in sorted(ranked, key=lambda pair: pair[0])]
