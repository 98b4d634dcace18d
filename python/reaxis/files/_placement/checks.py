"""What is refused before anything is written, in a dry run too."""

import math
import os
from pathlib import Path

from reaxis import _core
from reaxis.files._errors import OptionError, option, quote
from reaxis.files._input.source import Source
from reaxis.files._output.file import already_there, check_space, check_target
from reaxis.files._placement.placement import Placement
from reaxis.files._rules.tasks import Decision
from reaxis.files._tensors.stored import Identity


def check_readable(source: Source) -> None:
    """Refuse an array for which its library would answer with other values than it has."""
    for file in source.files:
        for tensor in file.contents.tensors:
            if tensor.metadata is not None and tensor.metadata.unreadable is not None:
                why = tensor.metadata.unreadable
                raise OSError(f"cannot read {quote(tensor.name)} of {file.path}: {why}")


def check_nothing_is_lost(placement: Placement) -> None:
    """Refuse to replace an input that holds more than its rewrite will."""
    paths = [*(file.path for file in placement.files), *placement.superseded, *placement.replaced]
    replaced = {Identity.of(path.stat()).file for path in paths if os.path.exists(path)}
    destroyed = [
        (str(file.path), what)
        for file, what in placement.left_out
        if file.identity is not None and file.identity.file in replaced
    ]
    for name, what in (*destroyed, *placement.destroyed):
        raise ValueError(f"{name}: replacing it would lose {what}; give the result another name")


def check_budget(decision: Decision, memory: int) -> None:
    """Refuse chunks that the memory does not hold: a library holds each whole."""
    for task in decision.tasks:
        ends = [*(each.tensor for each in task.inputs), *task.results]
        if not (chunked := [t.metadata for t in ends if t.metadata and t.metadata.chunks]):
            continue
        units = [each.chunks or () for each in chunked]
        units += [t.metadata.shards or () for t in task.results if t.metadata]
        size = max(map(math.prod, units)) * max(tensor.type.bits for tensor in ends) // 8
        if (least := size * _core.MIN_CHUNKS_IN_MEMORY) > memory and ends[0].nbytes:
            raise OptionError(
                f"a chunk of {quote(ends[0].name)} takes {size} bytes, so {option('memory')} "
                f"must be at least {least}, not {memory}"
            )


def check_room(placement: Placement, target: Path, *, force: bool) -> None:
    """Refuse a target that is taken or too small. What is compressed has no known size."""
    if placement.dataset is None:
        check_target(target, folder=bool(placement.folders), force=force)
        if placement.files and placement.files[0].format != "npz":
            check_space(target, placement.all_bytes())
    elif placement.existing and not force:
        raise already_there(placement.existing[0])
    elif placement.dataset.folder is not None:
        tensors = [entry.tensor for entry in placement.arrays.values()]
        plain = (t.nbytes for t in tensors if not (t.metadata and t.metadata.codec))
        check_space(placement.dataset.folder, sum(plain))
