"""What the file commands print."""

import collections
import contextlib
import dataclasses
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from reaxis.cli.terminal import counted, print_notes, printable, table_row
from reaxis.files import Comparison, Difference, FileInfo, Report, TensorInfo
from reaxis.files._errors import shortened, some_of
from reaxis.files._formats.safetensors import PORTS_KEY
from reaxis.files._rules.tasks import NOT_SELECTED
from reaxis.files._tensors import layout_records

_MAX_METADATA_SHOWN = 100
_MAX_COLUMN = 80  # one long name does not push all rows apart


def _size(count: float) -> str:
    units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]
    if count < 1024:
        return f"{count:.0f} B"
    while (count := count / 1024) >= 1024 and len(units) > 1:
        units.pop(0)
    return f"{count:.1f} {units[0]}"


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "ascii"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    """Print rows whose last column is a number, without the columns that only have a heading."""
    cells = [[printable(cell) for cell in row] for row in rows]
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    widths = [min(max(map(len, column)), _MAX_COLUMN) for column in columns]
    for row in zip(*columns, strict=True):
        _print(table_row(row, widths, text_columns=len(widths) - 1))


def _dtype(tensor: TensorInfo) -> str:
    return shortened(tensor.dtype, _MAX_COLUMN)


def _shape(tensor: TensorInfo) -> str:
    names = tensor.dimensions or (None,) * len(tensor.shape)
    pairs = zip(names, tensor.shape, strict=True)
    return f"[{', '.join(f'{name}: {n}' if name else str(n) for name, n in pairs)}]"


def _layout(tensor: TensorInfo) -> str:
    grids = {"chunks": tensor.chunks, "shards": tensor.shards}
    if parts := [f"{name} of {list(grid)}" for name, grid in grids.items() if grid is not None]:
        return ", ".join([*parts, *filter(None, [tensor.codec])])
    if tensor.layout is None:
        return "Fortran order" if tensor.fortran_order else ""
    return f"{tensor.layout} of {list(tensor.logical_shape or ())}"


def print_files(files: Sequence[FileInfo]) -> None:
    """Print a heading, the metadata and a table for each file."""

    def totals(tensors: Sequence[TensorInfo]) -> str:
        return f"{counted(len(tensors), 'tensor')}, {_size(sum(t.nbytes for t in tensors))}"

    for file in files:
        _print(printable(f"{file.path}: {file.format}, {totals(file.tensors)}"))
        for key, text in file.metadata.items():
            if key not in (layout_records.KEY, PORTS_KEY):
                cut = "..." if len(text) > _MAX_METADATA_SHOWN else ""
                _print(printable(f"metadata {key}: {text[:_MAX_METADATA_SHOWN]}{cut}"))
        rows = [(t.name, _dtype(t), _shape(t), _layout(t), _size(t.nbytes)) for t in file.tensors]
        _print_table([("tensor", "dtype", "shape", "layout", "size"), *rows])
        print_notes(f"{file.path}: {note}" for note in file.notes)
        if len(files) > 1:
            print()
    if len(files) > 1:
        print(f"{len(files)} files, {totals([t for file in files for t in file.tensors])}")


def print_json(files: Sequence[FileInfo]) -> None:
    """Print the same for programs."""
    print(json.dumps([dataclasses.asdict(file) for file in files], indent=2, default=str))


def print_changes(report: Report) -> None:
    """Print a row for each tensor that was selected."""

    def stored(tensor: TensorInfo) -> str:
        how = tensor.layout or (tensor.chunks and f"in {_layout(tensor)}") or ""
        return f"{_dtype(tensor)} {_shape(tensor)} {how}".rstrip()

    rows = [
        (
            tensor.before.name,
            stored(tensor.before),
            stored(tensor.after) if tensor.changed else f"left alone: {tensor.left_alone}",
            "" if tensor.after.name == tensor.before.name else tensor.after.name,
            str(tensor.rule or ""),
            _size(tensor.after.nbytes),
        )
        for tensor in report.tensors
        if tensor.left_alone != NOT_SELECTED
    ]
    rows += [(tensor.name, stored(tensor), "dropped", "", "", "-") for tensor in report.dropped]
    _print_table([("tensor", "from", "to", "as", "rule", "size"), *rows])


def print_summary(report: Report, verb: str, destination: str, *, dry_run: bool) -> None:
    """Print one line."""
    # The parts of a split have one source.
    sources = {n if t.rule is None else t.before.name: t for n, t in enumerate(report.tensors)}
    reasons = collections.Counter(tensor.left_alone for tensor in sources.values())
    text = f"{reasons.pop(None, 0)} of {counted(len(sources) + len(report.dropped), 'tensor')}"
    text += f" would be {verb}" if dry_run else f" {verb}"
    del reasons[NOT_SELECTED]
    if reasons:
        text += f" (left alone: {', '.join(f'{n} x {why}' for why, n in reasons.items())})"
    if report.dropped:
        text += f" (dropped: {some_of([tensor.name for tensor in report.dropped])})"
    if spared := [tensor.before.name for tensor in report.tensors if tensor.spared_cast]:
        text += f" (--cast spared {some_of(spared)})"
    size = report.nbytes
    text += f", {_size(size)}"
    if dry_run:
        text += " in all; nothing was written"
    else:
        text += f" in {report.seconds:.2f} s ({_size(size / max(report.seconds, 1e-6))}/s"
        text += ", two passes)" if report.passes > 1 else ")"
    _print(printable(f"{destination}: {text}"))


def _how_it_differs(found: Difference, a_name: str, b_name: str) -> str:
    a, b = found.a, found.b
    if found.kind == "not_compared":
        return f"not compared: {found.reason}"
    if a is None or b is None:
        return f"only in {a_name if b is None else b_name}"
    if found.kind != "values":
        what = "type" if found.kind == "dtype" else "shape"
        return f"other {what}: {_dtype(a)} {list(a.shape)} against {_dtype(b)} {list(b.shape)}"
    verb = "differs" if found.count == 1 else "differ"
    text = f"{found.count} of {counted(math.prod(a.shape), 'element')} {verb}"
    if found.largest is None:
        return text
    if math.isnan(found.largest):
        return f"{text}, and some are NaN"
    return f"{text}, by at most {found.largest:{'d' if isinstance(found.largest, int) else '.6g'}}"


def print_comparison(comparison: Comparison, a: str, b: str) -> None:
    """Print a line for each tensor that differs, and one for all."""
    for found in comparison.differences:
        _print(printable(f"{found.name}: {_how_it_differs(found, a, b)}"))
    passed_over = [found.name for found in comparison if found.kind == "not_compared"]
    tensors, count = counted(comparison.tensors, "tensor"), len(comparison) - len(passed_over)
    text = f"{count} of {tensors} {'differs' if count == 1 else 'differ'}"
    text += f"; not compared: {some_of(passed_over)}" if passed_over else ""
    _print(printable(text) if comparison.differences else f"equal: {tensors}")


def print_comparison_json(comparison: Comparison) -> None:
    """Print the same for programs. JSON has no NaN or infinity, so those are strings."""
    document = {"equal": comparison.equal, **dataclasses.asdict(comparison)}
    for found in document["differences"]:
        if found["largest"] is not None and not math.isfinite(found["largest"]):
            found["largest"] = str(found["largest"])
    print(json.dumps(document, indent=2))


@contextlib.contextmanager
def progress_bar(*, hidden: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a function that draws a bar with rate and time left, if stderr is a terminal."""
    if hidden or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm  # takes longer to import than a small file takes to convert

    with contextlib.ExitStack() as stack:
        bar = None

        def draw(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                bar = tqdm(total=total, unit="B", unit_scale=True, unit_divisor=1024, leave=False)
                stack.enter_context(bar)
            bar.update(done - bar.n)

        yield draw
