"""The frames that a glob stands for, in the order of their numbers."""

import glob
import os
import re
from pathlib import Path


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Return a key that sorts 2 before 10."""
    pairs = re.findall(r"(\D*)(\d*)", str(path))
    return [(text.lower(), int(digits or -1)) for text, digits in pairs]


def _order_by_value(path: Path) -> list[tuple[str, float]]:
    """Return a key for which numbers may have a sign and decimals."""
    pairs = re.findall(r"(\D*?)((?:(?<![^\W_])-)?\d+(?:\.\d+)?|$)", str(path))
    return [(text.lower(), float(number or "-inf")) for text, number in pairs]


def matching(pattern: Path) -> list[Path] | None:
    """Return the files of a glob in natural order, or ``None`` for a plain name."""
    if os.path.lexists(pattern) or not re.search(r"[*?]|\[.+\]", str(pattern)):
        return None
    if not (paths := sorted(map(Path, glob.glob(str(pattern), recursive=True)))):
        raise FileNotFoundError(f"no file matches {pattern}")
    paths.sort(key=_natural_order)
    for one, other in zip(paths, sorted(paths, key=_order_by_value), strict=True):
        if one != other:
            raise ValueError(
                f"whether {one} or {other} comes first depends on whether their numbers have signs "
                "or decimals; rename them, or list them in Python"
            )
    return paths
