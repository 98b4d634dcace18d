"""``reaxis.plan``."""

from dataclasses import dataclass
from typing import Any

from reaxis import _core
from reaxis._apply import Request, apply
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_threads
from reaxis._arithmetic import CAST_ONLY, arithmetic_of
from reaxis._arrays import Element, as_device, as_element, describe
from reaxis._permute import ONE, ZERO, Permutation


@dataclass(frozen=True, slots=True)
class _PlannedPermutation:
    core: _core.PermutePlan
    source: _core.View
    result: _core.View
    axes: Dims

    def result_shape(self, source: _core.View, dtype: _core.DType) -> Dims:
        if source.shape != self.source.shape:
            raise ValueError(
                f"x has shape {source.shape}, but the plan was made for {self.source.shape}"
            )
        return self.result.shape

    def run(self, source: _core.View, result: _core.View, options: _core.Options) -> None:
        self.core.run(source, result, options)

    def adjoint(self, source: _core.View, dtype: _core.DType) -> Permutation:
        return Permutation(self.axes).adjoint(source, dtype)


class Plan:
    """A prepared permutation, made by `plan`. Immutable, and safe to call from many threads."""

    __slots__ = ("_cast_to", "_core", "_element", "_fast_dtype", "_operation", "_threads")

    def __init__(
        self, operation: _PlannedPermutation, element: Element, result: Element, threads: int | None
    ) -> None:
        self._operation = operation
        self._core = operation.core
        self._element = element
        self._cast_to = result
        self._threads = threads
        plain = element == result and operation.source.device.is_cpu and operation.result.is_dense
        self._fast_dtype = element.source_dtype if plain else None

    def __call__(
        self,
        x: Any,
        out: Any = None,
        *,
        alpha: complex = ONE,
        beta: complex = ZERO,
        conj: bool = False,
        stream: Any = None,
    ) -> Any:
        """Run on ``x``, which must have the planned shape, strides, dtype and device."""
        if alpha is ONE and beta is ZERO and conj is False and stream is None:
            result = _core.try_plan(self._core, self._fast_dtype, x, out)
            if result is not None:
                return result
        if out is None and not self._operation.result.is_dense:
            raise ValueError("a plan that was made with out_strides needs an out")
        request = Request(
            out,
            self._threads,
            stream,
            dtype=self._cast_to,
            source_dtype=self._element,
            arithmetic=arithmetic_of(alpha, beta, conj),
        )
        return apply(self._operation, x, request)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        return f"<reaxis.Plan of {self._element} {self.shape} by axes {self.axes}: {self.strategy}>"

    @property
    def shape(self) -> Dims:
        """The shape of ``x``."""
        return self._operation.source.shape

    @property
    def out_shape(self) -> Dims:
        """The shape of the result."""
        return self._operation.result.shape

    @property
    def axes(self) -> Dims:
        """The order of axes."""
        return self._operation.axes

    @property
    def info(self) -> _core.PlanInfo:
        """What the plan decided: the reduced move, the kernel, the tiles and the workers."""
        return self._core.info

    @property
    def strategy(self) -> str:
        """One of copy, direct, rows, tiles, narrow and packed."""
        return self.info.strategy

    @property
    def workspace_bytes(self) -> int:
        """The scratch memory that a run uses, over all its threads."""
        return self.info.workspace_bytes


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
) -> Plan:
    """Prepare a permutation, to print it or to run it many times.

    ``strides`` and ``out_strides`` count bytes, as NumPy's do; by default both sides are dense.
    """
    shape = as_dims(shape, "shape")
    order = as_axes(axes, len(shape))
    element = as_element(dtype)
    out_element = element if out_dtype is None else as_element(out_dtype, "out_dtype")
    if out_element != element:
        CAST_ONLY.checked(element, out_element)
    place = as_device(device)
    source = describe(shape, element, strides, "strides", place)
    result = describe(
        _core.permuted_shape(shape, order), out_element, out_strides, "out_strides", place
    )
    result.check_destination("out")
    core = _core.PermutePlan(source, result, order, as_threads(threads))
    return Plan(_PlannedPermutation(core, source, result, order), element, out_element, threads)
