"""Chooses the tensors, and decides the change to each before anything is written."""

import difflib
import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass

from reaxis.files._changes import Change, Operation
from reaxis.files._errors import NotNeeded, Unfit, about, quote
from reaxis.files._stored import StoredFile, StoredType, Tensor

NOT_SELECTED = "not selected"

_MAX_COMPARED_NAMES = 2000


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatch.fnmatchcase(name, glob)


def _matching(names: set[str], glob: str, option: str) -> set[str]:
    if found := {name for name in names if _matches(name, glob)}:
        return found
    some = sorted(name[:200] for name in names)[:_MAX_COMPARED_NAMES]
    nearest = difflib.get_close_matches(glob[:200], some, n=1, cutoff=0)
    hint = f"; the nearest name is {quote(nearest[0])}" if nearest else ""
    raise ValueError(f"{option} {quote(glob)} matches no tensor{hint}")


def _check_cast(before: StoredType, after: StoredType) -> None:
    """The core knows other types only by their size, and would pass their bits off as a cast."""
    if before != after and (before.little_endian().core.is_opaque or after.core.is_opaque):
        hint = "; --dtype names the type of void items" if before.name.startswith("|V") else ""
        raise TypeError(f"cannot cast {before} to {after}{hint}")


@dataclass(frozen=True)
class Selection:
    """The options that say which tensors change, and to what type."""

    globs: Sequence[str]
    excluded: Sequence[str]
    cast: StoredType | None

    def changes(self, files: Sequence[StoredFile], operation: Operation) -> list[list[Change]]:
        """Return a change for every tensor of every file."""
        tensors = [tensor for file in files for tensor in file.contents.tensors]
        names = {tensor.name for tensor in tensors}
        lone = files[0].format in ("npy", "raw")
        groups = {f"--tensors {quote(g)}": _matching(names, g, "--tensors") for g in self.globs}
        if not groups:
            default = tensors if lone else operation.default_choice(tensors)
            groups = {"": {tensor.name for tensor in default}}
        chosen = set().union(*groups.values())
        for glob in self.excluded:
            chosen -= _matching(names, glob, "--exclude")

        unfit: dict[str, str] = {}

        def change_of(tensor: Tensor) -> Change:
            if tensor.name not in chosen:
                return Change(tensor, tensor, left_alone=NOT_SELECTED)
            # Masks and indices that nobody named keep their type.
            cast = self.cast if lone or self.globs or tensor.type.is_float else None
            try:
                with about(f"tensor {quote(tensor.name)}"):
                    change = operation.change(tensor, cast)
                    _check_cast(tensor.type, change.after.type)
                    change.job(0, 0)
                    return change
            except Unfit as reason:
                unfit[tensor.name] = reason.detail
                return Change(tensor, tensor, left_alone=str(reason))
            except NotNeeded as reason:
                return Change(tensor, tensor, left_alone=str(reason))

        changes = [[change_of(tensor) for tensor in file.contents.tensors] for file in files]
        if names and not chosen:
            raise ValueError("--exclude leaves no tensor")
        for option, group in groups.items():
            tried = group & chosen
            if tried and tried <= unfit.keys():
                first = min(tried)
                scope = f"any tensor of {option or 'the input'}, such as {quote(first)}"
                raise ValueError(
                    f"the options do not fit {'the array' if lone else scope}: {unfit[first]}"
                )
        return changes
