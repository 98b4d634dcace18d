"""What a call must satisfy, whether reaxis runs it or an array library does."""

from dataclasses import dataclass
from typing import Any

from reaxis import _core, _packed
from reaxis._arguments import Dims
from reaxis._arithmetic import CAST_ONLY, Arithmetic
from reaxis._arrays import Element, as_element
from reaxis._operations import Operation, Request


@dataclass(slots=True)
class Types:
    """The result's element type, and what must be done to get it."""

    result: Element
    is_packed: bool
    # None if bits are only moved.
    arithmetic: Arithmetic | None

    @property
    def moved(self) -> _core.DType:
        """The type that the operation sees."""
        return _packed.NIBBLE if self.is_packed else self.result.core


def settle_types(sources: list[Element], request: Request) -> Types:
    """Check the element types of ``x`` against the options."""
    first = sources[0]
    if request.source_dtype is not None and request.source_dtype.name != first.name:
        raise TypeError(f"x has dtype {first}, but the plan was made for {request.source_dtype}")
    result = first if request.dtype is None else as_element(request.dtype)
    cast = {source.name: source for source in sources if source.name != result.name}
    if cast and request.dtype is None:
        index = next(i for i, source in enumerate(sources) if source.name in cast)
        raise TypeError(
            f"x[{index}] has dtype {sources[index]}, but x[0] has {first}; "
            "pass the dtype that the result should have"
        )
    arithmetic = request.arithmetic or (CAST_ONLY if cast else None)

    bits = request.bits
    if bits is None and not request.whole_items:
        bits = _packed.implied_bits(first)
    is_packed = bits is not None and _packed.is_packed(bits, first, result)
    if arithmetic is not None:
        if is_packed:
            raise TypeError("4-bit elements can be moved, but neither cast nor scaled")
        if arithmetic.beta != 0 and request.out is None:
            raise ValueError(f"beta is {arithmetic.beta}, which needs an out to add to")
        for source in cast.values() or [first]:
            arithmetic.check(source, result)
    return Types(result, is_packed, arithmetic)


def moved_source(views: list[_core.View], types: Types, request: Request) -> Any:
    """Return the views of ``x`` as the operation takes them."""
    if types.is_packed:
        views = [_packed.as_nibbles(view, "x") for view in views]
    return views if request.joins else views[0]


def result_shapes(operation: Operation, source: Any, types: Types, request: Request) -> list[Dims]:
    """Check a `moved_source`, and return the shapes of the arrays that hold the results."""
    shape = operation.result_shape(source, types.moved)
    if types.is_packed:
        return [_packed.packed_shape(shape, types.result)]
    return shape if request.splits else [shape]


def check_out(element: Element, shape: Dims, wanted: Dims, types: Types, request: Request) -> None:
    """Compare the element type and shape of ``out`` with the result's."""
    if element.name != types.result.name:
        hint = "; a cast must be asked for with dtype" if request.dtype is None else ""
        raise TypeError(f"out has dtype {element}, but the result has dtype {types.result}{hint}")
    if shape != wanted:
        raise ValueError(f"out has shape {shape}, but the result has shape {wanted}")
