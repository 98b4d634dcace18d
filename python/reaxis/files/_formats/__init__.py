"""Arrays that another library reads and writes: HDF5, NetCDF, Zarr, TIFF, or any that is sliced.

See docs/datasets.md.
"""
