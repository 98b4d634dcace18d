"""A recipe whose keys have been checked."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reaxis import _core
from reaxis._arguments import Dims, Sizes
from reaxis.files._errors import quote
from reaxis.files._recipes.template import Template
from reaxis.files._stored import StoredType


def words_of(pattern: str) -> list[str]:
    """Return the names of a pattern's axes."""
    return re.findall(r"[^\s()]+", pattern.replace("->", " "))


@dataclass(frozen=True)
class Side:
    """``from`` or ``to``: the tensors that go into one use of a rule, or come out of it.

    There is a slot for each template and each choice of values for the ``axes``, which are the
    placeholders that the other side lacks.
    """

    templates: Sequence[Template]
    axes: Mapping[str, Sequence[str]]

    @cached_property
    def choices(self) -> dict[tuple[str, ...], int]:
        """The number of each choice of values for the axes."""
        return {values: i for i, values in enumerate(itertools.product(*self.axes.values()))}

    @cached_property
    def extents(self) -> Dims:
        """Those of the axes."""
        return tuple(map(len, self.axes.values()))

    @property
    def slots(self) -> int:
        """How many tensors there are."""
        return len(self.templates) * len(self.choices)

    def match(self, name: str) -> tuple[int, dict[str, str]] | None:
        """Return a name's slot, and the values that it shares with its partners."""
        for number, template in enumerate(self.templates):
            if (values := template.match(name)) is not None:
                choice = self.choices[tuple(map(values.pop, self.axes))]
                return number * len(self.choices) + choice, values
        return None

    def names(self, values: Mapping[str, str]) -> list[str]:
        """Return the name of each slot."""
        return [
            template.fill({**values, **dict(zip(self.axes, choice, strict=True))})
            for template in self.templates
            for choice in self.choices
        ]


@dataclass(frozen=True, eq=False)
class Rule:
    """The keys of docs/recipes.md. ``number`` counts from 1."""

    number: int
    source: Side
    target: Side
    drop: bool
    optional: bool
    axes: Dims | None
    pattern: str | None  # with the sides' axes before all others
    sizes: Sizes
    axis: int | None
    parts: Dims | None
    shard: int | None
    cast: StoredType | None
    layout: _core.Layout | None
    from_layout: _core.Layout | None
    bits: int | None

    def __str__(self) -> str:
        return f"rule {self.number} ({quote(self.source.templates[0].text)})"

    @cached_property
    def unnamed(self) -> set[str]:
        """The placeholders whose values no result's name holds."""
        kept = {*self.source.axes, *self.target.templates[0].placeholders}
        return set(self.source.templates[0].placeholders) - kept

    def only_renames(self, ranks: int) -> bool:
        """Return whether its tensors keep every byte in place."""
        given = (self.axes, self.pattern, self.axis, self.cast, self.layout)
        return all(key is None for key in given) and (self.shard is None or ranks == 1)


@dataclass(frozen=True)
class Recipe:
    """``others`` is keep, drop or error."""

    rules: Sequence[Rule]
    others: str
