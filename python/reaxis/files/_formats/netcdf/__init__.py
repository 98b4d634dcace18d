"""NetCDF, through netCDF4."""
