"""Arrays that another library reads and writes: HDF5, Zarr, or any that can be sliced.

See docs/chunked.md.
"""
