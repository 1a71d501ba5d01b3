"""What evening out the errors costs, measured on held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..metrics.class_measures import selects_almost_nobody
from ..model.decision import Groups, GroupThresholds, decide
from ..model.schema import Level, Target
from ..support.description import Block, Charts, Table, Text
from ..support.errors import count_of, listing, printable, quote
from ..support.interface import option
from ..support.results import Result
from ..support.text import is_defined, percent
from .gaps import gap_between, widest_gap
from .policy import CONSTRAINTS
from .rates import GroupRates, decision_rates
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

    def cells(self) -> tuple[str, ...]:
        shares = map(percent, (self.accuracy, self.ppv, self.selection_rate))
        gaps = (self.gaps[measure] * 100 for measure in MEASURES)
        return (*shares, *(f"{gap:.1f}" if is_defined(gap) else "n/a" for gap in gaps))


@dataclass(frozen=True, repr=False)
class TradeOff(Result):
    constraint: str
    tolerance: float
    positive: Level
    base_rate: float
    rows: int
    before: Operation
    after: Operation
    shared: Operation
    curve: list[Operation]

    @property
    def headline(self) -> str:
        return (
            f"Thresholds by group take the widest gap from {self.before.gap * 100:.1f} to "
            f"{self.after.gap * 100:.1f} points, for a tolerance of {self.tolerance * 100:g}."
        )

    def _findings(self) -> Iterator[str]:
        before, after = self.before, self.after
        if after.gap > self.tolerance:
            yield f"That is over the tolerance; noise alone gives up to {after.noise * 100:.1f}."
        if before.gap <= before.noise:
            yield "The gap was within noise to begin with, so the thresholds may only be fitting chance."
        yield (
            f"Accuracy goes from {percent(before.accuracy)} to {percent(after.accuracy)}, "
            f"PPV from {percent(before.ppv)} to {percent(after.ppv)}, "
            f"and the share selected from {percent(before.selection_rate)} to {percent(after.selection_rate)}."
        )
        if after.small_groups:
            yield f"The gaps leave out small groups: {listing(after.small_groups)}."

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        yield Text(" ".join(self._findings()))
        if is_blunt(self.after.selection_rate, self.before.selection_rate):
            yield Text(BLUNT, "caution")
        if selects_almost_nobody(self.after.selection_rate, self.base_rate):
            yield Text(
                "Almost nobody is selected, which makes any groups look alike. "
                f"Pass {option('false_negative_cost')} if a missed case costs more than a false alarm.",
                "caution",
            )
        head = ("accuracy", "PPV", "selected", *MEASURES.values())
        shared, before = (
            f"{next(iter(each.thresholds.values())):.3g}" for each in (self.shared, self.before)
        )
        rules = {
            f"before: {before} for all": self.before,
            "after: by group": self.after,
            f"best shared: {shared} for all": self.shared,
        }
        yield Table(
            [(name, *each.cells()) for name, each in rules.items()],
            ("", *head),
            f"{self.constraint.replace('_', ' ').capitalize()} for {quote(self.positive)}, on "
            f"{count_of(self.rows, 'held-out row')}. Gaps are in points.",
            marked=[1],
        )
        yield Charts(self)
        yield Table(
            [(f"{each.tolerance:g}", *each.cells()) for each in self.curve],
            ("tolerance", *head),
            "The trade-off, by tolerance:",
            marked=[place for place, each in enumerate(self.curve) if each.tolerance == self.tolerance],
        )
        yield Text("Thresholds by group are not lawful everywhere. Check before you use them.", "method")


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
    policy, truth, members = chooser.policy, actual == target.positive, groups.members()

    def operate(rule: GroupThresholds, tolerance: float | None = None) -> Operation:
        selected = decide(shares, rule, target.positive, groups) == target.positive
        overall = decision_rates(truth, selected)
        by_group = {name: decision_rates(truth[rows], selected[rows]) for name, rows in members.items()}
        # A small group's rates are mostly luck, and would hide what happened to the others.
        large = {name: rates for name, rates in by_group.items() if not rates.small}
        large = large if len(large) > 1 else by_group
        compared = list(large.values())
        gaps = {measure: widest_gap(compared, measure) for measure in MEASURES}
        return Operation(
            thresholds=rule.by_name(),
            accuracy=overall.accuracy,
            ppv=overall.ppv,
            selection_rate=overall.selection_rate,
            gaps=gaps,
            gap=float(np.fmax.reduce([gaps[measure] for measure in CONSTRAINTS[policy.constraint]])),
            noise=_noise(compared, CONSTRAINTS[policy.constraint]),
            small_groups=[name for name in by_group if name not in large],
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
        target.classes[target.positive],
        float(truth.mean()),
        len(actual),
        before,
        curve[policy.tolerance],
        shared,
        list(curve.values()),
    )


def _noise(groups: list[GroupRates], measures: tuple[str, ...]) -> float:
    gaps = [
        gap_between(group.estimates[each], groups[0].estimates[each], (len(groups) - 1) * len(measures))
        for group in groups[1:]
        for each in measures
    ]
    return float(np.fmax.reduce([0.0, *(gap.noise for gap in gaps)]))
