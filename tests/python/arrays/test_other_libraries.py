import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import reaxis
from helpers import Exporter, needs_dlpack_1, run_python

AXES = (2, 0, 1)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "float16", "bfloat16", "float8_e4m3fn", "int64", "complex128"]
)
def test_torch_dtypes(name):
    x = (torch.arange(5 * 33 * 20) % 7).reshape(5, 33, 20).to(getattr(torch, name))[1:, ::2]
    result = reaxis.permute(x, AXES)
    assert result.dtype == x.dtype
    assert result.is_contiguous()
    assert torch.equal(result.view(torch.uint8), x.permute(AXES).contiguous().view(torch.uint8))


def test_lazily_conjugated_tensors_give_their_values():
    x = torch.randn(2, 3, 4, dtype=torch.complex64).conj()
    assert torch.equal(reaxis.permute(x, AXES), x.permute(AXES))
    assert torch.equal(reaxis.permute(x.imag, AXES), x.imag.permute(AXES))
    with pytest.raises(ValueError, match="lazily conjugated"):
        reaxis.permute(x, (0, 1, 2), out=torch.empty_like(x).conj())


def test_out_may_come_from_another_library():
    x = torch.randn(2, 3, 4).bfloat16()
    out = np.zeros((4, 2, 3), ml_dtypes.bfloat16)
    assert reaxis.permute(x, AXES, out=out) is out
    back = torch.zeros_like(x)
    reaxis.permute(out, (1, 2, 0), out=back)
    assert torch.equal(back, x)


def test_gradients_of_every_order_and_mode():
    x = torch.randn(2, 3, 4, dtype=torch.float64, requires_grad=True)
    for function in (lambda t: reaxis.permute(t, AXES), reaxis.plan(x.shape, AXES, x.dtype)):
        assert torch.autograd.gradcheck(function, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda t: reaxis.permute(t, AXES) ** 2, x)
    with forward_ad.dual_level():
        dual = reaxis.permute(forward_ad.make_dual(x.detach(), 2 * x.detach()), AXES)
        assert torch.equal(forward_ad.unpack_dual(dual).tangent, 2 * x.permute(AXES))


def test_a_gradient_is_never_dropped_or_spoiled():
    x = torch.randn(3, 3, requires_grad=True)
    with pytest.raises(ValueError, match="requires grad"):
        reaxis.permute(x, out=torch.empty(3, 3))
    saved = torch.ones(3, 3)
    loss = (x * saved).sum()
    reaxis.permute(torch.zeros(3, 3), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.no_grad():
        assert not reaxis.permute(x).requires_grad


def test_a_refused_call_leaves_saved_tensors_usable():
    x = torch.ones(3, 3, requires_grad=True)
    saved = torch.full((3, 3), 2.0)
    loss = (x * saved).sum()
    with pytest.raises(ValueError, match="out has shape"):
        reaxis.permute(torch.zeros(3, 4), out=saved)
    loss.backward()
    assert torch.equal(x.grad, saved)


def test_gradients_that_arrive_sparse_or_without_memory():
    x = torch.ones(2, 3, requires_grad=True)
    reaxis.permute(x).sgn().sum().backward()
    assert not x.grad.any()
    rows = torch.nn.functional.embedding(torch.tensor([1]), reaxis.permute(x), sparse=True)
    rows.sum().backward()
    assert x.grad.tolist() == [[0, 1, 0], [0, 1, 0]]
    for _ in range(2):
        table = reaxis.rearrange(x, "a b -> (a 1) b")
        torch.nn.functional.embedding(torch.tensor([1]), table, sparse=True).sum().backward()
    assert x.grad.tolist() == [[0, 1, 0], [2, 3, 2]]
    for _ in range(2):
        cube = reaxis.rearrange(x, "a b -> b a 1")
        cube.gather(0, torch.zeros(1, 2, 1, dtype=torch.long), sparse_grad=True).sum().backward()
    assert x.grad.tolist() == [[2, 1, 0], [4, 3, 2]]
    cube = torch.ones(2, 3, 1, requires_grad=True)
    first = torch.zeros(1, 1, 2, dtype=torch.long)
    reaxis.permute(cube).gather(1, first, sparse_grad=True).sum().backward()
    assert cube.grad.to_dense().squeeze().tolist() == [[1, 0, 0], [1, 0, 0]]


def test_tensors_without_plain_memory_are_refused():
    with pytest.raises(TypeError, match="sparse"):
        reaxis.permute(torch.eye(3).to_sparse())
    with pytest.raises(ValueError, match="meta"):
        reaxis.permute_inplace(torch.empty(3, 3, device="meta"))
    with pytest.raises(ValueError, match="out overlaps itself"):
        reaxis.permute(torch.eye(3), out=torch.empty(3).expand(3, 3))


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.int8, jnp.bool_])
def test_jax_arrays_give_jax_arrays(dtype):
    x = (jnp.arange(24) % 3).reshape(2, 3, 4).astype(dtype)
    result = reaxis.permute(x, AXES)
    assert isinstance(result, jax.Array)
    assert result.dtype == dtype
    assert (result == x.transpose(AXES)).all()


def test_jax_arrays_are_not_written():
    x = jnp.zeros((2, 2))
    with pytest.raises(TypeError, match="immutable"):
        reaxis.permute(np.ones((2, 2), np.float32), out=x)


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_any_dlpack_producer(exporter):
    x = np.arange(48, dtype=np.int16).reshape(2, 3, 8)[:, ::-1, ::2]
    result = reaxis.permute(exporter(x), AXES)
    assert isinstance(result, np.ndarray)
    assert np.array_equal(result, x.transpose(AXES))
    out = exporter(np.zeros((4, 2, 3), np.int16))
    assert reaxis.permute(x, AXES, out=out) is out
    assert np.array_equal(out.array, result)


@needs_dlpack_1
def test_a_read_only_dlpack_tensor_is_only_read():
    x = np.arange(4.0).reshape(2, 2)
    x.flags.writeable = False
    assert reaxis.permute(Exporter(x)).tolist() == [[0, 2], [1, 3]]
    with pytest.raises(ValueError, match="out is read-only"):
        reaxis.permute(np.zeros((2, 2)), out=Exporter(x))


def test_a_jax_result_is_committed_only_if_its_source_is():
    program = """
import jax, numpy as np, reaxis
from reaxis._backends import jax as jax_arrays
first, second = jax.devices()
w = jax.numpy.arange(8.0).reshape(4, 2)
mesh = jax.sharding.Mesh([first, second], "i")
rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("i"))
sharded = jax.device_put(w, rows)
for _ in "quick", "public":
    for result in reaxis.permute(w), reaxis.unpack(w.T, [[-1]], "a *")[0]:
        assert np.array_equal(sharded @ result, sharded @ w.T)
    assert np.array_equal(jax.jit(lambda x: x @ reaxis.permute(w))(sharded), sharded @ w.T)
    pinned = reaxis.permute(jax.device_put(w, second))
    assert pinned.committed and pinned.device == second
    jax_arrays._adopter = lambda: jax_arrays._put
"""
    done = run_python(program, XLA_FLAGS="--xla_force_host_platform_device_count=2")
    assert done.returncode == 0, done.stderr


def test_pytorch_without_its_private_names():
    program = """
import torch, reaxis
from reaxis._backends import torch_private
torch_private._find = lambda path: None
x = torch.arange(6.0).reshape(2, 3).requires_grad_()
for _ in range(2):
    reaxis.rearrange(x, "a b -> (b a)")[1].backward()
    assert torch.equal(reaxis.permute_inplace(x.detach().clone()), x.T)
    assert torch.equal(torch.vmap(reaxis.permute)(x[None])[0], x.T)
assert x.grad.tolist() == [[0, 0, 0], [2, 0, 0]]
"""
    done = run_python(program)
    assert done.returncode == 0, done.stderr


def test_no_interrupt_is_swallowed():
    program = """
import signal, numpy as np, torch, torch.utils.data, reaxis
x, tracked = torch.ones(3, 4), torch.ones(3, 4, requires_grad=True)
large, out = np.ones((100, 100), "f4"), torch.ones(4, 3)
calls = [
    lambda: reaxis.permute(large),
    lambda: reaxis.permute(x, out=out),
    lambda: reaxis.rearrange([x, x], "n a b -> b a n"),
    lambda: reaxis.permute(tracked),
]
fired = []
def interrupt(*_):
    fired.append(True)
    raise KeyboardInterrupt
signal.signal(signal.SIGALRM, interrupt)
for call in calls:
    call()
    for attempt in range(60):
        fired.clear()
        try:
            signal.setitimer(signal.ITIMER_REAL, 3e-4)
            while not fired:
                call()
        except KeyboardInterrupt:
            continue
        raise SystemExit("an interrupt was lost")
"""
    done = run_python(program)
    assert done.returncode == 0, done.stderr
