import itertools

import numpy as np
import pytest
import torch

from helpers import assert_same, random_array
from layouts.formulas import pack, store
from reaxis import Layout, convert, permute, rearrange


def nibbles(*shape):
    return random_array(shape, "uint8") & 15


def test_the_low_nibble_comes_first():
    assert permute(np.array([[0x21], [0x43]], "uint8"), bits=4).tobytes() == b"\x31\x42"


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "uint64"])
def test_every_order(dtype):
    x = nibbles(16, 48, 80)
    for axes in itertools.permutations(range(3)):
        assert_same(permute(pack(x, dtype), axes, bits=4), pack(x.transpose(axes), dtype))


def test_a_large_matrix_on_several_threads():
    x = nibbles(1030, 2050)
    assert_same(permute(pack(x), bits=4, threads=3), pack(x.T))


def test_any_strides_of_x():
    x = nibbles(24, 64)
    packed = pack(x)
    assert_same(permute(packed[::-2, 4:20], bits=4), pack(x[::-2, 8:40].T))
    assert_same(permute(np.asfortranarray(packed), bits=4), pack(x.T))
    every_other = x.reshape(24, 16, 4)[:, :, :2].reshape(24, 32)
    assert_same(permute(packed[:, ::2], bits=4), pack(every_other.T))


def test_onto_itself():
    x = nibbles(64, 64)
    packed = pack(x)
    assert_same(permute(packed, bits=4, out=packed), pack(x.T))


def test_tensors():
    x = nibbles(16, 24)
    assert_same(permute(torch.from_numpy(pack(x, "int32")), bits=4).numpy(), pack(x.T, "int32"))


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize("c0", [None, 16])
@pytest.mark.parametrize("layout", ["FRACTAL_NZ", "NC1HWC0", "FRACTAL_Z"])
def test_convert_and_back(layout, c0, dtype):
    x = nibbles(3, 67, 5, 72)
    expected = pack(store(x, layout, c0 or 64), dtype)
    assert Layout(layout, c0).storage_shape(x.shape, dtype, bits=4) == expected.shape
    out = random_array(expected.shape, dtype)
    assert_same(convert(pack(x, dtype), "NCHW", layout, c0=c0, bits=4, out=out), expected)
    poisoned = pack(store(x, layout, c0 or 64, poison=True) & 15, dtype)
    assert_same(convert(poisoned, layout, "NCHW", shape=x.shape, bits=4), pack(x, dtype))


def test_padding_that_starts_within_a_byte():
    x = nibbles(20, 75)
    source = pack(store(x, "FRACTAL_NZ", 16, poison=True) & 15)
    assert_same(
        convert(source, "NZ", "NZ", shape=x.shape, bits=4), pack(store(x, "FRACTAL_NZ", 64))
    )


def test_a_pattern_that_splits_bytes():
    x = nibbles(4, 30)
    y = rearrange(pack(x), "a (b c) -> b (a c)", c=3, bits=4)
    assert_same(y, pack(x.reshape(4, 10, 3).transpose(1, 0, 2).reshape(10, 12)))


def test_bad_arguments():
    x = np.zeros((6, 2), "int32")
    with pytest.raises(ValueError, match=r"\[16, 6\].*does not fill whole items of int32"):
        permute(x, bits=4)
    with pytest.raises(ValueError, match="bits must be 4"):
        permute(x, bits=2)
    with pytest.raises(ValueError, match="rank 0"):
        permute(np.uint8(1), bits=4)
    for dtype in ("float32", ">i4", "bool"):
        with pytest.raises(TypeError, match="little-endian integers"):
            permute(x.astype(dtype), bits=4)
    with pytest.raises(ValueError, match="last axis of out must be contiguous"):
        permute(np.zeros((4, 2), "uint8"), bits=4, out=np.zeros((4, 4), "uint8")[:, ::2])
