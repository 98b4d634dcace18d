"""Process-wide settings."""

from reaxis import _core
from reaxis._arguments import as_int, as_text, as_threads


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


def set_cache_limit(nbytes: int) -> None:
    """Set the most bytes of freed results that are kept for reuse; 0 keeps none.

    The default is ``REAXIS_CACHE_LIMIT``, else 1 GiB or an eighth of the machine's memory,
    whichever is less.
    """
    _core.set_cache_limit(as_int(nbytes, "nbytes"))


def cache_limit() -> int:
    """Return the most bytes of freed results that are kept for reuse."""
    return _core.cache_limit()


def cached_bytes() -> int:
    """Return the bytes of freed results that are kept, including any the system has taken back."""
    return _core.cached_bytes()


def empty_cache() -> None:
    """Return the memory of freed results to the system. Results in use are not affected."""
    _core.empty_cache()
