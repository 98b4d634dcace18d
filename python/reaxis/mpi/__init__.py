"""Tensors that are spread over MPI ranks: `redistribute`, and one-sided `put` and `get`."""

from reaxis.mpi._library import Event
from reaxis.mpi._redistribute import RedistributePlan, plan, redistribute, share
from reaxis.mpi._transfer import get, get_async, put, put_async
from reaxis.mpi._window import RemoteView, Window

__all__ = [
    "Event",
    "RedistributePlan",
    "RemoteView",
    "Window",
    "get",
    "get_async",
    "plan",
    "put",
    "put_async",
    "redistribute",
    "share",
]
