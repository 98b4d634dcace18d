"""``reaxis.mpi.redistribute``, and its plans."""

from dataclasses import dataclass
from typing import Any

from reaxis._arguments import Dims, DimsLike, as_dims, as_int, as_ints, as_threads
from reaxis._backends import CPU, Library, Operand, describe
from reaxis._elements import Element, as_element
from reaxis.mpi import _operands
from reaxis.mpi._collective import Ranks
from reaxis.mpi._library import core, handle_of


def share(extent: int, comm: Any) -> slice:
    """Return the positions of an axis that this rank holds by default, as ``numpy.array_split``."""
    return slice(*core.share(as_int(extent, "extent"), handle_of(comm)))


def redistribute(
    local: Any,
    comm: Any,
    shape: DimsLike,
    from_axis: int,
    to_axis: int,
    axes: DimsLike | None = None,
    *,
    out: Any = None,
    from_counts: DimsLike | None = None,
    to_counts: DimsLike | None = None,
    scratch_bytes: int | None = None,
    threads: int = 1,
) -> Any:
    """Move the split of a global array from one axis to another, and permute it. Collective.

    Args:
        local: This rank's share, in host memory, with any strides.
        comm: An mpi4py intracommunicator.
        shape: The global shape. It and the next two refer to the array before ``axes`` is applied.
        from_axis: The axis that is split now.
        to_axis: The axis that is split afterwards.
        axes: The order of the result's axes; ``None`` leaves them as they are.
        out: Where to put this rank's new share, instead of a new array of ``local``'s kind.
        from_counts: How many positions each rank holds now; by default as `share` says.
        to_counts: The same for afterwards.
        scratch_bytes: The most staging memory that a rank may use; by default 2 MiB.
        threads: CPU threads for each rank's local moves.

    Raises:
        ValueError, TypeError, MemoryError: The same on every rank, if the arguments of one are
            wrong or two disagree. ``out`` is then untouched.
    """
    ranks = Ranks.of(handle_of(comm))
    with ranks.preparing():
        job = _job(shape, from_axis, to_axis, axes, from_counts, to_counts)
        arrays = _Arrays.borrow(local, out, job.out_shape(ranks.handle))
        options = _options(scratch_bytes, threads, arrays.source.element)
    with ranks.calling():
        source, result = arrays.source.view, arrays.result.view
        core.RedistributePlan(source, result, ranks.handle, job, options).run(source, result)
    return arrays.finish()


class RedistributePlan:
    """A prepared `redistribute`, made by `plan`. Calling it is collective."""

    __slots__ = ("_core", "_element", "_needs_out", "_ranks")

    def __init__(
        self, made: core.RedistributePlan, handle: int, element: Element, needs_out: bool
    ) -> None:
        self._core = made
        self._ranks = Ranks(handle, made.fail_together)
        self._element = element
        self._needs_out = needs_out

    def __call__(self, local: Any, out: Any = None) -> Any:
        """Run on ``local``, which must have the planned shape, strides and dtype."""
        with self._ranks.preparing():
            if out is None and self._needs_out:
                raise ValueError("a plan that was made with out_strides needs an out")
            arrays = _Arrays.borrow(local, out, self.out_shape)
            _operands.check_element(arrays.source, "local", self._element, "the plan")
        with self._ranks.calling():
            self._core.run(arrays.source.view, arrays.result.view)
        return arrays.finish()

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        shapes = f"{self.local_shape} to {self.out_shape}"
        return f"<reaxis.mpi.RedistributePlan of {self._element} {shapes}>"

    @property
    def local_shape(self) -> Dims:
        """The shape of this rank's share before."""
        return self._core.local_shape

    @property
    def out_shape(self) -> Dims:
        """The shape of this rank's share afterwards."""
        return self._core.out_shape

    @property
    def info(self) -> core.RedistributeInfo:
        """The messages, bytes and scratch of one run on this rank."""
        return self._core.info


def plan(
    comm: Any,
    shape: DimsLike,
    from_axis: int,
    to_axis: int,
    axes: DimsLike | None = None,
    *,
    dtype: Any,
    strides: DimsLike | None = None,
    out_strides: DimsLike | None = None,
    from_counts: DimsLike | None = None,
    to_counts: DimsLike | None = None,
    scratch_bytes: int | None = None,
    threads: int = 1,
) -> RedistributePlan:
    """Prepare a `redistribute`, to print it or to run it many times. Collective.

    ``strides`` and ``out_strides`` are this rank's own, in bytes; by default both sides are dense.
    """
    ranks = Ranks.of(handle_of(comm))
    with ranks.preparing():
        job = _job(shape, from_axis, to_axis, axes, from_counts, to_counts)
        element = as_element(dtype)
        source = describe(job.local_shape(ranks.handle), element, strides)
        result = describe(job.out_shape(ranks.handle), element, out_strides, "out_strides")
        options = _options(scratch_bytes, threads, element)
    with ranks.calling():
        made = core.RedistributePlan(source, result, ranks.handle, job, options)
    return RedistributePlan(made, ranks.handle, element, needs_out=not result.is_dense)


@dataclass(frozen=True, slots=True)
class _Arrays:
    """The two sides of a run, as the caller gave them and as they are borrowed."""

    local: Any
    out: Any
    library: Library
    source: Operand
    result: Operand

    @classmethod
    def borrow(cls, local: Any, out: Any, out_shape: Dims) -> "_Arrays":
        library = _operands.host_library(local, "local")
        source = library.read(local, "local", 0)
        if out is None:
            result = library.empty(out_shape, source.element, CPU, 0)
        else:
            result = _operands.write(out, "out")
            _operands.check_element(result, "out", source.element, "local")
        return cls(local, out, library, source, result)

    def finish(self) -> Any:
        return self.library.finish(self.result, self.local, 0) if self.out is None else self.out


def _job(
    shape: Any, from_axis: Any, to_axis: Any, axes: Any, from_counts: Any, to_counts: Any
) -> core.Redistribution:
    return core.Redistribution(
        as_dims(shape, "shape"),
        as_int(from_axis, "from_axis"),
        as_int(to_axis, "to_axis"),
        None if axes is None else as_dims(axes, "axes"),
        None if from_counts is None else list(as_ints(from_counts, "from_counts")),
        None if to_counts is None else list(as_ints(to_counts, "to_counts")),
    )


def _options(scratch_bytes: Any, threads: Any, element: Element) -> core.RedistributeOptions:
    budget = _operands.as_budget(scratch_bytes, default=0)
    return core.RedistributeOptions(budget, as_threads(threads), element.name)
