"""Columns that nearly decide the target. Statistics cannot tell these leaks from strong predictors."""

from itertools import combinations

import numpy as np

from ..errors import quote
from ..model.schema import Target
from ..results import percent
from ..scoring.statistics import auc, share_of
from .profile import Profile, bins_of

NEARLY_DECIDES = {"AUC": 0.86, "R\u00b2": 0.85}
PAIR_NEARLY_DECIDES = {"AUC": 0.95, "R\u00b2": 0.88}
MOST_COLUMNS_FOR_ALL_PAIRS = 24
MOST_COLUMNS_FOR_TWINS = 3000
PAIR_ROWS = 1200
FINALISTS = 12


class Judge:
    """Scores a binned column on held-out rows: each half of the sample is predicted from the other."""

    def __init__(self, target: Target, actual: np.ndarray, actual_ranks: np.ndarray) -> None:
        self.measure = "AUC" if target.classes else "R\u00b2"
        self.half = np.random.default_rng(0).permutation(len(actual)) % 2
        if target.classes:
            common = np.argsort(-np.bincount(actual.astype(np.intp)), kind="stable")
            self.signals = [
                (actual == each) * 1.0 for each in (common[:8] if len(target.classes) > 2 else [1])
            ]
        else:
            self.signals = [actual_ranks]  # so that a few outliers do not decide

    def score(self, bins: np.ndarray) -> float:
        cells, size = 2 * bins + self.half, 2 * (int(bins.max()) + 1)
        other = np.arange(size) ^ 1
        rows, scores = np.bincount(cells, minlength=size), []
        for signal in self.signals:
            sums = np.bincount(cells, signal, size)
            guesses = (sums[other] + 0.5 * signal.mean()) / (rows[other] + 0.5)
            if self.measure == "AUC":
                enough = min(signal.sum(), len(signal) - signal.sum()) >= 8
                scores.append(auc(signal > 0, guesses[cells]) if enough else 0.5)
            else:
                scores.append(1 - share_of(((signal - guesses[cells]) ** 2).mean(), signal.var()))
        return float(np.mean(scores))

    def wording(self, score: float) -> str:
        return f"nearly decides the target on held-out rows ({self.measure} {score:.3f})"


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
    for profile in profiles:
        if profile.column.kind == "date" and target.classes and (tail := _pure_tail(profile, target, actual)):
            suspects.setdefault(profile.name, tail)

    amounts = [profile for profile in profiles if profile.column.kind != "category" and profile.distinct > 5]
    # One pair can hide another behind it, so the search runs again without the columns that it has named.
    for _ in range(4):
        if not (found := _best_pair(amounts, scores, judge)):
            break
        score, first, sign, second = found
        evidence = f"{quote(first.name)} {'plus' if sign > 0 else 'minus'} {quote(second.name)} {judge.wording(score)}"
        for profile in (first, second):
            suspects.setdefault(profile.name, evidence)
        amounts = [profile for profile in amounts if profile is not first and profile is not second]
    return suspects, {
        name: f"On its own it reaches {judge.measure} {max(score, 0):.2f} on held-out rows"
        for name, score in scores.items()
    }


def _pure_tail(profile: Profile, target: Target, actual: np.ndarray) -> str | None:
    """The latest rows all having one outcome usually means that the others had no time to happen."""
    present = np.flatnonzero(~profile.is_missing)
    latest_first = present[np.argsort(-profile.values[present], kind="stable")]
    dates = profile.values[latest_first]
    classes = actual[latest_first]
    outcome = np.bincount(classes[:20].astype(np.intp)).argmax() if len(classes) else 0
    hits = np.cumsum(classes == outcome)
    sizes = np.arange(1, len(classes) + 1)
    ends = np.flatnonzero(
        (hits >= 0.995 * sizes) & (classes == outcome) & (np.diff(dates, append=np.nan) < 0)
    )
    usual = float(np.mean(actual == outcome))
    if (
        not len(ends)
        or sizes[ends[-1]] < max(0.01 * len(actual), 20)
        or usual > 0.95
        or usual ** sizes[ends[-1]] > 1e-9
    ):
        return None
    pure = np.flatnonzero(hits[ends] == sizes[ends])
    end = ends[pure[-1]] if len(pure) and sizes[ends[pure[-1]]] * 2 > sizes[ends[-1]] else ends[-1]
    return (
        f"From {profile.column.decode(dates[end])} on, {percent(hits[end] / sizes[end], 0)} of the rows have "
        f"{quote(target.name)} = {quote(target.classes[outcome])}, against {percent(usual, 0)} of all rows"
    )


def _best_pair(
    amounts: list[Profile], scores: dict[str, float], judge: Judge
) -> tuple[float, Profile, int, Profile] | None:
    if len(amounts) < 2 or len(judge.half) < 60:
        return None
    signal, random = judge.signals[0], np.random.default_rng(0)
    # A rare outcome needs its share of the few rows.
    priority = random.random(len(signal)) * (
        np.where(signal > 0, signal.mean(), 1 - signal.mean()) if judge.measure == "AUC" else 1
    )
    rows = random.permutation(np.argsort(priority)[: min(len(signal), PAIR_ROWS) // 20 * 20])
    values = np.array([profile.values[rows] for profile in amounts])
    trials = [
        (first, sign, second)
        for first, second in _pairs(values, np.array([scores[profile.name] for profile in amounts]))
        if amounts[first].column.kind == amounts[second].column.kind
        for sign in ((-1, 1) if amounts[first].column.kind == "number" else (-1,))
    ]
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = [
            signal[rows][np.argsort(values[first] + sign * values[second])].reshape(20, -1).mean(axis=1).var()
            for first, sign, second in trials
        ]
        best = None
        for trial in np.argsort(spreads)[::-1][:FINALISTS]:
            first = amounts[trials[trial][0]]
            sign = trials[trial][1]
            second = amounts[trials[trial][2]]
            if spreads[trial] < 0.4 * signal[rows].var():
                break
            score = judge.score(bins_of(first.values + sign * second.values))
            alone = max(scores[first.name], scores[second.name])
            if (
                score >= PAIR_NEARLY_DECIDES[judge.measure]
                and 1 - score <= (1 - alone) / 3
                and (not best or score > best[0])
            ):
                best = (score, first, sign, second)
    return best


def _pairs(values: np.ndarray, scores: np.ndarray) -> list[tuple[int, int]]:
    """All pairs of a few columns. Of many: those among the strongest, and each column with its closest twin."""
    strongest = np.argsort(-scores, kind="stable")[:MOST_COLUMNS_FOR_ALL_PAIRS]
    pairs = set(combinations(sorted(strongest.tolist()), 2))
    if len(values) > MOST_COLUMNS_FOR_ALL_PAIRS:
        # Columns that are weak alone but decisive together, such as a plan and its outcome, move together.
        order = values[:MOST_COLUMNS_FOR_TWINS, :300].argsort(axis=1).argsort(axis=1).astype(np.float32)
        order -= order.mean(axis=1, keepdims=True)
        likeness = np.abs(order @ order.T) / (order[0] ** 2).sum()
        np.fill_diagonal(likeness, 0)
        pairs |= {
            (min(column, twin), max(column, twin))
            for column, twin in enumerate(likeness.argmax(axis=1).tolist())
            if likeness[column, twin] > 0.5
        }
    return sorted(pairs)
