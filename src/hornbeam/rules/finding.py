"""From a table to its rules, or to one small tree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..export.nodes import NodeFacts
from ..model.paths import Step, walk
from ..problem.definition import Problem, SampleSize, define_problem
from ..problem.holdout import Holdout, hold_out
from ..problem.name_hints import time_columns
from ..screening.check import screen
from ..support.checks import check, is_whole
from ..support.results import with_notices
from ..support.threads import thread_count
from ..tables.reading.names import resolve_name
from ..train.fit import fit_model
from ..train.options import TreeOptions
from ..train.tuning.constants import FEWEST_ROWS_TO_TUNE
from .confirming import Examiner
from .mining import Miner
from .rule_list import Rules, TreeNode

HELD_OUT = 0.3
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
    problem, screening = screen(
        define_problem(data, target, keep=keep, aside=[split_by] if split_by else [], **options), keep
    )
    tests_on_training = tree and problem.rows < FEWEST_ROWS_TO_TUNE and not split_by
    if tests_on_training:
        holdout = Holdout(training=np.arange(problem.rows), testing=np.arange(problem.rows), description="")
    else:
        split_by = split_by and resolve_name(split_by, problem.table.frame.columns)
        holdout = hold_out(problem.split(split_by or problem.split_by), HELD_OUT, seed)
    rows = problem.sample(SEARCH.rows_for(problem), holdout.training, seed)
    least = _fewest_search_rows(min_rows, len(rows), len(holdout.testing))
    result = Rules(
        target=problem.target.name,
        classes=problem.target.classes,
        rows=problem.rows,
        search_rows=len(rows),
        held_out_rows=0 if tests_on_training else len(holdout.testing),
        held_out=holdout.description,
        tested=0,
        left_out=screening.left_out,
        suspects=screening.suspects,
        rules=[],
    )
    if tree:
        leaf_rows = least if min_rows else "auto"
        tree_options = TreeOptions(
            max_leaf_nodes=max_rules,
            min_samples_leaf=leaf_rows,
            leaves=leaves,
            time_columns=time_columns(problem.inputs),
        )
        return _with_tree(result, problem, holdout, rows, tree_options, seed)
    candidates = Miner(problem, rows, least, max_conditions, seed, thread_count()).mine(max_rules)
    confirmed = Examiner(problem, holdout, len(candidates)).confirm(candidates)
    rules = [rule for rule in confirmed if rule.rows >= (min_rows or 0)]
    return replace(result, tested=len(candidates), rules=rules)


def _check_options(
    max_rules: int, max_conditions: int, min_rows: int | None, tree: bool, leaves: str
) -> None:
    _check_between("max_rules", max_rules, 2 if tree else 1, MOST_RULES)
    _check_between("max_conditions", max_conditions, 1, MOST_CONDITIONS)
    check("min_rows", min_rows, min_rows is None or is_whole(min_rows, 1), "a whole number from 1")
    check("leaves", leaves, tree or leaves == "constant", '"constant" without --tree')


def _check_between(name: str, value: int, least: int, most: int) -> None:
    check(name, value, is_whole(value, least) and value <= most, f"a whole number from {least} to {most}")


def _fewest_search_rows(min_rows: int | None, search_rows: int, held_out_rows: int) -> int:
    """How many searched rows a rule must cover: by default 0.2% and at least 15, but a tenth of a small table."""
    if min_rows:
        return max(round(min_rows * search_rows / held_out_rows), 1)
    return min(max(search_rows // 500, 15), search_rows // 10 + 1)


def _with_tree(
    result: Rules, problem: Problem, holdout: Holdout, rows: np.ndarray, options: TreeOptions, seed: int
) -> Rules:
    model = fit_model(problem.frame(rows), problem.outcome(rows), options, seed, thread_count()).model
    facts = NodeFacts(model, 0)
    examiner = Examiner(problem, holdout, int(facts.tree.is_leaf.sum()))
    is_multiclass = len(problem.target.classes) > 2

    def measured(step: Step) -> TreeNode:
        # Every row of the table must land in a leaf, so what only the held-out rows have is said as well.
        path = [
            each.shortest(examiner.has_missing(each.column), examiner.has_unseen(each.column))
            for each in step.path
        ]
        outcome = int(facts.probabilities[step.node].argmax()) if is_multiclass else problem.target.positive
        formula = facts.formula(step.node) if model.slopes else None
        return TreeNode(
            id=step.node,
            depth=step.depth,
            rule=step.rule,
            leaf=bool(facts.tree.is_leaf[step.node]),
            summary=replace(examiner.measure(path, outcome), formula=formula),
        )

    nodes = [measured(step) for step in walk(model, facts.tree)]
    rules = [node.summary for node in nodes if node.leaf and (node.depth or node.summary.formula)]
    return replace(result, tested=len(rules), rules=rules, _nodes=nodes, _model=model)
