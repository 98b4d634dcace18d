"""``reaxis.pack`` and ``reaxis.unpack``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from reaxis import _core, _dynamo
from reaxis._apply import apply
from reaxis._arguments import Dims, DimsLike, as_text
from reaxis._arrays import library_of
from reaxis._operations import Request
from reaxis._steps import Step, product
from reaxis._symbols import Shape, as_shape, examples, symbols_in


@_dynamo.constant
def _named_around_star(pattern: str) -> tuple[int, int]:
    return _core.named_around_star(as_text(pattern, "pattern"))


def _stars(shapes: Iterable[Any], pattern: str) -> list[Shape]:
    leading, trailing = _named_around_star(pattern)
    return [tuple(shape[leading : len(shape) - trailing]) for shape in shapes]


def _with_star(shape: Shape, pattern: str, star: Shape) -> Shape:
    leading, trailing = _named_around_star(pattern)
    return (*shape[:leading], *star, *shape[len(shape) - trailing :])


@dataclass(frozen=True, slots=True)
class _Pack:
    pattern: str

    def result_shape(self, source: list[_core.View], dtype: _core.DType) -> Dims:
        return _core.joined_shape([part.shape for part in source], self.pattern)

    def run(self, source: list[_core.View], result: _core.View, options: _core.Options) -> None:
        _core.pack(source, result, self.pattern, options)

    def adjoint(self, source: list[_core.View], dtype: _core.DType) -> "_Unpack":
        return _Unpack(self.pattern, _stars((part.shape for part in source), self.pattern))

    def steps(self, shape: list[Shape], dtype: _core.DType) -> list[Step]:
        flat = [
            _with_star(part, self.pattern, (product(star),))
            for part, star in zip(shape, _stars(shape, self.pattern), strict=True)
        ]
        axis = _named_around_star(self.pattern)[0]
        return [("reshape_each", flat), ("concatenate", axis)]


@dataclass(frozen=True, slots=True)
class _Unpack:
    pattern: str
    stars: list[Shape]

    def result_shape(self, source: _core.View, dtype: _core.DType) -> list[Dims]:
        return _core.split_shapes(source.shape, list(map(examples, self.stars)), self.pattern)

    def run(self, source: _core.View, result: list[_core.View], options: _core.Options) -> None:
        _core.unpack(source, result, self.pattern, options)

    def adjoint(self, source: _core.View, dtype: _core.DType) -> _Pack:
        return _Pack(self.pattern)

    def steps(self, shape: Shape, dtype: _core.DType) -> list[Step]:
        axis = _named_around_star(self.pattern)[0]
        rest = shape[axis] - sum(
            product(star) for star in self.stars if not any(map(_is_open, star))
        )
        stars = [
            tuple(rest // -product(star) if _is_open(extent) else extent for extent in star)
            for star in self.stars
        ]
        return [
            ("split", (list(map(product, stars)), axis)),
            ("reshape_each", [_with_star(shape, self.pattern, star) for star in stars]),
        ]


def _is_open(extent: Any) -> bool:
    return type(extent) is int and extent == -1


@_dynamo.in_graph
def _joined(x: Any, pattern: str, **options: Any) -> Any:
    if not isinstance(x, list | tuple):
        raise TypeError(f"x must be a list of arrays, not {type(x).__name__}")
    request = Request(name="pack", joins=True, whole_items=True, **options)
    return apply(_Pack(as_text(pattern, "pattern")), x, request)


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
    y = _joined(x, pattern, out=out, threads=threads, stream=stream, dtype=dtype, device=device)
    return y, _stars(map(_shape_of, x), pattern)


def _shape_of(array: Any) -> Any:
    if hasattr(array, "shape"):
        return array.shape
    return library_of(array, "x").read(array, "x", 0).view.shape


@_dynamo.in_graph
def unpack(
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
    if isinstance(shapes, str) or not isinstance(shapes, Iterable):
        raise TypeError(f"shapes must be a list of shapes, not {shapes!r}")
    stars = [as_shape(star, f"shapes[{index}]") for index, star in enumerate(shapes)]
    if not stars:
        raise ValueError("shapes is empty, so there are no parts")
    request = Request(None, threads, stream, dtype, device, name="unpack", splits=True)
    request.whole_items = True
    request.symbols = symbols_in(extent for star in stars for extent in star)
    parts: list[Any] = apply(_Unpack(as_text(pattern, "pattern"), stars), x, request)
    return parts
