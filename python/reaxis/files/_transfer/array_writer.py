"""Fills the arrays of a result in HDF5, NetCDF or Zarr, or the caller's array."""

import contextlib
from collections.abc import Iterator

from reaxis.files._errors import option, quote
from reaxis.files._formats.marks import count_changed_gaps
from reaxis.files._formats.sliced import SlicedArray, copy_texts
from reaxis.files._output.file import LastCheck
from reaxis.files._placement.placement import Placement
from reaxis.files._placement.result_file import Entry
from reaxis.files._tensors.metadata import MARKS
from reaxis.files._transfer.engine import Engine
from reaxis.files._transfer.file_writer import completed_aside
from reaxis.files._transfer.reader import Reader


@contextlib.contextmanager
def _same_gaps(engine: Engine, reader: Reader, entry: Entry) -> Iterator[None]:
    """Refuse a cast that makes a value equal to a mark, or a mark a value."""
    before, after = entry.origin.tensor, entry.tensor
    old, new = before.metadata, after.metadata
    counts: list[int] = []
    is_cast = after.type.little_endian() != before.type.little_endian()
    if is_cast and not engine.allow_overflow and old and new and old.attributes.keys() & MARKS:
        reader.inspect = lambda slab: counts.append(count_changed_gaps(slab, old, new))
    yield
    reader.inspect = None
    if any(counts):
        raise ValueError(
            f"a cast to {after.type} would make or fill gaps in {quote(after.name)} "
            f"({sum(counts)} of them); {option('allow_overflow')} would accept that"
        )


def _fill(engine: Engine, reader: Reader, entry: Entry, sink: SlicedArray) -> None:
    axes, result, source = entry.task.axes, entry.tensor, entry.origin
    if axes is None:  # a chunk gathers from anywhere
        with completed_aside(engine, reader, entry) as (place, rest):
            order = tuple(range(len(result.shape)))
            engine.permute(place.holding(result), sink.core("write"), order, rest, None)
    elif source.file.open_array is None:
        with reader.staged(source, 0) as place:
            stored = place.holding(source.tensor)
            engine.permute(stored, sink.core("write"), axes, result.nbytes, result)
    elif result.type.pickled:
        copy_texts(reader.array(source), sink, axes)
    else:
        engine.permute(reader.chunked(source), sink.core("write"), axes, result.nbytes, result)


def write_arrays(engine: Engine, placement: Placement, last_check: LastCheck) -> None:
    """Write and commit them."""
    assert placement.dataset is not None
    reader = Reader(engine)
    with placement.dataset.write(last_check) as sinks, reader:
        for path, entry in placement.arrays.items():
            reader.make_room()
            with _same_gaps(engine, reader, entry):
                _fill(engine, reader, entry, sinks(path))
