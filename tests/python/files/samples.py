"""Files for the tests, and judges that share no code with reaxis."""

import json
from pathlib import Path

import safetensors
from safetensors.numpy import load_file, save_file

from layouts.formulas import pack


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
    return pack(values.reshape(-1)).tobytes()


def save_shards(folder, *shards):
    """Write a checkpoint as Hugging Face does, with a config beside it."""
    folder = Path(folder)
    folder.mkdir()
    weight_map = {}
    for number, tensors in enumerate(shards, 1):
        name = f"model-{number:05}-of-{len(shards):05}.safetensors"
        save_file(tensors, folder / name, {"format": "pt"})
        weight_map |= dict.fromkeys(tensors, name)
    size = sum(x.nbytes for tensors in shards for x in tensors.values())
    index = {"metadata": {"total_size": size}, "weight_map": weight_map}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    (folder / "config.json").write_text('{"n_head": 2, "text": {"experts": 3}}')


def load_checkpoint(folder):
    """Load a folder as Hugging Face does, and hold its index to its files."""
    folder = Path(folder)
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        assert [path.name for path in folder.glob("*.safetensors")] == ["model.safetensors"]
        return load_file(folder / "model.safetensors")
    index = json.loads(index.read_text())
    shards = {path.name: load_file(path) for path in folder.glob("*.safetensors")}
    assert index["weight_map"] == {name: file for file in shards for name in shards[file]}
    tensors = {name: x for shard in shards.values() for name, x in shard.items()}
    assert index["metadata"]["total_size"] == sum(x.nbytes for x in tensors.values())
    return tensors


def assert_same_tensors(actual, expected):
    assert actual.keys() == expected.keys()
    for name, x in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (x.dtype, x.shape), name
        assert actual[name].tobytes() == x.tobytes(), name
