import h5py
import numpy as np
import pytest

X = np.arange(6 * 10 * 14, dtype="int16").reshape(6, 10, 14)


@pytest.fixture(autouse=True)
def _in_empty_folder(empty_folder):
    """Every test here names its files relative to the current folder."""


@pytest.fixture
def scan():
    with h5py.File("scan.h5", "w") as file:
        options = {"compression": "gzip", "compression_opts": 7, "shuffle": True, "fillvalue": -7}
        data = file.create_dataset(
            "entry/data", data=X, chunks=(1, 5, 14), maxshape=(None, 10, 14), **options
        )
        data.attrs.update(units="mV", gain=np.float32(2.5), origin=[1, 2], tags=["a", "é"])
        data.attrs.update(fixed=np.bytes_("abc"), link=data.ref)
        file["entry/time"] = np.arange(6.0)
        file["entry/time"].make_scale()
        data.dims[0].attach_scale(file["entry/time"])
        data.dims[1].label, data.dims[2].label = "y", "x"
        file["entry/title"] = "a scan"
        file.attrs["by"] = "someone"
