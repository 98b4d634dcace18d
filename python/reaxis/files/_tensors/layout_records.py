"""The safetensors metadata that says how tensors were converted. docs/files.md defines it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reaxis._arguments import Dims, as_dims, as_int
from reaxis.files._errors import quote
from reaxis.files._json import compact, parse_metadata

KEY = "reaxis.layouts"
_VERSION = 1


@dataclass(frozen=True, slots=True)
class Record:
    """The tensor was permuted by ``axes``, then had ``shape`` in the plain layout ``origin``."""

    layout: str
    c0: int | None
    origin: str
    shape: Dims
    axes: Dims | None = None
    bits: int | None = None


def _parse_record(entry: Any) -> Record:
    def optional(key: str, parse: Any) -> Any:
        return None if entry.get(key) is None else parse(entry[key], key)

    if not isinstance(entry, dict) or not all(
        isinstance(entry.get(key), str) for key in ("layout", "from")
    ):
        raise ValueError('it needs "layout" and "from"')
    return Record(
        entry["layout"],
        optional("c0", as_int),
        entry["from"],
        as_dims(entry.get("shape"), "shape"),
        optional("axes", as_dims),
        optional("bits", as_int),
    )


def parse(text: str) -> dict[str, Record]:
    """Return the records by tensor name."""
    document = parse_metadata(text, KEY, _VERSION)
    if not isinstance(document.get("tensors"), dict):
        raise ValueError(f'the metadata {KEY} lacks "tensors"')
    records = {}
    for name, entry in document["tensors"].items():
        try:
            records[name] = _parse_record(entry)
        except (ValueError, TypeError) as error:
            raise ValueError(f"the metadata {KEY} is wrong for {quote(name)}: {error}") from error
    return records


def render(records: Mapping[str, Record]) -> str:
    """Return the text that ``parse`` reads."""

    def entry(record: Record) -> dict[str, Any]:
        fields = {"layout": record.layout, "c0": record.c0, "from": record.origin}
        optional = {"shape": record.shape, "axes": record.axes, "bits": record.bits}
        return {key: value for key, value in (fields | optional).items() if value is not None}

    tensors = {name: entry(record) for name, record in records.items()}
    return compact({"version": _VERSION, "tensors": tensors})
