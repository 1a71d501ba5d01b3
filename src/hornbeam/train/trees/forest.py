"""Random forests and extra trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...kernels.depthwise.records import Settings
from ...model.ensemble import Ensemble, EnsembleBuilder, Tree
from ...model.fitted import Method, Model
from ...support.errors import HornbeamError
from ...support.memory import require_memory
from ...support.threads import in_order, stop_flag
from ..binning.coded_table import CodedTable
from ..importances import shares
from ..intervals.bands import NO_LIMITS, limits_of
from ..intervals.spread import CALIBRATION_ROWS, with_intervals
from ..linear.trend import find_trend
from ..options import AUTO, TreeOptions, column_count
from ..outcome import Outcome
from ..rows import Bagging, sample_rows
from ..tuning.constants import FOREST_DOUBT, LEAF_SHARE_OF_CUTOFF, LEVEL_SMOOTHING
from ..tuning.forest_pilot import Pilot
from .grower import Grower
from .out_of_bag import Fitted, OutOfBag
from .shrinkage import never_certain, shrink

ROWS_WORTH_A_TASK = 50_000
TASKS_PER_THREAD = 8
TRIAL_TREES = 30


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


class Bagged(NamedTuple):
    tree: Tree
    gains: np.ndarray
    in_bag: np.ndarray | None  # one bit for each row


def grow_forest(
    table: CodedTable,
    outcome: Outcome,
    options: ForestOptions,
    seed: int,
    threads: int,
    only: slice | None = None,
) -> Fitted:
    """With `only`, just those of the forest's trees."""
    trend = find_trend(table, outcome, options, seed, threads)
    fitted = trend.residuals if trend else outcome
    is_tuned = options.is_tuned(len(outcome))
    bagging = Bagging(fitted, options.bootstrap, options.max_samples, options.balance_samples, is_tuned)
    settings = _settings(options, table, bagging)
    grower = Grower(table, fitted, stop_flag())
    tuned: dict[str, Any] = {}
    if is_tuned:
        pilot = Pilot(grower, bagging, options.n_estimators, seed, threads)
        settings, tuned = _tune(pilot, settings, options)
    shrinkage = tuned.get("shrinkage")
    gives_intervals = bool(tuned) and options.bootstrap and not outcome.class_count and not only
    keeps_bags = options.out_of_bag or gives_intervals

    def grow(tree_seed: int, trial: bool = False) -> Bagged:
        grower.seed(tree_seed)
        grower.grow(settings, grower.counts, bagging.draw(grower.scratch.random, grower.counts, trial))
        if options.ccp_alpha:
            grower.prune(options.price(fitted))
        tree, gains = grower.finish()
        if shrinkage:
            tree = shrink(tree, outcome.target.outputs, shrinkage)
        if trend:
            tree = trend.with_slopes(grower, tree)
        in_bag = np.packbits(grower.counts > 0, bitorder="little") if keeps_bags else None
        return Bagged(tree, shares(gains), in_bag)

    def forest_of(grow: Callable[[int], Bagged], seeds: np.ndarray) -> OutOfBag:
        ensemble, gains, bags = _grow_all(grow, seeds.tolist(), grower, threads)
        method: Method = "extra_trees" if options.random_cuts else "forest"
        model = Model(
            method, table.schema, outcome.target, ensemble, shares(table.schema.by_column(gains)), tuned=tuned
        )
        model = never_certain(model, outcome, FOREST_DOUBT) if tuned else model
        return OutOfBag(trend.add_to(model) if trend else model, table, np.array(bags if keeps_bags else []))

    # A tree's seed depends only on its number, so threads cannot change the forest.
    seeds = np.random.default_rng(seed).integers(2**63, size=options.n_estimators)
    forest = forest_of(grow, seeds[only or slice(None)])
    model = forest.model
    if keeps_bags and not outcome.class_count:
        # In time, a row's neighbours in the bag would flatter its error, so some trees go without the latest rows.
        trial = (
            forest if bagging.latest is None else forest_of(partial(grow, trial=True), seeds[:TRIAL_TREES])
        )
        model = _with_intervals(model, trial, outcome, bagging.latest)
    return Fitted(model, forest if options.out_of_bag else None)


def _with_intervals(model: Model, bags: OutOfBag, outcome: Outcome, among: np.ndarray | None) -> Model:
    rows = np.arange(len(outcome)) if among is None else among
    rows = rows[sample_rows(len(rows), CALIBRATION_ROWS)]
    block, predicted = bags.predict(rows)
    actual = outcome.actual
    limits = NO_LIMITS if model.slopes else limits_of(actual, actual.min(), actual.max())
    return with_intervals(model, block, outcome.take(rows), predicted, limits)


def _settings(options: ForestOptions, table: CodedTable, bagging: Bagging) -> Settings:
    outcome = bagging.outcome
    settings = options.settings(table.schema, outcome, bagging.whole_weight)
    if options.max_features == AUTO and outcome.class_count:
        settings = settings._replace(max_features=column_count("sqrt", table.codes.columns))
    return settings._replace(
        exact=False, shuffle=True, random_cuts=options.random_cuts, level_smoothing=LEVEL_SMOOTHING
    )


def _tune(pilot: Pilot, settings: Settings, options: ForestOptions) -> tuple[Settings, dict[str, Any]]:
    """The settings that the pilot prefers, and its choices under their public names."""
    candidates = pilot.column_counts() if options.max_features == AUTO else [settings.max_features]
    choice = pilot.choose(settings, candidates)
    min_split = max(choice.min_split, settings.min_split)
    tuned = {
        "max_features": choice.max_features,
        "min_samples_split": min_split,
        "shrinkage": choice.shrinkage,
    }
    # A random cut does not seek out lucky rows, and one that is refused wastes its column.
    min_leaf = 1 if settings.random_cuts else max(int(choice.min_split * LEAF_SHARE_OF_CUTOFF), 1)
    return settings._replace(max_features=choice.max_features, min_split=min_split, min_leaf=min_leaf), tuned


def _grow_all(
    grow: Callable[[int], Bagged], seeds: list[int], grower: Grower, threads: int
) -> tuple[Ensemble, np.ndarray, list[np.ndarray | None]]:
    """A tree for each seed, their summed gains, and the rows that each one saw."""
    table, outcome = grower.table, grower.outcome
    size = max(min(ROWS_WORTH_A_TASK // len(outcome), len(seeds) // (TASKS_PER_THREAD * threads)), 1)
    tasks = [seeds[first : first + size] for first in range(0, len(seeds), size)]

    def grow_task(task: list[int]) -> list[Bagged]:
        return [grow(seed) for seed in task]

    trees = EnsembleBuilder(len(seeds))
    gains = np.zeros(table.codes.columns)
    bags: list[np.ndarray | None] = []
    for grown in chain.from_iterable(in_order(grow_task, tasks, threads, "Growing trees", grower.stop)):
        if not bags:
            require_memory(
                len(seeds) * sum(part.nbytes for part in grown.tree),
                f"{len(seeds):,} trees like the first",
                "Grow fewer trees, or ask for more rows in a leaf.",
            )
        trees.add(grown.tree)
        bags.append(grown.in_bag)
        gains += grown.gains
    return trees.build(np.zeros(outcome.target.outputs)), gains, bags
