"""Loads the extension and mpi4py, or says what to install."""

from typing import Any

try:
    import reaxis._mpi as core
except ImportError as error:
    raise ImportError(
        "reaxis.mpi needs MPI, and a reaxis that was built with it. Install MPI (on Debian: "
        "apt install libopenmpi-dev openmpi-bin), then install reaxis again from source with its "
        f"extra, as in: pip install --force-reinstall '.[mpi]' ({error})"
    ) from error

try:
    from mpi4py import MPI
except ImportError as error:
    raise ImportError(f"reaxis.mpi needs mpi4py: pip install mpi4py ({error})") from error

__all__ = ["Event", "core", "handle_of"]

Event = core.Event


def _first_line(text: str) -> str:
    return text.partition("\n")[0].strip("\0 ")


_ours = _first_line(core.library_version())
_theirs = _first_line(MPI.Get_library_version())
if _ours != _theirs:
    # A handle from one MPI would crash another.
    raise ImportError(
        f"reaxis uses {_ours!r}, but mpi4py uses {_theirs!r}; build both with the same MPI"
    )


def handle_of(comm: Any) -> int:
    """Return a communicator as the extension takes it. Without one, no other rank can be told."""
    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise RuntimeError("MPI is not initialized, or already finalized")
    if comm == MPI.COMM_NULL:
        raise ValueError("comm is MPI.COMM_NULL")
    return int(comm.py2f())
