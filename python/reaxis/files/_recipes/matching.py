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
        self._counting = [(rule, side) for rule, side in self._sides.items() if side.counted]

    def origin(self, name: str) -> Origin:
        """Return the first match."""
        for rule, side in self._sides.items():
            if (found := side.match(name)) is not None:
                return rule.number, *found
        return NO_RULE

    def left_out(self, name: str, taker: Rule | None) -> tuple[int, Rule, str] | None:
        """Return the number, the rule and its placeholder, if a rule's count stops short of a name.

        That is no oversight where an earlier rule takes the name, or a later one asks for it.
        """
        for rule, side in self._counting:
            if taker is not None and taker.number <= rule.number:
                break
            if (found := side.beyond_count(name)) is None:
                continue
            template, key, values = found
            if taker is not None:
                later = self._sides[taker]
                takes_any = later.match(template.fill(values | {key: values[key] + "0" * 9}))
                if not takes_any or template.text in (each.text for each in later.templates):
                    return None
            return int(values[key][:18]), rule, key
        return None

    def _check_families(self, takers: Mapping[str, Rule | None]) -> None:
        """Refuse a rule that takes some tensors of a numbered family, and leaves the others."""
        strays = [
            (*found, name)
            for name, taker in (takers.items() if self._counting else ())
            if (found := self.left_out(name, taker))
        ]
        if strays:
            number, rule, key, name = min(strays, key=lambda stray: stray[0])
            raise ValueError(
                f"{rule} takes {key} from 0 to {rule.sizes[key] - 1}, which leaves out number "
                f"{number}, {quote(name)}; correct the size of {key}, or list the wanted in names"
            )

    def groups(self, names: Iterable[str], recorded: Mapping[str, Origin] | None) -> list[Group]:
        """Return complete groups, in the order of their first tensors.

        ``recorded`` is what the port that made the names wrote down of those that do not lead back.
        """
        known = recorded or {}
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
        if recorded is None:
            self._check_families(takers)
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
