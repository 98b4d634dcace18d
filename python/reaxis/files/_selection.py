"""Chooses the tensors, and decides the change to each before anything is written."""

import difflib
import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reaxis.files._casts import check_cast, spared_by_cast
from reaxis.files._changes import Change, FileChanges, Operation
from reaxis.files._errors import NotNeeded, Unfit, about, quote
from reaxis.files._stored import StoredFile, StoredType, Tensor

NOT_SELECTED = "not selected"

_MAX_COMPARED_NAMES = 2000


def _matching(names: set[str], glob: str, option: str) -> set[str]:
    # The brackets of a name such as "layers[0].w" are part of it.
    if glob in names and "*" not in glob and "?" not in glob:
        return {glob}
    if found := set(fnmatch.filter(names, glob)) | ({glob} & names):
        return found
    some = sorted(name[:200] for name in names)[:_MAX_COMPARED_NAMES]
    nearest = difflib.get_close_matches(glob[:200], some, n=1, cutoff=0)
    hint = f"; the nearest name is {quote(nearest[0])}" if nearest else ""
    raise ValueError(f"{option} {quote(glob)} matches no tensor{hint}")


@dataclass(frozen=True)
class Selection:
    """The options that say which tensors change, and to what type."""

    globs: Sequence[str]
    excluded: Sequence[str]
    cast: StoredType | None

    def changes(self, files: Sequence[StoredFile], operation: Operation) -> list[FileChanges]:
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
        spared = set() if lone or self.globs or not self.cast else spared_by_cast(tensors)

        def change_of(tensor: Tensor) -> Change:
            if tensor.name not in chosen:
                return Change(tensor, tensor, left_alone=NOT_SELECTED)
            keeps_type = tensor.name in spared and tensor.type != self.cast
            try:
                with about(f"tensor {quote(tensor.name)}"):
                    change = operation.change(tensor, None if keeps_type else self.cast)
                    check_cast(tensor.type, change.after.type)
                    change.job(0, 0)
                    return replace(change, spared_cast=True) if keeps_type else change
            except Unfit as reason:
                unfit[tensor.name] = reason.detail
                return Change(tensor, tensor, left_alone=str(reason))
            except NotNeeded as reason:
                return Change(tensor, tensor, left_alone=str(reason))

        changes = [FileChanges(file, list(map(change_of, file.contents.tensors))) for file in files]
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
