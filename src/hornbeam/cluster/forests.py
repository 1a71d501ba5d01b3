"""Spreading a forest's trees over workers."""

from dataclasses import replace
from itertools import pairwise
from numbers import Integral

import numpy as np
from distributed import Future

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


def spread_forest(
    pool: WorkerPool, coder: PartCoder, parts: list[Future], options: ForestOptions, seed: int
) -> Model:
    if options.out_of_bag:
        raise HornbeamError(
            "A forest on a cluster has no out-of-bag score. Hold rows out and score on those."
        )
    workers = list(pool.threads)[: options.n_estimators]
    rows, count = coder.rows.training_rows, len(workers)
    limits = pool.tell(workers, lambda dask_worker: dask_worker.memory_manager.memory_limit or np.inf)
    shares = [parts] * count
    if rows * len(coder.book.features) * BYTES_FOR_A_CELL > USABLE_MEMORY * min(limits):
        notify(
            f"The table does not fit one worker, so each of {count} grows trees on a shuffled share of it."
        )
        shares = [_submit_share(pool, parts, seed, share, count) for share in range(count)]
        if options.max_samples is not None:
            asked = options.max_samples * (1 if isinstance(options.max_samples, Integral) else rows)
            options = replace(options, max_samples=min(asked * count / rows, 1.0))
    ends = [options.n_estimators * each // count for each in range(count + 1)]
    futures = [
        pool.submit(worker, _grow, coder, share, options, seed, pool.threads[worker], slice(*run))
        for worker, share, run in zip(workers, shares, pairwise(ends), strict=True)
    ]
    return _joined(pool.results(futures))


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
    rows = np.flatnonzero(scattered_folds(np.arange(len(part.values)) + seed, shares) == share)
    return part.take(rows)


def _grow(
    coder: PartCoder, parts: list[Coded], options: ForestOptions, seed: int, threads: int, run: slice
) -> Model:
    table, outcome = coder.assemble(parts, sum(len(part.values) for part in parts), threads)
    return grow_forest(table, outcome, options, seed, threads, run).model
