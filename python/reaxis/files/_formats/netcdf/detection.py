"""Tells NetCDF-4 from other HDF5.

netCDF-C passes over what its format lacks, or crashes on it, so a file that has any is HDF5.
"""

import contextlib
from pathlib import Path
from typing import Any

from reaxis.files._deferred import library
from reaxis.files._formats.hdf5.reader import opened
from reaxis.files._formats.suffixes import dataset_named

_OF_SCALES = (b"DIMENSION_LIST", b"REFERENCE_LIST")


def _is_foreign_type(kind: Any) -> bool:
    h5t = library("h5py").h5t
    if any(map(kind.detect_class, (h5t.REFERENCE, h5t.BITFIELD, h5t.TIME))):
        return True
    if kind.get_class() == h5t.FLOAT:
        return kind.get_size() not in (4, 8)
    # h5py's booleans and complex numbers are enums and records that the file does not declare.
    return kind.get_class() in (h5t.ENUM, h5t.COMPOUND) and kind.dtype.kind in "bc"


def _is_foreign(file: Any, path: bytes) -> bool:
    h5py, names = library("h5py"), list[bytes]()
    item = h5py.h5o.open(file.id, path)
    h5py.h5a.iterate(item, names.append)
    for stored in (h5py.h5a.open(item, name) for name in names if name not in _OF_SCALES):
        if len(stored.shape or ()) > 1 or _is_foreign_type(stored.get_type()):
            return True
    if not isinstance(item, h5py.h5d.DatasetID):
        return False
    options = item.get_create_plist()
    is_elsewhere = options.get_layout() == h5py.h5d.VIRTUAL or options.get_external_count() > 0
    return is_elsewhere or _is_foreign_type(item.get_type())


def is_netcdf(path: Path) -> bool:
    """Return whether NetCDF wrote an HDF5 file, and can read all of it."""
    with opened(path) as file, contextlib.suppress(OSError, RuntimeError, TypeError):
        # Before version 4.4.1 only the dimensions were marked.
        mark = "CLASS" if dataset_named(path) == "netcdf" else "_Netcdf4Dimid"
        members = (file.get(name) for name in file)
        if "_NCProperties" in file.attrs or any(mark in getattr(m, "attrs", ()) for m in members):
            paths = [b"/"]
            library("h5py").h5o.visit(file.id, paths.append)
            return not any(_is_foreign(file, each) for each in paths)
    return False  # if it is damaged, reading it as HDF5 will say how
