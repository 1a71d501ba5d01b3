"""What a user can say about a source, and what reading it gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...model.schema import Column
from ...model.stored import AS_READ, Stored
from ...support.errors import HornbeamError, quote
from ...support.interface import option

LONGEST_CELL = 1_000_000
DATE_ORDERS = ("dmy", "mdy", "ymd")

Batches = Callable[[], Iterator[pl.DataFrame]]
"""Reads a source from its start, each time that it is called."""


@dataclass(frozen=True)
class ReadOptions:
    table: str | None = None
    query: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_rows: int | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    drop: Sequence[str] = ()
    only: Sequence[str] = ()
    needed: Sequence[str] = ()  # read whatever `drop` and `only` say
    most_unused: int = 32  # how many of the columns that they leave out go into `Table.unused`
    # A job also gets the zone that offsets in text imply, and the decimals that float32 numbers stand for.
    for_learning: bool = True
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
            raise HornbeamError(f'{option("separator")} must be one character, such as ";", or "tab".')
        if self.decimal not in (None, ".", ","):
            raise HornbeamError(f'{option("decimal")} must be "." or ",".')
        if self.date_order not in (None, *DATE_ORDERS):
            raise HornbeamError(f"{option('date_order')} must be dmy, mdy or ymd.")
        if self.encoding is not None:
            try:
                b"\0\0\0\0".decode(self.encoding, "ignore")
            except (LookupError, ValueError):
                raise HornbeamError(
                    f"There is no encoding {quote(self.encoding)}. Try utf-8, windows-1250 or shift_jis."
                ) from None
        if self.header_rows is not None and (self.header_rows < 1 or self.header is False):
            raise HornbeamError(
                f"{option('header_rows')} must be at least 1, and does not go with {option('header', False)}."
            )
        if self.table and self.query:
            raise HornbeamError(f"Pass {option('table')} or {option('query')} but not both.")

    @property
    def all_missing(self) -> tuple[str, ...]:
        """With the cells that meant missing in a model's training table."""
        return (*self.missing, *self.habits.get("missing", ()))


class Opened(NamedTuple):
    batches: Batches
    is_typed: bool = False  # if not, columns of text may hold numbers or dates
    categorical: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    first_look: Batches | None = None  # quicker than `batches`, but clean numbers have lost their text
    cells: int = 0  # roughly, if the source can be read without holding it whole
    readers: Sequence[Callable[[], pl.DataFrame]] = ()  # one for each batch, if another process can call them
    # Where a column mixes native numbers with text, all of it comes as text, and these are the numbers.
    natives: Mapping[str, pl.Series] = {}
    header_rows: int = 0
    database: str | None = None  # the dialect of its SQL
    stored: Mapping[str, Stored] = {}


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    categorical: frozenset[str] = frozenset()  # columns whose numbers are codes
    keys: frozenset[str] = frozenset()  # primary keys
    habits: Mapping[str, Any] = field(default_factory=dict)
    # Columns that `drop` or `only` left out, untyped, row for row with `frame`. One may be a customer's key.
    unused: pl.DataFrame = field(default_factory=pl.DataFrame)
    database: str | None = None  # the dialect of its SQL
    stored: Mapping[str, Stored] = field(default_factory=dict)

    def reading_of(self, names: Iterable[str]) -> dict[str, Any]:
        """All that a model of these columns, or their SQL, must know of the source. It suits JSON."""
        columns = {name: self._stored(name).to_dict() for name in names if name in self.frame}
        found = {"database": self.database, "columns": {name: each for name, each in columns.items() if each}}
        return {**self.habits, **{key: value for key, value in found.items() if value}}

    def _stored(self, name: str) -> Stored:
        stored, cells = self.stored.get(name, AS_READ), self.frame[name]
        if not cells.dtype.is_float() or cells.is_finite().all():
            return stored
        return replace(
            stored, has_nan=stored.has_nan or cells.is_nan().any(), has_infinity=cells.is_infinite().any()
        )

    def filter(self, kept: np.ndarray) -> "Table":
        unused = self.unused.filter(kept) if self.unused.width else self.unused
        return replace(self, frame=self.frame.filter(kept), unused=unused)


def held(frame: pl.DataFrame, **facts: Any) -> Opened:
    """A source that was read whole."""
    return Opened(lambda: iter([frame]), **facts)
