"""Lists, repeat, pad, pack and unpack, against einops."""

import math
import random

import einops
import numpy as np
import pytest
import torch

import reaxis
from helpers import assert_same, random_array
from layouts.test_rearrange import random_case, strided
from reaxis import pack, rearrange, repeat, unpack


def with_repeats(rng, pattern, sizes):
    left, right = pattern.split("->")
    words, sizes = right.replace("(", " ( ").replace(")", " ) ").split(), dict(sizes)
    for name in rng.sample(["r", "s", "2", "3", "2"], rng.randint(0, 3)):
        words.insert(rng.randint(0, len(words)), name)
        if name.isalpha():
            sizes[name] = rng.randint(1, 3)
    return f"{left}-> {' '.join(words)}", sizes


def spoiled(rng, pattern, sizes):
    """Return a call with one slip in it, which may yet be valid."""
    words, sizes = pattern.replace("(", " ( ").replace(")", " ) ").split(), dict(sizes)
    slip, place = rng.randrange(4), rng.randrange(len(words))
    if slip == 0:
        del words[place]
    elif slip == 1:
        words.insert(place, rng.choice(["a", "new", "2", "0", "(", "..."]))
    elif slip == 2 and sizes:
        del sizes[rng.choice(list(sizes))]
    else:
        sizes[rng.choice(["a", "b2", "new"])] = rng.randint(1, 5)
    return " ".join(words), sizes


def assert_as_einops(ours, theirs):
    try:
        expected = theirs()
    except (einops.EinopsError, ValueError):
        with pytest.raises(ValueError):  # noqa: PT011 (the words are tested below)
            ours()
        return False
    for actual, wanted in zip(ours(), expected, strict=True):
        assert_same(actual, np.asarray(wanted))
    return True


def test_random_patterns_agree_with_einops():
    rng, valid = random.Random(1), 0
    for _ in range(2000):
        shape, pattern, sizes = random_case(rng)
        name = rng.choice(["rearrange", "repeat", "repeat"])
        if name == "repeat":
            pattern, sizes = with_repeats(rng, pattern, sizes)
        if rng.random() < 0.3:
            pattern, sizes = spoiled(rng, pattern, sizes)
        x = strided(rng, shape)
        if shape and rng.random() < 0.5:
            x = [strided(rng, shape[1:]) for _ in range(shape[0])]
            for index, item in enumerate(x):
                item += index

        def call(library, x=x, name=name, pattern=pattern, sizes=sizes, **options):
            return [getattr(library, name)(x, pattern, **sizes, **options)]

        if assert_as_einops(lambda: call(reaxis), lambda: call(einops)):
            valid += 1
            (expected,) = call(reaxis)
            assert_same(call(reaxis, out=strided(rng, expected.shape))[0], expected)
    assert 1300 < valid < 1800


def test_random_padding_agrees_with_padding_first():
    rng, padded = random.Random(2), 0
    for _ in range(1000):
        shape, pattern, sizes = random_case(rng)
        pattern, sizes = with_repeats(rng, pattern, sizes)
        short = [max(extent - rng.choice([0, 1, 1, 2]), 1) for extent in shape]
        x = strided(rng, short)
        given = list(x) if shape and rng.random() < 0.4 else x
        try:
            result = repeat(given, pattern, pad=True, **sizes)
        except ValueError:
            assert short != shape
            continue
        # An axis that nothing had to divide stays as short as it was made.
        ones = repeat(np.ones(short, "i2"), pattern, pad=True, **sizes)
        repeats = einops.repeat(np.ones(shape), pattern, **sizes).size // math.prod(shape)
        assert ones.sum() == x.size * repeats
        if result.size == math.prod(shape) * repeats:
            whole = np.zeros(shape, x.dtype)
            whole[tuple(map(slice, short))] = x
            assert_same(result, np.asarray(einops.repeat(whole, pattern, **sizes)))
            padded += short != shape
    assert padded > 100


def test_random_packings_agree_with_einops():
    rng, valid = random.Random(3), 0
    for _ in range(1000):
        before, after = ([rng.randint(1, 3) for _ in range(rng.randint(0, 2))] for _ in "ab")
        pattern = " ".join([*"ab"[: len(before)], "*", *"cd"[: len(after)]])
        stars = [[rng.randint(1, 3) for _ in range(rng.randint(0, 2))] for _ in range(3)]
        parts = [strided(rng, [*before, *star, *after]) for star in stars[: rng.randint(1, 3)]]
        slip = rng.randrange(12)
        if slip == 0:
            pattern = rng.choice(["a b", "a * *", "a a *", "a* b", "* _a", "(a) *", "a b c * d e"])
        elif slip == 1:
            parts.append(strided(rng, [2, 2]))
        call = parts, pattern
        if not assert_as_einops(lambda c=call: pack(*c)[:1], lambda c=call: einops.pack(*c)[:1]):
            continue
        whole, shapes = pack(*call, out=strided(rng, pack(*call)[0].shape))
        assert shapes == einops.pack(*call)[1]
        for index in rng.sample(range(len(shapes)), min(rng.choice([0, 1, 1, 2]), len(shapes))):
            shapes[index] = (*shapes[index][1:], rng.choice([-1, -1, -1, 1, 2]))
        call = whole, shapes, pattern
        valid += assert_as_einops(lambda c=call: unpack(*c), lambda c=call: einops.unpack(*c))
    assert 400 < valid < 900


@pytest.mark.parametrize("threads", [1, 3])
def test_large_and_ragged_lists(threads):
    images = [random_array((90, 70, 3), "uint8", seed) for seed in range(50)]
    for axes in (0, 3, 1, 2), (1, 2, 3, 0):
        expected = np.stack(images).transpose(axes)
        assert_same(reaxis.permute(images, axes, threads=threads), expected)
        for axis, extent in enumerate(expected.shape):
            options = {"dtype": "f4", "offset": range(extent), "channel_axis": axis}
            shifted = reaxis.permute(images, axes, threads=threads, **options)
            assert_same(shifted, reaxis.permute(np.stack(images), axes, **options))
    rows = [random_array((2, length % 97, 3), "int16", length) for length in range(3000)]
    rows[7] = random_array((2, 200_000, 3), "int16")
    whole, shapes = pack(rows, "a * c", threads=threads)
    assert_same(whole, np.concatenate(rows, 1))
    for part, row in zip(unpack(whole, shapes, "a * c", threads=threads), rows, strict=True):
        assert part.flags.owndata
        assert_same(part, row)


def test_a_list_that_overlaps_out():
    x = random_array((4, 30, 30), "int32")
    expected = x[::-1].transpose(0, 2, 1).copy()
    assert_same(reaxis.permute(list(x[::-1]), (0, 2, 1), out=x), expected)
    pack([x[2:], x[:2]], "* a b", out=x)
    assert_same(x, np.roll(expected, 2, 0))


@pytest.mark.parametrize("axis", ["n", "m", "c", "w"])
def test_channels_along_any_named_axis(axis):
    x = np.arange(6 * 3 * 4, dtype="f4").reshape(2, 3, 3, 4)
    place = "nmcw".index(axis)
    scale = np.arange(1.0, 1 + x.shape[place])
    expected = x * scale.reshape(-1, *[1] * (3 - place)) + 1
    pattern, stacked = "(n m) c w -> (w m) (n c)", x.reshape(6, 3, 4)
    expected = einops.rearrange(expected.reshape(stacked.shape).astype("f4"), pattern, n=2)
    for given in stacked, list(stacked):
        for out in None, np.empty((6, 24), "f4").T[::-2]:
            options = {"scale": scale, "offset": 1, "channel_axis": axis, "out": out}
            assert_same(rearrange(given, pattern, n=2, **options), expected)


def test_several_types_need_a_dtype():
    parts = [np.ones((2, 3), "u1"), np.full((2, 3), 0.5, "f2"), np.full((2, 3), 3, "f4")]
    assert_same(reaxis.permute(parts, dtype="f4"), np.stack(parts).T)
    assert_same(pack(parts, "a *", dtype="f4")[0], np.hstack(parts))
    with pytest.raises(TypeError, match=r"x\[1\] has dtype float16, but x\[0\] has uint8"):
        pack(parts, "a *")


def test_4_bit_elements():
    items = [random_array((3, 2), "uint8", seed) for seed in range(4)]
    for pattern in "n a b -> a b n", "n a b -> b (n a)":
        assert_same(rearrange(items, pattern, bits=4), rearrange(np.stack(items), pattern, bits=4))
    assert repeat(np.uint8([0x21]), "a -> (a 3)", bits=4).tolist() == [0x11, 0x21, 0x22]
    x = torch.from_numpy(items[0]).view(torch.float4_e2m1fn_x2)
    assert_same(pack([x, x], "a *")[0].view(torch.uint8).numpy(), np.hstack(items[:1] * 2))


def test_empty_arrays():
    x = np.ones((2, 0, 3))
    assert repeat(x, "a b c -> a (b 2) c 4").shape == (2, 0, 3, 4)
    assert repeat(np.ones(3), "a -> a r", r=0).shape == (3, 0)
    assert rearrange([x, x], "n a b (c p) -> p c b a n", p=2, pad=True).shape == (2, 2, 0, 2, 2)
    whole, shapes = pack([x, np.ones((2, 3)), x], "a * c")
    assert [part.shape for part in unpack(whole, shapes, "a * c")] == [x.shape, (2, 3), x.shape]


def test_pad_may_still_be_an_axis():
    x = np.arange(6)
    assert_same(rearrange(x, "(a pad) -> pad a", pad=2), x.reshape(3, 2).T)
    assert rearrange(x, "(a pad) -> pad a", a=4, pad=True).tolist() == [[0, 2, 4, 0], [1, 3, 5, 0]]


X = np.ones((2, 6))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: repeat(X, "a b -> a b r"), ValueError, "the new axis 'r' needs a size"),
        (lambda: repeat(X, "a b -> a b 0"), ValueError, "'0' is not a positive number"),
        (lambda: repeat(X, "a (b 2) -> a b 2"), ValueError, "as a number on the left"),
        (lambda: repeat(X, "a b -> a b r s", r=2**40, s=2**40), ValueError, "overflow"),
        (lambda: rearrange(X, "a b -> b a", b=8, pad=True), ValueError, "has extent 6, not 8"),
        (lambda: rearrange(X, "a b -> b a", pad=1), TypeError, "pad must be True or False"),
        (lambda: rearrange(X, "a b -> b a", scale=2, channel_axis="c"), ValueError, "no axis of"),
        (lambda: reaxis.permute(X, scale=2, channel_axis="c"), TypeError, "must be an integer"),
        (lambda: reaxis.permute([]), ValueError, "empty list"),
        (lambda: reaxis.permute([X, X, X.T]), ValueError, r"x\[2\] has shape \(6, 2\)"),
        (lambda: reaxis.permute([X, torch.ones(2, 6)]), TypeError, "of one library"),
        (lambda: pack(X, "a *"), TypeError, "must be a list"),
        (lambda: pack([X], "a b"), ValueError, r"needs a '\*'"),
        (lambda: pack([X, X.T], "a *"), ValueError, r"part 1 has shape \[6, 2\]"),
        (lambda: pack([X], "a b * c"), ValueError, "rank 3 or more, but part 0"),
        (lambda: unpack(X, [[2], [3]], "a *"), ValueError, "has extent 6, but the shapes take 5"),
        (lambda: unpack(X, [[1], [-1, 2]], "a *"), ValueError, "take 1 and a multiple of 2"),
        (lambda: unpack(X, [[-1], [-1]], "a *"), ValueError, "only one extent"),
        (lambda: unpack(X, [[-2], [8]], "a *"), ValueError, "negative"),
        (lambda: unpack(X, [2, 4], "a *"), TypeError, r"shapes\[0\] must be a sequence"),
        (lambda: unpack(X, [], "a *"), ValueError, "shapes is empty"),
    ],
)
def test_mistakes(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: repeat([a, b], "n r (c p) -> (c 2) n (p r)", p=2, pad=True, alpha=3),
        lambda a, b: rearrange([a, b], "n r c -> (c n) r", scale=[2, 3], channel_axis="n"),
        lambda a, b: unpack(pack([a, b.float()], "r *", dtype=a.dtype)[0], [[1], [5]], "r *")[1],
    ],
)
def test_gradients_with_arithmetic(function):
    inputs = [torch.ones(2, 3, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    assert torch.autograd.gradcheck(function, inputs, eps=0.25, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, inputs, eps=0.25)
