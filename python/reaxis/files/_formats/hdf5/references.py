"""What else in an HDF5 file leads to a dataset, and would be wrong if that were replaced."""

import os
import posixpath
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import quote
from reaxis.files._formats.hdf5.reader import links_below
from reaxis.files._formats.sliced import parts_of, whole

_REFERENCES_PER_CALL = 1 << 14


def _references(value: Any) -> Iterator[Any]:
    if isinstance(value, library("h5py").Reference):
        yield from [value] * bool(value)
    elif isinstance(value, np.ndarray | np.void) and value.dtype.hasobject:
        for part in (
            (value[name] for name in value.dtype.names) if value.dtype.names else value.flat
        ):
            yield from _references(part)


def _held_by(item: Any, *, is_replaced: bool) -> Iterator[tuple[str, Any]]:
    """Yield how an object holds references, and their values."""
    h5py = library("h5py")
    for name in item.attrs:
        # Scales are detached from a dataset that goes.
        if name == "REFERENCE_LIST" or (name == "DIMENSION_LIST" and is_replaced):
            continue
        if item.attrs.get_id(name).get_type().detect_class(h5py.h5t.REFERENCE):
            how = "a dimension scale of other datasets, such as"
            how = (
                how
                if name == "DIMENSION_LIST"
                else f"referred to by the attribute {quote(name)} of"
            )
            yield how, item.attrs[name]
    is_dataset = isinstance(item, h5py.Dataset) and item.shape is not None
    if is_dataset and item.id.get_type().detect_class(h5py.h5t.REFERENCE):
        for box, _ in parts_of(whole(item.shape), (1,) * item.ndim, _REFERENCES_PER_CALL):
            yield "referred to by the elements of", item[box]


def _mapped_by(item: Any) -> Iterator[str]:
    """Yield the paths in its own file that a virtual dataset reads."""
    if getattr(item, "is_virtual", False):
        options, own = item.id.get_create_plist(), os.path.basename(item.file.filename)
        for number in range(options.get_virtual_count()):
            if os.path.basename(options.get_virtual_filename(number)) in (".", own):
                yield options.get_virtual_dsetname(number)


def ties_of(root: Any, replaced: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the path of a dataset that cannot go, and why: it is ..."""
    h5py = library("h5py")
    paths = {root[path].id: path for path in replaced}
    for identity, path in paths.items():
        if h5py.h5o.get_info(identity).rc > 1:
            yield path, "also known by another name, a hard link, which would keep the old data"
    for path, link in [("/", h5py.HardLink()), *links_below(root, "")] if paths else ():
        if isinstance(link, h5py.ExternalLink) or (item := root.get(os.fsencode(path))) is None:
            continue
        if isinstance(link, h5py.SoftLink):
            if item.id in paths and "axes" in root[posixpath.dirname(path)].attrs:
                yield paths[item.id], f"linked as {quote(path)}, whose group describes its axes"
            continue
        for name in _mapped_by(item):
            if (source := root.get(name)) is not None and source.id in paths:
                yield paths[source.id], f"a source of the virtual dataset {quote(path)}"
        for how, value in _held_by(item, is_replaced=item.id in paths):
            for reference in _references(value):
                try:
                    identity = h5py.h5r.dereference(reference, root.id)
                except (KeyError, OSError, RuntimeError, ValueError):  # it leads nowhere already
                    continue
                if identity in paths:
                    yield paths[identity], f"{how} {quote(path)}"
