"""Sharing the places of a list among the sides of the average, or among the classes, and filling them."""

from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from ..model.schema import Column
from ..problem.definition import Problem
from ..support.progress import report
from ..support.threads import thread_count
from ..train.rows import sample_rows
from .columns import Encoded, unless_taken
from .combinations import useful_combinations
from .gain import Gain, Side, facing, tamed
from .grid import Grid
from .guide import guiding_predictions
from .mining import Entry, Miner, Search

GRID_ROWS = 10_000
GRID_COLUMNS = 24
LABEL_WEIGHT = 0.15
"""The labels keep this share of the signal, since they alone know where a sharp edge lies."""
LEAST_NOISE = 0.01
RARE = 0.4
WORTH_WORKING_THROUGH = 0.25
"""While the main side covers less than this share of the rows, it takes one more place."""
REPEATED_CLASS = 0.4
"""Each rule that a class has already discounts its next by this factor."""
MOST_CLASSES = 12
STEP = "Mining rules"


class Candidate(NamedTuple):
    conditions: list[Condition]
    side: Side


class Limits(NamedTuple):
    rules: int
    conditions: int
    fewest_rows: int


def find_candidates(
    problem: Problem, columns: list[Column], rows: np.ndarray, limits: Limits, seed: int
) -> list[Candidate]:
    table, actual, target = Encoded.of(problem, rows), problem.actual[rows], problem.target
    if actual.min() == actual.max():
        return []

    def miners_of(outcome: int) -> dict[Side, Miner]:
        labels = (actual == outcome).astype(np.float64) if target.classes else tamed(actual)
        return _miners(problem, table, columns, labels, outcome, limits, seed)

    if len(target.classes) > 2:
        sizes = np.bincount(actual.astype(np.intp))
        commonest = np.argsort(-sizes, kind="stable")[
            : min(limits.rules, MOST_CLASSES, np.count_nonzero(sizes))
        ]
        miners = {Side(each, 1): miners_of(each)[Side(each, 1)] for each in commonest.tolist()}
        _fill_by_merit(miners, limits.rules)
        for miner in miners.values():
            miner.reconsider()
    else:
        miners = miners_of(target.positive)
        _fill_both_sides(miners[Side(target.positive, 1)], miners[Side(target.positive, -1)], limits.rules)
    report(STEP, limits.rules, limits.rules)
    return [Candidate(entry.conditions, side) for side, miner in miners.items() for entry in miner.entries]


def _miners(
    problem: Problem,
    table: Encoded,
    columns: list[Column],
    labels: np.ndarray,
    outcome: int,
    limits: Limits,
    seed: int,
) -> dict[Side, Miner]:
    """For above the average, and for below it."""
    is_class = bool(problem.target.classes)

    def guided(columns: list[Column]) -> tuple[np.ndarray, list[Column], float | None]:
        predicted, importances = guiding_predictions(table, columns, labels, is_class, seed, thread_count())
        ranked = [columns[place] for place in np.argsort(-importances, kind="stable")[:GRID_COLUMNS]]
        noise = max(np.var(labels - predicted), LEAST_NOISE * labels.var())
        return predicted, ranked, None if is_class else float(noise)

    predicted, ranked, noise = guided(columns)
    combinations = useful_combinations(table, ranked, labels, Gain(labels.mean(), noise))
    if derived := unless_taken(combinations, problem):
        predicted, ranked, noise = guided([*ranked, *derived])
    signal = LABEL_WEIGHT * labels + (1 - LABEL_WEIGHT) * predicted
    grid_rows = sample_rows(table.rows, GRID_ROWS, seed)
    search = Search(table, Grid(table, ranked, grid_rows), grid_rows, limits.fewest_rows, limits.conditions)
    miners = {}
    for sign in (1, -1):
        turned = facing(labels, sign, is_class)
        gain = Gain(turned.mean(), noise)
        miners[Side(outcome, sign)] = Miner(search, turned, facing(signal, sign, is_class), gain)
    return miners


def _fill_both_sides(above: Miner, below: Miner, count: int) -> None:
    """Most places go to the side where the rarer class is: that is where there is most to find."""
    is_class, share = above.gain.noise is None, above.gain.average
    main, other = (below, above) if is_class and share > 1 - RARE else (above, below)
    is_lopsided = is_class and min(share, 1 - share) < RARE
    most_for_other = (3 * count + 3) // 8
    places = count - (count // 4 if is_lopsided else most_for_other)
    _fill(main, places, count)
    if len(main.entries) == places < count - 1 and main.covered.mean() < WORTH_WORKING_THROUGH:
        _fill(main, places + 1, count)
    main.reconsider()
    other.follow(main)
    _fill(other, min(count - len(main.entries), most_for_other if main.entries else count), count)
    other.reconsider()


def _fill(miner: Miner, places: int, total: int) -> None:
    while len(miner.entries) < places and (entry := miner.proposal()):
        miner.add(entry)
        report(STEP, len(miner.entries) - 1, total)


def _fill_by_merit(miners: dict[Side, Miner], count: int) -> None:
    """With many classes, places are too few to grade the rules of one."""
    proposals: dict[Miner, Entry | None] = {}
    for done in range(count):
        proposals |= {
            miner: miner.proposal_at_the_end() for miner in miners.values() if miner not in proposals
        }
        offers = [(miner, entry) for miner, entry in proposals.items() if entry]
        if not offers:
            return
        miner, entry = max(offers, key=lambda offer: offer[1].score * REPEATED_CLASS ** len(offer[0].entries))
        miner.add(entry)
        del proposals[miner]
        report(STEP, done, count)
