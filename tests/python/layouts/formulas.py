"""References for layouts and scenes, written from the index formulas."""

import math

import numpy as np

from helpers import random_array


def cd(a, b):
    return -(-a // b)


def up(a, b):
    return cd(a, b) * b


def scatter(x, shape, index, *, poison=False):
    """An array with the elements of x at index, and zeros or garbage elsewhere."""
    stored = random_array(shape, x.dtype, seed=99) if poison else np.zeros(shape, x.dtype)
    stored[index] = x
    return stored


def placement(layout, shape, c0):
    """The storage shape, and the storage index of each element of a tensor in natural order."""
    index = tuple(np.indices(shape))
    if layout == "FRACTAL_NZ":
        *batch, m, k = index
        stored = (*shape[:-2], cd(shape[-1], c0), cd(shape[-2], 16), 16, c0)
        return stored, (*batch, k // c0, m // 16, m % 16, k % c0)
    if layout == "FRACTAL_ZN":
        *batch, m, k = index
        stored = (*shape[:-2], cd(shape[-2], c0), cd(shape[-1], 16), 16, c0)
        return stored, (*batch, m // c0, k // 16, k % 16, m % c0)
    if layout == "FRACTAL_Z of ND":
        c, n = index[-2:]
        c1, count = cd(shape[-2], c0), int(np.prod(shape[:-2]))
        q = np.arange(count).reshape((*shape[:-2], 1, 1))
        return (count * c1, cd(shape[-1], 16), 16, c0), (q * c1 + c // c0, n // 16, n % 16, c % c0)
    if layout == "ND":
        return shape, index

    letters = "NCHW" if len(shape) == 4 else "NCDHW"
    at = dict(zip(letters, index, strict=True))
    size = dict(zip(letters, shape, strict=True))
    n, c, d, h, w = (at.get(letter, 0) for letter in "NCDHW")
    c1, n1, height, width = cd(size["C"], c0), cd(size["N"], 16), size["H"], size["W"]
    if layout == "NC1HWC0":
        return (size["N"], c1, height, width, c0), (n, c // c0, h, w, c % c0)
    if layout == "NDC1HWC0":
        return (size["N"], size["D"], c1, height, width, c0), (n, d, c // c0, h, w, c % c0)
    if layout in ("FRACTAL_Z", "FRACTAL_Z_3D"):
        stored = (size.get("D", 1) * c1 * height * width, n1, 16, c0)
        return stored, (((d * c1 + c // c0) * height + h) * width + w, n // 16, n % 16, c % c0)
    if layout == "FRACTAL_Z_C04":
        k = (h * width + w) * 4 + c
        return (cd(4 * height * width, c0), n1, 16, c0), (k // c0, n // 16, n % 16, k % c0)
    if "_G" in layout:
        groups, depth, inputs = int(layout.rpartition("G")[2]), size.get("D", 1), size["C"]
        outputs = size["N"] // groups
        e = min(math.lcm(math.lcm(inputs, c0) // inputs, math.lcm(outputs, 16) // outputs), groups)
        c1, g = cd(e * inputs, c0), n // outputs
        c, n = g % e * inputs + c, g % e * outputs + n % outputs
        stored = (cd(groups, e) * depth * c1 * height * width, cd(e * outputs, 16), 16, c0)
        strip = (((g // e * depth + d) * c1 + c // c0) * height + h) * width + w
        return stored, (strip, n // 16, n % 16, c % c0)
    return tuple(size[letter] for letter in layout), tuple(at[letter] for letter in layout)


def store(x, layout, c0=16, *, poison=False):
    return scatter(x, *placement(layout, x.shape, c0), poison=poison)


def head_placements(scene, shape, *, dense=False):
    """For scenes 1 to 6: each side's storage shape, and the flat offsets of [B, N, S, D] in it."""
    batch, heads, tokens, head = shape
    b, n, s, d = np.indices(shape)
    h = n * head + d
    sp, dp, hp = up(tokens, 16), up(head, 16), up(heads * head, 16)
    per_head = (
        (batch, heads, dp // 16, sp // 16, 16, 16),
        (((b * heads + n) * (dp // 16) + d // 16) * sp + s) * 16 + d % 16,
    )
    merged = (
        (batch, hp // 16, sp // 16, 16, 16),
        ((b * (hp // 16) + h // 16) * sp + s) * 16 + h % 16,
    )
    if dense:
        sp, dp, hp = tokens, head, heads * head
    results = {
        1: ((batch, sp, heads, dp), ((b * sp + s) * heads + n) * dp + d),
        2: (
            (batch, sp, dp // 16, heads, 16),
            (((b * sp + s) * (dp // 16) + d // 16) * heads + n) * 16 + d % 16,
        ),
        3: per_head,
        4: ((batch, heads, sp, dp), ((b * heads + n) * sp + s) * dp + d),
        5: ((batch, sp, hp), (b * sp + s) * hp + h),
        6: merged,
    }
    return merged if scene in (3, 4) else per_head, results[scene]


def pack(nibbles, dtype="uint8"):
    pairs = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
    return np.ascontiguousarray(pairs, np.uint8).view(dtype)
