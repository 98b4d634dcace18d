import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from files.samples import save_shards, write_tensors
from helpers import random_array
from reaxis import files
from reaxis.cli import main


def test_equal_across_formats_shards_and_orders(run):
    x, y = random_array((300, 70), "float32"), random_array((5,), "int16")
    save_shards("a", {"x": x, "none": x[:0]}, {"y": y, "scalar": np.array(3)})
    np.savez_compressed("b.npz", y=y.astype(">i2"), x=np.asfortranarray(x), none=x[:0], scalar=3)
    assert run("diff a b.npz --memory 16K").out == "equal: 4 tensors\n"
    np.save("one.npy", x)
    np.save("other.npy", np.asfortranarray(x))
    assert json.loads(run("diff one.npy other.npy --json").out)["equal"] is True


def test_each_kind_of_difference(capsys):
    x = np.zeros((300, 70), "float32")
    y = x.copy()
    y[0, 0], y[299, 69], y[7, 7] = 0.25, -2, -0.0
    save_file({"gone": x, "type": x, "shape": x, "values": x, "same": x, "nan": x[0]}, "a")
    others = {"new": x, "type": x.view("i4"), "shape": x.reshape(70, 300), "values": y, "same": x}
    save_file(others | {"nan": x[0] + np.nan}, "b")
    assert main(["diff", "a", "b", "--memory", "16K"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "gone: only in a",
        "nan: 70 of 70 elements differ, and some are NaN",
        "shape: other shape: float32 [300, 70] against float32 [70, 300]",
        "type: other type: float32 [300, 70] against int32 [300, 70]",
        "values: 3 of 21000 elements differ, by at most 2",
        "new: only in b",
        "6 of 7 tensors differ",
    ]
    assert main(["diff", "a", "b", "--json"]) == 1
    found = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["differences"]
    assert [(d["name"], d["count"], d["largest"]) for d in found if d["kind"] == "values"] == [
        ("nan", 70, "nan"),
        ("values", 3, 2.0),
    ]


@pytest.mark.parametrize(
    ("a", "b", "largest"),
    [
        (np.int64([-(2**63), 5]), np.int64([2**63 - 1, 5]), 2**64 - 1),
        (np.uint8([3, 1]), np.uint8([250, 1]), 247),
        (np.array([True, True]), np.array([False, True]), 1),
        (np.complex64([3j, 1]), np.complex64([4, 1]), 5),
        (np.float16([65504, 1]), np.float16([-65504, 1]), 131008),
        (np.array(["abc", "d"]), np.array(["axy", "d"]), None),
        (np.array([{"a": 1}]), np.array([{"a": 2}]), None),
    ],
)
def test_by_how_much(a, b, largest):
    np.savez("a.npz", x=a)
    np.savez("b.npz", x=b)
    [found] = files.diff("a.npz", "b.npz")
    assert (found.count, found.largest) == (1, largest)
    assert files.diff("a.npz", "a.npz").equal


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("BF16", "bfloat16"),
        ("F8_E5M2", "float8_e5m2"),
        ("F8_E4M3", "float8_e4m3fn"),
        ("F8_E4M3FNUZ", "float8_e4m3fnuz"),
        ("F8_E5M2FNUZ", "float8_e5m2fnuz"),
        ("F8_E8M0", "float8_e8m0fnu"),
        ("F4", "float4_e2m1fn"),
    ],
)
def test_small_floats_are_read_as_ml_dtypes_reads_them(code, name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    codes = np.arange(1, 16 if code == "F4" else 256, dtype=f"u{dtype.itemsize}") * (
        257 if code == "BF16" else 1
    )
    shape = [2 if code == "F4" else 1]
    write_tensors("a", {str(c): (code, shape, c.tobytes()) for c in codes})
    write_tensors("b", {str(c): (code, shape, bytes(dtype.itemsize)) for c in codes})
    with np.errstate(invalid="ignore"):
        numbers = np.append(codes, codes[:1] * 0).view(dtype).astype("float64")
        expected = np.abs(numbers[:-1] - numbers[-1])
    found = files.diff("a", "b").differences
    assert {d.count for d in found} == {1}
    np.testing.assert_array_equal([d.largest for d in found], expected)
