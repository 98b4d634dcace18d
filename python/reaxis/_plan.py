"""``reaxis.plan``."""

import functools
from dataclasses import dataclass
from typing import Any

from reaxis import _core, _dynamo, _packed
from reaxis._apply import apply
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_threads
from reaxis._arithmetic import CAST_ONLY, arithmetic_of
from reaxis._arrays import Element, as_device, as_element, describe
from reaxis._operations import Permutation, Request
from reaxis._shortcut import with_shortcut
from reaxis._steps import Step
from reaxis._symbols import Shape, example


class _PlannedPermutation(_core.PermutePlan):
    __slots__ = ("_source_shape", "axes")

    def __init__(
        self, source: _core.View, result: _core.View, axes: Dims, threads: int, measure: bool
    ) -> None:
        super().__init__(source, result, axes, threads, measure)
        self._source_shape, self.axes = source.shape, axes

    def result_shape(self, source: _core.View, dtype: _core.DType) -> Dims:
        self._check(source.shape)
        return super().result_shape(source, dtype)

    def adjoint(self, source: _core.View, dtype: _core.DType) -> Permutation:
        return Permutation(self.axes).adjoint(source, dtype)

    def steps(self, shape: Shape, dtype: _core.DType) -> list[Step]:
        # The comparison ties a trace to this shape, as the plan is.
        self._check(tuple(n if hasattr(n, "node") else example(n) for n in shape))
        return Permutation(self.axes).steps(shape, dtype)

    def _check(self, shape: Shape) -> None:
        if shape != self._source_shape:
            raise ValueError(f"x has shape {shape}, but the plan was made for {self._source_shape}")


@dataclass(frozen=True, slots=True)
class _Side:
    """What a plan expects of ``x``, or of ``out``."""

    view: _core.View
    element: Element


class Plan(_dynamo.Remade):
    """A prepared permutation, made by `plan`. Immutable, and safe to call from many threads."""

    __slots__ = ("_operation", "_result", "_source", "_threads")

    def __init__(
        self, operation: _PlannedPermutation, source: _Side, result: _Side, threads: int | None
    ) -> None:
        self._operation = operation
        self._source = source
        self._result = result
        self._threads = threads

    def __call__(
        self,
        x: Any,
        out: Any = None,
        *,
        alpha: complex = 1,
        beta: complex = 0,
        conj: bool = False,
        stream: Any = None,
    ) -> Any:
        """Run on ``x``, which must have the planned shape, strides, dtype and device."""
        # torch.compile cannot follow a method that is written in C++.
        return _run(self, x, out, stream, conj, alpha=alpha, beta=beta)

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        arguments, options = self._recipe
        return functools.partial(plan, **options), arguments

    def __str__(self) -> str:
        return str(self._operation)

    def __repr__(self) -> str:
        element = self._source.element
        return f"<reaxis.Plan of {element} {self.shape} by axes {self.axes}: {self.strategy}>"

    @property
    def shape(self) -> Dims:
        """The shape of ``x``."""
        return self._source.view.shape

    @property
    def out_shape(self) -> Dims:
        """The shape of the result."""
        return self._result.view.shape

    @property
    def axes(self) -> Dims:
        """The order of axes."""
        return self._operation.axes

    @property
    def info(self) -> _core.PlanInfo:
        """What the plan decided: the reduced move, the kernel, the tiles and the workers."""
        return self._operation.info

    @property
    def strategy(self) -> str:
        """One of copy, direct, rows, tiles, narrow and packed."""
        return self.info.strategy

    @property
    def workspace_bytes(self) -> int:
        """The scratch memory that a run uses, over all its threads."""
        return self.info.workspace_bytes


@with_shortcut(constant_class=Plan)
def _run(
    plan: Plan, x: Any, out: Any, stream: Any, conj: bool, *, alpha: complex, beta: complex
) -> Any:
    if out is None and not plan._result.view.is_dense:
        raise ValueError("a plan that was made with out_strides needs an out")
    request = Request(
        out,
        plan._threads,
        stream,
        dtype=plan._result.element,
        source_dtype=plan._source.element,
        arithmetic=arithmetic_of(alpha, beta, conj),
        name="plan",
    )
    return apply(plan._operation, x, request)


def plan(
    shape: DimsLike,
    axes: DimsLike | None,
    dtype: Any,
    *,
    strides: DimsLike | None = None,
    out_strides: DimsLike | None = None,
    out_dtype: Any = None,
    device: Any = "cpu",
    threads: int | None = None,
    effort: str = "estimate",
) -> Plan:
    """Prepare a permutation, to print it or to run it many times.

    ``strides`` and ``out_strides`` count bytes, as NumPy's do; by default both sides are dense.
    With ``effort="measure"``, a few ways are timed on temporary arrays, and the fastest is kept.
    """
    if effort not in ("estimate", "measure"):
        raise ValueError(f"effort must be 'estimate' or 'measure', not {effort!r}")
    shape = as_dims(shape, "shape")
    order = as_axes(axes, len(shape))
    element = as_element(dtype)
    out_element = element if out_dtype is None else as_element(out_dtype, "out_dtype")
    if out_element != element:
        CAST_ONLY.check(element, out_element)
    place = as_device(device)
    source = describe(shape, element, strides, "strides", place)
    packed = _packed.implied_bits(element) is not None
    moved_from = _packed.as_nibbles(source, "the planned x") if packed else source
    out_shape = _core.permuted_shape(moved_from.shape, order)
    if packed:
        out_shape = _packed.packed_shape(out_shape, element)
    moved_to = result = describe(out_shape, out_element, out_strides, "out_strides", place)
    result.check_destination("out")
    if packed:
        moved_to = _packed.as_nibbles(result, "out")
    elif out_element.spans is not None:
        moved_to = describe(out_shape, out_element, device=place)  # `apply` copies from there
    operation = _PlannedPermutation(
        moved_from, moved_to, order, as_threads(threads), effort == "measure"
    )
    made = Plan(operation, _Side(source, element), _Side(result, out_element), threads)
    options = {"strides": source.strides, "out_strides": result.strides, "out_dtype": out_dtype}
    options |= {"device": str(place), "threads": threads, "effort": effort}
    made._recipe = (shape, order, dtype), options
    return made


_dynamo.makes(Plan, plan)
