"""The numbers of a recipe, which may come from the checkpoint's config.json."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from reaxis._arguments import as_int
from reaxis.files._deferred import difflib
from reaxis.files._errors import about, quote
from reaxis.files._input.config import read_config

_CONFIG = "config:"
_LIMIT = 1 << 60


def _count(value: Any, name: str) -> int:
    # JSON has one kind of number, so programs write 2 as 2.0.
    count = as_int(int(value) if isinstance(value, float) and value.is_integer() else value, name)
    if count < 0:
        raise ValueError(f"{name} is negative: {count}")
    return count


@dataclass
class Numbers:
    """Gives the value of a size. The config is read only if a size asks for it."""

    config_path: Path
    # The names of the sizes that others were made from.
    used: set[str] = field(default_factory=set)

    @cached_property
    def _config(self) -> dict[str, Any]:
        if not self.config_path.exists():
            raise ValueError(f"it needs {self.config_path}, which does not exist")
        return read_config(self.config_path)

    def size(self, value: Any, name: str, known: Mapping[str, int]) -> int:
        """Return a number, or products and quotients of numbers, ``known`` sizes and keys."""
        if not isinstance(value, str):
            return _count(value, name)
        with about(f"{name} = {quote(value)}"):
            first, *rest = re.split(r"\s([*/])\s", value)
            result = self._operand(first.strip(), known)
            for sign, word in zip(rest[::2], rest[1::2], strict=True):
                operand = self._operand(word.strip(), known)
                if sign == "/" and (operand == 0 or result % operand != 0):
                    raise ValueError(f"{operand} does not divide {result}")
                result = result * operand if sign == "*" else result // operand
                if result >= _LIMIT:
                    raise ValueError("it overflows the limit of 2^60")
            return result

    def sizes(self, table: Mapping[str, Any], known: Mapping[str, int]) -> dict[str, int]:
        """Return the sizes of a table, each of which may use those before it."""
        found: dict[str, int] = {}
        for name, value in table.items():
            found[name] = self.size(value, name, {**known, **found})
        return found

    def _operand(self, word: str, known: Mapping[str, int]) -> int:
        if word.startswith(_CONFIG):
            return _count(self._look_up(word), f"its value in {self.config_path}")
        if word in known:
            self.used.add(word)
            return known[word]
        if re.fullmatch("[0-9]{1,18}", word):
            return int(word)
        raise ValueError(
            f'a size must be a number or "{_CONFIG}KEY" or an earlier size, or such joined by '
            f'" * " and " / ", not {quote(word)}'
        )

    def _look_up(self, reference: str) -> Any:
        key = reference.removeprefix(_CONFIG).strip()
        found: Any = self._config
        for word in [key] if key in found else key.split("."):
            if not isinstance(found, dict) or word not in found:
                meant = difflib.get_close_matches(
                    word[:80], found if isinstance(found, dict) else (), n=1
                )
                hint = f"; did you mean {quote(meant[0])}?" if meant else ""
                raise ValueError(f"{self.config_path} has no key {quote(word)}{hint}")
            found = found[word]
        return found
