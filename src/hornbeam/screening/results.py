"""The verdicts on columns, as they are reported."""

import shlex
from dataclasses import dataclass
from typing import Literal

from ..errors import count_of, printable, quote
from ..model.schema import Kind
from ..results import Result, paragraphs, text_table

Verdict = Literal["ok", "suspect", "leak", "id", "constant"]
WORST_FIRST = ("leak", "suspect", "id", "constant", "ok")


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
        parts = []
        if self.left_out:
            parts.append(f"Left out (--keep NAME puts one back):\n{_listing(self.left_out)}")
        if self.suspects:
            parts.append(
                "Suspects, still in use. Would each be known before the outcome?\n"
                f"{_listing(self.suspects)}\n"
                f"  To leave them out: {drop_options(self.suspects)}"
            )
        return paragraphs(*parts)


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
        return sorted(self.columns, key=lambda column: WORST_FIRST.index(column.verdict))

    def __str__(self) -> str:
        rows = [("column", "kind", "missing", "verdict", "evidence")]
        rows += [
            (each.name, each.kind, f"{each.missing:,}", each.verdict, each.evidence) for each in self.ranked
        ]
        columns = count_of(len(self.columns), "column")
        head = f"{columns} checked against {quote(self.target)}, on {count_of(self.rows, 'row')}."
        if self.sampled_rows < self.rows:
            head += f" Counts cover all of them; the search for leaks used a sample of {self.sampled_rows:,}."
        advice = f"To leave the suspects out: {drop_options(self.suspects)}" if self.suspects else ""
        return paragraphs(head, text_table(rows, left=(0, 1, 3, 4)), advice)


def drop_options(columns: list[ColumnCheck]) -> str:
    return " ".join(f"--drop {printable(shlex.quote(column.name))}" for column in columns)


def _listing(columns: list[ColumnCheck]) -> str:
    return text_table([(each.name, each.verdict, each.evidence) for each in columns], left=(0, 1, 2))
