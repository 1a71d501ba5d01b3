"""Spreading a forest's trees over workers."""

import math
import threading
from dataclasses import replace
from itertools import cycle
from numbers import Integral

import numpy as np
from distributed import Future, get_worker

from ..model.ensemble import concatenate
from ..model.fitted import Model
from ..support.errors import HornbeamError
from ..support.progress import notify
from ..train.binning.parts import Coded, PartCoder
from ..train.rows import scattered_folds
from ..train.trees.forest import ForestOptions, grow_forest
from .workers import WorkerPool

BYTES_FOR_A_CELL = 6  # a code as it arrives, and then by column and by row
USABLE_MEMORY = 0.4  # of a worker's limit; the rest is for the trees and for Dask
_GROWING = threading.Lock()
"""A run of trees takes all of a worker's threads and much of its memory, so runs take turns."""


def spread_forest(
    pool: WorkerPool, coder: PartCoder, parts: list[Future], options: ForestOptions, seed: int
) -> Model:
    if options.out_of_bag:
        raise HornbeamError(
            "A forest on a cluster has no out-of-bag score. Hold rows out and score on those."
        )
    workers, rows, trees = pool.workers(), coder.rows.training_rows, options.n_estimators
    count = min(_share_count(pool, rows * len(coder.book.features)), trees)
    shares = [parts]
    if count > 1:
        notify(f"The table does not fit one worker, so the trees are grown on {count} shuffled shares of it.")
        shares = [_submit_share(pool, parts, seed, share, count) for share in range(count)]
        if options.max_samples is not None:
            asked = options.max_samples * (1 if isinstance(options.max_samples, Integral) else rows)
            options = replace(options, max_samples=min(asked * count / rows, 1.0))
    # A tree's share depends on its number alone, so the forest is the same on any number of workers.
    runs_of_a_share = -(-len(workers) // count)
    runs = count * runs_of_a_share
    futures = [
        pool.submit(worker, _grow, coder, shares[run // runs_of_a_share], options, seed, slice(first, last))
        for run, worker in zip(range(runs), cycle(workers))
        if (first := trees * run // runs) < (last := trees * (run + 1) // runs)
    ]
    return _joined(pool.results(futures))


def _share_count(pool: WorkerPool, cells: int) -> int:
    while not (limits := pool.ask(lambda dask_worker: dask_worker.memory_manager.memory_limit or np.inf)):
        pool.workers()
    return max(math.ceil(cells * BYTES_FOR_A_CELL / (USABLE_MEMORY * min(limits))), 1)


def _joined(models: list[Model]) -> Model:
    ensembles = [model.ensemble for model in models]
    sizes = [len(ensemble) for ensemble in ensembles]
    importances = np.average([model.importances for model in models], axis=0, weights=sizes)
    return replace(models[0], ensemble=concatenate(ensembles), importances=importances)


def _submit_share(pool: WorkerPool, parts: list[Future], seed: int, share: int, shares: int) -> list[Future]:
    return [
        pool.client.submit(_share, part, seed + number * 2**32, share, shares, pure=False)
        for number, part in enumerate(parts)
    ]


def _share(part: Coded, seed: int, share: int, shares: int) -> Coded:
    return part.take(np.flatnonzero(scattered_folds(np.arange(part.rows) + seed, shares) == share))


def _grow(coder: PartCoder, parts: list[Coded], options: ForestOptions, seed: int, run: slice) -> Model:
    threads = get_worker().state.nthreads
    with _GROWING:
        table, outcome = coder.assemble(parts, sum(part.rows for part in parts), threads)
        return grow_forest(table, outcome, options, seed, threads, run).model
