"""A run on Dask DataFrames, as a part of their graph: nothing is calculated until a sheet is computed."""
