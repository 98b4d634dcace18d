"""Streams, graphs, transfers and each array library: on a GPU if there is one."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import reaxis

pytestmark = pytest.mark.usefixtures("gpu")

PER_THREAD_STREAM = 2  # cudaStreamPerThread
COMPILE = torch.compile  # which the stand-in for a GPU replaces


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


def test_a_result_is_a_dense_tensor_beside_its_source():
    x = torch.randn(3, 4, 5)
    y = reaxis.permute(x.cuda(), (2, 0, 1))
    assert y.is_cuda
    assert y.is_contiguous()
    assert torch.equal(y.cpu(), x.permute(2, 0, 1))
    assert reaxis.permute(torch.empty((0, 3), device="cuda")).shape == (3, 0)


def test_lists_repeats_and_parts():
    def work(a, b):
        stacked = reaxis.repeat([a, b], "n (h p) w -> w (h 2) (n p)", p=4, pad=True)
        whole, shapes = reaxis.pack([a, b[:, :7]], "h *")
        reaxis.pack([b[10:], b[:10]], "* w", out=b)
        return stacked, whole, b, *reaxis.unpack(whole, shapes, "h *")

    x = torch.randn(2, 30, 68)
    on_gpu = work(*x.cuda())
    for actual, expected in zip(on_gpu, work(*x), strict=True):
        assert actual.is_cuda
        assert torch.equal(actual.cpu(), expected)


VERBS = {
    "contiguous": lambda a, b: reaxis.ascontiguousarray(a.T, "float16"),
    "fortran": lambda a, b: reaxis.asfortranarray(a),
    "concatenate": lambda a, b: reaxis.concatenate([a, b[:, 3:], a.half()], 1),
    "stack": lambda a, b: reaxis.stack([a, b, a], -1),
    "roll": lambda a, b: reaxis.roll(a, (7, -5), (0, 1)),
    "roll as one row": lambda a, b: reaxis.roll(a.T, 77),
    "roll onto itself": lambda a, b: reaxis.roll(a, 3, 1, out=a),
    "flip": lambda a, b: reaxis.flip(a),
    "truncate": lambda a, b: reaxis.flip(a * 50, 0, dtype="int16"),
    "zeros": lambda a, b: reaxis.pad(a, ((1, 2), (3, 0))),
    "a constant": lambda a, b: reaxis.pad(a, 2, constant_values=1.5, dtype="float16"),
    "constants": lambda a, b: reaxis.pad(a, 2, constant_values=((1, 2), (3, 4))),
    **{
        mode: lambda a, b, mode=mode: reaxis.pad(a, ((2, 70), (3, 1)), mode)
        for mode in ("edge", "reflect", "symmetric", "wrap")
    },
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("shape", [(30, 68), (401, 383)])
def test_verbs_give_what_they_do_on_the_cpu(verb, shape):
    x = torch.randn(2, *shape)
    actual, expected = VERBS[verb](*x.cuda()), VERBS[verb](*x)
    assert actual.is_cuda
    assert (actual.dtype, actual.stride()) == (expected.dtype, expected.stride())
    assert torch.equal(actual.cpu(), expected)


def whole_numbers(*shape):
    """Their sums of products are exact, in any order."""
    return torch.randint(-4, 5, shape).double()


@pytest.mark.parametrize("formula", ["iajb,kbcj->ikac", "zaib,bzcj->zjaic", "aibj,jkbi->ka"])
def test_contractions_and_their_gradients(formula):
    a, b = whole_numbers(12, 12, 12, 12), whole_numbers(12, 12, 12, 12)

    def work(einsum, *pair):
        pair = [x.requires_grad_() for x in pair]
        result = einsum(formula, *pair)
        return result.detach(), *torch.autograd.grad(result, pair, result.detach())

    on_gpu = work(reaxis.einsum, a.cuda(), b.cuda())
    for actual, expected in zip(on_gpu, work(torch.einsum, a, b), strict=True):
        assert actual.is_cuda
        assert torch.equal(actual.cpu(), expected)


def test_a_contraction_is_ordered_on_the_current_stream(cupy):
    a, b, axes = whole_numbers(40, 30, 20), whole_numbers(20, 25, 40), ((0, 2), (2, 0))
    expected = torch.tensordot(a, b, axes)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(reaxis.tensordot(a.cuda(), b.cuda(), axes).cpu(), expected)
    with cupy.cuda.Stream(non_blocking=True):
        pair = cupy.asarray(a.numpy()), cupy.asarray(b.numpy())
        assert np.array_equal(reaxis.tensordot(*pair, axes).get(), expected)


def test_first_calls_on_lengths_that_never_repeat():
    x = torch.randn(2, 150, 3, 16)
    on_gpu = x.cuda()
    # More than a thread keeps plans for.
    for length in range(150, 0, -1):
        y = reaxis.permute(on_gpu[:, :length], (0, 2, 3, 1))
        assert torch.equal(y.cpu(), x[:, :length].permute(0, 2, 3, 1))


def test_a_compiled_function_is_one_graph(real_gpu):
    def work(x):
        heads = reaxis.rearrange(x, "b s (n d) -> b n s d", n=4, alpha=2)
        return reaxis.roll(reaxis.pad(heads, 1, "wrap"), 1, 2)

    # The stand-in for a GPU has no compiler, so there only the tracing is checked.
    backend, put = ("inductor", torch.Tensor.cuda) if real_gpu else ("aot_eager", torch.clone)
    compiled = COMPILE(work, fullgraph=True, backend=backend)
    x = torch.randn(2, 9, 32)
    assert torch.equal(compiled(put(x)).cpu(), work(x.cuda()).cpu())


@pytest.mark.parametrize("stream", [None, PER_THREAD_STREAM])
def test_a_result_too_large_raises_pytorchs_own_error(stream):
    x = torch.ones((4, 3), device="cuda")
    with pytest.raises(torch.OutOfMemoryError):
        reaxis.repeat(x, "a b -> r b a", r=1 << 44, stream=stream)
    assert torch.equal(reaxis.permute(x).cpu(), torch.ones(3, 4))


def test_a_plan_runs_many_times():
    plan = reaxis.plan((30, 68), (1, 0), "float32", device="cuda")
    for alpha in 1, 2:
        x = torch.randn(30, 68)
        assert torch.equal(plan(x.cuda(), alpha=alpha).cpu(), alpha * x.T)


def test_a_tensor_can_be_transposed_onto_itself():
    x = torch.randn(400, 400)
    on_gpu = x.cuda()
    reaxis.permute(on_gpu, out=on_gpu)
    assert torch.equal(on_gpu.cpu(), x.T)


@pytest.mark.parametrize("named", [False, True])
def test_work_is_ordered_on_a_side_stream(named, real_gpu):
    side = torch.cuda.Stream()
    x = torch.zeros((4000, 4000) if real_gpu else (8, 8), device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for _ in range(200):
            x += 1
        y = None if named else reaxis.permute(x)
    y = reaxis.permute(x, stream=side) if named else y
    side.synchronize()
    assert bool((y == 200).all())


def test_a_graph_replays_a_permutation():
    x = torch.zeros((401, 383), device="cuda")
    out = reaxis.permute(x)
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        reaxis.permute(x, out=out)
        graph.capture_end()
    fresh = torch.randn(401, 383)
    x.copy_(fresh)
    graph.replay()
    assert torch.equal(out.cpu(), fresh.T)


FIRST_LAUNCHES_IN_A_CAPTURE = """
import torch, reaxis

x = torch.zeros((401, 383), device="cuda")
moved = torch.zeros((383, 401), device="cuda")
cast = torch.zeros((383, 401), dtype=torch.float16, device="cuda")
graph = torch.cuda.CUDAGraph()
torch.cuda.synchronize()
with torch.cuda.stream(torch.cuda.Stream()):
    graph.capture_begin()
    reaxis.permute(x, out=moved)
    reaxis.permute(x, out=cast, dtype="float16")
    graph.capture_end()
fresh = torch.randn(401, 383)
x.copy_(fresh)
graph.replay()
assert torch.equal(moved.cpu(), fresh.T)
assert torch.equal(cast.cpu(), fresh.T.half())
"""


def test_a_graph_captures_the_first_launch_of_a_process(real_gpu, tmp_path):
    # That launch starts reaxis' CUDA runtime and loads its kernel.
    script = tmp_path / "capture.py"
    script.write_text(FIRST_LAUNCHES_IN_A_CAPTURE)
    host = [] if real_gpu else [Path(__file__).parents[1] / "fake_gpu.py"]
    subprocess.run([sys.executable, *host, script], check=True, timeout=120)


@pytest.mark.parametrize("stream", [None, 1, PER_THREAD_STREAM])
def test_threads_that_have_not_used_cuda(stream, real_gpu):
    x = torch.randn(4, 401, 383)
    sources, results = x.cuda(), torch.zeros((4, 383, 401), device="cuda")
    pairs = list(zip(sources, results, strict=True))
    torch.cuda.synchronize()

    def work(pair):
        reaxis.permute(pair[0], out=pair[1], stream=stream)
        # A transfer waits for its stream, which in this thread alone may hold the first call.
        return reaxis.permute(pair[1], device="cpu", stream=stream)

    # The emulator is for one thread at a time.
    with ThreadPoolExecutor(4 if real_gpu else 1) as threads:
        assert torch.equal(torch.stack(list(threads.map(work, pairs))), x)


def test_a_new_result_on_the_per_thread_stream():
    x = torch.randn(401, 383)
    source = x.cuda()
    torch.cuda.synchronize()
    y = reaxis.permute(source, stream=PER_THREAD_STREAM)
    assert torch.equal(reaxis.permute(y, device="cpu", stream=PER_THREAD_STREAM), x)


def test_a_conjugated_view_is_read_in_its_streams_order(real_gpu):
    side = torch.cuda.Stream()
    x = torch.zeros((3000, 3000) if real_gpu else (8, 8), dtype=torch.complex64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for _ in range(200):
            x += 1j
    y = reaxis.permute(x.conj(), stream=side)
    side.synchronize()
    assert bool((y == -200j).all())


def test_a_measured_plan_gives_the_same_result():
    x = torch.randn(201, 183)
    plan = reaxis.plan(x.shape, (1, 0), x.dtype, device="cuda", effort="measure")
    assert torch.equal(plan(x.cuda()).cpu(), x.T)


def test_transfers_permute_and_cast(real_gpu):
    x = torch.randint(0, 256, (40, 700, 501, 3) if real_gpu else (4, 70, 51, 3), dtype=torch.uint8)
    y = reaxis.permute(x, (0, 3, 1, 2), device="cuda", dtype="float16", alpha=0.5)
    assert y.is_cuda
    assert torch.equal(y.cpu(), x.permute(0, 3, 1, 2).half() / 2)
    back = reaxis.permute(y, (0, 2, 3, 1), device="cpu", dtype="uint8", alpha=2)
    assert back.is_cpu
    assert torch.equal(back, x)


def test_gradients_flow():
    x = torch.randn(5, 7).cuda().requires_grad_()
    weights = torch.randn(7, 5)
    (gradient,) = torch.autograd.grad(reaxis.permute(x, alpha=2), x, weights.cuda())
    assert torch.equal(gradient.cpu(), 2 * weights.T)


def test_cupy_arrays(cupy):
    x = np.random.default_rng(1).integers(0, 256, (300, 200, 3), np.uint8)
    with cupy.cuda.Stream(non_blocking=True):
        y = reaxis.permute(cupy.asarray(x)[:, :, ::-1], (2, 0, 1))
        assert isinstance(y, cupy.ndarray)
        assert np.array_equal(y.get(), x[:, :, ::-1].transpose(2, 0, 1))
    side = torch.cuda.Stream()
    z = reaxis.permute(y, stream=side)
    side.synchronize()
    assert np.array_equal(z.get(), y.get().T)


def test_numpy_goes_to_cupy_and_back(cupy):
    x = np.arange(6000, dtype=np.int16).reshape(10, 20, 30)
    y = reaxis.permute(x, (1, 2, 0), device="cuda:0")
    assert isinstance(y, cupy.ndarray)
    back = reaxis.permute(y, (2, 0, 1), device="cpu")
    assert isinstance(back, np.ndarray)
    assert np.array_equal(back, x)


def test_bit_reversal_beyond_pytorchs_rank(real_gpu):
    rank = 26 if real_gpu else 14
    x = np.random.default_rng(1).integers(0, 256, (2,) * rank, np.uint8)
    flat = torch.from_numpy(x.reshape(-1)).cuda()
    y = reaxis.permute(flat.view(x.shape)).view(-1)
    order = np.zeros(1, np.int32)
    for _ in range(rank):
        order = np.concatenate([2 * order, 2 * order + 1])
    assert np.array_equal(y.cpu().numpy(), x.reshape(-1)[order])


@pytest.mark.parametrize(
    "shape", [(46341, 46341), (65535, 65535), (65540, 65538), (1108992, 4), (1048561, 4)]
)
def test_large_matrices(shape, real_gpu):
    # The emulator's own tests reach these sizes by running a few of the blocks.
    shape = shape if real_gpu else tuple(extent % 500 for extent in shape)
    x = torch.empty(shape, dtype=torch.uint8, device="cuda").random_()
    y = reaxis.permute(x)
    for start in range(0, shape[1], 8192):
        assert torch.equal(y[start : start + 8192], x[:, start : start + 8192].T)


def test_jax_arrays(real_gpu):
    jax = importlib.import_module("jax")
    if real_gpu and jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA back end")
    x = np.arange(400 * 384, dtype=np.float32).reshape(400, 384)
    source = jax.numpy.asarray(x) + 1
    first, second = reaxis.permute(source), reaxis.permute(source, alpha=2)
    assert first.device == source.device
    assert np.array_equal(first, x.T + 1)
    assert np.array_equal(second + 1, 2 * x.T + 3)
    assert np.array_equal(reaxis.permute(source, device="cpu"), x.T + 1)
