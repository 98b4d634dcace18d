"""Argument values, taken as people type them."""

import argparse
import re
import unicodedata

from reaxis import _core
from reaxis._arguments import Dims, as_dims, as_text
from reaxis._elements import Element
from reaxis.files._formats.type_names import read_type


def integers(text: str) -> Dims:
    """Parse ``0,2,1``, ``0 2 1``, ``(0, 2, 1)``, ``[2, 3]`` or ``2x3x5``."""
    inner = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    inner = inner.removeprefix("torch.Size")
    while inner[:1] + inner[-1:] in ("()", "[]", "{}"):
        inner = inner[1:-1].strip()
    inner = inner.removesuffix(",")
    words = re.split(r"\s*[,xX*\N{MULTIPLICATION SIGN}]\s*|\s+", inner) if inner else []
    if not all(re.fullmatch(r"[-+]?[0-9]{1,30}", word) for word in words):
        raise argparse.ArgumentTypeError(f"expected integers such as 0,2,1 or 2x3x5, not {text!r}")
    try:
        return as_dims(map(int, words), "the list")
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def names(text: str) -> list[str]:
    """Parse ``lat,lon,time``, ``lat lon time`` or ``('lat', 'lon')``."""
    inner = text.strip().strip("()[]")
    words = re.split(r"[,;]", inner) if re.search(r"[,;]", inner) else inner.split()
    return [name for word in words if (name := word.strip().strip("'\""))]


def extents(text: str) -> Dims | dict[str, int] | str:
    """Parse `integers`, ``lat=32,time=-1`` or ``auto``."""
    if text.strip().lower() == "auto":
        return "auto"
    if not re.search(r"[=:]", text):
        return integers(text)
    words = names(re.sub(r"\s*[=:]\s*", "=", text.replace("\N{MINUS SIGN}", "-")))
    matches = [re.fullmatch(r"(.+)=([-+]?[0-9]{1,18})", word) for word in words]
    found = {match[1]: int(match[2]) for match in matches if match}
    if len(found) != len(words):
        raise argparse.ArgumentTypeError(f"expected extents such as lat=32,lon=32, not {text!r}")
    return found


def attribute_choice(text: str) -> tuple[str, str]:
    """Parse ``NAME=permute``, ``NAME=keep`` or ``NAME=drop``."""
    name, _, choice = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=permute, keep or drop, not {text!r}")
    return name.strip(), choice.strip().lower()


def positive(text: str) -> int:
    """Parse a count of at least 1."""
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,17}\s*", text):
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def dtype(text: str) -> Element:
    """Parse ``float16``, ``fp16``, ``half``, ``BF16``, ``torch.int8`` or a NumPy type string."""
    try:
        return read_type(text)
    except TypeError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def byte_count(text: str) -> int:
    """Parse ``4096``, ``256M``, ``1.5G`` or ``512MiB``. All units are powers of 1024."""
    if (count := _core.parse_byte_count(as_text(text, "the size"))) is None:
        raise argparse.ArgumentTypeError(f"expected a size such as 256M or 1G, not {text!r}")
    return count


def named_sizes(text: str) -> list[tuple[str, int]]:
    """Parse ``n=12``, ``n=12,d=64`` or ``n=12 d=64``."""
    words = re.split(r"[\s,;]+", re.sub(r"\s*[=:]\s*", "=", text).strip(" ,;"))
    matches = [re.fullmatch(r"(\w+)=([0-9]{1,18})", word) for word in words]
    if not all(matches):
        raise argparse.ArgumentTypeError(f"expected sizes such as n=12,d=64, not {text!r}")
    return [(match[1], int(match[2])) for match in matches if match]
