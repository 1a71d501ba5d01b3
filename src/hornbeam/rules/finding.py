"""From a table to its rules, or to one small tree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..export.nodes import NodeFacts
from ..model.paths import walk
from ..screening.check import screen
from ..screening.holdout import Holdout, hold_out
from ..screening.problem import Problem, pose
from ..tables.reading.names import resolve_name
from ..threads import thread_count
from ..train.options import FEWEST_ROWS_TO_TUNE, TreeOptions, check, is_whole
from ..train.tree import fit_tree
from .confirming import Examiner
from .mining import Miner
from .results import Rules, TreeNode

HELD_OUT = 0.3
SEARCH_ROWS = 40_000
SEARCH_CELLS = 8_000_000
RARE_ROWS = 1000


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
    check(
        "max_rules",
        max_rules,
        is_whole(max_rules, 1 + tree) and max_rules <= 200,
        f"a whole number from {1 + tree} to 200",
    )
    check(
        "max_conditions",
        max_conditions,
        is_whole(max_conditions, 1) and max_conditions <= 8,
        "a whole number from 1 to 8",
    )
    check("min_rows", min_rows, min_rows is None or is_whole(min_rows, 1), "a whole number from 1")
    check("leaves", leaves, tree or leaves == "constant", '"constant" without --tree')
    problem, screening = screen(pose(data, target, aside=[split_by] if split_by else [], **options), keep)
    if tree and problem.rows < FEWEST_ROWS_TO_TUNE and not split_by:
        holdout = Holdout(np.arange(problem.rows), np.arange(problem.rows), "")
        held_out_rows = 0
    else:
        holdout = hold_out(
            problem, HELD_OUT, split_by and resolve_name(split_by, problem.table.frame.columns), seed
        )
        held_out_rows = len(holdout.testing)
    rows = problem.sample(_search_size(problem), holdout.training, seed)
    least = (
        max(round(min_rows * len(rows) / len(holdout.testing)), 1)
        if min_rows
        else min(max(len(rows) // 500, 15), len(rows) // 10 + 1)
    )
    result = Rules(
        problem.target.name,
        problem.target.classes,
        problem.rows,
        len(rows),
        held_out_rows,
        holdout.description,
        0,
        screening.left_out,
        screening.suspects,
        [],
    )
    if tree:
        return _with_tree(
            result,
            problem,
            holdout,
            rows,
            TreeOptions(
                max_leaf_nodes=max_rules, min_samples_leaf=least if min_rows else "auto", leaves=leaves
            ),
            seed,
        )
    candidates = Miner(problem, rows, least, max_conditions, seed, thread_count()).mine(max_rules)
    rules = Examiner(problem, holdout, len(candidates)).confirm(candidates)
    return replace(
        result, tested=len(candidates), rules=[rule for rule in rules if rule.rows >= (min_rows or 0)]
    )


def _search_size(problem: Problem) -> int:
    size = max(min(SEARCH_ROWS, SEARCH_CELLS // len(problem.inputs)), 3000)
    if len(problem.target.classes) != 2:
        return size
    rarest = int(np.bincount(problem.actual.astype(np.intp)).min())
    return max(size, min(RARE_ROWS * problem.rows // rarest, 8 * size))


def _with_tree(
    result: Rules,
    problem: Problem,
    holdout: Holdout,
    rows: np.ndarray,
    options: TreeOptions,
    seed: int,
) -> Rules:
    model = fit_tree(problem.frame(rows), problem.outcome(rows), options, seed, thread_count())
    facts, nodes = NodeFacts(model, 0), []
    examiner = Examiner(problem, holdout, int(facts.tree.is_leaf.sum()))
    for step in walk(model, facts.tree):
        # Every row of the table must land in a leaf, so what only the held-out rows have is said as well.
        path = [
            each.shortest(
                bool(problem.cells(each.column.name).is_missing().any()), examiner.has_unseen(each.column)
            )
            for each in step.path
        ]
        outcome = (
            int(facts.probabilities(step.node).argmax())
            if len(problem.target.classes) > 2
            else problem.target.positive
        )
        last = str(step.condition.as_trained()) if step.condition else "all rows"
        nodes.append(
            TreeNode(
                step.node,
                step.depth,
                last,
                bool(facts.tree.is_leaf[step.node]),
                replace(
                    examiner.measure(path, outcome),
                    formula=facts.formula(step.node) if model.ensemble.slope_columns else None,
                ),
            )
        )
    rules = [node.summary for node in nodes if node.leaf and (node.depth or node.summary.formula)]
    return replace(result, tested=len(rules), rules=rules, _nodes=nodes, _model=model)
