"""A single tree."""

from typing import Any

from ...model.fitted import Model
from ...support.threads import in_order, stop_flag
from ..binning.coded_table import CodedTable
from ..importances import shares
from ..linear.trend import Trend, find_trend
from ..options import TreeOptions
from ..outcome import Outcome
from ..tuning.tree_size import choose_size
from .branches import grow_whole
from .grower import Grower, Grown
from .shrinkage import never_certain


def grow_single_tree(
    table: CodedTable, outcome: Outcome, options: TreeOptions, seed: int, threads: int
) -> Model:
    trend = find_trend(table, outcome, options, seed, threads)
    return grow_on_trend(table, trend.residuals if trend else outcome, trend, options, seed, threads)


def grow_on_trend(
    table: CodedTable, outcome: Outcome, trend: Trend | None, options: TreeOptions, seed: int, threads: int
) -> Model:
    settings = options.settings(table.schema, outcome, outcome.whole_weight)
    grower = Grower(table, outcome, stop_flag())
    price = options.price(outcome)
    tuned: dict[str, Any] = {}
    if options.is_tuned(len(outcome)):
        settings, price = choose_size(grower, settings, price, seed, threads)
        tuned = {"min_samples_leaf": settings.min_leaf, "ccp_alpha": price * outcome.unit * outcome.unit}

    def grow(_: None) -> Grown:
        grow_whole(grower, settings, seed, threads)
        if price:
            grower.prune(price)
        tree, gains = grower.finish(outcome.weight_unit)
        return Grown(trend.with_slopes(grower, tree) if trend else tree, gains)

    # On a thread of its own, so that this one can take Ctrl-C.
    ((tree, gains),) = in_order(grow, [None], 1, stop=grower.stop)
    ensemble, leaves = tree.alone(outcome.target.outputs), (len(tree.nodes) + 1) // 2
    importances = shares(table.schema.by_column(gains))
    model = Model("tree", table.schema, outcome.target, ensemble, importances, tuned=tuned)
    if tuned:  # as if the average leaf held one more row, of no known class
        model = never_certain(model, outcome, leaves / (len(outcome) + leaves))
    return trend.add_to(model) if trend else model
