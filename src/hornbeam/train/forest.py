"""Random forests and extra trees."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..errors import HornbeamError
from ..model.ensemble import EnsembleBuilder
from ..model.fitted import Method, Model
from ..tables.frames import Frame
from ..threads import in_order, stop_flag
from .bagging import Bagging
from .coding import CodedTable, code_table
from .forest_tuning import Pilot
from .grower import Grower, Grown
from .linear import find_trend
from .memory import require_memory
from .options import AUTO, TreeOptions, column_count, total_whole_weight
from .out_of_bag import OutOfBag
from .outcome import Outcome
from .shrinkage import shrink
from .tree import shares

LEVEL_SMOOTHING = 10.0
ROWS_WORTH_A_TASK = 50_000


@dataclass(frozen=True)
class ForestOptions(TreeOptions):
    n_estimators: int = 100
    max_features: Any = AUTO
    bootstrap: bool = True
    max_samples: float | None = None
    out_of_bag: bool = False
    random_cuts: bool = False
    balance_samples: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.bootstrap and (self.out_of_bag or self.max_samples is not None):
            raise HornbeamError("oob_score and max_samples need a bootstrap sample. Set bootstrap=True.")


class Forest(NamedTuple):
    model: Model
    out_of_bag: OutOfBag | None


def fit_forest(
    frame: Frame,
    outcome: Outcome,
    options: ForestOptions,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
) -> Forest:
    return grow_forest(code_table(frame, outcome, threads, categorical), outcome, options, seed, threads)


def grow_forest(
    table: CodedTable,
    outcome: Outcome,
    options: ForestOptions,
    seed: int,
    threads: int,
    only: slice | None = None,
) -> Forest:
    """With `only`, just those of the forest's trees."""
    trend = (
        find_trend(table, outcome, options.monotonic_cst, seed, threads)
        if options.leaves == "linear"
        else None
    )
    original, outcome = outcome, trend.residuals if trend else outcome
    bagging = Bagging(outcome, options.bootstrap, options.max_samples, options.balance_samples)
    whole_weight = bagging.draws if options.bootstrap else total_whole_weight(outcome)
    settings = options.settings(table.schema, outcome, None if options.balance_samples else whole_weight)
    settings = settings._replace(
        exact=False, shuffle=True, random_cuts=options.random_cuts, level_smoothing=LEVEL_SMOOTHING
    )
    columns = table.codes.columns
    if options.max_features == AUTO and outcome.class_count:
        settings = settings._replace(max_features=column_count("sqrt", columns))
    grower = Grower(table, outcome, stop_flag())
    tuned = {}
    shrinkage = 0.0
    if options.is_tuned(len(outcome)):
        candidates = (
            _column_counts(columns, outcome) if options.max_features == AUTO else [settings.max_features]
        )
        choice = Pilot(grower, bagging, options.n_estimators, seed, threads).choose(settings, candidates)
        settings = settings._replace(
            max_features=choice.max_features, min_split=max(choice.min_split, settings.min_split)
        )
        shrinkage = choice.shrinkage
        tuned = {
            "max_features": settings.max_features,
            "min_samples_split": settings.min_split,
            "shrinkage": shrinkage,
        }

    keeps_bags = options.out_of_bag or bool(
        tuned and options.bootstrap and not outcome.class_count and not only
    )

    def grow(tree_seed: int) -> tuple[Grown, np.ndarray | None]:
        grower.seed(tree_seed)
        grower.grow(settings, grower.counts, bagging.draw(grower.scratch.random, grower.counts))
        if options.ccp_alpha:
            grower.prune(options.price(outcome))
        tree, gains = grower.finish()
        in_bag = np.packbits(grower.counts > 0, bitorder="little") if keeps_bags else None
        tree = shrink(tree, outcome.target.outputs, shrinkage) if shrinkage else tree
        return Grown(trend.with_slopes(grower, tree) if trend else tree, shares(gains)), in_bag

    # A tree's seed depends only on its number, so threads cannot change the forest.
    seeds = (
        np.random.default_rng(seed).integers(2**63, size=options.n_estimators)[only or slice(None)].tolist()
    )
    trees, gains = EnsembleBuilder(len(seeds)), np.zeros(columns)
    bags: list[np.ndarray | None] = []
    size = max(min(ROWS_WORTH_A_TASK // len(outcome), len(seeds) // (8 * threads)), 1)
    tasks = [seeds[first : first + size] for first in range(0, len(seeds), size)]
    for grown, in_bag in chain.from_iterable(
        in_order(lambda task: list(map(grow, task)), tasks, threads, "Growing trees", grower.stop)
    ):
        if not bags:
            require_memory(
                len(seeds) * sum(part.nbytes for part in grown.tree),
                f"{len(seeds):,} trees like the first",
                "Grow fewer trees, or ask for more rows in a leaf.",
            )
        trees.add(grown.tree)
        bags.append(in_bag)
        gains += grown.gains
    ensemble = trees.build(np.zeros(outcome.target.outputs), table.level_scores)
    if trend:
        ensemble, gains = trend.add_to(ensemble), trend.shares
    method: Method = "extra_trees" if options.random_cuts else "forest"
    model = Model(method, table.schema, outcome.target, ensemble, shares(gains), tuned=tuned)
    if not keeps_bags:
        return Forest(model, None)
    out_of_bag = OutOfBag(model, table, np.array(bags))
    if not outcome.class_count:
        model = replace(model, residuals=out_of_bag.residuals(original.values * original.unit))
    return Forest(model, out_of_bag if options.out_of_bag else None)


def _column_counts(columns: int, outcome: Outcome) -> list[int]:
    """The values of `max_features` to try, cheapest first."""
    root = column_count("sqrt", columns)
    counts = (root, 2 * root, 3 * root) if outcome.class_count else (columns / 3, 2 * columns / 3, columns)
    return sorted({min(max(round(count), 1), columns) for count in counts})
