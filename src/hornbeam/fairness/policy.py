"""What thresholds should achieve: which rates should be alike between groups, and what each error costs."""

from dataclasses import dataclass

from ..metrics.ranking import Budget
from ..model.decision import COSTS, NO_CONSTRAINT, GroupThresholds
from ..support.checks import check, is_amount, is_word
from ..support.errors import HornbeamError
from ..support.interface import option

CONSTRAINTS: dict[str, tuple[str, ...]] = {
    "equalized_odds": ("fpr", "fnr"),
    "equal_opportunity": ("fnr",),
    "equal_fpr": ("fpr",),
    "demographic_parity": ("selection_rate",),
    NO_CONSTRAINT: (),
}
ALIASES = {
    "equalised_odds": "equalized_odds",
    "false_positive_rate_parity": "equal_fpr",
    "true_positive_rate_parity": "equal_opportunity",
}
DEFAULT_TOLERANCE = 0.02
SAVED_TERMS = ("tolerance", *COSTS)


def fixed_threshold(threshold: float) -> GroupThresholds:
    check("threshold", threshold, is_amount(threshold) and threshold <= 1, "a probability from 0 to 1")
    return GroupThresholds.for_all(threshold)


@dataclass(frozen=True)
class Policy:
    """With no constraint, all rows share one threshold: the one given, the one that meets a budget, or the cheapest."""

    constraint: str = NO_CONSTRAINT
    tolerance: float = DEFAULT_TOLERANCE
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    threshold: float | None = None
    top: Budget | None = None

    def __post_init__(self) -> None:
        name = str(self.constraint).replace("-", "_")
        object.__setattr__(self, "constraint", ALIASES.get(name, name))
        check("constraint", name, is_word(self.constraint, *CONSTRAINTS), ", ".join(CONSTRAINTS))
        is_gap = is_amount(self.tolerance) and self.tolerance <= 1
        check("tolerance", self.tolerance, is_gap, "a gap between 0 and 1")
        for name in COSTS:
            cost = getattr(self, name)
            check(name, cost, is_amount(cost) and cost > 0, "a number above 0")
        if self.threshold is not None:
            fixed_threshold(self.threshold)
        if self.is_by_group + (self.threshold is not None) + (self.top is not None) > 1:
            raise HornbeamError(
                f"{option('constraint')}, {option('threshold')} and {option('top')} each set the threshold. "
                "Pass one of them."
            )

    @property
    def is_by_group(self) -> bool:
        return self.constraint != NO_CONSTRAINT

    @property
    def break_even(self) -> float:
        """The threshold that is best for honest probabilities, with no constraint."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)

    @property
    def saved_terms(self) -> dict[str, float]:
        """What a model keeps among its parameters."""
        return {name: float(getattr(self, name)) for name in SAVED_TERMS}
