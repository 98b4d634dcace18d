"""What a result may replace, what it may be called, and who may read it."""

import io
import json
import os
import stat
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from files.samples import read_metadata, snapshot, write_header, write_tensors
from helpers import assert_same, random_array
from reaxis import files

X = random_array((20, 30))
ENTRY = {"dtype": "U8", "shape": [2, 2], "data_offsets": [0, 4]}


def saved(save, *arrays):
    stream = io.BytesIO()
    for array in arrays:
        save(stream, array)
    return stream.getvalue()


def archive_of(member):
    with zipfile.ZipFile("x", "w") as archive:
        archive.writestr("a.npy", member)


@pytest.fixture
def model():
    Path("in/vae").mkdir(parents=True)
    save_file({"a": X}, "in/model.safetensors", {"format": "pt"})
    save_file({"b": X[:7]}, "in/vae/model.safetensors", {"format": "pt", "part": "vae"})
    Path("in/config.json").write_text("{}")


@pytest.fixture(autouse=True)
def _umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


MORE_THAN_TENSORS = {
    "2528 bytes after the array": lambda: Path("x").write_bytes(saved(np.save, X, X)),
    "after the array of member 'a.npy'": lambda: archive_of(saved(np.save, X, X)),
    "bytes before the archive": lambda: Path("x").write_bytes(saved(np.savez, X, X)),
    "bytes after the archive": lambda: Path("x").write_bytes(saved(np.savez, X) + b"signature"),
    "5 bytes after the last tensor": lambda: write_header("x", {"a": ENTRY}, b"abcd-more"),
    "fields 'sha256'": lambda: write_header("x", {"a": ENTRY | {"sha256": "00"}}, b"abcd"),
}


@pytest.mark.parametrize("what", MORE_THAN_TENSORS)
def test_what_is_not_understood_is_noted_and_never_replaced(run, what):
    MORE_THAN_TENSORS[what]()
    os.symlink("x", "link")
    before = snapshot()
    for paths in ("x x", "link x", "x ./x --dry-run"):
        assert what in run(f"permute {paths} --axes 1,0 --force", 1).err
    assert snapshot() == before
    assert what in run("permute x y --axes 1,0").err


def test_a_shard_with_more_than_tensors_is_not_replaced(model, run):
    with open("in/vae/model.safetensors", "ab") as file:
        file.write(b"more")
    before = snapshot()
    assert "vae/model.safetensors: replacing" in run("permute in in --axes 1,0 -f", 1).err
    assert snapshot() == before


def test_an_archive_keeps_its_comments_and_notes_what_another_format_drops(run):
    np.savez("x.npz", a=X)
    with zipfile.ZipFile("x.npz", "a") as archive:
        archive.comment = b"of the archive"
        archive.getinfo("a.npy").comment = b"of the member"
        archive.writestr("notes.txt", "text")
    run("permute x.npz x.npz --axes 1,0 --force")
    with zipfile.ZipFile("x.npz") as archive:
        assert archive.comment == b"of the archive"
        assert archive.getinfo("a.npy").comment == b"of the member"
    assert "notes.txt has no place" in run("permute x.npz y.safetensors --axes 1,0").err


@pytest.mark.parametrize("can_swap", [True, False])
@pytest.mark.parametrize("extra", [[], ["out/extra"]])
def test_nothing_is_written_through_a_link(model, run, monkeypatch, extra, can_swap):
    if not can_swap:
        monkeypatch.setattr("reaxis.files._output.system.exchange", lambda a, b: False)
    os.mkdir("out")
    os.symlink("../in/vae", "out/vae")
    os.symlink("../in/config.json", "out/config.json")
    os.link("in/model.safetensors", "out/model.safetensors")
    for name in extra:
        Path(name).touch()
    before = snapshot("in")
    run("permute in out --axes 1,0 --force")
    assert snapshot("in") == before
    assert_same(load_file("out/vae/model.safetensors")["b"], X[:7].T)
    assert all(map(os.path.exists, extra))


def replace_by_rename(path):
    Path("newer").write_bytes(Path(path).read_bytes()[:-1] + b" ")
    os.replace("newer", path)


def write_and_keep_the_date(path):
    status = os.stat(path)
    while os.stat(path).st_ctime_ns == status.st_ctime_ns:  # the clock of files is coarse
        with open(path, "r+b") as file:
            file.seek(-1, os.SEEK_END)
            file.write(b" ")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change", [replace_by_rename, write_and_keep_the_date])
@pytest.mark.parametrize(
    ("source", "changed"),
    [
        ("in/model.safetensors", "in/model.safetensors"),
        ("in", "in/model.safetensors"),
    ],
)
def test_an_input_that_changes_at_the_last_moment_is_kept(model, source, changed, change):
    newer = {}

    def change_once(done, total):
        if done == total and not newer:
            change(changed)
            newer.update(snapshot("in"))

    with pytest.raises(OSError, match=f"{changed} changed while it was being read"):
        files.permute(source, source, force=True, progress=change_once)
    assert snapshot("in") == newer


@pytest.mark.parametrize("nameless_files", [True, False])
@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o666, 0o644), (0o4750, 0o750)])
def test_a_new_file_has_the_mode_that_cp_gives(monkeypatch, nameless_files, mode, expected):
    if not nameless_files:
        monkeypatch.setattr("reaxis.files._output.file._open_nameless", lambda *_: None)
    np.save("x.npy", X)
    os.chmod("x.npy", mode)
    meanwhile = set()

    def look(done, total):
        meanwhile.update(map(mode_of, Path().glob(".reaxis-*")))

    files.permute("x.npy", "y.npz", progress=look)
    assert mode_of("y.npz") == expected
    assert meanwhile <= {expected}


@pytest.mark.parametrize("target", ["out", "in"])
@pytest.mark.parametrize("extra", [[], ["in/.git"]])
def test_a_folder_keeps_its_modes_and_its_empty_folders(model, run, target, extra):
    for folder in ["in/empty", *extra]:
        os.mkdir(folder)
    Path("in/run.sh").touch()
    modes = {".": 0o750, "vae": 0o700, "empty": 0o555, "run.sh": 0o775, "model.safetensors": 0o400}
    for name, mode in modes.items():
        os.chmod(f"in/{name}", mode)
    run(f"permute in {target} --axes 1,0 --force")
    umask = 0o022 if target == "out" else 0
    assert {name: mode_of(f"{target}/{name}") for name in modes} == {
        name: mode & ~umask for name, mode in modes.items()
    }
    assert set(os.listdir()) == {"in", target}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_in_place_keeps_the_owner(model, run):
    paths = ["in", "in/vae", "in/vae/model.safetensors", "in/config.json"]
    for path in paths:
        os.chown(path, 1234, 5678)
    run("permute in in --axes 1,0 --force")
    assert {(os.stat(path).st_uid, os.stat(path).st_gid) for path in paths} == {(1234, 5678)}


def test_in_place_keeps_the_access_list(run):
    np.save("x.npy", X)
    # The owner and one more user may read and write; the mask shows as the group's bits.
    entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("x.npy", "system.posix_acl_access", access)
    except (OSError, AttributeError):
        pytest.skip("this file system has no access lists")
    run("permute x.npy x.npy --axes 1,0 --force")
    assert os.getxattr("x.npy", "system.posix_acl_access") == access


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["w\0a", "w\0b"], "null character"),
        (["../w"], "out of the archive"),
        (["a/../../w"], "out of the archive"),
        (["/w"], "out of the archive"),
        (["..\\w"], "out of the archive"),
        (["w" * 70_000], "at most 65535 bytes"),
        (["w", "w.npy"], "would stand for the tensor 'w'"),
        (["\ud800"], "not UTF-8"),
    ],
)
def test_names_that_an_archive_cannot_hold(run, names, words):
    write_tensors("x", dict.fromkeys(names, ("U8", [2, 2], b"abcd")))
    error = run("permute x y.npz --axes 1,0 --dry-run", 1).err
    assert words in error
    assert len(error) < 400


def test_unusual_names_that_an_archive_can_hold():
    tensors = dict.fromkeys(["block/dense/kernel:0", "w:0", "a..b", "\xe9", "", "v.npy"], X)
    save_file(tensors, "x")
    files.permute("x", "y.npz")
    with np.load("y.npz") as result:
        assert sorted(result) == sorted(tensors)
        assert_same(result["v.npy"], X.T)


@pytest.mark.parametrize("source", ["in", "in/model.safetensors"])
@pytest.mark.parametrize("name", ["y.gguf", "y.PT", "y.nwb", "y.npy.gz", "y.csv"])
def test_a_name_that_promises_another_format_is_refused(model, run, source, name):
    assert "does not write" in run(f"permute {source} {name} --axes 1,0", 2).err
    assert os.listdir() == ["in"]


@pytest.mark.parametrize(("name", "load"), [("y.safetensors", load_file), ("y.npz", np.load)])
def test_shards_are_merged_into_a_file(model, run, name, load):
    os.chmod("in/vae/model.safetensors", 0o600)
    assert "and not in/config.json" in run(f"permute in/ {name} --axes 1,0").err
    merged = dict(load(name))
    assert merged.keys() == {"a", "b"}
    assert_same(merged["a"], X.T)
    assert_same(merged["b"], X[:7].T)
    assert mode_of(name) == 0o600


def test_a_merged_file_has_all_metadata_and_converts_back(model, run):
    run("convert in nz --to NZ --tensors '*'")
    run("convert nz y.safetensors --to ND --tensors a")
    metadata = read_metadata("y.safetensors")
    assert list(json.loads(metadata.pop("reaxis.layouts"))["tensors"]) == ["b"]
    assert metadata == {"format": "pt", "part": "vae"}
    run("convert y.safetensors z.safetensors --to ND")
    assert_same(load_file("z.safetensors")["b"], X[:7])


def test_merging_never_drops_a_tensor(model, run):
    assert "2 tensors" in run("permute in y.npy --axes 1,0", 1).err
    save_file({"a": X}, "in/model.fp16.safetensors")
    assert "have a tensor 'a'" in run("permute in y.safetensors --axes 1,0", 1).err


@pytest.mark.parametrize("name", ["y.safetensors/", "y.pt/", "model-1.5"])
def test_a_folder_may_have_any_name(model, run, name):
    run(f"permute in {name} --axes 1,0")
    assert snapshot(name).keys() == snapshot("in").keys()


def test_weights_in_the_old_layout_are_named(model):
    copied = ["in/pytorch_model.bin", "in/vae/model.onnx"]
    os.mkdir("out")
    for name in [*copied, "out/model-00002.safetensors"]:
        Path(name).write_bytes(b"weights")
    notes = files.permute("in", "out", force=True).notes
    assert [note.partition(":")[0] for note in notes] == [*copied, "out/model-00002.safetensors"]
