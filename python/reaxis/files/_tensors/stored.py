"""Tensors and files, in one form for all formats."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._errors import quote, trying_to
from reaxis.files._report import FileInfo, TensorInfo
from reaxis.files._tensors.layout_records import Record
from reaxis.files._tensors.metadata import Group, Metadata

_MAX_BYTES = 1 << 60


@dataclass(frozen=True, slots=True)
class Tensor:
    """A tensor whose data begins at byte ``offset`` of its file, or of its ``member`` there."""

    name: str
    type: Element
    shape: Dims
    offset: int = 0
    fortran_order: bool = False
    record: Record | None = None
    member: str | None = None
    strides: Dims | None = None  # in elements, if they are neither C's nor Fortran's
    metadata: Metadata | None = field(default=None, compare=False)

    @property
    def dimensions(self) -> tuple[str | None, ...]:
        """The names of its axes, or none."""
        return (self.metadata and self.metadata.dimensions) or ()

    @property
    def attributes(self) -> dict[str, Any]:
        """Those of an array of a dataset, or none."""
        return self.metadata.attributes if self.metadata else {}

    @property
    def is_dense(self) -> bool:
        """Whether it lies in C order, without gaps, once it is out of any archive."""
        return not self.fortran_order and self.strides is None

    @property
    def span(self) -> int:
        """The bytes from its first element to the end of its last."""
        if self.strides is None or 0 in self.shape:
            return self.nbytes
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return -(-(last + 1) * self.type.bits // 8)

    @property
    def form(self) -> object:
        """A key that is equal for tensors which differ only in name and place."""
        spelled = self.type, repr(self.type.spelling)
        return spelled, self.shape, self.fortran_order, self.strides, self.record, self.dimensions

    def renamed(self, name: str) -> Tensor:
        """Return the result that has the same elements, in C order."""
        return Tensor(name, self.type, self.shape, record=self.record)

    @property
    def nbytes(self) -> int:
        """The size of its data. That of a pickle is not known, and counts as 0."""
        return 0 if self.type.pickled else math.prod(self.shape) * self.type.bits // 8

    def info(self) -> TensorInfo:
        """Return the public description."""
        plain = (self.name, self.type.full_name, self.shape, self.nbytes, self.fortran_order)
        if (own := self.metadata) is not None:
            codec = own.codec and str(own.codec)
            return TensorInfo(
                *plain, chunks=own.chunks, dimensions=own.dimensions, shards=own.shards, codec=codec
            )
        if self.record is None:
            return TensorInfo(*plain)
        return TensorInfo(*plain, self.record.layout, self.record.c0, self.record.shape)


def checked_shape(value: Any, bits: int) -> Dims:
    """Return a shape from a header, if it is one and within the limits."""
    if not isinstance(value, list | tuple) or any(type(n) is not int or n < 0 for n in value):
        raise ValueError(f"its shape is {quote(value)}, not a list of non-negative integers")
    if len(value) > _core.MAX_RANK:
        raise ValueError(f"its rank is {len(value)}, but the limit is {_core.MAX_RANK}")
    if math.prod(max(n, 1) for n in value) * max(bits // 8, 1) >= _MAX_BYTES:
        raise ValueError(f"its shape {quote(value)} overflows the limit of 2^60 bytes")
    return tuple(value)


class Identity(NamedTuple):
    """What changes when a file is replaced or written to."""

    file: tuple[int, int]
    version: tuple[int, ...]

    @classmethod
    def of(cls, status: os.stat_result) -> Identity:
        """Return that of a file. Its change time counts, since `cp -p` puts the other one back."""
        version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return cls((status.st_dev, status.st_ino), version)

    def check(self, path: Path) -> None:
        """Raise unless ``path`` still leads to this."""
        if not path.exists() or self.of(path.stat()) != self:
            raise OSError(f"{path} changed while it was being read")


@dataclass
class Contents:
    """What a header says. Tensors come in the header's order."""

    tensors: list[Tensor]
    metadata: dict[str, str] | None = None
    notes: list[str] = field(default_factory=list)
    # What else the file holds, and no rewrite will: "5 bytes after the array".
    ignored: list[str] = field(default_factory=list)
    # The members of an archive that are no arrays.
    other_members: list[str] = field(default_factory=list)
    is_nameless: bool = False
    # The names of a pickle's objects that hold tensors which cannot be read.
    unread: list[str] = field(default_factory=list)
    # Of HDF5, NetCDF and Zarr: the path that was named, and the groups at and below it.
    root: str = ""
    groups: dict[str, Group] = field(default_factory=dict)

    def all_notes(self) -> list[str]:
        """Return what the user should know of the file."""
        return [*(f"{what} are ignored" for what in self.ignored), *self.notes]


@dataclass
class StoredFile:
    """A file whose header has been read."""

    path: Path
    format: str
    contents: Contents
    identity: Identity | None
    mode: int
    # If a library reads its tensors: a function from one, and a `Keep`, to its `SlicedArray`.
    open_array: Callable[..., Any] | None = None
    # What else must not change while it is read.
    watched: dict[Path, Identity] = field(default_factory=dict)
    # Its real path; for an array of the caller, with any path within that.
    place: Path | None = None

    def check_unchanged(self) -> None:
        """Raise unless it is as it was when its header was read."""
        for path, identity in ({self.path: self.identity} | self.watched).items():
            if identity is not None:
                identity.check(path)

    @property
    def is_lone_array(self) -> bool:
        """Whether it holds one array, which has no name but the file's."""
        return self.format in ("npy", "raw") or self.contents.is_nameless

    @contextlib.contextmanager
    def reopened(self) -> Iterator[BinaryIO]:
        """Open the file, unless it has changed since its header was read."""
        self.check_unchanged()
        with trying_to("read", self.path):
            file = self.path.open("rb")
        with file:
            yield file

    def info(self) -> FileInfo:
        """Return the public description."""
        contents = self.contents
        tensors = tuple(tensor.info() for tensor in contents.tensors)
        metadata = contents.metadata or {}
        return FileInfo(self.path, self.format, tensors, metadata, tuple(contents.all_notes()))
