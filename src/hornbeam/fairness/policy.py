"""Which rates should be alike between groups, how closely, and what each error costs."""

from dataclasses import dataclass

from ..support.checks import check, is_amount, is_word

CONSTRAINTS = {
    "equalized_odds": ("fpr", "fnr"),
    "equal_opportunity": ("fnr",),
    "equal_fpr": ("fpr",),
    "demographic_parity": ("selection_rate",),
}
ALIASES = {
    "equalised_odds": "equalized_odds",
    "false_positive_rate_parity": "equal_fpr",
    "true_positive_rate_parity": "equal_opportunity",
}
DEFAULT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Policy:
    constraint: str = "equalized_odds"
    tolerance: float = DEFAULT_TOLERANCE
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0

    def __post_init__(self) -> None:
        name = str(self.constraint).replace("-", "_")
        object.__setattr__(self, "constraint", ALIASES.get(name, name))
        check("constraint", name, is_word(self.constraint, *CONSTRAINTS), ", ".join(CONSTRAINTS))
        is_gap = is_amount(self.tolerance) and self.tolerance <= 1
        check("tolerance", self.tolerance, is_gap, "a gap between 0 and 1")
        for name in ("false_positive_cost", "false_negative_cost"):
            cost = getattr(self, name)
            check(name, cost, is_amount(cost) and cost > 0, "a number above 0")

    @property
    def break_even(self) -> float:
        """The threshold that is best for honest probabilities, with no constraint."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)
