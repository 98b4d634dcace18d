import random
import runpy
import string
from pathlib import Path

import jax
import numpy as np
import opt_einsum
import pytest
import torch

import reaxis
from fake_gpu import fake_gpu


@pytest.fixture(autouse=True)
def _small_tensors_too(monkeypatch):
    monkeypatch.setattr("reaxis._api.contract._MIN_TENSOR_ELEMENTS", 0)


def strided(rng, shape, dtype):
    """Small whole numbers, so that sums are exact, in some order of axes and perhaps with gaps."""
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else range(len(shape))
    steps = [rng.choice([1, 2, -1]) if rng.random() < 0.1 else 1 for _ in shape]
    values = np.random.default_rng(rng.randrange(2**32))
    whole = values.integers(-3, 4, [shape[i] * abs(steps[i]) for i in order]).astype(dtype)
    if whole.dtype.kind == "c":
        whole += 1j * values.integers(-3, 4, whole.shape)
    return whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


def drawn(rng, terms, odd=0.0):
    """A formula, and the shapes of two operands, with about this many terms."""
    counts = [rng.randint(0, 3), rng.randint(0, 3), rng.randint(1, 3), rng.choice([0, 0, 1, 2])]
    letters = rng.sample(string.ascii_letters, sum(counts) + 1)
    rows, columns, summed, batch = ([letters.pop() for _ in range(count)] for count in counts)
    side = terms ** (1 / sum(counts))
    extent = {i: max(1, round(side * rng.uniform(0.5, 1.6))) for i in string.ascii_letters}
    if rng.random() < 0.5:  # a thin product
        extent.update((i, rng.randint(2, 5)) for i in rng.choice([rows, columns, summed]))
    a, b, result = rows + summed + batch, columns + summed + batch, rows + columns + batch
    if rng.random() < odd:
        a.append(rng.choice([*a, letters[0]]))  # a diagonal, or a sum of its own
    if rng.random() < odd / 3:
        extent[rng.choice(a)] = 0
    a, b, result = ("".join(rng.sample(term, len(term))) for term in (a, b, result))
    shapes = [extent[i] for i in a], [1 if rng.random() < odd / 3 else extent[i] for i in b]
    return f"{a},{b}->{result}", shapes


def assert_same(got, expected):
    assert (type(got), got.dtype, got.shape) == (type(expected), expected.dtype, expected.shape)
    assert got.flags.c_contiguous
    assert np.array_equal(got, expected)


def test_einsum_equals_numpys():
    rng = random.Random(1)
    types = ["f4", "f8", "c8", "c16", "i1", "i8", "?", ">f8", "g"]
    for _ in range(1500):
        formula, shapes = drawn(rng, rng.choice([10, 300, 5000]), odd=0.2)
        dtype = rng.choice(types)
        a, b = (strided(rng, s, dtype if rng.random() < 0.9 else rng.choice(types)) for s in shapes)
        if rng.random() < 0.1:
            formula = formula.partition("->")[0]
        assert_same(reaxis.einsum(formula, a, b), np.einsum(formula, a, b))


@pytest.mark.parametrize("threads", [1, 3])
def test_contractions_in_slabs_equal_numpys(threads):
    rng = random.Random(threads)
    for _ in range(40):
        formula, shapes = drawn(rng, rng.choice([1e6, 4e6]))
        if max(map(np.prod, shapes)) > 3e6:
            continue
        a, b = (strided(rng, shape, dtype) for dtype in [rng.choice("fdD")] for shape in shapes)
        expected = np.einsum(formula, a, b, optimize=True)
        assert np.array_equal(reaxis.einsum(formula, a, b, threads=threads), expected), formula
        x, y = (torch.from_numpy(array.copy("K")) for array in (a, b))
        assert np.array_equal(reaxis.einsum(formula, x, y, threads=threads), expected), formula


def test_tensordot_equals_numpys():
    rng = random.Random(2)
    for _ in range(300):
        count = rng.randint(0, 3)
        shapes = [[rng.randint(1, 4) for _ in range(count + rng.randint(0, 2))] for _ in "ab"]
        axes = [rng.sample(range(-len(shape), 0), count) for shape in shapes]
        for i, j in zip(*axes, strict=True):
            shapes[1][j] = shapes[0][i]
        a, b = (strided(rng, shape, "f8") for shape in shapes)
        assert_same(reaxis.tensordot(a, b, axes), np.tensordot(a, b, axes))
    a = strided(rng, (3, 3, 3), "f4")
    for axes in 0, 1, 2, 3, (0, 2), (np.int64(1), [0]), np.int8(1):
        assert_same(reaxis.tensordot(a, a, axes), np.tensordot(a, a, axes))
    tensor = torch.ones(2, 1)
    assert torch.equal(reaxis.tensordot(tensor, tensor, (1, 1)), torch.ones(2, 2))


@pytest.mark.parametrize(
    ("formula", "shapes"),
    [
        ("...ij, ...jk", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...j,j...->...i", [(2, 4, 5, 3), (3, 5)]),
        ("Ba,aA", [(2, 3), (3, 4)]),
        ("ij,ji", [(2, 3), (3, 2)]),
        ("ijk->kij", [(2, 3, 4)]),
        ("ij", [(2, 3)]),
        ("ii->i", [(3, 3)]),
        ("ii", [(3, 3)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("...a,ab,,b...c,cd,dd", [(7, 2), (2, 3), (), (3, 1, 4), (4, 5), (5, 5)]),
        ("pi,qj,ijkl,rk,sl->pqrs", [(2, 3), (4, 3), (3, 3, 3, 3), (5, 3), (2, 3)]),
    ],
)
def test_every_form_of_formula(formula, shapes):
    arrays = [strided(random.Random(i), shape, "f8") for i, shape in enumerate(shapes)]
    expected = np.einsum(formula, *arrays)
    got = reaxis.einsum(formula, *arrays)
    assert_same(got, expected)
    assert not np.shares_memory(got, arrays[0])
    tensors = [torch.from_numpy(array.copy()) for array in arrays]
    assert np.array_equal(reaxis.einsum(formula, *tensors), expected)
    assert np.array_equal(reaxis.einsum(formula, *map(jax.numpy.asarray, arrays)), expected)
    for contract in opt_einsum.contract, reaxis.einsum:
        options = {} if contract is reaxis.einsum else {"backend": "reaxis"}
        out = np.empty(expected.shape)
        assert np.array_equal(contract(formula, *arrays, **options), expected)
        assert contract(formula, *arrays, out=out, **options) is out
        assert np.array_equal(out, expected)


def test_other_arguments_of_numpys():
    a, b = np.arange(6).reshape(2, 3), np.arange(12.0).reshape(3, 4)
    assert_same(reaxis.einsum(a, [0, 30], b, [30, ...], [..., 0]), (a @ b).T)
    assert_same(reaxis.einsum("ij,jk", a.tolist(), b), a @ b)
    assert_same(reaxis.einsum("ij,jk->ki", a.astype(object), b), (a.astype(object) @ b).T)
    assert_same(reaxis.einsum("ij,jk", a, b, dtype="c16"), a @ b + 0j)
    path = ["einsum_path", (0, 2), (0, 1)]
    assert_same(reaxis.einsum("ij,jk,il->lk", a, b, a, optimize=path), a.T @ a @ b)
    unaligned = np.zeros(b.nbytes + 1, "u1")[1:].view("f8").reshape(b.shape)
    unaligned[...] = b
    assert_same(
        reaxis.einsum("ji,jk", unaligned, np.broadcast_to(2.0, (3, 2))), b.T @ np.full((3, 2), 2)
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda m, a: m.einsum("ij,jk", a, a),
        lambda m, a: m.einsum("ij,kj->iz", a, a),
        lambda m, a: m.einsum("ij,kj->ii", a, a),
        lambda m, a: m.einsum("ijk,kj", a, a),
        lambda m, a: m.einsum("ii,ki", a, a),
        lambda m, a: m.einsum("i.,kj", a, a),
        lambda m, a: m.einsum("...j,kj->k", a, a),
        lambda m, a: m.einsum("ij,kj", a),
        lambda m, a: m.einsum("ij,jk,kl", a, a, a),
        lambda m, a: m.einsum("ij,kj,k9", a, a, a),
        lambda m, a: m.einsum("ij,kj", a, a, out=np.empty((2, 2), "i4")),
        lambda m, a: m.einsum("ij,kj", a, a, out=np.empty((3, 2))),
        lambda m, a: m.einsum(a, [0, 52]),
        lambda m, a: m.einsum(),
        lambda m, a: m.tensordot(a, a, 1),
        lambda m, a: m.tensordot(a, a[:, :1], (1, 1)),
        lambda m, a: m.tensordot(a, a, ([0, 1], [0])),
        lambda m, a: m.tensordot(a, a, ([0, 0], [0, 0])),
        lambda m, a: m.tensordot(a, a, (2, 0)),
        lambda m, a: m.tensordot(a, a, 1.5),
    ],
)
def test_errors_are_numpys(call):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        call(np, np.ones((2, 3)))
    with pytest.raises(expected.type):
        call(reaxis, np.ones((2, 3)))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    "call",
    [
        lambda m, a, b: m.einsum("iaj,bja->bi", a, b),
        lambda m, a, b: m.einsum("iaj,bja->jbi", a.conj(), b),
        lambda m, a, b: m.einsum("iaj,bja->b", a, b),
        lambda m, a, b: m.einsum("iaj,bja->bi", a[:, :1], b),
        lambda m, a, b: m.einsum("iaj,bja,bkl->kil", a, b, b),
        lambda m, a, b: m.tensordot(a, b, ([2, 1], [1, 2])),
    ],
)
def test_gradients(call, dtype):
    a, b = (torch.randn(s, dtype=dtype, requires_grad=True) for s in [(2, 3, 4), (2, 4, 3)])
    torch.testing.assert_close(call(reaxis, a, b), call(torch, a, b))
    own = lambda a, b: call(reaxis, a, b)  # noqa: E731
    assert torch.autograd.gradcheck(own, (a, b), fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(own, (a, b), fast_mode=True)
    assert torch.autograd.gradcheck(own, (a, b.detach()), fast_mode=True)


def test_tracers_see_their_own_operations():
    def both(a, b):
        return reaxis.einsum("iaj,bja->bi", a, b) + reaxis.tensordot(b, a, ([1, 2], [2, 1]))

    a, b = torch.randn(2, 3, 4), torch.randn(5, 4, 3)
    expected = 2 * torch.einsum("iaj,bja->bi", a, b)
    compiled = torch.compile(both, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(a, b), expected)
    torch.testing.assert_close(torch.vmap(both)(a[None], b[None])[0], expected)
    np.testing.assert_allclose(jax.jit(both)(a.numpy(), b.numpy()), expected, atol=1e-4)
    with torch.autocast("cpu"):
        assert reaxis.einsum("iaj,bja->bi", a, b).dtype == torch.bfloat16
    with pytest.raises(RuntimeError):
        reaxis.einsum("iaj,bja->bi", a, b.double())


def test_on_a_gpu():
    rng = random.Random(3)
    with fake_gpu() as emulator:
        import cupy

        for _ in range(25):
            formula, shapes = drawn(rng, 2000)
            a, b = (strided(rng, shape, "f4").copy() for shape in shapes)
            expected = np.einsum(formula, a, b)
            got = reaxis.einsum(formula, torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda())
            assert got.is_cuda
            assert np.array_equal(got.cpu(), expected)
            assert np.array_equal(
                reaxis.einsum(formula, cupy.asarray(a), cupy.asarray(b)).get(), expected
            )
        assert emulator.counters.launches > 0


def test_the_example_simulates_alike_both_ways(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["state_vector.py", "10"])
    runpy.run_path(Path(__file__).parents[3] / "examples/contractions/state_vector.py")["main"]()
    assert "reaxis: 20 gates on 10 qubits" in capsys.readouterr().out
