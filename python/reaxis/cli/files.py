"""The commands for files: permute, convert, apply, diff and info."""

import argparse
import contextlib
import functools
import inspect
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from reaxis import _core, files
from reaxis.cli import file_reports, values
from reaxis.cli.terminal import Commands, UsageError, print_notes
from reaxis.files._errors import OptionError, option_spelling

T = TypeVar("T")

_INPUTS = (
    "a .npy, .npz, .safetensors, PyTorch or raw file, shards, HDF5 or NetCDF (file.h5:/path), "
    "a .zarr, a TIFF file, or a glob of frames in quotes"
)


def _options_of(function: Callable[..., object], arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the arguments that ``function`` has parameters for."""
    parameters = inspect.signature(function).parameters
    return {key: value for key, value in vars(arguments).items() if key in parameters}


def _add_raw_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files that do not say what they hold").add_argument
    add("--shape", type=values.integers, help="of a raw file, such as 2,3,5 or -1,384")
    add("--dtype", type=values.dtype, help="of a raw file, or of items that NumPy saved as void")
    add("--offset", type=values.byte_count, default=0, metavar="SIZE", help="of a raw file's array")


def _add_rule_options(parser: argparse.ArgumentParser, default_tensors: str) -> None:
    add = parser.add_argument_group("tensors").add_argument
    add("--tensors", action="append", metavar="GLOB", help=f"repeatable; {default_tensors}")
    add("--exclude", action="append", metavar="GLOB", help="leave these alone; repeatable")
    add("--cast", type=values.dtype, metavar="DTYPE", help="give the changed tensors this type")
    add("--bits", type=int, choices=[4], help="integers hold 4-bit elements along the last axis")
    add("--order", type=str.upper, choices=["C", "F"], default="C", help="of a .npy or raw OUT")
    _add_raw_options(parser)


def _add_memory(add: Callable[..., object]) -> None:
    add(
        "--memory",
        type=values.byte_count,
        default=_core.DEFAULT_FILE_MEMORY,
        metavar="SIZE",
        help=f"for all buffers together (default: {_core.DEFAULT_FILE_MEMORY >> 20}M)",
    )


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN", help=_INPUTS)
    parser.add_argument("destination", metavar="OUT", help="appears only once it is complete")
    add = parser.add_argument_group("running").add_argument
    add(
        "--max-file-size",
        type=values.byte_count,
        metavar="SIZE",
        help="makes OUT a folder of shards",
    )
    _add_memory(add)
    add("--threads", type=values.positive, metavar="N", help="at most this many permute")
    add("--temp-dir", metavar="DIR", help="for temporary files (default: the folder of OUT)")
    add("-f", "--force", action="store_true", help="replace OUT, which may be IN")
    add("--allow-overflow", action="store_true", help="let a cast clip, or make values infinite")
    add("--no-copy", action="store_true", help="change an HDF5 file where it lies, at its risk")
    add(
        "--attribute",
        dest="attributes",
        type=values.attribute_choice,
        action="append",
        metavar="NAME=HOW",
        help="permute, keep or drop an attribute that describes axes; repeatable",
    )
    add("-n", "--dry-run", action="store_true", help="print what would change, and write nothing")
    add("-q", "--quiet", action="store_true", help="print no progress and no summary")


def _add_permute(commands: Commands) -> None:
    summary = "permute the axes of a file's tensors"
    parser = commands.add_parser("permute", help=summary, description=summary)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--axes", type=values.integers, help="their new order, such as 0,2,1")
    add("--pattern", help="in einops' grammar, such as 'b h w c -> b c h w'")
    add("--dims", type=values.names, help="for all arrays, by name, such as lat,lon,time")
    parser.add_argument(
        "--sizes",
        type=values.named_sizes,
        action="extend",
        metavar="NAME=N",
        help="of the axes that the pattern splits off, such as n=12,d=64",
    )
    _add_rule_options(parser, "by default, all whose rank fits")
    add = parser.add_argument_group("OUT in HDF5, NetCDF or Zarr (default: as IN)").add_argument
    add("--chunks", type=values.extents, metavar="SHAPE", help="32,32,-1, lat=32,lon=32 or auto")
    add("--shard-shape", type=values.extents, metavar="SHAPE", help="of Zarr 3: whole chunks")
    add("--compression", metavar="CODEC", help="none, gzip or zstd, or with a level: gzip:9")
    add("--zarr-format", type=int, choices=[2, 3], help="3, if IN is no Zarr array")
    _add_run_options(parser)
    parser.set_defaults(run=_permute)


def _add_convert(commands: Commands) -> None:
    summary = "convert a file's tensors to or from a layout such as FRACTAL_NZ"
    parser = commands.add_parser("convert", help=summary, description=summary)
    add = parser.add_argument
    add(
        "--to",
        required=True,
        metavar="LAYOUT",
        help="such as FRACTAL_NZ, 29 or FRACTAL_Z_G4 (4 groups); "
        "ND restores what a .safetensors file records",
    )
    add("--from", dest="from_", metavar="LAYOUT", help="unless recorded, or ND for FRACTAL_NZ")
    add("--axes", type=values.integers, help="permute first, in the same pass")
    add("--c0", type=values.positive, help="the innermost block's width (default: 32 bytes)")
    add("--logical-shape", type=values.integers, metavar="SHAPE", help="of a blocked source")
    add("--skip-unaligned", action="store_true", help="leave alone what would need padding")
    _add_rule_options(parser, "a checkpoint needs it, except on the way back")
    _add_run_options(parser)
    parser.set_defaults(run=functools.partial(_rewrite, files.convert, "converted"))


def _add_apply(commands: Commands) -> None:
    summary = "rename, permute, split, merge and shard a checkpoint's tensors by a recipe"
    parser = commands.add_parser("apply", help=summary, description=summary)
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a TOML file of rules")
    add("--reverse", action="store_true", help="restore what the recipe made IN from")
    add("--reshard", action="store_true", help="go from the ranks in IN to --shards others")
    add("--shards", type=values.positive, metavar="N", help="write OUT/rank-0 to OUT/rank-(N-1)")
    _add_run_options(parser)
    parser.set_defaults(run=_apply)


def _add_diff(commands: Commands) -> None:
    summary = "compare all tensors' names, types, shapes and bits; the exit status is 0 if equal"
    parser = commands.add_parser("diff", help=summary, description=summary)
    add = parser.add_argument
    add("a", metavar="A", help=_INPUTS.replace(", PyTorch or raw", " or PyTorch"))
    add("b", metavar="B", help="the same, in any format")
    add("--json", action="store_true", help="print JSON")
    _add_memory(add)
    add("--temp-dir", metavar="DIR", help="for temporary files (default: the system's)")
    add("-q", "--quiet", action="store_true", help="print nothing but notes")
    parser.set_defaults(run=_diff)


def _add_info(commands: Commands) -> None:
    summary = "list a file's tensors, with their types, shapes and layouts"
    parser = commands.add_parser("info", help=summary, description=summary)
    parser.add_argument("source", metavar="FILE", help=_INPUTS)
    parser.add_argument("--json", action="store_true", help="print JSON")
    _add_raw_options(parser)
    parser.set_defaults(run=_info)


def add_commands(commands: Commands) -> None:
    """Register this module's commands."""
    for add in (_add_permute, _add_convert, _add_apply, _add_diff, _add_info):
        add(commands)


def _flag(parameter: str) -> str:
    name = "attribute" if parameter == "attributes" else parameter.strip("_")
    return f"--{name.replace('_', '-')}"


def _each_once(pairs: Iterable[tuple[str, T]] | None, flag: str) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, value in pairs or ():
        if found.setdefault(name, value) != value:
            raise UsageError(f"{flag} gives {name} as both {found[name]} and {value}")
    return found


@contextlib.contextmanager
def _as_command() -> Iterator[None]:
    """Clean up after ``kill`` as after Ctrl-C, and report bad options as wrong usage."""
    catch = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if catch else None
    spelling = option_spelling.set(_flag)
    try:
        yield
    except OptionError as error:
        raise UsageError(str(error)) from error
    finally:
        option_spelling.reset(spelling)
        if before is not None:
            signal.signal(signal.SIGTERM, before)


def _rewrite(
    function: Callable[..., files.Report], verb: str, arguments: argparse.Namespace, **given: object
) -> None:
    options = _options_of(function, arguments)
    options["attributes"] = _each_once(arguments.attributes, "--attribute")
    with _as_command(), file_reports.progress_bar(hidden=arguments.quiet) as progress:
        report = function(**options | given, progress=progress)
    print_notes(report.notes)
    if arguments.dry_run:
        file_reports.print_changes(report)
    if not arguments.quiet:
        file_reports.print_summary(report, verb, arguments.destination, dry_run=arguments.dry_run)


def _permute(arguments: argparse.Namespace) -> None:
    _rewrite(files.permute, "permuted", arguments, sizes=_each_once(arguments.sizes, "--sizes"))


def _apply(arguments: argparse.Namespace) -> None:
    verb = "restored" if arguments.reverse else "ported"
    _rewrite(files.apply, verb, arguments, target=arguments.destination)


def _diff(arguments: argparse.Namespace) -> int:
    options = _options_of(files.diff, arguments)
    with _as_command(), file_reports.progress_bar(hidden=arguments.quiet) as progress:
        found = files.diff(**options, progress=progress)
    print_notes(found.notes)
    if arguments.json:
        file_reports.print_comparison_json(found)
    elif not arguments.quiet:
        file_reports.print_comparison(found, arguments.a, arguments.b)
    return 0 if found.equal else 1


def _info(arguments: argparse.Namespace) -> None:
    options = _options_of(files.info, arguments)
    with _as_command():
        found = files.info(**options)
    (file_reports.print_json if arguments.json else file_reports.print_files)(found)
