"""A recipe's name is refused with a ValueError, or matches what a regular expression does.

An input is a template, a name and the choices of the placeholder "t", with spaces in between.
"""

import re
import sys

import atheris

with atheris.instrument_imports(include=["reaxis.files._recipes.template"]):
    from reaxis.files._recipes.template import Template, parse

# Beyond these, the regular expression takes too long.
MAX_PLACEHOLDERS = 4
MAX_NAME = 40


def expected_values(text, name, choices):
    placeholders, literals = parse(text)
    shortest_first = "|".join(map(re.escape, sorted(choices, key=len)))
    pattern = re.escape(literals[0]) + "".join(
        f"({shortest_first if key == 't' and choices else '.*?'}){re.escape(literal)}"
        for key, literal in zip(placeholders, literals[1:], strict=True)
    )
    match = re.fullmatch(pattern, name, re.DOTALL)
    return match and dict(zip(placeholders, match.groups(), strict=True))


def check(data):
    text, name, *choices = [*data.decode(errors="replace").split(" "), ""]
    choices = list(filter(None, choices))
    try:
        template = Template(text, {"t": choices} if choices else {})
    except ValueError:
        return
    values = template.match(name)
    assert values is None or template.fill(values) == name
    count = len(template.placeholders)
    if len(set(template.placeholders)) == count <= MAX_PLACEHOLDERS and len(name) <= MAX_NAME:
        assert values == expected_values(text, name, choices)


atheris.Setup(sys.argv, check)
atheris.Fuzz()
