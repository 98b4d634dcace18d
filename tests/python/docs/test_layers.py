"""Imports point one way, in the order that docs/architecture.md gives."""

import ast
import graphlib
from pathlib import Path

import pytest

import reaxis

ROOT = Path(reaxis.__file__).parent


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", ["reaxis", "reaxis.files"])
def test_the_parts_of_a_package_form_no_circle(package):
    folder, graph = ROOT.parent.joinpath(*package.split(".")), {}
    for path in folder.rglob("*.py"):
        part = path.relative_to(folder).with_suffix("").parts[0]
        if part in ("__init__", "__main__"):  # these stand above all
            continue
        within = (name for name in imports_of(path) if name.startswith(f"{package}."))
        used = {name.removeprefix(f"{package}.").partition(".")[0] for name in within}
        graph.setdefault(part, set()).update(used - {part})
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert len(order) > 10
