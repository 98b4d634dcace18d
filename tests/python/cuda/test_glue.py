"""What reaches the runtime, as the emulator sees it."""

import ctypes
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import reaxis
import reaxis.cuda
from fake_gpu import Stream, module_replaced
from reaxis._backends import jax as jax_arrays

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class CudaProducer:
    """Offers host memory through DLPack as that of a GPU."""

    def __init__(self, host, index=0):
        self.host, self.index, self.streams = host, index, []

    def __dlpack_device__(self):
        return 2, self.index

    def __dlpack__(self, stream):
        self.streams.append(stream)
        capsule = self.host.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        device = (ctypes.c_int32 * 2).from_address(tensor + ctypes.sizeof(ctypes.c_void_p))
        device[:] = self.__dlpack_device__()
        return capsule


def test_a_call_with_out_only_launches(emulator):
    x, out = torch.zeros((3, 4), device="cuda"), torch.zeros((4, 3), device="cuda")
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        reaxis.permute(x, out=out)
    assert emulator.last_stream == side.cuda_stream
    assert (emulator.counters.launches, emulator.synchronizations, emulator.allocations) == (
        1,
        0,
        0,
    )


def test_a_tensor_takes_the_short_path(emulator):
    x, out = torch.randn(3, 4).cuda(), torch.zeros((4, 3), device="cuda")
    side = torch.cuda.Stream()

    def work():
        reaxis.permute(x, out=out)
        return reaxis.permute(x, dtype=torch.float64), reaxis.stack([x, x], 1), reaxis.flip(x, 1)

    work()
    files = set()
    with torch.cuda.stream(side):
        sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
        try:
            results = work()
        finally:
            sys.setprofile(None)
    assert not [file for file in files if file.startswith(reaxis.__path__[0])]
    assert {result.allocated_on for result in results} == {emulator.last_stream} == {side.ptr}
    assert torch.equal(results[0].cpu(), x.cpu().T.double())
    assert out._version == 2


def test_a_list_lies_on_one_device(emulator):
    x = torch.zeros(2, 3)
    for both in [x, x.cuda()], [x.cuda(), x]:
        for join in reaxis.stack, reaxis.concatenate:
            with pytest.raises(ValueError, match=r"cpu.*cuda:0|cuda:0.*cpu"):
                join(both)


@pytest.mark.parametrize("handle", [0, 0x7F0012345670])
@pytest.mark.parametrize(
    "spell", [int, Stream, lambda handle: SimpleNamespace(__cuda_stream__=lambda: (0, handle))]
)
def test_a_result_is_allocated_for_the_stream_that_fills_it(emulator, handle, spell):
    import cupy

    with torch.cuda.stream(Stream()), Stream():
        for x in torch.from_numpy(X).cuda(), cupy.asarray(X):
            assert reaxis.permute(x, stream=spell(handle)).allocated_on == handle
            assert emulator.last_stream == handle


@pytest.mark.parametrize("lazily", [torch.conj, torch._neg_view])
def test_a_lazy_tensor_is_resolved_on_the_stream_that_reads_it(emulator, monkeypatch, lazily):
    resolved_on = set()

    def watched(resolve):
        def run(tensor):
            resolved_on.add(torch.cuda.current_stream().cuda_stream)
            return resolve(tensor)

        return run

    for name in "resolve_conj", "resolve_neg":
        monkeypatch.setattr(torch.Tensor, name, watched(getattr(torch.Tensor, name)))
    x = torch.randn(3, 4, dtype=torch.complex64)
    y = reaxis.permute(lazily(x.cuda()), stream=0x770)
    assert resolved_on == {emulator.last_stream} == {0x770}
    assert torch.equal(y.cpu(), lazily(x).T)


def test_only_a_measured_plan_waits_for_the_gpu(emulator):
    x = torch.randn(200, 180)
    for _ in range(3):
        reaxis.permute(x.cuda())
    reaxis.plan(x.shape, (1, 0), x.dtype, device="cuda")
    assert emulator.synchronizations == 0
    plan = reaxis.plan(x.shape, (1, 0), x.dtype, device="cuda", effort="measure")
    waits = emulator.synchronizations
    assert waits > 0
    assert torch.equal(plan(x.cuda()).cpu(), x.T)
    assert emulator.synchronizations == waits


def test_bad_streams_are_refused():
    with pytest.raises(TypeError, match="stream must be a CUDA stream"):
        reaxis.permute(X, stream="default")
    with pytest.raises(ValueError, match="stream is -1"):
        reaxis.permute(X, stream=-1)


def test_a_dlpack_producer_is_told_the_stream(emulator):
    x, out = CudaProducer(X, 1), CudaProducer(np.empty((4, 3), np.float32), 1)
    reaxis.permute(x, out=out)
    reaxis.permute(x, out=out, stream=77)
    assert x.streams == out.streams == [1, 77]
    assert (emulator.last_device, emulator.synchronizations) == (1, 0)
    assert np.array_equal(out.host, X.T)


def test_a_dlpack_producer_outlives_the_work_on_its_new_result(emulator):
    assert np.array_equal(reaxis.permute(CudaProducer(X)).get(), X.T)
    assert emulator.synchronizations == 1


def test_pytorch_holds_gpu_results_without_cupy(emulator):
    with module_replaced("cupy", None):
        y = reaxis.permute(X, device="cuda:0")
        assert y.is_cuda
        assert np.array_equal(y.cpu(), X.T)
        with module_replaced("torch", None), pytest.raises(ValueError, match="CuPy or PyTorch"):
            reaxis.permute(X, device="cuda:0")


def test_jax_gets_a_finished_array_from_its_own_pool(emulator, monkeypatch):
    class Gpu:
        platform = "gpu"
        client = SimpleNamespace(platform_version="cuda 13000")

        def __init__(self, index):
            self.local_hardware_id = index

    class JaxArray(CudaProducer):
        def __init__(self, host, device, committed=False):
            super().__init__(host, device.local_hardware_id)
            self.sharding = SimpleNamespace(device_set={device})
            self.dtype, self.committed = host.dtype, committed

    gpus, default = [Gpu(0), Gpu(1)], []
    jax = SimpleNamespace(
        Array=JaxArray,
        core=SimpleNamespace(Tracer=()),
        default_device=lambda device: nullcontext(default.append(device)),
        device_put=lambda array, device: JaxArray(array.host, device, committed=True),
        dtypes=SimpleNamespace(canonicalize_dtype=np.dtype),
        ensure_compile_time_eval=nullcontext,
        local_devices=lambda backend: gpus if backend == "cuda" else ["host"],
        numpy=SimpleNamespace(
            zeros=lambda shape, dtype: JaxArray(np.zeros(shape, dtype), default.pop())
        ),
    )
    monkeypatch.setattr(jax_arrays, "_adopter", lambda: lambda *arguments: arguments)
    with module_replaced("jax", jax):
        y = reaxis.permute(JaxArray(X, gpus[1]))
        assert (type(y), y.index, y.streams, emulator.synchronizations) == (JaxArray, 1, [1], 1)
        assert np.array_equal(y.host, X.T)
        assert not y.committed
        assert reaxis.permute(JaxArray(X, gpus[1], committed=True)).committed
        on_host, device, is_committed = reaxis.permute(y, device="cpu")
        assert (device, is_committed) == ("host", True)
        assert np.array_equal(on_host, X)
        with pytest.raises(ValueError, match="JAX cannot use cuda:5"):
            reaxis.permute(y, device="cuda:5")


def test_arrays_on_different_gpus_are_refused(emulator):
    out = CudaProducer(np.zeros((4, 3), np.float32), 1)
    with pytest.raises(ValueError, match="cuda:0 and the destination on cuda:1"):
        reaxis.permute(CudaProducer(X), out=out)
    assert not out.host.any()


def test_4_bit_elements_are_refused(emulator):
    with pytest.raises(ValueError, match="not on the GPU yet"):
        reaxis.permute(torch.zeros((2, 1), dtype=torch.uint8, device="cuda"), bits=4)


def test_planning_needs_no_gpu():
    plan = reaxis.plan((11008, 4096), (1, 0), "float16", device="cuda:3")
    assert plan.strategy == "tiles"
    assert "cuda:3" in str(plan)


@pytest.mark.skipif(reaxis.cuda.device_count() > 0, reason="this machine has a GPU")
def test_running_says_what_is_missing():
    built = reaxis.cuda.is_built()
    error, words = (RuntimeError, "find a GPU") if built else (ValueError, "no CUDA support")
    assert words in reaxis.cuda.why_unusable()
    with pytest.raises(error, match=words):
        reaxis.plan((400, 400), (1, 0), "float32", device="cuda", effort="measure")
    with pytest.raises(error, match=words):
        reaxis.permute(CudaProducer(X), out=CudaProducer(np.empty((4, 3), np.float32)))
    with pytest.raises(ValueError, match="PyTorch cannot use cuda:0"):
        reaxis.permute(torch.zeros(2, 3), device="cuda:0")
