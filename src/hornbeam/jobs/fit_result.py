"""A fit as it is reported."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..explain.dependence import Dependence, main_dependences
from ..explain.importance import Importances
from ..fairness.audit_result import Audit
from ..fairness.trade_off import TradeOff, thresholds_text
from ..metrics.evaluation import Evaluation
from ..model.fitted import Model
from ..screening.verdicts import ColumnCheck, Screening
from ..support.errors import count_of, quote
from ..support.results import Result
from ..support.text import paragraphs
from ..support.threads import thread_count

NAMES = {"tree": "tree", "forest": "forest", "boosting": "boosted model"}


@dataclass(frozen=True, repr=False)
class Fit(Result):
    target: str
    model: str
    rows: int
    columns: list[str]
    trees: int
    nodes: int
    tuned: dict[str, Any]
    measured_on: str
    metrics: Evaluation
    importances: Importances
    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]
    _model: Model
    _sample: np.ndarray
    audit: Audit | None = None
    trade_off: TradeOff | None = None
    thresholds: dict[str, float] | None = None

    def dependences(self) -> list[Dependence]:
        return main_dependences(self._model, self._sample, self.importances, thread_count())

    @property
    def headline(self) -> str:
        size = count_of(self.nodes, "node") if self.trees == 1 else f"{self.trees:,} trees"
        return (
            f"Fitted a {NAMES[self.model]} of {size} for {quote(self.target)}, on "
            f"{count_of(self.rows, 'row')} and {count_of(len(self.columns), 'column')}."
        )

    def __str__(self) -> str:
        return paragraphs(
            str(Screening(self.left_out, self.suspects)),
            f"{self.headline}\nOn {self.measured_on}:",
            str(self.metrics),
            str(self.importances),
            *(str(part) for part in (self.audit, self.trade_off) if part),
            thresholds_text(rule) if (rule := self._model.thresholds) else "",
        )
