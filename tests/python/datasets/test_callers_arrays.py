"""The caller's arrays in the place of paths, and how their chunks are visited."""

import collections
import itertools
import math
import random

import h5py
import numpy as np
import pytest
import zarr

from helpers import assert_same, random_array
from reaxis import files

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


class Counted:
    """An array that counts how often each chunk is touched, and how often only in part."""

    def __init__(self, array, chunks):
        self.array, self.chunks, self.shape, self.dtype = array, chunks, array.shape, array.dtype
        self.touched, self.partly, self.largest = collections.Counter(), 0, 0

    def _count(self, slices):
        ranges = []
        for part, chunk, whole in zip(slices, self.chunks, self.shape, strict=True):
            self.partly += part.start % chunk != 0 or (part.stop % chunk != 0 and part.stop < whole)
            ranges.append(range(part.start // chunk, -(-part.stop // chunk)))
        self.touched.update(itertools.product(*ranges))
        self.largest = max(self.largest, self.array[slices].nbytes)

    def __getitem__(self, slices):
        self._count(slices)
        return self.array[slices]

    def __setitem__(self, slices, values):
        self._count(slices)
        self.array[slices] = values

    def assert_each_chunk_once(self):
        count = math.prod(-(-n // m) for n, m in zip(self.shape, self.chunks, strict=True))
        assert (len(self.touched), set(self.touched.values()), self.partly) == (count, {1}, 0)


def test_each_chunk_is_read_once_and_written_once_whole():
    draw, passes = random.Random(18), collections.Counter()
    for _ in range(150):
        rank = draw.randint(1, 4)
        shape = [draw.randint(1, round(60_000 ** (1 / rank) * 1.3)) for _ in range(rank)]
        axes = draw.sample(range(rank), rank)
        x = random_array(shape, draw.choice(["u1", "i2", ">f4", "S3"]))
        memory = draw.choice([32, 128]) << 10

        def chunks(shape, size=x.itemsize, memory=memory):
            found = [draw.choice([1, 3, 4, 7, 16, n, n + 2]) for n in shape]
            while math.prod(found) * size * 4 > memory:
                found[draw.randrange(len(shape))] = draw.randint(1, 8)
            return tuple(found)

        expected = x.transpose(axes)
        source = Counted(x, chunks(shape))
        target = Counted(np.zeros(expected.shape, x.dtype), chunks(expected.shape))
        passes[files.permute(source, target, axes, memory=memory).passes] += 1
        assert_same(target.array, expected)
        for side in (source, target):
            side.assert_each_chunk_once()
            assert side.largest <= memory // 4
    assert min(passes[1], passes[2]) > 20


def test_arrays_in_the_place_of_paths(scan):
    target = np.lib.format.open_memmap("y.npy", "w+", ">i2", X.T.shape)
    with h5py.File("scan.h5", "r+") as file:
        files.permute(file["entry/data"], target)
        assert_same(np.asarray(target), X.T.astype(">i2"))
        files.permute(file["entry/data"], "y.zarr")
        assert zarr.open_array("y.zarr").attrs["units"] == "mV"
        for source, same in [
            (file["entry/data"], file["entry/data"]),
            (target, target[...]),
            ("y.npy", target),
        ]:
            with pytest.raises(ValueError, match="one array"):
                files.permute(source, same, (0, 1, 2))
    with pytest.raises(ValueError, match=r"has shape \[14, 10, 6\], not \[6, 10, 14\]"):
        files.permute(X, target, (0, 1, 2))
    with pytest.raises(TypeError, match="cast='float32' converts"):
        files.permute(X, np.zeros(X.T.shape, "f4"))
    with pytest.raises(TypeError, match="masked"):
        files.permute(np.ma.masked_less(X, 3), "z.npy")
    with pytest.raises(ValueError, match="`memory` must be at least 80000"):
        files.permute(Counted(np.zeros(5000, "f4"), (5000,)), "z.npy", memory=1 << 16)
