"""Reads the pickle of a PyTorch file into plain descriptions. Nothing that it names is imported."""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from reaxis.files._errors import quote

STORAGE_TYPES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ShortStorage": "int16",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
    "ComplexFloatStorage": "complex64",
    "ComplexDoubleStorage": "complex128",
}
_DTYPES = {*STORAGE_TYPES.values(), "uint16", "uint32", "uint64", "float4_e2m1fn_x2"}
_DTYPES |= {f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")}

# Hashing a key recurses through all its tuples, without a limit of its own.
_MAX_NESTED_TUPLES = 1000


class _Inert:
    """What a pickle is handed. It can set no state, and `Any` fields are checked by the reader."""

    def __setstate__(self, state: object) -> NoReturn:
        raise ValueError("its pickle tries to change an object that has no state")


class Storage(_Inert):
    """A member of the archive."""

    def __init__(self, key: str, dtype: str) -> None:
        self.key, self.dtype = key, dtype


class PickledTensor(_Inert):
    """The arguments that PyTorch would rebuild a tensor from."""

    def __init__(self, storage: Any, dtype: Any, layout: tuple[Any, Any, Any], flags: Any) -> None:
        if not isinstance(storage, Storage) or not isinstance(dtype, _Name | None):
            raise ValueError("its pickle has a tensor without a storage or a type")
        self.key = storage.key
        self.dtype = storage.dtype if dtype is None else dtype.meaning.dtype
        self.offset, self.shape, self.strides = layout
        self.flags = flags


class _Table(dict[Any, Any]):
    """An OrderedDict, whose attributes, such as a module's versions, are passed over."""

    def __setstate__(self, state: object) -> None:
        pass


class _Meaning(NamedTuple):
    call: Callable[..., Any] | None = None
    dtype: str | None = None


class _Name(_Inert):
    """Stands for a function, a class or a dtype."""

    def __init__(self, text: str, meaning: _Meaning) -> None:
        self.text, self.meaning = text, meaning

    def __call__(self, *arguments: Any) -> Any:
        if self.meaning.call is None:
            raise ValueError(f"its pickle calls {self.text}")
        return self.meaning.call(*arguments)


def _tensor_v2(storage: Any, offset: Any, shape: Any, strides: Any, *rest: Any) -> PickledTensor:
    return PickledTensor(storage, None, (offset, shape, strides), rest[2] if rest[2:] else None)


def _tensor_v3(storage: Any, offset: Any, shape: Any, strides: Any, *rest: Any) -> PickledTensor:
    return PickledTensor(storage, rest[2], (offset, shape, strides), rest[3] if rest[3:] else None)


def _parameter(data: Any, *_: Any) -> PickledTensor:
    if not isinstance(data, PickledTensor):
        raise ValueError("its pickle has a parameter that is no tensor")
    return data


def _with_attributes(rebuild: Any, kind: Any, arguments: Any, state: Any) -> Any:
    return rebuild(*arguments)


_CALLS: dict[str, Callable[..., Any]] = {
    "collections.OrderedDict": _Table,
    "collections.Counter": _Table,
    "torch._utils._rebuild_tensor": _tensor_v2,
    "torch._utils._rebuild_tensor_v2": _tensor_v2,
    "torch._utils._rebuild_tensor_v3": _tensor_v3,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _with_attributes,
}
# Values that may stand beside tensors, and are left out like numbers and strings.
_CALLS |= dict.fromkeys(
    ["torch.Size", "torch.device", "_codecs.encode"]
    + [f"{m}.{n}" for m in ("builtins", "__builtin__") for n in ("set", "complex", "bytearray")],
    lambda *_: _Inert(),
)
_MEANINGS = {name: _Meaning(call) for name, call in _CALLS.items()}
_MEANINGS |= dict.fromkeys(["torch.Tensor", "torch.nn.parameter.Parameter"], _Meaning())
_MEANINGS |= {f"torch.{name}": _Meaning(dtype=name) for name in _DTYPES}
_MEANINGS |= {f"torch.{name}": _Meaning(dtype=dtype) for name, dtype in STORAGE_TYPES.items()}
_MEANINGS["torch.storage.UntypedStorage"] = _Meaning(dtype="uint8")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> _Name:
        text = f"{module}.{name}"
        if text not in _MEANINGS:
            raise ValueError(
                f"its pickle names {quote(text)}, which is no part of a state dict of dense "
                "tensors; reaxis runs no code from a file"
            )
        return _Name(text, _MEANINGS[text])

    def persistent_load(self, description: Any) -> Storage:
        match description:
            case ("storage", _Name(meaning=_Meaning(dtype=str(dtype))), str(key), _, int()):
                return Storage(key, dtype)
        raise ValueError("its pickle refers to something other than a storage")


def _check_operations(data: bytes) -> None:
    """Refuse what would harm the unpickler itself, before it calls on us."""
    # For each item of the unpickler's stack and memo, how many tuples hashing it would visit.
    stack: list[int] = []
    marks: list[int] = []
    memo: dict[Any, int] = {}
    for operation, argument, _ in pickletools.genops(data):
        name, taken = operation.name, operation.stack_before
        if name.startswith("EXT"):  # which may skip `find_class`
            raise ValueError("it names an object by a code")
        if name == "MARK":
            marks.append(len(stack))
        elif name.endswith("GET"):
            stack.append(memo[argument])
        elif name.endswith("PUT") or name == "MEMOIZE":
            if (argument or 0) > len(data):  # its table would be that long
                raise ValueError("an index is out of range")
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name in ("DUP", "POP", "POP_MARK"):
            raise ValueError(f"no state dict needs {name}")
        else:
            start = len(stack) - len(taken)
            if pickletools.markobject in taken:
                start = marks.pop() - taken.index(pickletools.markobject)
            if "TUPLE" in name:
                tuples = sum(stack[start:]) + 1
            else:  # BUILD leaves its object
                tuples = stack[start] if name == "BUILD" else 0
            if tuples > _MAX_NESTED_TUPLES:
                raise ValueError(f"a tuple holds more than {_MAX_NESTED_TUPLES} others")
            stack[start:] = [tuples] * len(operation.stack_after)


def load(data: bytes) -> Any:
    """Return dicts, lists and tuples, with a `PickledTensor` for each tensor."""
    try:
        _check_operations(data)
    except (LookupError, ValueError) as error:
        raise ValueError(f"its pickle is damaged: {error}") from error
    try:
        return _Unpickler(io.BytesIO(data)).load()
    except (
        pickle.UnpicklingError,
        EOFError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(f"its pickle is damaged: {error}") from error
