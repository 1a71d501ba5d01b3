"""Placing the work of `train` on Dask workers."""
