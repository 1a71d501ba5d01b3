"""A verdict for each column."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..errors import HornbeamError, count_of, printable, quote
from ..model.schema import Kind
from ..results import Result, paragraphs, text_table
from ..scoring.statistics import ranks
from ..tables.reading.names import resolve_names
from ..threads import in_order, thread_count
from .identifiers import clock_remark, id_evidence
from .leaks import find_leak, shares_information
from .problem import Problem, pose
from .profile import profile_of
from .suspects import find_suspects

Verdict = Literal["ok", "suspect", "leak", "id", "constant"]
SAMPLE_ROWS = 30_000
SAMPLE_CELLS = 4_000_000
RARE_ROWS = 300


@dataclass(frozen=True)
class ColumnCheck:
    name: str
    kind: Kind
    missing: int
    verdict: Verdict
    evidence: str


@dataclass(frozen=True, repr=False)
class Screening(Result):
    """What a job did about its columns."""

    left_out: list[ColumnCheck]
    suspects: list[ColumnCheck]

    def __str__(self) -> str:
        left_out = (
            "Left out (--keep NAME puts one back):\n" + _listing(self.left_out) if self.left_out else ""
        )
        suspects = "Suspects, still in use. Would each be known before the outcome?\n" + _listing(
            self.suspects
        )
        return paragraphs(
            left_out,
            f"{suspects}\n  To leave them out: {drop_options(self.suspects)}" if self.suspects else "",
        )


@dataclass(frozen=True, repr=False)
class Check(Result):
    target: str
    rows: int
    sampled_rows: int
    columns: list[ColumnCheck]

    def __getitem__(self, name: str) -> ColumnCheck:
        return {column.name: column for column in self.columns}[name]

    @property
    def suspects(self) -> list[ColumnCheck]:
        return [column for column in self.columns if column.verdict == "suspect"]

    @property
    def ranked(self) -> list[ColumnCheck]:
        return sorted(
            self.columns, key=lambda column: ("leak", "suspect", "id", "constant", "ok").index(column.verdict)
        )

    def __str__(self) -> str:
        rows = [("column", "kind", "missing", "verdict", "evidence")]
        rows += [
            (each.name, each.kind, f"{each.missing:,}", each.verdict, each.evidence) for each in self.ranked
        ]
        head = (
            f"{count_of(len(self.columns), 'column')} checked against {quote(self.target)}, on "
            f"{count_of(self.rows, 'row')}."
        )
        if self.sampled_rows < self.rows:
            head += f" Counts cover all of them; the search for leaks used a sample of {self.sampled_rows:,}."
        return paragraphs(
            head,
            text_table(rows, (0, 1, 3, 4)),
            f"To leave the suspects out: {drop_options(self.suspects)}" * bool(self.suspects),
        )


def drop_options(columns: list[ColumnCheck]) -> str:
    return " ".join(f"--drop {printable(shlex.quote(column.name))}" for column in columns)


def _listing(columns: list[ColumnCheck]) -> str:
    return text_table([(each.name, each.verdict, each.evidence) for each in columns], (0, 1, 2))


def check_columns(data: Any, target: str, **options: Any) -> Check:
    """Say of each column whether it is an ID, a leak, a suspect, a constant or fine, and why.

    `data` is a frame, a path or a database URL. The options are `task`, `positive` and those of `read_table`.
    """
    return check(pose(data, target, **options))


def check(problem: Problem) -> Check:
    size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // len(problem.inputs)), 2000)
    if problem.target.classes:  # enough rows to see a rare outcome
        rarest = (
            np.bincount(problem.actual.astype(np.intp)).min()
            if len(problem.target.classes) == 2
            else problem.rows
        )
        size = max(size, min(RARE_ROWS * problem.rows // rarest, 10 * size))
    sample = problem.sample(size)
    actual, target = problem.actual[sample], problem.target
    actual_ranks = ranks(actual)
    threads = thread_count() if problem.rows > 20_000 else 1
    profiles = list(
        in_order(lambda name: profile_of(problem, name, sample), problem.inputs, threads, "Checking columns")
    )

    found: dict[str, tuple[Verdict, str]] = {}
    marks: dict[str, np.ndarray] = {}
    for profile in profiles:
        if profile.distinct + bool(profile.missing) <= 1:
            found[profile.name] = (
                "constant",
                "It is missing in every row" if profile.missing else "It has the same value in every row",
            )
            continue
        leak = find_leak(profile, target, actual, actual_ranks)
        if leak and leak.mark is not None:
            marks[profile.name] = leak.mark
        identifies = id_evidence(profile, problem.rows, profile.name in problem.table.keys)
        if identifies and not (leak and leak.mark is not None):
            found[profile.name] = (
                "id",
                identifies
                + clock_remark(profile, [each for each in profiles if each is not profile], actual_ranks),
            )
        elif leak:
            found[profile.name] = "leak", leak.evidence
    for profile in profiles:
        if profile.name not in found and (
            twin := next((name for name, mark in marks.items() if shares_information(profile, mark)), None)
        ):
            found[profile.name] = "leak", f"It says the same as whether {quote(twin)}, a leak, is filled in"

    suspects, strengths = find_suspects(
        [profile for profile in profiles if profile.name not in found], target, actual, actual_ranks
    )
    found |= {name: ("ok", evidence) for name, evidence in strengths.items()}
    found |= {name: ("suspect", evidence) for name, evidence in suspects.items()}
    columns = [
        ColumnCheck(each.name, each.column.kind, each.missing, found[each.name][0], found[each.name][1] + ".")
        for each in profiles
    ]
    return Check(target.name, problem.rows, len(sample), columns)


def screen(problem: Problem, keep: Sequence[str] = ()) -> tuple[Problem, Screening]:
    """Leave out the IDs, leaks and constants, but for those in `keep`."""
    result = check(problem)
    kept = resolve_names(keep, problem.table.frame.columns)
    left_out = [
        column
        for column in result.columns
        if column.verdict in ("id", "leak", "constant") and column.name not in kept
    ]
    suspects = result.suspects
    if len(left_out) == len(problem.inputs):
        varying = [
            column for column in left_out if column.verdict != "constant" and column.kind != "category"
        ]
        if len(varying) != 1 or sum(column.verdict != "constant" for column in left_out) != 1:
            reasons = " ".join(f"{quote(column.name)}: {column.evidence}" for column in left_out[:4])
            raise HornbeamError(
                f"Every column is an ID, a leak or a constant. {reasons} Pass --keep NAME to use one anyway."
            )
        # A table of one input and a target can only be asking how the one depends on the other.
        only = varying[0]
        left_out.remove(only)
        suspects = [
            ColumnCheck(
                only.name,
                only.kind,
                only.missing,
                "suspect",
                f"{only.evidence} It is the only input, so it stays.",
            )
        ]
    unwanted = {column.name for column in left_out}
    return problem.with_inputs([name for name in problem.inputs if name not in unwanted]), Screening(
        left_out, suspects
    )
