"""Writes HDF5: a new file, or datasets within a clone of an existing one."""

import contextlib
import io
import os
import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from reaxis.files._deferred import library
from reaxis.files._errors import about, quote
from reaxis.files._formats.hdf5 import reader as hdf5
from reaxis.files._formats.hdf5.chunks import sliced
from reaxis.files._formats.hdf5.references import ties_of
from reaxis.files._formats.result import DatasetResult, Sinks, ancestors
from reaxis.files._output.file import LastCheck
from reaxis.files._tensors.metadata import DROPPED, Metadata
from reaxis.files._tensors.stored import Tensor


def fit_storage(tensor: Tensor, metadata: Metadata, native_format: str) -> None:
    """Note what HDF5 or NetCDF lacks of the source's storage, and cut chunks to the extents."""
    codec = metadata.codec
    if codec is not None and codec.name != "gzip" and not codec.options_for(native_format):
        metadata.changed.append(f"the codec {codec.name}, whose place gzip takes")
        metadata.codec = codec._replace(name="gzip", level=None, native=None)
    if metadata.serializer is not None:
        metadata.changed.append(f"the serializer {metadata.serializer.to_dict()['name']}")
    metadata.changed += ["the shards"] * (metadata.shards is not None)
    metadata.shards = metadata.serializer = None
    most = metadata.max_shape or tensor.shape
    if not tensor.shape or 0 in most:  # these can have no chunks
        metadata.chunks = metadata.codec = None
        metadata.shuffle = metadata.checksum = False
    elif metadata.chunks is not None:
        metadata.chunks = tuple(min(n, m or n) for n, m in zip(metadata.chunks, most, strict=True))


def check_not_open(root: Any, result: DatasetResult) -> None:
    """Refuse to replace a file that this process writes: its handle would stay on the old one."""
    if root.mode != "r" and not result.no_copy:
        raise OSError(f"{result.address.path} is open for writing; close it{result.or_no_copy()}")
    if not os.access(result.address.path, os.W_OK):
        raise PermissionError(f"cannot write {result.address.path}: it is read-only")


def _set_attributes(item: Any, attributes: dict[str, Any], lost: list[str] | None = None) -> None:
    """Those that HDF5 cannot hold move to ``lost``. Without that, they are a failed write."""
    for name, value in list(attributes.items()):
        try:
            if value is DROPPED:
                if name in item.attrs:
                    del item.attrs[name]
                continue
            if isinstance(value, list | str) and np.array(value).dtype.kind == "U":
                value = np.array(value, object)
                if not all(isinstance(text, str) for text in value.flat):
                    raise TypeError
                value = value.astype(library("h5py").string_dtype())
            item.attrs.create(name, value)
        except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            if lost is None:
                raise RuntimeError(f"the attribute {quote(name)}: {error}") from error
            lost.append(f"the attribute {quote(name)}")
            del attributes[name]


def _create(root: Any, tensor: Tensor, metadata: Metadata) -> Any:
    """Return a dataset without a name, which HDF5 frees unless it gets one."""
    options: dict[str, Any] = {"chunks": metadata.chunks, "shuffle": metadata.shuffle}
    if codec := metadata.codec:
        compression = codec.options_for("hdf5") or ("gzip", codec.level)
        options["compression"], options["compression_opts"] = compression
    if metadata.chunks is not None and metadata.max_shape not in (None, tensor.shape):
        options["maxshape"] = metadata.max_shape
    dtype = metadata.dtype
    if dtype.kind == "U" or (metadata.is_text and not dtype.metadata):
        dtype = library("h5py").string_dtype()
    else:
        options |= {"fillvalue": metadata.fill_value, "fletcher32": metadata.checksum}
    dataset = root.create_dataset(None, tensor.shape, dtype, **options)
    for axis, label in zip(dataset.dims, metadata.dimensions or (), strict=False):
        if label:
            axis.label = label
    return dataset


def _taken(root: Any, paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the paths that are in use, and those of them that are no links to elsewhere."""
    links = {path: link for path in paths if (link := root.get(path, getlink=True)) is not None}
    return [*links], [path for path in links if isinstance(links[path], library("h5py").HardLink)]


class Hdf5Writer:
    """A `DatasetWriter`."""

    def __init__(self, result: DatasetResult) -> None:
        self._result, path = result, result.address.path
        self.folder = path.parent
        if result.identity is None:
            result.check_new_file()
        else:
            with hdf5.opened(path) as root:
                check_not_open(root, result)
                self._check_names(root)
                result.update_groups_around(lambda path: hdf5.look(root, path))
        self._rehearse()

    def _check_names(self, root: Any) -> None:
        h5py, result = library("h5py"), self._result
        for path in (*result.arrays, *result.groups):
            for above in (*ancestors(path), *[path] * (path in result.groups)):
                item = root.get(above or "/", None)
                is_taken = item is not None or (above and root.get(above, getlink=True) is not None)
                if is_taken and not (isinstance(item, h5py.Group) and item.file == root):
                    name = quote(posixpath.basename(above))
                    raise FileExistsError(
                        f"cannot write {result.name_of(path)}: {name} is no group of that file"
                    )
        existing, own = _taken(root, result.arrays)
        for path in existing:
            if isinstance(root.get(path), h5py.Group):
                raise FileExistsError(f"{result.name_of(path)} exists, and is a group")
            result.existing.append(result.name_of(path))
        if result.is_tree:
            result.check_tree_covers(str(t.member) for t in hdf5.read(result.address).tensors)
        if result.is_in_place:
            for path in sorted({*existing} - {*own}):
                result.metadata(path).lost.append("its link to the dataset that holds the data")
        for path, why in ties_of(root, own):
            raise FileExistsError(
                f"{result.name_of(path)} exists, and is {why}; give the result another name"
            )

    def _rehearse(self) -> None:
        """Make all in memory, to learn what the format refuses."""
        result = self._result
        with library("h5py").File(io.BytesIO(), "w") as root:
            for group in result.groups.values():
                _set_attributes(root.create_group(None), group.attributes, group.lost)
            for path, tensor in result.arrays.items():
                metadata = result.metadata(path)
                fit_storage(tensor, metadata, "hdf5")
                with about(f"cannot write {result.name_of(path)} in HDF5"):
                    dataset = _create(root, tensor, metadata)
                _set_attributes(dataset, metadata.attributes, metadata.lost)

    def _unlink(self, root: Any) -> None:
        existing, own = _taken(root, self._result.arrays)
        for axis in (axis for path in own for axis in getattr(root[path], "dims", ())):
            for scale in axis.values():  # which would point to nothing
                axis.detach_scale(scale)
        for path in existing:
            del root[path]

    def _link(self, root: Any, datasets: dict[str, Any]) -> None:
        result = self._result
        for path, group in result.groups.items():
            item = root.require_group(path or "/")
            if not group.is_update:
                item.attrs.clear()
            _set_attributes(item, group.attributes)
        for path, dataset in datasets.items():
            root[path] = dataset
            if (name := result.metadata(path).scale_name) is not None:
                dataset.make_scale(name)
        for path, dataset in datasets.items():
            for axis, scales in zip(dataset.dims, result.metadata(path).scales or (), strict=False):
                for scale in scales:
                    axis.attach_scale(root[scale])

    @contextlib.contextmanager
    def write(self, last_check: LastCheck) -> Iterator[Sinks]:
        """Yield a function from a path to its new dataset."""
        result, path = self._result, self._result.address.path
        is_added = result.identity is not None
        is_clone = is_added and not result.no_copy
        with (
            # Its lock keeps other writers off the original.
            hdf5.opened(path) if is_clone else contextlib.nullcontext(),
            result.staged_file(last_check, is_added=is_added) as staged,
            hdf5.opened(staged, "r+" if is_added else "w", path) as root,
            writing(path),
        ):
            if is_clone:
                self._unlink(root)  # first, so that their room is used again
            datasets = {}

            def sink(inner: str) -> Any:
                tensor, metadata = result.arrays[inner], result.metadata(inner)
                dataset = datasets[inner] = _create(root, tensor, metadata)
                _set_attributes(dataset, metadata.attributes)
                return sliced(dataset, tensor, result.name_of(inner))

            yield sink
            if staged == path:
                root.flush()
                last_check()
                self._unlink(root)
            self._link(root, datasets)
            root.flush()


@contextlib.contextmanager
def writing(path: object) -> Iterator[None]:
    """Name the file in a failed write, which h5py and netCDF4 raise as a ``RuntimeError``."""
    try:
        yield
    except RuntimeError as error:
        if type(error) is not RuntimeError:
            raise
        raise OSError(f"cannot write {path}: {error}") from error
