"""Converting a tensor between layouts, by the options and by what its file records."""

import math
from dataclasses import dataclass, replace

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._errors import NotNeeded, OptionError, Unfit, option
from reaxis.files._rules.changes import BYTE, Change, result_of
from reaxis.files._tensors.elements import core_type, element_shape, permuted_view
from reaxis.files._tensors.layout_records import Record
from reaxis.files._tensors.stored import Tensor

_ND = _core.Layout("ND", None)
_BLOCKED_MATRIX_RANK = 4
_USUAL_C0 = (8, 16, 32, 64)


def _describes(given: _core.Layout, recorded: _core.Layout) -> bool:
    """Return whether ``from_`` is a recorded layout, in any letters. The record settles C0."""
    if given.has_open_c0 and recorded.c0 is not None:
        given = _core.Layout(given.full_name, recorded.c0)
    return given.is_same_as(recorded)


@dataclass(frozen=True)
class _Route:
    """A conversion between views of the source and the result, permuted by these axes."""

    conversion: _core.Conversion
    axes_in: Dims | None = None
    axes_out: Dims | None = None

    def result_shape(self, shape: Dims, dtype: _core.DType) -> Dims:
        if self.axes_in is not None:
            shape = _core.permuted_shape(shape, self.axes_in)
        shape = _core.converted_shape(shape, self.conversion, dtype)
        if self.axes_out is not None:
            shape = _core.permuted_shape(shape, _core.inverse_axes(self.axes_out))
        return shape

    def lower(self, src: _core.View, dst: _core.View) -> _core.FileJob:
        src, dst = permuted_view(src, self.axes_in), permuted_view(dst, self.axes_out)
        return _core.FileJob.of(_core.Operation.layout(self.conversion), src, dst)


@dataclass(frozen=True)
class Conversion:
    """The options of ``convert``."""

    to: _core.Layout
    from_: _core.Layout | None
    axes: Dims | None
    bits: int | None
    logical_shape: Dims | None
    skip_unaligned: bool
    # Whether a tensor without a record may have been converted all the same.
    format_forgets: bool = True

    def default_choice(self, tensors: list[Tensor]) -> list[Tensor]:
        """Those that were converted before, and only on the way back to a plain layout."""
        recorded = [tensor for tensor in tensors if tensor.record is not None]
        if recorded and self.to.is_plain:
            return recorded
        if self.to.names_no_axes and self.from_ is None:
            raise OptionError(
                "it records no converted tensor, so either it is ND already, or "
                f"{option('tensors')} and {option('from_')} must say what to convert"
            )
        raise OptionError(
            f"say which tensors to convert with {option('tensors')}, since embeddings and masks "
            "must usually stay as they are ('reaxis info' lists the names)"
        )

    def change(self, tensor: Tensor, cast: Element | None) -> Change:
        """Return the conversion of a tensor."""
        bits = self.bits if tensor.record is None else tensor.record.bits
        core_type(tensor.type, bits)
        stored = cast or tensor.type
        dtype = core_type(stored, bits)
        shape = element_shape(tensor, bits)
        if tensor.record is None:
            route, record = self._from_options(shape)
        else:
            self._check_against(tensor.record, shape, retyped=stored != tensor.type)
            route, record = self._from_record(tensor.record)

        shape = route.result_shape(shape, dtype)
        if record is not None:
            if self.format_forgets and self.from_ is None and not self.to.is_plain:
                self._check_is_not_converted(element_shape(tensor, bits), shape)
            if self.skip_unaligned and math.prod(shape) != math.prod(record.shape):
                raise NotNeeded("would need padding")
            record = replace(
                record, layout=self.to.full_name, c0=None if self.to.is_plain else shape[-1]
            )
        return Change(tensor, result_of(tensor, shape, stored, bits, record), route.lower, bits)

    def _check_is_not_converted(self, shape: Dims, result: Dims) -> None:
        """ND is only a guess, and most formats cannot record a conversion."""
        is_blocked = len(shape) >= _BLOCKED_MATRIX_RANK and shape[-2] == result[-2]
        if is_blocked and shape[-1] in (result[-1], *_USUAL_C0):
            raise OptionError(
                f"its shape {list(shape)} is that of {self.to.name} already; "
                f"say what it is with {option('from_')}, such as ND"
            )

    def _source_layout(self) -> _core.Layout:
        if self.from_ is not None:
            return self.from_
        if self.to.names_no_axes:
            raise OptionError(f"its layout is not recorded; give it with {option('from_')}")
        if self.to.takes_any_rank:
            return _ND
        if self.to.is_plain and self.to.acl_format is None:
            raise OptionError(
                f"{option('to')} {self.to.name} is no layout's name; as an order of axes, "
                f"it needs {option('from_')} with the same letters"
            )
        raise OptionError(
            f"{option('to')} {self.to.name} needs {option('from_')}, such as NCHW: "
            "it is never guessed"
        )

    def _from_options(self, shape: Dims) -> tuple[_Route, Record | None]:
        source = self._source_layout()
        conversion = _core.Conversion(source, self.to, self.logical_shape)
        if not source.is_plain:
            if self.axes is not None:
                raise OptionError(f"{option('axes')} needs a plain source, not {source.name}")
            if self.logical_shape is None:
                raise OptionError(
                    f"{option('from_')} {source.name} needs {option('logical_shape')}, "
                    "since nothing else tells its padding from its data"
                )
            if self.to.is_plain:
                return _Route(conversion), None
            natural = _core.logical_shape(shape, conversion)
            origin = source.natural_order(len(natural)).name
            return _Route(conversion), Record(source.name, None, origin, natural, None, self.bits)

        if self.logical_shape is not None:
            raise OptionError(
                f"{option('logical_shape')} is for a blocked source, not {source.name}"
            )
        if self.to.names_no_axes and not source.names_no_axes:
            raise OptionError(
                f"from {source.name}, {option('to')} must name the order, such as NCHW, not ND"
            )
        if self.axes is not None and self.to.name == source.name:
            raise OptionError("the layout stays the same; to reorder axes, use 'reaxis permute'")
        route = _Route(conversion, self.axes)
        try:
            route.result_shape(shape, BYTE)
        except ValueError as error:
            raise Unfit(f"rank {len(shape)}", str(error)) from error
        if self.to.name == source.name:
            return route, None
        if route.axes_in is not None:
            shape = _core.permuted_shape(shape, route.axes_in)
        return route, Record(source.name, None, source.name, shape, route.axes_in, self.bits)

    def _check_against(self, record: Record, shape: Dims, *, retyped: bool) -> None:
        """Let a command be repeated, but refuse options that contradict the file."""
        stored, origin = _core.Layout(record.layout, record.c0), _core.Layout(record.origin, None)
        there = _core.Conversion(origin, stored, None)
        expected = _core.converted_shape(record.shape, there, BYTE)
        if shape != expected or record.bits not in (None, 4):
            raise ValueError(
                f"its recorded layout {record.layout} of {list(record.shape)} would have shape "
                f"{list(expected)}, not {list(shape)}"
            )
        repeated = self.to.full_name == record.layout or (
            self.to.name != record.origin and self.to.is_same_as(stored)
        )
        sources = (stored, origin) if repeated else (stored,)
        known_source = self.from_ is not None and any(_describes(self.from_, s) for s in sources)
        for parameter, given, agrees in (
            ("from_", self.from_, known_source),
            ("axes", self.axes, repeated and self.axes == record.axes),
            ("bits", self.bits, self.bits == record.bits),
            ("logical_shape", self.logical_shape, self.logical_shape == record.shape),
        ):
            if given is not None and not agrees:
                raise ValueError(
                    f"it is stored as {record.layout}, made from {record.origin} "
                    f"{list(record.shape)}, which {option(parameter)} contradicts; leave that out"
                )
        if repeated and self.to.c0 in (None, record.c0) and not retyped:
            raise NotNeeded(f"already {record.layout}")

    def _from_record(self, record: Record) -> tuple[_Route, Record | None]:
        stored, origin = _core.Layout(record.layout, record.c0), _core.Layout(record.origin, None)
        in_other_letters = record.axes is None and self.to.is_same_as(origin)
        if self.to.names_no_axes or self.to.name == record.origin or in_other_letters:
            return _Route(_core.Conversion(stored, origin, record.shape), None, record.axes), None
        if (
            origin.names_no_axes
            and self.to.full_name != record.layout
            and not (stored.takes_any_rank and self.to.takes_any_rank)
        ):
            raise ValueError(
                f"it was made from ND, which does not name the axes that {self.to.name} needs; "
                "convert it back to ND first"
            )
        onward = _core.Conversion(origin, self.to, None)
        if self.to.is_plain:
            shape = _core.converted_shape(record.shape, onward, BYTE)
        else:
            shape = _core.logical_shape(record.shape, onward)
        return _Route(_core.Conversion(stored, self.to, shape)), record


def restoration(tensor: Tensor) -> Change:
    """Return the change that undoes what a tensor's file records."""
    return Conversion(_ND, None, None, None, None, False).change(tensor, None)
