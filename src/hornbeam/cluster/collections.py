"""Dask DataFrames and arrays, a partition at a time."""

import warnings
from collections.abc import Callable
from operator import call
from typing import Any

import dask.array
import numpy as np
from dask import delayed, is_dask_collection
from distributed import get_client

from ..support.errors import ExtrapolationWarning, HornbeamError
from .parts import Partitions
from .workers import WorkerPool


def pairs_of(X: Any, y: Any) -> Partitions:
    """Each part is (rows of X, their targets)."""
    try:
        client = get_client()
    except ValueError:
        raise HornbeamError(
            "Fitting to Dask data needs an active client. Start a distributed.Client, or call .compute() first."
        ) from None
    if not is_dask_collection(y) or y.ndim != 1:
        raise HornbeamError(
            "X is a Dask collection, so y must be a Dask series or a one-dimensional Dask array."
        )
    if _is_sized_array(X) and _is_sized_array(y) and len(X) == len(y):
        y = y.rechunk(X.chunks[:1])
    inputs, targets = _blocks(X), _blocks(y)
    if len(inputs) != len(targets):
        raise HornbeamError(f"X has {len(inputs):,} partitions but y has {len(targets):,}. They must match.")
    return Partitions(WorkerPool(client), [delayed(pair) for pair in zip(inputs, targets, strict=True)])


def by_partition(predict: Callable[[Any], np.ndarray], X: Any) -> dask.array.Array:
    """`predict(X)` as a Dask array. Nothing is computed until that is."""
    is_array = isinstance(X, dask.array.Array)
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        example = predict(np.zeros((1, *X.shape[1:]), X.dtype) if is_array else X._meta_nonempty)[:0]
    work = delayed(lambda block: predict(block) if len(block) else example, traverse=False)
    sizes = X.chunks[0] if is_array else [np.nan] * X.npartitions
    pieces = [
        dask.array.from_delayed(delayed(call)(work, block), (size, *example.shape[1:]), meta=example)
        for block, size in zip(_blocks(X), sizes, strict=True)
    ]
    return dask.array.concatenate(pieces)


def _is_sized_array(data: Any) -> bool:
    return isinstance(data, dask.array.Array) and not np.isnan(data.size)


def _blocks(data: Any) -> list[Any]:
    if isinstance(data, dask.array.Array):
        return list((data.rechunk({1: -1}) if data.ndim == 2 else data).to_delayed().ravel())
    return data.to_delayed()
