"""A list of rules as a model: each row belongs to the segment of the first rule that it meets."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ..model.condition import Condition, sentence
from ..model.schema import Column, Target
from ..model.sql import dialect_named, table_name
from ..model.sql_conditions import where_clause
from ..support.carrying import beside_inputs
from ..support.errors import count_of, quote
from ..support.progress import notify
from ..support.results import plain
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.names import resolve_names
from ..tables.reading.options import ReadOptions
from .columns import Encoded, first_matches, own_columns
from .gain import Side
from .source_batches import open_batches

FORMAT = "hornbeam-rules"
ROWS_THAT_MEET_ANY_RULE = 300


@dataclass(frozen=True)
class Segment:
    conditions: list[Condition]
    side: Side
    rate: float  # of the held-out rows that the rule matched
    added_rate: float  # of those that no earlier rule did
    average: float  # of all held-out rows

    @property
    def text(self) -> str:
        return sentence(self.conditions)


@dataclass(frozen=True, repr=False)
class Segments:
    target: Target
    rules: list[Segment]
    reading: Mapping[str, Any]  # how the source spelt and stored its columns

    def predict(self, data: Any, **reading: Any) -> pl.DataFrame:
        """For each row of a frame or source: `segment`, the number of its rule, with that `rule` and its rate.

        All three are null for a row that meets no rule.
        """
        return pl.concat(self.labelled(data, ReadOptions(**reading), carry=[]))

    def labelled(
        self, data: Any, options: ReadOptions, carry: Sequence[str] | None
    ) -> Iterator[pl.DataFrame]:
        """Every row in order: the `carry` columns (all for None) as they were read, then its segment."""
        labels = pl.DataFrame(
            {
                "segment": pl.Series([*range(1, len(self.rules) + 1), None], dtype=pl.Int64),
                "rule": pl.Series([*(rule.text for rule in self.rules), None], dtype=pl.String),
                "segment_rate": pl.Series(
                    [*(plain(rule.added_rate) for rule in self.rules), None], dtype=pl.Float64
                ),
            }
        )
        for batch, _, masks in self.matches(data, options):
            names = batch.columns if carry is None else resolve_names(carry, batch.columns)
            added = labels[first_matches(masks, batch.height)].get_columns()
            yield beside_inputs(map(batch.get_column, names), added)

    def matches(
        self, data: Any, options: ReadOptions, also: Sequence[Column] = ()
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, list[np.ndarray]]]:
        """For each batch: its rows as they were read, the same typed, and those that each rule matches."""
        columns = self.columns
        options = replace(
            options, expected={each.name: each for each in (*columns, *also)}, habits=self.reading
        )
        unseen, rows = {each.name: 0 for each in columns if each.kind == "category"}, 0
        is_met = np.zeros(len(self.rules), bool)
        with open_batches(data, options) as batches:
            for batch, first_row, _ in batches:
                typed = type_by_schema(batch, options, first_row)
                table, rows = Encoded.of_frame(typed, batch.height), rows + batch.height
                for column in columns:
                    if column.name in unseen:
                        unseen[column.name] += int((table[column] == column.unseen_code).sum())
                masks = [table.matches(rule.conditions) for rule in self.rules]
                is_met |= np.array([mask.any() for mask in masks], bool)
                yield batch, typed, masks
        for place in np.flatnonzero(~is_met) if rows >= ROWS_THAT_MEET_ANY_RULE else ():
            notify(
                f"Rule {place + 1} meets none of the {rows:,} rows. "
                f"Check that its columns have the units that it was found in: {self.rules[place].text}."
            )
        for name, count in unseen.items():
            if count:
                notify(
                    f"Column {quote(name)} has levels that the rules never saw, in {count_of(count, 'row')}. "
                    'They meet only conditions that say "not".'
                )

    @property
    def columns(self) -> list[Column]:
        return own_columns(condition for rule in self.rules for condition in rule.conditions)

    def to_sql(self, table: str = "data", dialect: str = "postgresql") -> str:
        """A query that gives each row of `table` its `segment`."""
        known = dialect_named(dialect)
        tests = (where_clause(rule.conditions, self.reading, known, for_any_rows=True) for rule in self.rules)
        branches = [f"    WHEN {test} THEN {number}" for number, test in enumerate(tests, 1)]
        segment = "\n".join(["CASE", *branches, "  END"]) if branches else "CAST(NULL AS INTEGER)"
        return f"SELECT *,\n  {segment} AS segment\nFROM {table_name(table)}"

    def to_json(self) -> str:
        rules = [
            {
                "segment": number,
                "text": rule.text,
                "conditions": rule.conditions,
                "outcome": self.target.classes[rule.side.outcome] if self.target.classes else None,
                "side": rule.side.name,
                "rate": rule.rate,
                "segment_rate": rule.added_rate,
            }
            for number, rule in enumerate(self.rules, 1)
        ]
        return json.dumps(plain({"format": FORMAT, "target": self.target.name, "rules": rules}), indent=2)

    def to_text(self) -> str:
        return (
            "\n".join(f"{number:>2}. {rule.text}" for number, rule in enumerate(self.rules, 1)) or "No rules."
        )

    def __repr__(self) -> str:
        return self.to_text()
