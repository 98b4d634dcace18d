"""The way back from some ranks and the way on to others, composed into one pass."""

import functools
from dataclasses import replace

from reaxis import _core
from reaxis.files._rules.tasks import Decision, Input, Task, Transfer


def restored(back: Decision) -> dict[str, Input]:
    """Return the results of a reversal as inputs, though no file will hold them."""
    return {t.name: Input(task.inputs[0].file, t) for task in back.tasks for t in task.results}


def composed(back: Decision, onward: Decision) -> Decision:
    """Return the tasks of ``onward``, whose inputs are `restored`, from the inputs of ``back``."""
    # For each restored tensor: its task, and the transfers that make it.
    makers: dict[str, tuple[Task, list[Transfer]]] = {}
    for task in back.tasks:
        makers |= {result.name: (task, []) for result in task.results}
        for transfer in task.transfers:
            makers[task.results[transfer.result].name][1].append(transfer)
    then = functools.cache(_core.FileJob.then)  # layers of one form share their jobs

    def from_ranks(task: Task) -> Task:
        inputs: dict[int, tuple[int, Input]] = {}
        transfers = []
        for second in task.transfers:
            maker, ways = makers[task.inputs[second.input].tensor.name]
            for way in ways:
                job = then(way.job, second.job) if way.job and second.job else way.job or second.job
                if job is None or job.move_count:
                    source = maker.inputs[way.input]
                    number, _ = inputs.setdefault(id(source), (len(inputs), source))
                    transfers.append(second._replace(input=number, job=job))
        transfers.sort(key=lambda transfer: transfer.input)
        sources = [source for _, source in inputs.values()]
        first = makers[task.inputs[0].tensor.name][0].inputs[0]
        return replace(task, inputs=sources or [first], transfers=transfers)

    tasks, dropped = list(map(from_ranks, onward.tasks)), [*back.dropped, *onward.dropped]
    return replace(onward, tasks=tasks, dropped=dropped, replicas=back.replicas)
