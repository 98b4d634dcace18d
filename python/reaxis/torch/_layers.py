"""Modules for a model."""

from typing import Any

import torch

from reaxis import _core
from reaxis._api.rearrange import rearrange
from reaxis._arguments import as_text


class Rearrange(torch.nn.Module):  # type: ignore[misc]
    """`reaxis.rearrange` as a layer, with these sizes and options."""

    def __init__(self, pattern: str, /, **options: Any) -> None:
        super().__init__()
        _core.pattern_takes_rank(as_text(pattern, "pattern"), 0)  # refuses a malformed one
        self.pattern, self.options = pattern, options

    def forward(self, x: Any) -> Any:
        return rearrange(x, self.pattern, **self.options)

    def __prepare_scriptable__(self) -> None:
        raise TypeError("torch.jit.script cannot compile reaxis; use jit.trace or torch.export")

    def extra_repr(self) -> str:
        options = (f"{name}={value!r}" for name, value in self.options.items())
        return ", ".join([repr(self.pattern), *options])
