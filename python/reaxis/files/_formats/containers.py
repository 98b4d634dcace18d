"""HDF5 files, NetCDF files and Zarr stores as sources, for all commands."""

import functools
import importlib
import posixpath
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from reaxis.files._errors import option, quote
from reaxis.files._formats.address import Address
from reaxis.files._tensors.stored import Contents, Identity, StoredFile

# How arrays are named: by their whole paths; by those from the address on; or there must be one.
Naming: TypeAlias = Literal["paths", "relative", "one"]

_MAX_LISTED = 20


def _module(format: str) -> Any:
    return importlib.import_module(f"reaxis.files._formats.{format}.reader")


def _listed(address: Address, contents: Contents) -> str:
    names = [tensor.name for tensor in contents.tensors]
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return f"{', '.join(names[:_MAX_LISTED])}{more}, as in {address.path}:{names[0]}"


def _check_count(address: Address, contents: Contents, naming: Naming) -> None:
    if len(contents.tensors) > 1 and naming == "one":
        raise ValueError(
            f"{address} holds several arrays; name one of {_listed(address, contents)}, "
            f"or turn them all with {option('dims')}"
        )
    if not contents.tensors and (address.inner or naming != "paths"):
        if contents.notes:
            raise ValueError(f"there is no array at {address}; {contents.notes[0]}")
        known = _module(address.format).read(address._replace(inner=""))
        hint = (
            f"; name one of {_listed(address, known)}" if any(t.name for t in known.tensors) else ""
        )
        raise ValueError(f"there is no array at {address}{hint}")


def read_container(address: Address, naming: Naming) -> StoredFile:
    """List the arrays and groups at an address."""
    module, status = _module(address.format), address.path.stat()
    contents = module.read(address)
    _check_count(address, contents, naming)
    # A group stays one, unless its only array was all that could be meant.
    contents.is_nameless = len(contents.tensors) == 1 and (
        naming != "relative" or not contents.groups
    )
    contents.root = address.inner
    for number, tensor in enumerate(contents.tensors):
        name = tensor.name if naming == "paths" else tensor.name[len(address.inner) + 1 :]
        if naming == "one" or not name:
            name = posixpath.basename(tensor.name) or address.path.stem
        contents.tensors[number] = replace(tensor, name=name)
        if tensor.metadata.unreadable is not None:
            if contents.is_nameless and tensor.type.pickled:
                raise ValueError(f"{address}: {tensor.metadata.unreadable}")
            contents.notes.append(f"{quote(name)} cannot be read: {tensor.metadata.unreadable}")
    mode = status.st_mode & ~0o111  # a store's folder has the bits to be entered
    file = StoredFile(address.path, address.format, contents, Identity.of(status), mode)
    file.open_array = functools.partial(module.open_array, address.path)
    file.place = address.path.resolve()
    if address.format == "zarr":
        # The folders of groups change when a result is staged in them.
        folders = (address.path / str(tensor.member)[1:] for tensor in contents.tensors)
        file.identity, file.watched = None, {each: Identity.of(each.stat()) for each in folders}
    return file
