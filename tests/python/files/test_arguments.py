"""What only Python callers can pass."""

import numpy as np
import pytest

from helpers import random_array
from reaxis import files


def test_progress_rises_to_the_total():
    np.savez("x.npz", a=random_array((300, 200), ">f4"), b=np.arange(5))
    calls = []
    files.permute("x.npz", "y.npz", (1, 0), cast="f8", progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (300 * 200 * 8 + 40,) * 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"source": 3}, "source must be a path"),
        ({"temp_dir": 3}, "temp_dir must be a path"),
        ({"pattern": "a b -> b a", "sizes": [2]}, "sizes must map names"),
        ({"tensors": 3}, "tensors must be a string or strings"),
        ({"progress": True}, "progress must be a function"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(options, words):
    with pytest.raises(TypeError, match=words):
        files.permute(**{"source": "x.npy", "destination": "y.npy"} | options)
