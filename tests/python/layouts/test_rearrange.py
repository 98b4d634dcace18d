import inspect
import math
import random
import re

import einops
import numpy as np
import pytest
import torch

import reaxis
from helpers import assert_same, random_array
from reaxis import rearrange


def random_groups(rng, names, *, ellipsis_joins):
    groups, rest = [], list(names)
    while rest:
        count = rng.choice([0, 1, 1, 2, 3])
        if not ellipsis_joins and "..." in rest[:count]:
            count = 1
        groups.append(rest[:count])
        rest = rest[count:]
    return groups


def spell(rng, groups, *, ellipsis_joins):
    words = []
    for group in groups:
        bare = len(group) <= 1 and (rng.random() < 0.7 or (group == ["..."] and not ellipsis_joins))
        words.append((" ".join(group) or "1") if bare else f"({' '.join(group)})")
    return " ".join(words)


def random_case(rng):
    extents = {
        name: rng.randint(1, 4) for name in ["a", "b2", "c_d", "E", "f"][: rng.randint(1, 5)]
    }
    names = [*extents, *["..."] * rng.randint(0, 1)]
    left = random_groups(rng, rng.sample(names, len(names)), ellipsis_joins=False)
    right = random_groups(rng, rng.sample(names, len(names)), ellipsis_joins=True)
    shape, sizes = [], {}
    for group in left:
        if group == ["..."]:
            shape += [rng.randint(1, 3) for _ in range(rng.randint(0, 3))]
            continue
        shape.append(math.prod(extents[name] for name in group))
        sizes |= {
            name: extents[name] for name in rng.sample(group, len(group))[rng.randint(0, 1) :]
        }
    sides = spell(rng, left, ellipsis_joins=False), spell(rng, right, ellipsis_joins=True)
    return shape, " -> ".join(sides), sizes


def strided(rng, shape):
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 1, -1, 2]) if shape[axis] > 1 else 1 for axis in order]
    base = random_array([shape[a] * abs(s) for a, s in zip(order, steps, strict=True)], "int16")
    return base[(*[slice(None, None, step) for step in steps], ...)].transpose(np.argsort(order))


def test_random_patterns_agree_with_einops():
    rng = random.Random(0)
    for _ in range(1500):
        shape, pattern, sizes = random_case(rng)
        x = strided(rng, shape)
        expected = einops.rearrange(x, pattern, **sizes)
        assert_same(rearrange(x, pattern, **sizes), expected)
        assert_same(rearrange(x, pattern, sizes=sizes), expected)
        out = strided(rng, expected.shape)
        assert rearrange(x, pattern, out=out, **sizes) is out
        assert_same(out, expected)


@pytest.mark.parametrize(
    ("shape", "pattern", "sizes"),
    [
        ((), " -> 1 ()", {}),
        ((), "... -> (...)", {}),
        ((1, 1), "1 () -> ", {}),
        ((0, 6), "a (b c) -> c (a b)", {"b": 2}),
        ((6, 4), "(a 1 b)c->(c)(b a)", {"a": np.int64(3)}),
        ((2, 3), "höhe 宽 -> 宽 höhe", {"宽": 3}),
        ((6, 2), "(x pattern) b -> b pattern x", {"x": 2}),
    ],
)
def test_corners_of_the_grammar(shape, pattern, sizes):
    x = random_array(shape, "float32")
    assert_same(rearrange(x, pattern, **sizes), einops.rearrange(x, pattern, **sizes))


def test_the_result_is_always_a_new_dense_array():
    x = random_array((4, 6), "int8")
    y = rearrange(x, "a b -> (a b)")
    assert y.flags.c_contiguous
    assert not np.shares_memory(x, y)


def test_an_axis_named_like_an_option():
    x = random_array((6, 4), "int8")
    y = rearrange(x, "(out k) beta -> k beta out", sizes={"out": 2, "beta": 4})
    assert_same(y, x.reshape(2, 3, 4).transpose(1, 2, 0))


def test_the_options_of_permute():
    x = np.arange(24, dtype="float32").reshape(6, 4)
    moved = x.reshape(2, 3, 4).transpose(2, 0, 1).reshape(8, 3)
    out = np.ones((8, 3), "float32")
    rearrange(x, "(a b) c -> (c a) b", a=2, alpha=2, beta=3, out=out, threads=1)
    assert_same(out, 2 * moved + 3)
    assert_same(rearrange(x, "(a b) c -> (c a) b", a=2, dtype="float16"), moved.astype("float16"))


def test_gradients():
    x = torch.arange(48.0, dtype=torch.float64).reshape(6, 2, 4).requires_grad_()

    def squared(x):
        return rearrange(x, "(a b) ... -> b (... a)", a=2) ** 2

    assert torch.autograd.gradcheck(squared, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(squared, x, fast_mode=True)


@pytest.mark.parametrize(
    ("pattern", "sizes", "words"),
    [
        (
            "(h two) w -> h w two",
            {"two": 2},
            "'(h two)', has extent 5, which is not divisible by 2",
        ),
        ("h (a b) -> h a b", {}, "needs the size of 'a' or 'b'"),
        ("h (a b) -> h a b", {"a": 2, "b": 2}, "has extent 6, not 4 (a = 2, b = 2)"),
        ("h (a b) -> h a b", {"a": 1 << 40, "b": 1 << 40}, "overflows"),
        ("h w -> w h", {"h": 4}, "axis 0, 'h', has extent 5, not 4"),
        ("h 1 -> h", {}, "axis 1, '1', has extent 6, not 1"),
        ("h w -> w h", {"c": 4}, "'c', which is not one of its axes"),
        ("h w c -> c w h", {}, "rank 3, but shape [5, 6] has rank 2"),
        ("a b c ... -> ... a b c", {}, "rank 3 or more"),
        ("h w", {}, "exactly one '->'"),
        ("h w -> h", {}, "'w' is only on the left"),
        ("h w -> h w c", {}, "'c' is only on the right"),
        ("h w -> h w ...", {}, "'...' is only on the right"),
        ("h h -> h", {}, "repeated on the left"),
        ("h w -> h w w", {}, "repeated on the right"),
        ("h (w 2) -> h w 2", {}, "'2' needs a name"),
        ("h (...) -> h ...", {}, "cannot be in parentheses on the left"),
        ("h ((w)) -> h w", {}, "nested"),
        ("h (w -> h w", {}, "not closed"),
        ("h w) -> h w", {}, "has no '('"),
        ("h, w -> w h", {}, "'h,' is not a name"),
        ("h _w -> _w h", {}, "'_w' is not a name"),
        ("h \x1bw -> w h", {}, r"'\x1bw' is not a name"),
    ],
)
def test_what_einops_refuses_is_refused(pattern, sizes, words):
    x = np.zeros((5, 6))
    with pytest.raises((einops.EinopsError, ValueError)):
        einops.rearrange(x, pattern, **sizes)
    with pytest.raises(ValueError, match=re.escape(words)):
        rearrange(x, pattern, **sizes)


def test_other_bad_arguments():
    x = np.zeros((5, 6))
    for pattern, sizes, words in [
        ("h (a b) -> h a b", {"a": 0}, "not divisible by 0"),
        ("h (a b) -> h a b", {"a": -1}, "negative"),
        ("h (a b) -> h a b", {"a": 2, "sizes": {"a": 2}}, "given twice"),
        ("h w -> w h" + " " * 5000, {}, "the limit is 4096"),
        ("h w -> h w" + " 1" * 70, {}, "limit on rank"),
    ]:
        with pytest.raises(ValueError, match=words):
            rearrange(x, pattern, **sizes)
    with pytest.raises(TypeError, match="pattern must be a string"):
        rearrange(x, (1, 0))
    assert rearrange(x, "h w -> w h", h=5).shape == (6, 5)
    for size in (5.0, [5]):
        with pytest.raises(TypeError, match="the size of 'h' must be an integer"):
            rearrange(x, "h w -> w h", h=size)
    with pytest.raises(ValueError, match="out is read-only"):
        rearrange(x, "h w -> (w h)", out=np.frombuffer(bytes(x.nbytes)))
    with pytest.raises(TypeError, match="references"):
        rearrange(x.astype(object), "h w -> w h")


OPTIONS = list(inspect.signature(reaxis.rearrange).parameters)[2:-1]


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("integer", [int, np.int64, np.array])
def test_an_integer_that_names_an_axis_is_its_size(name, integer):
    x, size = np.arange(8.0), {name: integer(2)}
    assert np.array_equal(reaxis.rearrange(x, f"({name} n) -> n {name}", **size), x.reshape(2, 4).T)
    assert np.array_equal(reaxis.repeat(x, f"n -> {name} n", **size), [x, x])


def test_an_option_that_shares_its_name_with_an_axis():
    x, pattern = np.ones(4), "(scale n) -> n scale"
    assert (reaxis.rearrange(x, pattern, sizes={"scale": 2}, scale=3) == 3).all()
    assert (reaxis.rearrange(x, pattern, n=2, scale=3.0) == 3).all()
    assert (reaxis.rearrange(x, pattern, n=2, scale=np.array(3.0)) == 3).all()
    assert reaxis.rearrange(x, "(pad n) -> pad n", n=3, pad=True).shape == (2, 3)


@pytest.mark.parametrize("space", ["\xa0", "\u2009", "\u202f", "\u3000"])
def test_any_space_separates_names(space):
    x = np.arange(6).reshape(2, 3)
    assert np.array_equal(reaxis.rearrange(x, "a b -> b a".replace(" ", space)), x.T)
    assert reaxis.pack([x, x], f"a{space}*")[0].shape == (2, 6)


@pytest.mark.parametrize("call", [reaxis.permute, lambda x: reaxis.rearrange(x, "... -> ...")])
def test_a_list_of_the_highest_rank_names_the_limit(call):
    for device in "cpu", "meta":
        with pytest.raises(ValueError, match=r"list of arrays of rank 64 .* limit on rank is 64"):
            call([torch.ones([1] * 64, device=device)] * 2)
