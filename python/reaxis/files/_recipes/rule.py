"""A recipe whose keys have been checked."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reaxis import _core
from reaxis._arguments import Dims
from reaxis._elements import Element
from reaxis.files._errors import quote
from reaxis.files._recipes.template import Template


class Pattern(NamedTuple):
    """The names on each axis, as the core's parser gives them."""

    text: str
    left: list[list[str]]
    right: list[list[str]]

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Refuse a malformed one."""
        return cls(text, *_core.pattern_sides(text))

    @property
    def names(self) -> set[str]:
        """Those of both sides."""
        return set().union(*self.left, *self.right)

    def reversed(self) -> "Pattern":
        """Return it from right to left."""
        return Pattern(_core.reversed_pattern(self.text), self.right, self.left)

    def operation(self, sizes: Mapping[str, int]) -> _core.Operation:
        """Return it with those of the sizes that it names."""
        names = self.names
        return _core.Operation.pattern(self.text, [s for s in sizes.items() if s[0] in names])


@dataclass(frozen=True)
class Side:
    """``from`` or ``to``: the tensors that go into one use of a rule, or come out of it.

    There is a slot for each template and each choice of values for the ``axes``, which are the
    placeholders that the other side lacks.
    """

    templates: Sequence[Template]
    axes: Mapping[str, Sequence[str]]
    # Those of the axes whose values are all numbers below a size.
    counted: Sequence[str] = ()
    # How this side writes the values of a placeholder, where that is not as ``from`` does.
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def choices(self) -> dict[tuple[str, ...], int]:
        """The number of each choice of values for the axes."""
        return {values: i for i, values in enumerate(itertools.product(*self.axes.values()))}

    @cached_property
    def extents(self) -> Dims:
        """Those of the axes."""
        return tuple(map(len, self.axes.values()))

    @cached_property
    def _meanings(self) -> dict[str, dict[str, str]]:
        return {name: {v: k for k, v in table.items()} for name, table in self.spellings.items()}

    @cached_property
    def _families(self) -> list[Template]:
        return [template.without_choices(self.counted) for template in self.templates]

    @property
    def slots(self) -> int:
        """How many tensors there are."""
        return len(self.templates) * len(self.choices)

    def match(self, name: str) -> tuple[int, dict[str, str]] | None:
        """Return a name's slot, and the values that it shares with its partners."""
        for number, template in enumerate(self.templates):
            if (values := template.match(name)) is not None:
                choice = self.choices[tuple(map(values.pop, self.axes))]
                for key, meanings in self._meanings.items():
                    values[key] = meanings[values[key]]
                return number * len(self.choices) + choice, values
        return None

    def beyond_count(self, name: str) -> tuple[Template, str, dict[str, str]] | None:
        """Return the template, placeholder and values, if a name fails only by a high number."""
        for template in self._families if self.counted else ():
            values = template.match(name)
            if values and all(values[key].isdecimal() for key in self.counted):
                for key in self.counted:
                    if values[key] not in self.axes[key]:
                        return template, key, values
        return None

    def names(self, values: Mapping[str, str]) -> list[str]:
        """Return the name of each slot."""
        if self.spellings:
            values = {**values, **{key: t[values[key]] for key, t in self.spellings.items()}}
        return [
            template.fill({**values, **dict(zip(self.axes, choice, strict=True))})
            for template in self.templates
            for choice in self.choices
        ]


class Pad(NamedTuple):
    """``extent`` is that of the axis without the zeros, if the recipe tells."""

    axis: int
    multiple: int
    per_shard: bool
    extent: int | None


@dataclass(frozen=True, eq=False)
class Rule:
    """The keys of docs/recipes.md. ``number`` counts from 1."""

    number: int
    source: Side
    target: Side
    sizes: Mapping[str, int]
    pattern: Pattern | None  # with the axes of `source` and `made` before all others
    drop: bool = False
    optional: bool = False
    copy: bool = False
    axes: Dims | None = None
    axis: int | None = None
    parts: Dims | None = None
    pad: Pad | None = None
    shard: int | tuple[str, ...] | None = None
    replicate: bool = False
    uneven: bool = False
    then: Pattern | None = None
    cast: Element | None = None
    layout: _core.Layout | None = None
    from_layout: _core.Layout | None = None
    bits: int | None = None

    def __str__(self) -> str:
        return f"rule {self.number} ({quote(self.source.templates[0].text)})"

    @cached_property
    def made(self) -> Side:
        """The results that differ: of copies, only the first."""
        return Side(self.target.templates[:1], {}) if self.copy else self.target

    def only_renames(self, ranks: int) -> bool:
        """Return whether its tensors keep every byte in place."""
        given = (self.axes, self.pattern, self.axis, self.pad, self.then, self.cast, self.layout)
        return all(key is None for key in given) and (self.shard is None or ranks == 1)


@dataclass(frozen=True)
class Recipe:
    """``others`` is keep, drop or error."""

    rules: Sequence[Rule]
    others: str
    check_scales: bool
