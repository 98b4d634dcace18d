"""Draws the README's chart from the figures that ``permute.py --json`` wrote."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from reaxis.cli.timing import geometric_mean

LIBRARIES = {
    "reaxis": ("reaxis", "#d1495b"),
    "onednn": ("oneDNN (not 2 bytes)", "#00798c"),
    "xla": ("XLA", "#30638e"),
    "ducc": ("ducc0 (4 bytes and up)", "#66a182"),
    "torch": ("PyTorch", "#edae49"),
    "numpy": ("NumPy", "#8d96a3"),
}


def main(figures: Path, picture: Path) -> None:
    rows = [row for row in json.loads(figures.read_text()) if row["family"] != "tiny"]
    families = list(dict.fromkeys(row["family"] for row in rows))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "reaxis"})
    figure, axes = plt.subplots(figsize=(8.5, 3.2), layout="constrained")
    timed = {k: v for k, v in LIBRARIES.items() if any(k in row["of_copy"] for row in rows)}
    width = 1 / (len(timed) + 1)
    for place, (name, (label, colour)) in enumerate(timed.items()):
        means = [
            geometric_mean(
                row["of_copy"][name]
                for row in rows
                if row["family"] == family and name in row["of_copy"]
            )
            for family in families
        ]
        shift = (place - (len(timed) - 1) / 2) * width
        axes.bar([i + shift for i in range(len(families))], means, width, label=label, color=colour)
    axes.axhline(1, color="black", linestyle="--", linewidth=1, label="a plain copy")
    axes.set_xticks(range(len(families)), families)
    axes.set_ylabel("fraction of a copy's speed")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
