"""CANN's tiling planner, as a model that needs no NPU."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from reaxis import _core
from reaxis._arguments import Dims, DimsLike, as_axes, as_dims, as_int, as_text
from reaxis._elements import Element, as_element

T = TypeVar("T")


class Chip(NamedTuple):
    """A chip's vector cores, and the bytes of each one's unified buffer."""

    name: str
    cores: int
    ub_bytes: int


class TilingNote(NamedTuple):
    """A sentence for people, under a fixed name for programs."""

    name: str
    text: str


class Tile(NamedTuple):
    """A box of `Tiling.tiled_shape`, and the core that moves it."""

    core: int
    origin: Dims
    extent: Dims


class BufferUse(NamedTuple):
    """How a core divides its unified buffer. There are 2 slots in ping-pong, and 0 if unused."""

    slots: int
    buffers_per_slot: int
    buffer_bytes: int
    tile_bytes: int
    index_bytes: int


class Stage(NamedTuple):
    """Calls on one pipe with no wait between, and how many stages must run before them."""

    pipe: str
    step: int


@dataclass(frozen=True, slots=True)
class Profile:
    """What a kernel did on the simulator. It holds no times.

    Attributes:
        bursts: Each contiguous run of global memory takes one for every 32 bytes, or part of them.
        burst_efficiency: The bytes read and written, over those of the bursts.
        loads: The tiles that are loaded into a buffer.
        overlapped_loads: Those that no wait keeps from running beside a store.
        findings: The simulator's; none for a kernel that is right.
        stages: Those of core 0, in the order of the program.
    """

    read_bytes: int
    written_bytes: int
    bursts: int
    burst_efficiency: float
    loads: int
    overlapped_loads: int
    findings: tuple[TilingNote, ...]
    stages: tuple[Stage, ...] = field(repr=False)


class OperatorChoice(NamedTuple):
    """``Transpose`` or ``TransposeV2``, and why."""

    name: str
    reason: str


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Tiling:
    """What CANN's planner decides for one permutation; made by `tiling` and `tiling_v2`.

    Attributes:
        chip: The chip, with the cores and the buffer size that were planned for.
        reduced_shape: The shape without extents of 1, and with axes merged that stay together.
        key: The tiling key, which selects the kernel.
        passed_over: For each strategy that comes earlier, why it was not taken.
        cores: The cores that the kernel is launched on.
        workspace: The bytes of device memory that the operator asks for.
        fields: The tiling data under CANN's names: numbers, and lists for its arrays.
        simt_runs: Whether that option was given, and applies.
        tiled_shape: What the tiles cut up: `reduced_shape`, or SMALL_SHAPE's flattened output.
        core_elements: The elements that each core moves.
        read_burst_bytes: The contiguous bytes of the largest tile in the input.
        write_burst_bytes: The same in the output.
        findings: Where CANN's formulas go wrong for this shape.
        warnings: What may cost speed, or deserves a second look.
    """

    chip: Chip
    shape: Dims
    axes: Dims
    dtype: str
    reduced_shape: Dims
    reduced_axes: Dims
    key: int
    strategy: str
    reason: str
    passed_over: Mapping[str, str]
    cores: int
    workspace: int
    fields: Mapping[str, Any]
    simt_runs: bool
    tiled_shape: Dims
    tile_count: int
    core_elements: tuple[int, ...]
    buffer: BufferUse
    read_burst_bytes: int
    write_burst_bytes: int
    findings: tuple[TilingNote, ...]
    warnings: tuple[TilingNote, ...]
    _tiling: _core.Tiling

    def __repr__(self) -> str:
        return (
            f"<reaxis.ascend.Tiling of {self.dtype} {self.shape} by axes {self.axes}: "
            f"{self.strategy}, key {self.key}, on {self.cores} of {self.chip.cores} cores>"
        )

    def tile(self, number: int) -> Tile:
        """Return a tile. They are numbered core by core, and 0 is the largest."""
        return Tile(*self._tiling.tile(as_int(number, "number")))

    def tile_at(self, position: DimsLike) -> Tile:
        """Return the tile that holds a position of `tiled_shape`."""
        return Tile(*self._tiling.tile_at(as_dims(position, "position")))

    def run(self, x: Any, out: Any = None) -> Any:
        """Permute ``x`` by this key's AscendC kernel, on the simulator.

        ``x`` has the planned shape, and elements of the planned size.

        Raises:
            ValueError: A tile does not fit, or the simulator finds a mistake. ``out`` is then
                untouched.
        """
        permutation = _core.Operation.permutation(self.axes)
        return _core.apply(permutation, x, "permute", out=out, tiling=self._tiling)

    def profile(self) -> Profile:
        """Run the kernel on temporary operands of at most 1 GiB; return its counts and findings."""
        counts = self._tiling.profile()
        stages = tuple(map(Stage._make, counts.stages))
        return _copied(Profile, counts, findings=_notes(counts.findings), stages=stages)


def _copied(kind: type[T], record: Any, **converted: Any) -> T:
    """Return a dataclass with the core's attributes of the same names, but for these."""
    names = (name for name in kind.__annotations__ if name not in converted)
    return kind(**{name: getattr(record, name) for name in names}, **converted)


def _notes(pairs: list[tuple[str, str]]) -> tuple[TilingNote, ...]:
    return tuple(map(TilingNote._make, pairs))


def _wrap(core: _core.Tiling, element: Element) -> Tiling:
    info = core.info
    return _copied(
        Tiling,
        info,
        chip=Chip(*info.chip),
        dtype=element.name,
        passed_over=dict(info.passed_over),
        fields={f.name: f.values[0] if len(f.values) == 1 else f.values for f in info.fields},
        core_elements=tuple(info.core_elements),
        buffer=BufferUse(*info.buffer),
        findings=_notes(info.findings),
        warnings=_notes(info.warnings),
        _tiling=core,
    )


def _problem(shape: DimsLike, axes: DimsLike | None, dtype: Any) -> tuple[Dims, Dims, Element]:
    extents = as_dims(shape, "shape")
    return extents, as_axes(axes, len(extents)), as_element(dtype)


def _options(
    chip: str,
    gather: bool = False,
    vconv: bool = False,
    simt_runs: bool = False,
    **sizes: int | None,
) -> _core.TilingOptions:
    given = {name: as_int(size, name) for name, size in sizes.items() if size is not None}
    return _core.TilingOptions(
        find_chip(chip).name, bool(gather), bool(vconv), simt_runs=bool(simt_runs), **given
    )


def find_chip(name: str) -> Chip:
    """Return a family such as ``ascend950``, or a part such as ``Ascend910B4``."""
    return Chip(*_core.find_chip(as_text(name, "chip")))


def tiling(
    shape: DimsLike,
    axes: DimsLike | None,
    dtype: Any,
    *,
    chip: str = "ascend950",
    cores: int | None = None,
    ub_bytes: int | None = None,
    gather: bool = False,
    vconv: bool = False,
    small_shape_bytes: int | None = None,
    share_alignment_bytes: int | None = None,
    simt_runs: bool = False,
) -> Tiling:
    """Return the tiling that the Ascend 950's Transpose operator gives a permutation.

    Args:
        chip: ``ascend950`` or one of its parts. Other chips' Transpose is not modelled.
        cores: In place of the chip's vector cores, from 1 to 1024.
        ub_bytes: In place of the size of its unified buffer, from 64 bytes to 2 MiB.
        gather: Whether to try GATHER, as current CANN always does.
        vconv: Whether to try VCONV and VCONV_021, which current CANN does not on this chip.
        small_shape_bytes: SMALL_SHAPE takes what is smaller. By default 4,000,000; with ``vconv``,
            as on the one chip that tries it, 1,000,000, or 400,000 where N_LAST would apply.
        share_alignment_bytes: What SMALL_SHAPE rounds each core's share to; by default 128.
        simt_runs: Whether SMALL_SHAPE moves a last axis that stays a run to a thread.
    """
    extents, order, element = _problem(shape, axes, dtype)
    options = _options(
        chip,
        gather,
        vconv,
        simt_runs,
        cores=cores,
        ub_bytes=ub_bytes,
        small_shape_bytes=small_shape_bytes,
        share_alignment_bytes=share_alignment_bytes,
    )
    return _wrap(_core.tiling(extents, order, element.core, options), element)


def tiling_v2(
    shape: DimsLike,
    axes: DimsLike | None,
    dtype: Any,
    *,
    chip: str = "ascend910b",
    cores: int | None = None,
    ub_bytes: int | None = None,
) -> Tiling:
    """Return the tiling of TransposeV2, an operator of the 910B, the 910_93 and Kirin.

    Raises:
        ValueError: "Unsupported perm" or "Unsupported shape", where the operator refuses.
        TypeError: The dtype is not float16, float32 or (except on Kirin) bfloat16.
    """
    extents, order, element = _problem(shape, axes, dtype)
    options = _options(chip, cores=cores, ub_bytes=ub_bytes)
    return _wrap(_core.tiling_v2(extents, order, element.core, options), element)


def permute_operator(
    shape: DimsLike, axes: DimsLike | None, dtype: Any, *, chip: str = "ascend910b"
) -> OperatorChoice:
    """Return the operator that ``aclnnPermute`` launches."""
    extents, order, element = _problem(shape, axes, dtype)
    name = find_chip(chip).name
    return OperatorChoice(*_core.permute_operator(extents, order, element.core, name))
