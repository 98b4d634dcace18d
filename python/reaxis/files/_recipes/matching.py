"""Gives each tensor to the first rule that matches it, beside its partners."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from reaxis.files._errors import nearest_name, quote, some_of
from reaxis.files._recipes.rule import Recipe, Rule, Side

# A rule's number or 0 for none, a slot of it, and the values that the partners share.
Origin: TypeAlias = tuple[int, int, dict[str, str]]

NO_RULE: Origin = (0, 0, {})


@dataclass(slots=True)
class Group:
    """One use of a rule, with the name of the tensor in each slot."""

    rule: Rule | None
    values: dict[str, str]
    names: dict[int, str] = field(default_factory=dict)


class Matcher:
    """Reads a recipe forwards, by ``from``, or in reverse, by ``to``."""

    def __init__(self, recipe: Recipe, *, reverse: bool) -> None:
        self._recipe = recipe
        self._sides: dict[Rule, Side] = {
            rule: rule.target if reverse else rule.source
            for rule in recipe.rules
            if not (reverse and rule.drop)
        }

    def origin(self, name: str) -> Origin:
        """Return the first match."""
        for rule, side in self._sides.items():
            if (found := side.match(name)) is not None:
                return rule.number, *found
        return NO_RULE

    def groups(self, names: Iterable[str], known: Mapping[str, Origin]) -> list[Group]:
        """Return complete groups, in the order of their first tensors. ``known`` needs no match."""
        groups: dict[object, Group] = {}
        takers = {}
        for name in names:
            number, slot, values = known.get(name) or self.origin(name)
            rule = self._rule(number, slot, name)
            is_alone = rule is None or rule.drop or self._sides[rule].slots == 1
            key = name if is_alone else (number, *sorted(values.items()))
            if groups.setdefault(key, Group(rule, values)).names.setdefault(slot, name) != name:
                raise ValueError(f"{rule}: {quote(name)} has the place of another tensor")
            takers[name] = rule
        for group in groups.values():
            self._check_partners(group, takers)
        self._check_rules_are_used(takers)
        others = [quote(name) for name, rule in takers.items() if rule is None]
        if others and self._recipe.others == "error":
            raise ValueError(f'no rule matches {some_of(others)}, and others is "error"')
        return list(groups.values())

    def _rule(self, number: int, slot: int, name: str) -> Rule | None:
        if number == 0:
            return None
        rule = self._recipe.rules[number - 1] if 0 < number <= len(self._recipe.rules) else None
        if rule is None or rule not in self._sides or not 0 <= slot < self._sides[rule].slots:
            raise ValueError(f"{quote(name)} was made by a rule {number} that the recipe lacks")
        return rule

    def _check_partners(self, group: Group, takers: Mapping[str, Rule | None]) -> None:
        rule = group.rule
        if rule is None or rule.drop or len(group.names) == self._sides[rule].slots:
            return
        wanted = self._sides[rule].names(group.values)
        missing = next(name for slot, name in enumerate(wanted) if slot not in group.names)
        taker = takers.get(missing)
        why = "is missing" if taker is None else f"is taken by {taker}"
        present = next(iter(group.names.values()))
        raise ValueError(f"{rule}: tensor {quote(present)}: its partner {quote(missing)} {why}")

    def _check_rules_are_used(self, takers: Mapping[str, Rule | None]) -> None:
        used = set(takers.values())
        for rule, side in self._sides.items():
            if rule in used or rule.optional:
                continue
            taken = next((name for name in takers if takers[name] and side.match(name)), None)
            if taken is not None:
                hint = f"; {quote(taken)} is taken by {takers[taken]}, which comes first"
            else:
                text = side.templates[0].text
                hint = "" if side is rule.source else f" as {quote(text)}"
                hint += nearest_name(text, takers)
            raise ValueError(f"{rule} matches no tensor{hint}; optional = true would allow that")
