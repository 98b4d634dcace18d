"""``reaxis.permute_inplace``."""

from typing import Any

from reaxis import _core
from reaxis._api.native import native
from reaxis._arguments import DimsLike, as_axes, as_dims, as_threads
from reaxis._backends import describe
from reaxis._elements import as_element


@native
def permute_inplace(
    x: Any, axes: DimsLike | None = None, *, threads: int | None = None, allow_mapped: bool = False
) -> Any:
    """Reorder the axes of ``x`` within its own memory, and return that memory with the new shape.

    ``x`` and its other views keep their old shapes over the moved data, so use only the result.

    Args:
        x: A writable CPU array whose elements fill their memory without gaps, in C, Fortran or any
            other order.
        axes: As for `permute`.
        threads: The most threads to use; by default `num_threads`.
        allow_mapped: Takes a file's mapping too, which a kill then leaves half permuted.

    Raises:
        ValueError, TypeError, MemoryError, KeyboardInterrupt: The data is then untouched.
    """


def inplace_scratch_bytes(
    shape: DimsLike, axes: DimsLike | None, dtype: Any, *, threads: int | None = None
) -> int:
    """Return the scratch memory that `permute_inplace` takes for a C-ordered array."""
    view = describe(as_dims(shape, "shape"), as_element(dtype))
    return _core.inplace_scratch_bytes(view, as_axes(axes, len(view.shape)), as_threads(threads))
