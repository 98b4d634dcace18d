"""Builds and runs the C++, C and shell examples of the README and the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import torch
import xarray as xr
import zarr
from safetensors.numpy import save_file

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(reaxis (?!bench).*)", re.MULTILINE)
# These need a GPU or an MPI launcher, so they are only built.
NOT_RUN = {"cuda.md", "mpi.md"}


def examples(*languages):
    block = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = [(page.name, code) for page in PAGES for code in block.findall(page.read_text())]
    assert found
    return found


def run(command, folder, **variables):
    """Return the output of a command that must succeed."""
    result = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def build_and_run(compiler, source, packages, prefix):
    (pc_file,) = prefix.glob("lib*/pkgconfig/reaxis.pc")
    query = ["pkg-config", "--cflags", "--libs", *packages.split()]
    flags = shlex.split(run(query, prefix, PKG_CONFIG_PATH=str(pc_file.parent)))
    run([*compiler, source, f"-I{HERE}", *flags], source.parent)
    return run(["./a.out"], source.parent)


def test_cpp_examples(prefix, tmp_path):
    includes, definitions, calls = ['#include "doc_variables.hpp"\n'], [], []
    for number, (page, code) in enumerate(examples("cpp")):
        includes += INCLUDE.findall(code)
        body = f'#line 1 "{page}"\n{INCLUDE.sub("", code)}'
        if re.search(r"^void \w+\(", body, re.MULTILINE):
            definitions.append(body)
            continue
        definitions.append(f"void example_{number}() {{\n{body}}}\n")
        if page not in NOT_RUN:
            calls.append(f'std::cout << "{page}" << std::endl; example_{number}();\n')
    source = tmp_path / "examples.cpp"
    source.write_text("".join([*includes, *definitions, "int main() {\n", *calls, "}\n"]))
    printed = build_and_run(["c++", "-std=c++20"], source, "reaxis-mpi reaxis-ascendc", prefix)
    assert "README.md" in printed


def test_the_ascendc_example(prefix, tmp_path):
    source = Path(shutil.copy(ROOT / "examples/ascendc/ping_pong.cpp", tmp_path))
    printed = build_and_run(["c++", "-std=c++20"], source, "reaxis-ascendc", prefix).splitlines()
    assert printed[0] == "with all waits: the copy is right, and 28 of 32 loads can overlap a store"
    assert printed[1].startswith("with one missing: the copy is right")
    assert "a wait for MTE3_MTE2 is missing" in printed[2]


def test_c_examples(prefix, tmp_path):
    source = tmp_path / "example.c"
    for _, code in examples("c"):
        given = "#include <stdio.h>\nfloat x[1 << 21], y[1 << 21];\n"
        main = f"int main(void) {{\n{INCLUDE.sub('', code)}}}\n"
        source.write_text("".join([given, *INCLUDE.findall(code), main]))
        assert build_and_run(["cc", "-std=c99"], source, "reaxis", prefix) == ""


@pytest.fixture
def inputs(tmp_path):
    """Small stand-ins for the files that the examples name."""
    np.save(tmp_path / "volume.npy", np.ones((4, 5, 6), np.float32))
    np.savez(tmp_path / "images.npz", images=np.ones((2, 8, 8, 3), np.uint8))
    np.ones((50, 70), np.float16).tofile(tmp_path / "x.bin")
    (tmp_path / "rec.dat").write_bytes(bytes(314 + 10 * 384 * 2))
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file["entry/data"] = np.ones((16, 16, 64, 64), np.uint8)
    cube = np.ones((3, 4, 5), np.float32)
    xr.Dataset({"t2m": (("time", "lat", "lon"), cube)}).to_netcdf(tmp_path / "era5.nc")
    zarr.create_array(tmp_path / "a.zarr", data=cube)
    (tmp_path / "frames").mkdir()
    tifffile.imwrite(tmp_path / "frames/1.tif", cube[0])
    (tmp_path / "r.toml").write_text('[[rule]]\nfrom = "w"\nshard = 0')
    (tmp_path / "llama").mkdir()
    for rank in range(3):
        torch.save({"w": torch.ones(2, 2)}, tmp_path / f"llama/consolidated.0{rank}.pth")
        (tmp_path / f"tp3/rank-{rank}").mkdir(parents=True)
        save_file({"w": cube[0]}, tmp_path / f"tp3/rank-{rank}/model.safetensors")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "SmolLM2-135M").mkdir()
    rows = {"q": 576, "k": 192, "v": 192, "o": 6, "gate": 6, "up": 6}
    llama = {f"model.{name}_proj.weight": np.ones((n, 6), np.float16) for name, n in rows.items()}
    llama["model.embed_tokens.weight"] = np.ones((9, 6), np.float16)
    save_file(llama, tmp_path / "SmolLM2-135M/model.safetensors")
    for folder, tensor, shape in [
        ("model", "q_proj.weight", (20, 40)),
        ("distilgpt2", "transformer.h.0.attn.c_attn.weight", (20, 40)),
        ("resnet18.a1_in1k", "layer2.0.conv1.weight", (8, 3, 3, 3)),
    ]:
        (tmp_path / folder).mkdir()
        names = [tensor, "layer2.0.downsample.0.weight"]
        tensors = {name: np.ones(shape, np.float32) for name in names}
        save_file(tensors, tmp_path / folder / "model.safetensors")
    return tmp_path


def test_reaxis_commands(inputs):
    commands = [line for _, code in examples("sh", "console") for line in COMMAND.findall(code)]
    assert commands
    define = f'reaxis() {{ {shlex.quote(sys.executable)} -m reaxis "$@"; }}'
    for command in commands:
        run(["bash", "-c", f"{define}; {command}"], inputs, PYTHONPATH=str(ROOT / "python"))


def test_building_with_the_names_of_cann(prefix, tmp_path):
    (script,) = [code for _, code in examples("sh") if "ASCEND_HOME_PATH" in code]
    shutil.copy(ROOT / "examples/acl/permute.c", tmp_path / "main.cpp")
    assert run(["bash", "-ec", script], tmp_path, PREFIX=str(prefix))


def test_the_other_shell_examples_parse_and_name_real_scripts():
    for page, code in examples("sh"):
        run(["bash", "-nc", code], ROOT)
        for path in re.findall(r"(?<![\w/])(?:scripts|examples|bench)/[\w./-]+", code):
            assert (ROOT / path).exists(), f"{page} names {path}"
