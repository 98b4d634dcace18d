"""The metadata that holds what a recipe alone cannot undo. docs/recipes.md defines it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from reaxis._arguments import Dims
from reaxis.files._errors import about
from reaxis.files._formats.safetensors import PORTS_KEY
from reaxis.files._json import compact, parse_metadata
from reaxis.files._recipes.rule import Recipe
from reaxis.files._tensors.stored import StoredFile, checked_shape

_VERSION = 1


@dataclass
class Port:
    """One run of a recipe. Each table goes by the name of a result."""

    shards: int = 1
    # Where a name does not lead back: the rule's number or 0 for none, the slot, and the values.
    origins: dict[str, tuple[int, int, dict[str, str]]] = field(default_factory=dict)
    dtypes: dict[str, str] = field(default_factory=dict)
    shapes: dict[str, list[Dims]] = field(default_factory=dict)


def _fingerprint(recipe: Recipe) -> str:
    """Only names count, so that a recipe may gain the parts or sizes that its reversal needs."""
    sides = [side for rule in recipe.rules for side in (rule.source, rule.target)]
    texts = [[template.text for template in side.templates] for side in sides]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]


def _parse_port(entry: dict[str, Any]) -> Port:
    try:
        origins = {
            name: (int(rule), int(slot), {key: str(text) for key, text in values.items()})
            for name, (rule, slot, values) in entry.get("origins", {}).items()
        }
        dtypes = {name: str(dtype) for name, dtype in entry.get("dtypes", {}).items()}
        shapes = {
            name: [checked_shape(shape, 8) for shape in listed]
            for name, listed in entry.get("shapes", {}).items()
        }
        return Port(int(entry.get("shards", 1)), origins, dtypes, shapes)
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the metadata {PORTS_KEY} is damaged: {error}") from error


class PortRecords:
    """The ports that a checkpoint has been through, oldest first."""

    def __init__(self, files: Iterable[StoredFile]) -> None:
        self._entries: list[dict[str, Any]] = []
        for file in files:
            if (text := (file.contents.metadata or {}).get(PORTS_KEY)) is None:
                continue
            with about(file.path):
                entries = parse_metadata(text, PORTS_KEY, _VERSION).get("ports")
                if not isinstance(entries, list) or not all(type(e) is dict for e in entries):
                    raise ValueError(f'the metadata {PORTS_KEY} lacks a list of "ports"')
            self._entries = entries
            break

    def push(self, recipe: Recipe, port: Port) -> None:
        """Add a port, unless there is nothing to know of it."""
        if self._entries or port != Port():
            filled = {key: value for key, value in vars(port).items() if value}
            self._entries.append({"recipe": _fingerprint(recipe), **filled})

    def pop(self, recipe: Recipe) -> Port | None:
        """Remove and return the last port, if it was by this recipe."""
        if self._entries and self._entries[-1].get("recipe") == _fingerprint(recipe):
            return _parse_port(self._entries.pop())
        return None

    def metadata(self) -> dict[str, str | None]:
        """Return the change to the result's metadata."""
        text = compact({"version": _VERSION, "ports": self._entries})
        return {PORTS_KEY: text if self._entries else None}
