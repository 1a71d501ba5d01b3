"""An additive model read whole: each term's table, with its band and its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..model.condition import Condition
from ..model.fitted import Model
from ..model.schema import Level
from ..model.term_text import all_levels, entry_text, is_reachable
from ..model.terms import Term
from ..support.description import Block, Charts, Table, Text, View, as_text
from ..support.errors import count_of, quote
from ..support.interface import worded
from ..support.results import Result
from ..support.text import number

LONGEST_BAR = 12
LINKS = {
    "identity": "The prediction is",
    "sorted": "Each quantile, before they are put in order, is",
    "exp": "The logarithm of the prediction is",
    "softmax": "Each class's score, whose exponential is in proportion to its probability, is",
}


@dataclass(frozen=True)
class Entry:
    text: str
    conditions: list[Condition]  # exact, for missing cells and unseen levels too
    rows: int  # in training
    values: list[float]  # for each output
    errors: list[float]  # half the width of the 95% band


@dataclass(frozen=True)
class Shape:
    name: str
    columns: list[str]
    strength: float  # the mean size of its value over the training rows
    entries: list[Entry]
    _term: Term = field(repr=False)

    def table(self, outputs: list[Level], decimals: int) -> Table:
        """Levels come in the order of their values."""
        entries, most = self.entries, max(entry.rows for entry in self.entries)
        if len(self.columns) == 1 and entries[0].conditions[0].column.kind == "category":
            entries = sorted(entries, key=lambda entry: entry.values)
        names = ["adds"] if len(outputs) == 1 else outputs
        head = ["where", *(text for name in names for text in (str(name), "\u00b1")), "rows", ""]
        rows = [
            (
                entry.text,
                *(
                    text
                    for value, error in zip(entry.values, entry.errors, strict=True)
                    for text in (exactly(value, decimals), number(error, 2))
                ),
                f"{entry.rows:,}",
                "#" * round(LONGEST_BAR * entry.rows / most),
            )
            for entry in entries
        ]
        return Table(
            rows, head, f"{self.name} (on average \u00b1{number(self.strength)})", left=(0, len(head) - 1)
        )


@dataclass(frozen=True, repr=False)
class Shapes(Result):
    target: str
    outputs: list[Level]  # the classes or quantiles that values speak of, or the target
    unit: str
    intercept: list[float]
    terms: list[Shape]  # the strongest first
    _link: str

    def __getitem__(self, name: str) -> Shape:
        return {shape.name: shape for shape in self.terms}[name]

    @property
    def decimals(self) -> int:
        """Enough to write every value as it is."""
        values = {*self.intercept, *(value for shape in self.terms for value in shape._term.values.flat)}
        return max(len(np.format_float_positional(value).partition(".")[2]) for value in values)

    def describe(self) -> Iterator[Block]:
        yield from self._tables()
        if self._long_lines():
            yield Text(f"To read every level of the long lines, {_way_to_read_all()}.")

    def in_full(self) -> str:
        """As it prints, and then every level of the lines that name only some."""
        return as_text([*self._tables(), *map(Text, self._long_lines())])

    def _long_lines(self) -> list[str]:
        lines = (
            f"{own.as_trained()} in full: {levels}."
            for shape in self.terms
            for entry in shape.entries
            for own in entry.conditions
            if (levels := all_levels(own))
        )
        return list(dict.fromkeys(lines))  # a pair's entries repeat their levels

    def _tables(self) -> Iterator[Block]:
        pairs, decimals = sum(len(shape.columns) > 1 for shape in self.terms), self.decimals
        size = count_of(len(self.terms) - pairs, "curve") + (
            f" and {count_of(pairs, 'pair')}" if pairs else ""
        )
        yield Text(f"An additive model for {quote(self.target)}: {size}.", "headline")
        subject = LINKS.get(self._link) or f"The log-odds of {quote(self.outputs[0])} are"
        starts = [exactly(value, decimals).removeprefix("+") for value in self.intercept]
        if len(starts) > 1:
            starts = [f"{start} for {quote(name)}" for start, name in zip(starts, self.outputs, strict=True)]
        yield Text(f"{subject} {', '.join(starts)}, plus one line of each table.")
        yield Charts(self)
        tables = [shape.table(self.outputs, decimals) for shape in self.terms]
        yield View("term_tables", tables, as_text(tables))
        yield Text(
            "Each table averages 0 over the training rows, and \u00b1 gives a 95% band for each line. "
            "Columns that say the same thing share their effect, so a curve is not a cause. "
            "Where training had no missing cell or no rare level, one counts as the line marked *.",
            "method",
        )

    def drawings(self) -> Iterator[Block]:
        """For another result's page. The terminal only says where to read the tables."""
        yield View("shapes", self, f"To read every table of the model, {_way_to_read_all()}.")
        yield Charts(self)


def _way_to_read_all() -> str:
    return worded(command="run `hornbeam export MODEL`", python="print the model's to_text()")


def exactly(value: float, decimals: int) -> str:
    return f"{value:+.{decimals}f}" if decimals < 16 else f"{value:+}"


def shapes_of(model: Model) -> Shapes:
    """For two classes, values speak of the positive one."""
    assert model.additive
    target, schema = model.target, model.schema
    outputs: list[Any] = list(target.classes or target.quantiles or [target.name])
    sign = 1.0
    if len(target.classes) == 2:
        outputs, sign = [target.classes[target.positive]], 1.0 if target.positive else -1.0

    def shape(term: Term) -> Shape:
        cells = zip(
            term.conditions(schema), term.rows.tolist(), sign * term.values + 0.0, term.errors, strict=True
        )
        entries = [
            Entry(entry_text(conditions), list(conditions), rows, values.tolist(), errors.tolist())
            for conditions, rows, values, errors in cells
            if is_reachable(conditions)
        ]
        return Shape(
            term.name(schema), [axis.name(schema) for axis in term.axes], term.strength, entries, term
        )

    shapes = sorted(map(shape, model.additive.terms), key=lambda each: -each.strength)
    intercept = (sign * model.ensemble.base + 0.0).tolist()
    return Shapes(target.name, outputs, model.outputs.score_unit, intercept, shapes, model.link)
