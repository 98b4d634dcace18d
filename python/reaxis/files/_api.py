"""The public functions, and the checks of their arguments."""

import functools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from reaxis import _core
from reaxis._arguments import DimsLike, as_axes, as_dims, as_int, as_sizes, as_text, as_threads
from reaxis._layout import LayoutLike, as_layout, as_layouts
from reaxis.files._changes import Operation
from reaxis.files._chunked.run import ChunkedRun, Sliceable, is_sliceable
from reaxis.files._chunked.storage import Storage
from reaxis.files._conversion import Conversion
from reaxis.files._detect import RawOptions
from reaxis.files._diff import compare_sources
from reaxis.files._engine import Engine, Progress
from reaxis.files._errors import OptionError, as_option, option
from reaxis.files._permutation import Permutation
from reaxis.files._recipes import porting
from reaxis.files._recipes.reading import read_recipe
from reaxis.files._report import Comparison, FileInfo, Report
from reaxis.files._run import Run
from reaxis.files._selection import Selection
from reaxis.files._settings import Settings
from reaxis.files._source import count_ranks, rank_folder, read_ranks, read_source
from reaxis.files._stored import StoredType
from reaxis.files._type_names import python_type

PathLike: TypeAlias = str | os.PathLike[str]
Globs: TypeAlias = str | Iterable[str] | None

# Each has a file open at a time.
MAX_SHARDS = 256


def _path(path: Any, name: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {path!r}")
    if not os.fspath(path):
        raise OptionError(f"{name} is an empty path")
    return Path(path)


def _stored_type(dtype: Any, name: str) -> StoredType | None:
    return None if dtype is None else StoredType.of(python_type(dtype, name))


def _raw_options(shape: DimsLike | None, dtype: Any, offset: int) -> RawOptions:
    dims = None if shape is None else as_dims(shape, "shape")
    if dims and (min(dims) < -1 or dims.count(-1) > 1):
        raise OptionError(
            f"{option('shape')} {list(dims)} has a negative extent, where only one -1 may be"
        )
    if as_int(offset, "offset") < 0:
        raise OptionError(f"offset is negative: {offset}")
    return RawOptions(dims, _stored_type(dtype, "dtype"), as_int(offset, "offset"))


def _selection(operation: Operation, tensors: Globs, exclude: Globs, cast: Any) -> Selection:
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
    excluded = as_list(exclude, "exclude")
    return Selection(operation, globs, excluded, _stored_type(cast, "cast"))


def _axes(axes: DimsLike | None) -> tuple[int, ...] | None:
    if axes is None:
        return None
    order = as_dims(axes, "axes")
    return as_axes(order, len(order))


def _bits(bits: int | None, cast: Any) -> int | None:
    if bits is not None and as_int(bits, "bits") != 4:
        raise OptionError(f"{option('bits')} must be 4, not {bits}")
    if bits is not None and cast is not None:
        raise OptionError("4-bit elements cannot be cast")
    return None if bits is None else 4


def _memory(memory: int) -> int:
    size = as_int(memory, "memory")
    if size < _core.MIN_FILE_MEMORY:
        least = f"{_core.MIN_FILE_MEMORY >> 10}K"
        raise OptionError(
            f"{option('memory')} must be at least {least}, not {size} bytes; 256M is 256 MiB"
        )
    return size


def _progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {progress!r}")
    return progress


def _count(value: int | None, name: str, limit: int = 1 << 60) -> int | None:
    if value is not None and not 1 <= as_int(value, name) <= limit:
        raise OptionError(f"{name} must be from 1 to {limit}, not {value}")
    return None if value is None else as_int(value, name)


def _is_fortran(order: str) -> bool:
    if as_text(order, "order").upper() not in ("C", "F"):
        raise OptionError(f'order must be "C" or "F", not {order!r}')
    return order.upper() == "F"


def _settings(
    max_file_size: int | None,
    memory: int,
    threads: int | None,
    temp_dir: PathLike | None,
    force: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Settings:
    return Settings(
        _count(max_file_size, "max_file_size"),
        _memory(memory),
        as_threads(threads),
        None if temp_dir is None else _path(temp_dir, "temp_dir"),
        force,
        dry_run,
        _progress(progress),
    )


def _run(source: PathLike, destination: PathLike, settings: Settings) -> Run:
    paths = _path(source, "source"), _path(destination, "destination")
    # `Path` drops the slash, and a file would take the name that was meant for a folder.
    return Run(*paths, os.fspath(destination).endswith("/"), settings)


def _apply_one_rule(run: Run, raw: RawOptions, selection: Selection) -> Report:
    as_one = run.settings.max_file_size is not None
    is_file = run.source.is_file() and run.source.suffix != ".json"
    if is_file and run.target_is_folder and not as_one:
        raise OptionError(
            f"{run.source} is one file, so the result needs a file's name, not {run.target}/"
        )
    read = functools.partial(read_source, as_one=as_one, only_one_array=True)
    return run.apply(lambda: read(run.source, raw, run.target), selection.decide)


def permute(
    source: PathLike | Sliceable,
    destination: PathLike | Sliceable,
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
    offset: int = 0,
    order: str = "C",
    chunks: DimsLike | None = None,
    compression: str | None = None,
    zarr_format: int | None = None,
    max_file_size: int | None = None,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    threads: int | None = None,
    temp_dir: PathLike | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Permute the tensors of a file or checkpoint by ``axes`` or by an einops ``pattern``.

    Args:
        source: A .npy, .npz, .safetensors, PyTorch or raw file, or a folder or index of shards.
            Or ``file.h5:/path``, a Zarr store, or any array that can be sliced.
        destination: Appears only once it is complete. It may be ``source``, with ``force``.
            Its suffix may name another format, or the one file that shards are merged into.
            An array is filled.
        axes: As in NumPy. With neither this nor a pattern, all axes are reversed.
        pattern: Such as ``"b h w c -> b c h w"``.
        sizes: The extents of the axes that the pattern splits off.
        tensors: Globs of names. By default, every tensor whose rank fits.
        exclude: Globs of names to leave alone.
        cast: The type that the changed tensors get.
        bits: 4 if integer tensors hold 4-bit elements along their last axis.
        shape: That of a raw file. One extent may be -1.
        dtype: That of a raw file, or of items that NumPy saved as void.
        offset: The bytes of a raw file that come before its array.
        order: ``"F"`` stores a .npy or raw result with its first axis fastest.
        chunks: Of an HDF5 or Zarr result, -1 for a whole axis. By default the source's, permuted.
        compression: Of such a result: none, gzip or zstd, or ``"gzip:9"``. By default the source's.
        zarr_format: 2 or 3. By default that of the group or the source, or else 3.
        max_file_size: Makes the result a folder of shards of at most so many bytes.
        memory: The bytes that all buffers together may take.
        threads: At most this many permute.
        temp_dir: For temporary files. By default, the destination's folder.
        force: Whether an existing destination is replaced.
        dry_run: Only report what would change.
        progress: Called with the bytes done and the total. To cancel, raise an exception.
    """
    with as_option():
        settings = _settings(max_file_size, memory, threads, temp_dir, force, dry_run, progress)
        settings.fortran_order = _is_fortran(order)
        text = None if pattern is None else as_text(pattern, "pattern")
        operation = Permutation(_axes(axes), text, as_sizes(sizes), _bits(bits, cast))
        raw = _raw_options(shape, dtype, offset)
        selection = _selection(operation, tensors, exclude, cast)
        storage = Storage(
            None if chunks is None else as_dims(chunks, "chunks"),
            None if compression is None else as_text(compression, "compression"),
            None if zarr_format is None else as_int(zarr_format, "zarr_format"),
        )
    ends = [
        end if is_sliceable(end) else _path(end, name)
        for end, name in ((source, "source"), (destination, "destination"))
    ]
    with ChunkedRun(ends[0], ends[1], settings, raw, storage) as chunked:
        if chunked.is_needed(operation):
            if chunked.writes_one_file and str(destination).endswith("/"):
                raise OptionError(f"the result needs a file's name, not {destination}")
            return chunked.permute(operation, selection)
    assert isinstance(source, str | os.PathLike)
    assert isinstance(destination, str | os.PathLike)
    return _apply_one_rule(_run(source, destination, settings), raw, selection)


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
    offset: int = 0,
    order: str = "C",
    max_file_size: int | None = None,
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
    with as_option():
        settings = _settings(max_file_size, memory, threads, temp_dir, force, dry_run, progress)
        settings.fortran_order = _is_fortran(order)
        if from_ is None:
            origin, result = None, as_layout(to, "to", c0)
        else:
            origin, result = as_layouts(from_, to, c0, ("from_", "to"))
        logical = None if logical_shape is None else as_dims(logical_shape, "logical_shape")
        operation = Conversion(
            result, origin, _axes(axes), _bits(bits, cast), logical, skip_unaligned
        )
        raw = _raw_options(shape, dtype, offset)
        selection = _selection(operation, tensors, exclude, cast)
    return _apply_one_rule(_run(source, destination, settings), raw, selection)


def apply(
    recipe: PathLike | Mapping[str, Any],
    source: PathLike,
    target: PathLike,
    *,
    reverse: bool = False,
    reshard: bool = False,
    shards: int | None = None,
    max_file_size: int | None = None,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    threads: int | None = None,
    temp_dir: PathLike | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Rename, permute, split, merge and shard the tensors of a checkpoint, in one pass.

    See docs/recipes.md. Arguments not listed here are those of `permute`.

    Args:
        recipe: A TOML file, or a dict with the same keys.
        reverse: Restore what the recipe made ``source`` from.
        reshard: Go from the ranks that the recipe made to ``shards`` others.
        shards: Write this many checkpoints, to rank-0 and so on in ``target``. In reverse they
            are in ``source``, and are counted if this is not given.
    """
    with as_option():
        settings = _settings(max_file_size, memory, threads, temp_dir, force, dry_run, progress)
        run = _run(source, target, settings)
        run.target_is_folder |= run.target.is_dir()
        shards = _count(shards, "shards", MAX_SHARDS)
    if reshard and (reverse or shards is None):
        raise OptionError(
            f"{option('reshard')} needs {option('shards')}, the new number of ranks, "
            f"and does not go with {option('reverse')}"
        )
    folder = run.source if run.source.is_dir() else run.source.parent
    read = functools.partial(read_source, run.source, RawOptions(), run.target, as_one=True)
    if (reverse or reshard) and (ranks := (reverse and shards) or count_ranks(run.source)):
        if shards is None and (own := sorted(run.source.glob("*.safetensors"))):
            raise OptionError(
                f"{run.source} holds both ranks and {own[0].name}; give {option('shards')} "
                "to take the ranks, or name the file or its index"
            )
        folder, read = rank_folder(folder, 0), functools.partial(read_ranks, run.source, ranks)
    given = recipe if isinstance(recipe, Mapping) else _path(recipe, "recipe")
    rules = read_recipe(given, folder / "config.json")
    if reverse:
        return run.apply(read, functools.partial(porting.backward, rules, folder))
    run.ranks = shards
    if reshard and shards:
        return run.apply(read, functools.partial(porting.reshard, rules, shards, folder))
    return run.apply(read, functools.partial(porting.forward, rules, shards, folder))


def diff(
    a: PathLike,
    b: PathLike,
    *,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    temp_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Compare the names, types, shapes and bits of all tensors, whatever their formats and shards.

    Args:
        temp_dir: For tensors that are compressed, big-endian or not in C order. By default, the
            system's.
    """
    with as_option():
        folder = Path(tempfile.gettempdir()) if temp_dir is None else _path(temp_dir, "temp_dir")
        engine = Engine(_memory(memory), 0, folder, Report((), ()), _progress(progress), 0)
        paths = _path(a, "a"), _path(b, "b")
    first, second = (read_source(path, RawOptions()) for path in paths)
    return compare_sources(first, second, engine)


def info(
    source: PathLike, *, shape: DimsLike | None = None, dtype: Any = None, offset: int = 0
) -> list[FileInfo]:
    """Describe a file, or each shard of a checkpoint. Only headers are read."""
    return read_source(_path(source, "source"), _raw_options(shape, dtype, offset)).info()
