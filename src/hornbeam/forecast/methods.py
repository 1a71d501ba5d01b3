"""The ways to forecast: pooled trees, and the baselines that they must beat."""

from dataclasses import dataclass

import numpy as np

from ..kernels import series as kernel
from ..model.fitted import Model
from ..model.schema import Target
from ..scoring.predict import predict_outcome
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..threads import thread_count
from ..train.forest import ForestOptions, fit_forest
from ..train.outcome import outcome_of
from .panel import Panel
from .views import Described, Pairs, View

TREES = "trees"
FLAT = "flat forest"
LINEAR = "linear regression"
SMOOTHING = "exponential smoothing"
FEWEST_PAST = 4
STEPS_PER_ORIGIN = 6
HALF_TRUST = 600
"""With this many origins to learn from, the trees get half of the most trust; the rest goes to the theta method."""
MOST_TRUST = 0.75
"""Two different methods err differently, so even well-fed trees gain from a little of the other."""
FLAT_ROWS = 10_000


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
    pairs = Pairs(np.repeat(origins, each), steps.reshape(-1))
    pairs = pairs.take(np.flatnonzero(pairs.steps <= room[pairs.origins]))
    return pairs.take(np.flatnonzero(~np.isnan(panel.actual[pairs.origins + pairs.steps])))


def _grow(features: np.ndarray, values: np.ndarray, options: ForestOptions) -> Model | None:
    return (
        fit_forest(frame_of(features), outcome_of(Target("change"), values), options, 0, thread_count()).model
        if len(values)
        else None
    )


def _predict(model: Model, features: np.ndarray) -> np.ndarray:
    return predict_outcome(model, encode_frame(model.schema, frame_of(features), 1), thread_count())


@dataclass(frozen=True)
class Trees:
    model: Model | None
    trust: float

    @classmethod
    def fit(cls, view: View, horizon: int, rows: int, trees: int) -> "Trees":
        pairs = training_pairs(view.panel, view.cutoffs, horizon, rows)
        options = ForestOptions(
            n_estimators=trees, min_samples_leaf=11, max_features=0.4, bootstrap=False, random_cuts=True
        )
        if view.transform == "none":
            features, scales = _levels(view, pairs)
            return cls(
                _grow(features, _over(view.panel.actual[pairs.origins + pairs.steps], scales), options), 1.0
            )
        described = view.describe(pairs)
        origins = len(np.unique(pairs.origins))
        return cls(
            _grow(described.features, described.changes(), options),
            MOST_TRUST * origins / (origins + HALF_TRUST),
        )

    def predict(self, described: Described) -> np.ndarray:
        if self.model is None:
            return described.classical(kernel.THETA)
        if described.view.transform == "none":
            features, scales = _levels(described.view, described.pairs)
            return _predict(self.model, features) * scales
        return described.from_changes(_predict(self.model, described.features), self.trust)


def _same_season(view: View, pairs: Pairs) -> np.ndarray:
    """The latest known value a whole number of seasons before each target, or else the last value."""
    panel, (origins, steps) = view.panel, pairs
    places = origins + steps - view.season * -(-steps // view.season)
    return panel.filled[np.where(places >= panel.starts[panel.owners[origins]], places, origins)]


def _levels(view: View, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """What a plain forest would be given: the levels themselves, over each series' size so that they can pool."""
    panel = view.panel
    early = np.abs(np.nan_to_num(panel.actual)) * (np.arange(len(panel.actual)) < view.cutoffs[panel.owners])
    sizes = np.maximum.reduceat(early, panel.starts[:-1])
    scales = sizes[panel.owners[pairs.origins]]
    return np.column_stack(
        [_over(panel.filled[pairs.origins], scales), _over(_same_season(view, pairs), scales), pairs.steps]
    ), scales


def _over(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.divide(values, scales, out=np.zeros(len(values)), where=scales > 0)


def baselines(raw: Described, horizon: int) -> dict[str, np.ndarray]:
    """`raw` describes the series under no logarithm."""
    view = raw.view
    flat = View(view.panel, "none", view.season, view.cutoffs)
    return {
        "naive": view.panel.filled[raw.pairs.origins],
        "seasonal naive": _same_season(view, raw.pairs),
        LINEAR: raw.classical(kernel.LINEAR),
        SMOOTHING: raw.classical(kernel.SMOOTHED),
        FLAT: Trees.fit(flat, horizon, FLAT_ROWS, 20).predict(
            Described(flat, raw.pairs, raw.owners, raw.features, raw.facts, raw.effects)
        ),
    }
