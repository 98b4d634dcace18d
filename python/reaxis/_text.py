"""Text on its way to the core."""

from typing import Any


def as_text(value: Any, name: str) -> str:
    """Return a ``str`` that has a UTF-8 form, which one from the command line may lack."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()
