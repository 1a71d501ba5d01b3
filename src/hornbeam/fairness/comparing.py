"""Comparing groups' rates, for one class against the rest or for a numeric target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..metrics.class_measures import selects_almost_nobody
from ..metrics.curves import CALIBRATION_BINS, equal_bins
from ..model.decision import Groups
from ..model.schema import Level
from ..tables.reading.names import resolve_name
from .audit_result import Audit, Gaps
from .findings import real_gaps
from .gaps import gap_between, widest_gap
from .rates import GroupRates, decision_rates, error_rates
from .sweep import sweep_thresholds

OF_DECISIONS = ["fpr", "fnr", "selection_rate", "ppv"]
OF_AMOUNTS = ["mae", "bias"]
PLENTY_SELECTED = 500
"""This many can be compared between groups, however small a share of the cases they are."""


@dataclass(frozen=True)
class Decisions:
    """One class against the rest."""

    positive: Level
    truth: np.ndarray
    selected: np.ndarray
    scores: np.ndarray | None
    thresholds: np.ndarray | None = None  # that gave the selection, if any did: one for all, or each row's

    @cached_property
    def _bins(self) -> np.ndarray | None:
        return None if self.scores is None else equal_bins(self.scores, CALIBRATION_BINS)

    @cached_property
    def _are_probabilities(self) -> bool:
        return self.scores is not None and bool(self.scores.min() >= 0 and self.scores.max() <= 1)

    def rates(self, rows: Any) -> GroupRates:
        scores, bins = (None if each is None else each[rows] for each in (self.scores, self._bins))
        return decision_rates(self.truth[rows], self.selected[rows], scores, bins, self._are_probabilities)

    @cached_property
    def is_lopsided(self) -> bool:
        rows, selected, cases = len(self.truth), int(self.selected.sum()), int(self.truth.sum())
        return any(
            chosen < PLENTY_SELECTED and selects_almost_nobody(chosen, wanted)
            for chosen, wanted in ((selected, cases), (rows - selected, rows - cases))
        )

    @cached_property
    def at_base_rate(self) -> "Decisions | None":
        """In place of a lopsided selection: the highest scores, about as many as there are cases."""
        if self.scores is None or not self.is_lopsided:
            return None
        lowest = float(np.sort(self.scores)[-max(int(self.truth.sum()), 1)])
        above = float(self.scores[self.scores > lowest].min(initial=np.inf))
        trials = (
            replace(self, selected=self.scores >= threshold, thresholds=np.array([threshold]))
            for threshold in (float(f"{lowest:.3g}"), lowest, above)
        )
        return next((trial for trial in trials if not trial.is_lopsided), None)


def audit_classes(target: str, classes: list[Decisions], groups: Groups, reference: str | None) -> Audit:
    pairs = _pairs(groups)
    comparisons = sum(pairs * len(_compared(each, groups)) for each in classes)
    comparisons += sum(pairs * len(OF_DECISIONS) for each in classes if each.at_base_rate)

    def audit_of(decisions: Decisions, compared: list[str]) -> Audit:
        thresholds, trial = decisions.thresholds, decisions.at_base_rate
        audit = _compare(
            target,
            decisions.rates,
            groups,
            reference,
            positive=decisions.positive,
            threshold=float(thresholds[0]) if thresholds is not None and len(thresholds) == 1 else None,
            compared=compared,
            comparisons=comparisons,
            lopsided=decisions.is_lopsided,
        )
        return replace(audit, at_base_rate=audit_of(trial, OF_DECISIONS) if trial else None)

    audits = [audit_of(each, _compared(each, groups)) for each in classes]
    widths = [max((gap.width for gap in real_gaps(each)), default=-1) for each in audits]
    lead, audit = classes[np.argmax(widths)], audits[np.argmax(widths)]
    if lead.scores is not None:
        audit = replace(
            audit, _sweep=sweep_thresholds(lead.truth, lead.selected, lead.scores, lead.thresholds, groups)
        )
    return (
        replace(audit, by_class={str(each.positive): each for each in audits}) if len(audits) > 1 else audit
    )


def audit_amounts(target: str, errors: np.ndarray, groups: Groups, reference: str | None) -> Audit:
    """`errors` are predicted minus actual."""
    return _compare(
        target,
        lambda rows: error_rates(errors[rows]),
        groups,
        reference,
        positive=None,
        threshold=None,
        compared=OF_AMOUNTS,
        comparisons=_pairs(groups) * len(OF_AMOUNTS),
    )


def _compared(decisions: Decisions, groups: Groups) -> list[str]:
    """Where the decisions are too few to go by, the scores are compared too."""
    if decisions.scores is None:
        return OF_DECISIONS
    cases = np.bincount(groups.of_row, decisions.truth)
    large = sum(
        not GroupRates.is_small(*each) for each in zip(np.bincount(groups.of_row), cases, strict=True)
    )
    return [*OF_DECISIONS, "mean_score"] if decisions.is_lopsided or large < 2 else OF_DECISIONS


def _each_column(groups: Groups) -> list[Groups]:
    """Crossed groups, by each of their columns alone."""
    alone = []
    for place, column in enumerate(groups.columns if len(groups.columns) > 1 else ()):
        codes, of_key = np.unique([key[place] for key in groups.keys], return_inverse=True)
        alone.append(
            Groups((column,), [(code,) for code in codes.tolist()], of_key[groups.of_row], groups.ordered)
        )
    return alone


def _pairs(groups: Groups) -> int:
    return sum(
        int(np.count_nonzero(np.bincount(each.of_row))) - 1 for each in (groups, *_each_column(groups))
    )


def _compare(
    target: str, rates: Callable[[Any], GroupRates], groups: Groups, reference: str | None, **terms: Any
) -> Audit:
    """`terms` are the fields that an audit shares with those of its columns alone."""
    by_group = {name: rates(rows) for name, rows in groups.members().items()}
    if reference is None:
        reference = max(by_group, key=lambda name: by_group[name].rows)
    reference = resolve_name(str(reference), list(by_group), "group")
    gaps = {}
    for measure, standard in by_group[reference].estimates.items():
        against = {
            name: gap_between(each.estimates[measure], standard, terms["comparisons"])
            for name, each in by_group.items()
            if name != reference
        }
        gaps[measure] = Gaps(widest_gap(by_group.values(), measure), against)
    return Audit(
        target=target,
        group_columns=[column.name for column in groups.columns],
        reference=reference,
        overall=rates(slice(None)),
        groups=by_group,
        gaps=gaps,
        by_column={
            each.columns[0].name: _compare(target, rates, each, None, **terms)
            for each in _each_column(groups)
        },
        **terms,
    )
