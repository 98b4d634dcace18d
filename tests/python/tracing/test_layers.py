"""reaxis.torch, and what else a PyTorch program expects: pickling, the profiler, workers."""

import collections
import copy
import os
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, default_collate

import reaxis
from helpers import assert_same, random_array, run_python
from reaxis.torch import Collate, Rearrange, ToTensor
from reaxis.torch._shared_batches import shared_batch

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def normalized(pixels, mean=0.0, std=1.0, largest=255):
    return torch.from_numpy(((np.atleast_3d(pixels) / largest - mean) / std).transpose(2, 0, 1))


def assert_close(actual, expected):
    assert actual.is_contiguous()
    torch.testing.assert_close(actual, expected.float())


def photo(seed=0, shape=(5, 7, 3)):
    return Image.fromarray(random_array(shape, "uint8", seed))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies(clone):
    x = torch.randn(2, 6, 4)
    layer = clone(torch.nn.Sequential(Rearrange("b (g c) d -> b d c g", g=2, dtype=torch.half)))
    assert torch.equal(layer(x), x.reshape(2, 2, 3, 4).permute(0, 3, 2, 1).half())
    assert "'b (g c) d -> b d c g', g=2" in repr(layer)
    options = {"strides": (192, 32, 4), "out_strides": (96, 16, 8), "threads": 1}
    plan = reaxis.plan(x.shape, None, x.dtype, out_dtype=np.float64, **options)
    assert str(clone(plan)) == str(plan)
    assert clone(reaxis.Layout("NZ", 8)) == reaxis.Layout("NZ", 8)
    assert_close(clone(Collate(MEAN, STD))([photo()])[0], normalized(photo(), MEAN, STD))


def test_a_malformed_pattern_is_refused_when_the_layer_is_made():
    with pytest.raises(ValueError, match="only on the left"):
        Rearrange("a b -> a")


def test_calls_show_in_the_profiler():
    x, tracked = torch.ones(2, 3), torch.ones(2, 3, requires_grad=True)
    for _ in range(2):
        reaxis.permute(x)
    with torch.profiler.profile() as profile:
        reaxis.permute(x)
        reaxis.rearrange(tracked, "a b -> b a").sum().backward()
    names = {event.name for event in profile.events()}
    assert {"reaxis::permute", "reaxis::rearrange", "reaxis::rearrange_backward"} <= names


def test_tracked_tensors_of_every_size_and_order():
    for shape in (2, 3, 4), (1, 3, 1), (40, 30, 20):
        for axes in (2, 0, 1), (0, 1, 2), (-1, 1, 0):
            x = torch.nn.Parameter(torch.randn(shape))
            y = reaxis.permute(x, axes)
            assert y.is_contiguous()
            assert y.data_ptr() != x.data_ptr()
            y.backward(y.detach())
            assert torch.equal(y, x.permute(axes))
            assert torch.equal(x.grad, x)
            with torch.no_grad():
                assert not reaxis.permute(x, axes).requires_grad
    plan = reaxis.plan((3, 3), None, "float32")
    x = torch.ones(3, 3, requires_grad=True)
    plan(x)
    with pytest.raises(ValueError, match="byte strides"):
        plan(x.T)


@pytest.mark.parametrize(
    ("pixels", "largest"),
    [
        (random_array((5, 7), "uint8"), 255),
        (random_array((5, 7, 3), "uint8"), 255),
        (random_array((5, 7, 4), "uint8"), 255),
        (random_array((5, 7), "<u2"), 65535),
        (random_array((5, 7), ">u2"), 65535),
        (random_array((5, 7), "uint8") > 99, 1),
        (random_array((5, 7), "uint8").astype("f4"), 1),
    ],
    ids=["L", "RGB", "RGBA", "I;16", "I;16B", "1", "F"],
)
def test_images_of_each_mode(pixels, largest):
    image = Image.fromarray(pixels)
    for given in image, pixels:
        assert_close(ToTensor(0.5, 0.25)(given), normalized(pixels, 0.5, 0.25, largest))
    assert np.array_equal(reaxis.permute(image), pixels.T)
    assert np.array_equal(reaxis.rearrange([image, image], "n ... -> ... n")[..., 1], pixels)


@pytest.mark.parametrize(
    ("shape", "given", "channels"),
    [
        ((5, 7, 3), torch.from_numpy, None),
        ((5, 7, 3), lambda x: torch.from_numpy(x.transpose(2, 0, 1).copy()), None),
        ((5, 7, 1), lambda x: torch.from_numpy(x).permute(2, 0, 1), None),
        ((2, 4, 3), torch.from_numpy, "last"),
        ((5, 7, 9), lambda x: torch.from_numpy(x).permute(2, 0, 1), "first"),
        ((5, 7, 3), lambda x: x.transpose(2, 0, 1).copy(), "first"),
        ((3, 7, 9), np.asarray, None),
        ((5, 7, 3), Image.fromarray, "first"),
    ],
)
def test_channels_at_either_end(shape, given, channels):
    pixels = random_array(shape, "uint8")
    mean = np.linspace(0, 1, shape[2])
    expected = normalized(pixels, mean)
    assert_close(ToTensor(mean, channels=channels)(given(pixels)), expected)
    assert_close(Collate(mean, channels=channels)([given(pixels)] * 2)[1], expected)


def test_buffers_are_arrays():
    data = bytes(range(6))
    expected = np.arange(6, dtype="u1").reshape(2, 3).T
    assert_same(reaxis.rearrange(data, "(a b) -> b a", a=2), expected)
    out = memoryview(bytearray(6)).cast("B", (3, 2))
    assert reaxis.permute(memoryview(data).cast("B", (2, 3)), out=out) is out
    assert out.tolist() == expected.tolist()
    assert reaxis.pack([data, bytearray(2)], "*")[1] == [(6,), (2,)]
    for read_only in data, photo(shape=(6, 1)):
        with pytest.raises(ValueError, match="out is read-only"):
            reaxis.permute(np.ones(6, "u1"), out=read_only)


Sample = collections.namedtuple("Sample", "image label")


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda image, i: (image, i, f"{i}.png", {"box": np.full(4, i)}), 0),
        (lambda image, i: Sample(image, i / 2), 0),
        (lambda image, i: [i, image], 1),
        (lambda image, i: {"label": i, "pixels": image}, "pixels"),
    ],
)
def test_other_fields_are_collated_as_by_default(make, field):
    batch = Collate(MEAN, STD, field=field)([make(photo(i), i) for i in range(3)])
    expected = default_collate([make(normalized(photo(i), MEAN, STD).float(), i) for i in range(3)])
    assert type(batch) is type(expected)
    for key in expected if isinstance(expected, dict) else range(len(expected)):
        if key == 2:
            assert batch[key] == expected[key]
        else:
            torch.testing.assert_close(batch[key], expected[key])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Collate()([photo(), photo(), photo(shape=(5, 8, 3))]), ValueError, "sample 2 has"),
        (lambda: Collate()([photo(), photo(shape=(5, 7))]), ValueError, "5 x 7 x 1 uint8"),
        (lambda: Collate()([(photo(), 1), ("a.png", 2)]), TypeError, "sample 1 must be an image"),
        (lambda: Collate()([{"image": photo()}]), ValueError, "sample 0 has no field 0"),
        (lambda: Collate()([]), ValueError, "no samples"),
        (lambda: ToTensor(MEAN)(photo(shape=(5, 7, 4))), ValueError, "3 channels, but .* has 4"),
        (lambda: ToTensor()(np.ones(3)), ValueError, "neither HWC, CHW nor HW"),
        (lambda: ToTensor()(torch.ones(3, 9, 4)), ValueError, "pass channels="),
        (lambda: Collate()([torch.ones(8, 9, 9)]), ValueError, "sample 0 .* pass channels="),
        (lambda: Collate(channels=0), ValueError, "'first' or 'last'"),
        (lambda: ToTensor(MEAN, [1, 2]), ValueError, "mean has 3 values, but std has 2"),
        (lambda: ToTensor(std=0), ValueError, "cannot be divided by"),
        (lambda: ToTensor("imagenet"), TypeError, "mean must be a number"),
        (lambda: ToTensor(dtype=torch.bool), TypeError, "floating-point"),
    ],
)
def test_mistakes(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize(("start", "workers"), [("fork", 2), ("spawn", 1)])
def test_through_a_data_loader(start, workers):
    data = [(photo(i, (96, 80, 3)), i) for i in range(10)]
    collate = Collate(MEAN, STD, torch.float16)
    loader = DataLoader(
        data, 4, num_workers=workers, collate_fn=collate, multiprocessing_context=start
    )
    images, labels = map(torch.cat, zip(*loader, strict=True))
    assert labels.tolist() == list(range(10))
    expected = torch.stack([normalized(image, MEAN, STD) for image, _ in data])
    torch.testing.assert_close(images, expected.half())


def test_a_batchs_memory_is_reused_only_once_nothing_holds_it():
    def inode(batch):
        return os.fstat(batch.untyped_storage()._share_fd_cpu_()[0]).st_ino

    shape = 1, 1 << 20
    out, first = shared_batch(shape, torch.uint8)
    out.fill_(1)
    first_inode, view = inode(first), first[0, :5].numpy()
    in_flight = os.dup(first.untyped_storage()._share_fd_cpu_()[0])
    del first
    held = [shared_batch(shape, torch.uint8) for _ in range(2)]
    for out, _ in held:
        out.fill_(2)
    assert view.tolist() == [1] * 5
    del view
    assert inode(shared_batch(shape, torch.uint8)[1]) != first_inode
    os.close(in_flight)
    assert inode(shared_batch(shape, torch.uint8)[1]) == first_inode


def test_memory_that_is_kept_takes_no_room_in_dev_shm():
    batch = shared_batch((1, 1 << 20), torch.uint8)[1]
    descriptor = batch.untyped_storage()._share_fd_cpu_()[0]
    assert os.fstat(descriptor).st_dev != os.stat("/dev/shm").st_dev


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_batches_that_are_kept_stay_as_they_were():
    data = [np.full((512, 512), index, "u1") for index in range(60)]
    kept = {}
    for index, batch in enumerate(DataLoader(data, 1, num_workers=1, collate_fn=Collate())):
        if index % 5 == 0:
            kept[index] = batch[0, 0]
        assert (batch == batch[0, 0, 0, 0]).all()
    assert all(((255 * batch).round() == index).all() for index, batch in kept.items())


def test_a_worker_uses_one_thread_unless_told_otherwise():
    program = """
import os, sys, numpy as np, reaxis
assert "torch" not in sys.modules and "jax" not in sys.modules
import torch
torch.set_num_threads(3)
x = np.ones((1024, 1024))
reaxis.permute(x)

def report(samples):
    reaxis.permute(x)
    threads = len(os.listdir("/proc/self/task"))
    batch = reaxis.torch.Collate()([np.ones((2, 2), "u1")])
    return threads, reaxis.num_threads(), batch.is_shared()

def load(**options):
    return next(iter(torch.utils.data.DataLoader([0], num_workers=1, collate_fn=report, **options)))

alone, told = load(), load(worker_init_fn=lambda _: reaxis.set_num_threads(2))
assert (alone[1:], told[1:], told[0] - alone[0]) == ((1, True), (2, True), 1), (alone, told)
assert reaxis.num_threads() == 3
os.environ["REAXIS_NUM_THREADS"] = "4"
assert load()[1] == 4
"""
    done = run_python(program, OMP_NUM_THREADS="3")
    assert done.returncode == 0, done.stderr
