"""The factors, the trees and the level together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..drivers import Cause
from ..views import Pairs
from .factors import Factors, find_factors, named_factors
from .history import History
from .levels import Levels
from .spreads import reaches
from .trees import Correction, Effort, tree_columns


@dataclass(frozen=True)
class Outlook:
    history: History
    factors: Factors
    correction: Correction
    corrections: np.ndarray  # its factor at each place

    @classmethod
    def fit(cls, history: History, effort: Effort) -> "Outlook":
        factors = find_factors(history)
        return cls(history, factors, *Correction.fit(history, factors, effort))

    @classmethod
    def with_trees(cls, history: History, correction: Correction) -> "Outlook":
        factors = find_factors(history)
        return cls(history, factors, correction, correction.apply(history, factors))

    def predict(self, pairs: Pairs, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The means, and how far below and above them the intervals reach."""
        history, factors = self.history, self.factors
        pattern = factors.product * self.corrections / factors.swing
        levels = Levels(
            history, factors.values, pattern, factors.swing, 1 / factors.precision, int(pairs.steps.max())
        )
        both, forecasts = levels.predict(pairs)
        below, above = reaches(history, factors, both, forecasts, len(levels.trials.origins), level)
        owners = history.panel.owners[pairs.origins]
        scales = history.scales[owners]
        return history.in_units(forecasts[: len(owners)], owners), below * scales, above * scales

    def fitted(self) -> np.ndarray:
        factors = self.factors
        return self.history.in_units(
            factors.level * factors.product * self.corrections, self.history.panel.owners
        )

    def as_before(
        self, values: np.ndarray, places: np.ndarray, earlier: np.ndarray
    ) -> Iterator[tuple[Cause, np.ndarray]]:
        """The forecasts at `places`, as one cause after another is put back to what it was at `earlier`."""
        history = self.history
        lifts = history.lifts[history.panel.owners[places]]
        columns = tree_columns(history, self.factors)
        matrix = np.column_stack([column[places] for _, column in columns])
        factors = list(named_factors(history, self.factors))
        plain = (values + lifts) / self.correction.of_new_rows(matrix)
        for cause in dict.fromkeys(cause for cause, _ in factors):
            for factor in (factor for owner, factor in factors if owner == cause):
                plain = plain * factor[earlier] / factor[places]
            for number, (owner, column) in enumerate(columns):
                if owner == cause:
                    matrix[:, number] = column[earlier]
            yield cause, plain * self.correction.of_new_rows(matrix) - lifts
