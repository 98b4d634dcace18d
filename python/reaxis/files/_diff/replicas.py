"""Checks that the inputs of which only one is used are equal."""

from reaxis.files._diff.tensors import Comparer, mismatch
from reaxis.files._errors import quote
from reaxis.files._rules.tasks import Input, Replicas
from reaxis.files._transfer.engine import Engine, Place, Work


def _agree(engine: Engine, comparer: Comparer, replicas: Replicas) -> bool:
    first, other, _, size, _ = replicas

    def are_equal(a: Place, b: Place) -> bool:
        with engine.progress_of(size) as update:
            return not any(comparer.parts(a, b, size, first.tensor.type, update))

    if replicas.jobs:
        # A piece may lie in any layout, so both are first gathered in a temporary file.
        with engine.scratch() as scratch:
            scratch.file.truncate(2 * size)
            places = Place(scratch, 0), Place(scratch, size)
            for source, job, place in zip((first, other), replicas.jobs, places, strict=True):
                with comparer.staged(source, 0) as origin:
                    engine.run([Work(job, origin, place, 0)])
            return are_equal(*places)
    if first.tensor.type.pickled or mismatch("", first.tensor, other.tensor):
        return comparer.compare(first.tensor.name, first, other) is None
    with comparer.dense(first) as a, comparer.dense(other) as b:
        return are_equal(a, b)


def _difference(first: Input, other: Input) -> str:
    a, b = quote(first.tensor.name), quote(other.tensor.name)
    what = f"tensor {a} differs" if a == b else f"tensors {a} and {b} differ"
    return (
        what
        if first.file is other.file
        else f"{what} between {first.file.path} and {other.file.path}"
    )


def check_replicas(engine: Engine, all_replicas: list[Replicas]) -> None:
    """Raise at the first two that differ."""
    with Comparer(engine) as comparer:
        for replicas in all_replicas:
            comparer.make_room()
            if not _agree(engine, comparer, replicas):
                raise ValueError(
                    f"{_difference(replicas.first, replicas.other)}, but {replicas.reason}"
                )
