"""What a run has decided: tasks, each of which makes some tensors from some others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._errors import quote, some_of
from reaxis.files._report import TensorReport
from reaxis.files._rules.changes import Change
from reaxis.files._tensors.stored import StoredFile, Tensor

NOT_SELECTED = "not selected"


class Input(NamedTuple):
    """A tensor, and the file that holds it."""

    file: StoredFile
    tensor: Tensor


class Transfer(NamedTuple):
    """What one input gives one result, between their first bytes. Without a job, all its bytes."""

    input: int
    result: int
    job: _core.FileJob | None
    is_repeat: bool = False  # another rank gets the same


@dataclass(slots=True)
class Task:
    """``results`` holds those of each of ``ranks`` in turn. What no transfer writes is zero."""

    inputs: Sequence[Input]
    results: list[Tensor]
    transfers: Sequence[Transfer]
    ranks: int = 1
    left_alone: str | None = None
    spared_cast: bool = False
    rule: int | None = None
    # The new order, if each result is its only input, permuted.
    axes: Dims | None = None

    def store_as(self, results: list[Tensor]) -> None:
        """Give the results another order of bytes or of axes, in the same pass."""
        transfers = []
        for transfer in self.transfers:
            old, new, job = self.results[transfer.result], results[transfer.result], transfer.job
            if not new.type.pickled:
                last = Change(old, new).job()
                job = job.then(last) if job else last
            transfers.append(transfer._replace(job=job))
        self.results, self.transfers = results, transfers

    def reports(self) -> Iterator[TensorReport]:
        """Yield the public description of each input and result of rank 0 that meet."""
        count = len(self.results) // self.ranks
        pairs = [(t.input, t.result % count) for t in self.transfers]
        fed = {result for _, result in pairs}
        pairs += [(0, result) for result in range(count) if result not in fed]  # empty ones
        seen = set()
        for source, result in pairs:
            before, after = self.inputs[source].tensor, self.results[result]
            if (before.name, result) not in seen:
                seen.add((before.name, result))
                rest = self.left_alone, self.spared_cast, self.rule
                yield TensorReport(before.info(), after.info(), *rest)


class Replicas(NamedTuple):
    """Only the first is used, which is right only if the two are equal.

    With ``jobs``, that holds for the piece of each that they write to the start of a file.
    """

    first: Input
    other: Input
    reason: str  # why they should be
    nbytes: int
    jobs: tuple[_core.FileJob, ...] = ()


@dataclass
class Decision:
    """All that rules make of a source. A ``None`` in ``metadata`` removes its key."""

    tasks: list[Task]
    notes: list[str] = field(default_factory=list)
    metadata: dict[str, str | None] = field(default_factory=dict)
    dropped: list[Tensor] = field(default_factory=list)
    replicas: list[Replicas] = field(default_factory=list)

    def unrecorded(self) -> list[tuple[StoredFile, str]]:
        """Return what a format without records loses. Repeated, the run would convert again."""
        converted = (task.inputs[0] for task in self.tasks if task.results[0].record)
        return [
            (file, f"the layout and shape of {quote(tensor.name)}, which only .safetensors records")
            for file, tensor in converted
        ]


def check_all_is_read(
    files: Iterable[StoredFile], left_out: Callable[[str], bool], way: str
) -> None:
    """Refuse to pass over tensors that cannot be read. ``way`` is how the user asks for that."""
    for file in files:
        if names := [quote(name) for name in file.contents.unread if not left_out(name)]:
            raise ValueError(
                f"{file.path} holds {some_of(names)} as a sparse or quantized tensor, a NumPy "
                f"array or an object with tensors, which the result would lack; save dense "
                f"tensors, or {way}"
            )


def copy_task(source: Input, name: str, ranks: int = 1) -> Task:
    """Return the task that gives each rank a tensor as it is, but in C order."""
    before = source.tensor
    after = before.renamed(name)
    is_plain = before.is_dense or before.type.pickled
    job = None if is_plain else Change(before, after).job()
    transfers = [Transfer(0, rank, job, rank > 0) for rank in range(ranks)]
    return Task((source,), [after] * ranks, transfers, ranks, axes=tuple(range(len(after.shape))))


def inputs_by_name(files: Iterable[StoredFile]) -> dict[str, Input]:
    """Return the tensors of the shards of one checkpoint."""
    inputs: dict[str, Input] = {}
    for file in files:
        for tensor in file.contents.tensors:
            other = inputs.setdefault(tensor.name, Input(file, tensor)).file
            if other is not file:
                raise ValueError(
                    f"both {other.path} and {file.path} have a tensor {quote(tensor.name)}, so "
                    "they cannot be merged; name the index of one set of shards as the input"
                )
    return inputs
