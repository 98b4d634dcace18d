"""What the public functions return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from reaxis._arguments import Dims

# Takes the bytes done, and the total.
Progress: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class TensorInfo:
    """A tensor as a file stores it. ``layout``, ``c0`` and ``logical_shape`` are those recorded."""

    name: str
    dtype: str
    shape: Dims
    nbytes: int
    fortran_order: bool = False
    layout: str | None = None
    c0: int | None = None
    logical_shape: Dims | None = None
    chunks: Dims | None = None
    dimensions: tuple[str | None, ...] | None = None
    shards: Dims | None = None
    codec: str | None = None


@dataclass(frozen=True)
class FileInfo:
    """One file, whose ``format`` is npy, npz, safetensors, pytorch, raw,
    hdf5, netcdf, zarr, tiff or stack."""

    path: Path
    format: str
    tensors: tuple[TensorInfo, ...]
    metadata: dict[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class TensorReport:
    """What became of a tensor. ``left_alone`` says why it was not changed, if it was not.

    ``spared_cast`` is true if it was changed, but kept its type in spite of ``cast``. ``rule``
    is the number, from 1, of the recipe's rule that took it. A split or a merge gives a report for
    each source and result that meet.
    """

    before: TensorInfo
    after: TensorInfo
    left_alone: str | None
    spared_cast: bool = False
    rule: int | None = None

    @property
    def changed(self) -> bool:
        """Whether the tensor was permuted, converted or cast, or taken by a rule."""
        return self.left_alone is None


@dataclass
class Report:
    """What a call did or, after a dry run, would do.

    ``bytes_read`` and ``bytes_written`` count tensor data, that of temporary files included, and
    ``reads`` and ``writes`` the contiguous ranges that it came in. ``passes`` is 2 if any tensor
    had to be transposed through a temporary file. ``nbytes`` is the size of all results together.
    """

    tensors: tuple[TensorReport, ...]
    notes: tuple[str, ...]
    bytes_read: int = 0
    bytes_written: int = 0
    reads: int = 0
    writes: int = 0
    passes: int = 1
    seconds: float = field(default=0.0, compare=False)
    dropped: tuple[TensorInfo, ...] = ()
    nbytes: int = 0


@dataclass(frozen=True)
class Difference:
    """How a tensor differs: ``kind`` is only_in_a, only_in_b, dtype, shape, values or
    not_compared, for which ``reason`` says why.

    For values, ``count`` elements differ in some bit, by at most ``largest`` if they are numbers.
    That is NaN if one of them is.
    """

    name: str
    kind: str
    a: TensorInfo | None
    b: TensorInfo | None
    count: int | None = None
    largest: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Comparison:
    """What `diff` found in ``tensors`` names. Like a list, it is false without differences."""

    tensors: int
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]

    @property
    def equal(self) -> bool:
        """Whether every tensor has the same name, type, shape and bits."""
        return not self.differences

    def __len__(self) -> int:
        return len(self.differences)

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.differences)
