"""Placing the work of `train.partitioned` on Dask workers."""
