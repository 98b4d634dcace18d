"""The shared libraries export the public interface, and nothing else."""

import re
import subprocess

import pytest

COMMENT = re.compile(r"//.*?$|/\*.*?\*/", re.MULTILINE | re.DOTALL)
# What is left of a symbol without these is a qualified name.
DECORATION = re.compile(r"^(typeinfo( name)?|vtable) for |\[abi:\w+\]|(?<=operator)\W.*|\(.*|~")
C_FUNCTION = re.compile(r"^REAXIS(?:_ACL)?_API [^;(]*?\b((?:reaxis_|[aA]cl)\w+)\(", re.MULTILINE)
# A library that is built with the Python module, as this one is, also exports these for it.
FOR_PYTHON = re.compile(r"reaxis::cuda::(Runtime|Emulator|DeviceScope|active_runtime)\b")


def exported(prefix, library):
    (path,) = prefix.glob(f"lib*/lib{library}.so")
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", path]
    return set(subprocess.check_output(command, text=True).splitlines())


def declarations(prefix, pattern):
    return COMMENT.sub("", "".join(header.read_text() for header in prefix.glob(pattern)))


@pytest.mark.parametrize(
    ("library", "headers"),
    [("reaxis", "reaxis"), ("reaxis_mpi", "reaxis"), ("reaxis_acl", "reaxis-acl")],
)
def test_every_symbol_is_declared_in_a_public_header(prefix, library, headers):
    words = set(re.findall(r"\w+", declarations(prefix, f"include/{headers}/**/*.h*")))

    def is_public(symbol):
        name = DECORATION.sub("", symbol)
        if FOR_PYTHON.match(name) or name == "reaxis::Error":
            return True
        return name.startswith(("reaxis", "acl", "Acl")) and set(name.split("::")) <= words

    symbols = exported(prefix, library)
    assert symbols
    assert sorted(symbol for symbol in symbols if not is_public(symbol)) == []


@pytest.mark.parametrize(
    ("library", "headers"), [("reaxis", "reaxis"), ("reaxis_acl", "reaxis-acl")]
)
def test_every_c_function_is_exported(prefix, library, headers):
    declared = set(C_FUNCTION.findall(declarations(prefix, f"include/{headers}/**/*.h")))
    assert declared == {name for name in exported(prefix, library) if name.isidentifier()}


def test_errors_can_be_caught_by_type(prefix):
    assert "typeinfo for reaxis::Error" in exported(prefix, "reaxis")
