import io
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.samples import (
    pack_nibbles,
    read_metadata,
    read_tensors,
    write_header,
    write_npy,
    write_tensors,
)
from helpers import assert_same, random_array
from reaxis import files

RECORD = [("a", "<f4", (2,)), (("title", "b"), ">i2"), ("c", [("d", "S3"), ("e", "u1")])]
DTYPES = ["?", "u1", ">u2", "<f4", ">c16", "<U8", "S3", "M8[7h]", "m8[D]", "longdouble", RECORD]
DTYPES += [[("\xe9", "<i4")]]


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array.copy(order="C"))
    return stream.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_npy_output_is_what_numpy_saves(dtype, order):
    x = random_array((13, 40, 17), dtype).copy(order=order)
    np.save("x.npy", x)
    files.permute("x.npy", "y.npy", (2, 0, 1), memory=16 << 10)
    assert Path("y.npy").read_bytes() == saved(x.transpose(2, 0, 1))


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    "name", ["\N{GREEK SMALL LETTER ALPHA}\\\xe9\U0001f600", "n" * 70_000], ids=["utf-8", "long"]
)
def test_names_of_fields_that_version_1_lacks_room_for(name):
    x = random_array((3, 4), [(name, "<i4")])
    np.save("x.npy", x)
    files.permute("x.npy", "y.npy")
    assert_same(np.load("y.npy", max_header_size=1 << 17), x.T)


@pytest.mark.parametrize("shape", [(), (1, 1), (0, 3), (4, 0, 2), (1,) * 30 + (2, 3)])
def test_degenerate_shapes(shape):
    x = random_array(shape)
    np.save("x.npy", x)
    files.permute("x.npy", "y.npy")
    assert_same(np.load("y.npy"), x.T)


def test_items_of_no_size():
    np.save("x.npy", np.zeros((2, 3), []))
    files.permute("x.npy", "y.npy")
    assert np.load("y.npy").shape == (3, 2)


@pytest.mark.parametrize(
    ("header", "version"),
    [
        ("{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 3L), }", 1),
        ("{'shape': (2, 3), 'descr': '<i2', 'fortran_order': False}   ", 1),
        ("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3)}" + " " * 70_000, 2),
        ('{"descr": "<i2", "fortran_order": False, "shape": (2, 3)}', 3),
    ],
    ids=["python 2", "key order", "long", "utf-8"],
)
def test_old_and_unusual_headers(header, version):
    write_npy("x.npy", header, np.arange(6, dtype="<i2").tobytes(), version)
    files.permute("x.npy", "y.npy")
    assert np.load("y.npy").tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(("descr", "like"), [("<f1", "u1"), ("<V2", "u2"), ("bfloat16", "u2")])
def test_foreign_descr_is_kept(descr, like):
    x = random_array((5, 7), like)
    write_npy("x.npy", str({"descr": descr, "fortran_order": False, "shape": (5, 7)}), x.tobytes())
    files.permute("x.npy", "y.npy")
    result = Path("y.npy").read_bytes()
    assert f"'descr': '{descr}', 'fortran_order': False, 'shape': (7, 5)".encode() in result
    assert result[128:] == x.T.tobytes()


def test_dtype_names_void_items(run):
    x = np.arange(6).reshape(2, 3).astype(ml_dtypes.bfloat16)
    np.save("x.npy", x)
    assert "--dtype" in run("permute x.npy y.npy --axes 1,0 --cast fp32", 1).err
    run("permute x.npy y.npy --axes 1,0 --dtype bf16 --cast fp32")
    assert_same(np.load("y.npy"), x.T.astype("float32"))


def test_trailing_arrays_are_noted(run):
    with open("x.npy", "wb") as file:
        np.save(file, np.eye(2, 3))
        np.save(file, np.ones(1))
    assert "136 bytes after the array are ignored" in run("permute x.npy y.npy --axes 1,0").err
    assert_same(np.load("y.npy"), np.eye(2, 3).T)


def test_big_endian_swap_of_halves_has_no_tiny_runs():
    x = random_array((48,) * 4, ">u2")
    np.save("x.npy", x)
    report = files.permute("x.npy", "y.npy", (2, 3, 0, 1), memory=1 << 20)
    assert_same(np.load("y.npy"), x.transpose(2, 3, 0, 1))
    assert report.passes == 2
    assert report.bytes_read / report.reads > 4096
    assert report.bytes_written / report.writes > 4096


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_keeps_what_does_not_fit(save):
    matrix, fortran = random_array((300, 70)), np.asfortranarray(random_array((4, 5), ">i8"))
    pickled = np.array([[{}, None]], dtype=object)
    save("x.npz", matrix, f=fortran, vector=np.arange(3), pickled=pickled)
    with zipfile.ZipFile("x.npz", "a") as archive:
        archive.writestr("notes.txt", "kept")
    files.permute("x.npz", "y.npz", (1, 0), memory=64 << 10)
    with np.load("y.npz") as result:
        assert_same(result["arr_0"], matrix.T)
        assert_same(result["f"], fortran.T)
    with zipfile.ZipFile("x.npz") as old, zipfile.ZipFile("y.npz") as new:
        listed = [[(m.filename, m.compress_type) for m in z.infolist()] for z in (old, new)]
        assert listed[0] == listed[1]
        for name in ("vector.npy", "pickled.npy", "notes.txt"):
            assert new.read(name) == old.read(name)


def test_files_without_tensors():
    np.savez("x.npz")
    write_header("x.safetensors", {})
    for suffix in ("npz", "safetensors"):
        assert files.permute(f"x.{suffix}", f"y.{suffix}").tensors == ()
    assert list(np.load("y.npz")) == []
    assert load_file("y.safetensors") == {}


def test_every_safetensors_dtype_at_any_offset():
    widths = dict.fromkeys(["BOOL", "U8", "I8", "F8_E5M2", "F8_E4M3", "F8_E8M0"], 1)
    widths |= {"F8_E4M3FNUZ": 1, "F8_E5M2FNUZ": 1, "I16": 2, "U16": 2, "F16": 2, "BF16": 2}
    widths |= {"I32": 4, "U32": 4, "F32": 4, "C64": 8, "F64": 8, "I64": 8, "U64": 8}
    arrays = {code: random_array((3, 5), f"u{width}") for code, width in widths.items()}
    kept = {"one": ("U8", [1], b"\x07"), "six": ("F6_E2M3", [2, 2], b"abc")}
    kept |= {"scalar": ("F32", [], b"1234")}
    tensors = kept | {code: (code, [3, 5], x.tobytes()) for code, x in arrays.items()}
    tensors |= {"four": ("F4", [2, 2], b"\x21\x43"), "empty": ("F16", [0, 4], b"")}
    write_tensors("x.safetensors", tensors, {"format": "pt", "note": "\xe9\n"})

    files.permute("x.safetensors", "y.safetensors", (1, 0))
    expected = kept | {code: (code, [5, 3], x.T.tobytes()) for code, x in arrays.items()}
    expected |= {"four": ("F4", [2, 2], b"\x31\x42"), "empty": ("F16", [4, 0], b"")}
    assert read_tensors("y.safetensors") == expected
    assert read_metadata("y.safetensors") == {"format": "pt", "note": "\xe9\n"}
    result = Path("y.safetensors").read_bytes()
    assert all(result.index(x.T.tobytes()) % x.itemsize == 0 for x in arrays.values())


def test_f4_with_odd_extents_beyond_memory():
    x = random_array((302, 201), "u1") & 15
    write_tensors("x.safetensors", {"w": ("F4", [302, 201], pack_nibbles(x))})
    files.permute("x.safetensors", "y.safetensors", memory=16 << 10)
    assert read_tensors("y.safetensors") == {"w": ("F4", [201, 302], pack_nibbles(x.T))}


def test_header_with_leading_space_and_data_with_trailing_bytes():
    header = ' \n{"a": {"dtype": "U8", "shape": [2, 2], "data_offsets": [0, 4]}}\t'
    write_header("x.safetensors", header, b"abcd-more")
    report = files.permute("x.safetensors", "y.safetensors")
    assert read_tensors("y.safetensors") == {"a": ("U8", [2, 2], b"acbd")}
    assert "5 bytes after the last tensor" in report.notes[0]


def test_a_header_whose_length_reads_as_a_brace():
    header = '{"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'
    write_header("x.safetensors", header.ljust(ord("{")), b"a")
    assert files.info("x.safetensors")[0].format == "safetensors"


def test_content_decides_the_format():
    x = random_array((3, 4))
    save_file({"w": x}, "x.npy")
    files.permute("x.npy", "y.npy")
    assert_same(load_file("y.npy")["w"], x.T)


def test_raw_files(run):
    x = random_array((2, 3, 5), "float16")
    x.tofile("x.bin")
    run("permute x.bin y.bin --shape 2x3x5 --dtype half --axes '(2, 0, 1)'")
    assert Path("y.bin").read_bytes() == x.transpose(2, 0, 1).tobytes()
    assert "needs --shape and --dtype" in run("info x.bin", 1).err
    assert "takes 120 bytes, but it has 60" in run("info x.bin --shape 2,3,5 --dtype f32", 1).err


def test_another_suffix_changes_the_format():
    x = np.asfortranarray(random_array((6, 4), ">c8"))
    kept = np.asfortranarray(random_array((2, 3, 4), ">i4"))
    np.savez("x.npz", x=x, kept=kept)
    files.permute("x.npz", "y.safetensors", (1, 0))
    result = load_file("y.safetensors")
    assert_same(result["x"], x.T.byteswap().view("<c8"))
    assert_same(result["kept"], kept.astype("<i4"))

    files.permute("y.safetensors", "z.npz", (1, 0))
    assert_same(np.load("z.npz")["x"], result["x"].T)
    with pytest.raises(ValueError, match="2 tensors"):
        files.permute("z.npz", "z.npy")

    np.save("one.npy", kept)
    files.permute("one.npy", "one.bin")
    assert Path("one.bin").read_bytes() == kept.T.tobytes()


@pytest.mark.parametrize(("source", "cast"), [("<f4", "float16"), (">f8", "float32"), ("u1", "f4")])
def test_cast_rounds_as_numpy_does(source, cast):
    x = np.random.default_rng(0).uniform(0, 255, (400, 300)).astype(source)
    np.save("x.npy", x)
    files.permute("x.npy", "y.npy", cast=cast, memory=32 << 10)
    assert_same(np.load("y.npy"), x.T.astype(cast))


def test_cast_spares_integers_that_nobody_named():
    w, ids = np.linspace(0, 1, 6, dtype="f4").reshape(2, 3), np.arange(6).reshape(2, 3)
    save_file({"w": w, "ids": ids}, "x.safetensors")
    files.permute("x.safetensors", "y.safetensors", (1, 0), cast="bfloat16")
    assert read_tensors("y.safetensors") == {
        "w": ("BF16", [3, 2], w.T.astype(ml_dtypes.bfloat16).tobytes()),
        "ids": ("I64", [3, 2], ids.T.tobytes()),
    }
    files.permute("x.safetensors", "z.safetensors", (1, 0), cast="bfloat16", tensors="*")
    assert read_tensors("z.safetensors")["ids"][2] == ids.T.astype(ml_dtypes.bfloat16).tobytes()


@pytest.mark.parametrize(
    ("source", "cast"),
    [
        ("?", "float32"),
        ("u1", "int64"),
        (">i4", ">f4"),
        ("<f4", ">f4"),
        (">c16", "c8"),
        ("i8", "?"),
    ],
)
def test_any_cast_takes_one_pass(source, cast):
    x = np.arange(6000).reshape(20, 300).astype(source)
    np.save("x.npy", x)
    report = files.permute("x.npy", "y.npy", cast=cast)
    assert_same(np.load("y.npy"), x.T.astype(cast))
    assert (report.bytes_read, report.notes) == (x.nbytes, ())


@pytest.mark.parametrize(
    ("source", "cast"), [("?", "float8_e4m3fnuz"), ("i8", "M8[s]"), ("S2", "U1")]
)
def test_bits_are_never_passed_off_as_a_cast(source, cast):
    np.save("x.npy", np.ones((2, 3), source))
    with pytest.raises(TypeError, match="cannot cast"):
        files.permute("x.npy", "y.npy", cast=cast)


def test_a_raw_recording_with_a_header(run):
    x = random_array((50, 6), "int16")
    Path("rec.dat").write_bytes(b"h" * 13 + x.tobytes())
    options = "--axes 1,0 --dtype int16 --shape -1,6"
    run(f"permute rec.dat y.npy {options} --offset 13")
    assert_same(np.load("y.npy"), x.T)
    assert "1 too many, or 11 too few" in run(f"permute rec.dat z.npy {options}", 1).err
    assert "12 too few" in run("info rec.dat --dtype int16 --shape 51,6 --offset 13", 1).err
    assert "would lose 13 bytes" in run(f"permute rec.dat rec.dat {options} --offset 13 -f", 1).err
    assert "only one -1" in run("info rec.dat --dtype int16 --shape -1,-1", 2).err


@pytest.mark.parametrize("shape", [(4, 5, 6), (1, 5, 1)])
def test_fortran_order_is_what_numpy_saves(run, shape):
    x = random_array(shape)
    np.save("x.npy", x)
    np.save("expected.npy", np.asfortranarray(x.transpose(0, 2, 1)))
    run("permute x.npy y.npy --axes 0,2,1 --order F")
    run("permute x.npy y.raw --axes 0,2,1 --order F")
    assert Path("y.npy").read_bytes() == Path("expected.npy").read_bytes()
    assert Path("y.raw").read_bytes() == x.transpose(0, 2, 1).tobytes("F")
    assert "no such order" in run("permute x.npy y.npz --axes 0,2,1 --order F", 2).err
