"""Fills the arrays of a result in HDF5, NetCDF or Zarr, or the caller's array."""

import contextlib
from collections.abc import Iterator

from reaxis.files._errors import option, quote
from reaxis.files._formats.marks import has_marks
from reaxis.files._formats.sliced import SlicedArray, copy_texts
from reaxis.files._output.file import LastCheck, check_space
from reaxis.files._placement.placement import Placement
from reaxis.files._placement.result_file import Entry
from reaxis.files._transfer.engine import Engine, Place
from reaxis.files._transfer.file_writer import run_staged, shares_of
from reaxis.files._transfer.reader import Reader


@contextlib.contextmanager
def _same_gaps(engine: Engine, reader: Reader, entry: Entry, sink: SlicedArray) -> Iterator[None]:
    """Refuse a cast that makes a value equal to a mark, or a mark a value."""
    result, before, task = entry.tensor, entry.origin.tensor, entry.task
    is_cast = result.type.little_endian() != before.type.little_endian()
    is_marked = before.metadata is not None and has_marks(before.metadata)
    if not (is_cast and is_marked) or engine.allow_overflow or len(task.results) > 1:
        yield
        return
    sources: list[SlicedArray] = []

    def count(source: SlicedArray) -> None:
        source.gaps = 0
        sources.append(source)

    sink.gaps, usual, reader.on_open = 0, reader.on_open, count
    yield
    reader.on_open = usual
    if (gaps := sum(source.gaps or 0 for source in sources)) != sink.gaps:
        raise ValueError(
            f"{quote(result.name)} has {gaps} missing values, but as {result.type} it would "
            f"have {sink.gaps}; {option('allow_overflow')} would accept that"
        )


def _fill(engine: Engine, reader: Reader, entry: Entry, sink: SlicedArray) -> None:
    task, result, (file, before) = entry.task, entry.tensor, entry.origin
    if task.axes is not None and result.type.pickled and file.open_arrays is not None:
        copy_texts(reader.array(entry.origin), sink, task.axes)
    elif task.axes is not None and file.open_arrays is not None:
        source = reader.array(entry.origin).core("read")
        engine.permute(source, sink.core("write"), task.axes, result.nbytes, result)
    elif task.axes is not None:
        with reader.staged(entry.origin, 0) as place:
            engine.permute(
                place.holding(before), sink.core("write"), task.axes, result.nbytes, result
            )
    else:  # a chunk gathers from anywhere, so the result is completed aside
        check_space(engine.temp_dir, result.nbytes)
        with engine.scratch() as scratch:
            scratch.file.truncate(result.nbytes)
            transfers = [each for each in task.transfers if each.result == entry.number]
            halves = [share // 2 for share in shares_of(task, transfers)]
            place = Place(scratch, 0)
            run_staged(
                engine,
                reader,
                task,
                [(t, place, n) for t, n in zip(transfers, halves, strict=True)],
            )
            order, rest = tuple(range(len(result.shape))), result.nbytes - sum(halves)
            engine.permute(place.holding(result), sink.core("write"), order, rest, None)


def write_arrays(engine: Engine, placement: Placement, last_check: LastCheck) -> None:
    """Write and commit them."""
    assert placement.dataset is not None
    tensors = [entry.tensor for entry in placement.arrays.values()]
    if (folder := placement.dataset.folder) is not None:
        check_space(folder, sum(t.nbytes for t in tensors if not (t.metadata and t.metadata.codec)))
    reader = Reader(engine)
    with placement.dataset.write(last_check, reader.libraries) as sinks, reader:
        for path, entry in placement.arrays.items():
            reader.make_room()
            sink = sinks(path)
            with _same_gaps(engine, reader, entry, sink):
                _fill(engine, reader, entry, sink)
