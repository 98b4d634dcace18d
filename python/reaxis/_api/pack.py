"""``reaxis.pack`` and ``reaxis.unpack``."""

from collections.abc import Iterable, Sequence
from typing import Any

from reaxis import _core
from reaxis._api.native import traceable
from reaxis._arguments import Dims, DimsLike
from reaxis._backends import library_of
from reaxis._tracing import dynamo


@dynamo.constant
def _named_around_star(pattern: str) -> tuple[int, int]:
    return _core.named_around_star(pattern)


# A graph's node can give only tensors, so `pack` finds the shapes by itself.
@traceable
def _join(
    x: Any,
    pattern: str,
    out: Any = None,
    *,
    threads: int | None = None,
    stream: Any = None,
    dtype: Any = None,
    device: Any = None,
) -> Any: ...


def pack(
    x: Sequence[Any],
    pattern: str,
    *,
    out: Any = None,
    threads: int | None = None,
    stream: Any = None,
    dtype: Any = None,
    device: Any = None,
) -> tuple[Any, list[Dims]]:
    """Join arrays along one axis, as einops' ``pack`` does.

    Args:
        x: A list of arrays of any one kind that `permute` takes, with any strides.
        pattern: Such as ``"b * d"``. The arrays agree on the named axes. The star stands for all
            their others, which are flattened and joined.
        dtype: The element type of the result, which is needed if the arrays have several.

    The other options are those of `permute`.

    Returns:
        A dense array, and for each of ``x`` the extents that the star stood for.
    """
    y = _join(x, pattern, out, threads=threads, stream=stream, dtype=dtype, device=device)
    leading, trailing = _named_around_star(pattern)
    end = -trailing or None
    try:
        return y, [tuple(part.shape[leading:end]) for part in x]
    except AttributeError:  # a buffer, an image or a DLPack tensor
        return y, [library_of(part, "x").read(part, "x", 0).view.shape[leading:end] for part in x]


@traceable
def unpack(  # type: ignore[empty-body]
    x: Any,
    shapes: Iterable[DimsLike],
    pattern: str,
    *,
    threads: int | None = None,
    stream: Any = None,
    dtype: Any = None,
    device: Any = None,
) -> list[Any]:
    """Split an array into dense copies of its parts, undoing `pack`.

    Args:
        x: An array of any kind that `permute` takes, with any strides.
        shapes: For each part, the extents that the star stands for. One of them all may be -1.
        pattern: As for `pack`.

    The other options are those of `permute`.
    """
