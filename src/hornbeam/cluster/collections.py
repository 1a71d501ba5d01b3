"""Dask DataFrames and arrays, a partition at a time."""

import warnings
from collections.abc import Callable
from operator import call
from typing import Any

import dask.array
import numpy as np
from dask import delayed, is_dask_collection
from dask.base import tokenize
from dask.utils import key_split
from distributed import get_client

from ..support.errors import HornbeamError
from .parts import Partitions
from .workers import WorkerPool


def partitions_of(X: Any, columns: dict[str, Any]) -> Partitions:
    """Each part is (rows of X, their cells of the `columns` by name), from one computation that is done once."""
    try:
        client = get_client()
    except ValueError:
        raise HornbeamError(
            "Fitting to Dask data needs an active client. Start a distributed.Client, or call .compute() first."
        ) from None
    pool, inputs = WorkerPool(client), _blocks(X)
    others = [_blocks_beside(pool, X, len(inputs), name, column) for name, column in columns.items()]
    tasks = [delayed(_aligned)(list(columns), *blocks) for blocks in zip(inputs, *others, strict=True)]
    return Partitions.computed_once(pool, tasks)


def _blocks_beside(pool: WorkerPool, X: Any, count: int, name: str, column: Any) -> list[Any]:
    if not is_dask_collection(column) or column.ndim != 1:
        raise HornbeamError(
            f"X is a Dask collection, so {name} must be a Dask series or a one-dimensional Dask array."
        )
    if _is_sized_array(X) and _is_sized_array(column) and len(X) == len(column):
        column = column.rechunk(X.chunks[:1])
    if len(blocks := _blocks(column)) != count:
        raise HornbeamError(
            f"X has {count:,} partitions but {name} has {len(blocks):,}. "
            "Take both from one Dask DataFrame, without .values or to_dask_array()."
        )
    sources = _sources(X), _sources(column)
    if sources[1] <= sources[0] and bool(sources[1]) == bool(sources[0]):
        return blocks
    # Rows of two computations match only if each has a fixed order. After a barrier, it is that of their arrival.
    if any("barrier" in key_split(key) for key in sources[0] ^ sources[1]):
        raise _computed_apart(name)
    digests = pool.results(pool.client.compute([delayed(tokenize)(block) for block in blocks]))
    return [delayed(_as_before)(name, *pair) for pair in zip(blocks, digests, strict=True)]


def _sources(data: Any) -> set[Any]:
    """The tasks that an array starts from. One that is made from a DataFrame has its own copy of all the frame's."""
    if not isinstance(data, dask.array.Array):
        return set()
    graph = data.__dask_graph__()
    return {key for name, layer in graph.layers.items() if not graph.dependencies[name] for key in layer}


def _as_before(name: str, block: Any, digest: str) -> Any:
    if tokenize(block) != digest:
        raise _computed_apart(name)
    return block


def _computed_apart(name: str) -> HornbeamError:
    return HornbeamError(
        f"X and {name} each repeat a shuffle or a random sample, so their rows would not match. "
        "Pass the Dask DataFrame and its column without .values or to_dask_array(), or persist it before those."
    )


def _aligned(names: list[str], rows: Any, *columns: Any) -> tuple[Any, dict[str, Any]]:
    """Collections that were persisted apart may each have had a shuffle of their own."""
    for name, column in zip(names, columns, strict=True):
        if (
            hasattr(rows, "iloc")
            and hasattr(column, "iloc")
            and not rows.index.equals(column.index)
            and rows.index.sort_values().equals(column.index.sort_values())
        ):
            raise HornbeamError(
                f"X and {name} hold their rows in different orders. Take both from one Dask DataFrame, "
                "after any shuffle or persist."
            )
    return rows, dict(zip(names, columns, strict=True))


def by_partition(predict: Callable[[Any], np.ndarray], X: Any) -> dask.array.Array:
    """`predict(X)` as a Dask array. Nothing is computed until that is."""
    is_array = isinstance(X, dask.array.Array)
    # Any model takes a row of gaps, whereas the cells that Dask makes up need not be of the right kind.
    gaps = np.full((1, *X.shape[1:]), np.nan)
    with warnings.catch_warnings(action="ignore"):
        example = predict(gaps if is_array else type(X._meta)(gaps, columns=X.columns))[:0]
    work = delayed(lambda block: predict(block) if len(block) else example, traverse=False)
    blocks = _blocks(X)
    pieces = [
        dask.array.from_delayed(delayed(call)(work, block), (size, *example.shape[1:]), meta=example)
        for block, size in zip(blocks, X.chunks[0] if is_array else [np.nan] * len(blocks), strict=True)
    ]
    return dask.array.concatenate(pieces)


def _is_sized_array(data: Any) -> bool:
    return isinstance(data, dask.array.Array) and not np.isnan(data.size)


def _blocks(data: Any) -> list[Any]:
    """Not optimised: that would give each collection its own partitions, and its own run of any shuffle."""
    if not isinstance(data, dask.array.Array):
        return data.to_delayed(optimize_graph=False)
    whole_rows = data.rechunk({1: -1}) if data.ndim == 2 else data
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())
