"""Explains what CANN's planner decides on an Ascend chip."""

import textwrap
from typing import Any

from reaxis.ascend import BufferUse, Chip, Profile, Tiling, permute_operator, tiling, tiling_v2
from reaxis.cli.explain_kernel import kernel_data, kernel_lines, simulate
from reaxis.cli.explanation import LABEL_WIDTH, Explanation, Problem, line
from reaxis.cli.terminal import counted
from reaxis.cli.tile_picture import TileMap

_BLOCK_BYTES = 32
_TEXT_WIDTH = 100
_DISCLAIMER = "This is a model of CANN's planner: nothing ran on an NPU, and no time is predicted."
_WITH_GATHER = "with GATHER, which current CANN always tries"
_WITHOUT_GATHER = "without GATHER"
_DIRECT_V2 = "if TransposeV2 is launched directly"


def as_flags(options: dict[str, Any]) -> str:
    """Return the flags that set these options."""
    return ", ".join(f"--{name.replace('_', '-')}" for name in options)


def explain_chip(
    problem: Problem,
    chip: Chip,
    cores: int | None,
    ub_bytes: int | None,
    tuning: dict[str, Any],
) -> Explanation:
    """Explain the operator that aclnnPermute launches, and the nearest alternative to it."""
    arguments = (problem.shape, problem.axes, problem.element)
    platform: dict[str, Any] = {"chip": chip.name, "cores": cores, "ub_bytes": ub_bytes}
    operator = permute_operator(*arguments, chip=chip.name)
    chosen: Tiling | None = None
    other: Tiling | None = None
    when = _DIRECT_V2
    notes = []

    if chip.name.startswith("ascend950"):
        gather = "gather" in tuning
        options: dict[str, Any] = platform | tuning
        chosen = tiling(*arguments, **options)
        options["gather"] = not gather
        toggled = tiling(*arguments, **options)
        other = toggled if toggled.key != chosen.key else None
        when = _WITHOUT_GATHER if gather else _WITH_GATHER
        if other is None and not gather and "GATHER" in toggled.passed_over:
            notes.append(line("--gather", f"changes nothing ({toggled.passed_over['GATHER']})"))
    else:
        if operator.name == "TransposeV2":
            chosen = tiling_v2(*arguments, **platform)
        else:
            other, refusal = _try_v2(problem, platform)
            notes.append(line("strategy", f"the generic Transpose of {chip.name} is not modelled"))
            notes += [line("V2", refusal)] if refusal else []
        if tuning:
            notes.append(line("note", f"{as_flags(tuning)}: these change nothing on this chip"))

    profile, other_profile = simulate(chosen, problem), simulate(other, problem)
    planned = Chip(chip.name, cores or chip.cores, ub_bytes or chip.ub_bytes)
    lines = [
        problem.as_line(),
        line("target", _describe_chip(planned)),
        line("operator", f"{operator.name} ({operator.reason})"),
        *(_as_lines(chosen, profile) if chosen else []),
        *notes,
        *(["", f"{when[0].upper()}{when[1:]}:", *_as_lines(other, other_profile)] if other else []),
        "",
        _DISCLAIMER,
    ]
    data = {
        "target": chip.name,
        **problem.as_data(),
        "chip": planned._asdict(),
        "operator": operator.name,
        "operator_reason": operator.reason,
        "modelled": chosen is not None,
        **(_as_data(chosen, profile) if chosen else {"strategy": None, "key": None}),
        "alternative": {"when": when, **_as_data(other, other_profile)} if other else None,
    }
    title = f"{problem} on {chip.name}"
    maps = [_as_map(chosen, title)] if chosen else []
    maps += [_as_map(other, f"{title}, {when}")] if other else []
    return Explanation(lines, data, maps)


def _try_v2(problem: Problem, platform: dict[str, Any]) -> tuple[Tiling | None, str]:
    try:
        return tiling_v2(problem.shape, problem.axes, problem.element, **platform), ""
    except (ValueError, TypeError) as error:
        # The operator's own refusals are part of the answer; a bad option is not.
        if not str(error).startswith("Unsupported"):
            raise
        return None, str(error)


def _describe_chip(chip: Chip) -> str:
    cores = counted(chip.cores, "core")
    return f"{chip.name}: {cores}, {chip.ub_bytes} bytes of unified buffer per core"


def _describe_cores(t: Tiling) -> str:
    fewest, most = min(t.core_elements), max(t.core_elements)
    load = counted(most, "element") if fewest == most else f"{fewest} to {most} elements"
    return f"{t.cores} of {t.chip.cores}, with {load}{' each' if t.cores > 1 else ''}"


def _describe_tiles(t: Tiling) -> str:
    extent = t.tile(0).extent
    if t.buffer.slots == 0:
        return f"{counted(t.tile_count, 'range')} of the output, of up to {extent[0]} elements"
    return f"{counted(t.tile_count, 'tile')} of up to {list(extent)}"


def _describe_buffer(use: BufferUse) -> str:
    if use.slots == 0:
        return "none: elements go straight from the input to the output"
    roles = ["in and out"] if use.buffers_per_slot == 2 else []
    roles += ["in ping-pong"] if use.slots == 2 else []
    roles += [f"beside {use.index_bytes} of indices"] if use.index_bytes else []
    buffers = ", ".join([f"{use.slots * use.buffers_per_slot} x {use.buffer_bytes} bytes", *roles])
    return f"{buffers}; a tile takes {use.tile_bytes} ({use.tile_bytes / use.buffer_bytes:.0%})"


def _describe_burst(size: int) -> str:
    blocks, rest = divmod(size, _BLOCK_BYTES)
    if blocks == 0:
        return f"{counted(size, 'byte')}: less than a {_BLOCK_BYTES}-byte block"
    tail = f" and {counted(rest, 'byte')}" if rest else ""
    return f"{size} bytes: {counted(blocks, 'block')} of {_BLOCK_BYTES}{tail}"


def _as_lines(t: Tiling, profile: Profile | None) -> list[str]:
    fields = " ".join(f"{name}={value}".replace(" ", "") for name, value in t.fields.items())
    passed_over = [f"{name:<13}{reason}" for name, reason in t.passed_over.items()]
    sections = {
        "reduced": [f"{list(t.reduced_shape)} by axes {list(t.reduced_axes)}"],
        "strategy": [f"{t.strategy}, key {t.key}: {t.reason}"],
        "skipped": passed_over,
        "cores": [_describe_cores(t)],
        "tiles": [_describe_tiles(t)],
        "buffer": [_describe_buffer(t.buffer)],
        "reads": [f"bursts of {_describe_burst(t.read_burst_bytes)}"],
        "writes": [f"bursts of {_describe_burst(t.write_burst_bytes)}"],
        "workspace": [f"{t.workspace} bytes"],
        "fields": textwrap.wrap(fields, _TEXT_WIDTH - LABEL_WIDTH, break_long_words=False),
        **kernel_lines(t, profile),
    }
    lines = [
        line("" if row else label, text)
        for label, texts in sections.items()
        for row, text in enumerate(texts)
    ]
    lines += [line("finding", note.text) for note in t.findings]
    return lines + [line("warning", note.text) for note in t.warnings]


def _as_data(t: Tiling, profile: Profile | None) -> dict[str, Any]:
    return {
        "reduced_shape": t.reduced_shape,
        "reduced_axes": t.reduced_axes,
        "strategy": t.strategy,
        "key": t.key,
        "reason": t.reason,
        "passed_over": t.passed_over,
        "cores": t.cores,
        "core_elements": t.core_elements,
        "tiled_shape": t.tiled_shape,
        "tile": t.tile(0).extent,
        "tile_count": t.tile_count,
        "buffer": t.buffer._asdict(),
        "read_burst_bytes": t.read_burst_bytes,
        "write_burst_bytes": t.write_burst_bytes,
        "workspace": t.workspace,
        "fields": t.fields,
        "simt_runs": t.simt_runs,
        "profile": profile and kernel_data(profile),
        "findings": [note._asdict() for note in t.findings],
        "warnings": [note._asdict() for note in t.warnings],
    }


def _as_map(t: Tiling, title: str) -> TileMap:
    subject = "The output, flattened to" if t.buffer.slots == 0 else "The input, as"
    return TileMap(
        title=title,
        summary=f"{t.strategy} (key {t.key}): {_describe_tiles(t)}, "
        f"on {t.cores} of {counted(t.chip.cores, 'core')}",
        subject=f"{subject} {list(t.tiled_shape)}",
        shape=t.tiled_shape,
        tile_at=t.tile_at,
        worker="core",
        workers=max(t.cores, t.chip.cores),
        load_unit="Elements",
        loads=[*t.core_elements, *[0] * (t.chip.cores - t.cores)],
        remarks=[note.text for note in (*t.findings, *t.warnings)],
    )
