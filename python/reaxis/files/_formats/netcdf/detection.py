"""Tells NetCDF-4 from other HDF5.

netCDF-C passes over what its format lacks, or crashes on it, so a file that has any is HDF5.
"""

from pathlib import Path
from typing import Any

_OF_SCALES = ("DIMENSION_LIST", "REFERENCE_LIST")


def _is_netcdfs_type(h5py: Any, kind: Any) -> bool:
    h5t = h5py.h5t
    if any(map(kind.detect_class, (h5t.REFERENCE, h5t.BITFIELD, h5t.TIME))):
        return False
    if kind.get_class() == h5t.FLOAT:
        return kind.get_size() in (4, 8)
    # h5py's booleans and complex numbers are enums and records that the file does not declare.
    return not (kind.get_class() in (h5t.ENUM, h5t.COMPOUND) and kind.dtype.kind in "bc")


def _is_netcdfs(h5py: Any, item: Any) -> bool:
    for name in (name for name in item.attrs if name not in _OF_SCALES):
        stored = item.attrs.get_id(name)
        if len(stored.shape or ()) > 1 or not _is_netcdfs_type(h5py, stored.get_type()):
            return False
    if not isinstance(item, h5py.Dataset):
        return True
    return not (item.is_virtual or item.external) and _is_netcdfs_type(h5py, item.id.get_type())


def is_netcdf(h5py: Any, path: Path) -> bool:
    """Return whether NetCDF wrote an HDF5 file, and can read all of it."""
    try:
        with h5py.File(path) as file:
            # Before version 4.4.1 only the dimensions were marked.
            mark = "CLASS" if path.suffix.lower() in (".nc", ".nc4") else "_Netcdf4Dimid"
            members = (file.get(name) for name in file)
            if "_NCProperties" not in file.attrs and not any(
                mark in getattr(item, "attrs", ()) for item in members
            ):
                return False
            is_foreign = file.visititems(lambda _, item: not _is_netcdfs(h5py, item) or None)
            return not is_foreign and _is_netcdfs(h5py, file)
    except (OSError, RuntimeError, TypeError):
        return False  # reading it as HDF5 will say why
