"""Attributes that describe axes, and so go stale when those are permuted."""

import copy
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._arguments import Dims
from reaxis.files._errors import OptionError, option, quote, some_of
from reaxis.files._tensors.metadata import DROPPED, MARKS, plain, unwrapped
from reaxis.files._tensors.stored import Tensor

Attributes: TypeAlias = Mapping[str, Any]
# By its path: an array, and its new order if its axes stay whole.
Turned: TypeAlias = Mapping[str, tuple[Tensor, Dims | None]]


# CF's lists of values, whose length equals the rank only by chance.
_OF_VALUES = re.compile(rf"(\w+_)?range|flag_(values|masks|meanings)|coordinates|{'|'.join(MARKS)}")
# NeXus' and THREDDS' lists, which have an entry for each axis by definition.
_OF_AXES = ("axes", "_ChunkSizes")
# Texts that may spell an order, as "zyx" or "t:y:x" do.
_SPELLED = re.compile(r"(axes|axis|dims?|dimensions?)_?(order|names|labels)?|layout", re.IGNORECASE)
_OF_GEOMETRY = re.compile(
    r"size|resolution|scal|spacing|offset|origin|shape|ax[ei]s", re.IGNORECASE
)
_OF_OME = ("multiscales", "ome", "omero", "labels", "image-label", "plate", "well")


class Choices:
    """What the user says is to become of attributes."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._unused = set(given)

    def take(self, name: str) -> str | None:
        """Return the choice for an attribute that exists."""
        self._unused.discard(name)
        return self._given.get(name)

    def check_used(self) -> None:
        """Refuse a name that nothing has."""
        if self._unused:
            name = quote(min(self._unused))
            raise OptionError(f"{option('attributes')} names {name}, which no changed array has")


def _is_same_order(axes: Dims | None) -> bool:
    return axes is not None and axes == tuple(range(len(axes)))


def _spelled_axes(text: str, rank: int) -> tuple[list[str], str] | None:
    separator = re.search(r"\s*[,:;\s]\s*", text.strip())
    words = re.split(r"\s*[,:;\s]\s*", text.strip()) if separator else list(text)
    return (words, separator[0] if separator else "") if len(words) == rank else None


def _permuted(name: str, value: Any, axes: Dims) -> Any:
    """Return a value with each of its lists that has an entry for each axis reordered."""
    if isinstance(value, dict):
        return {key: _permuted(key, item, axes) for key, item in value.items()}
    if isinstance(text := unwrapped(value), str):
        spelled = _spelled_axes(text, len(axes)) if _SPELLED.fullmatch(name) else None
        return value if spelled is None else spelled[1].join(spelled[0][a] for a in axes)
    if not isinstance(value, list | np.ndarray) or _OF_VALUES.fullmatch(name):
        return value
    if isinstance(value, np.ndarray):
        return value[list(axes)] if value.shape[:1] == (len(axes),) else value
    if len(value) == len(axes):
        return [value[axis] for axis in axes]
    return [_permuted(name, item, axes) for item in value]


def differ(a: Any, b: Any) -> bool:
    """Return whether two attributes have other values."""
    return a is not b and repr(plain(a)) != repr(plain(b))  # which makes NaN equal to itself


def _turned_attribute(
    name: str, value: Any, rank: int, axes: Dims | None, choice: str | None
) -> Any:
    if choice in ("keep", "drop"):
        return value if choice == "keep" else DROPPED
    # Where axes are split or joined, a rotation shows whether their order matters to the value.
    new = _permuted(name, value, (*range(1, rank), 0) if axes is None else axes)
    # vigra's is JSON in a text.
    is_opaque = name == "axistags" and not _is_same_order(axes)
    if not is_opaque and not differ(new, value):
        return value
    can_permute = axes is not None and not is_opaque
    if can_permute and (choice == "permute" or name in _OF_AXES):
        return new
    raise OptionError(
        f"the attribute {quote(name)}, {quote(plain(value))}, may describe the axes in their old "
        f"order; say what becomes of it with {option('attributes')} "
        f"{name}={'permute, ' if can_permute else ''}keep or drop"
    )


def turn_attributes(
    attributes: Attributes, rank: int, axes: Dims | None, choices: Choices
) -> dict[str, Any]:
    """Return the attributes that change with an array's axes."""
    turned = {
        name: _turned_attribute(name, value, rank, axes, choices.take(name))
        for name, value in attributes.items()
    }
    return {name: value for name, value in turned.items() if value is not attributes[name]}


def _multiscales(attributes: Attributes) -> tuple[str, list[Any]]:
    """Return the attribute that holds OME-Zarr's images, and those that are well-formed."""
    ome = attributes.get("ome")
    key, holder = ("ome", ome) if isinstance(ome, dict) else ("multiscales", attributes)
    images = holder.get("multiscales")
    return key, [
        image
        for image in (images if isinstance(images, list) else ())
        if isinstance(image, dict) and isinstance(image.get("datasets"), list)
    ]


def _levels(image: dict[str, Any]) -> list[str]:
    return [str(level.get("path")) for level in image["datasets"] if isinstance(level, dict)]


def _nexus_axes(attributes: Attributes, rank: int) -> list[str] | None:
    axes = plain(attributes.get("axes"))
    if isinstance(text := unwrapped(attributes.get("axes")), str):
        axes = re.split(r"\s*[,:]\s*", text)
    return list(map(str, axes)) if isinstance(axes, list) and len(axes) == rank else None


def _nexus_signals(attributes: Attributes) -> list[str]:
    """Return the members that may have the axes which the group describes; the signal first."""
    if not isinstance(signal := unwrapped(attributes.get("signal")), str):
        return []
    others = np.ravel(plain(attributes.get("auxiliary_signals", [])))
    names = [signal, *map(str, others)]
    return [*names, "errors", *(f"{name}_errors" for name in names)]


def dimensions_in(attributes: Attributes, name: str, rank: int) -> tuple[str | None, ...] | None:
    """Return what a group calls the axes of an array in it."""
    names = None
    for image in _multiscales(attributes)[1]:
        if name in _levels(image) and isinstance(axes := image.get("axes", list("tczyx")), list):
            names = [axis.get("name") if isinstance(axis, dict) else axis for axis in axes]
    if name in _nexus_signals(attributes) and (axes := _nexus_axes(attributes, rank)):
        names = [None if axis == "." else axis for axis in axes]
    return tuple(names) if names and len(names) == rank and any(names) else None


def _common_order(key: str, members: list[str], turned: Turned) -> Dims | None:
    """Return the order that all arrays get which one attribute describes, if that changes."""
    orders = {name: turned[name][1] for name in members if name in turned}
    if all(map(_is_same_order, orders.values())):
        return None
    first, order = next(iter(orders.items()))
    if order is None:
        fault = f"describes the axes of {quote(first)}, which the result does not have"
    elif others := [quote(name) for name in members if orders.get(name) != order]:
        fault = (
            f"describes both {quote(first)} and {some_of(others)}, which must be turned alike, "
            f"as by {option('dims')} on the whole group"
        )
    else:
        return order
    raise OptionError(
        f"its attribute {quote(key)} {fault}; or say {option('attributes')} {key}=drop"
    )


def _turn_ome(attributes: Attributes, turned: Turned) -> dict[str, Any]:
    copied = copy.deepcopy({name: attributes[name] for name in _OF_OME[:2] if name in attributes})
    key, images = _multiscales(copied)
    for image in images:
        if (order := _common_order(key, _levels(image), turned)) is None:
            continue
        if "axes" not in image:
            raise OptionError("OME-Zarr before version 0.3 has no way to record another order")
        image["axes"] = _permuted("axes", image["axes"], order)
        for holder in (image, *image["datasets"]):
            for step in holder.get("coordinateTransformations", ()):
                if step.get("type") not in ("identity", "scale", "translation") or "path" in step:
                    raise ValueError(f"its transformation {quote(step)} cannot be permuted")
                step.update(_permuted("", step, order))
    return {key: copied[key]} if images and differ(copied[key], attributes[key]) else {}


def _turn_nexus(
    attributes: Attributes, turned: Turned, shape_of: Callable[[str], Dims | None]
) -> dict[str, Any]:
    signals = [name for name in _nexus_signals(attributes) if len(shape_of(name) or ()) > 1]
    indices = [name for name in attributes if name.endswith("_indices")]
    if not signals or not (indices or "axes" in attributes):
        return {}
    if (order := _common_order("axes", signals, turned)) is None:
        return {}
    changes = {}
    if "axes" in attributes:
        changes["axes"] = _permuted("axes", attributes["axes"], order)
    back = np.array(_core.inverse_axes(order))
    for name in indices:
        old = np.asarray(attributes[name])
        new = back[old.astype(int)]
        # A field of several axes may be turned too.
        own = turned.get(name.removesuffix("_indices"), (None, None))[1]
        new = new[list(own)] if own is not None and new.shape == (len(own),) else new
        changes[name] = new.astype(old.dtype) if old.dtype.kind in "iu" else new
    return changes


def turn_group(
    path: str,
    attributes: Attributes,
    arrays: Turned,
    shape_of: Callable[[str], Dims | None],
    choices: Choices,
) -> dict[str, Any]:
    """Return the attributes of a group that change with the arrays in it. Paths are whole."""
    turned = {at[len(path) + 1 :]: x for at, x in arrays.items() if at.startswith(f"{path}/")}
    given = {name: choice for name in attributes if (choice := choices.take(name))}
    changes = {name: DROPPED for name, choice in given.items() if choice == "drop"}
    rest = {
        name: value for name, value in attributes.items() if given.get(name) in (None, "permute")
    }
    if "axes" in given and given["axes"] != "permute":
        rest.pop("signal", None)
    changes |= _turn_ome(rest, turned) | _turn_nexus(
        rest, turned, lambda name: shape_of(f"{path}/{name}")
    )

    for name, value in rest.items():
        if name in changes or name in (*_OF_OME, "auxiliary_signals"):
            continue
        # Where arrays name their axes, a list is seldom by position, unless its name says so.
        is_likely = name in given or _OF_GEOMETRY.search(name) is not None
        orders = {
            (len(tensor.shape), order)
            for at, (tensor, order) in turned.items()
            if name in given or ("/" not in at and (is_likely or not tensor.dimensions))
        }
        for rank, order in orders:
            if (new := _turned_attribute(name, value, rank, order, given.get(name))) is not value:
                changes[name] = new
    return changes
