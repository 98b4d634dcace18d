import enum
import itertools
import pickle
import re

import ml_dtypes
import numpy as np
import pytest
import torch

import reaxis
from helpers import assert_same, random_array
from layouts.formulas import placement, store
from reaxis import Layout, convert

IMAGES = ["NCHW", "NHWC", "HWCN", "CHWN", "NC1HWC0", "FRACTAL_Z", "FRACTAL_NZ", "FRACTAL_ZN"]
VOLUMES = ["NCDHW", "NDHWC", "DHWCN", "NDC1HWC0", "FRACTAL_Z_3D", "FRACTAL_NZ", "ND"]


@pytest.mark.parametrize(
    ("layouts", "shape", "dtype", "src_c0"),
    [
        (IMAGES, (18, 35, 3, 2), "float16", 16),
        (IMAGES, (16, 64, 1, 1), "int8", 8),
        (IMAGES, (1, 3, 17, 19), "float32", 12),
        (IMAGES, (2, 0, 3, 3), "float64", 16),
        (VOLUMES, (17, 21, 2, 3, 2), "float16", 32),
        (["ND", "FRACTAL_NZ"], (2, 1, 3, 33, 47), "complex128", 5),
        (["ND", "FRACTAL_NZ", "FRACTAL_Z of ND"], (35, 20), "int8", 16),
        (["ND", "FRACTAL_NZ", "FRACTAL_Z of ND"], (3, 35, 20), "int16", 16),
        (["ND", "NC1HWC0"], (2, 20, 3, 5), "float16", 16),
    ],
)
def test_every_pair_follows_the_formulas(layouts, shape, dtype, src_c0):
    x = random_array(shape, dtype)
    for src, dst in itertools.product(layouts, repeat=2):
        expected = store(x, dst, 32 // x.itemsize)
        src_name, dst_name = src.split()[0], dst.split()[0]
        logical = expected.shape if Layout(dst_name).is_plain else shape
        source = store(x, src, src_c0, poison=True)
        out = random_array(expected.shape, dtype, seed=1)
        assert convert(source, src_name, dst_name, shape=logical, out=out) is out
        assert_same(out, expected)


def test_grouped_and_few_channel_filters_to_and_from_any_other_layout():
    rng = np.random.default_rng(0)
    for _ in range(400):
        groups, outputs = rng.choice([2, 3, 4, 6, 17, 40]), rng.choice([1, 2, 3, 8, 16, 20])
        window = rng.integers(1, 6, rng.choice([2, 2, 3]))
        shape = (groups * outputs, rng.choice([1, 2, 3, 4, 8, 20]), *window)
        if len(shape) == 5:
            special, others = [f"FRACTAL_Z_3D_G{groups}"], VOLUMES
        else:
            special, others = [f"FRACTAL_Z_G{groups}"], IMAGES
            special += ["FRACTAL_Z_C04"] * int(shape[1] <= 4) + ["FRACTAL_Z_G2"] * int(
                shape[0] == 16
            )
        src, dst = map(str, rng.permutation([rng.choice(special), rng.choice(special + others)]))
        x = random_array(shape, rng.choice(["int8", "int16", "int32", "int64"]))
        source = store(x, src, rng.choice([4, 8, 16]), poison=True)
        expected = store(x, dst, 32 // x.itemsize)
        out = random_array(expected.shape, x.dtype, seed=1)
        if rng.random() < 0.3:
            source, out = np.asfortranarray(source), np.asfortranarray(out)
        convert(source, src, dst, shape=out.shape if Layout(dst).is_plain else shape, out=out)
        assert np.array_equal(out, expected), (src, dst, shape, x.dtype, source.shape)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_a_large_depthwise_filter(dtype):
    w = random_array((2050, 1, 3, 3), dtype)
    layout = Layout("FRACTAL_Z", groups=2050)
    z = convert(w, "NCHW", layout)
    assert_same(z, store(w, "FRACTAL_Z_G2050", 32 // w.itemsize))
    assert z.shape == layout.storage_shape(w.shape, dtype)
    assert_same(convert(z, layout, "NCHW", shape=w.shape), w)


def test_groups_are_part_of_a_layout():
    grouped = Layout("FRACTAL_Z", 8, groups=4)
    assert grouped == Layout("fractal_z_g4", c0=8) == Layout(grouped) != Layout("FRACTAL_Z", 8)
    assert (grouped.name, grouped.groups) == ("FRACTAL_Z", 4)
    assert repr(grouped) == "Layout('FRACTAL_Z', c0=8, groups=4)"
    assert Layout("FRACTAL_Z", groups=1) == Layout("FRACTAL_Z")
    with pytest.raises(ValueError, match="fixes it at 4"):
        Layout(grouped, groups=2)
    for shape in [(0, 3, 3, 3), (8, 0, 3, 3), (8, 3, 0, 3)]:
        for layout in (grouped, "FRACTAL_Z_C04"):
            assert convert(np.zeros(shape), "NCHW", layout).size == 0


def test_any_distinct_capitals_are_an_order():
    x = random_array((2, 3, 4, 5), "int16")
    for order in itertools.permutations(range(4)):
        dst = "".join("BSHD"[axis] for axis in order)
        assert_same(convert(x, "BSHD", dst), x.transpose(order))


def test_acl_numbers():
    x = random_array((2, 20, 3, 5), "float16")
    assert_same(convert(x, 2, 29), store(x, "FRACTAL_NZ"))
    assert_same(convert(x, np.int64(0), enum.IntEnum("Format", {"A": 3}).A), store(x, "NC1HWC0"))
    assert_same(convert(x, 0, "12"), store(x, "NC1HWC0", 4))
    numbers = {"NHWC": 1, "FRACTAL_Z": 4, "HWCN": 16, "NDHWC": 27, "NCDHW": 30, "NDC1HWC0": 32}
    for name, number in (numbers | {"ACL_FRACTAL_Z_3D": 33, "FRACTAL_NZ_C0_16": 50}).items():
        assert Layout(number) == Layout(name)
        assert Layout(name).acl_format == number
    with pytest.raises(TypeError, match="not True"):
        Layout(True)


def test_fractal_z_of_nd_is_a_stack_of_matrices_at_rank_4_too():
    x = random_array((2, 3, 20, 18), "float16")
    z = convert(x, "ND", "FRACTAL_Z")
    assert_same(z, store(x, "FRACTAL_Z of ND"))
    assert_same(convert(z, "FRACTAL_Z", "ND", shape=x.shape), x)


@pytest.mark.parametrize("c0", [2, 4, 8, 16, 32])
def test_c0_by_name_option_or_layout(c0):
    x = random_array((20, 37), "int32")
    expected = store(x, "FRACTAL_NZ", c0)
    assert_same(convert(x, "ND", f"FRACTAL_NZ_C0_{c0}"), expected)
    assert_same(convert(x, "nd", "nz", c0=c0), expected)
    assert_same(convert(x, Layout("ND"), Layout("FRACTAL_NZ", c0=c0)), expected)
    assert_same(convert(expected, "NZ", "ND", shape=x.shape, c0=c0), x)


def test_without_shape_no_padding_is_dropped():
    x = random_array((20, 37), "float16")
    assert_same(convert(store(x, "FRACTAL_NZ"), "NZ", "ND"), np.pad(x, ((0, 12), (0, 11))))


def test_blocks_of_8_to_16_zero_the_channels_that_held_garbage():
    x = random_array((1, 24, 1, 2), "float32")
    for channels in (24, 21):
        part = x[:, :channels]
        y = convert(store(part, "NC1HWC0", 8, poison=True), "nChw8c", "nChw16c", shape=part.shape)
        assert y.shape == (1, 2, 1, 2, 16)
        assert_same(y, store(part, "NC1HWC0", 16))


def test_shapes_from_huaweis_documents():
    x = random_array((360, 32), ml_dtypes.bfloat16)
    z = convert(x, "ND", "FRACTAL_NZ")
    assert z.shape == (2, 23, 16, 16)
    assert_same(z, store(x, "FRACTAL_NZ"))
    assert convert(np.zeros((8, 100, 30), "float16"), "ND", "NZ").shape == (8, 2, 7, 16, 16)


def test_tags_with_several_blocks():
    w = random_array((20, 19, 3, 2), "float32")
    padded = np.pad(w, ((0, 12), (0, 13), (0, 0), (0, 0)))
    two = padded.reshape(2, 16, 2, 16, 3, 2).transpose(0, 2, 4, 5, 3, 1)
    three = padded.reshape(2, 16, 2, 4, 4, 3, 2).transpose(0, 2, 5, 6, 3, 1, 4)
    assert_same(convert(w, "oihw", "OIhw16i16o"), two)
    assert_same(convert(w, "NCHW", "ABcd16b16a"), two)
    assert_same(convert(two, "OIhw16i16o", "OIhw4i16o4i", shape=w.shape), three)
    assert_same(
        convert(three, "OIhw4i16o4i", "HWIO", shape=(3, 2, 19, 20)), w.transpose(2, 3, 1, 0)
    )


def test_any_strides_on_both_sides():
    x = random_array((40, 6, 5, 36), "int16")[::-2, 1:4, :, ::2].transpose(3, 0, 1, 2)
    expected = store(x, "FRACTAL_Z")
    canvas = np.ones((2, *expected.shape[::-1]), "int16")
    convert(x, "NCHW", "FRACTAL_Z", out=canvas[1].T)
    assert_same(canvas[1].T, expected)
    assert (canvas[0] == 1).all()
    assert_same(convert(canvas[1].T, "FRACTAL_Z", "NCHW", shape=x.shape), x)


def test_out_may_overlap_x():
    memory = random_array((2, 2, 16, 16), "int16")
    x = memory.reshape(-1)[:600].reshape(20, 30)
    expected = store(x, "FRACTAL_NZ")
    assert_same(convert(x, "ND", "NZ", out=memory), expected)


def test_items_that_do_not_fill_32_bytes_need_c0():
    x = random_array((5, 7), "V3")
    with pytest.raises(ValueError, match="pass c0"):
        convert(x, "ND", "NZ")
    assert_same(convert(x, "ND", "NZ", c0=4), store(x, "FRACTAL_NZ", 4))


def test_a_cast_sets_the_default_c0():
    x = np.random.default_rng(0).standard_normal((20, 37), "float32")
    assert_same(convert(x, "ND", "NZ", dtype="float16"), store(x.astype("float16"), "FRACTAL_NZ"))


@pytest.mark.parametrize(
    ("src", "dst", "stored", "options"),
    [
        ("NHWC", "FRACTAL_Z", (2, 1, 2, 3), {}),
        ("NC1HWC0", "NHWC", (1, 2, 2, 1, 3), {"shape": (1, 2, 1, 5)}),
        ("NC1HWC0", "nChw4c", (1, 2, 2, 1, 3), {"shape": (1, 5, 2, 1)}),
        ("NZ", "ND", (1, 1, 16, 2), {}),
        ("NCHW", "FRACTAL_Z_G3", (6, 1, 2, 1), {}),
        ("FRACTAL_Z_G3", "HWCN", (2, 1, 16, 3), {"shape": (2, 1, 1, 6)}),
        ("FRACTAL_Z_C04", "NCHW", (2, 1, 16, 8), {"shape": (2, 3, 3, 1)}),
    ],
)
def test_gradients(src, dst, stored, options):
    x = torch.randn(stored, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    x.requires_grad_()
    assert torch.autograd.gradcheck(lambda x: convert(x, src, dst, **options), x, fast_mode=True)
    assert torch.autograd.gradgradcheck(
        lambda x: convert(x, src, dst, **options) ** 2, x, fast_mode=True
    )


@pytest.mark.parametrize("name", IMAGES)
def test_storage_shape(name):
    shape = (18, 35, 3, 2)
    assert Layout(name).storage_shape(shape, "int8") == placement(name, shape, 32)[0]


def test_storage_shape_past_the_limit_on_rank():
    with pytest.raises(ValueError, match="limit on rank"):
        Layout("NZ").storage_shape((1,) * 63, "int8")


def test_names():
    assert Layout("5hd") == Layout("ACL_FORMAT_NC1HWC0") != Layout("NC1HWC0", c0=16)
    assert Layout("NCHW16C").name == "nChw16c"
    assert Layout("nz").tag == "...KM16m*k"
    assert repr(Layout("nz", 8)) == "Layout('FRACTAL_NZ', c0=8)"
    assert Layout("nz", c0=16).storage_shape((50, 70)) == (5, 4, 16, 16)
    for name in [*reaxis.layout_names(), "gOIhw4i16o4i", "BNSD", "BHSD", "FRACTAL_Z_3D_G4"]:
        layout = Layout(name)
        assert pickle.loads(pickle.dumps(layout)) in {layout}
        assert Layout(layout.tag).tag == layout.tag


@pytest.mark.parametrize(
    ("shape", "src", "dst", "options", "words"),
    [
        ((4, 4), "ND", "FRACTAL_NX", {}, "unknown layout 'FRACTAL_NX'; the nearest are FRACTAL_NZ"),
        ((4, 4), "ND", "NC1HWCO", {}, "the nearest are NC1HWC0"),
        ((4, 4), "ND", "NX", {}, "NX converts only to other orders of its letters. If it is meant"),
        ((4, 4, 4, 4), "BSHD", "NCHW", {}, "BSHD converts only to other orders of its letters"),
        ((4, 4, 4), "XYZ", "XYW", {}, "one has the axes XYZ (rank 3), the other WXY"),
        ((4, 4), "ND", 28, {}, "unknown layout '28'; ACL's numbers are ND 2, NCHW 0"),
        ((4, 4), "ND", "NZ_G2", {}, "groups is 2, but layout FRACTAL_NZ has none"),
        ((4, 4), "ND", "FRACTAL_Z_G0", {}, "groups must be at least 1"),
        ((4, 4), "ND", "FRACTAL_Z_G2", {}, "needs a tensor of rank 4"),
        ((4, 4, 1, 1), "NCHW", "FRACTAL_Z_G3", {}, "3 groups, which do not divide the N = 4"),
        ((4, 5, 1, 1), "NCHW", "FRACTAL_Z_C04", {}, "at most 4 channels"),
        ((4, 4, 1, 1), "NCHW", "FRACTAL_Z_C04", {"c0": 6}, "multiple of 4, not 6"),
        ((2, 1, 16, 16), "FRACTAL_Z_G2", "NCHW", {"shape": (4, 3, 1, 1)}, "as [1, 1, 16, 16]"),
        ((4, 4), "ND", "bogus", {}, "the names are ND, NCHW"),
        ((4, 4), "ND", "\x1b[2J\x9b\0\udc80", {}, r"'\x1b[2J\x9b\x00\udc80'"),
        *[
            ((4, 4), "ND", tag, {}, "unknown")
            for tag in ["", "nChw0c", "nnc", "nc8w", "(nc", "(nc)"]
        ],
        ((4, 4), "ND", "Ab99999999999999999999a", {}, "limit of 1048576"),
        ((4,), "ND", "NZ", {}, "needs a tensor of rank 2 or more, but this one has rank 1"),
        ((4, 4, 4), "NCHW", "5HD", {}, "rank 3, but NCHW is stored with rank 4"),
        ((4, 4, 4, 4), "NCHW", "NDC1HWC0", {}, "NCHW (rank 4), the other NCDHW (rank 5)"),
        ((4, 4, 4), "CHW", "NCW", {}, "do not hold the same tensor"),
        (
            (5, 4, 16, 16),
            "NZ",
            "ND",
            {"shape": (50, 90)},
            "(K = 90 in blocks of 16) has extent 5, not 6",
        ),
        ((5, 4, 16, 16), "NZ", "ND", {"shape": (2, 50, 70)}, "the rank is 4, not 5"),
        ((5, 4, 16, 16), "NZ", "ND", {"shape": (-50, 70)}, "negative"),
        ((5, 4, 8, 16), "NZ", "ND", {}, "axis 2 (a block of M) has extent 8, not 16"),
        ((5, 4, 16, 16), "NZ", "ND", {"c0": 8}, "axis 3 (a block of K) has extent 16, not 8"),
        ((9, 1, 16, 16), "FRACTAL_Z", "NCHW", {}, "pass shape"),
        ((4, 4), "ND", "NZ", {"shape": (4, 5)}, "has extent 4, not 5"),
        ((4, 4), "ND", "NZ", {"c0": 0}, "c0 must be from 1"),
        ((4, 4), "ND", "FRACTAL_NZ_C0_16", {"c0": 8}, "fixes it at 16"),
        ((4, 4), "ND", Layout("NZ", 16), {"c0": 8}, "c0 is 8, but dst is"),
        ((4, 4), "ND", "ND", {"c0": 8}, "has no blocks"),
        ((4, 4), "ND", "NZ", {}, "out has shape (3,), but the result has shape (1, 1, 16, 16)"),
    ],
)
def test_bad_arguments(shape, src, dst, options, words):
    out = np.ones(3, "float16")
    with pytest.raises(ValueError, match=re.escape(words)):
        convert(np.zeros(shape, "float16"), src, dst, out=out, **options)
    assert (out == 1).all()


def test_wrong_types():
    x = np.zeros((4, 4))
    with pytest.raises(TypeError, match="dst must be a Layout"):
        convert(x, "ND", 29.0)
    with pytest.raises(TypeError, match="c0 must be an integer"):
        convert(x, "ND", "NZ", c0=16.0)
    with pytest.raises(TypeError, match="depends on dtype"):
        Layout("NZ").storage_shape((4, 4))
