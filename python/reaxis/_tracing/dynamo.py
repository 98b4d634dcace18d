"""What ``torch.compile`` reads in place of reaxis' functions, which it cannot follow into C++.

Each call becomes one node of Dynamo's graph. The next stage runs that node on fake tensors, and so
records PyTorch's own operations (see `lowering`).
"""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from reaxis._backends import torch_private
from reaxis._elements import as_element

Function = TypeVar("Function", bound=Callable[..., Any])

# A graph can hold their names, but not the functions.
_functions: dict[str, Callable[..., Any]] = {}
# The key that marks a `Remade` object among a node's arguments. No axis can have this name.
_MADE_BY = "made by"


def constant(function: Function) -> Function:
    """Have Dynamo run a function while it traces, and keep the result."""
    torch_private.mark_constant(function)
    return function


def in_graph(function: Function) -> Function:
    """Have Dynamo put calls of an array function into its graph."""
    name = _register(function)

    def stand_in(*arguments: Any, **options: Any) -> Any:
        _prepare()
        if not _is_on_tensors([*arguments, options.get("x")]):
            return _call_outside(name, arguments, options)
        return _call(name, _frozen(arguments), _frozen(options))

    torch_private.substitute(function, stand_in)
    return function


class Remade:
    """An immutable object that is pickled, copied and compiled as the call that made it."""

    # `_recipe` must be a slot of the subclass itself, or Dynamo may not find it.
    __slots__ = ()
    # The name of the function that makes one, and the arguments and options that it was given.
    _maker: ClassVar[str]
    _recipe: tuple[tuple[Any, ...], dict[str, Any]]

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            # One that was made in compiled code has only its recipe, until the rest is needed.
            if name == "_recipe" or name not in type(self).__slots__:
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            made = _call(self._maker, *self._recipe)
            for slot in type(made).__slots__:
                setattr(self, slot, getattr(made, slot))
            return getattr(made, name)


def makes(kind: type[Remade], function: Callable[..., Any]) -> None:
    """Let compiled code make a ``kind`` with ``function``, which may be the class itself."""
    kind._maker = _register(function)

    def initialize(self: Any, *arguments: Any, **options: Any) -> None:
        self._recipe = arguments, options

    def make(*arguments: Any, **options: Any) -> Remade:
        made = object.__new__(kind)
        initialize(made, *arguments, **options)
        return made

    if function is kind:
        torch_private.substitute(kind.__init__, initialize)
    else:
        torch_private.substitute(function, make)


def _register(function: Callable[..., Any]) -> str:
    _functions[function.__qualname__] = function
    return function.__qualname__


def _call(name: str, arguments: Any, options: Any) -> Any:
    return _functions[name](*_thawed(arguments), **_thawed(options))


def _call_plainly(name: str, arguments: Any, options: Any) -> Any:
    return _functions[name](*arguments, **options)


# `_prepare` sets these, once there is a PyTorch.
_call_outside = _call_plainly
_tensor_class: Any = None


@constant
def _prepare() -> None:
    global _call_outside, _tensor_class
    if _call_outside is _call_plainly:
        torch = sys.modules["torch"]
        torch.compiler.allow_in_graph(_call)
        _tensor_class = torch.Tensor
        _call_outside = torch.compiler.disable(_call_plainly)


def _is_on_tensors(arguments: list[Any]) -> bool:
    """Dynamo would turn a NumPy array into a tensor, so calls on those stay out of the graph."""
    for argument in arguments:
        first = argument[0] if isinstance(argument, (list, tuple)) and argument else argument
        if isinstance(first, _tensor_class):
            return True
        if isinstance(first, np.ndarray):
            return False
    return False


@constant
def _type_name(dtype: Any) -> str:
    return as_element(dtype).name


def _frozen(value: Any) -> Any:
    """Return an argument in a form that a graph can hold."""
    if isinstance(value, Remade):
        return {_MADE_BY: _frozen((value._maker, *value._recipe))}
    if isinstance(value, (np.dtype, type)):
        return _type_name(value)
    if isinstance(value, (list, tuple, range)):
        return [_frozen(item) for item in value]
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return value


def _thawed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_thawed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _MADE_BY in value:
        return _call(*value[_MADE_BY])
    return {key: _thawed(item) for key, item in value.items()}
