"""JSON from files that others wrote."""

import json
from typing import Any

from reaxis.files._errors import quote


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {quote(key)} occurs twice")
        result[key] = value
    return result


def parse_object(text: bytes | str, what: str) -> dict[str, Any]:
    """Return a JSON object. ``what`` is how errors refer to the text."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object")
    return value


def parse_metadata(text: str, key: str, version: int) -> dict[str, Any]:
    """Return the object that reaxis keeps under a key of a file's metadata."""
    document = parse_object(text, f"the metadata {key}")
    if document.get("version") != version:
        raise ValueError(
            f"the metadata {key} has version {quote(document.get('version'))}, "
            f"but this reaxis reads version {version}"
        )
    return document


def compact(value: Any) -> str:
    """Return JSON as the safetensors library writes it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
