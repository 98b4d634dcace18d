"""Checks that the inputs of which only one is used are equal."""

from reaxis.files._compare import Comparer, mismatch, part_bytes
from reaxis.files._engine import Engine, Place, Work
from reaxis.files._errors import quote
from reaxis.files._steps import Input, Twins


def _hold_the_same(engine: Engine, places: tuple[Place, Place], twins: Twins) -> bool:
    step = part_bytes(engine.memory, twins.first.tensor.type)
    parts = bytearray(min(step, twins.nbytes)), bytearray(min(step, twins.nbytes))
    with engine.step(twins.nbytes) as update:
        for done in range(0, twins.nbytes, step):
            for place, part in zip(places, parts, strict=True):
                place.after(done).read_into(memoryview(part)[: twins.nbytes - done])
            if parts[0] != parts[1]:
                return False
            update(done, twins.nbytes)
    return True


def _agree(engine: Engine, comparer: Comparer, twins: Twins) -> bool:
    first, other = twins.first, twins.other
    if twins.jobs:
        # A piece may lie in any layout, so both are first gathered in a temporary file.
        with engine.scratch() as scratch:
            scratch.file.truncate(2 * twins.nbytes)
            places = Place(scratch, 0), Place(scratch, twins.nbytes)
            for source, job, place in zip((first, other), twins.jobs, places, strict=True):
                with comparer.staged(source, 0) as origin:
                    engine.run([Work(job, origin, place, 0)])
            return _hold_the_same(engine, places, twins)
    if first.tensor.type.pickled or mismatch("", first.tensor, other.tensor):
        return comparer.compare(first.tensor.name, first, other) is None
    with comparer.dense(first) as a, comparer.dense(other) as b:
        return _hold_the_same(engine, (a, b), twins)


def _difference(first: Input, other: Input) -> str:
    a, b = quote(first.tensor.name), quote(other.tensor.name)
    what = f"tensor {a} differs" if a == b else f"tensors {a} and {b} differ"
    return (
        what
        if first.file is other.file
        else f"{what} between {first.file.path} and {other.file.path}"
    )


def check_twins(engine: Engine, all_twins: list[Twins]) -> None:
    """Raise at the first two that differ."""
    with Comparer(engine) as comparer:
        for twins in all_twins:
            comparer.make_room()
            if not _agree(engine, comparer, twins):
                raise ValueError(f"{_difference(twins.first, twins.other)}, but {twins.reason}")
