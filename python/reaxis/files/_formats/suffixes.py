"""What the name of a file promises."""

from pathlib import Path

from reaxis.files._errors import OptionError
from reaxis.files._formats.address import Address, format_at, format_named, target_address
from reaxis.files._tensors.stored import StoredFile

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


def _promised(target: Path, advice: str) -> str | None:
    suffix = target.suffix.lower()
    if suffix in _FOREIGN or suffix in _BUILT_ON_HDF5:
        raise OptionError(
            f"{target} names a {suffix} file, which reaxis does not write; "
            f"use .npy, .npz, .safetensors, .h5, .nc, .zarr or .bin{advice}"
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
    if source_format not in _WRITTEN.values():
        if (format := _promised(target, "")) is None:
            raise OptionError(
                f"{target} does not name a format that reaxis writes; "
                "use .h5, .nc, .zarr, .npy, or .bin for a raw file"
            )
        return format
    if is_alike:
        return source_format
    return _promised(target, "") or source_format


def dataset_for(source: StoredFile, target: Path, *, by_name_only: bool) -> Address | None:
    """Return what a target names, if it is HDF5, NetCDF or Zarr by its name or by its source."""
    address, suffix = target_address(target), target.suffix.lower()
    is_alike = suffix in ("", source.path.suffix.lower()) and not by_name_only
    if address is None and is_alike and source.format in ("hdf5", "netcdf", "zarr"):
        is_netcdf = source.format != "zarr" and format_at(target) == "netcdf"
        address = Address("netcdf" if is_netcdf else source.format, target)
    found = None if address is None else format_at(address.path)
    if address is not None and found == "hdf5" and format_named(address.path) == "netcdf":
        if source.place != address.path.resolve():
            raise FileExistsError(f"{address.path} exists, and is HDF5 but not NetCDF")
        address = address._replace(format=found)
    if address is None or found is not None:
        return address
    if address.inner and address.path.is_file() and address.path.stat().st_size:
        raise FileExistsError(f"{address.path} exists, and is not HDF5 or NetCDF")
    if address.path.suffix.lower() in _BUILT_ON_HDF5:
        _promised(address.path, "")
    return address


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
