"""What is to be written into an HDF5 or NetCDF file or a Zarr store."""

import contextlib
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias

from reaxis._arguments import Dims
from reaxis.files._errors import about, option, quote, some_of
from reaxis.files._formats.address import Address
from reaxis.files._formats.conventions import Choices, turn_group
from reaxis.files._formats.sliced import SlicedArray
from reaxis.files._formats.storage import Storage
from reaxis.files._output import system
from reaxis.files._output.file import LastCheck, changed_file, check_target, new_path
from reaxis.files._tensors.metadata import Group, Metadata
from reaxis.files._tensors.stored import Identity, Tensor

Sinks: TypeAlias = Callable[[str], SlicedArray]


def ancestors(path: str) -> Iterator[str]:
    """Yield the groups around a path, from the nearest to the root, which is empty."""
    while path:
        path = posixpath.dirname(path).rstrip("/")
        yield path


@dataclass
class DatasetResult:
    """Paths begin with a slash, but for the root's, which is empty."""

    address: Address
    mode: int
    force: bool
    no_copy: bool
    storage: Storage
    choices: Choices
    # Whether it is a group with all in it, rather than one array.
    is_tree: bool
    # Whether it takes its source's place.
    is_in_place: bool = False
    # Whether it goes into its source's file or store.
    is_in_source: bool = False
    # That of the HDF5 or NetCDF file that is there.
    identity: Identity | None = None
    arrays: dict[str, Tensor] = field(default_factory=dict)
    # For each array, the source's axes, if those are only reordered.
    orders: dict[str, Dims | None] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    # Arrays of a tree in place that stay as they are.
    kept: set[str] = field(default_factory=set)
    other_files: dict[str, Path] = field(default_factory=dict)
    # The names of what it replaces, as its writer finds them.
    existing: list[str] = field(default_factory=list)

    def move_within(self, store: Path, prefix: str) -> None:
        """Name all from a group further out."""
        self.address = Address(self.address.format, store, prefix + self.address.inner)
        self.kept = {prefix + path for path in self.kept}
        for name in ("arrays", "orders", "groups", "other_files"):
            setattr(self, name, {prefix + path: x for path, x in getattr(self, name).items()})

    def metadata(self, path: str) -> Metadata:
        """Return that of an array."""
        metadata = self.arrays[path].metadata
        assert metadata is not None
        return metadata

    def described(self) -> dict[str, Group | Metadata]:
        """Return that of all groups and arrays."""
        return {**self.groups, **{path: self.metadata(path) for path in self.arrays}}

    def name_of(self, path: str) -> str:
        """Return what messages call an array or a group."""
        return str(self.address._replace(inner=path))

    def check_new_file(self) -> None:
        """Refuse a name that cannot be given to a file."""
        check_target(path := self.address.path, folder=False, force=True)
        self.existing += [str(path)] * os.path.lexists(path)

    def or_no_copy(self) -> str:
        """Return the advice for an error that is due to the clone. Only HDF5 can do without."""
        advice = f"; {option('no_copy')} changes it where it lies, at its risk"
        return advice if self.address.format == "hdf5" else ""

    @contextlib.contextmanager
    def staged_file(self, last_check: LastCheck, *, is_added: bool) -> Iterator[Path]:
        """Yield the HDF5 or NetCDF file to write: a new one, a clone, or the target itself."""
        path = self.address.path

        def check_target_too() -> None:
            last_check()
            if self.identity is not None:
                self.identity.check(path)

        if is_added and self.no_copy:
            check_target_too()
            yield path
            system.sync(path)
            return
        with (
            changed_file(path, check_target_too, self.or_no_copy())
            if is_added
            else new_path(path, self.mode, check_target_too, force=self.force)
        ) as staged:
            yield staged

    def check_tree_covers(self, existing: Iterable[str]) -> None:
        """Refuse to replace a group that has other arrays: they would be lost, or go stale."""
        if others := [quote(p) for p in existing if p not in self.arrays and p not in self.kept]:
            raise FileExistsError(
                f"{self.address} holds arrays that the result does not, {some_of(others)}; "
                "give the result another name"
            )

    def update_groups_around(self, look: Callable[[str], Group | Tensor | None]) -> None:
        """Keep true what the groups around the result say of the arrays that it replaces."""
        replaced: dict[str, tuple[Tensor, Dims | None]] = {}
        for path, new in self.arrays.items():
            if not isinstance(old := look(path), Tensor):
                continue
            names = old.dimensions, new.dimensions
            if self.is_in_place:
                replaced[path] = old, self.orders[path]
            elif old.shape != new.shape or (all(names) and names[0] != names[1]):
                replaced[path] = old, None

        def shape_of(path: str) -> Dims | None:
            return getattr(look(path), "shape", None)

        for above in ancestors(self.address.inner) if replaced else ():
            if isinstance(group := look(above), Group):
                with about(self.name_of(above)):
                    changes = turn_group(above, group.attributes, replaced, shape_of, self.choices)
                if changes:
                    self.groups[above] = Group(changes, is_update=True)


class DatasetWriter(Protocol):
    """Making one checks the target, and adds to the metadata what the format cannot hold."""

    @property
    def folder(self) -> Path | None:
        """Where temporary files go by default."""

    def write(self, last_check: LastCheck) -> contextlib.AbstractContextManager[Sinks]:
        """Yield a function from a path to its new array. All are committed together."""
