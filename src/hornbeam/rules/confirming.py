"""Keeping the candidates that hold on held-out rows, in the order in which to work through them."""

import math

import numpy as np

from ..metrics.statistics import z_score
from ..problem.holdout import Holdout
from .candidates import Candidate
from .columns import first_matches
from .examiner import Examiner
from .gain import Gain, Side

LIST_ERROR_RATE = 0.01
LEAST_LIFT = 0.05
"""A rate within this share of the average would print as 1.0 times it."""
ADDS_SOMETHING = 2.0
"""Standard errors by which the rows that a rule adds must differ from the average, over the whole table."""
STANDS_OUT = 3.0  # standard errors
SOME_REST = 0.1
FEW_OTHERS = 0.01
PRIOR_ROWS = 5


def confirm(
    candidates: list[Candidate], masks: list[np.ndarray], whole: Examiner, holdout: Holdout, min_rows: int
) -> list[int]:
    """The places of the confirmed candidates, in list order. `masks` and `whole` cover all rows."""
    held = Examiner(whole.target, whole.actual[holdout.testing], holdout.groups)
    sides = [each.side for each in candidates]
    if _list_strength(sides, masks, whole, held, holdout) < z_score(2 * LIST_ERROR_RATE):
        return []
    waiting = [
        place
        for place, mask in enumerate(masks)
        if _stands_alone(mask[holdout.testing], sides[place], held, min_rows)
    ]
    waiting = _without_background(waiting, sides, masks, whole)
    listed: list[int] = []
    is_open = np.ones(len(whole.actual), bool)
    while waiting:
        place = max(waiting, key=lambda each: _priority(masks[each] & is_open, sides[each], whole))
        waiting.remove(place)
        added, side = masks[place] & is_open, sides[place]
        # The opposite of an only rule says nothing that the rule does not.
        is_opposite = len(listed) == 1 and (masks[place] == is_open).all() and len(whole.target.classes) <= 2
        if not is_opposite and _differs(added, side, whole) and held.excess(added[holdout.testing], side) > 0:
            listed.append(place)
            is_open &= ~added
    return listed


def _list_strength(
    sides: list[Side], masks: list[np.ndarray], whole: Examiner, held: Examiner, holdout: Holdout
) -> float:
    """By how many standard errors the candidates' predictions go with the held-out outcomes.

    It is one test, which pools the evidence for all of them, so a small table can pass it.
    """
    products, by_chance = np.zeros(len(holdout.testing)), 0.0
    for outcome in {side.outcome for side in sides}:
        own = [mask for mask, side in zip(masks, sides, strict=True) if side.outcome == outcome]
        segments = first_matches(own, len(whole.actual))
        searched, signal = segments[holdout.training], whole.signal(outcome)[holdout.training]
        sums, sizes = (np.bincount(searched, each, len(own) + 1) for each in (signal - signal.mean(), None))
        predicted = (sums / (sizes + PRIOR_ROWS))[segments[holdout.testing]]
        predicted, actual = predicted - predicted.mean(), held.signal(outcome)
        products += predicted * (actual - actual.mean())
        by_chance += (predicted**2).sum() * actual.var()
    by_group = products if holdout.groups is None else np.bincount(holdout.groups, products)
    # A rare class or a long tail can make either estimate of the variance too small.
    variance = max(by_chance, ((by_group - by_group.mean()) ** 2).sum())
    return products.sum() / math.sqrt(variance) if variance else 0.0


def _stands_alone(mask: np.ndarray, side: Side, held: Examiner, min_rows: int) -> bool:
    least = LEAST_LIFT * held.values(side.outcome).mean() if held.is_class else 0.0
    return mask.sum() >= min_rows and held.is_clearly_on(mask, side) and held.excess(mask, side) > least


def _without_background(
    places: list[int], sides: list[Side], masks: list[np.ndarray], whole: Examiner
) -> list[int]:
    """Once a few segments are set apart, the rows that remain all lie on the other side of the average.

    So a rule of the side with more rows must also stand out among those.
    """
    by_sign = {sign: [masks[place] for place in places if sides[place].sign == sign] for sign in (1, -1)}
    if not all(by_sign.values()):
        return places
    covered = {sign: np.logical_or.reduce(each) for sign, each in by_sign.items()}
    narrow = min(covered, key=lambda sign: covered[sign].sum())
    remaining, signal = ~covered[narrow], whole.signal(sides[0].outcome)
    rest = remaining & ~covered[-narrow]

    def stands_out(mask: np.ndarray) -> bool:
        own, others = signal[remaining & mask], signal[rest if rest.mean() > SOME_REST else remaining & ~mask]
        gain = Gain(0.0, None if whole.is_class else float(signal[remaining].var()) or 1.0)
        if len(others) < FEW_OTHERS * len(own):
            return narrow < 0  # "everyone else" is worth saying only where the outcome is
        return -narrow * gain.contrast(own, others) > STANDS_OUT

    return [place for place in places if sides[place].sign == narrow or stands_out(masks[place])]


def _priority(added: np.ndarray, side: Side, whole: Examiner) -> tuple[int, float]:
    signal = whole.signal(side.outcome)
    mean = (signal[added].sum() + PRIOR_ROWS * signal.mean()) / (added.sum() + PRIOR_ROWS)
    return side.sign, side.sign * mean


def _differs(added: np.ndarray, side: Side, whole: Examiner) -> bool:
    signal = whole.signal(side.outcome)
    excess = side.sign * (signal[added] - signal.mean()).sum()
    return bool(excess > ADDS_SOMETHING * signal.std() * math.sqrt(added.sum()))
