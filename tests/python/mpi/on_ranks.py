"""Checks that every rank runs, under mpirun: all that are named ``check_*``, or those given."""

import contextlib
import gc
import itertools
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
from mpi4py import MPI

from helpers import assert_same, random_array
from reaxis import mpi

comm = MPI.COMM_WORLD
LAST = comm.size - 1
IS_LAST = comm.rank == LAST
NEXT = (comm.rank + 1) % comm.size


@contextlib.contextmanager
def raises(kind, words, everywhere=False):
    message = None
    try:
        yield
    except kind as error:
        message = str(error)
    assert message is not None, f"no error about {words!r}"
    assert words in message, message
    if everywhere:
        assert set(comm.allgather(message)) == {message}


def check_gather_permute_split():
    shape = (7, 3, 11)
    dtypes = itertools.cycle(["u1", ">f4", "c16", "S3", "M8[s]", ml_dtypes.bfloat16, "i2,f8"])
    for source, target in itertools.product(range(3), range(-3, 0)):
        for axes, dtype in zip([None, (2, 0, 1), (1, -1, 0)], dtypes, strict=False):
            own = np.array_split(np.empty(shape), comm.size, source)[comm.rank].shape
            local = random_array(own, dtype, comm.rank)
            whole = np.concatenate(comm.allgather(local), source, dtype=local.dtype)
            expected = np.array_split(whole, comm.size, target)[comm.rank]
            result = mpi.redistribute(np.asfortranarray(local), comm, shape, source, target, axes)
            assert_same(result, expected if axes is None else expected.transpose(axes))


def check_counts_and_plans():
    whole = random_array((6, 10), "f4", 0)
    counts = np.zeros(comm.size, int)
    counts[LAST] = 6
    local = whole if IS_LAST else whole[:0]
    expected = whole.T[mpi.share(10, comm)]
    plan = mpi.plan(comm, whole.shape, 0, 1, (1, 0), dtype="float32", from_counts=counts)
    assert (plan.local_shape, plan.out_shape) == (local.shape, expected.shape)
    assert plan.info.bytes_kept + plan.info.bytes_received == expected.nbytes
    assert f"rank      {comm.rank} of {comm.size}" in str(plan)
    assert_same(plan(local), expected)
    out = np.empty(expected.shape, "f4")
    assert plan(local, out) is out
    assert_same(out, expected)
    with raises(ValueError, f"rank {LAST}: local has byte strides", everywhere=True):
        plan(local[::-1])
    with raises(TypeError, f"rank {LAST}: local has dtype >f4", everywhere=True):
        plan(local.view(">f4") if IS_LAST else local)

    other = mpi.plan(comm, whole.shape, 0, 1, dtype="float32", from_counts=counts)
    if comm.size > 1:
        with raises(ValueError, "ranks disagree about axes", everywhere=True):
            (other if IS_LAST else plan)(local)
        with raises(ValueError, "ranks disagree about the call", everywhere=True):
            plan(local) if IS_LAST else mpi.Window.allocate([1], "i1", comm)


class OnDevice:
    def __dlpack__(self, **options):
        raise AssertionError("device memory must not be touched")

    def __dlpack_device__(self):
        return (2, 0)


def check_one_ranks_fault_is_every_ranks_error():
    n = comm.size
    out = np.full((n, 1), 5, "f4")
    good = {"local": np.ones((1, n), "f4"), "shape": (n, n), "from_axis": 0, "to_axis": 1}
    faults = [
        (TypeError, "local must be a NumPy array", {"local": [[1.0]]}),
        (TypeError, "local has dtype object", {"local": np.empty((1, n), object)}),
        (ValueError, "local has shape", {"local": np.ones((2, n), "f4")}),
        (ValueError, "local is on cuda:0, but only host memory", {"local": OnDevice()}),
        (TypeError, "axes must be a sequence", {"axes": "\udc80"}),
        (ValueError, "axis 0 is repeated", {"axes": (0, 0)}),
        (TypeError, "from_axis must be an integer", {"from_axis": 0.0}),
        (ValueError, "to_counts adds up to 0", {"to_counts": [0] * n}),
        (ValueError, "to_counts has 0 entries", {"to_counts": []}),
        (ValueError, "out is read-only", {"out": np.broadcast_to(out, out.shape)}),
        (TypeError, "out has dtype >f4", {"out": out.view(">f4")}),
        (ValueError, "threads must be from", {"threads": 0}),
        (MemoryError, "Unable to allocate", {"shape": (1 << 55, n), "out": None}),
        (RuntimeError, "ZeroDivisionError", {"shape": (1 // i for i in [0])}),
    ]
    faults = [(kind, f"rank {LAST}: {words}", change) for kind, words, change in faults]
    if n > 1:
        swapped = {"local": good["local"].view(">f4"), "out": None}
        wider = {"local": np.ones((1, n + 1), "f4"), "shape": (n, n + 1), "out": None}
        faults += [
            (ValueError, f"dtype: rank 0 has float32, but rank {LAST} has >f4", swapped),
            (ValueError, "ranks disagree about shape", wider),
            (ValueError, "ranks disagree about axes", {"axes": (1, 0), "out": None}),
            (ValueError, "ranks disagree about to_axis", {"to_axis": 0, "out": None}),
        ]
    for kind, words, change in faults:
        with raises(kind, words, everywhere=True):
            mpi.redistribute(comm=comm, **(good | {"out": out} | (change if IS_LAST else {})))
    assert (out == 5).all()
    assert (mpi.redistribute(comm=comm, **good) == 1).all()
    with raises(TypeError, "comm must be an mpi4py communicator"):
        mpi.redistribute(comm=None, **good)
    with raises(ValueError, "COMM_NULL"):
        mpi.redistribute(comm=MPI.COMM_NULL, **good)


def check_remote_views_index_as_numpy_does():
    arrays = [random_array((4 + rank, 6, 5), "i2", rank) for rank in range(comm.size)]
    with mpi.Window(arrays[comm.rank].copy(), comm) as window:
        for index in [..., 1, np.s_[::-2, 1:4], np.s_[..., -1], np.s_[9:, :, ::3], (0, 1, 2)]:
            assert_same(mpi.get(window[NEXT][index].T), np.asarray(arrays[NEXT][index]).T)
        repeated = window.view(NEXT, (3, 5, 2), (0, 2, 0), offset=10)
        assert (mpi.get(repeated) == arrays[NEXT][0, 1, :, None]).all()
        with raises(IndexError, "out of range"):
            window[0][4]
        with raises(ValueError, "outside the window of rank 0, which has 240 bytes"):
            window.view(0, (121,))
        with raises(TypeError, "src has dtype >i2"):
            mpi.put(arrays[0].view(">i2"), window[0])
        with raises(TypeError, "dst must be a remote view"):
            mpi.put(arrays[0], arrays[0])
        with raises(TypeError, "add needs integers"):
            mpi.put(np.ones(2, bool), window.view(0, [2], dtype=bool), add=True)


def check_tile_functions():
    source = np.arange(20 * 33, dtype="f4").reshape(33, 20).T
    seen = []

    def double(tile, index):
        assert (tile == source[index]).all()
        assert tile.ctypes.data % 32 == tile.strides[0] % 32 == 0
        seen.append(tile)
        return tile * 2

    with mpi.Window.allocate((20, 70), "float32", comm) as window:
        view = window[NEXT][:, 1:67:2]
        mpi.put(source, view, on_tile=double, scratch_bytes=1024)
        assert sum(tile.size for tile in seen) == source.size
        assert max(tile.nbytes for tile in seen) <= 512
        assert_same(mpi.get(view, tile=(8, 8), on_tile=lambda tile, _: tile / 2), source)
        with raises(ZeroDivisionError, "zero"):
            mpi.get(view, tile=(2, 8), on_tile=lambda *_: 1 // 0)
        with raises(ValueError, "on_tile returned shape ()"):
            mpi.put(source, view, on_tile=lambda tile, _: tile.sum())
        window.barrier()
        local = window.local
    mpi.Window.allocate([0], "u1", comm).close()
    assert_same(local[:, 1:67:2], source * 2)
    assert not local[:, ::2].any()
    with raises(ValueError, "closed"):
        mpi.get(view)


def check_concurrent_adds():
    for dtype in ["u1", "i2", "u4", "f8", "c8", "f2", ml_dtypes.bfloat16]:
        with mpi.Window.allocate((3, 50), dtype, comm) as window:
            for peer in [*range(comm.size)] * 2:
                mpi.put(np.full((50, 3), comm.rank + 1, dtype), window[peer].T, add=True)
            window.barrier()
            assert (window.local == comm.size * (comm.size + 1)).all(), dtype


def check_events_keep_their_arrays():
    with mpi.Window.allocate((2, 100_000), "i4", comm) as window:
        events = [mpi.put_async(np.full(100_000, i + 1, "i4"), window[NEXT][i]) for i in (0, 1)]
        gc.collect()
        events[0].wait()
        assert events[0].test()
        del events
        out = np.zeros((2, 100_000), "i4")
        event = mpi.get_async(window[NEXT], out)
    event.wait()
    assert (out == [[1], [2]]).all()


def check_window_errors_reach_every_rank():
    with raises(MemoryError, f"rank {LAST}: cannot allocate", everywhere=True):
        mpi.Window.allocate([1 << 58 if IS_LAST else 1], "u1", comm)
    with raises(ValueError, f"rank {LAST}: array must be C-contiguous", everywhere=True):
        mpi.Window(np.zeros(4)[:: 2 if IS_LAST else 1], comm)
    if comm.size > 1:
        with raises(ValueError, "ranks disagree about dtype", everywhere=True):
            mpi.Window.allocate([1], "f4" if IS_LAST else "i4", comm)
    for wait in [lambda: None, lambda: mpi.redistribute(np.ones(1), comm, [comm.size], 0, 0)]:
        with raises(ValueError, "peer is -1"), mpi.Window.allocate([1], "i4", comm) as window:
            window[-1 if IS_LAST else 0]
            wait()


def in_a_thread(work):
    """Return what a function returns in a thread with the smallest stack that is promised."""
    threading.stack_size(64 << 10)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def small_stack():
    whole = random_array((1200, 1100))

    def work():
        local = whole[mpi.share(1200, comm)]
        with mpi.Window.allocate((1100, 1200), "f4", comm) as window:
            mpi.put(whole.T, window[NEXT])
            window.barrier()
            assert_same(mpi.get(window[NEXT].T), whole)
        return mpi.redistribute(local, comm, whole.shape, 0, 1, (1, 0))

    assert_same(in_a_thread(work), whole.T[mpi.share(1100, comm)])


def check_calls_at_the_same_time_need_their_thread_level():
    def from_another_thread(tile, index):
        in_a_thread(lambda: mpi.get(window[NEXT]))

    allowed = MPI.Query_thread() == MPI.THREAD_MULTIPLE
    outcome = contextlib.nullcontext() if allowed else raises(RuntimeError, "MPI_THREAD_SERIALIZED")
    with mpi.Window.allocate([1], "i4", comm) as window, outcome:
        mpi.get(window[NEXT], on_tile=from_another_thread)


def check_a_test_does_not_wait_for_the_peer():
    if comm.size == 1:
        return
    # Rank 1 stays outside MPI until rank 0 has tested, which it learns from a file.
    with tempfile.TemporaryDirectory() as own, mpi.Window.allocate([4], "i4", comm) as window:
        tested = Path(comm.bcast(own), "tested")
        window.barrier()
        if comm.rank == 0:
            while not tested.with_name("away").exists():
                time.sleep(0.001)
            event = mpi.put_async(np.arange(4, dtype="i4"), window[1])
            for _ in range(100):
                event.test()
            tested.touch()
            while not event.test():
                pass
        elif comm.rank == 1:
            tested.with_name("away").touch()
            while not tested.exists():
                time.sleep(0.001)
        window.barrier()
        assert window.local.tolist() == ([0, 1, 2, 3] if comm.rank == 1 else [0] * 4)


def memory_outlives_mpi():
    closed, left_open = (mpi.Window.allocate([1 << 20], "i4", comm) for _ in range(2))
    arrays = [closed.local, left_open.local]
    for window in (closed, left_open):
        mpi.put(np.ones(1 << 20, "i4"), window[NEXT])
        window.barrier()
    closed.close()
    MPI.Finalize()
    for array in arrays:
        array += 1
        assert array.sum() == 2 << 20


def pytorch_tensors():
    import torch

    whole = torch.arange(9 * 4 * 8).reshape(1, 9, 4, 8).bfloat16()
    local = whole[:, mpi.share(9, comm)]
    result = mpi.redistribute(local, comm, whole.shape, 1, 2, (0, 2, 1, 3))
    assert torch.equal(result, whole[:, :, mpi.share(4, comm)].transpose(1, 2))
    with raises(ValueError, f"rank {LAST}: local requires grad", everywhere=True):
        mpi.redistribute(local.clone().requires_grad_(IS_LAST), comm, whole.shape, 1, 2)
    with mpi.Window(torch.zeros(3), comm) as window:
        mpi.put(torch.ones(3), window[NEXT])
        window.barrier()
        assert window.local.tolist() == [1, 1, 1]


if __name__ == "__main__":
    checks = [check for name, check in dict(globals()).items() if name.startswith("check_")]
    for check in [globals()[name] for name in sys.argv[1:]] or [*checks, memory_outlives_mpi]:
        check()
    print("passed")
