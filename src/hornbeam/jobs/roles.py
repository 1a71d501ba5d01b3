"""Columns with a part of their own in a fit: weights, exposure, and inputs that predictions must rise or fall with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..problem.definition import Problem
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.interface import option
from ..support.progress import notify
from ..tables.reading.names import resolve_name, resolve_names
from ..train.exposure import as_rates, exposed_rows, multipliers
from ..train.outcome import Outcome, outcome_of


@dataclass(frozen=True)
class Roles:
    weight: str | None = None
    exposure: str | None = None
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()

    @property
    def aside(self) -> list[str]:
        """The columns that are no inputs."""
        return [name for name in (self.weight, self.exposure) if name]

    @property
    def constrained(self) -> list[str]:
        return [*self.increasing, *self.decreasing]

    def __bool__(self) -> bool:
        return bool(self.aside or self.constrained)

    def found_in(self, problem: Problem) -> "Roles":
        """With the names as the table spells them."""
        names = problem.table.frame.columns
        weight, exposure = (name and resolve_name(name, names) for name in (self.weight, self.exposure))
        found = Roles(
            weight, exposure, resolve_names(self.increasing, names), resolve_names(self.decreasing, names)
        )
        if problem.target.name in (*found.aside, *found.constrained):
            raise HornbeamError(
                f"{quote(problem.target.name)} is the target. {option('weight')}, {option('exposure')}, "
                f"{_directions()} name other columns."
            )
        if both := sorted(set(found.increasing) & set(found.decreasing)):
            raise HornbeamError(f"{_directions()} both name {listing(both)}. Keep one.")
        return found

    def rows_that_count(self, problem: Problem) -> Problem:
        """Without those whose weight or exposure is zero or missing."""
        for name, role in ((self.weight, "weight"), (self.exposure, "exposure")):
            if not name:
                continue
            values = multipliers(problem.cells(name), f"The {role} {quote(name)}", may_be_missing=True)
            kept = (
                values > 0 if role == "weight" else exposed_rows(values, problem.actual, problem.target.name)
            )
            if not kept_rows(kept, f"the {role} {quote(name)}", "zero or missing").all():
                problem = replace(problem, table=problem.table.filter(kept), actual=problem.actual[kept])
        return problem

    def weights(self, problem: Problem, rows: np.ndarray | None) -> np.ndarray | None:
        return _numbers(problem, self.weight, rows)

    def exposures(self, problem: Problem, rows: np.ndarray | None) -> np.ndarray | None:
        return _numbers(problem, self.exposure, rows)

    def outcome(self, problem: Problem, rows: np.ndarray | None, options: object) -> Outcome:
        outcome = problem.outcome(rows)
        if self.weight:
            actual = outcome.actual
            outcome = outcome_of(
                problem.target, actual, self.weights(problem, rows), outcome.groups, outcome.times
            )
        return as_rates(outcome, self.exposures(problem, rows), options)

    def directions(self, problem: Problem) -> list[int]:
        """As `monotonic_cst`, which speaks of the second class. These speak of the positive one."""
        if len(problem.target.classes) > 2:
            raise HornbeamError(
                f"{_directions()} need a numeric target or two classes. "
                f"Pass {option('positive')} to set one against the rest."
            )
        for name in self.constrained:
            cells = problem.cells(name)
            if cells.kind == "category":
                raise HornbeamError(
                    f"Column {quote(name)} is a category, so it has no order to keep. "
                    f"Leave it out of {_directions()}."
                )
        up = -1 if problem.target.classes and problem.target.positive == 0 else 1
        return [up * ((name in self.increasing) - (name in self.decreasing)) for name in problem.inputs]


def kept_rows(is_kept: np.ndarray, subject: str, fault: str) -> np.ndarray:
    """The same flags, after saying how many rows they leave out because the `subject` has the `fault`."""
    if not is_kept.any():
        raise HornbeamError(f"{subject[0].upper()}{subject[1:]} is {fault} in every row.")
    if not is_kept.all():
        notify(f"Left out {count_of(int((~is_kept).sum()), 'row')} where {subject} is {fault}.")
    return is_kept


def _directions() -> str:
    return f"{option('increasing')} and {option('decreasing')}"


def _numbers(problem: Problem, name: str | None, rows: np.ndarray | None) -> np.ndarray | None:
    return problem.cells(name).take(rows).values.astype(np.float64) if name else None
