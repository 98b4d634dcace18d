"""The node that a call leaves in the graph of PyTorch's eager mode."""

from typing import Any

import torch

from reaxis import _core, _torch_private


class Rearrangement(torch.autograd.Function):  # type: ignore[misc]
    """Its result is already made, and the binding also knows the way back."""

    forward = staticmethod(_core.forward)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        dense = [gradient.to_dense() if gradient.is_sparse else gradient for gradient in gradients]
        return None, *context.node.pull_back(dense)


attach = _torch_private.eager_apply(Rearrangement)


def attach_to_all(node: _core.Node, sources: tuple[Any, ...]) -> Any:
    """Return the node's result, as made of these tensors."""
    return attach(node, *sources)
