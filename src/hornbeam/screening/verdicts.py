"""The verdicts on columns, as they are reported."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..model.schema import Kind
from ..problem.definition import RANDOM_ROWS
from ..support.description import Block, Code, Table, Text
from ..support.errors import count_of, printable, quote
from ..support.interface import option, worded
from ..support.results import Result
from .entities import Entity

Verdict = Literal["ok", "suspect", "leak", "id", "entity", "constant"]
WORST_FIRST = ("leak", "suspect", "id", "entity", "constant", "ok")
_NOUNS = {"id": "ID", "entity": "entity key"}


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

    def describe(self) -> Iterator[Block]:
        yield _listing(
            self.left_out, f"Left out ({worded(command='--keep NAME', python='keep=[name]')} puts one back):"
        )
        yield _listing(self.suspects, "Suspects, still in use. Would each be known before the outcome?")
        if self.suspects:
            yield Code(drop_options(self.suspects), "To leave them out:")


@dataclass(frozen=True, repr=False)
class Check(Result):
    target: str
    rows: int
    sampled_rows: int
    columns: list[ColumnCheck]
    entity: Entity | None  # its column may be one that was dropped

    def __getitem__(self, name: str) -> ColumnCheck:
        return {column.name: column for column in self.columns}[name]

    @property
    def suspects(self) -> list[ColumnCheck]:
        return [column for column in self.columns if column.verdict == "suspect"]

    @property
    def ranked(self) -> list[ColumnCheck]:
        return sorted(self.columns, key=lambda column: WORST_FIRST.index(column.verdict))

    def _tally(self) -> str:
        counts = Counter(column.verdict for column in self.ranked if column.verdict != "ok")
        found = [count_of(count, _NOUNS.get(verdict, verdict)) for verdict, count in counts.items()]
        return ", ".join(found if "leak" in counts else [*found, "no leak"])

    def describe(self) -> Iterator[Block]:
        columns, size = count_of(len(self.columns), "column"), count_of(self.rows, "row")
        yield Text(f"{columns} checked against {quote(self.target)}, on {size}: {self._tally()}.", "headline")
        if self.sampled_rows < self.rows:
            yield Text(
                f"Counts cover all of them; the search for leaks used a sample of {self.sampled_rows:,}.",
                "method",
            )
        rows = [
            (each.name, each.kind, f"{each.missing:,}", each.verdict, each.evidence) for each in self.ranked
        ]
        yield Table(rows, ("column", "kind", "missing", "verdict", "evidence"), left=(0, 1, 3, 4))
        if self.entity:
            yield Text(
                f"{quote(self.entity.column)} marks {self.entity.count:,} repeated entities, so rules, compare "
                f"and fit will hold out whole ones. Pass them {option('split_by', RANDOM_ROWS)} for random rows."
            )
        if self.suspects:
            yield Code(drop_options(self.suspects), "To leave the suspects out:")


def drop_options(columns: list[ColumnCheck]) -> str:
    """To be pasted, so the names are whole, and quoted as a shell or Python wants them."""
    names = [column.name for column in columns]
    return printable(
        worded(command=" ".join(f"--drop {shlex.quote(name)}" for name in names), python=f"drop={names}")
    )


def _listing(columns: list[ColumnCheck], caption: str) -> Table:
    return Table(
        [(each.name, each.verdict, each.evidence) for each in columns], caption=caption, left=(0, 1, 2)
    )
