"""What evening out the errors costs, measured on held-out rows."""

from dataclasses import dataclass

import numpy as np

from ..model.decision import Groups, GroupThresholds, decide
from ..model.schema import Target
from ..support.errors import count_of, listing, printable
from ..support.results import Result
from ..support.text import paragraphs, percent, text_table
from .auditing import audit_outcomes
from .policy import CONSTRAINTS
from .rates import GroupRates, gap_between, widest_gap
from .threshold_search import BLUNT, Chooser, is_blunt

TOLERANCES = (0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.2, 0.3)
MEASURES = {"fpr": "FPR gap", "fnr": "FNR gap", "selection_rate": "selection gap", "ppv": "PPV gap"}


@dataclass(frozen=True)
class Operation:
    """How one set of thresholds does."""

    thresholds: dict[str, float]
    accuracy: float
    ppv: float
    selection_rate: float
    gaps: dict[str, float]  # the widest between any two groups
    gap: float  # the widest of those that the constraint names
    noise: float  # the widest gap from the largest group that sampling alone could give
    small_groups: list[str]  # left out of the gaps
    tolerance: float | None = None


@dataclass(frozen=True, repr=False)
class TradeOff(Result):
    constraint: str
    tolerance: float
    rows: int
    before: Operation
    after: Operation
    shared: Operation
    curve: list[Operation]

    @property
    def headline(self) -> str:
        before, after = self.before, self.after
        sentences = [
            f"Thresholds by group take the widest gap from {before.gap * 100:.1f} to {after.gap * 100:.1f} points."
        ]
        if after.gap > self.tolerance:
            sentences.append(f"That is over the tolerance; noise alone gives up to {after.noise * 100:.1f}.")
        if before.gap <= before.noise:
            sentences.append(
                "The gap was within noise to begin with, so the thresholds may only be fitting chance."
            )
        sentences.append(
            f"Accuracy goes from {percent(before.accuracy)} to {percent(after.accuracy)}, "
            f"and PPV from {percent(before.ppv)} to {percent(after.ppv)}."
        )
        if after.small_groups:
            sentences.append(f"The gaps leave out small groups: {listing(after.small_groups)}.")
        return " ".join(sentences)

    @property
    def warning(self) -> str:
        return BLUNT if is_blunt(self.after.selection_rate, self.before.selection_rate) else ""

    def __str__(self) -> str:
        def cells(name: str, each: Operation) -> tuple[str, ...]:
            return (
                name,
                percent(each.accuracy),
                percent(each.ppv),
                *(f"{each.gaps[measure] * 100:.1f}" for measure in MEASURES),
            )

        head = ("", "accuracy", "PPV", *MEASURES.values())
        shared, before = (
            f"{next(iter(each.thresholds.values())):.3g}" for each in (self.shared, self.before)
        )
        rules = [
            cells(f"before: {before} for all", self.before),
            cells("after: by group", self.after),
            cells(f"best shared: {shared} for all", self.shared),
        ]
        return paragraphs(
            f"{self.constraint.replace('_', ' ').capitalize()} within {self.tolerance * 100:g} points, on "
            f"{count_of(self.rows, 'held-out row')}. {self.headline}",
            self.warning,
            text_table([head, *rules]),
            "The trade-off, by tolerance:\n"
            + text_table([head, *(cells(f"{each.tolerance:g}", each) for each in self.curve)]),
            "Thresholds by group are not lawful everywhere. Check before you use them.",
        )


def thresholds_text(rule: GroupThresholds) -> str:
    listed = (
        f"{printable(name)} {f'{value:.3g}' if value <= 1 else 'never'}"
        for name, value in rule.by_name().items()
    )
    return f"Thresholds: {', '.join(listed)}."


def trade_off(
    chooser: Chooser, target: Target, actual: np.ndarray, shares: np.ndarray, groups: Groups
) -> TradeOff:
    """Choose on the chooser's rows, and measure on these."""
    policy = chooser.policy

    def operate(rule: GroupThresholds, tolerance: float | None = None) -> Operation:
        result = audit_outcomes(
            target, actual, None, decide(shares, rule, target.positive, groups), groups, None
        )
        # A small group's rates are mostly luck, and would hide what happened to the others.
        compared = [rates for rates in result.groups.values() if not rates.small]
        compared = compared if len(compared) > 1 else list(result.groups.values())
        gaps = {measure: widest_gap(compared, measure) for measure in MEASURES}
        return Operation(
            thresholds=rule.by_name(),
            accuracy=result.overall.accuracy,
            ppv=result.overall.ppv,
            selection_rate=result.overall.selection_rate,
            gaps=gaps,
            gap=float(np.fmax.reduce([gaps[measure] for measure in CONSTRAINTS[policy.constraint]])),
            noise=_noise(compared, CONSTRAINTS[policy.constraint]),
            small_groups=[
                name for name, rates in result.groups.items() if not any(rates is each for each in compared)
            ],
            tolerance=tolerance,
        )

    curve = {
        tolerance: operate(chooser.by_group(tolerance), tolerance)
        for tolerance in sorted({*TOLERANCES, policy.tolerance})
    }
    before = operate(chooser.shared(policy.break_even))
    shared = operate(chooser.best_shared())
    return TradeOff(
        policy.constraint,
        policy.tolerance,
        len(actual),
        before,
        curve[policy.tolerance],
        shared,
        list(curve.values()),
    )


def _noise(groups: list[GroupRates], measures: tuple[str, ...]) -> float:
    gaps = [
        gap_between(group.estimates[each], groups[0].estimates[each])
        for group in groups[1:]
        for each in measures
    ]
    return float(np.fmax.reduce([0.0, *(gap.noise for gap in gaps)]))
