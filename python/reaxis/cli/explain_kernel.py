"""Explains what a tiling's AscendC kernel does on the simulator."""

from dataclasses import asdict
from typing import Any

from reaxis.ascend import Profile, Tiling
from reaxis.cli.explanation import Problem
from reaxis.cli.terminal import counted

# Most kernels take under a second for this much.
_MOST_SIMULATED_MIB = 64
# As many as fit a line.
_MOST_STEPS = 24
_PIPES = {"MTE2": "load", "V": "vector", "MTE3": "store"}


def simulate(t: Tiling | None, problem: Problem) -> Profile | None:
    """Return the kernel's profile, unless that would take long."""
    return t.profile() if t and problem.size <= _MOST_SIMULATED_MIB << 20 else None


def kernel_lines(t: Tiling, profile: Profile | None) -> dict[str, list[str]]:
    """Return the lines of the text under their labels."""
    if profile is None:
        return {"kernel": [f"not simulated above {_MOST_SIMULATED_MIB} MiB"]}
    if profile.findings:  # then calls were left out, and the counts mean nothing
        return {"kernel": [f"fails: {note.text}" for note in profile.findings]}
    counts = [
        f"reads {profile.read_bytes} bytes and writes {profile.written_bytes}, in "
        f"{profile.bursts} bursts of 32 that are {100 * profile.burst_efficiency:.4g}% full"
    ]
    if profile.loads == 0:
        unit = "a run of the last axis" if t.simt_runs else "an element"
        return {"kernel": counts, "pipes": [f"V alone: each SIMT thread moves {unit} at a time"]}
    overlap = f"{profile.overlapped_loads} of {counted(profile.loads, 'load')} can overlap a store"
    return {"kernel": [*counts, overlap], "pipes": _draw_pipes(profile)}


def kernel_data(profile: Profile) -> dict[str, Any]:
    """Return the members of the JSON."""
    notes = {
        "findings": [note._asdict() for note in profile.findings],
        "stages": [stage._asdict() for stage in profile.stages],
    }
    return asdict(profile) | notes


def _draw_pipes(profile: Profile) -> list[str]:
    rows = ["the tiles of core 0, each as early as its waits allow; a column is a step, not a time"]
    steps = 1 + max(stage.step for stage in profile.stages)
    for pipe, job in _PIPES.items():
        own = (stage.step for stage in profile.stages if stage.pipe == pipe)
        tiles = {step: str(tile) for tile, step in enumerate(own)}
        cells = "".join(f"{tiles.get(step, '.'):>3}" for step in range(min(steps, _MOST_STEPS)))
        rows.append(f"{pipe:<5}{job:<6}{cells}{' ...' if steps > _MOST_STEPS else ''}")
    return rows
