"""Reads a recipe, and checks all that does not depend on tensors."""

import difflib
import itertools
import math
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from reaxis import _core
from reaxis._arguments import Dims, as_axes, as_dims, as_int, as_text
from reaxis._layout import as_layout
from reaxis.files._detect import open_regular
from reaxis.files._errors import about, quote, reading_header
from reaxis.files._json import parse_object
from reaxis.files._recipes import template
from reaxis.files._recipes.rule import Recipe, Rule, Side, words_of
from reaxis.files._stored import StoredType
from reaxis.files._type_names import read_type

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_TEXT_BYTES = 16 << 20
# Each pair of a source and a result is looked at once.
MAX_TENSORS_OF_RULE = 1 << 16

_RULE_KEYS = ["from", "to", "names", "sizes", "axes", "pattern", "axis", "parts", "shard", "cast"]
_RULE_KEYS += ["layout", "from_layout", "c0", "bits", "drop", "optional"]
_CONFIG = "config:"

T = TypeVar("T")


def _read_text(path: Path) -> bytes:
    with open_regular(path) as file, reading_header(path):
        text = file.read(MAX_TEXT_BYTES + 1)
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"it is longer than the limit of {MAX_TEXT_BYTES} bytes")
        return text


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


def _whole(value: Any) -> Any:
    """JSON has one kind of number, so programs write 2 as 2.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass
class _Numbers:
    """Gives the value of a size: a number, or a key of the checkpoint's config.json."""

    config_path: Path

    @cached_property
    def _config(self) -> dict[str, Any]:
        if not self.config_path.exists():
            raise ValueError(f"it needs {self.config_path}, which does not exist")
        return parse_object(_read_text(self.config_path), str(self.config_path))

    def size(self, value: Any, name: str) -> int:
        if isinstance(value, str):
            if not value.startswith(_CONFIG):
                raise ValueError(f'{name} must be a number or "{_CONFIG}KEY", not {quote(value)}')
            with about(f"{name} = {quote(value)}"):
                name, value = f"its value in {self.config_path}", self._look_up(value)
                return self.size(as_int(_whole(value), name), name)
        value = _whole(value)
        if as_int(value, name) < 0:
            raise ValueError(f"{name} is negative: {value}")
        return int(value)

    def sizes(self, table: Any) -> dict[str, int]:
        return {name: self.size(size, name) for name, size in _table(table, "sizes").items()}

    def _look_up(self, reference: str) -> Any:
        key = reference.removeprefix(_CONFIG).strip()
        found: Any = self._config
        for word in [key] if key in found else key.split("."):
            if not isinstance(found, dict) or word not in found:
                known = list(found) if isinstance(found, dict) else []
                nearest = difflib.get_close_matches(word[:80], known, n=1)
                hint = f"; did you mean {quote(nearest[0])}?" if nearest else ""
                raise ValueError(f"{self.config_path} has no key {quote(word)}{hint}")
            found = found[word]
        return found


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


def _sides(table: Mapping[str, Any], words: list[str], sizes: dict[str, int]) -> tuple[Side, Side]:
    if "from" not in table:
        raise ValueError("it needs from")
    sources = _texts(table["from"], "from")
    if len(sources) > 1 and "to" not in table and table.get("drop") is not True:
        raise ValueError("a list in from needs to, the name of the joined tensor")
    targets = _texts(table.get("to", sources[0]), "to")
    if len(sources) > 1 and len(targets) > 1:
        raise ValueError("from and to cannot both be lists")
    in_from, in_to = _placeholders(sources, "from"), _placeholders(targets, "to")
    choices = {}
    for name, values in _table(table.get("names", {}), "names").items():
        if name not in in_from + in_to:
            raise ValueError(f"names has {quote(name)}, which is no placeholder of from or to")
        choices[name] = _texts(values, f"names.{name}")

    def axes(own: list[str], other: list[str], key: str) -> dict[str, list[str]]:
        for name in (name for name in own if name not in other):
            lone = f"{{{name}}} is only in {key}"
            if name not in words and (key == "to" or name in choices):
                raise ValueError(f"{lone}, so it must be an axis of pattern")
            if name in words and name not in choices:
                if not 0 < sizes.get(name, 0) <= MAX_TENSORS_OF_RULE:
                    limit = f"a size from 1 to {MAX_TENSORS_OF_RULE}"
                    raise ValueError(f"{lone}, so it needs names.{name}, or {limit} to count to")
                choices[name] = list(map(str, range(sizes[name])))
        return {name: choices[name] for name in own if name not in other and name in words}

    merged, split = axes(in_from, in_to, "from"), axes(in_to, in_from, "to")
    pairs = math.prod(map(len, [sources, targets, *merged.values(), *split.values()]))
    if pairs > MAX_TENSORS_OF_RULE:
        raise ValueError(f"its sources times its results exceed the limit, {MAX_TENSORS_OF_RULE}")
    for text in sources:
        _check_unambiguous(text, choices)
    return (
        Side([template.Template(text, choices) for text in sources], merged),
        Side([template.Template(text, choices) for text in targets], split),
    )


def _whole_pattern(text: str, source: Side, target: Side) -> str:
    """Return the pattern from the stacked sources to the stacked results."""
    left, arrow, right = text.partition("->")
    for side, half, key, place in ((source, left, "from", "left"), (target, right, "to", "right")):
        for name in side.axes.keys() & words_of(half):
            if arrow:
                fate = f"numbers the tensors of {key}, so leave it out on the {place} of pattern"
                raise ValueError(f"{{{name}}} {fate}")
    whole = " ".join([*source.axes, left.strip(), arrow, *target.axes, right.strip()]).strip()
    _core.pattern_takes_rank(whole, 0)  # refuses a malformed one
    return whole


def _check_combination(table: Mapping[str, Any], rule: Rule) -> None:
    if rule.drop:
        if others := table.keys() - {"from", "names", "drop", "optional"}:
            raise ValueError(f"drop does not go with {min(others)}")
        return
    for key, partner in (("c0", "layout"), ("from_layout", "layout"), ("parts", "axis")):
        if key in table and partner not in table:
            raise ValueError(f"{key} needs {partner}")
    for a, b in (("axes", "pattern"), ("bits", "cast")):
        if a in table and b in table:
            raise ValueError(f"give either {a} or {b}, not both")
    if rule.bits not in (None, 4):
        raise ValueError(f"bits must be 4, not {rule.bits}")
    if rule.from_layout is not None and not rule.from_layout.is_plain:
        raise ValueError(f"from_layout must be an order of axes, not {rule.from_layout.name}")
    listed = max(len(rule.source.templates), len(rule.target.templates))
    if listed > 1 and rule.axis is None:
        raise ValueError("a list needs axis, along which its tensors lie")
    if rule.axis is not None and rule.parts is None and len(rule.target.templates) > 1:
        raise ValueError("a list in to needs parts, the extent of each along axis")
    if rule.parts is not None and listed not in (1, len(rule.parts)):
        raise ValueError(f"it lists {listed} tensors, but {len(rule.parts)} parts")
    if rule.axis is not None and listed == 1 and rule.parts is None:
        raise ValueError("axis needs a list in from or to, or parts")


def _rule(number: int, value: Any, shared: dict[str, int], numbers: _Numbers) -> Rule:
    table = _table(value, "a rule", _RULE_KEYS)

    def get(key: str, parse: Callable[[Any, str], T]) -> T | None:
        return parse(table[key], key) if key in table else None

    def order(value: Any, name: str) -> Dims:
        axes = as_dims(value, name)
        return as_axes(axes, len(axes))

    def parts(value: Any, name: str) -> Dims:
        if not isinstance(value, list | tuple) or not value:
            raise ValueError(f"parts must be a list of extents, not {quote(value)}")
        named = (sizes.get(part, part) if isinstance(part, str) else part for part in value)
        return tuple(numbers.size(part, f"each of {name}") for part in named)

    def stored_type(value: Any, name: str) -> StoredType:
        with about(name):
            return StoredType.of(read_type(as_text(value, name)))

    pattern = get("pattern", as_text)
    words = words_of(pattern or "")
    own_sizes = numbers.sizes(table.get("sizes", {}))
    sizes = shared | own_sizes
    source, target = _sides(table, words, sizes)
    for name, values in {**source.axes, **target.axes}.items():
        if sizes.setdefault(name, len(values)) != len(values):
            raise ValueError(f"the size of {name} is {sizes[name]}, but it has {len(values)} names")
    rule = Rule(
        number,
        source,
        target,
        drop=bool(get("drop", _flag)),
        optional=bool(get("optional", _flag)),
        axes=get("axes", order),
        pattern=None if pattern is None else _whole_pattern(pattern, source, target),
        sizes=tuple((name, size) for name, size in sizes.items() if name in words),
        axis=get("axis", as_int),
        parts=get("parts", parts),
        shard=get("shard", as_int),
        cast=get("cast", stored_type),
        layout=get("layout", lambda layout, name: as_layout(layout, name, table.get("c0"))),
        from_layout=get("from_layout", as_layout),
        bits=get("bits", as_int),
    )
    _check_combination(table, rule)
    if unused := own_sizes.keys() - {*words, *table.get("parts", ())}:
        raise ValueError(f"sizes has {quote(min(unused))}, which is in neither pattern nor parts")
    return rule


def read_recipe(recipe: Path | Mapping[str, Any], config_path: Path) -> Recipe:
    """Return the recipe in a TOML file, or in the same tables as Python's."""
    text = _read_text(recipe) if isinstance(recipe, Path) else None
    with about(recipe if isinstance(recipe, Path) else "recipe"):
        keys = ("others", "sizes", "rule")
        document = _table(recipe if text is None else _parse_toml(text), "a recipe", keys)
        others = document.get("others", "keep")
        if others not in ("keep", "drop", "error"):
            raise ValueError(f'others must be "keep", "drop" or "error", not {quote(others)}')
        tables = document.get("rule", [])
        if not isinstance(tables, list | tuple):
            raise ValueError("each rule must begin with [[rule]], in double brackets")
        if not tables:
            raise ValueError("it has no rule; each begins with [[rule]]")
        numbers = _Numbers(config_path)
        with about("sizes"):
            sizes = numbers.sizes(document.get("sizes", {}))
        rules = []
        for number, table in enumerate(tables, 1):
            with about(f"rule {number}"):
                rules.append(_rule(number, table, sizes, numbers))
    return Recipe(rules, others)
