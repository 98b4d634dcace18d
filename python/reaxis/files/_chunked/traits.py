"""What a dataset has beside its elements, in a form that both formats can take."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reaxis._arguments import Dims
from reaxis.files._stored import StoredType, Tensor, checked_shape

T = TypeVar("T")


class Codec(NamedTuple):
    """A compressor, such as gzip."""

    name: str
    level: int | None = None


@dataclass
class Traits:
    """``native`` holds the options that give the same codecs, in the format ``kind`` only."""

    kind: str = ""  # hdf5, zarr2 or zarr3
    chunks: Dims | None = None
    shards: Dims | None = None
    codec: Codec | None = None
    native: dict[str, Any] | None = None
    # What else `native` stands for, such as "the shuffle filter".
    only_native: list[str] = field(default_factory=list)
    fill_value: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)
    dimension_names: tuple[str | None, ...] | None = None
    # HDF5's own: the extents that it may grow to, and the scales attached to each axis.
    max_shape: tuple[int | None, ...] | None = None
    scales: tuple[list[Any], ...] | None = None
    # What the result will not have.
    lost: list[str] = field(default_factory=list)

    def permuted(self, axes: Dims) -> "Traits":
        """Return those of the turned dataset."""

        def turned(values: tuple[T, ...] | None) -> tuple[T, ...] | None:
            return None if values is None else tuple(values[axis] for axis in axes)

        per_axis = ("chunks", "shards", "dimension_names", "max_shape", "scales")
        changes: dict[str, Any] = {name: turned(getattr(self, name)) for name in per_axis}
        return replace(self, lost=list(self.lost), **changes)

    def codecs_for(self, kind: str, translate: Callable[[Codec | None], dict[str, Any]]) -> Any:
        """Return the options for a dataset of this kind, and note what they lack."""
        if self.kind == kind and self.native is not None:
            return self.native
        self.lost += self.only_native
        return translate(self.codec)


def has_fixed_size(dtype: np.dtype[Any]) -> bool:
    """Return whether an element's bytes are all there is to it."""
    return not dtype.hasobject and dtype.kind != "T" and dtype.subdtype is None


def tensor_of(name: str, array: Any) -> Tensor:
    """Describe anything that has a ``shape`` and a NumPy ``dtype``."""
    dtype = np.dtype(array.dtype)
    if not has_fixed_size(dtype):
        stored = StoredType("object", 64, "|O", pickled=True)
    elif dtype.type.__module__ != "numpy":  # as of ml_dtypes
        stored = StoredType(dtype.name, 8 * dtype.itemsize, f"<V{dtype.itemsize}")
    else:
        plain = np.lib.format.drop_metadata(dtype)  # such as h5py's names of an enum
        stored = StoredType.of_numpy(plain, np.lib.format.dtype_to_descr(plain))
    return Tensor(name, stored, checked_shape(list(map(int, array.shape)), stored.bits))


def numpy_type(stored: StoredType) -> np.dtype[Any]:
    """Return the dtype that holds such elements: void for those that NumPy does not know."""
    try:
        return np.lib.format.descr_to_dtype(stored.descr)
    except TypeError:
        return np.dtype(f"V{stored.bits // 8}")
