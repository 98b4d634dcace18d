"""Reads a recipe, and checks all that does not depend on tensors."""

import itertools
import math
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from reaxis import _core
from reaxis._arguments import Dims, as_axes, as_dims, as_int, as_text
from reaxis._core import as_layout
from reaxis._elements import Element
from reaxis.files._deferred import difflib
from reaxis.files._errors import about, quote
from reaxis.files._formats.type_names import read_type
from reaxis.files._input.config import read_text
from reaxis.files._recipes import template
from reaxis.files._recipes.rule import Pad, Pattern, Recipe, Rule, Side
from reaxis.files._recipes.sizes import Numbers

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# Each pair of a source and a result is looked at once.
MAX_TENSORS_OF_RULE = 1 << 16

_RULE_KEYS = ["from", "to", "names", "sizes", "axes", "pattern", "axis", "parts", "pad", "shard"]
_RULE_KEYS += ["replicate", "uneven", "then", "cast", "layout", "from_layout", "c0", "bits"]
_RULE_KEYS += ["copy", "drop", "optional"]


def _parse_toml(text: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(text.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"a recipe must be UTF-8 text, and byte {error.start} is not") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML: {error}") from error


def _table(value: Any, name: str, keys: Collection[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a table, not {quote(value)}")
    for key in value:
        if keys is not None and key not in keys:
            nearest = difflib.get_close_matches(str(key).lower()[:80], keys, n=1)
            hint = f"did you mean {nearest[0]}?" if nearest else f"the keys are {', '.join(keys)}"
            raise ValueError(f"{name} has no key {quote(key)}; {hint}")
    return value


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be true or false, not {quote(value)}")
    return value


def _texts(value: Any, name: str) -> list[str]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not texts or not all(type(t) is str for t in texts):
        raise ValueError(f"{name} must be a string or a list of strings, not {quote(value)}")
    if len(set(texts)) < len(texts):
        raise ValueError(f"{name} lists a name twice: {quote(value)}")
    return list(texts)


def _placeholders(texts: list[str], key: str) -> list[str]:
    """Return those that all names of a side have."""
    first, *rest = (template.parse(text)[0] for text in texts)
    if any(set(other) != set(first) for other in rest):
        raise ValueError(f"all names in {key} must have the same placeholders")
    return list(dict.fromkeys(first))


def _check_unambiguous(text: str, choices: Collection[str]) -> None:
    placeholders, literals = template.parse(text)
    if len(set(placeholders)) < len(placeholders):
        raise ValueError(f"{quote(text)} has one placeholder twice; give each its own name")
    for (a, b), between in zip(itertools.pairwise(placeholders), literals[1:], strict=False):
        if not between and a not in choices and b not in choices:
            raise ValueError(f"nothing tells where {{{a}}} ends and {{{b}}} begins")


def _values(table: Mapping[str, Any]) -> tuple[dict[str, list[str]], dict[str, dict[str, str]]]:
    """Return the values that placeholders may take in ``from``, and how ``to`` renames them."""
    choices, spellings = {}, {}
    for name, values in _table(table.get("names", {}), "names").items():
        key = f"names.{name}"
        if isinstance(values, Mapping):
            renamed = _texts(list(values.values()), key)
            spellings[name] = dict(zip(_texts(list(values), key), renamed, strict=True))
        choices[name] = _texts(list(values) if name in spellings else values, key)
    return choices, spellings


def _sides(table: Mapping[str, Any], words: set[str], sizes: dict[str, int]) -> tuple[Side, Side]:
    if "from" not in table:
        raise ValueError("it needs from")
    sources = _texts(table["from"], "from")
    if len(sources) > 1 and "to" not in table and table.get("drop") is not True:
        raise ValueError("a list in from needs to, the name of the joined tensor")
    targets = _texts(table.get("to", sources[0]), "to")
    copies = table.get("copy") is True
    if len(sources) > 1 and len(targets) > 1 and not copies:
        raise ValueError("from and to cannot both be lists")
    in_from, in_to = _placeholders(sources, "from"), _placeholders(targets, "to")
    choices, spellings = _values(table)
    if stray := [name for name in choices if name not in in_from + in_to]:
        raise ValueError(f"names has {quote(stray[0])}, which is no placeholder of from or to")
    if stray := [name for name in spellings if name not in in_from or name not in in_to]:
        raise ValueError(
            f"names.{stray[0]} renames values, so from and to both need {{{stray[0]}}}"
        )
    listed = set(choices)

    def side(texts: list[str], own: list[str], other: list[str], key: str) -> Side:
        axes = {}
        for name in (name for name in own if name not in other):
            lone = f"{{{name}}} is only in {key}"
            if name in words or (copies and key == "to"):
                if name not in choices and not 0 < sizes.get(name, 0) <= MAX_TENSORS_OF_RULE:
                    limit = f"a size from 1 to {MAX_TENSORS_OF_RULE}"
                    raise ValueError(f"{lone}, so it needs names.{name}, or {limit} to count to")
                axes[name] = choices.get(name) or list(map(str, range(sizes[name])))
            elif key == "to" or name in choices:
                raise ValueError(f"{lone}, so it must be an axis of pattern")
        renamed = spellings if key == "to" else {}
        values = choices | axes | {name: list(new.values()) for name, new in renamed.items()}
        for text in texts if key == "from" else ():
            _check_unambiguous(text, values)
        counted = [name for name in axes if name not in listed]
        return Side([template.Template(text, values) for text in texts], axes, counted, renamed)

    source, target = side(sources, in_from, in_to, "from"), side(targets, in_to, in_from, "to")
    pairs = math.prod([len(sources), len(targets), *source.extents, *target.extents])
    if pairs > MAX_TENSORS_OF_RULE:
        raise ValueError(f"its sources times its results exceed the limit, {MAX_TENSORS_OF_RULE}")
    return source, target


def _names_by_half(text: str) -> list[set[str]]:
    """Return the names on the left and on the right, which differ by the sides' axes."""
    try:
        # On the right of a repeating pattern, any name may stand by itself.
        halves = [f"{'...' * ('...' in half)} -> {half}" for half in text.split("->", 1)]
        left, right = (set().union(*_core.pattern_sides(half, True)[1]) for half in halves)
    except ValueError:
        Pattern.parse(text)  # says the same of what the user wrote
        raise
    return [left, right]


def _whole_pattern(text: str, halves: list[set[str]], source: Side, made: Side) -> Pattern:
    """Return the pattern from the stacked sources to the stacked results."""
    ends = ((source, "from", "left"), (made, "to", "right"))
    for (side, key, place), names in zip(ends, halves, strict=True):
        for name in side.axes.keys() & names:
            fate = f"numbers the tensors of {key}, so leave it out on the {place} of pattern"
            raise ValueError(f"{{{name}}} {fate}")
    left, arrow, right = text.partition("->")
    return Pattern.parse(
        " ".join([*source.axes, left.strip(), arrow, *made.axes, right.strip()]).strip()
    )


def _check_shard(rule: Rule) -> None:
    if not isinstance(rule.shard, tuple):
        return
    named = set().union(*rule.pattern.right[len(rule.made.axes) :]) if rule.pattern else set()
    if stray := [name for name in rule.shard if name not in named - {"..."}]:
        raise ValueError(
            f"shard must be a number, or a name on the right of pattern, not {quote(stray[0])}"
        )


def _check_combination(table: Mapping[str, Any], rule: Rule) -> None:
    if rule.drop:
        if others := table.keys() - {"from", "names", "drop", "optional"}:
            raise ValueError(f"drop does not go with {min(others)}")
        return
    for key, partner in (("c0", "layout"), ("from_layout", "layout"), ("parts", "axis")):
        if key in table and partner not in table:
            raise ValueError(f"{key} needs {partner}")
    if rule.shard is None and (rule.replicate or rule.uneven):
        raise ValueError(f"{'replicate' if rule.replicate else 'uneven'} needs shard")
    if rule.copy and rule.target.slots == 1 and not rule.target.axes:
        raise ValueError("copy needs several names in to")
    _check_shard(rule)
    for a, b in (("axes", "pattern"), ("bits", "cast")):
        if a in table and b in table:
            raise ValueError(f"give either {a} or {b}, not both")
    if rule.bits not in (None, 4):
        raise ValueError(f"bits must be 4, not {rule.bits}")
    if rule.from_layout is not None and not rule.from_layout.is_plain:
        raise ValueError(f"from_layout must be an order of axes, not {rule.from_layout.name}")
    listed = max(len(rule.source.templates), len(rule.made.templates))
    if listed > 1 and rule.axis is None:
        raise ValueError("a list needs axis, along which its tensors lie, or in to, copy = true")
    if rule.axis is not None and rule.parts is None and len(rule.made.templates) > 1:
        raise ValueError("a list in to needs parts, the extent of each along axis")
    if rule.parts is not None and listed not in (1, len(rule.parts)):
        raise ValueError(f"it lists {listed} tensors, but {len(rule.parts)} parts")
    if rule.axis is not None and listed == 1 and rule.parts is None:
        raise ValueError("axis needs a list in from or to, or parts")


def _rule(number: int, value: Any, shared: dict[str, int], numbers: Numbers) -> Rule:
    table = _table(value, "a rule", _RULE_KEYS)
    own_sizes = numbers.sizes(_table(table.get("sizes", {}), "sizes"), shared)
    sizes = shared | own_sizes

    def order(value: Any, name: str) -> Dims:
        axes = as_dims(value, name)
        return as_axes(axes, len(axes))

    def parts(value: Any, name: str) -> Dims:
        if not isinstance(value, list | tuple) or not value:
            raise ValueError(f"parts must be a list of extents, not {quote(value)}")
        return tuple(numbers.size(part, f"each of {name}", sizes) for part in value)

    def pad(value: Any, name: str) -> Pad:
        keys = _table(value, name, Pad._fields)
        if missing := [key for key in ("axis", "multiple") if key not in keys]:
            raise ValueError(f"pad needs {missing[0]}")
        if (multiple := numbers.size(keys["multiple"], "pad.multiple", sizes)) == 0:
            raise ValueError("pad.multiple must be at least 1")
        extent = numbers.size(keys["extent"], "pad.extent", sizes) if "extent" in keys else None
        per_shard = _flag(keys.get("per_shard", False), "pad.per_shard")
        return Pad(as_int(keys["axis"], "pad.axis"), multiple, per_shard, extent)

    def shard(value: Any, name: str) -> int | tuple[str, ...]:
        is_named = isinstance(value, str | list | tuple)
        return tuple(_texts(value, name)) if is_named else as_int(value, name)

    def cast(value: Any, name: str) -> Element:
        with about(name):
            return read_type(as_text(value, name))

    readers: dict[str, Callable[[Any, str], Any]] = {
        **dict.fromkeys(("drop", "optional", "copy", "replicate", "uneven"), _flag),
        **dict.fromkeys(("axis", "bits"), as_int),
        "axes": order,
        "parts": parts,
        "pad": pad,
        "shard": shard,
        "then": lambda text, name: Pattern.parse(as_text(text, name)),
        "cast": cast,
        "layout": lambda layout, name: as_layout(layout, name, table.get("c0")),
        "from_layout": as_layout,
    }
    keys = {key: read(table[key], key) for key, read in readers.items() if key in table}
    pattern = as_text(table["pattern"], "pattern") if "pattern" in table else None
    halves = [] if pattern is None else _names_by_half(pattern)
    source, target = _sides(table, set().union(*halves), sizes)
    for name, values in {**source.axes, **target.axes}.items():
        if sizes.setdefault(name, len(values)) != len(values):
            raise ValueError(f"the size of {name} is {sizes[name]}, but it has {len(values)} names")
    made = Side([], {}) if keys.get("copy") else target
    whole = None if pattern is None else _whole_pattern(pattern, halves, source, made)
    rule = Rule(number, source, target, sizes, whole, **keys)
    _check_combination(table, rule)
    used = {*target.axes, *numbers.used}.union(*halves, rule.then.names if rule.then else ())
    if unused := own_sizes.keys() - used:
        raise ValueError(f"sizes has {quote(min(unused))}, which is in neither pattern nor parts")
    return rule


def read_recipe(recipe: Path | Mapping[str, Any], config_path: Path) -> Recipe:
    """Return the recipe in a TOML file, or in the same tables as Python's."""
    text = read_text(recipe) if isinstance(recipe, Path) else None
    with about(recipe if isinstance(recipe, Path) else "recipe"):
        keys = ("others", "check_scales", "sizes", "rule")
        document = _table(recipe if text is None else _parse_toml(text), "a recipe", keys)
        others = document.get("others", "keep")
        others = others.lower() if isinstance(others, str) else others
        if others not in ("keep", "drop", "error"):
            raise ValueError(f'others must be "keep", "drop" or "error", not {quote(others)}')
        check_scales = _flag(document.get("check_scales", True), "check_scales")
        tables = document.get("rule", [])
        if not isinstance(tables, list | tuple):
            raise ValueError("each rule must begin with [[rule]], in double brackets")
        if not tables:
            raise ValueError("it has no rule; each begins with [[rule]]")
        numbers = Numbers(config_path)
        with about("sizes"):
            sizes = numbers.sizes(_table(document.get("sizes", {}), "sizes"), {})
        rules = []
        for number, table in enumerate(tables, 1):
            numbers.used.clear()
            with about(f"rule {number}"):
                rules.append(_rule(number, table, sizes, numbers))
    return Recipe(rules, others, check_scales)
