"""The one rule of ``permute`` and ``convert``: an operation, on the tensors that globs choose."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from reaxis._elements import Element
from reaxis.files._errors import NotNeeded, Unfit, about, nearest_name, option, quote
from reaxis.files._input.source import Source
from reaxis.files._rules.casts import check_cast, spared_by_cast
from reaxis.files._rules.changes import Change
from reaxis.files._rules.conversion import Conversion
from reaxis.files._rules.permutation import Permutation
from reaxis.files._rules.scales import check_scales
from reaxis.files._rules.tasks import (
    NOT_SELECTED,
    Decision,
    Input,
    Task,
    Transfer,
    check_all_is_read,
    copy_task,
)

# What `permute` or `convert` does to each tensor. Its `change` may raise `Unfit` or `NotNeeded`.
Command: TypeAlias = Permutation | Conversion


def _matching(names: set[str], glob: str, parameter: str) -> set[str]:
    # The brackets of a name such as "layers[0].w" are part of it.
    if glob in names and "*" not in glob and "?" not in glob:
        return {glob}
    # `info` lists a dataset's arrays with a slash in front.
    for text in (glob, glob.removeprefix("/")):
        if found := set(fnmatch.filter(names, text)) | ({text} & names):
            return found
    raise ValueError(
        f"{option(parameter)} {quote(glob)} matches no tensor{nearest_name(glob, names)}"
    )


@dataclass(frozen=True)
class Selection:
    """The options that say which tensors change, how, and to what type."""

    operation: Command
    globs: Sequence[str]
    excluded: Sequence[str]
    cast: Element | None

    def decide(self, source: Source) -> Decision:
        """Return a task for every tensor of every file."""
        files, operation = source.files, self.operation
        inputs = [Input(file, tensor) for file in files for tensor in file.contents.tensors]
        tensors = [tensor for _, tensor in inputs]
        if isinstance(operation, Permutation):
            operation.check_dims(tensors)
        else:
            forgets = any(file.format != "safetensors" for file in files)
            operation = replace(operation, format_forgets=forgets)
        names = {tensor.name for tensor in tensors}
        lone = files[0].is_lone_array
        groups = {
            f"{option('tensors')} {quote(g)}": _matching(names, g, "tensors") for g in self.globs
        }
        if not groups:
            default = tensors
            if isinstance(operation, Conversion) and not lone:
                default = operation.default_choice(tensors)
            groups = {"": {tensor.name for tensor in default}}
        held = names.union(*(file.contents.unread for file in files))
        excluded = set().union(*(_matching(held, glob, "exclude") for glob in self.excluded))
        check_all_is_read(files, excluded.__contains__, f"name them in {option('exclude')}")
        chosen = set().union(*groups.values()) - excluded

        unfit: dict[str, str] = {}
        spared = set() if lone or self.globs or not self.cast else spared_by_cast(inputs)

        known: dict[object, tuple[Change, list[Transfer]]] = {}

        def changed(given: Input) -> Task:
            tensor = given.tensor
            keeps_type = tensor.name in spared and tensor.type != self.cast
            if (key := (tensor.form, keeps_type)) not in known:
                with about(f"tensor {quote(tensor.name)}"):
                    change = operation.change(tensor, None if keeps_type else self.cast)
                    check_cast(tensor.type, change.after.type)
                    job = None if tensor.type.pickled else change.job()
                    known[key] = change, [Transfer(0, 0, job)]
            change, transfers = known[key]
            results = [change.after.renamed(tensor.name)]
            return Task((given,), results, transfers, spared_cast=keeps_type, axes=change.axes)

        def task_of(given: Input) -> Task:
            reason = NOT_SELECTED
            try:
                if given.tensor.name in chosen:
                    return changed(given)
            except Unfit as error:
                reason, unfit[given.tensor.name] = str(error), error.detail
            except NotNeeded as error:
                reason = str(error)
            task = copy_task(given, given.tensor.name)
            task.left_alone = reason
            return task

        tasks = list(map(task_of, inputs))
        if names and not chosen:
            raise ValueError(f"{option('exclude')} leaves no tensor")
        for chooser, group in groups.items():
            tried = group & chosen
            if tried and tried <= unfit.keys():
                first = min(tried)
                scope = f"any tensor of {chooser or 'the input'}, such as {quote(first)}"
                raise ValueError(
                    f"the options do not fit {'the array' if lone else scope}: {unfit[first]}"
                )
        decision = Decision(tasks)
        unrecorded = operation.from_ if isinstance(operation, Conversion) else None
        is_known = unrecorded is None or unrecorded.is_plain
        check_scales(inputs, decision, source.folder or files[0].path, follows_moves=is_known)
        return decision
