"""What the name of a file promises."""

from pathlib import Path

from reaxis.files._errors import OptionError

_DATASETS = dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5", ".nxs"), "hdf5")
_DATASETS |= dict.fromkeys((".nc", ".nc4"), "netcdf") | {".zarr": "zarr"}
_WRITTEN = {".npy": "npy", ".npz": "npz", ".zip": "npz", ".safetensors": "safetensors"}
_WRITTEN |= {".bin": "raw", ".raw": "raw"}
_FOREIGN_WEIGHTS = {
    *(".pt", ".pth", ".pt2", ".ckpt", ".distcp", ".pkl", ".pickle", ".joblib", ".nemo", ".ot"),
    *(".gguf", ".ggml", ".onnx", ".onnx_data", ".ort", ".engine", ".om", ".mindir", ".pdparams"),
    *(".h5", ".hdf5", ".keras", ".pb", ".tflite", ".msgpack", ".mlmodel", ".caffemodel"),
}
_FOREIGN = _FOREIGN_WEIGHTS | {
    *(".hdf", ".nxs", ".nc", ".zarr", ".n5", ".mat", ".fits", ".nii", ".mrc", ".nrrd", ".dcm"),
    *(".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".exr", ".wav", ".flac"),
    *(".mp3", ".mp4", ".csv", ".tsv", ".txt", ".json", ".xlsx", ".parquet", ".arrow", ".feather"),
    *(".gz", ".bz2", ".xz", ".zst", ".lz4", ".tar", ".tgz", ".7z"),
}
# Each asks more of a file than that it is HDF5.
_BUILT_ON_HDF5 = {
    *(".nwb", ".nxs", ".he5", ".mat", ".keras", ".h5ad", ".h5mu", ".loom", ".cool", ".mcool"),
    *(".ims", ".mnc", ".cxi", ".emd", ".hspy", ".fast5", ".cgns", ".snirf", ".sofa"),
}


def _promised(target: Path, advice: str = "") -> str | None:
    suffix = target.suffix.lower()
    if suffix in _FOREIGN or suffix in _BUILT_ON_HDF5:
        raise OptionError(
            f"{target} names a {suffix} file, which reaxis does not write; "
            f"use .npy, .npz, .safetensors, .h5, .nc, .zarr or .bin{advice}"
        )
    return _WRITTEN.get(suffix)


def dataset_named(path: Path) -> str | None:
    """Return hdf5, netcdf or zarr, if a suffix stands for one."""
    return _DATASETS.get(path.suffix.lower())


def check_promises_only_hdf5(path: Path) -> None:
    """Refuse a new file whose name asks for more."""
    if path.suffix.lower() in _BUILT_ON_HDF5:
        _promised(path)


def format_for_file(source: Path, source_format: str, target: Path) -> str:
    """Return the source's format, unless the target's suffix is another and names one."""
    is_alike = target.suffix.lower() == source.suffix.lower()
    if source_format in _WRITTEN.values():
        return source_format if is_alike else _promised(target) or source_format
    if source_format == "pytorch":
        if is_alike and target.suffix.lower() == ".bin":
            raise OptionError(
                f"{target} names a PyTorch file, which reaxis does not write; use .safetensors"
            )
        return _promised(target) or "safetensors"
    if (format := _promised(target)) is None:
        raise OptionError(
            f"{target} does not name a format that reaxis writes; "
            "use .h5, .nc, .zarr, .npy, or .bin for a raw file"
        )
    return format


def format_for_folder(source: Path, target: Path) -> str | None:
    """Return the format of the one file that shards are merged into, or ``None`` for a folder."""
    if target.is_dir() or (target.suffix == source.suffix and target.suffix not in _WRITTEN):
        return None
    return _promised(target, ", or end a folder's name with /")


def is_index(path: Path) -> bool:
    """Return whether a file is named as an index of shards is."""
    return ".index." in path.name and path.suffix == ".json" and not path.name.startswith("._")


def may_hold_weights(path: Path) -> bool:
    """Return whether a file of a checkpoint's folder is named as tensors are."""
    suffix = path.suffix.lower()
    named = suffix in _FOREIGN_WEIGHTS or (suffix in _WRITTEN and suffix != ".zip")
    return (named or suffix.startswith(".data-")) and not path.name.startswith("._")
