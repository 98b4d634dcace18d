"""Permute tensor axes and convert memory layouts at close to the speed of a plain copy."""

from reaxis import _core, ascend
from reaxis._inplace import *  # noqa: F403
from reaxis._layouts import *  # noqa: F403
from reaxis._permute import permute
from reaxis._plan import Plan, plan
from reaxis._runtime import (
    instruction_set,
    instruction_sets,
    num_threads,
    set_instruction_set,
    set_num_threads,
)

__version__: str = _core.version()

__all__ = [
    "Plan",
    "ascend",
    "instruction_set",
    "instruction_sets",
    "num_threads",
    "permute",
    "plan",
    "set_instruction_set",
    "set_num_threads",
]
