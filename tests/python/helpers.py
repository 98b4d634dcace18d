"""What the tests of every folder use. Nothing here relies on reaxis."""

import os
import subprocess
import sys

import numpy as np
import pytest


def random_array(shape, dtype="float32", seed=0):
    """Any bits at all, so NaN payloads, signalling NaNs and -0 are among the floats."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, bytearray(np.random.default_rng(seed).bytes(size)))


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def run_python(program, **variables):
    """Run a new interpreter, whose thread count only ``variables`` can set."""
    inherited = {key: value for key, value in os.environ.items() if "NUM_THREADS" not in key}
    command = [sys.executable, "-c", program]
    return subprocess.run(
        command, env=inherited | variables, capture_output=True, text=True, timeout=300
    )


needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy exports DLPack 1 from 2.1 on"
)


class Exporter:
    """An array that reaxis knows only through DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()
