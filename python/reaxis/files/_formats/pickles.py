"""Reads the pickle of a PyTorch file into plain descriptions. Nothing that it names is imported."""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import IO, Any, ClassVar, NamedTuple, NoReturn

from reaxis._elements import TYPES, named
from reaxis.files._errors import shortened

_STORAGE_TYPES = {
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
QUANTIZED_BYTES = {"QInt8": 1, "QUInt8": 1, "QUInt4x2": 1, "QUInt2x4": 1, "QInt32": 4}

MAX_BYTES = 100_000_000
# Each takes a class.
_MAX_FOREIGN_NAMES = 10_000
# Hashing a key recurses through all its tuples, without a limit of its own.
_MAX_NESTED_TUPLES = 1000
_LEAVE_THEIR_OBJECT = ("BUILD", "APPENDS", "SETITEMS", "ADDITEMS")


class _Inert:
    """What a pickle is handed. It can set no state, and `Any` fields are checked by the reader."""

    def __setstate__(self, state: object) -> NoReturn:
        raise ValueError("its pickle tries to change an object that has no state")


class Storage(_Inert):
    """The bytes of one or more tensors. ``dtype`` is a quantized one's class, such as QInt8."""

    def __init__(self, key: str, dtype: str, offset: int = 0) -> None:
        self.key, self.dtype, self.offset = key, dtype, offset


class PickledTensor(_Inert):
    """The arguments that PyTorch would rebuild a tensor from."""

    def __init__(self, storage: Any, dtype: Any, layout: tuple[Any, Any, Any], flags: Any) -> None:
        if not isinstance(storage, Storage) or not isinstance(dtype, _Name | None):
            raise ValueError("its pickle has a tensor without a storage or a type")
        self.storage = storage
        self.dtype = storage.dtype if dtype is None else dtype.dtype
        self.offset, self.shape, self.strides = layout
        self.flags = flags


class _Table(dict[Any, Any]):
    """An OrderedDict, whose attributes, such as a module's versions, are passed over."""

    def __setstate__(self, state: object) -> None:
        pass


class Foreign:
    """Stands for an object of any other class, and only keeps what it is given.

    Each name gets a subclass, since the unpickler makes instances of nothing but classes.
    """

    name: ClassVar[str]
    given: list[Any]
    # Those of a kind of dict or list, such as a defaultdict.
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Foreign":
        if cls.name in _MAKE_INSTANCES and arguments and is_foreign_class(arguments[0]):
            cls = arguments[0]
        self = super().__new__(cls)
        self.given, self.items = [arguments, keywords], {}
        return self

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> "Foreign":
        return type(self)(self, *arguments)

    def __setstate__(self, state: object) -> None:
        self.given.append(state)

    def __setitem__(self, key: object, value: object) -> None:
        self.items[key] = value

    def append(self, value: object) -> None:
        self.items[len(self.items)] = value

    add = append


# These take the class as their first argument.
_MAKE_INSTANCES = ("copyreg._reconstructor", "copy_reg._reconstructor")
_MAKE_NUMPY_ARRAYS = ("core.multiarray._reconstruct", "core.numeric._frombuffer")


def is_foreign_class(value: object) -> bool:
    """Return whether a value stands for a class, a function or a constant."""
    return isinstance(value, type) and issubclass(value, Foreign)


def holds_data(value: object, plain: set[int]) -> bool:
    """Return whether a tensor or an array lies in a value. ``plain`` gains what has none."""
    waiting, seen = [value], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, Storage | PickledTensor):
            return True
        if getattr(value, "name", "").endswith(_MAKE_NUMPY_ARRAYS):
            return True
        if id(value) in seen or id(value) in plain:
            continue
        seen.add(id(value))
        if isinstance(value, Foreign):
            waiting += value.given, value.items
        elif isinstance(value, dict | list | tuple):
            waiting += dict.values(value) if isinstance(value, dict) else value
    plain |= seen
    return False


class _Name(_Inert):
    """Stands for a function, a class or a dtype."""

    def __init__(self, text: str) -> None:
        self.text, self.dtype = text, _DTYPES.get(text)

    def __call__(self, *arguments: Any) -> Any:
        if self.text not in _CALLS:
            raise ValueError(f"its pickle calls {self.text}")
        return _CALLS[self.text](*arguments)


def _tensor_v2(storage: Any, offset: Any, shape: Any, strides: Any, *rest: Any) -> PickledTensor:
    return PickledTensor(storage, None, (offset, shape, strides), rest[2] if rest[2:] else None)


def _tensor_v3(storage: Any, offset: Any, shape: Any, strides: Any, *rest: Any) -> PickledTensor:
    return PickledTensor(storage, rest[2], (offset, shape, strides), rest[3] if rest[3:] else None)


def _wrapped(data: Any, *_: Any) -> PickledTensor | Foreign:
    if not isinstance(data, PickledTensor | Foreign):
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
    "torch._utils._rebuild_parameter": _wrapped,
    "torch._utils._rebuild_parameter_with_state": _wrapped,
    "torch._utils._rebuild_device_tensor_from_cpu_tensor": _wrapped,
    "torch.nn.parameter.Parameter": _wrapped,
    "torch._tensor._rebuild_from_type_v2": _with_attributes,
}
# Values that may stand beside tensors, and are left out like numbers and strings.
_CALLS |= dict.fromkeys(
    ["torch.Size", "torch.device", "_codecs.encode"]
    + [f"{m}.{n}" for m in ("builtins", "__builtin__") for n in ("set", "complex", "bytearray")],
    lambda *_: _Inert(),
)
_DTYPES = {f"torch.{name}": name for name in TYPES if named(name).itemsize}
_DTYPES |= {f"{m}.{kind}": t for m in ("torch", "torch.cuda") for kind, t in _STORAGE_TYPES.items()}
_DTYPES |= {f"torch.{name}Storage": name for name in QUANTIZED_BYTES}
_DTYPES["torch.storage.UntypedStorage"] = "uint8"


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        # Python 2 wrote text and bytes alike.
        super().__init__(io.BytesIO(data), encoding="utf-8", errors="surrogateescape")
        self.storages: dict[str, Storage] = {}
        self._classes: dict[str, type[Foreign]] = {}

    def find_class(self, module: str, name: str) -> _Name | type[Foreign]:
        text = f"{module}.{name}"
        if text in _CALLS or text in _DTYPES:
            return _Name(text)
        if text not in self._classes:
            if len(self._classes) == _MAX_FOREIGN_NAMES:
                raise ValueError(f"its pickle names more than {_MAX_FOREIGN_NAMES} classes")
            self._classes[text] = type("Foreign", (Foreign,), {"name": shortened(text)})
        return self._classes[text]

    def persistent_load(self, description: Any) -> Any:
        match description:
            case ("storage", _Name(dtype=str(dtype)), str(key), _, int(), *view):
                self.storages.setdefault(key, Storage(key, dtype))
                match view:
                    case [] | [None]:
                        return Storage(key, dtype)
                    case [(_, int(offset), _)] if offset >= 0:
                        return Storage(key, dtype, offset)
            case ("module", kind, *_):  # a class with its source, in the format before ZIP
                return kind
        raise ValueError("its pickle refers to something other than a storage")


class _Recording:
    """Reads no further than the limit, whatever length a pickle claims, and keeps what it read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.data = file, bytearray()

    def _kept(self, chunk: bytes) -> bytes:
        self.data += chunk
        if len(self.data) > MAX_BYTES:
            raise ValueError(f"it is longer than the limit of {MAX_BYTES} bytes")
        return chunk

    def read(self, count: int) -> bytes:
        return self._kept(self._file.read(min(count, MAX_BYTES + 1)))

    def readline(self) -> bytes:
        return self._kept(self._file.readline(MAX_BYTES + 1))


def _check_operations(stream: Any) -> None:
    """Refuse what would harm the unpickler itself, before it calls on us."""
    # For each item of the unpickler's stack and memo, how many tuples hashing it would visit.
    stack: list[int] = []
    marks: list[int] = []
    memo: dict[Any, int] = {}
    for operation, argument, _ in pickletools.genops(stream):
        name, taken = operation.name, operation.stack_before
        if name.startswith("EXT"):  # which may skip `find_class`
            raise ValueError("it names an object by a code")
        if name == "MARK":
            marks.append(len(stack))
        elif name.endswith("GET"):
            stack.append(memo[argument])
        elif name.endswith("PUT") or name == "MEMOIZE":
            if (argument or 0) > len(stream.data):  # its table would be that long
                raise ValueError("an index is out of range")
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name == "DUP":
            stack.append(stack[-1])
        elif name == "POP":
            (marks if marks[-1:] == [len(stack)] else stack).pop()
        else:
            start = len(stack) - len(taken)
            if pickletools.markobject in taken:
                start = marks.pop() - taken.index(pickletools.markobject)
            if "TUPLE" in name:
                tuples = sum(stack[start:]) + 1
            else:  # BUILD leaves its object, and so do the others when they have no items
                tuples = stack[start] if name in _LEAVE_THEIR_OBJECT else 0
            if tuples > _MAX_NESTED_TUPLES:
                raise ValueError(f"a tuple holds more than {_MAX_NESTED_TUPLES} others")
            stack[start:] = [tuples] * len(operation.stack_after)


class Loaded(NamedTuple):
    """``value`` has dicts, lists and tuples, a `PickledTensor` for each tensor, and `Foreign`s."""

    value: Any
    storages: dict[str, Storage]
    size: int


def load(file: IO[bytes]) -> Loaded:
    """Read one pickle, and leave the file at its end."""
    stream = _Recording(file)
    try:
        _check_operations(stream)
    except (LookupError, ValueError) as error:
        raise ValueError(f"its pickle is damaged: {error}") from error
    try:
        unpickler = _Unpickler(bytes(stream.data))
        return Loaded(unpickler.load(), unpickler.storages, len(stream.data))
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
