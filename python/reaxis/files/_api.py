"""The public functions."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reaxis import _core
from reaxis._arguments import DimsLike, as_dims, as_sizes, as_text
from reaxis._core import as_layout, as_layouts
from reaxis.files._arguments import (
    Globs,
    PathLike,
    Sliceable,
    as_bits,
    as_count,
    as_dimensions,
    as_memory,
    as_order,
    as_path,
    as_progress,
    as_raw_options,
    as_selection,
    as_settings,
    is_sliceable,
)
from reaxis.files._checkpoint import Checkpoint
from reaxis.files._deferred import tempfile
from reaxis.files._diff.sources import compare_sources
from reaxis.files._errors import OptionError, as_option, option
from reaxis.files._formats.containers import Naming
from reaxis.files._formats.detect import RawOptions
from reaxis.files._input import ranks as _ranks
from reaxis.files._input.source import (
    Source,
    read_frames,
    read_object,
    read_source,
)
from reaxis.files._report import Comparison, FileInfo, Progress, Report
from reaxis.files._rules.conversion import Conversion
from reaxis.files._rules.permutation import Permutation
from reaxis.files._run import Run
from reaxis.files._settings import Settings
from reaxis.files._transfer.engine import Engine

if TYPE_CHECKING:
    from reaxis._layout import LayoutLike


# Each has a file open at a time.
MAX_SHARDS = 256


def _is_list(source: Any) -> bool:
    return isinstance(source, list | tuple)


def _run(source: Any, destination: Any, settings: Settings) -> Run:
    arrays = [end if is_sliceable(end) else None for end in (source, destination)]
    if _is_list(source) and not source:
        raise OptionError("source is an empty list")
    first = (
        Path("the source")
        if arrays[0] is not None or _is_list(source)
        else as_path(source, "source")
    )
    if arrays[1] is not None:
        return Run(first, Path("the destination"), False, settings, arrays=(arrays[0], arrays[1]))
    # `Path` drops the slash, and a file would take the name that was meant for a folder.
    return Run(
        first, as_path(destination, "destination"), os.fspath(destination).endswith("/"), settings
    )


def _read(source: Any, run: Run, raw: RawOptions, naming: Naming) -> Source:
    if is_sliceable(source):
        return read_object(source, raw)
    if _is_list(source):
        return read_frames([as_path(each, "each source") for each in source], run.source, raw)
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
        settings = as_settings(locals())
        text = None if pattern is None else as_text(pattern, "pattern")
        operation = Permutation(
            as_order(axes), text, as_sizes(sizes), as_dimensions(dims), as_bits(bits, cast)
        )
        raw = as_raw_options(shape, dtype, offset)
        selection = as_selection(operation, tensors, exclude, cast)
    run = _run(source, destination, settings)
    naming: Naming = "one" if dims is None and tensors is None else "relative"
    return run.apply(lambda: _read(source, run, raw, naming), selection.decide)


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
        settings = as_settings(locals())
        if from_ is None:
            origin, result = None, as_layout(to, "to", c0)
        else:
            origin, result = as_layouts(from_, to, c0, ("from_", "to"))
        logical = None if logical_shape is None else as_dims(logical_shape, "logical_shape")
        operation = Conversion(
            result, origin, as_order(axes), as_bits(bits, cast), logical, skip_unaligned
        )
        raw = as_raw_options(shape, dtype, offset)
        selection = as_selection(operation, tensors, exclude, cast)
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
        settings = as_settings(locals())
        run = _run(source, target, settings)
        run.target_is_folder |= run.target.is_dir()
        run.takes_folder = True
        shards = as_count(shards, "shards", MAX_SHARDS)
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

    given = recipe if isinstance(recipe, Mapping) else as_path(recipe, "recipe")
    rules = reading.read_recipe(given, folder / "config.json")
    if reverse:
        return run.apply(read, functools.partial(porting.backward, rules, folder))
    run.ranks = shards
    if reshard and shards:
        return run.apply(read, functools.partial(porting.reshard, rules, shards, folder))
    return run.apply(read, functools.partial(porting.forward, rules, shards, folder))


def _reading_engine(memory: int, temp_dir: PathLike | None, progress: Progress | None) -> Engine:
    folder = Path(tempfile.gettempdir()) if temp_dir is None else as_path(temp_dir, "temp_dir")
    return Engine(as_memory(memory), 0, folder, Report((), ()), as_progress(progress), 0)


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
        paths = as_path(a, "a"), as_path(b, "b")
    first, second = (_ranks.read_everything(path, RawOptions()) for path in paths)
    return compare_sources(first, second, engine)


def info(
    source: PathLike, *, shape: DimsLike | None = None, dtype: Any = None, offset: int = 0
) -> list[FileInfo]:
    """Describe a file, or each shard of a checkpoint. Only headers are read."""
    return _ranks.read_everything(
        as_path(source, "source"), as_raw_options(shape, dtype, offset)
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
        path, raw = as_path(source, "source"), as_raw_options(shape, dtype, offset)
    return Checkpoint(_ranks.read_everything(path, raw), engine)
