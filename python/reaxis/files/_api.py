"""The public functions, and the checks of their arguments."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from reaxis import _core
from reaxis._arguments import DimsLike, as_axes, as_dims, as_int, as_sizes, as_text, as_threads
from reaxis._core import as_layout, as_layouts
from reaxis.files import _ranks
from reaxis.files._changes import Command
from reaxis.files._checkpoint import Checkpoint
from reaxis.files._conversion import Conversion
from reaxis.files._deferred import tempfile
from reaxis.files._detect import RawOptions
from reaxis.files._diff import compare_sources
from reaxis.files._engine import Engine, Progress
from reaxis.files._errors import OptionError, as_option, option
from reaxis.files._formats.address import Sliceable, is_sliceable
from reaxis.files._formats.containers import Naming
from reaxis.files._formats.storage import Extents, Storage
from reaxis.files._metadata import CHOICES
from reaxis.files._permutation import Permutation
from reaxis.files._report import Comparison, FileInfo, Report
from reaxis.files._run import Run
from reaxis.files._selection import Selection
from reaxis.files._settings import Settings
from reaxis.files._source import (
    Source,
    read_frames,
    read_object,
    read_source,
)
from reaxis.files._steps import Decision
from reaxis.files._stored import StoredType
from reaxis.files._type_names import python_type

if TYPE_CHECKING:
    from reaxis._layout import LayoutLike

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


def _selection(operation: Command, tensors: Globs, exclude: Globs, cast: Any) -> Selection:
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


def _extents(given: Any, name: str) -> Extents | None:
    if isinstance(given, Mapping):
        return {as_text(key, f"each key of {name}"): as_int(n, name) for key, n in given.items()}
    return None if given is None else as_dims(given, name)


def _dimensions(dims: Iterable[str] | None) -> tuple[str, ...] | None:
    if isinstance(dims, str | Set | Mapping) or not isinstance(dims, Iterable | None):
        raise TypeError(f"dims must be a sequence of names, not {dims!r}")
    return None if dims is None else tuple(as_text(name, "each of dims") for name in dims)


def _attributes(choices: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(choices, Mapping | None):
        raise TypeError(f"attributes must map names to choices, not {choices!r}")
    for name, choice in (choices or {}).items():
        if choice not in CHOICES:
            raise OptionError(f"the attribute {name!r} takes permute, keep or drop, not {choice!r}")
    return dict(choices or {})


def _settings(
    max_file_size: int | None,
    memory: int,
    threads: int | None,
    temp_dir: PathLike | None,
    force: bool,
    dry_run: bool,
    progress: Progress | None,
    allow_overflow: bool,
    no_copy: bool,
    attributes: Mapping[str, str] | None,
) -> Settings:
    return Settings(
        _count(max_file_size, "max_file_size"),
        _memory(memory),
        as_threads(threads),
        None if temp_dir is None else _path(temp_dir, "temp_dir"),
        force,
        dry_run,
        _progress(progress),
        allow_overflow,
        no_copy,
        _attributes(attributes),
    )


def _is_list(source: Any) -> bool:
    return isinstance(source, list | tuple)


def _run(source: Any, destination: Any, settings: Settings) -> Run:
    arrays = [end if is_sliceable(end) else None for end in (source, destination)]
    if _is_list(source) and not source:
        raise OptionError("source is an empty list")
    first = (
        Path("the source") if arrays[0] is not None or _is_list(source) else _path(source, "source")
    )
    if arrays[1] is not None:
        return Run(first, Path("the destination"), False, settings, arrays=(arrays[0], arrays[1]))
    # `Path` drops the slash, and a file would take the name that was meant for a folder.
    return Run(
        first, _path(destination, "destination"), os.fspath(destination).endswith("/"), settings
    )


def _read(source: Any, run: Run, raw: RawOptions, naming: Naming) -> Source:
    if is_sliceable(source):
        return read_object(source, raw)
    if _is_list(source):
        return read_frames([_path(each, "each source") for each in source], run.source, raw)
    as_one = run.settings.max_file_size is not None
    return read_source(run.source, raw, run.target, as_one=as_one, naming=naming)


def permute(
    source: PathLike | Sequence[PathLike] | Sliceable,
    destination: PathLike | Sliceable,
    axes: DimsLike | None = None,
    *,
    pattern: str | None = None,
    sizes: Mapping[str, int] | None = None,
    dims: Iterable[str] | None = None,
    tensors: Globs = None,
    exclude: Globs = None,
    cast: Any = None,
    bits: int | None = None,
    shape: DimsLike | None = None,
    dtype: Any = None,
    offset: int = 0,
    order: str = "C",
    chunks: DimsLike | Mapping[str, int] | str | None = None,
    shard_shape: DimsLike | Mapping[str, int] | None = None,
    compression: str | None = None,
    zarr_format: int | None = None,
    max_file_size: int | None = None,
    memory: int = _core.DEFAULT_FILE_MEMORY,
    threads: int | None = None,
    temp_dir: PathLike | None = None,
    force: bool = False,
    allow_overflow: bool = False,
    no_copy: bool = False,
    attributes: Mapping[str, str] | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Permute the tensors of a file or checkpoint by ``axes``, ``dims`` or a ``pattern``.

    Args:
        source: A .npy, .npz, .safetensors, PyTorch or raw file, or a folder or index of shards.
            Or HDF5 or NetCDF, as in ``file.h5:/path``, a Zarr store, a TIFF file, a list or a glob
            of .npy or TIFF frames, or any array that can be sliced.
        destination: Appears only once it is complete. It may be ``source``, with ``force``.
            Its suffix may name another format, or the one file that shards are merged into.
            An array is filled.
        axes: As in NumPy. With neither this nor a pattern, all axes are reversed.
        pattern: Such as ``"b h w c -> b c h w"``.
        sizes: The extents of the axes that the pattern splits off.
        dims: Names of dimensions, in their new order, for every array that has two of them.
        tensors: Globs of names. By default, every tensor whose rank fits.
        exclude: Globs of names to leave alone.
        cast: The type that the changed tensors get.
        bits: 4 if integer tensors hold 4-bit elements along their last axis.
        shape: That of a raw file. One extent may be -1.
        dtype: That of a raw file, or of items that NumPy saved as void.
        offset: The bytes of a raw file that come before its array.
        order: ``"F"`` stores a .npy or raw result with its first axis fastest.
        chunks: Of an HDF5, NetCDF or Zarr result: along its axes or by their names, with -1 for a
            whole one, or ``"auto"``. By default the source's, permuted.
        shard_shape: Of a Zarr 3 result, likewise.
        compression: Of such a result: none, gzip or zstd, or ``"gzip:9"``. By default the source's.
        zarr_format: 2 or 3. By default that of the group or the source, or else 3.
        max_file_size: Makes the result a folder of shards of at most so many bytes.
        memory: The bytes that all buffers together may take.
        threads: At most this many permute.
        temp_dir: For temporary files. By default, the destination's folder.
        force: Whether an existing destination is replaced.
        allow_overflow: Whether a cast may clip values, or make them infinite.
        no_copy: Change an existing HDF5 file where it lies, though a failure may damage it.
        attributes: By name, ``"permute"``, ``"keep"`` or ``"drop"`` for those that describe axes.
        dry_run: Only report what would change.
        progress: Called with the bytes done and the total. To cancel, raise an exception.
    """
    with as_option():
        settings = _settings(
            max_file_size,
            memory,
            threads,
            temp_dir,
            force,
            dry_run,
            progress,
            allow_overflow,
            no_copy,
            attributes,
        )
        settings.fortran_order = _is_fortran(order)
        text = None if pattern is None else as_text(pattern, "pattern")
        operation = Permutation(
            _axes(axes), text, as_sizes(sizes), _dimensions(dims), _bits(bits, cast)
        )
        raw = _raw_options(shape, dtype, offset)
        selection = _selection(operation, tensors, exclude, cast)
        settings.storage = Storage(
            "auto"
            if isinstance(chunks, str) and chunks.lower() == "auto"
            else _extents(chunks, "chunks"),
            _extents(shard_shape, "shard_shape"),
            None if compression is None else as_text(compression, "compression"),
            None if zarr_format is None else as_int(zarr_format, "zarr_format"),
        )

    def decide(found: Source) -> Decision:
        operation.check_dims([tensor for file in found.files for tensor in file.contents.tensors])
        return selection.decide(found)

    run = _run(source, destination, settings)
    naming: Naming = "one" if dims is None and tensors is None else "relative"
    return run.apply(lambda: _read(source, run, raw, naming), decide)


def convert(
    source: PathLike,
    destination: PathLike,
    to: "LayoutLike",
    *,
    from_: "LayoutLike | None" = None,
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
    allow_overflow: bool = False,
    no_copy: bool = False,
    attributes: Mapping[str, str] | None = None,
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
        settings = _settings(
            max_file_size,
            memory,
            threads,
            temp_dir,
            force,
            dry_run,
            progress,
            allow_overflow,
            no_copy,
            attributes,
        )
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
    run = _run(source, destination, settings)
    naming: Naming = "one" if tensors is None else "relative"
    return run.apply(lambda: _read(source, run, raw, naming), selection.decide)


def _ranks_to_join(source: Path, count: int | None) -> list[Path]:
    """``count`` is how many the user expects."""
    ranks = _ranks.find_ranks(source)
    if count not in (None, len(ranks)):
        raise ValueError(f"{source} holds {len(ranks)} ranks, from 0 on, but shards is {count}")
    if ranks and count is None and (own := _ranks.weights_beside(source)):
        raise OptionError(
            f"{source} holds both ranks and {own}; to take the ranks, give {option('shards')} or "
            "name them with {rank}, or else name the file or its index"
        )
    if len(ranks) > MAX_SHARDS:
        raise ValueError(f"{source} holds {len(ranks)} ranks, but the limit is {MAX_SHARDS}")
    return ranks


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
    allow_overflow: bool = False,
    no_copy: bool = False,
    attributes: Mapping[str, str] | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Rename, permute, split, merge and shard the tensors of a checkpoint, in one pass.

    See docs/recipes.md. Arguments not listed here are those of `permute`.

    Args:
        recipe: A TOML file, or a dict with the same keys.
        source: With ``reverse`` or ``reshard`` it may be ranks: a folder of rank-0 or mp_rank_00
            and so on, or a path with ``{rank}`` for their numbers.
        reverse: Restore what the recipe made ``source`` from.
        reshard: Go from the ranks that the recipe made to ``shards`` others.
        shards: Write this many checkpoints, to rank-0 and so on in ``target``. In reverse they
            are in ``source``, and are counted if this is not given.
    """
    with as_option():
        settings = _settings(
            max_file_size,
            memory,
            threads,
            temp_dir,
            force,
            dry_run,
            progress,
            allow_overflow,
            no_copy,
            attributes,
        )
        run = _run(source, target, settings)
        run.target_is_folder |= run.target.is_dir()
        run.takes_folder = True
        shards = _count(shards, "shards", MAX_SHARDS)
    if reshard and (reverse or shards is None):
        raise OptionError(
            f"{option('reshard')} needs {option('shards')}, the new number of ranks, "
            f"and does not go with {option('reverse')}"
        )
    ranks, named = [], _ranks.with_its_partners(run.source)
    if reverse or reshard:
        ranks = _ranks_to_join(named, shards if reverse else None)
    elif _ranks.is_pattern(run.source):
        raise OptionError(f"ranks are the input of {option('reverse')} or {option('reshard')}")

    def read() -> Source:
        if ranks:
            return _ranks.read_ranks(ranks, RawOptions(), as_one=True)
        return read_source(run.source, RawOptions(), run.target, as_one=True)

    folder = run.source if run.source.is_dir() else run.source.parent
    if ranks:
        folder = _ranks.config_folder(ranks[0], named)
    from reaxis.files._recipes import porting, reading

    given = recipe if isinstance(recipe, Mapping) else _path(recipe, "recipe")
    rules = reading.read_recipe(given, folder / "config.json")
    if reverse:
        return run.apply(read, functools.partial(porting.backward, rules, folder))
    run.ranks = shards
    if reshard and shards:
        return run.apply(read, functools.partial(porting.reshard, rules, shards, folder))
    return run.apply(read, functools.partial(porting.forward, rules, shards, folder))


def _reading_engine(memory: int, temp_dir: PathLike | None, progress: Progress | None) -> Engine:
    folder = Path(tempfile.gettempdir()) if temp_dir is None else _path(temp_dir, "temp_dir")
    return Engine(_memory(memory), 0, folder, Report((), ()), _progress(progress), 0)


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
        engine = _reading_engine(memory, temp_dir, progress)
        paths = _path(a, "a"), _path(b, "b")
    first, second = (_ranks.read_everything(path, RawOptions()) for path in paths)
    return compare_sources(first, second, engine)


def info(
    source: PathLike, *, shape: DimsLike | None = None, dtype: Any = None, offset: int = 0
) -> list[FileInfo]:
    """Describe a file, or each shard of a checkpoint. Only headers are read."""
    return _ranks.read_everything(
        _path(source, "source"), _raw_options(shape, dtype, offset)
    ).info()


def open(
    source: PathLike,
    *,
    shape: DimsLike | None = None,
    dtype: Any = None,
    offset: int = 0,
    temp_dir: PathLike | None = None,
) -> Checkpoint:
    """Return the tensors of a file or checkpoint, by the names that `diff` gives them.

    Only headers are read now. Arguments are those of `permute` and `diff`.
    """
    with as_option():
        engine = _reading_engine(_core.DEFAULT_FILE_MEMORY, temp_dir, None)
        path, raw = _path(source, "source"), _raw_options(shape, dtype, offset)
    return Checkpoint(_ranks.read_everything(path, raw), engine)
