"""Names with placeholders, such as ``layers.{n}.weight``. All else in them is plain text."""

import string
from collections.abc import Collection, Mapping, Sequence

from reaxis.files._errors import quote

# Matching recurses once for each.
MAX_PLACEHOLDERS = 32


def parse(text: str) -> tuple[list[str], list[str]]:
    """Return the placeholders, and the texts around them, which are one more."""
    placeholders, literals = [], [""]
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError as error:
        hint = "write {{ or }} for one that is part of the name"
        raise ValueError(f"{quote(text)} has an unmatched brace; {hint}") from error
    for literal, name, spec, conversion in pieces:
        literals[-1] += literal
        if name is None:
            continue
        if not name.isidentifier() or spec or conversion:
            raise ValueError(f"in {quote(text)}, a placeholder must be one word, such as {{n}}")
        placeholders.append(name)
        literals.append("")
    if len(placeholders) > MAX_PLACEHOLDERS:
        raise ValueError(f"{quote(text)} has more than {MAX_PLACEHOLDERS} placeholders")
    return placeholders, literals


class Template:
    """A placeholder stands for any text, unless ``choices`` lists what it may be."""

    def __init__(self, text: str, choices: Mapping[str, Sequence[str]]) -> None:
        self.text = text
        self.placeholders, self._literals = parse(text)
        # Nearly every name that does not match lacks this, which spares the search.
        self._longest = max(self._literals[1:-1], key=len, default="")
        self._choices = {name: set(choices[name]) for name in self.placeholders if name in choices}
        self._lengths = {name: sorted(set(map(len, c))) for name, c in self._choices.items()}

    def without_choices(self, freed: Collection[str]) -> "Template":
        """Return the one in which these placeholders stand for any text."""
        kept = {name: list(values) for name, values in self._choices.items() if name not in freed}
        return Template(self.text, kept)

    def fill(self, values: Mapping[str, str]) -> str:
        """Return the name that these values give."""
        return self.text.format_map(values)

    def match(self, name: str) -> dict[str, str] | None:
        """Return the values that give this name. Each in turn is as short as it can be."""
        if not name.endswith(self._literals[-1]) or not name.startswith(self._literals[0]):
            return None
        if self._longest not in name:
            return None
        found = _Search(self, name).rest(0, len(self._literals[0]))
        if found is None:
            return None
        values = dict(zip(self.placeholders, found, strict=True))
        is_repeated = len(values) < len(found)
        return None if is_repeated and self.fill(values) != name else values


class _Search:
    """Never tries a placeholder twice at one place, so its time is linear in the name's length."""

    __slots__ = ("_failed", "_hopeless_from", "_name", "_template")

    def __init__(self, template: Template, name: str) -> None:
        self._template = template
        self._name = name
        self._failed: set[tuple[int, int]] = set()
        # For a free placeholder: all ends from here on have been tried.
        self._hopeless_from: dict[int, int] = {}

    def rest(self, number: int, start: int) -> list[str] | None:
        """Return the values from this placeholder on, if it begins at ``start``."""
        template, name = self._template, self._name
        if number == len(template.placeholders):
            return [] if start == len(name) else None
        placeholder, literal = template.placeholders[number], template._literals[number + 1]
        if placeholder in template._choices:
            return self._choose(number, start, placeholder, literal)
        if number + 1 == len(template.placeholders):
            end = len(name) - len(literal)
            return [name[start:end]] if end >= start else None
        limit = self._hopeless_from.get(number, len(name) + 1)
        if start >= limit:
            return None
        end = start - 1
        while (end := name.find(literal, end + 1, limit - 1 + len(literal))) >= 0:
            if (others := self.rest(number + 1, end + len(literal))) is not None:
                return [name[start:end], *others]
        self._hopeless_from[number] = min(start, limit)
        return None

    def _choose(self, number: int, start: int, placeholder: str, literal: str) -> list[str] | None:
        if (number, start) in self._failed:
            return None
        for length in self._template._lengths[placeholder]:
            value, end = self._name[start : start + length], start + length
            if value in self._template._choices[placeholder] and self._name.startswith(
                literal, end
            ):
                others = self.rest(number + 1, end + len(literal))
                if others is not None:
                    return [value, *others]
        self._failed.add((number, start))
        return None
