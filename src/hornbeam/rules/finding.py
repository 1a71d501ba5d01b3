"""From a table to its rules, or to one small tree."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.schema import Target
from ..problem.definition import Problem, SampleSize, split_columns
from ..problem.holdout import Holdout, hold_out
from ..problem.large_sources import define_whole_or_sample
from ..problem.name_hints import time_columns
from ..screening.check import screen
from ..support.checks import check, is_whole
from ..support.errors import count_of
from ..support.interface import option
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import thread_count
from ..train.fit import fit_model
from ..train.options import TreeOptions
from ..train.tuning.constants import FEWEST_ROWS_TO_TUNE
from .alternatives import Alternatives
from .candidates import Limits, find_candidates
from .columns import Encoded, rule_columns
from .confirming import confirm
from .examiner import Examiner
from .gain import Side
from .measuring import Measurer
from .one_tree import measured_nodes
from .rule import Rule
from .rule_list import Rules
from .segments import Segment, Segments

LEAST_HELD_OUT, MOST_HELD_OUT = 0.2, 0.3
CASES_TO_CONFIRM = 70
SEARCH = SampleSize(most_rows=40_000, most_cells=8_000_000, fewest_rows=3000, rare_rows=1000, most_growth=8)
MOST_RULES = 200
MOST_CONDITIONS = 8


@with_notices
def find_rules(
    data: Any,
    target: str,
    *,
    max_rules: int = 8,
    max_conditions: int = 3,
    min_rows: int | None = None,
    tree: bool = False,
    leaves: str = "constant",
    split_by: str | None = None,
    keep: Sequence[str] = (),
    seed: int = 0,
    **options: Any,
) -> Rules:
    """Leave out IDs and leaks, then find a few short rules and confirm them on held-out rows.

    `data` is a frame, a path or a database URL. `min_rows` is the fewest held-out rows that a rule may
    cover. With `tree`, the rules are the leaves of one tree. The other options are `task`, `positive` and
    those of `read_table`.
    """
    _check_options(max_rules, max_conditions, min_rows, tree, leaves)
    problem, large = define_whole_or_sample(data, target, keep=keep, aside=split_columns(split_by), **options)
    if large:
        notify(f"Worked on a sample of {count_of(problem.rows, 'row')}, drawn from all {large.rows:,}.")
    problem, screening = screen(problem, keep, split_by)
    tests_on_training = tree and problem.rows < FEWEST_ROWS_TO_TUNE and not problem.split_by
    if tests_on_training:
        holdout = Holdout(training=np.arange(problem.rows), testing=np.arange(problem.rows), description="")
    else:
        holdout = hold_out(problem, _share_to_hold_out(problem), seed)
    rows = problem.sample(SEARCH.rows_for(problem), holdout.training, seed)
    least = _fewest_search_rows(min_rows, len(rows), len(holdout.testing))
    measurer = Measurer(problem, holdout, large)
    result = Rules(
        target=problem.target.name,
        classes=problem.target.classes,
        rows=problem.rows,
        overall=_overall(problem),
        search_rows=len(rows),
        held_out_rows=0 if tests_on_training else len(holdout.testing),
        held_out=holdout.description,
        tested=0,
        left_out=screening.left_out,
        suspects=screening.suspects,
        rules=[],
        coverage={},
        _segments=Segments(problem.target, [], {}),
    )
    if tree:
        tree_options = TreeOptions(
            max_leaf_nodes=max_rules,
            min_samples_leaf=least if min_rows else "auto",
            leaves=leaves,
            time_columns=time_columns(problem.inputs),
        )
        result = _with_tree(result, measurer, rows, tree_options, seed)
    else:
        limits = Limits(max_rules, max_conditions, least)
        result = _with_list(result, measurer, holdout, rows, limits, min_rows or 1, seed)
    reading = measurer.reading_for(condition for rule in result.rules for condition in rule.conditions)
    segments = Segments(problem.target, [_as_segment(rule, problem.target) for rule in result.rules], reading)
    return replace(result, rules=measurer.with_all_rows(result.rules), _segments=segments)


def _check_options(
    max_rules: int, max_conditions: int, min_rows: int | None, tree: bool, leaves: str
) -> None:
    _check_between("max_rules", max_rules, 2 if tree else 1, MOST_RULES)
    _check_between("max_conditions", max_conditions, 1, MOST_CONDITIONS)
    check("min_rows", min_rows, min_rows is None or is_whole(min_rows, 1), "a whole number from 1")
    check("leaves", leaves, tree or leaves == "constant", f'"constant" without {option("tree", True)}')


def _check_between(name: str, value: int, least: int, most: int) -> None:
    check(name, value, is_whole(value, least) and value <= most, f"a whole number from {least} to {most}")


def _share_to_hold_out(problem: Problem) -> float:
    """Rows serve the search best, once there are enough to confirm it. Dates and groups say less for each row."""
    if problem.split_by:
        return MOST_HELD_OUT
    cases = problem.rows - int(np.unique(problem.actual, return_counts=True)[1].max())
    return LEAST_HELD_OUT if LEAST_HELD_OUT * cases >= CASES_TO_CONFIRM else MOST_HELD_OUT


def _fewest_search_rows(min_rows: int | None, search_rows: int, held_out_rows: int) -> int:
    """How many searched rows a rule must cover: by default 0.2% and at least 15, but a tenth of a small table."""
    if min_rows:
        return max(round(min_rows * search_rows / held_out_rows), 1)
    return min(max(search_rows // 500, 15), search_rows // 10 + 1)


def _overall(problem: Problem) -> float:
    target = problem.target
    if len(target.classes) > 2:
        return math.nan
    return float(np.mean(problem.actual == target.positive if target.classes else problem.actual))


def _with_list(
    result: Rules,
    measurer: Measurer,
    holdout: Holdout,
    rows: np.ndarray,
    limits: Limits,
    min_rows: int,
    seed: int,
) -> Rules:
    problem = measurer.problem
    columns = rule_columns(problem)
    alternatives = Alternatives(Encoded.of(problem, rows), columns)
    candidates = [
        each._replace(conditions=alternatives.plainest(each.conditions))
        for each in find_candidates(problem, columns, rows, limits, seed)
    ]
    masks = [measurer.table.matches(each.conditions) for each in candidates]
    places = confirm(candidates, masks, Examiner(problem.target, problem.actual), holdout, min_rows)
    rules, coverage = measurer.in_turn([candidates[place] for place in places])
    rules = [replace(rule, alternative=alternatives.closest(rule.conditions)) for rule in rules]
    return replace(result, tested=len(candidates), rules=rules, coverage=coverage)


def _with_tree(result: Rules, measurer: Measurer, rows: np.ndarray, options: TreeOptions, seed: int) -> Rules:
    problem = measurer.problem
    model = fit_model(problem.frame(rows), problem.outcome(rows), options, seed, thread_count()).model
    nodes = measured_nodes(model, measurer)
    rules = [node.summary for node in nodes if node.leaf and (node.depth or node.summary.formula)]
    return replace(result, tested=len(rules), rules=rules, _nodes=nodes, _model=model)


def _as_segment(rule: Rule, target: Target) -> Segment:
    outcome = target.positive if rule.outcome is None else target.classes.index(rule.outcome)
    return Segment(
        rule.conditions,
        Side(outcome, 1 if rule.side == "above" else -1),
        rule.rate,
        rule.added.rate,
        rule.average,
    )
