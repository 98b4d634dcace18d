"""The way back from some ranks and the way on to others, composed into one pass."""

from dataclasses import replace

from reaxis import _core
from reaxis.files._rules.tasks import Decision, Input, Task, Transfer


def restored(back: Decision) -> dict[str, Input]:
    """Return the results of a reversal as inputs, though no file will hold them."""
    return {t.name: Input(task.inputs[0].file, t) for task in back.tasks for t in task.results}


class _Composer:
    def __init__(self, back: Decision) -> None:
        # For each restored tensor: its task, and the transfers that make it.
        self._makers: dict[str, tuple[Task, list[Transfer]]] = {}
        for task in back.tasks:
            self._makers |= {result.name: (task, []) for result in task.results}
            for transfer in task.transfers:
                self._makers[task.results[transfer.result].name][1].append(transfer)
        # Layers of one form share their jobs, which the two decisions keep alive.
        self._known: dict[tuple[int, int], _core.FileJob] = {}

    def _job(
        self, first: _core.FileJob | None, second: _core.FileJob | None
    ) -> _core.FileJob | None:
        if first is None or second is None:
            return first or second
        if (key := (id(first), id(second))) not in self._known:
            self._known[key] = first.then(second)
        return self._known[key]

    def composed(self, task: Task) -> Task:
        """Return a task that reads the ranks, in place of the restored tensors."""
        inputs: dict[int, tuple[int, Input]] = {}
        transfers = []
        for onward in task.transfers:
            maker, ways = self._makers[task.inputs[onward.input].tensor.name]
            for way in ways:
                job = self._job(way.job, onward.job)
                if job is None or job.move_count:
                    source = maker.inputs[way.input]
                    number, _ = inputs.setdefault(id(source), (len(inputs), source))
                    transfers.append(onward._replace(input=number, job=job))
        transfers.sort(key=lambda transfer: transfer.input)
        sources = [source for _, source in inputs.values()]
        first = self._makers[task.inputs[0].tensor.name][0].inputs[0]
        return replace(task, inputs=sources or [first], transfers=transfers)


def composed(back: Decision, onward: Decision) -> Decision:
    """Return the tasks of ``onward``, whose inputs are `restored`, from the inputs of ``back``."""
    tasks = list(map(_Composer(back).composed, onward.tasks))
    return replace(
        onward, tasks=tasks, dropped=[*back.dropped, *onward.dropped], replicas=back.replicas
    )
