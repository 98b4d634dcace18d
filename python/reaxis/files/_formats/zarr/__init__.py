"""Zarr 2 and 3 in folders, through zarr and tensorstore."""
