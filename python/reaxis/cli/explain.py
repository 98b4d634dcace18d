"""``reaxis explain``: how a permutation is tiled on the CPU, on a GPU or on an Ascend chip."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from reaxis.ascend import find_chip
from reaxis.cli import values
from reaxis.cli.explain_chip import as_flags, explain_chip
from reaxis.cli.explain_plan import explain_plan
from reaxis.cli.explanation import Explanation, Problem
from reaxis.cli.terminal import Commands, UsageError, as_usage, printable
from reaxis.cli.tile_picture import draw
from reaxis.files._errors import trying_to

_TUNING = ("gather", "vconv", "small_shape_bytes", "share_alignment_bytes", "simt_runs")


def add_commands(commands: Commands) -> None:
    """Register this module's commands."""
    parser = commands.add_parser(
        "explain",
        help="show how a permutation is tiled",
        description="Show the strategy and the tiles that a permutation gets: from reaxis on the "
        "CPU or a GPU, or from a model of CANN's planner and kernels on an Ascend chip.",
    )
    add = parser.add_argument
    add("--shape", type=values.integers, required=True, help="such as 8,2048,32,64")
    add("--axes", type=values.integers, help="such as 0,2,1,3 (default: reversed)")
    add("--dtype", type=values.dtype, default="float32", help="default: float32")
    add(
        "--target",
        default="cpu",
        help="cpu (default), cuda, cuda:N, or a chip: ascend950, ascend910b, ascend910_93, "
        "kirinx90, kirin9030, or a part such as ascend910b4",
    )
    add("--cores", type=values.positive, metavar="N", help="CPU threads, or the chip's cores")
    add("--ub-bytes", type=values.byte_count, metavar="N", help="the chip's unified buffer")
    add("--gather", action="store_true", help="try GATHER, as current CANN does")
    add("--vconv", action="store_true", help="try VCONV and VCONV_021")
    add(
        "--small-shape-bytes",
        type=values.byte_count,
        metavar="N",
        help="SMALL_SHAPE takes what is smaller (default: 4000000, less with --vconv)",
    )
    add(
        "--share-alignment-bytes",
        type=values.byte_count,
        metavar="N",
        help="what SMALL_SHAPE rounds a core's share to (default: 128)",
    )
    add("--simt-runs", action="store_true", help="SMALL_SHAPE moves a last axis that stays in runs")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--svg", type=Path, metavar="FILE", help="draw the tiles, coloured by core")
    add("-f", "--force", action="store_true", help="let --svg replace a file that is no SVG")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    explanation = _explain(arguments)
    if arguments.svg is not None and explanation.maps:
        _check_replaceable(arguments.svg, arguments.force)
        with trying_to("write", arguments.svg):
            arguments.svg.write_text(draw(explanation.maps), encoding="utf-8")
    if arguments.json:
        print(json.dumps(explanation.data, indent=2))
    else:
        print("\n".join(map(printable, explanation.lines)))
    if arguments.svg is not None and not explanation.maps:
        raise ValueError(f"there are no tiles to draw, so {arguments.svg} was not written")


def _explain(arguments: argparse.Namespace) -> Explanation:
    with as_usage():
        problem = Problem.checked(arguments.shape, arguments.axes, arguments.dtype)
    target = arguments.target.strip().lower()
    if re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", target):
        if flags := as_flags(_given(arguments, "ub_bytes", *_TUNING)):
            raise UsageError(f"{flags}: these options need a chip as --target")
        if arguments.cores is not None and target != "cpu":
            raise UsageError("--cores does not apply to a GPU")
        return explain_plan(problem, target, arguments.cores)
    try:
        chip = find_chip(target)
    except ValueError as error:
        raise UsageError(f"--target is neither cpu, cuda nor a chip: {error}") from error
    with as_usage():
        tuning = _given(arguments, *_TUNING)
        return explain_chip(problem, chip, arguments.cores, arguments.ub_bytes, tuning)


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in names}
    return {name: v for name, v in options.items() if v is not None and v is not False}


def _check_replaceable(path: Path, force: bool) -> None:
    if force or not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(1024)
    if start and b"<svg" not in start:
        raise FileExistsError(f"{path} exists and is no SVG; --force replaces it")
