"""What a user can say about a source, and what reading it gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...model.schema import Column
from ...support.errors import HornbeamError

LONGEST_CELL = 1_000_000
DATE_ORDERS = ("dmy", "mdy", "ymd")

Batches = Callable[[], Iterator[pl.DataFrame]]
"""Reads a source from its start, each time that it is called."""


@dataclass(frozen=True)
class ReadOptions:
    table: str | None = None
    query: str | None = None
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    drop: Sequence[str] = ()
    only: Sequence[str] = ()
    needed: Sequence[str] = ()  # read whatever `drop` and `only` say
    most_unused: int = 32  # how many of the columns that they leave out go into `Table.unused`
    # For scoring: the model's columns, and how its training file spelt numbers and dates.
    expected: Mapping[str, Column] = field(default_factory=dict)
    habits: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("missing", "categorical", "drop", "only"):
            value = getattr(self, name)
            values = (value,) if isinstance(value, str) else tuple(map(str, value or ()))
            object.__setattr__(self, name, values)
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise HornbeamError('--separator must be one character, such as ";", or "tab".')
        if self.decimal not in (None, ".", ","):
            raise HornbeamError('--decimal must be "." or ",".')
        if self.date_order not in (None, *DATE_ORDERS):
            raise HornbeamError("--date-order must be dmy, mdy or ymd.")
        if self.table and self.query:
            raise HornbeamError("Pass --table or --query, not both.")


class Opened(NamedTuple):
    batches: Batches
    is_typed: bool = False  # if not, columns of text may hold numbers or dates
    categorical: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    first_look: Batches | None = None  # quicker than `batches`, but clean numbers have lost their text
    cells: int = 0  # roughly, if the source can be read without holding it whole
    readers: Sequence[Callable[[], pl.DataFrame]] = ()  # one for each batch, if another process can call them


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    categorical: frozenset[str] = frozenset()  # columns whose numbers are codes
    keys: frozenset[str] = frozenset()  # primary keys
    habits: Mapping[str, Any] = field(default_factory=dict)
    # Columns that `drop` or `only` left out, untyped, row for row with `frame`. One may be a customer's key.
    unused: pl.DataFrame = field(default_factory=pl.DataFrame)

    def filter(self, kept: np.ndarray) -> "Table":
        unused = self.unused.filter(kept) if self.unused.width else self.unused
        return replace(self, frame=self.frame.filter(kept), unused=unused)
