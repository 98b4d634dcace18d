"""Every operation, as a function of one float32 array of shape (batch, 6, 4, 5)."""

import numpy as np

import reaxis
from reaxis import Layout, convert, pack, permute, rearrange, repeat, unpack

SHAPE = (2, 6, 4, 5)
PLAN = reaxis.plan(SHAPE, (3, 0, 2, 1), "float32")
BLOCKS = Layout("NC1HWC0", c0=4)
SCALE = np.array([0.5, -2, 4])


def there_and_back(x, plain, blocked):
    return convert(convert(x, plain, blocked), blocked, plain, shape=x.shape)


def repacked(x):
    y, shapes = pack([x, x[:, 0, 0], 2 * x[:, 1]], "b * d")
    first, second, third = unpack(y, shapes, "b * d")
    return pack([third, first, second], "b * d")[0]


# These hold for any batch.
DYNAMIC = {
    "permute": lambda x: permute(x, (0, -1, 1, 2)),
    "reversed": lambda x: permute(x, threads=1),
    "unmoved": lambda x: rearrange(x, "... -> ..."),
    "strided": lambda x: permute(x[:, ::2, 1:], (2, 0, 1, 3)),
    "rearrange": lambda x: rearrange(x, "b (g c) ... -> (c b) 1 (... g)", g=2),
    "size from a shape": lambda x: rearrange(x.reshape(-1, 5), "(b n) w -> n w b", b=x.shape[0]),
    "sizes": lambda x: rearrange(x, "b (out pad) h w -> out b pad (w h)", sizes={"out": 2}, pad=3),
    "pad": lambda x: rearrange(x, "b (p c) h (w q) -> b (c w) (h p q)", p=4, q=2, pad=True),
    "repeat": lambda x: repeat(x, "b c h w -> b (c g) h 2 w", g=3),
    "list": lambda x: rearrange([x, 2 * x, -x], "(n m) b c h w -> b n w (c m) h", m=2, pad=True),
    "permuted list": lambda x: permute((x, 3 * x), (1, 0, 4, 2, 3)),
    "pack": repacked,
    "unpack": lambda x: unpack(x, [(2,), (-1, 2), ()], "b c h *")[1],
    "to blocks": lambda x: convert(x, "ND", "FRACTAL_NZ"),
    "from blocks": lambda x: there_and_back(x, "NHWC", BLOCKS),
    "between blocks": lambda x: convert(convert(x, "NCHW", BLOCKS), BLOCKS, Layout("nChw3c")),
    "plain layouts": lambda x: convert(x, "BSHD", "BHSD"),
    "alpha": lambda x: permute(x, alpha=-0.5, offset=3),
    "channels": lambda x: permute(x, scale=[1, 2, 4, 8], offset=range(4), channel_axis=-3),
    "named channels": lambda x: rearrange(
        x, "b (g c) h w -> b (h c w) g", g=2, scale=SCALE, alpha=2, channel_axis="c"
    ),
    "cast": lambda x: permute(x, dtype=np.float16),
    "cast to blocks": lambda x: convert(x, "NCHW", "NC1HWC0", dtype="bfloat16"),
}
STATIC = {
    "plan": lambda x: PLAN(x, alpha=2),
    "new plan": lambda x: reaxis.plan(x.shape, None, x.dtype, out_dtype="float16")(x),
    "filter": lambda x: there_and_back(x, "NCHW", "FRACTAL_Z"),
    "matrices": lambda x: convert(x, "ND", "FRACTAL_Z"),
    "groups": lambda x: convert(x, "NCHW", Layout("FRACTAL_Z", groups=2)),
    "from C04": lambda x: there_and_back(x[:, :3], "NCHW", "FRACTAL_Z_C04"),
}
DIFFERENTIABLE = DYNAMIC | STATIC
INTEGER = {
    "saturating cast": lambda x: permute(x, dtype="uint8", alpha=8.5, offset=100),
    "nibbles": lambda x: permute(permute(x, dtype="int8"), (0, 1, 3, 2), bits=4),
}
ALL = DIFFERENTIABLE | INTEGER


def together(operations):
    """Tracing costs far more than these operations, so one trace takes many."""
    return lambda x: tuple(operation(x) for operation in operations.values())


def sample(batch=2, seed=0):
    """Small whole numbers, on which no formula rounds."""
    return np.random.default_rng(seed).integers(-20, 20, (batch, *SHAPE[1:])).astype("f4")
