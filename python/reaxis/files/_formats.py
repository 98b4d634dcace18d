"""What the name of a file promises."""

from pathlib import Path

from reaxis.files._chunked.address import target_address
from reaxis.files._errors import OptionError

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


def _promised(target: Path, advice: str) -> str | None:
    suffix = target.suffix.lower()
    if target_address(target) is not None:
        raise OptionError(f"{target} names HDF5 or Zarr, which only permute writes, from one array")
    if suffix in _FOREIGN:
        raise OptionError(
            f"{target} names a {suffix} file, which reaxis does not write; "
            f"use .npy, .npz, .safetensors or .bin{advice}"
        )
    return _WRITTEN.get(suffix)


def format_for_file(source: Path, source_format: str, target: Path) -> str:
    """Return the source's format, unless the target's suffix is another and names one."""
    is_alike = target.suffix.lower() == source.suffix.lower()
    if source_format == "pytorch":
        if is_alike and target.suffix.lower() == ".bin":
            raise OptionError(
                f"{target} names a PyTorch file, which reaxis does not write; use .safetensors"
            )
        return _promised(target, "") or "safetensors"
    if source_format in ("hdf5", "zarr"):
        return _promised(target, "") or "safetensors"
    if is_alike:
        return source_format
    return _promised(target, "") or source_format


def format_for_array(target: Path) -> str:
    """Return the format that a sliced array is written in, if the name is not HDF5's or Zarr's."""
    if (format := _WRITTEN.get(target.suffix.lower())) is None:
        raise OptionError(
            f"{target} does not name a format that reaxis writes; "
            "use .h5, .zarr, .npy, or .bin for a raw file"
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
