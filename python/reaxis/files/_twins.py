"""Checks that the inputs of which only one is used are equal."""

import numpy as np

from reaxis.files._compare import Comparer, part_bytes
from reaxis.files._engine import Engine, Place, Work
from reaxis.files._errors import quote
from reaxis.files._reader import Reader
from reaxis.files._steps import Twins


def _pieces_agree(engine: Engine, twins: Twins) -> bool:
    """A piece may lie in any layout, so both are first gathered in a temporary file."""
    size = twins.nbytes
    with engine.scratch() as scratch, Reader(engine) as reader:
        scratch.file.truncate(2 * size)
        places = Place(scratch, 0), Place(scratch, size)
        for source, job, place in zip(twins[:2], twins.jobs, places, strict=True):
            with reader.staged(source, 0) as origin:
                engine.run([Work(job, origin, place, 0)])
        step = part_bytes(engine.memory, twins.first.tensor.type)
        buffers = np.empty((2, min(step, size)), np.uint8)
        with engine.step(size):
            for done in range(0, size, step):
                parts = buffers[:, : size - done]
                for place, part in zip(places, parts, strict=True):
                    place.after(done).read_into(part)
                if not np.array_equal(*parts):
                    return False
    return True


def check_twins(engine: Engine, all_twins: list[Twins]) -> None:
    """Raise at the first two that differ."""
    with Comparer(engine) as comparer:
        for twins in all_twins:
            first, other = twins.first, twins.other
            if twins.jobs:
                are_equal = _pieces_agree(engine, twins)
            else:
                are_equal = comparer.compare(first.tensor.name, first, other) is None
            if are_equal:
                continue
            what = f"tensor {quote(first.tensor.name)} differs"
            if first.tensor.name != other.tensor.name:
                what = f"tensors {quote(first.tensor.name)} and {quote(other.tensor.name)} differ"
            if first.file is not other.file:
                what += f" between {first.file.path} and {other.file.path}"
            raise ValueError(f"{what}, but {twins.reason}")
