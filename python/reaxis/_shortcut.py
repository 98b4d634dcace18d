"""Runs a call on plain arrays from C++, once `apply` has told what the same call came to."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from reaxis import _core, _dynamo

Function = TypeVar("Function", bound=Callable[..., Any])


def with_shortcut(
    *, constant_class: type | None = None, takes_axes: bool = False
) -> Callable[[Function], Function]:
    """Decorate a function that ends in `apply`.

    What it passes to `apply` may depend on the dtypes of its arrays and on its other arguments, but
    on no shape, stride or setting.

    Args:
        constant_class: A class of arguments that never change.
        takes_axes: The operation is the permutation by the second argument, whatever that is.
    """

    def decorate(general: Function) -> Function:
        shortcut: Any = _core.shortcut_to(general, constant_class, takes_axes)
        return cast(Function, _dynamo.in_graph(functools.update_wrapper(shortcut, general)))

    return decorate
