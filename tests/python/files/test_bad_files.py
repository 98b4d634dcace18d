import os
import random
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from files.samples import write_header, write_npy, write_tensors
from helpers import random_array, run_python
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
    "its pickle is damaged": archive("model/data.pkl", b"\x80\x02"),
    "list of members at its end is missing": raw(b"PK\x03\x04 and no more"),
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
    "not a valid dtype": npy("'<q9'"),
    "is an array": npy("('<f2', (2,))"),
    "not a valid bool": npy(fortran="'no'"),
    "its .npy header is not valid": npy("open('x')"),
    ".npy header is not valid": npy("[" * 10_000),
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


def test_a_type_of_many_fields_takes_a_short_line(run):
    write_npy("bad", str({"descr": "B," * 2000, "fortran_order": False, "shape": (0, 0)}))
    for command, status in [
        ("info bad", 0),
        ("permute bad y --axes 1,0 --dry-run", 0),
        ("permute bad y --axes 1,0 --cast float32", 1),
        ("permute bad y.safetensors --axes 1,0", 1),
    ]:
        outcome = run(command, status)
        assert "('f0', 'u1')" in outcome.out + outcome.err
        assert max(map(len, (outcome.out + outcome.err).splitlines())) < 250


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on address space")
def test_a_header_that_exhausts_memory():
    write_header("bad", '{"a": [' + "[]," * 3_000_000 + "[]]}")
    done = run_python("""
import resource, sys
from reaxis import cli
from reaxis.cli import parser
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (50 << 20), -1))
sys.exit(cli.main(["info", "bad"]))
""")
    assert done.stderr == "reaxis: bad: its header does not fit into memory\n"


@pytest.mark.parametrize("text", ["", "Entry not found", "```json\n{}", '{"weight_map": {"a"'])
@pytest.mark.parametrize("source", [".", "m.safetensors.index.json"])
def test_an_index_that_is_not_json(run, source, text):
    Path("m.safetensors.index.json").write_text(text)
    assert "index.json: it is not valid JSON: Expecting" in run(f"info {source}", 1).err


def test_an_archive_that_ends_within_a_member():
    np.savez("x.npz", a=random_array((500, 500)))
    with pytest.raises(ValueError, match=r"x\.npz: the archive .*: it ends within a member"):
        files.permute("x.npz", "y.npz", progress=lambda *_: os.truncate("x.npz", 500_000))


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
        refused = 0
        for _ in range(150):
            damaged = bytearray(whole)
            damaged[choose.randrange(-130, 350)] = choose.choice(b'\0\x7f\xff019-[{",')
            Path("bad").write_bytes(damaged)
            try:
                files.convert("bad", "out", "FRACTAL_NZ", tensors="*", c0=4, dry_run=True)
            except (ValueError, TypeError) as error:
                refused += str(error).startswith("bad: ")
        assert 20 < refused < 150  # some damage is to data, and cannot be seen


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
