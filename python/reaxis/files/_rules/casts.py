"""Which tensors a cast may change."""

import re
from collections.abc import Sequence

from reaxis._elements import Element
from reaxis.files._errors import option
from reaxis.files._rules.quantized import is_quantized, scaled_weights
from reaxis.files._rules.tasks import Input
from reaxis.files._tensors.metadata import unwrapped
from reaxis.files._tensors.stored import Tensor

# What FP8, GPTQ, AWQ, bitsandbytes, MLX and Ascend checkpoints keep beside a quantized weight.
_SCALE = re.compile(r"scale|zero|offset|absmax|amax|quant_map|^SCB$|biases$")


def _split(name: str) -> tuple[str, str]:
    """Return the module that a tensor belongs to, and its name there."""
    module, _, leaf = name.replace("/", ".").rpartition(".")
    return module, leaf


def _coordinates(tensors: Sequence[Tensor]) -> set[str]:
    """Return the names of a dataset's coordinates and their bounds, by the CF conventions."""
    listed: set[str] = set()
    for metadata in filter(None, (tensor.metadata for tensor in tensors)):
        for key in ("coordinates", "bounds", "climatology"):
            listed.update(str(unwrapped(metadata.attributes.get(key, ""))).split())
    leaves = ((tensor, tensor.name.rpartition("/")[2]) for tensor in tensors if tensor.metadata)
    return {tensor.name for tensor, leaf in leaves if leaf in listed or leaf in tensor.dimensions}


def spared_by_cast(inputs: Sequence[Input]) -> set[str]:
    """Return the names that a cast of a whole checkpoint leaves their type.

    These are masks, indices and quantized weights, and the scales that go with such weights.
    """
    tensors = [tensor for _, tensor in inputs]
    quantized: set[str] = set()
    for tensor in tensors:
        if is_quantized(tensor.type):
            parts = re.split(r"[./]", tensor.name)
            quantized.update(".".join(parts[:end]) for end in range(1, len(parts) + 1))
            quantized.add(_split(tensor.name)[0])

    def is_scale(name: str) -> bool:
        module, leaf = _split(name)
        return module in quantized and _SCALE.search(leaf) is not None

    spared = {each.tensor.name for _, scales in scaled_weights(inputs) for each in scales}
    spared |= {t.name for t in tensors if not t.type.is_wide_float or is_scale(t.name)}
    return spared | _coordinates(tensors)


def check_cast(before: Element, after: Element, *, undoes: bool = False) -> None:
    """The core knows other types only by their size, and would pass their bits off as a cast."""
    if before.kind == "complex" and after.kind not in ("complex", "bool") and not undoes:
        raise TypeError(f"cannot cast {before} to {after}: it would lose the imaginary part")
    if before != after and (before.core.is_opaque or after.core.is_opaque):
        hint = (
            f"; {option('dtype')} names the type of void items"
            if before.name.startswith("|V")
            else ""
        )
        raise TypeError(f"cannot cast {before} to {after}{hint}")
