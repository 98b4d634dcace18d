import random

import jax
import numpy as np
import pytest
import torch
from PIL import Image

import reaxis
from fake_gpu import fake_gpu
from helpers import Exporter, assert_same, random_array

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def drawn(rng, shape, dtype):
    """An array in any order of axes, perhaps with gaps or backwards."""
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.3 else range(len(shape))
    steps = [rng.choice([1, 1, 1, 1, 2, -1]) for _ in shape]
    whole = random_array([shape[i] * abs(steps[i]) for i in order], "u1", rng.randrange(99))
    view = whole.astype(dtype).transpose(np.argsort(order))
    return view[(*(slice(None, None, step) for step in steps), ...)]


def some_axes(rng, rank):
    axes = [axis - rng.choice([0, rank]) for axis in rng.sample(range(rank), rng.randint(0, rank))]
    return rng.choice([None, tuple(axes), axes[0] if axes else None])


def case(rng, dtypes, longest=5, least=0):
    """A function of a module and its arrays, and those arrays."""
    rank, dtype = rng.randint(1, 4), rng.choice(dtypes)
    shape = [rng.randint(least if rng.random() < 0.1 else 1, longest) for _ in range(rank)]
    x, verb = drawn(rng, shape, dtype), rng.choice(["flip", "roll", "pad", "pad", "join", "dense"])
    if verb == "flip":
        axes = some_axes(rng, rank)
        return lambda m, x, **options: m.flip(x, axes, **options), [x]
    if verb == "roll":
        axes = rng.choice([some_axes(rng, rank), (0, -1, 0)])
        shifts = [rng.randint(-9, 9) for _ in range(np.size(axes))]
        shift = rng.choice([shifts, rng.randint(-9, 9)]) if axes != () else 1
        axes = np.array(axes, int) if axes == () else axes
        return lambda m, x, **options: m.roll(x, shift, axes, **options), [x]
    if verb == "pad":
        # NumPy 1 loses the phase of a reflection that is wider than its axis.
        most = rng.choice([2, 12]) if np.__version__ >= "2.1" else max(min(shape) - 1, 0)
        pairs = [(rng.randint(0, most), rng.randint(0, most)) for _ in shape]
        widths = rng.choice([pairs, pairs, np.array(pairs), pairs[0], pairs[:1], pairs[0][0]])
        own = {"mode": rng.choice(MODES) if all(shape) else "constant"}
        if own["mode"] == "constant" and rng.random() < 0.7:
            values = [(2 * i + 1, 2 * i + 2) for i in range(rank)]
            own["constant_values"] = rng.choice([0, 7, 1.5, values, values[0]])
        return lambda m, x, **options: m.pad(x, widths, **own, **options), [x]
    if verb == "dense":
        name = rng.choice(["ascontiguousarray", "asfortranarray"])
        return lambda m, x, **options: getattr(m, name)(x, **options), [x]
    name, axis = rng.choice(["stack", "concatenate"]), rng.randrange(-rank, rank)
    arrays = [x]
    for _ in range(rng.randint(0, 3)):
        if name == "concatenate":
            shape[axis] = rng.randint(least, longest)
        arrays.append(drawn(rng, shape, dtype))
    axis = None if name == "concatenate" and rng.random() < 0.2 else axis
    return lambda m, *arrays, **options: getattr(m, name)(arrays, axis, **options), arrays


def test_each_equals_numpys():
    rng = random.Random(1)
    for _ in range(2500):
        call, arrays = case(rng, ["u1", "i2", "f4", ">f4", "f8", "c16", "?", "U3", "m8[s]"])
        try:
            expected = call(np, *arrays)
        except ValueError:  # 1.5 is no time
            with pytest.raises(ValueError):  # noqa: PT011
                call(reaxis, *arrays)
            continue
        got = call(reaxis, *arrays)
        assert_same(got, expected)
        assert (got is arrays[0]) == (expected is arrays[0])
        assert got.flags.c_contiguous or (got.flags.f_contiguous and expected.flags.f_contiguous)
        out = drawn(rng, expected.shape, expected.dtype)
        assert call(reaxis, *arrays, out=out) is out
        assert_same(out, expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_large_ones_equal_numpys(threads):
    rng = random.Random(threads)
    for _ in range(60):
        call, arrays = case(rng, ["u1", "f4"], longest=rng.choice([30, 60]), least=1)
        assert_same(call(reaxis, *arrays, threads=threads), call(np, *arrays))


def test_other_libraries_get_their_own_arrays():
    rng = random.Random(2)
    for i in range(200):
        call, arrays = case(rng, ["f4", "i4"])
        expected = call(np, *arrays)
        tensors = [torch.from_numpy(array.copy("K")) for array in arrays]
        assert_same(call(reaxis, *tensors).numpy(), expected)
        if i % 4 == 0:
            got = call(reaxis, *map(jax.numpy.asarray, arrays))
            assert isinstance(got, jax.Array)
            assert_same(np.asarray(got), expected)
            assert_same(call(reaxis, *(Exporter(array.copy()) for array in arrays)), expected)
    image = Image.fromarray(random_array((4, 5, 3), "u1"))
    assert_same(reaxis.pad(image, 1, constant_values=9), np.pad(image, 1, constant_values=9))
    assert_same(reaxis.stack([image, image], -1), np.stack([image, image], -1))


def test_on_a_gpu():
    rng = random.Random(3)
    with fake_gpu() as emulator:
        import cupy

        for _ in range(60):
            call, arrays = case(rng, ["f4", "u1"], least=1)
            expected = call(np, *arrays)
            got = call(reaxis, *(torch.from_numpy(array.copy("K")).cuda() for array in arrays))
            assert got.is_cuda
            assert_same(got.cpu().numpy(), expected)
            assert_same(call(reaxis, *map(cupy.asarray, arrays)).get(), expected)
        assert emulator.counters.launches > 0


def test_gradients_and_tracers():
    rng = random.Random(4)
    for i in range(60):
        call, arrays = case(rng, ["f8"], longest=3, least=1)
        expected = call(np, *arrays)
        tensors = [torch.from_numpy(array.copy("K")).requires_grad_() for array in arrays]

        def own(*arrays, call=call):
            return call(reaxis, *arrays)

        assert torch.autograd.gradcheck(own, tensors, fast_mode=True, check_forward_ad=True)
        assert_same(torch.vmap(own)(*(x.detach()[None] for x in tensors))[0].numpy(), expected)
        if i % 3 == 0:
            assert np.array_equal(jax.jit(own)(*arrays), expected)


def test_one_compiled_graph_serves_every_shape():
    def layer(x):
        y = reaxis.pad(x, [(0, 0), (1, -x.shape[1] % 4)], "reflect")
        y = reaxis.roll(reaxis.flip(y, 0), x.shape[0] // 2, 1)
        y = reaxis.pad(reaxis.concatenate([y, y.double()], 1), 1, constant_values=-1.0)
        return reaxis.ascontiguousarray(reaxis.asfortranarray(reaxis.stack([y, y], 1)))

    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True, dynamic=True)
    for shape in (3, 5), (6, 9):
        x = torch.randn(shape)
        assert torch.equal(compiled(x), layer(x))


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.concatenate([x, x.astype("u1"), x > 2]),
        lambda m, x: m.concatenate([x.astype("i8"), x.astype("u8")], 1),
        lambda m, x: m.concatenate([x.astype("U2"), x.astype("U4"), x]),
        lambda m, x: m.concatenate([x * 100], dtype="i1", casting="unsafe"),
        lambda m, x: m.concatenate([x, x], out=np.empty((4, 3), "f8")),
        lambda m, x: m.concatenate(x),
        lambda m, x: m.concatenate(([1, 2], (3.5,))),
        lambda m, x: m.stack([1, 2.5]),
        lambda m, x: m.stack([x, x], dtype="f8", axis=np.int8(2)),
        lambda m, x: m.ascontiguousarray(x.T, "i2"),
        lambda m, x: m.ascontiguousarray(x[0, 0]),
        lambda m, x: m.asfortranarray(x, dtype=int),
        lambda m, x: m.asfortranarray([[1, 2], [3, 4]]),
        lambda m, x: m.roll(range(5), (1, 2)),
        lambda m, x: m.roll(x, np.int64(-7), np.array([0, 1])),
        lambda m, x: m.roll(np.resize(x, (2,) * 18), 1, range(18)),
        lambda m, x: m.pad(np.resize(x, (2,) * 8), 1, "wrap"),
        lambda m, x: m.pad(x, [[1], [2]], constant_values=[[3], [4]]),
        lambda m, x: m.pad(x, (np.int8(2),), constant_values=-0.0),
        lambda m, x: m.pad(x[:0], [(0, 0), (1, 1)], "reflect"),
    ],
)
def test_other_arguments_of_numpys(call):
    x = np.arange(6, dtype="f4").reshape(2, 3) * np.float32(0.9)
    assert_same(call(reaxis, x), call(np, x))


@pytest.mark.parametrize("mode", MODES)
def test_out_may_hold_the_source(mode):
    whole = random_array((9, 10))
    expected = np.pad(whole[:5, :6], 2, mode)
    assert_same(reaxis.pad(whole[:5, :6], 2, mode, out=whole), expected)
    assert_same(reaxis.roll(whole, (2, 3), (0, 1), out=whole), np.roll(expected, (2, 3), (0, 1)))


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.concatenate([]),
        lambda m, x: m.concatenate([x, x.T]),
        lambda m, x: m.concatenate([x, x[0]]),
        lambda m, x: m.concatenate([x, x], 2),
        lambda m, x: m.concatenate([x, x], 1.0),
        lambda m, x: m.concatenate([1, 2]),
        lambda m, x: m.concatenate(iter([x, x])),
        lambda m, x: m.concatenate([x, x], dtype="i4"),
        lambda m, x: m.concatenate([x, x.astype("M8[s]")]),
        lambda m, x: m.concatenate([x, x], out=np.empty((4, 4))),
        lambda m, x: m.stack([]),
        lambda m, x: m.stack([x, x[:1]]),
        lambda m, x: m.stack([x, x], -4),
        lambda m, x: m.roll(x, 1, 2),
        lambda m, x: m.roll(x, (1, 2, 3), (0, 1)),
        lambda m, x: m.flip(x, -3),
        lambda m, x: m.flip(x, (0, -2)),
        lambda m, x: m.flip(x, 0.5),
        lambda m, x: m.pad(x, -1),
        lambda m, x: m.pad(x, 1.5),
        lambda m, x: m.pad(x, [(1, 1)] * 3),
        lambda m, x: m.pad(x, (1, 2, 3)),
        lambda m, x: m.pad(x, 1, "mirror"),
        lambda m, x: m.pad(x, 1, "edge", constant_values=1),
        lambda m, x: m.pad(x, 1, constant_values=(1, 2, 3)),
        lambda m, x: m.pad(x.astype(int), 1, constant_values=np.nan),
        lambda m, x: m.pad(x[:0], 1, "wrap"),
    ],
)
def test_errors_are_numpys(call):
    with pytest.raises((ValueError, TypeError)) as expected:
        call(np, np.ones((2, 3)))
    with pytest.raises(expected.type):
        call(reaxis, np.ones((2, 3)))
