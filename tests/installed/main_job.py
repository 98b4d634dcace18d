"""The main job, for a new installation to run. Its arguments are modules to import first."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

for name in sys.argv[1:]:
    importlib.import_module(name)
reaxis = importlib.import_module("reaxis")

x = np.random.default_rng(0).random((8, 3, 224, 224), np.float32)
expected = x.transpose(0, 2, 3, 1)
for _ in range(2):  # a repeated call takes a shorter way
    assert np.array_equal(reaxis.permute(x, (0, 2, 3, 1)), expected)
    assert np.array_equal(reaxis.rearrange(x, "b c h w -> b h w c", c=3), expected)
    if torch := sys.modules.get("torch"):
        assert np.array_equal(reaxis.permute(torch.from_numpy(x), [0, 2, 3, 1]).numpy(), expected)

with tempfile.TemporaryDirectory() as folder:
    np.save(f"{folder}/x.npy", x)
    for line in (
        "permute x.npy y.npy --axes 0,2,3,1",
        "info y.npy",
        "explain --shape 8,3,224,224 --axes 0,2,3,1 --dtype float32",
    ):
        command = [Path(sys.executable).with_name("reaxis"), *line.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    assert np.array_equal(np.load(f"{folder}/y.npy"), expected)
