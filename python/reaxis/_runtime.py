"""Process-wide settings."""

from reaxis import _core
from reaxis._arguments import as_text, as_threads


def set_num_threads(threads: int | None) -> None:
    """Set the most threads that a call uses; ``None`` restores the default.

    The default is ``REAXIS_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the cores that the
    affinity mask and the cgroup quota allow.
    """
    _core.set_num_threads(as_threads(threads))


def num_threads() -> int:
    """Return the most threads that a call uses."""
    return _core.num_threads()


def instruction_sets() -> list[str]:
    """Return the instruction sets that reaxis can use on this CPU, best first."""
    return _core.instruction_sets()


def instruction_set() -> str:
    """Return the instruction set in use: ``REAXIS_ISA`` if that is set, else the best."""
    return _core.instruction_set()


def set_instruction_set(name: str) -> None:
    """Make new plans use one of `instruction_sets`."""
    _core.set_instruction_set(as_text(name, "name"))
