"""Small text files: recipes, and the config.json beside a checkpoint."""

from pathlib import Path
from typing import Any

from reaxis.files._errors import reading_header
from reaxis.files._formats.detect import open_regular
from reaxis.files._json import parse_object

MAX_TEXT_BYTES = 16 << 20


def read_text(path: Path) -> bytes:
    """Return all of a file that is within the limit."""
    with open_regular(path) as file, reading_header(path):
        text = file.read(MAX_TEXT_BYTES + 1)
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"it is longer than the limit of {MAX_TEXT_BYTES} bytes")
        return text


def read_config(path: Path) -> dict[str, Any]:
    """Return a JSON object."""
    return parse_object(read_text(path), str(path))
