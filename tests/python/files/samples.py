"""Files for the tests, and judges that share no code with reaxis."""

import json
from pathlib import Path

import numpy as np
import safetensors


def random_array(shape, dtype="float32", seed=0):
    """Return random bits, so NaNs with payloads too."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(seed).bytes(int(np.prod(shape)) * dtype.itemsize)
    return np.ndarray(shape, dtype, bytearray(data))


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def write_npy(path, header, data=b"", version=1):
    text = header.encode("utf-8" if version == 3 else "latin-1") + b"\n"
    length = len(text).to_bytes(2 if version == 1 else 4, "little")
    Path(path).write_bytes(b"\x93NUMPY" + bytes([version, 0]) + length + text + data)


def write_header(path, header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_tensors(path, tensors, metadata=None):
    """Write ``{name: (dtype, shape, bytes)}`` in this order, with no regard for alignment."""
    header, data = {} if metadata is None else {"__metadata__": metadata}, b""
    for name, (dtype, shape, raw) in tensors.items():
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += raw
    write_header(path, header, data)


def read_tensors(path):
    """Return ``{name: (dtype, shape, bytes)}`` as the reference library reads it."""
    found = safetensors.deserialize(Path(path).read_bytes())
    return {name: (t["dtype"], t["shape"], bytes(t["data"])) for name, t in found}


def read_metadata(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()


def snapshot(folder="."):
    """Return all that a folder holds, hidden files included."""
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in paths}


def pack_nibbles(values):
    flat = values.reshape(-1)
    return (flat[0::2] | flat[1::2] << 4).astype(np.uint8).tobytes()


def _padded(x, axis, block):
    widths = [(0, 0)] * x.ndim
    widths[axis] = (0, -x.shape[axis] % block)
    return np.pad(x, widths)


def fractal_nz(x, c0):
    x = _padded(_padded(x, -2, 16), -1, c0)
    return np.moveaxis(x.reshape(*x.shape[:-2], -1, 16, x.shape[-1] // c0, c0), -2, -4)


def nc1hwc0(x, c0):
    n, _, h, w = x.shape
    return _padded(x, 1, c0).reshape(n, -1, c0, h, w).transpose(0, 1, 3, 4, 2)


def fractal_z(x, c0):
    blocks = nc1hwc0(_padded(x, 0, 16), c0)
    return blocks.transpose(1, 2, 3, 0, 4).reshape(-1, len(blocks) // 16, 16, c0)
