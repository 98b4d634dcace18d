"""The public functions, and the checks of their arguments."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from reaxis import _core
from reaxis._arguments import DimsLike, as_axes, as_dims, as_int, as_sizes, as_text, as_threads
from reaxis._arrays import as_element
from reaxis._layout import LayoutLike, as_layout, as_layouts
from reaxis.files._conversion import Conversion
from reaxis.files._detect import RawOptions
from reaxis.files._engine import Progress
from reaxis.files._errors import OptionError, about, as_option
from reaxis.files._permutation import Permutation
from reaxis.files._report import FileInfo, Report
from reaxis.files._run import Run
from reaxis.files._selection import Selection
from reaxis.files._source import read_source
from reaxis.files._stored import StoredType
from reaxis.files._type_names import notes_on_type, read_type

PathLike: TypeAlias = str | os.PathLike[str]
Globs: TypeAlias = str | Iterable[str] | None


def _path(path: PathLike, name: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {path!r}")
    if not os.fspath(path):
        raise OptionError(f"{name} is an empty path")
    return Path(path)


def _paths(source: PathLike, destination: PathLike) -> tuple[Path, Path, bool]:
    paths = _path(source, "source"), _path(destination, "destination")
    # `Path` drops the slash, and a file would take the name that was meant for a folder.
    is_folder = os.fspath(destination).endswith("/")
    if is_folder and paths[0].is_file() and paths[0].suffix != ".json":
        raise OptionError(
            f"{source} is one file, so the result needs a file's name, not {destination}"
        )
    return *paths, is_folder


def _stored_type(dtype: Any, name: str, notes: list[str]) -> StoredType | None:
    if not isinstance(dtype, str):
        return None if dtype is None else StoredType.of(as_element(dtype, name))
    with about(name):
        element = read_type(dtype, as_numpy=True)
    notes += notes_on_type(dtype, element)
    return StoredType.of(element)


def _raw_options(shape: DimsLike | None, dtype: Any, notes: list[str]) -> RawOptions:
    dims = None if shape is None else as_dims(shape, "shape")
    if dims and min(dims) < 0:
        raise OptionError(f"--shape {list(dims)} has a negative extent")
    return RawOptions(dims, _stored_type(dtype, "dtype", notes))


def _selection(tensors: Globs, exclude: Globs, cast: Any, notes: list[str]) -> Selection:
    def as_list(globs: Globs, name: str) -> list[str]:
        if globs is None:
            return []
        found = (
            list(globs) if isinstance(globs, Iterable) and not isinstance(globs, str) else [globs]
        )
        if not all(isinstance(glob, str) for glob in found):
            raise TypeError(f"{name} must be a string or strings, not {globs!r}")
        return found

    globs = as_list(tensors, "tensors")
    if tensors is not None and not globs:
        raise OptionError("tensors is empty, and so matches nothing")
    return Selection(globs, as_list(exclude, "exclude"), _stored_type(cast, "cast", notes))


def _axes(axes: DimsLike | None) -> tuple[int, ...] | None:
    if axes is None:
        return None
    order = as_dims(axes, "axes")
    return as_axes(order, len(order))


def _bits(bits: int | None, cast: Any) -> int | None:
    if bits is not None and as_int(bits, "bits") != 4:
        raise OptionError(f"--bits must be 4, not {bits}")
    if bits is not None and cast is not None:
        raise OptionError("4-bit elements cannot be cast")
    return None if bits is None else 4


def _memory(memory: int) -> int:
    size = as_int(memory, "memory")
    if size < _core.MIN_FILE_MEMORY:
        least = f"{_core.MIN_FILE_MEMORY >> 10}K"
        raise OptionError(f"--memory must be at least {least}, not {size} bytes; 256M is 256 MiB")
    return size


def _progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {progress!r}")
    return progress


def permute(
    source: PathLike,
    destination: PathLike,
    axes: DimsLike | None = None,
    *,
    pattern: str | None = None,
    sizes: Mapping[str, int] | None = None,
    tensors: Globs = None,
    exclude: Globs = None,
    cast: Any = None,
    bits: int | None = None,
    shape: DimsLike | None = None,
    dtype: Any = None,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    threads: int | None = None,
    temp_dir: PathLike | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Permute the tensors of a file or checkpoint by ``axes`` or by an einops ``pattern``.

    Args:
        source: A .npy, .npz, .safetensors or raw file, or a folder or index of shards.
        destination: Appears only once it is complete. It may be ``source``, with ``force``.
            Its suffix may name another format, or the one file that shards are merged into.
        axes: As in NumPy. With neither this nor a pattern, all axes are reversed.
        pattern: Such as ``"b h w c -> b c h w"``.
        sizes: The extents of the axes that the pattern splits off.
        tensors: Globs of names. By default, every tensor whose rank fits.
        exclude: Globs of names to leave alone.
        cast: The type that the changed tensors get.
        bits: 4 if integer tensors hold 4-bit elements along their last axis.
        shape: That of a raw file.
        dtype: That of a raw file, or of items that NumPy saved as void.
        memory: The bytes that all buffers together may take.
        threads: At most this many permute.
        temp_dir: For temporary files. By default, the destination's folder.
        force: Whether an existing destination is replaced.
        dry_run: Only report what would change.
        progress: Called with the bytes done and the total. To cancel, raise an exception.
    """
    notes: list[str] = []
    with as_option():
        text = None if pattern is None else as_text(pattern, "pattern")
        operation = Permutation(_axes(axes), text, as_sizes(sizes), _bits(bits, cast))
        run = Run(
            *_paths(source, destination),
            _raw_options(shape, dtype, notes),
            _selection(tensors, exclude, cast, notes),
            _memory(memory),
            as_threads(threads),
            None if temp_dir is None else _path(temp_dir, "temp_dir"),
            force,
            dry_run,
            _progress(progress),
            notes,
        )
    return run.apply(operation)


def convert(
    source: PathLike,
    destination: PathLike,
    to: LayoutLike,
    *,
    from_: LayoutLike | None = None,
    axes: DimsLike | None = None,
    c0: int | None = None,
    logical_shape: DimsLike | None = None,
    skip_unaligned: bool = False,
    tensors: Globs = None,
    exclude: Globs = None,
    cast: Any = None,
    bits: int | None = None,
    shape: DimsLike | None = None,
    dtype: Any = None,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    threads: int | None = None,
    temp_dir: PathLike | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Convert the tensors of a file or checkpoint to the layout ``to``.

    A .safetensors file records each conversion, so that ``to="ND"`` alone undoes it. Arguments not
    listed here are those of `permute`.

    Args:
        from_: Not needed if the file records it, or if ``to`` is FRACTAL_NZ.
        axes: Permutes each tensor first, in the same pass.
        c0: The width of the result's innermost block; by default 32 bytes.
        logical_shape: What a blocked source was made from, if its file does not record that.
        skip_unaligned: Leave alone the tensors that would need padding.
        tensors: Globs of names. A checkpoint needs them, except on the way back.
    """
    notes: list[str] = []
    with as_option():
        if from_ is None:
            origin, result = None, as_layout(to, "to", c0)
        else:
            origin, result = as_layouts(from_, to, c0, ("from_", "to"))
        logical = None if logical_shape is None else as_dims(logical_shape, "logical_shape")
        operation = Conversion(
            result, origin, _axes(axes), _bits(bits, cast), logical, skip_unaligned
        )
        run = Run(
            *_paths(source, destination),
            _raw_options(shape, dtype, notes),
            _selection(tensors, exclude, cast, notes),
            _memory(memory),
            as_threads(threads),
            None if temp_dir is None else _path(temp_dir, "temp_dir"),
            force,
            dry_run,
            _progress(progress),
            notes,
        )
    return run.apply(operation)


def info(source: PathLike, *, shape: DimsLike | None = None, dtype: Any = None) -> list[FileInfo]:
    """Describe a file, or each shard of a checkpoint. Only headers are read."""
    notes: list[str] = []
    first, *rest = read_source(_path(source, "source"), _raw_options(shape, dtype, notes)).info()
    return [replace(first, notes=(*notes, *first.notes)), *rest]
