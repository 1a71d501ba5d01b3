"""Columns that nearly decide the target. Statistics cannot tell these leaks from strong predictors."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..model.schema import Target
from ..support.errors import quote
from .judge import Judge
from .profile import Profile, bins_of
from .traces import find_traces

NEARLY_DECIDES = {"AUC": 0.86, "R\u00b2": 0.85}
PAIR_NEARLY_DECIDES = {"AUC": 0.95, "R\u00b2": 0.88}
MOST_COLUMNS_FOR_ALL_PAIRS = 24
MOST_COLUMNS_FOR_TWINS = 3000
TWIN_ROWS = 300
PAIR_ROWS = 1200
FEWEST_PAIR_ROWS = 60
PAIR_BANDS = 20
LEAST_BAND_SPREAD = 0.4
"""The share of the target's variance that must lie between the bands of a pair, for it to be scored in full."""
FINALISTS = 12
MOST_PAIRS = 4


class Pair(NamedTuple):
    """The sum or the difference of two columns."""

    first: Profile
    sign: int
    second: Profile

    def __str__(self) -> str:
        return f"{quote(self.first.name)} {'plus' if self.sign > 0 else 'minus'} {quote(self.second.name)}"


def find_suspects(
    profiles: list[Profile], target: Target, actual: np.ndarray, actual_ranks: np.ndarray
) -> tuple[dict[str, str], dict[str, str]]:
    """Evidence by name: for the suspects, and for every column."""
    judge = Judge(target, actual, actual_ranks)
    scores = {profile.name: judge.score(profile.bins) for profile in profiles}
    suspects = {
        name: f"On its own it {judge.wording(score)}"
        for name, score in scores.items()
        if score >= NEARLY_DECIDES[judge.measure]
    }
    suspects = find_traces(profiles, target, actual) | suspects

    amounts = [profile for profile in profiles if profile.column.kind != "category" and profile.distinct > 5]
    # One pair can hide another behind it, so the search runs again without the columns that it has named.
    for _ in range(MOST_PAIRS):
        if not (found := _best_pair(amounts, scores, judge)):
            break
        score, pair = found
        for profile in (pair.first, pair.second):
            suspects.setdefault(profile.name, f"{pair} {judge.wording(score)}")
        amounts = [profile for profile in amounts if profile is not pair.first and profile is not pair.second]
    strengths = {
        name: f"On its own it reaches {judge.measure} {max(score, 0):.2f} on held-out rows"
        for name, score in scores.items()
    }
    return suspects, strengths


@np.errstate(invalid="ignore", over="ignore")
def _best_pair(amounts: list[Profile], scores: dict[str, float], judge: Judge) -> tuple[float, Pair] | None:
    if len(amounts) < 2 or len(judge.half) < FEWEST_PAIR_ROWS:
        return None
    decisive = []
    for pair in _finalists(amounts, scores, judge):
        score = judge.score(bins_of(pair.first.values + pair.sign * pair.second.values))
        alone = max(scores[pair.first.name], scores[pair.second.name])
        adds_much = 1 - score <= (1 - alone) / 3
        if score >= PAIR_NEARLY_DECIDES[judge.measure] and adds_much:
            decisive.append((score, pair))
    return max(decisive, key=lambda entry: entry[0], default=None)


def _finalists(amounts: list[Profile], scores: dict[str, float], judge: Judge) -> list[Pair]:
    """The pairs that best sort the target into bands, on a few rows."""
    rows = _pair_rows(judge)
    signal = judge.signal[rows]
    values = np.array([profile.values[rows] for profile in amounts])
    pairs, spreads = [], []
    for first, second in _pairs(values, np.array([scores[profile.name] for profile in amounts])):
        kind = amounts[first].column.kind
        if kind != amounts[second].column.kind:
            continue
        signs = (-1, 1) if kind == "number" else (-1,)  # dates cannot be added
        for sign in signs:
            bands = signal[np.argsort(values[first] + sign * values[second])].reshape(PAIR_BANDS, -1)
            pairs.append(Pair(amounts[first], sign, amounts[second]))
            spreads.append(bands.mean(axis=1).var())
    widest = np.argsort(spreads)[::-1][:FINALISTS]
    return [pairs[place] for place in widest if spreads[place] >= LEAST_BAND_SPREAD * signal.var()]


def _pair_rows(judge: Judge) -> np.ndarray:
    signal, random = judge.signal, np.random.default_rng(0)
    priority = random.random(len(signal))
    if judge.is_class:  # a rare outcome needs its share of the few rows
        priority *= np.where(signal > 0, signal.mean(), 1 - signal.mean())
    count = min(len(signal), PAIR_ROWS) // PAIR_BANDS * PAIR_BANDS
    return random.permutation(np.argsort(priority)[:count])


def _pairs(values: np.ndarray, scores: np.ndarray) -> list[tuple[int, int]]:
    """All pairs of a few columns. Of many: those among the strongest, and each column with its closest twin."""
    strongest = np.argsort(-scores, kind="stable")[:MOST_COLUMNS_FOR_ALL_PAIRS]
    pairs = set(combinations(sorted(strongest.tolist()), 2))
    if len(values) > MOST_COLUMNS_FOR_ALL_PAIRS:
        # Columns that are weak alone but decisive together, such as a plan and its outcome, move together.
        order = values[:MOST_COLUMNS_FOR_TWINS, :TWIN_ROWS].argsort(axis=1).argsort(axis=1).astype(np.float32)
        order -= order.mean(axis=1, keepdims=True)
        likeness = np.abs(order @ order.T) / (order[0] ** 2).sum()
        np.fill_diagonal(likeness, 0)
        pairs |= {
            (min(column, twin), max(column, twin))
            for column, twin in enumerate(likeness.argmax(axis=1).tolist())
            if likeness[column, twin] > 0.5
        }
    return sorted(pairs)
