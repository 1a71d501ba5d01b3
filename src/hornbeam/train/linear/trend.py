"""Linear leaves: one trend for the whole table, and trees on what it leaves, whose leaves correct its slopes.

Taking the trend out first lets the trees stay small where it explains the target, so noise cannot bend it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...kernels.depthwise.slopes import MOMENTS, SLOPES, fit_slopes
from ...kernels.runtime.vectors import LANES
from ...model.ensemble import Tree
from ...model.fitted import Model
from ...model.outputs import Slopes, offsets_from
from ...support.algebra import serial_algebra
from ...support.errors import HornbeamError
from ..binning.coded_table import CodedTable
from ..boosting.options import BoostingOptions
from ..importances import shares
from ..options import TreeOptions, constrained_columns
from ..outcome import Outcome
from ..trees.grower import Grower
from .least_squares import finite_means, regress, spreads_of
from .trend_choice import TrendChoice, choose_trend


@dataclass(frozen=True)
class Trend:
    columns: list[int]  # the first few may also have slopes of their own in each leaf
    centres: np.ndarray
    spreads: np.ndarray
    base: np.ndarray  # the intercept, then each column's slope, in the user's units
    residuals: Outcome
    points: np.ndarray  # for each row: the first columns in standard units, then the residual
    shares: np.ndarray  # each of the table's columns' importance, by the trial forest
    trial_loss: float  # of a small forest on held-out rows, in the user's units

    def take(self, rows: np.ndarray) -> "Trend":
        points = self.points.reshape(-1, LANES)[rows]
        return replace(self, residuals=self.residuals.take(rows), points=points.reshape(-1))

    def with_slopes(self, grower: Grower, tree: Tree) -> Tree:
        """Give the leaves of the grower's last tree their slopes."""
        size, local = grower.size, min(len(self.columns), SLOPES)
        slopes = np.empty((size, SLOPES))
        centres = np.empty((size, SLOPES))
        moments = np.empty(size * MOMENTS * LANES)
        bounds = np.empty((size, SLOPES, 2))
        axes, cuts = self._splits_of(tree)
        fit_slopes(
            grower.grown[:size], grower.sample, self.points, axes, cuts, moments, bounds, slopes, centres
        )
        leaves = np.flatnonzero(tree.stats["entries"])
        slopes = slopes.take(leaves, axis=0) * self.residuals.unit
        values = np.empty((len(leaves), 1 + local))
        values[:, 0] = tree.values - np.einsum("ij,ij->i", slopes, centres.take(leaves, axis=0))
        values[:, 1:] = slopes[:, :local] / self.spreads[:local]
        kept = values != 0
        kept[:, 0] = True
        places = np.flatnonzero(kept)
        tree.stats["entries"][leaves] = np.bincount(places // (1 + local))
        return tree._replace(outputs=(places % (1 + local)).astype(np.uint16), values=values.take(places))

    def _splits_of(self, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
        """For each node: which slope column it splits, or -1, and its threshold in standard units."""
        axes, cuts = np.full(len(tree.nodes), -1), np.zeros(len(tree.nodes))
        thresholds, is_split = tree.nodes["cut"].view(np.float64), ~tree.is_leaf
        for axis, place in enumerate(self.columns[:SLOPES]):
            own = np.flatnonzero(is_split & (tree.nodes["feature"] == place))
            axes[own] = axis
            with np.errstate(over="ignore"):  # a split of the missing from the rest has the largest threshold
                cuts[own] = (thresholds[own] - self.centres[axis]) / self.spreads[axis]
        return axes, cuts

    def add_to(self, model: Model) -> Model:
        """`model` holds the trees that were grown on the residuals."""
        base = self.base + np.append(model.ensemble.base[0], np.zeros(len(self.columns)))
        slopes = Slopes(tuple(self.columns), tuple(self.centres.tolist()))
        return replace(
            model, ensemble=replace(model.ensemble, base=base), slopes=slopes, importances=self.shares
        )


def find_trend(
    table: CodedTable, outcome: Outcome, options: TreeOptions | BoostingOptions, seed: int, threads: int
) -> Trend | None:
    """None if the leaves are constant, or no column can have a slope."""
    if options.leaves != "linear":
        return None
    if outcome.class_count:
        raise HornbeamError("Linear leaves need a numeric target.")
    if constrained_columns(options.monotonic_cst, table.schema.names):
        raise HornbeamError(
            "Linear leaves cannot keep a monotone constraint. Remove it, or use constant leaves."
        )
    with serial_algebra:
        choice = choose_trend(table, outcome, options.time_columns, seed, threads)
        return _fit_trend(table, outcome, choice) if choice else None


def _fit_trend(table: CodedTable, outcome: Outcome, choice: TrendChoice) -> Trend:
    columns = list(dict.fromkeys(choice.candidates[:SLOPES] + choice.trending))
    values = np.column_stack([table.values(place) for place in columns])
    centres = finite_means(values)
    offsets = offsets_from(centres, values)

    trending = [columns.index(place) for place in choice.trending]
    latest = slice(None) if choice.bend is None else values[:, trending[0]] > choice.bend
    base = np.zeros(1 + len(columns))
    terms = [0, *(1 + place for place in trending)]
    base[terms] = regress(offsets[latest][:, trending], outcome.take(latest))
    rest = outcome.values - base[0] - offsets @ base[1:]
    exceeds_rounding = np.abs(rest).max() > 1e-12
    residuals = outcome.with_values(rest * exceeds_rounding * outcome.unit)

    spreads = spreads_of(offsets)
    points = np.zeros((len(outcome), LANES))
    points[:, : min(len(columns), SLOPES)] = (offsets / spreads)[:, :SLOPES]
    points[:, SLOPES] = residuals.values
    return Trend(
        columns=columns,
        centres=centres,
        spreads=spreads,
        base=base * outcome.unit,
        residuals=residuals,
        points=points.reshape(-1),
        shares=shares(choice.gains),
        trial_loss=choice.loss * outcome.unit * outcome.unit,
    )
