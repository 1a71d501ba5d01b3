"""Columns that could only be known after the outcome."""

import re
from typing import NamedTuple

import numpy as np

from ..metrics.statistics import correlation, ranks, wilson
from ..model.schema import Target
from ..problem.name_hints import is_named_as_time
from ..support.errors import quote
from ..support.text import percent
from .profile import Profile

SAME = 0.99
SAME_WITHIN_A_CODE = 0.9
SAME_ORDER = 0.9995
ORDER_ROWS = 2000
FEWEST_TO_SHOW_ORDER = 50
SAME_SCALE = 0.999999
MOST_CODE_PAIRS = 4_000_000
MOST_BANDS = 20
PURE = 0.85
LEFT_OVER = 0.16
"""Filled rows may hold at most this share of the other outcomes that chance would put there."""
STRICT_LEFT_OVER = 0.02
"""The same for a common outcome, or for a loose reading of "filled"."""
COMMON_OUTCOME = 0.75
COVERS = 0.95
BEYOND_CHANCE = 3.5  # standard errors
FEWEST_FILLED = 15
FEWEST_EMPTY = 5
_NOT_APPLICABLE = re.compile(
    r"(?i)\W*(|n\W?a|nan|none|null|nil|missing|blank|empty|no_? ?(reason|\w+ing|claim)|not[ _-].*|does not apply)\W*"
)


class Leak(NamedTuple):
    evidence: str
    mark: np.ndarray | None = None  # the rows where the column is filled in


class Filling(NamedTuple):
    """One reading of what it means for a column to be filled in."""

    rows: np.ndarray
    wording: str
    is_loose: bool  # and so must match the outcome both ways


def is_recoding(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two sets of codes pair off one to one, in nearly every row of each code."""
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    if rows * columns > MOST_CODE_PAIRS:
        return False
    counts = np.bincount(first * columns + second, minlength=rows * columns).reshape(rows, columns)
    for table in (counts, counts.T):
        sizes, largest = table.sum(axis=1), table.max(axis=1)
        has_mixed_code = (largest < SAME_WITHIN_A_CODE * sizes)[sizes >= 10].any()
        if largest.sum() < SAME * len(first) or has_mixed_code or np.count_nonzero(sizes) < 2:
            return False
    return True


def outcomes_of(target: Target, actual: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's outcome, and their names. An amount that is often nothing has one too: whether there was any."""
    if target.classes:
        return actual.astype(np.intp), [f"{quote(target.name)} = {quote(label)}" for label in target.classes]
    return (actual != 0).astype(np.intp), [f"{quote(target.name)} = 0", f"{quote(target.name)} other than 0"]


def find_leak(profile: Profile, target: Target, actual: np.ndarray, actual_ranks: np.ndarray) -> Leak | None:
    classes, names = outcomes_of(target, actual)
    if target.classes:
        known = ~profile.is_missing
        if profile.distinct <= 2 * len(names) and known.mean() > 0.5:
            codes = np.unique(profile.values[known], return_inverse=True)[1]
            if is_recoding(codes, classes[known]):
                return Leak(f"It is a copy or recoding of the target {quote(target.name)}")
    elif evidence := _recodes_amount(profile, target, actual, actual_ranks):
        return Leak(evidence)
    return _filled_with_outcome(profile, classes, names)


def _recodes_amount(
    profile: Profile, target: Target, actual: np.ndarray, actual_ranks: np.ndarray
) -> str | None:
    known = ~profile.is_missing
    values, amounts = profile.values[known], actual[known]
    if len(values) < 8 or profile.column.kind == "date" or is_named_as_time(profile.name):
        return None
    if profile.column.kind == "number" and _is_in_the_same_order(values, amounts):
        return f"It is a copy or recoding of the target {quote(target.name)}"
    if not 2 <= profile.distinct <= min(MOST_BANDS, len(values) / 10):
        return None
    order = np.argsort(actual_ranks[known])
    changes = np.flatnonzero(np.diff(values[order]))
    if len(changes) != len(np.unique(values)) - 1 or not len(changes):
        return None
    # Bands cut from the target touch each other. Groups that merely lie apart leave gaps.
    steps = np.diff(amounts[order])
    touching = steps.any() and steps[changes].max() <= 20 * np.median(steps[steps > 0])
    return f"It sorts the target {quote(target.name)} into bands" if touching else None


def _is_in_the_same_order(values: np.ndarray, amounts: np.ndarray) -> bool:
    """A recoding keeps even close neighbours in order. Last year's figure, however good a guide, does not."""
    few = slice(None, None, len(values) // ORDER_ROWS + 1)
    agreement = correlation(ranks(values[few]), ranks(amounts[few]))
    if not abs(agreement) > SAME_ORDER:
        return False
    rising = values * np.sign(agreement)
    in_order = rising[np.lexsort((rising, amounts))]
    if len(values) < FEWEST_TO_SHOW_ORDER:
        return abs(correlation(values, amounts)) > SAME_SCALE
    return bool(np.mean(in_order[1:] < in_order[:-1]) <= 1 - SAME)


def _filled_with_outcome(profile: Profile, classes: np.ndarray, names: list[str]) -> Leak | None:
    sizes = np.bincount(classes, minlength=len(names))
    for filled, wording, is_loose in _ways_of_being_filled(profile):
        counts = np.bincount(classes[filled], minlength=len(names))
        outcome, total = int(counts.argmax()), int(counts.sum())
        if total < FEWEST_FILLED or total > len(classes) - FEWEST_EMPTY:
            continue
        purity = counts[outcome] / total
        usual = sizes[outcome] / len(classes)
        allowed = LEFT_OVER if usual <= COMMON_OUTCOME and not is_loose else STRICT_LEFT_OVER
        is_pure = (
            purity >= PURE
            and 1 - purity <= allowed * (1 - usual)
            and wilson(counts[outcome], total, BEYOND_CHANCE)[0] > usual
        )
        covers_outcome = counts[outcome] >= COVERS * sizes[outcome]
        if is_pure and usual < 1 and (covers_outcome or not is_loose):
            return Leak(
                f"{percent(purity, 0)} of the rows where it {wording} have {names[outcome]}, "
                f"against {percent(usual, 0)} of all rows",
                filled,
            )
    return None


def _ways_of_being_filled(profile: Profile) -> list[Filling]:
    present, column = ~profile.is_missing, profile.column
    ways = [Filling(present, "is filled in", is_loose=False)] if profile.missing else []
    if column.kind == "category" and profile.distinct > 2:
        counts = np.bincount(profile.bins)
        code = int(counts[1:].argmax()) + 1 if len(counts) > 1 else 0
        if code and counts[code] > 0.4 * len(present):
            level = column.levels[code - 1]
            is_loose = not _NOT_APPLICABLE.fullmatch(str(level))
            ways.append(Filling(present & (profile.values != code), f"is not {quote(level)}", is_loose))
    elif column.kind == "number" and profile.distinct > 5 and (profile.values == 0).mean() > 0.3:
        ways.append(Filling(present & (profile.values != 0), "is not 0", is_loose=True))
    return ways


def shares_information(profile: Profile, mark: np.ndarray) -> bool:
    """Whether a flag, or a column's being filled in, says the same as another column's being filled in."""
    codes = profile.bins if profile.distinct <= 2 else profile.is_missing.astype(np.intp)
    return is_recoding(codes, mark.astype(np.intp))
