"""Lists, repeat, pack and unpack without ``out``, against a copy of the result and against einops.

python bench/joins.py [--threads N]
"""

import argparse
from functools import partial

import einops
import numpy as np
import torch

import reaxis
from reaxis.cli.timing import aligned_empty, aligned_random, best_seconds, plain_copies, settle

QKV = 16, 512, 768


def dense(result):
    """einops may return views, which cost nothing until they are used."""
    if isinstance(result, list):
        return list(map(dense, result))
    return result.contiguous() if torch.is_tensor(result) else np.ascontiguousarray(result)


def arrays(count, shape):
    return [aligned_random(shape, "float32", 16) + index for index in range(count)]


# The name, the input, and the call on either library.
CASES = [
    (
        "64 images of 256 x 256 x 3 into NCHW",
        partial(arrays, 64, (256, 256, 3)),
        lambda library, x: library.rearrange(x, "b h w c -> b c h w"),
    ),
    (
        "[2, 8, 2048, 128] heads, 4 times",
        partial(arrays, 1, (2, 8, 2048, 128)),
        lambda library, x: library.repeat(x[0], "b h s d -> b (h g) s d", g=4),
    ),
    (
        f"pack 3 of {list(QKV)}",
        partial(arrays, 3, QKV),
        lambda library, x: library.pack(x, "b s *")[0],
    ),
    (
        "unpack them",
        partial(arrays, 1, (*QKV[:2], 3 * QKV[2])),
        lambda library, x: library.unpack(x[0], [QKV[2:]] * 3, "b s *"),
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=reaxis.num_threads())
    threads = parser.parse_args().threads
    reaxis.set_num_threads(threads)
    torch.set_num_threads(threads)

    print(f"{'float32':38} {'library':8} {'MB':>4} {'ms':>6} {'of copy':>8} {'times einops':>13}")
    for name, make, call in CASES:
        for library, wrap in ("NumPy", np.asarray), ("PyTorch", torch.from_numpy):
            x = list(map(wrap, make()))
            expected = np.asarray(call(einops, x))
            settle(partial(call, reaxis, x))
            result = call(reaxis, x)
            assert np.array_equal(result, expected)
            size = expected.nbytes
            del result, expected
            copies = plain_copies(aligned_random([size], "u1"), aligned_empty([size], "u1"), None)
            ours = {"copy": copies, "reaxis": partial(call, reaxis, x)}
            seconds = best_seconds(ours, size, rounds=7)
            seconds |= best_seconds({"einops": lambda x=x, f=call: dense(f(einops, x))}, size)
            print(
                f"{name:38} {library:8} {size / 1e6:4.0f} {seconds['reaxis'] * 1e3:6.1f}",
                f"{seconds['copy'] / seconds['reaxis']:8.2f}",
                f"{seconds['einops'] / seconds['reaxis']:13.1f}",
            )
    for count in 1_000, 10_000, 100_000:
        x = [np.full((4, 3), index, "f4") for index in range(count)]
        assert np.array_equal(reaxis.permute(x, (0, 2, 1)), np.stack(x).transpose(0, 2, 1))
        seconds = best_seconds({"list": partial(reaxis.permute, x, (0, 2, 1))}, 1 << 30)["list"]
        print(f"a list of {count} arrays of [4, 3]: {seconds / count * 1e6:.1f} us each")


if __name__ == "__main__":
    main()
