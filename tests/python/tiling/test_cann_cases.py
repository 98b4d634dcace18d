"""The cases of CANN's own unit tests."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from reaxis import ascend

CASES = json.loads((Path(__file__).parents[2] / "data/ascend/tiling_cases.json").read_text())
DTYPES = {0: "float32", 1: "float16", 2: "int8", 3: "int32", 4: "uint8", 9: "int64", 27: "bfloat16"}
CHECKED_ELSEWHERE = ("ok", "only_if_key_10008")
WORKSPACE = 16 << 20
MOST_SIMULATED_BYTES = 32 << 20


def plan(case, planner=ascend.tiling, **switches):
    arguments = (case["shape"], case["perm"], DTYPES[case["dtype"]])
    return planner(*arguments, cores=case["cores"], ub_bytes=case["ub_bytes"], **switches)


def cases(group, keep=lambda case: True):
    kept = [case for case in CASES[group] if keep(case)]
    assert kept
    return pytest.mark.parametrize("case", kept, ids=lambda case: f"{case['shape']}{case['perm']}")


def check_derived(t, derived):
    assert {"reduced_shape", "reduced_perm", "key"} <= derived.keys()
    actual = {"reduced_shape": list(t.reduced_shape), "reduced_perm": list(t.reduced_axes)}
    actual |= {"key": t.key, "cores": t.cores, **t.fields}
    assert {name: actual[name] for name in derived} == derived


def check_expected(t, expect):
    """Check what a case states, which for many is no more than that planning succeeds."""
    stated = {key: value for key, value in expect.items() if key not in CHECKED_ELSEWHERE}
    if "key_in" in stated:
        assert t.key in stated.pop("key_in")
    if "key_not" in stated:
        assert t.key != stated.pop("key_not")
    actual = {"block_count": t.cores, "workspace": t.workspace, "fields": t.fields}
    assert {key: actual[key] for key in stated} == stated
    assert t.workspace == WORKSPACE
    check_kernel(t)


def check_kernel(t):
    width = 2 if t.dtype == "bfloat16" else np.dtype(t.dtype).itemsize
    if math.prod(t.shape) * width <= MOST_SIMULATED_BYTES:
        x = np.random.default_rng(0).integers(0, 256**width, t.shape, f"u{width}")
        assert np.array_equal(t.run(x), x.transpose(t.axes))


@cases("transpose", lambda case: case["expect"]["ok"])
def test_transpose(case):
    with_gather = plan(case, gather=True)
    check_expected(with_gather, case["expect"])
    check_derived(with_gather, case["derived_gather_on"])
    check_derived(plan(case), case.get("derived_gather_off", case["derived_gather_on"]))


@cases("transpose", lambda case: "only_if_key_10008" in case["expect"] and case["shape"][0] > 100)
def test_vconv_021_fields(case):
    t = plan(case, gather=True, vconv=True)
    assert t.key == 10008
    check_kernel(t)
    assert t.fields.items() >= case["expect"]["only_if_key_10008"].items()


@cases("transpose", lambda case: "only_if_key_10008" in case["expect"] and case["shape"][0] < 100)
def test_vconv_021_leaves_small_shapes(case):
    assert plan(case, gather=True, vconv=True).key == 10001


@cases("transpose", lambda case: not case["expect"]["ok"])
def test_transpose_failures(case):
    if case["perm_elem_bytes"] == 2:
        # The order has no element type here; its counterpart is one that holds no integers.
        with pytest.raises(TypeError, match="axes"):
            plan(case | {"perm": [float(axis) for axis in case["perm"]]})
    elif case["out_shape"] == [10, 30]:
        # The output's shape is not planned with, but checked against.
        x = np.zeros(case["shape"], np.float32)
        with pytest.raises(ValueError, match="out has shape"):
            plan(case).run(x, np.zeros(case["out_shape"], np.float32))
    else:
        with pytest.raises(ValueError, match=r"axes|cores|ub_bytes|extent of 0"):
            plan(case)


@cases("transpose_v2")
def test_transpose_v2(case):
    t = plan(case, ascend.tiling_v2)
    check_expected(t, case["expect"])
    assert list(t.fields) == list(case["expect"]["fields"])
    assert t.cores == case["derived"]["block_count"]
