"""The ways to forecast: pooled trees, and the baselines that they must beat."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np

from ..kernels import series as kernel
from ..model.fitted import Model
from ..support.threads import thread_count
from ..train.trees.forest import ForestOptions
from .engine import fit_trees, predict_trees
from .panel import Panel
from .views import Described, Pairs, View

TREES = "trees"
FLAT = "flat forest"
LINEAR = "linear regression"
SMOOTHING = "exponential smoothing"
NAIVE, SEASONAL, LAST_WEEK = "naive", "seasonal naive", "same time last week"
BASELINES = (NAIVE, SEASONAL, LAST_WEEK, LINEAR, SMOOTHING, FLAT)
FEWEST_PAST = 4
STEPS_PER_ORIGIN = 6
HALF_TRUST = 600
"""With this many origins to learn from, the trees get half of the most trust; the rest goes to the theta method."""
MOST_TRUST = 0.75
"""Two different methods err differently, so even well-fed trees gain from a little of the other."""
FLAT_ROWS, FLAT_TREES = 2000, 10


def training_pairs(panel: Panel, cutoffs: np.ndarray, horizon: int, most: int) -> Pairs:
    """A sample of the origins and steps whose outcomes lie before the cutoffs, recent ones more often."""
    places, owners = np.arange(len(panel.actual)), panel.owners
    room = cutoffs[owners] - 1 - places
    past = places - panel.starts[owners] + 1
    origins = np.flatnonzero((room > 0) & (past >= FEWEST_PAST) & ~np.isnan(panel.actual))
    random = np.random.default_rng(0)
    each = min(horizon, max(STEPS_PER_ORIGIN, most // max(len(origins), 1)))
    if len(origins) * each > most:
        waits = random.exponential(size=len(origins)) * (1 + room[origins] / (2 * horizon))
        origins = np.sort(origins[np.argpartition(waits, most // each)[: most // each]])
    steps = 1 + ((np.arange(each) + random.random((len(origins), 1))) * horizon / each).astype(np.int64)
    return Pairs(np.repeat(origins, each), steps.reshape(-1)).observed(panel, cutoffs)


def _grow(features: np.ndarray, values: np.ndarray, options: ForestOptions) -> Model | None:
    return fit_trees(features, values, options, thread_count()) if len(values) else None


@dataclass(frozen=True)
class Trees:
    model: Model | None
    trust: float

    @classmethod
    def fit(cls, view: View, horizon: int, rows: int, trees: int) -> "Trees":
        pairs = training_pairs(view.panel, view.cutoffs, horizon, rows)
        # Pairs from one origin are much alike, so each tree can do with a part of them.
        options = ForestOptions(
            n_estimators=trees, min_samples_leaf=6, max_features=0.3, max_samples=0.4, random_cuts=True
        )
        if view.transform == "none":
            features, scales = _levels(view, pairs)
            levels = _over(view.panel.actual[pairs.targets], scales)
            return cls(_grow(features, levels, options), trust=1.0)
        described = view.describe(pairs)
        origins = len(np.unique(pairs.origins))
        trust = MOST_TRUST * origins / (origins + HALF_TRUST)
        return cls(_grow(described.features, described.changes(), options), trust)

    def predict(self, described: Described) -> np.ndarray:
        if self.model is None:
            return described.classical(kernel.THETA)
        if described.view.transform == "none":
            features, scales = _levels(described.view, described.pairs)
            return predict_trees(self.model, features) * scales
        return described.from_changes(predict_trees(self.model, described.features), self.trust)


def _same_season(panel: Panel, season: int, pairs: Pairs) -> np.ndarray:
    """The latest known value a whole number of seasons before each target, or else the last value."""
    origins, steps = pairs
    places = origins + steps - season * -(-steps // season)
    return panel.filled[np.where(places >= panel.starts[panel.owners[origins]], places, origins)]


def _levels(view: View, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """What a plain forest would be given: the levels themselves, over each series' size so that they can pool."""
    panel = view.panel
    early = np.abs(np.nan_to_num(panel.actual)) * (np.arange(len(panel.actual)) < view.cutoffs[panel.owners])
    sizes = np.maximum.reduceat(early, panel.starts[:-1])
    scales = sizes[panel.owners[pairs.origins]]
    last = _over(panel.filled[pairs.origins], scales)
    seasonal = _over(_same_season(panel, view.season, pairs), scales)
    return np.column_stack([last, seasonal, pairs.steps]), scales


def _over(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.divide(values, scales, out=np.zeros(len(values)), where=scales > 0)


def baselines(raw: Described, horizon: int, wanted: Container[str] = BASELINES) -> dict[str, np.ndarray]:
    """`raw` describes the series under no logarithm."""
    view, panel = raw.view, raw.view.panel
    flat = replace(view, transform="none")
    ways: dict[str, Callable[[], np.ndarray]] = {
        NAIVE: lambda: panel.filled[raw.pairs.origins],
        SEASONAL: lambda: _same_season(panel, view.season, raw.pairs),
        LAST_WEEK: lambda: _same_season(panel, panel.calendar.week, raw.pairs),
        LINEAR: lambda: raw.classical(kernel.LINEAR),
        SMOOTHING: lambda: raw.classical(kernel.SMOOTHED),
        FLAT: lambda: Trees.fit(flat, horizon, FLAT_ROWS, FLAT_TREES).predict(replace(raw, view=flat)),
    }
    return {name: way() for name, way in ways.items() if name in wanted}


def pick(forecasts: dict[str, np.ndarray], methods: list[str], owners: np.ndarray) -> np.ndarray:
    """Each row's forecast, by the method of the series that owns it."""
    names = list(forecasts)
    numbers = np.array([names.index(method) for method in methods])
    return np.array(list(forecasts.values()))[numbers[owners], np.arange(len(owners))]
