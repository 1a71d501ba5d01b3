"""Linear leaves: one trend for the whole table, and trees on what it leaves, whose leaves correct its slopes.

Taking the trend out first lets the trees stay small where it explains the target, so noise cannot bend it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import HornbeamError
from ..kernels.slopes import MOMENTS, SLOPES, fit_slopes
from ..kernels.vectors import LANES
from ..model.ensemble import Ensemble, Tree
from ..model.name_hints import is_named_as_time
from ..model.schema import Target
from ..scoring.predict import along_slopes, walk_block
from ..threads import in_order, stop_flag
from .coding import CodedTable
from .grower import Grower
from .options import TreeOptions
from .outcome import Outcome, outcome_of

TRIAL_ROWS = 4000
TRIAL_TREES = 6
MOST_TREND_COLUMNS = 24
MOST_CANDIDATES = 200
CHANCE = 8.0
HARMLESS = 1.005
NEARLY_ALL = 1.15
DOMINANT = 0.3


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

    def with_slopes(self, grower: Grower, tree: Tree) -> Tree:
        """Give the leaves of the grower's last tree their slopes."""
        size, local = grower.size, min(len(self.columns), SLOPES)
        slopes = np.empty((size, SLOPES))
        centres = np.empty((size, SLOPES))
        fit_slopes(
            grower.grown[:size], grower.sample, self.points, np.empty(size * MOMENTS * LANES), slopes, centres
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

    def add_to(self, ensemble: Ensemble) -> Ensemble:
        base = self.base + np.append(ensemble.base[0], np.zeros(len(self.columns)))
        return replace(
            ensemble, base=base, slope_columns=tuple(self.columns), centres=tuple(self.centres.tolist())
        )


def _offsets(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values - centres, posinf=0.0, neginf=0.0)


def find_trend(
    table: CodedTable, outcome: Outcome, monotonic_cst: Any, seed: int, threads: int
) -> Trend | None:
    """None if no column can have a slope."""
    if outcome.class_count:
        raise HornbeamError("Linear leaves need a numeric target.")
    if monotonic_cst is not None and any(
        monotonic_cst.values() if isinstance(monotonic_cst, dict) else np.ravel(monotonic_cst)
    ):
        raise HornbeamError(
            'Linear leaves cannot keep a monotone constraint. Use leaves="constant", or remove monotonic_cst.'
        )
    counts = np.diff(table.codes.first_value) - 1
    candidates = [
        place
        for place, column in enumerate(table.schema.columns)
        if column.kind != "category"
        and counts[place] > 2
        and 1e-100 < (column.high or 0) - (column.low or 0) < 1e100
    ]
    if not candidates:
        return None
    rows = np.sort(np.random.default_rng(seed).permutation(len(outcome))[:TRIAL_ROWS])
    trial = _Trial(table.take(rows), outcome.take(rows), threads)
    plain_loss, gains = trial.loss(trial.outcome.values)
    candidates = sorted(candidates, key=lambda place: -gains[place])[:MOST_CANDIDATES]
    sampled = trial.block[:, candidates]
    ranked = _select(_offsets(sampled, _centres(sampled)), trial.outcome)

    # A trend that the trees must then undo does harm. Where a plane, or two, is all there is, it is taken whole.
    # Elsewhere only time or a column that dominates is, and only if the trial does not suffer.
    chosen, loss, bend = [], plain_loss, None
    offsets = _offsets(sampled, _centres(sampled))
    spread = trial.outcome.values.var()
    clocks = [place for place in ranked if _is_clock(table, candidates[place])]
    for places in dict.fromkeys(filter(None, map(tuple, (ranked, clocks[:1], ranked[:1])))):
        own = offsets[:, list(places)]
        line = _regress(own, trial.outcome)
        rest = trial.outcome.values - line[0] - own @ line[1:]
        if (
            len(places) == 1
            and places[0] not in clocks
            and len(ranked) > 1
            and rest.var() > DOMINANT * spread
        ):
            continue
        trended = trial.loss(rest)[0]
        bend = _last_bend(own, sampled[:, places[0]], rest, trended)
        if (
            bend is not None
            or rest.var() <= min(trended, plain_loss) + 1e-20
            or (len(places) == 1 and min(trended, rest.var() / NEARLY_ALL**2) <= plain_loss * HARMLESS)
        ):
            chosen = [candidates[place] for place in places]
            loss = min(trended, plain_loss)
            break

    columns = list(dict.fromkeys(candidates[:SLOPES] + chosen))
    values = np.column_stack([table.values(place) for place in columns])
    centres = _centres(values)
    offsets = _offsets(values, centres)
    base = np.zeros(1 + len(columns))
    trending = [columns.index(place) for place in chosen]
    latest: Any = slice(None) if bend is None else values[:, trending[0]] > bend
    base[[0, *(1 + place for place in trending)]] = _regress(
        offsets[latest][:, trending], outcome.take(latest)
    )
    residuals = outcome.values - base[0] - offsets @ base[1:]
    residuals = outcome_of(
        Target(outcome.target.name), residuals * (np.abs(residuals).max() > 1e-12) * outcome.unit
    )
    spreads = np.maximum(offsets.std(axis=0), 1e-300)
    points = np.zeros((len(outcome), LANES))
    points[:, : min(len(columns), SLOPES)] = (offsets / spreads)[:, :SLOPES]
    points[:, SLOPES] = residuals.values
    residuals = replace(outcome, values=residuals.values, unit=residuals.unit)
    return Trend(
        columns,
        centres,
        spreads,
        base * outcome.unit,
        residuals,
        points.reshape(-1),
        gains / (gains.sum() or 1.0),
        loss * outcome.unit * outcome.unit,
    )


def _is_clock(table: CodedTable, place: int) -> bool:
    column = table.schema.columns[place]
    distinct = np.diff(table.codes.first_value)[place] - 1
    counts_on = bool(column.step) and distinct > max(
        60, 0.9 * min((column.high or 0) - (column.low or 0), 65_000)
    )
    return column.kind == "date" or is_named_as_time(column.name) or counts_on


def _last_bend(offsets: np.ndarray, along: np.ndarray, rest: np.ndarray, forest_loss: float) -> float | None:
    """Where the first column's slope changes, if two straight pieces are nearly all there is.

    The trend is then fitted beyond the bend, so that predictions continue the last slope.
    """
    order = np.argsort(along)[: np.count_nonzero(np.isfinite(along))]
    rows = len(order)
    least = max(len(order) // 10, 2 * offsets.shape[1] + 10)
    if rows < 2 * least + 2 or not np.isfinite(along[order]).all():
        return None
    x, y = offsets[order, 0] / offsets[:, 0].std(), rest[order]
    running = np.cumsum([np.ones(rows), x, y, x * x, x * y], axis=1)
    explained = np.zeros(rows - 2 * least + 1)
    for n, sx, sy, sxx, sxy in (
        running[:, least - 1 : -least],
        running[:, -1:] - running[:, least - 1 : -least],
    ):
        explained += sy**2 / n + (sxy - sx * sy / n) ** 2 / np.maximum(sxx - sx**2 / n, 1e-6 * n)
    explained *= np.diff(x)[least - 1 : rows - least] > 0
    left_over = (y @ y - explained.max()) / rows
    is_clear = explained.max() > max(
        28 * left_over, 1e-18
    ) and left_over <= NEARLY_ALL * forest_loss + 1e-12 * (y @ y)
    place = order[least - 1 + explained.argmax()]
    return float(along[place]) if is_clear and len(np.unique(along[along > along[place]])) > 3 else None


def _centres(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)


def _regress(offsets: np.ndarray, outcome: Outcome) -> np.ndarray:
    """The intercept and slopes, by least squares."""
    scales = np.append(1, np.maximum(offsets.std(axis=0), 1e-300))
    design = np.column_stack([np.ones(len(offsets)), offsets]) / scales
    weighted = design if outcome.weights is None else design * outcome.weights[:, None]
    return np.linalg.lstsq(weighted.T @ design, weighted.T @ outcome.values, rcond=1e-10)[0] / scales


def _select(offsets: np.ndarray, outcome: Outcome) -> list[int]:
    """Forward selection, while a column explains more than chance would. A collinear one explains nothing."""
    roots = np.sqrt(np.ones(len(outcome)) if outcome.weights is None else outcome.weights)[:, None]
    data = np.column_stack([offsets / np.maximum(offsets.std(axis=0), 1e-300), outcome.values])
    data = (data - np.average(data, axis=0, weights=roots[:, 0] ** 2)) * roots
    gram, chosen = data.T @ data, []  # type: ignore[var-annotated]
    whole = np.diag(gram).copy()
    while len(chosen) < min(MOST_TREND_COLUMNS, len(data) - 3):
        fresh = np.diag(gram)[:-1] > 1e-3 * whole[:-1]
        explained = np.where(fresh, gram[-1, :-1] ** 2 / np.where(fresh, np.diag(gram)[:-1], 1), 0)
        best = int(explained.argmax())
        if explained[best] <= max(
            (CHANCE + np.log(len(explained)))
            * (gram[-1, -1] - explained[best])
            / (len(data) - len(chosen) - 2),
            1e-12 * whole[-1],
        ):
            break
        chosen.append(best)
        gram = gram - np.outer(gram[best], gram[best]) / gram[best, best]
    return chosen


class _Trial:
    """A small forest, scored on the rows that each of its trees did not see."""

    def __init__(self, table: CodedTable, outcome: Outcome, threads: int) -> None:
        self.table = table
        self.outcome = outcome
        self.threads = threads
        self.block = table.decode(slice(None))

    def loss(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        outcome = replace(self.outcome, values=values, unit=1.0)
        settings = TreeOptions(min_samples_leaf=min(len(values) // 40 + 1, 3)).settings(
            self.table.schema, outcome, None if outcome.weights is not None else len(values)
        )
        grower = Grower(self.table, outcome, stop_flag())
        folds = np.random.default_rng(1).permutation(len(values)) % 2

        def predict(number: int) -> tuple[np.ndarray, np.ndarray]:
            unseen = folds == number % 2
            grower.seed(number)
            grower.grow(
                settings._replace(exact=False, shuffle=True, max_features=-(-2 * settings.max_features // 3)),
                (~unseen).astype(np.uint32),
                outcome.weights,
            )
            tree, gains = grower.finish()
            predicted = np.zeros((len(values), 1))
            walk_block(Ensemble(*tree, np.array([0, len(tree.nodes)]), np.zeros(1)), self.block, predicted)
            return predicted[:, 0] * unseen, gains

        predictions, gains = zip(
            *in_order(predict, range(TRIAL_TREES), self.threads, stop=grower.stop), strict=True
        )
        return float(
            np.average((np.sum(predictions, axis=0) * 2 / TRIAL_TREES - values) ** 2, weights=outcome.weights)
        ), np.sum(gains, axis=0)


def predict_block(ensemble: Ensemble, block: np.ndarray) -> np.ndarray:
    """One linear-leaf tree's values, for rows as the trees saw them."""
    sums = np.zeros((len(block), len(ensemble.base)))
    walk_block(ensemble, block, sums)
    return along_slopes(ensemble, sums + ensemble.base, block)[:, 0]
