"""Every operation under every tracer and transform of PyTorch gives what reaxis' kernels give."""

import itertools
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import distributed, func
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.distributed.tensor import DTensor, Shard, init_device_mesh
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.testing._internal.two_tensor import TwoTensor

import reaxis
from tracing.operations import ALL, DIFFERENTIABLE, DYNAMIC, sample, together

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*torch.jit.*:DeprecationWarning", "ignore::torch.jit.TracerWarning"
)

# Traces are made on one input and run on another, so that no constant can pass for a result.
EXAMPLE, X = torch.from_numpy(sample(seed=1)), torch.from_numpy(sample())


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def assert_agree(operations, results, expected):
    for name, result, wanted in zip(operations, results, expected, strict=True):
        assert (name, result.dtype, result.shape) == (name, wanted.dtype, wanted.shape)
        assert torch.equal(result, wanted), name


def only_pytorch(graph_module):
    assert "reaxis" not in graph_module.code
    return graph_module


def exported(function, strict=False, **options):
    program = torch.export.export(Module(function), (EXAMPLE,), strict=strict, **options)
    return only_pytorch(program.module())


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, **{"backend": "aot_eager", **options})


def under_vmap(function):
    return lambda x: [y[1] for y in torch.vmap(function, 2)(torch.stack([EXAMPLE, x], 2))]


TRACERS = {
    "compile": compiled,
    "export": exported,
    "jit.trace": lambda function: torch.jit.trace(function, EXAMPLE, check_trace=False),
    "make_fx": lambda function: only_pytorch(make_fx(function)(EXAMPLE)),
    "pre-dispatch": lambda function: make_fx(function, pre_dispatch=True)(EXAMPLE),
    "vmap": under_vmap,
    "functionalize": func.functionalize,
    "subclass": lambda function: lambda x: [y.b for y in function(TwoTensor(EXAMPLE, x))],
}


@pytest.mark.parametrize("tracer", TRACERS.values(), ids=TRACERS)
def test_tracers(tracer):
    x = X.clone()
    results = tracer(together(ALL))(x)
    x.zero_()  # no result is a view
    assert_agree(ALL, results, together(ALL)(X))
    assert all(result.is_contiguous() for result in results) or tracer is under_vmap


def test_one_graph_serves_every_batch():
    counter = CompileCounterWithBackend("aot_eager")
    function = together(DYNAMIC)
    batch = torch.export.Dim("batch", min=2, max=1 << 20)
    for traced in (
        compiled(lambda x: function(x), backend=counter),
        exported(function, dynamic_shapes=({0: batch},)),
        torch.jit.trace(function, EXAMPLE, check_trace=False),
    ):
        for size in 3, 7:
            x = torch.from_numpy(sample(size))
            torch._dynamo.mark_dynamic(x, 0)
            assert_agree(DYNAMIC, traced(x), function(x))
    assert counter.frame_count == 1


def test_every_extent_may_be_dynamic():
    def function(x, alpha):
        blocked = reaxis.convert(x, "ND", "FRACTAL_NZ")
        back = reaxis.convert(blocked, "FRACTAL_NZ", "ND", shape=x.shape)
        return blocked, reaxis.rearrange(back, "(h p) w -> p (w h)", p=4, pad=True, alpha=alpha)

    counter = CompileCounterWithBackend("aot_eager")
    traced = compiled(function, backend=counter, dynamic=True)
    for shape in (37, 21), (50, 19), (71, 43):
        x = torch.randn(shape)
        assert_agree("ab", traced(x, 0.5), function(x, 0.5))
    assert counter.frame_count == 1
    assert_agree("ab", traced(x, 4.0), function(x, 4.0))


def test_strict_export():
    layer = reaxis.torch.Rearrange("b c h w -> b (h w) c")
    assert torch.equal(exported(layer, strict=True)(X), layer(X))


@pytest.mark.parametrize("make", [lambda x: x.to("meta"), FakeTensorMode().from_tensor])
def test_tensors_without_values(make):
    x = make(X)
    with getattr(x, "fake_mode", torch.no_grad()):
        results = together(ALL)(x)
    for result, wanted in zip(results, together(ALL)(X), strict=True):
        assert (type(result), result.device) == (type(x), x.device)
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)


def linear_part(function, tangent):
    return [a - b for a, b in zip(function(tangent), function(0 * tangent), strict=True)]


def through_duals(function, x, tangent):
    with forward_ad.dual_level():
        results = function(forward_ad.make_dual(x, tangent))
        return [forward_ad.unpack_dual(result).tangent for result in results]


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr Node")
@pytest.mark.parametrize(
    "derive",
    [
        lambda function, x, tangent: func.jvp(function, (x,), (tangent,))[1],
        lambda function, x, tangent: func.linearize(function, x)[1](tangent),
        through_duals,
    ],
    ids=["jvp", "linearize", "duals"],
)
def test_forward_derivatives(derive):
    function = together(DIFFERENTIABLE)
    assert_agree(DIFFERENTIABLE, derive(function, EXAMPLE, X), linear_part(function, X))


@pytest.fixture(scope="module")
def weighed():
    """A few weighted sums of each result, and their Jacobians as the kernels alone give them."""
    generator = torch.Generator().manual_seed(0)
    shapes = [y.shape for y in together(DIFFERENTIABLE)(X)]
    weights = [torch.randint(-3, 4, shape, generator=generator) for shape in shapes]

    def sums(x):
        results = together(DIFFERENTIABLE)(x)
        return torch.stack([(y.float() * w).sum() for y, w in zip(results, weights, strict=True)])

    units = torch.eye(X.numel()).reshape(-1, *X.shape)
    jacobian = torch.stack([sums(unit) for unit in units], 1) - sums(0 * X)[:, None]
    return sums, jacobian.reshape(-1, *X.shape)


def by_backward(sums, **options):
    return lambda x: torch.autograd.functional.jacobian(sums, x, **options)


@pytest.mark.parametrize("transform", [func.jacrev, func.jacfwd, by_backward])
def test_jacobians(weighed, transform):
    sums, jacobian = weighed
    assert_agree(DIFFERENTIABLE, transform(sums)(X), jacobian)


@pytest.mark.parametrize("vectorize", [False, True])
def test_gradients_of_a_subclass(weighed, vectorize):
    sums, jacobian = weighed
    x = torch.cat([X, X])[:2].as_subclass(type("Subclass", (torch.Tensor,), {}))
    assert_agree(DIFFERENTIABLE, by_backward(sums, vectorize=vectorize)(x), jacobian)


def test_hessian(weighed):
    sums, jacobian = weighed
    rows = jacobian.flatten(1).double()
    hessian = func.hessian(lambda x: (sums(x) ** 2).sum() / 2)(X).reshape(X.numel(), -1)
    # Some results have 16 bits, and so have their gradients.
    torch.testing.assert_close(hessian.double(), rows.T @ rows, rtol=0, atol=0.01)


def test_compiled_gradients():
    few = {name: DIFFERENTIABLE[name] for name in ("list", "pack", "from blocks", "named channels")}
    gradients = []
    for function in together(few), compiled(together(few)):
        x = X.clone().requires_grad_()
        sum((y**2).sum() for y in function(x)).backward()
        gradients.append(x.grad)
    assert torch.equal(*gradients)


CASTS = [
    *(f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)),
    *("bool", "float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
    *("complex64", "complex128"),
]


def test_casts_round_and_saturate_as_the_kernels_do():
    numbers = [0, -0.0, 0.5, 1.5, 2.5, -2.5, 127.5, 255.5, -129, 464, 466, 4e4, 2.0**31, -3e9]
    special = torch.tensor([*numbers, 2.0**63, 1e30, np.inf, -np.inf, np.nan], dtype=torch.float64)
    for source, result in itertools.product(CASTS, CASTS):
        x, cast = reaxis.permute(special, dtype=source), partial(reaxis.permute, dtype=result)
        lowered, expected = func.functionalize(cast)(x), cast(x)
        assert lowered.dtype == expected.dtype
        assert str(lowered.tolist()) == str(expected.tolist()), (source, result)


@pytest.mark.parametrize("tracer", [compiled, func.functionalize])
def test_other_options(tracer):
    def function(x, out, scale):
        reaxis.permute(x, (0, 2, 1), out=out, beta=2, scale=scale, channel_axis=2)
        z = reaxis.permute(torch.complex(x, 2 * x), alpha=1j, conj=True)
        mixed, _ = reaxis.pack([x.half(), x], "a * b", dtype=torch.float64)
        return z, mixed, reaxis.permute(x.int()[..., :4], bits=4), reaxis.permute(x, device="cpu")

    x, scale = X[:, :, :, 0].repeat(4, 1, 1), torch.arange(6.0)
    outs = torch.ones(8, 4, 6), torch.ones(8, 4, 6)
    assert_agree("abcd", tracer(function)(x, outs[0], scale), function(x, outs[1], scale))
    assert torch.equal(*outs)


def test_a_compiled_function_sees_which_layout_or_plan_it_is_given():
    traced = compiled(lambda x, layout, plan: reaxis.convert(plan(x), "ND", layout))
    for c0, axes in (2, (0, 1, 3, 2)), (4, (0, 1, 3, 2)), (4, None):
        layout, plan = reaxis.Layout("NZ", c0), reaxis.plan(X.shape, axes, "float32")
        assert torch.equal(traced(X, layout, plan), reaxis.convert(plan(X), "ND", layout))


def test_what_compiled_code_makes_works_outside_it():
    def make(x):
        return x + 1, reaxis.Layout("nz", c0=8), reaxis.plan((2, 3), None, "int8")

    _, layout, plan = compiled(make)(X)
    assert layout == reaxis.Layout("FRACTAL_NZ", 8)
    assert plan.out_shape == plan(np.ones((2, 3), "int8")).shape == (3, 2)


def test_numpy_arrays_stay_what_they_are_in_compiled_code():
    torch.compiler.reset()
    x = np.arange(6).reshape(2, 3)
    result = torch.compile(lambda x: reaxis.permute(x) + 1, backend="eager")(x)
    assert type(result) is np.ndarray
    assert np.array_equal(result, x.T + 1)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: reaxis.permute(x, (0, 0, 1, 2)), ValueError, "axis 0 is repeated"),
        (lambda x: reaxis.rearrange(x, "a b c (d e) -> e d c b a", e=2), ValueError, "divisible"),
        (lambda x: reaxis.permute(x, stream=0), ValueError, "stream cannot be used where permute"),
        (lambda x: reaxis.permute(x, out=np.ones(3)), TypeError, "same library"),
        (lambda x: reaxis.permute(x, out=x[..., :1] + 1), ValueError, "out has shape"),
        (lambda x: reaxis.permute(x, scale=[1, 2], channel_axis=0), ValueError, "2 values"),
        (lambda x: reaxis.permute(x, out=x, beta=x.sum()), TypeError, "beta is a traced array"),
        (lambda x: reaxis.plan((2, 3), None, x.dtype)(x), ValueError, "the plan was made for"),
        (lambda x: reaxis.permute_inplace(x), TypeError, "permute_inplace .* cannot be traced"),
    ],
)
def test_mistakes_are_named_under_a_tracer(call, error, words):
    for tracer in make_fx, func.functionalize:
        with pytest.raises(error, match=words):
            tracer(call)(X.clone())


def test_what_cannot_be_traced_is_named():
    layer = reaxis.torch.Rearrange("a b -> b a")
    with pytest.raises(TypeError, match=r"torch\.jit\.script cannot"):
        torch.jit.script(layer)
    with pytest.raises(TypeError, match="symbolic_trace"):
        torch.fx.symbolic_trace(layer)


def test_a_tracer_sees_a_numpy_array_written_to_a_tensor():
    source = sample()[::-1]
    traced = make_fx(lambda out: reaxis.permute(source, (0, 1, 2, 3), out=out, beta=1))(X.clone())
    assert np.array_equal(traced(EXAMPLE.clone()), source + EXAMPLE.numpy())


def test_distributed_tensors():
    distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        whole = torch.arange(96.0).reshape(4, 6, 4)
        x = DTensor.from_local(whole[:2], init_device_mesh("cpu", (2,)), [Shard(0)])
        calls = [
            lambda x: reaxis.rearrange(x, "b (g c) d -> b d (c g)", g=2),
            lambda x: reaxis.permute(x, (0, 2, 1), scale=[1, 2, 3, 4], channel_axis=1),
        ]
        # The oldest PyTorch gathers a tensor in order to pad it.
        if torch.constant_pad_nd(x, (0, 1)).placements == x.placements:
            calls.append(lambda x: reaxis.convert(x, "ND", "FRACTAL_NZ"))
        for call in calls:
            y = call(x)
            assert y.placements == (Shard(0),)
            assert torch.equal(y.to_local(), call(whole)[:2])
    finally:
        distributed.destroy_process_group()


def test_the_default_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("CONDA_PREFIX", sys.prefix)  # which conda-forge's oldest build reads
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def function(x):
        return reaxis.rearrange(reaxis.permute(x), "... a b -> b (... a)") + 1

    assert torch.equal(compiled(function, backend="inductor")(X), function(X))
