"""Casts, and the names of types."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from files.samples import pack_nibbles, read_tensors, write_tensors
from helpers import assert_same, random_array
from reaxis import files


@pytest.mark.parametrize(
    ("weight", "code", "scale"),
    [
        ("fc.weight", "F8_E4M3", "fc.weight_scale_inv"),
        ("fc.weight", "I8", "fc.SCB"),
        ("fc.weight", "U8", "fc.weight.absmax"),
        ("fc.qweight", "I32", "fc.scales"),
        ("attn.k_proj.weight", "F8_E5M2", "attn.k_scale"),
        ("weight", "I8", "weight_scale"),
    ],
)
def test_a_cast_spares_a_quantized_weight_and_its_scale(run, weight, code, scale):
    one = ("F32", [1, 1], np.float32(1.001).tobytes())
    quantized = (code, [1, 1], bytes(4 if code == "I32" else 1))
    Path("in").mkdir()
    write_tensors("in/1.safetensors", {weight: quantized})
    write_tensors("in/2.safetensors", {scale: one, "fc.bias": one, "norm.scale": one})
    assert f"(--cast spared {weight}, {scale})" in run("permute in out --axes 1,0 --cast bf16").out
    rounded = ("BF16", [1, 1], b"\x80\x3f")
    assert read_tensors("out/1.safetensors") == {weight: quantized}
    assert read_tensors("out/2.safetensors") == {
        scale: one,
        "fc.bias": rounded,
        "norm.scale": rounded,
    }
    run(f"permute in named --axes 1,0 --cast bf16 --tensors {scale}")
    assert read_tensors("named/2.safetensors")[scale] == rounded


def test_an_overflow_is_noted_with_its_tensor_and_count(run):
    large = np.array([[1e5, -1e5], [np.inf, 1]], ml_dtypes.bfloat16)
    save_file({"fine": np.ones((2, 2), "f4"), "large": large}, "x")
    notes = run("permute x y --axes 1,0 --cast float16 --quiet --allow-overflow").err
    assert notes == (
        "reaxis: note: tensor 'large': 2 values beyond the range of float16 became infinite\n"
    )
    assert read_tensors("y")["large"][2] == np.float16([np.inf, np.inf, -np.inf, 1]).tobytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("source", "cast"),
    [
        *[(source, "float16") for source in ("float32", ">f8", "uint16", "int32", "uint32")],
        *[(source, "int8") for source in ("float16", "float32", "float64")],
        ("float16", "uint8"),
        ("float32", "bfloat16"),
        ("float64", "float32"),
    ],
)
def test_overflows_are_counted_once_each(source, cast):
    x = random_array((300, 211), source)
    edges = np.array([65519, 65520, 127.25, 127.5, 128.5, 128.75, 255.25, 255.5, 0.5, 0.75])
    x[0, :20] = np.concatenate([edges, -edges]).astype(source)
    np.savez("x.npz", x=x)
    report = files.convert(
        "x.npz",
        "y.npz",
        "NZ",
        axes=(1, 0),
        tensors="x",
        cast=cast,
        memory=2**15,
        allow_overflow=True,
    )
    if "int" in cast:
        nearest, limits = np.rint(x), np.iinfo(cast)
        count = (~((nearest >= limits.min) & (nearest <= limits.max))).sum()
    elif "int" in source:
        count = (x.astype(cast).astype("f8") != x).sum()
    else:
        count = (np.isinf(x.astype(cast)) & np.isfinite(x)).sum()
    [note] = report.notes
    assert note.startswith(f"tensor 'x': {count} values")


@pytest.mark.parametrize(
    ("word", "name"),
    [("f32", "float32"), ("i16", "int16"), ("BF16", "bfloat16"), ("torch.float", "float32")],
)
def test_a_name_with_one_meaning(run, word, name):
    Path("x.bin").touch()
    assert run(f"info x.bin --shape 0 --dtype {word}").out.splitlines()[2].split()[1] == name
    assert files.info("x.bin", shape=[0], dtype=word)[0].tensors[0].dtype == name


@pytest.mark.parametrize(
    ("word", "elsewhere", "in_numpy"),
    [
        ("i8", "int8", "int64"),
        ("u8", "uint8", "uint64"),
        ("i4", "int4", "int32"),
        ("f8", "float8_e4m3fn", "float64"),
        ("float", "float32", "float64"),
        ("int", "int32", "int64"),
    ],
)
def test_a_name_with_two_meanings_is_numpys_or_refused(run, word, elsewhere, in_numpy):
    Path("x.bin").touch()
    both = f"{elsewhere} or {in_numpy}"
    assert both in run(f"info x.bin --shape 0 --dtype {word}", 2).err
    assert both in run(f"permute x.npy y.npy --axes 0 --cast {word.upper()}", 2).err
    assert both in run(f"explain --shape 2,3 --dtype {word}", 2).err
    with pytest.raises(TypeError, match=both):
        files.apply({"rule": [{"from": "x", "cast": word}]}, "x.npy", "y.npy")
    report = files.permute("x.bin", "y.bin", shape=[0], dtype=word)
    assert (report.tensors[0].after.dtype, report.notes) == (in_numpy, ())


@pytest.mark.parametrize(
    "options", ["--shape 4,6 --dtype float4_e2m1fn", "--shape 4,3 --dtype torch.float4_e2m1fn_x2"]
)
def test_packed_raw_float4(run, options):
    values = random_array((4, 6), "u1") & 15
    Path("x.bin").write_bytes(pack_nibbles(values))
    run(f"permute x.bin y.safetensors --axes 1,0 {options}")
    assert read_tensors("y.safetensors") == {"x": ("F4", [6, 4], pack_nibbles(values.T))}


def test_the_size_of_a_raw_file_tells_whether_it_is_packed(run):
    values = random_array((4, 6), "u1") & 15
    values.tofile("x.bin")
    run("permute x.bin y.bin --axes 1,0 --shape 4,6 --dtype int4")
    assert_same(np.fromfile("y.bin", "u1").reshape(6, 4), values.T)
    assert "takes 30 or 15 bytes" in run("info x.bin --shape 5,6 --dtype int4", 1).err


def test_an_imaginary_part_is_never_dropped():
    np.save("x.npy", np.full((2, 2), 3 + 4j))
    with pytest.raises(TypeError, match="would lose the imaginary part"):
        files.permute("x.npy", "x.npy", cast="float32", force=True)
    assert (np.load("x.npy") == 3 + 4j).all()


def test_a_cast_to_complex_is_reversed():
    x = np.arange(6, dtype="f4").reshape(2, 3)
    np.savez("x.npz", w=x)
    recipe = {"rule": [{"from": "w", "cast": "complex64"}]}
    files.apply(recipe, "x.npz", "y.safetensors")
    files.apply(recipe, "y.safetensors", "back.npz", reverse=True)
    with np.load("back.npz") as back:
        assert_same(back["w"], x)


@pytest.mark.parametrize(
    ("source", "cast", "fitting", "beyond", "fate"),
    [
        ("u8", "int64", [0, 2**63 - 1], [2**63, 2**64 - 1], "clipped"),
        (">i8", "uint64", [0, 2**63 - 1], [-1], "clipped"),
        ("i8", "int32", [-(2**31), 2**31 - 1], [-(2**31) - 1, 2**31, 2**62], "clipped"),
        ("i1", "uint32", [0, 127], [-1], "clipped"),
        ("f4", "int32", [-(2**31), 2**31 - 128], [2**31, np.nan], "clipped"),
        ("f8", "int64", [-(2**63), 2**63 - 1024], [2.0**63, -np.inf], "clipped"),
        ("f2", "int64", [-65504, 65504], [np.nan], "clipped"),
        ("f4", "int16", [-32768.5, 32767.49], [32767.5], "clipped"),
        ("f4", "float8_e4m3fn", [464, np.nan], [464.0001, -np.inf], "became NaN"),
        ("f8", "float8_e5m2", [61439.9, np.inf], [61440], "became infinite"),
        ("c16", "complex64", [1 + 1j], [1e39, 1e39j], "became infinite"),
        ("i8", "float32", [-(2**63), 2**24, 2**24 + 2], [2**24 + 1, 2**63 - 1], "rounded"),
        (">u8", "float64", [2**53, 2**64 - 2048], [2**53 + 1], "rounded"),
        ("u1", "float8_e4m3fn", [15, 16, 240], [17], "rounded"),
        ("i4", "float16", [-65504, 2048], [65536, -2049], "rounded"),
    ],
)
def test_overflows_at_the_very_limits(source, cast, fitting, beyond, fate):
    np.save("x.npy", np.array([fitting + beyond] * 2, source))
    [note] = files.permute("x.npy", "y.bin", cast=cast, allow_overflow=True).notes
    assert f"{2 * len(beyond)} values beyond the range of {cast}" in note
    assert fate in note
