"""``reaxis.einsum`` and ``reaxis.tensordot``.

The binding contracts two arrays. What it declines, the array library does or refuses in its own
words.
"""

import functools
import operator
import string
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from reaxis import _core
from reaxis._api.permute import permute
from reaxis._arguments import Dims
from reaxis._backends import library_of
from reaxis._tracing import dynamo

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_PLAIN = np.ndarray, np.memmap
_BLAS_TYPES = frozenset(map(np.dtype, "fdFD"))
# Below this many pairs of elements, NumPy's search for a better way takes longer than any way.
_MIN_OPTIMIZED_TERMS = 10**6
# On smaller tensors PyTorch is done before reaxis has made the views for it.
_MIN_TENSOR_ELEMENTS = 1 << 15


@dynamo.in_graph
def einsum(
    *operands: Any,
    out: Any = None,
    optimize: Any = True,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """Return what ``numpy.einsum`` does, as a dense array of the operands' library.

    Args:
        operands: A formula such as ``"ijab,kbcj->ikac"``, and the arrays; or each array followed by
            a list of its labels.
        out: Gets a copy of the result.
        optimize: How `numpy.einsum_path` orders three or more arrays, or a path that it gave.
        threads: The most CPU threads that reaxis uses. BLAS has its own setting.
        options: Such as ``dtype``. With any, the work is left to the library's ``einsum``.
    """
    arrays: Sequence[Any]
    if operands and type(operands[0]) is str:
        formula, arrays = operands[0], operands[1:]
    else:
        formula, arrays = _from_sublists(operands)
    if options:
        result = _dense(_namespace(arrays).einsum(formula, *arrays, **options), threads)
    elif len(arrays) == 2:
        result = _contract(formula, arrays, threads)
    elif len(arrays) > 2:
        result = _contract_many(formula, arrays, optimize, threads)
    else:  # the library's result is a view where nothing is summed
        result = _copy(_namespace(arrays).einsum(formula, *arrays), threads)
    if out is not None:
        return _assign(out, result)
    return result[()] if type(result) is np.ndarray and not result.ndim else result


@dynamo.in_graph
def tensordot(a: Any, b: Any, axes: Any = 2, *, threads: int | None = None) -> Any:
    """Return what ``numpy.tensordot`` does, as a dense array of the operands' library.

    Args:
        axes: The axes of ``a`` and of ``b`` to sum over; or how many of the last of ``a`` and the
            first of ``b``.
        threads: The most CPU threads that reaxis uses. BLAS has its own setting.
    """
    pair, summed = _as_pair(a, b), _as_axes(axes)
    if pair is not None and summed is not None:
        result = _core.tensordot(*summed, pair, threads)
        if result is not None:
            return result
        if _is_tracked(pair) and (formula := _tensordot_formula(summed, a.shape, b.shape)):
            return _contract(formula, pair, threads)
    return _dense(_namespace((a, b)).tensordot(a, b, summed or axes), threads)


def _contract(formula: str, arrays: Sequence[Any], threads: int | None) -> Any:
    pair = _as_pair(*arrays)
    if pair is not None:
        result = _core.einsum(formula, pair, threads)
        if result is not None:
            return result
        if _is_tracked(pair) and (formulas := _backward_formulas(formula, pair)):
            from reaxis._tracing.autograd import Contraction

            return Contraction.apply(_contract, (formula, *formulas), threads, *pair)
    namespace = _namespace(arrays)
    options = {"optimize": True} if namespace is np and _needs_optimizing(formula, arrays) else {}
    return _dense(namespace.einsum(formula, *arrays, **options), threads)


def _needs_optimizing(formula: str, arrays: Sequence[Any]) -> bool:
    """Whether there is no sum, or one over one operand alone, which NumPy then does better."""
    if np.size(arrays[0]) * np.size(arrays[1]) < _MIN_OPTIMIZED_TERMS:
        return False
    a, b, result = _labels_of(formula, arrays) or ((), (), ())
    return not {*a} ^ {*b} <= {*result} or {*a, *b} == {*result}


def _contract_many(formula: str, arrays: Sequence[Any], optimize: Any, threads: int | None) -> Any:
    namespace = _namespace(arrays)
    if namespace is np:
        arrays = _promoted(arrays)
    labels = _labels_of(formula, arrays)
    if labels is None:
        return _dense(namespace.einsum(formula, *arrays), threads)
    *terms, wanted = labels
    # By default NumPy keeps each step smaller than the largest operand, at any cost in time.
    way: Any = ("greedy", sys.maxsize) if isinstance(optimize, bool) else optimize
    shapes = [np.broadcast_to(0, tuple(array.shape)) for array in arrays]
    left = list(zip(terms, arrays, strict=True))
    for step in np.einsum_path(formula, *shapes, optimize=way)[0][1:]:
        own, taken = zip(*[left.pop(i) for i in sorted(step, reverse=True)], strict=True)
        needed = set(wanted).union(*(term for term, _ in left))
        # The larger operand's order is the likelier to need no move.
        ordered = sorted(own, key=len, reverse=True)
        kept = tuple(dict.fromkeys(i for term in ordered for i in term if i in needed))
        part = _spelled(*own, kept if left else wanted)
        is_pair = len(taken) == 2
        left.append(
            (kept, _contract(part, taken, threads) if is_pair else namespace.einsum(part, *taken))
        )
    return _dense(left[0][1], threads)


def _labels_of(formula: str, arrays: Sequence[Any]) -> list[Dims] | None:
    """Return those of each array and of the result, unless the library must see the whole."""
    try:
        if any(library_of(array, "an operand").is_opaque(array) for array in arrays):
            return None
        return _core.einsum_labels(formula, [array.ndim for array in arrays])
    except (AttributeError, TypeError, ValueError):
        return None


def _promoted(arrays: Sequence[Any]) -> Sequence[Any]:
    """Return what NumPy would take as its own arrays as such, in their common type of numbers."""
    if any(hasattr(x, "__array_function__") and type(x) not in _PLAIN for x in arrays):
        return arrays
    plain = [np.asarray(array) for array in arrays]
    if any(array.dtype.kind not in "biufc" for array in plain):
        return plain
    common = np.result_type(*(array.dtype for array in plain))
    return [array if array.dtype == common else array.astype(common) for array in plain]


def _as_pair(a: Any, b: Any) -> Sequence[Any] | None:
    """Return two arrays of one library and type, if reaxis can work with its matrix product."""
    kind: Any = type(a)
    if kind is np.ndarray is type(b) and a.dtype is b.dtype and a.dtype in _BLAS_TYPES:
        return a, b
    library = _library_name(kind)
    if library != _library_name(b.__class__) or library == "jax.numpy":
        return None
    if library == "torch":
        return (a, b) if _suit_reaxis(a, b) else None
    if library == "numpy":
        a, b = _promoted((a, b))
        if type(a) is not np.ndarray or type(b) is not np.ndarray:
            return None
    return (a, b) if a.dtype == b.dtype and a.dtype.kind in "biufc" else None


def _suit_reaxis(a: Any, b: Any) -> bool:
    """Of two tensors."""
    # Counting the elements of a traced one would tie the trace to its shape.
    if _core.torch_is_tracing() or a.numel() + b.numel() < _MIN_TENSOR_ELEMENTS:
        return False
    torch = sys.modules["torch"]
    return (
        a.dtype is b.dtype
        and a.layout is torch.strided is b.layout
        and not (a.is_nested or b.is_nested or a.is_quantized)
        and not torch.is_autocast_enabled("cpu" if a.is_cpu else "cuda")
    )


def _as_axes(axes: Any) -> tuple[Dims, Dims] | None:
    """Return the summed axes of both operands, unless they are none that an array could have."""
    if isinstance(axes, int):
        fits = 0 <= axes <= _core.MAX_RANK
        return (tuple(range(-axes, 0)), tuple(range(axes))) if fits else None
    try:
        first, second = axes
        first = (first,) if type(first) is int else tuple(map(operator.index, first))
        second = (second,) if type(second) is int else tuple(map(operator.index, second))
    except (TypeError, ValueError):
        return None
    both = first + second
    return (first, second) if max((len(both), *map(abs, both))) <= _core.MAX_RANK else None


@functools.lru_cache
def _library_name(kind: Any) -> str:
    for module, base in ("torch", "Tensor"), ("cupy", "ndarray"):
        if issubclass(kind, getattr(sys.modules.get(module), base, ())):
            return module
    return "jax.numpy" if kind.__module__.partition(".")[0] in ("jax", "jaxlib") else "numpy"


def _namespace(arrays: Sequence[Any]) -> Any:
    """Return the module whose ``einsum`` takes these."""
    for array in arrays:
        if (name := _library_name(array.__class__)) != "numpy":
            return sys.modules[name]
    return np


def _is_tracked(pair: Sequence[Any]) -> bool:
    library = library_of(pair[0], "a")
    return any(map(library.tracks_gradient, pair)) and not any(map(library.is_opaque, pair))


def _spelled(*terms: Sequence[int]) -> str:
    """Return the formula of these labels, of which the last are the result's."""
    labels = dict.fromkeys(label for term in terms for label in term)
    if len(labels) > len(_LETTERS):
        raise ValueError(f"a step has {len(labels)} indices, but the limit is {len(_LETTERS)}")
    letters = dict(zip(labels, _LETTERS, strict=False))
    *operands, result = ("".join(map(letters.__getitem__, term)) for term in terms)
    return f"{','.join(operands)}->{result}"


def _tensordot_formula(axes: Any, a_shape: Any, b_shape: Any) -> str | None:
    try:
        formula = _spelled(*_core.tensordot_labels(axes[0], axes[1], len(a_shape), len(b_shape)))
    except ValueError:
        return None
    return formula if all(a_shape[i] == b_shape[j] for i, j in zip(*axes, strict=True)) else None


def _backward_formulas(formula: str, pair: Sequence[Any]) -> tuple[str, str] | None:
    """Return those of both gradients, unless they would have to repeat or to scatter."""
    try:
        a, b, result = _core.einsum_labels(formula, [array.ndim for array in pair])
        formulas = _spelled(result, b, a), _spelled(a, result, b)
    except ValueError:
        return None
    labels = {*a, *b}
    extents = {*zip(a + b, pair[0].shape + pair[1].shape, strict=True)}
    has_diagonal = len({*a}) < len(a) or len({*b}) < len(b)
    if has_diagonal or len(extents) > len(labels) or not {*a} ^ {*b} <= {*result} < labels:
        return None
    return formulas


def _from_sublists(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if operands and isinstance(operands[0], str | bytes):
        given = operands[0]
        return given.decode() if isinstance(given, bytes) else str(given), operands[1:]
    if len(operands) < 2:
        raise ValueError(
            "einsum needs a formula and arrays, or arrays that are each followed by labels"
        )

    def letter(label: Any) -> str:
        if label is Ellipsis:
            return "..."
        if not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"a label must be from 0 to {len(_LETTERS) - 1}, not {label}")
        return _LETTERS[label]

    formula = ",".join("".join(map(letter, labels)) for labels in operands[1::2])
    if len(operands) % 2:
        return f"{formula}->{''.join(map(letter, operands[-1]))}", operands[:-1:2]
    return formula, operands[::2]


def _dense(result: Any, threads: int | None) -> Any:
    if hasattr(result, "is_contiguous"):
        return result if result.is_contiguous() else _copy(result, threads)
    is_dense = getattr(getattr(result, "flags", None), "c_contiguous", True)
    return result if is_dense else _copy(result, threads)


def _copy(result: Any, threads: int | None) -> Any:
    namespace = _namespace((result,))
    if namespace is np and (type(result) is not np.ndarray or result.dtype.hasobject):
        return result.copy() if isinstance(result, np.ndarray) else result
    if namespace.__name__ == "jax.numpy":
        return result
    return permute(result, range(result.ndim), threads=threads)


def _assign(out: Any, result: Any) -> Any:
    if tuple(out.shape) != tuple(np.shape(result)):
        raise ValueError(
            f"out has shape {tuple(out.shape)}, but the result has {tuple(np.shape(result))}"
        )
    namespace = _namespace((out,))
    if hasattr(namespace, "copyto"):
        namespace.copyto(out, result, casting="safe")
        return out
    return permute(result, range(result.ndim), out=out)
