"""Prints the public interface of the reaxis that it imports. A release records this."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import re
import sys

from reaxis import cli

# Users get these from functions, so their constructors are not public.
MADE_BY_REAXIS = {"Plan", "RedistributePlan", "RemoteView", "Tiling", "TransposeType"}


def parameters(function):
    """Return each as its kind, its name and any default; ``None`` where Python cannot tell."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        f"{p.kind.name.lower()} {p.name}" + ("" if p.default is p.empty else f"={p.default!r}")
        for p in found
    ]


def names(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{module.__name__}.{name}", None if name in MADE_BY_REAXIS else parameters(value)
        if not inspect.isclass(value):
            continue
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else []
        for member in sorted({*dir(value), *(field.name for field in fields)}):
            is_special = member in ("__call__", "__getitem__", "__enter__")
            is_inherited = any(hasattr(base, member) for base in (int, str, tuple))
            if is_special or not (member.startswith("_") or is_inherited):
                yield f"{module.__name__}.{name}.{member}", parameters(getattr(value, member, None))


def help_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        cli.main([*command, "--help"])
    return text.getvalue()


def flags():
    commands = re.findall(r"^    ([a-z]+)\b", help_of(), re.MULTILINE)
    for command in [(), *((name,) for name in commands)]:
        options = re.findall(r"^  (-.*?)(?:  |$)", help_of(*command), re.MULTILINE)
        for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(options)):
            yield " ".join(["reaxis", *command, flag]), None


if __name__ == "__main__":
    found = [entry for name in sys.argv[1:] for entry in names(importlib.import_module(name))]
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in [*found, *flags()]]
    print("{\n" + ",\n".join(lines) + "\n}")
