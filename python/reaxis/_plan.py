"""``reaxis.plan``."""

import functools
from typing import Any

from reaxis import _core
from reaxis._api.native import traceable
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_threads
from reaxis._backends import as_device, describe
from reaxis._elements import as_element
from reaxis._tracing import dynamo


class Plan(dynamo.Remade):
    """A prepared permutation, made by `plan`. Immutable, and safe to call from many threads."""

    __slots__ = ("_core", "_dtype", "_out_shape", "_recipe", "_shape")

    def __init__(self, core: _core.PermutePlan, dtype: str, shape: Dims, out_shape: Dims) -> None:
        self._core, self._dtype, self._shape, self._out_shape = core, dtype, shape, out_shape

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
        return _run_plan(self, x, out, stream, conj, alpha, beta)

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        arguments, options = self._recipe
        return functools.partial(plan, **options), arguments

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        return f"<reaxis.Plan of {self._dtype} {self.shape} by axes {self.axes}: {self.strategy}>"

    @property
    def shape(self) -> Dims:
        """The shape of ``x``."""
        return self._shape

    @property
    def out_shape(self) -> Dims:
        """The shape of the result."""
        return self._out_shape

    @property
    def axes(self) -> Dims:
        """The order of axes."""
        return self._core.axes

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


@traceable
def _run_plan(
    plan: Plan,
    x: Any,
    out: Any = None,
    stream: Any = None,
    conj: bool = False,
    alpha: Any = 1,
    beta: Any = 0,
) -> Any: ...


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
    place = as_device(device)
    source = describe(shape, element, strides, "strides", place)
    packed = _core.holds_nibbles(element, None)
    moved_from = _core.as_nibbles(source, "the planned x") if packed else source
    out_shape = _core.permuted_shape(moved_from.shape, order)
    if packed:
        out_shape = _core.packed_shape(out_shape, element.core)
    moved_to = result = describe(out_shape, out_element, out_strides, "out_strides", place)
    result.check_destination("out")
    if packed:
        moved_to = _core.as_nibbles(result, "out")
    elif out_element.spans is not None:
        moved_to = describe(out_shape, out_element, device=place)  # a call copies from there
    core = _core.PermutePlan(
        moved_from, moved_to, order, element, out_element, as_threads(threads), effort == "measure"
    )
    core.needs_out = not result.is_dense
    made = Plan(core, element.name, shape, out_shape)
    options = {"strides": source.strides, "out_strides": result.strides, "out_dtype": out_dtype}
    options |= {"device": str(place), "threads": threads, "effort": effort}
    made._recipe = (shape, order, dtype), options
    return made


dynamo.makes(Plan, plan)
