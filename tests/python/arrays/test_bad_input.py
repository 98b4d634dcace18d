import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import reaxis

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"axes": (0, 0)}, ValueError, r"axis 0 is repeated in axes \[0, 0\]"),
        ({"axes": (1, -1)}, ValueError, "axis 1 is repeated"),
        ({"axes": (2, 0)}, ValueError, "axis 2 .* out of range for rank 2"),
        ({"axes": (0,)}, ValueError, "rank 2"),
        ({"axes": range(65)}, ValueError, "limit on rank is 64"),
        ({"axes": (1 << 70, 0)}, ValueError, "overflows"),
        ({"axes": (1.0, 0)}, TypeError, "axes must be an integer, not 1.0"),
        ({"axes": (True, False)}, TypeError, "axes"),
        ({"axes": "10"}, TypeError, "axes must be a sequence"),
        ({"axes": {1, 0}}, TypeError, "axes must be a sequence"),
        (
            {"axes": (0, 1)},
            ValueError,
            r"out has shape \(3, 2\), but the result has shape \(2, 3\)",
        ),
        ({"threads": 0}, ValueError, "threads must be from 1"),
        ({"threads": 2.0}, TypeError, "threads must be an integer"),
        ({"device": "tpu"}, ValueError, "device must be"),
    ],
)
def test_bad_arguments_leave_out_untouched(arguments, error, words):
    out = np.full((3, 2), -1, np.float32)
    with pytest.raises(error, match=words):
        reaxis.permute(X, out=out, **arguments)
    assert (out == -1).all()


def test_bad_outs():
    memory = np.full(6, -1, np.float32)
    read_only = memory.reshape(3, 2)
    read_only.flags.writeable = False
    for out, error, words in [
        (read_only, ValueError, "out is read-only"),
        (as_strided(memory, (3, 2), (4, 4)), ValueError, "out overlaps itself"),
        (as_strided(memory, (3, 2), (0, 4)), ValueError, "out overlaps itself"),
        (memory.view("i4").reshape(3, 2), TypeError, "out has dtype int32, but .* float32"),
        (memory.view(">f4").reshape(3, 2), TypeError, "out has dtype >f4"),
        ([[0, 0]] * 3, TypeError, "out must be a NumPy array"),
    ]:
        with pytest.raises(error, match=words):
            reaxis.permute(X, out=out)
    assert (memory == -1).all()


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.array([[None]]), "references"),
        (np.zeros((2, 2), [("a", "i4"), ("b", "O")]), "references"),
        (np.ma.masked_equal(X, 1), "masked array"),
        ([[1, 2]], r"x\[0\] must be a NumPy array"),
        (None, "not NoneType"),
    ],
)
def test_things_that_cannot_be_moved(x, words):
    with pytest.raises(TypeError, match=words):
        reaxis.permute(x)


def test_a_result_too_large_to_allocate():
    with pytest.raises(MemoryError, match="allocate"):
        reaxis.permute(np.broadcast_to(np.uint8(1), (1 << 28, 1 << 28)))
