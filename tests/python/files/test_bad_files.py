import contextlib
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from files.samples import write_header, write_npy, write_tensors
from helpers import random_array
from reaxis import files


def npy(descr="'<f4'", shape="(2, 2)", fortran="False"):
    header = f"{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}}}"
    return lambda: write_npy("bad", header, bytes(16))


def entry(dtype="U8", shape=(2, 2), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def header(content, size=4):
    return lambda: write_header("bad", content, bytes(size))


def raw(content):
    return lambda: Path("bad").write_bytes(content)


def archive(name, content):
    def write():
        with zipfile.ZipFile("bad", "w") as file:
            file.writestr(name, content)

    return write


CASES = {
    "it is empty": raw(b""),
    "Git LFS pointer": raw(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
    "web page": raw(b"<!DOCTYPE html>"),
    "as torch.save writes": archive("model/data.pkl", b"\x80\x02"),
    "archive is truncated": raw(b"PK\x03\x04 and no more"),
    "not a regular file": lambda: os.mkfifo("bad"),
    "No such file": lambda: None,
    "no .safetensors file": lambda: os.mkdir("bad"),
    "weight_map": raw(b'{"architectures": []}'),
    "pickled array": npy("'|O'"),
    "a pickled array of": npy("[('a', '<i4'), ('b', '|O')]"),
    "takes 36 bytes, but 16 follow": npy(shape="(3, 3)"),
    "non-negative integers": npy(shape="(-2, -2)"),
    "overflows": npy(shape=(2**40, 2**40, 0)),
    "limit is 64": npy(shape=(1,) * 65),
    "unknown dtype": npy("'<q9'"),
    "not True or False": npy(fortran="'no'"),
    "not a Python literal": npy("open('x')"),
    "header is not a Python literal": npy("[" * 10_000),
    "version 4.0": raw(b"\x93NUMPY\x04\x00"),
    "claims 4294967295 bytes": raw(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"),
    "limit is 100000000": raw(b"\xff" * 8 + b"{}"),
    "header claims 1000 bytes": raw((1000).to_bytes(8, "little") + b"{}"),
    "tensors end at byte": header({"a": entry()}, size=3),
    "takes 16 bytes": header({"a": entry("F32")}),
    "takes 1.5 bytes": header({"a": entry("F4", [3], [0, 2])}),
    "'b' overlaps": header({"a": entry(), "b": entry()}),
    "leaves a gap": header({"a": entry(offsets=(1, 5))}, size=5),
    "dtype 'F128' is unknown": header({"a": entry("F128")}),
    "not two integers": header({"a": entry(offsets=(0, 4.0))}),
    "occurs twice": header('{"a": {}, "a": {}}'),
    "not valid JSON": header('{"a": ' + "[" * 100_000),
    "strings to strings": header({"__metadata__": {"a": 1}}),
}


@pytest.mark.parametrize("words", CASES)
def test_one_line_names_the_cause(run, words):
    CASES[words]()
    error = run("permute bad out --axes 1,0", 1).err
    assert words in error
    assert "bad" in error
    assert len(error) < 400
    assert set(os.listdir()) <= {"bad"}


def test_a_flipped_bit_in_an_archive_is_not_given_a_new_checksum(run):
    np.savez("x.npz", a=random_array((100, 100)))
    damaged = bytearray(Path("x.npz").read_bytes())
    damaged[20_000] ^= 1
    Path("x.npz").write_bytes(damaged)
    assert "CRC" in run("permute x.npz y.npz --axes 1,0", 1).err
    assert os.listdir() == ["x.npz"]


def test_damaged_files_raise_only_plain_errors():
    x = random_array((4, 20))
    np.save("0.npy", x)
    np.savez_compressed("1.npz", a=x, b=x)
    save_file({"a": x, "b": x}, "plain")
    files.convert("plain", "2.safetensors", "FRACTAL_NZ", tensors="a", axes=(1, 0))
    choose = random.Random(0)
    for name in ("0.npy", "1.npz", "2.safetensors"):
        whole = Path(name).read_bytes()
        for length in range(0, len(whole), 23):
            Path("bad").write_bytes(whole[:length])
            with pytest.raises(ValueError, match="bad"):
                files.info("bad")
        for _ in range(150):
            damaged = bytearray(whole)
            damaged[choose.randrange(-130, 350)] = choose.choice(b'\0\x7f\xff019-[{",')
            Path("bad").write_bytes(damaged)
            with contextlib.suppress(ValueError, TypeError):
                files.convert("bad", "out", "FRACTAL_NZ", tensors="*", c0=4, dry_run=True)


def test_names_are_printed_as_text(run):
    name = "a\x1b[2J\n\N{RIGHT-TO-LEFT OVERRIDE}"
    write_tensors("x", {name: ("U8", [2, 2], b"abcd")}, {name: name})
    for command, status in [
        ("info x", 0),
        ("info x --json", 0),
        ("permute x y --axes 1,0 --dry-run", 0),
        ("permute x y --axes 1,0 --tensors b", 1),
    ]:
        outcome = run(command, status)
        text = outcome.out + outcome.err
        assert "[2J" in text
        assert all(c.isprintable() for c in text.replace("\n", ""))
