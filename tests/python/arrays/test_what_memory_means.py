"""Arrays whose memory is not what it seems, or may not be written, in every entry point."""

import ctypes

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor

import reaxis
from helpers import Exporter, assert_same, needs_dlpack_1, random_array, run_python

# Each swaps the last two of three axes.
CALLS = {
    "permute": lambda x, **options: reaxis.permute(x, (0, 2, 1), **options),
    "rearrange": lambda x, **options: reaxis.rearrange(x, "a b c -> a c b", **options),
    "convert": lambda x, **options: reaxis.convert(x, "NCW", "NWC", **options),
    "plan": lambda x, **options: reaxis.plan(x.shape, (0, 2, 1), x.dtype)(x, **options),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
SHAPE = (2, 4, 4)


def assert_refused(error, words, array, plain, reading=True):
    """``plain`` is an ordinary array like ``array``, which the short cut gets to know first."""
    for call in CALLS.values():
        call(plain, out=call(plain))
        with pytest.raises(error, match=words):
            call(plain, out=array)
        if reading:
            with pytest.raises(error, match=words):
                call(array)
    with pytest.raises(error, match=words):
        reaxis.permute_inplace(array)


ABC = np.dtype([("a", "i4"), ("b", "i4"), ("c", "i4")])
PADDED = np.dtype([("a", "u1"), ("c", "f8")], align=True)
# Without b, it looks just like a padded struct.
DISGUISED = np.dtype([("a", "u1"), ("b", "u1"), ("c", "u2")])
NESTED = np.dtype([("a", PADDED, (3,)), ("b", "u2"), ("c", ABC[["c", "a"]])])


def raw_copy(array):
    return np.ndarray(array.shape, array.dtype, bytearray(array.view(f"V{array.itemsize}")))


@each_call
@pytest.mark.parametrize("dtype", [ABC, PADDED, DISGUISED, NESTED], ids=str)
def test_gaps_in_outs_records_are_left_alone(call, dtype):
    source = random_array(SHAPE, dtype)[["a", "c"]]
    for seed in 1, 2:
        full = random_array(SHAPE, dtype, seed)
        expected = raw_copy(full)
        expected[["a", "c"]] = source.transpose(0, 2, 1)
        call(source, out=full[["a", "c"]].view(source.dtype))
        assert bytes(full.base) == bytes(expected.base)


def test_some_fields_onto_themselves_and_into_a_strided_plan():
    full = random_array((3, 3), ABC)
    before, part = full.copy(), full[["a", "c"]]
    reaxis.permute(part, out=part)
    assert_same(full["a"], before["a"].T)
    assert_same(full["b"], before["b"])
    wide = np.zeros((3, 6), ABC)
    out = wide[:, ::2][["a", "c"]]
    reaxis.plan((3, 3), None, part.dtype, out_strides=out.strides)(part, out)
    assert_same(out["c"], before["c"])
    assert not wide["b"].any()


@pytest.mark.parametrize("dtype", [ABC, DISGUISED], ids=str)
def test_other_fields_are_not_moved_in_place(dtype):
    full = random_array((2, 3), dtype)
    before = full.copy()
    with pytest.raises(ValueError, match="records with gaps"):
        reaxis.permute_inplace(full[["a", "c"]])
    assert_same(full, before)


def test_padding_is_moved_in_place():
    for x in random_array((2, 3), PADDED), random_array((2, 3), ABC)[["a", "c"]].copy():
        expected = x["a"].T.copy()
        assert_same(reaxis.permute_inplace(x)["a"], expected)
    with pytest.raises(ValueError, match="records with gaps"):
        reaxis.permute_inplace(random_array((2, 3), ABC[["a", "c"]]))


class Length(np.ndarray):
    def __array_finalize__(self, parent):
        self.unit = getattr(parent, "unit", "km")


class Clamped(np.recarray):
    def __setitem__(self, index, value):
        super().__setitem__(index, np.minimum(value, 1))


@pytest.mark.parametrize("kind", [Length, Clamped, np.ma.MaskedArray])
def test_a_subclass_with_a_meaning_of_its_own_is_refused(kind):
    assert_refused(TypeError, kind.__name__, np.ones(SHAPE).view(kind), np.ones(SHAPE))


class Image(np.ndarray):
    def brightest(self):
        return self.max()


@pytest.mark.parametrize("call", [*CALLS.values(), lambda x: reaxis.permute_inplace(x, (0, 2, 1))])
def test_a_subclass_that_only_adds_methods_is_kept(call):
    x = random_array(SHAPE).view(Image)
    expected = x.transpose(0, 2, 1).copy()
    result = call(x)
    assert type(result) is Image
    assert_same(result, expected)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_numpys_own_subclasses_work(tmp_path):
    mapped = np.memmap(tmp_path / "x", "i4", "w+", shape=(3, 3))
    mapped[...] = np.arange(9).reshape(3, 3)
    for x in mapped, np.matrix(mapped), random_array((3, 3), ABC).view(np.recarray):
        expected = np.array(x).T
        result = reaxis.permute(x)
        assert type(result) is np.ndarray
        assert_same(result, expected)
        assert reaxis.permute(x, out=x) is x
        assert_same(np.asarray(x), expected)
        assert_same(np.asarray(reaxis.permute_inplace(x, allow_mapped=True)), expected.T)


class Labelled(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs)


class Photo(torch.Tensor):
    """As torchvision's images, it gives plain tensors."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **kwargs or {})


class Tagged(torch.Tensor):
    pass


@each_call
def test_tensor_subclasses_give_what_pytorch_gives(call):
    x = torch.randn(SHAPE)
    for special in torch.nn.Parameter(x), x.as_subclass(Photo), x.as_subclass(Tagged):
        result, expected = call(special), special.permute(0, 2, 1)
        assert type(result) is type(expected)
        assert torch.equal(result, expected)


@each_call
def test_tensors_whose_values_are_elsewhere_are_left_to_their_class(call):
    x = torch.randn(3, 4, 4)
    call(x[1:])
    for special in TwoTensor(x, 2 * x), x.as_subclass(Labelled):
        result = call(special[1:])
        assert type(result) is type(special)
        assert torch.equal(getattr(result, "a", result), x[1:].mT)
        with pytest.raises(TypeError, match=type(special).__name__):
            reaxis.permute_inplace(special[1:])


@pytest.mark.parametrize("rows", [2, 1 << 18])
def test_a_plain_tensor_under_a_transform(rows):
    x = torch.randn(rows, 3)
    for _ in range(2):
        reaxis.permute(x)
    assert torch.equal(torch.func.functionalize(lambda _: reaxis.permute(x))(x), x.T)
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert reaxis.permute(x).fake_mode is not None


@pytest.mark.parametrize("kept_bytes", [0, 64, 3 * 16 * 8 - 1])
@pytest.mark.parametrize("view", [torch.Tensor.detach, torch.conj])
def test_a_tensor_that_outgrows_its_storage_is_refused(kept_bytes, view):
    x = view(torch.ones(3, 4, 4, dtype=torch.complex64)[1:])
    x.untyped_storage().resize_(kept_bytes)
    words = f"storage holds {kept_bytes} bytes|lazily"
    assert_refused(ValueError, words, x, torch.ones(SHAPE, dtype=x.dtype))


def test_pytorchs_rules_for_out():
    x = torch.randn(SHAPE)
    with torch.inference_mode():
        out = torch.zeros(SHAPE)
    assert_refused(ValueError, "inference tensor", out, x, reading=False)
    assert not reaxis.permute(out).any()
    with torch.inference_mode():
        assert torch.equal(reaxis.permute(x, (0, 2, 1), out=out), x.mT)
    assert_refused(ValueError, "immutable", torch._efficientzerotensor(SHAPE), x, reading=False)


def as_bytes(tensor):
    return tensor.view(torch.uint8).numpy()


# The first came with PyTorch 2.8.
PAIRS = [getattr(torch, name) for name in ("float4_e2m1fn_x2", "bits4x2") if hasattr(torch, name)]


@each_call
@pytest.mark.parametrize("dtype", PAIRS)
def test_a_type_of_two_nibbles_moves_as_nibbles(call, dtype):
    packed = random_array((2, 6, 4), "uint8")
    expected = reaxis.permute(packed, (0, 2, 1), bits=4)
    x = torch.from_numpy(packed).view(dtype)
    for _ in range(3):
        result = call(x)
        assert result.dtype == dtype
        assert_same(as_bytes(result), expected)
    out = torch.zeros(expected.shape, dtype=torch.uint8).view(dtype)
    assert_same(as_bytes(call(x, out=out)), expected)


def test_packed_types_are_never_taken_for_bytes():
    x = torch.tensor([[0x21], [0x43]], dtype=torch.uint8).view(PAIRS[0])
    assert as_bytes(reaxis.permute(x)).tolist() == [[0x31], [0x42]]
    assert reaxis.plan((6, 4), None, x.dtype).out_shape == (8, 3)
    with pytest.raises(TypeError, match="packed along its last axis"):
        reaxis.permute_inplace(x)
    assert reaxis.permute_inplace(x[None], (1, 0, 2)).shape == (2, 1, 1)
    with pytest.raises(TypeError, match="bits2x4 packs 2-bit elements"):
        reaxis.permute(x.view(torch.bits2x4))


class Altered(Exporter):
    """Overwrites the 32-bit word at ``offset`` of a DLManagedTensorVersioned."""

    MAJOR, FLAGS, DATA, DEVICE = 0, 24, 32, 40

    def __init__(self, array, words):
        super().__init__(array)
        self.words, self.shape, self.dtype = words, array.shape, array.dtype

    def __dlpack__(self, *, stream=None, max_version=None):  # without `copy`
        capsule = self.array.__dlpack__(max_version=max_version)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        for offset, value in self.words.items():
            ctypes.c_uint32.from_address(tensor + offset).value = value
        return capsule


@pytest.mark.parametrize(
    ("words", "message", "readable"),
    [
        ({Altered.MAJOR: 2}, "DLPack version 2", False),
        ({Altered.FLAGS: 1}, "read-only", True),
        ({Altered.FLAGS: 2}, "exported a copy", True),
        ({Altered.DATA: 0, Altered.DATA + 4: 0}, "has no memory", False),
        ({Altered.DEVICE: 2}, "claims to be on cpu", False),
    ],
)
@needs_dlpack_1
def test_dlpacks_rules(words, message, readable):
    x = random_array(SHAPE)
    assert_refused(ValueError, message, Altered(x, words), np.ones_like(x), reading=not readable)
    if readable:
        assert_same(reaxis.permute(Altered(x, words)), x.T)
    assert_same(x, random_array(SHAPE))


def test_in_place_returns_the_memory_that_was_exported():
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    result = reaxis.permute_inplace(Exporter(x))
    assert (result.ctypes.data, result.flags.writeable) == (x.data_ptr(), True)
    del x
    assert result.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_broken_dlpack_producers():
    with pytest.raises(TypeError, match="no __dlpack_device__"):
        reaxis.permute(type("Half", (), {"__dlpack__": None})())
    for returned in None, np.ones(2):
        producer = Exporter(np.ones(2))
        producer.__dlpack__ = lambda returned=returned, **_: returned
        with pytest.raises(TypeError, match="usable DLPack capsule"):
            reaxis.permute(producer)


@each_call
def test_jax_arrays_without_memory(call):
    deleted = jnp.ones(SHAPE)
    deleted.delete()
    with pytest.raises(ValueError, match="deleted"):
        call(deleted)
    keys = jax.random.split(jax.random.key(0), SHAPE)
    with pytest.raises(TypeError, match=r"random keys|not key<"):
        call(keys)


@pytest.mark.parametrize("dtype", [jnp.int4, jnp.uint2, jnp.float4_e2m1fn, jnp.float8_e4m3fn])
def test_jax_types_of_few_bits(dtype):
    x = (np.arange(15).reshape(3, 5) % 4).astype(dtype)
    assert_same(np.asarray(reaxis.permute(jnp.asarray(x))), x.T)


def test_sharded_jax_arrays():
    program = """
import jax, numpy as np, pytest, reaxis
from jax.sharding import Mesh, NamedSharding, PartitionSpec
x = np.arange(8, dtype="f4").reshape(4, 2)
devices = jax.devices("cpu")
for spec in PartitionSpec("rows"), PartitionSpec():
    sharded = jax.device_put(x, NamedSharding(Mesh(devices, "rows"), spec))
    for call in reaxis.permute, lambda x: reaxis.repeat(x, "a b -> a (b 2)", dtype="float16"):
        y = call(sharded)
        assert y.sharding.is_fully_replicated == (not spec) and np.array_equal(y, call(x))
    with pytest.raises(ValueError, match="sharded or replicated over 2 devices"):
        reaxis.permute_inplace(sharded)
on_second = NamedSharding(Mesh(devices[1:], "rows"), PartitionSpec("rows"))
y = reaxis.permute(jax.device_put(x, on_second))
assert y.devices() == {devices[1]} and np.array_equal(y, x.T)
"""
    result = run_python(program, XLA_FLAGS="--xla_force_host_platform_device_count=2")
    assert result.returncode == 0, result.stderr
