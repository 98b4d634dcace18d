"""The node that a call leaves in the graph of PyTorch's eager mode."""

from typing import Any

import torch

from reaxis import _core
from reaxis._backends import torch_private


class Rearrangement(torch.autograd.Function):  # type: ignore[misc]
    """Its result is already made, and the binding also knows the way back."""

    forward = staticmethod(_core.forward)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        dense = [gradient.to_dense() if gradient.is_sparse else gradient for gradient in gradients]
        return None, *context.node.pull_back(dense)


attach = torch_private.eager_apply(Rearrangement)


def attach_to_all(node: _core.Node, sources: tuple[Any, ...]) -> Any:
    """Return the node's result, as made of these tensors."""
    return attach(node, *sources)


class Contraction(torch.autograd.Function):  # type: ignore[misc]
    """A contraction of two tensors. Each one's gradient is another, by the formulas given."""

    @staticmethod
    def forward(context: Any, contract: Any, formulas: Any, threads: Any, a: Any, b: Any) -> Any:
        context.contract, context.formulas, context.threads = contract, formulas, threads
        *_, for_a, for_b = context.needs_input_grad
        context.save_for_backward(a if for_b else None, b if for_a else None)
        return contract(formulas[0], (a, b), threads)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        a, b = context.saved_tensors
        contract, (_, of_a, of_b), threads = context.contract, context.formulas, context.threads
        for_a = None if b is None else contract(of_a, (gradient, b.conj()), threads)
        for_b = None if a is None else contract(of_b, (a.conj(), gradient), threads)
        return None, None, None, for_a, for_b
