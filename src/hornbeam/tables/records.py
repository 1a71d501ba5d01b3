"""Encoding records, such as JSON objects, with the tidying that a file's rows get."""

import difflib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..model.schema import Column, Schema
from ..support.errors import HornbeamError, listing, quote
from ..support.progress import notify
from .cells import Cells, are_dates, cells_of
from .encoding import encode
from .habits import Habits
from .levels import UnseenLevels, codes_of, kept_on_column
from .plain_cells import reader_for
from .reading.names import find_name, fold

KEY_SETS_KEPT = 256
LIKELY_SLIP = 0.75
"""A key that is this like the name of an absent column may be meant for it."""
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)


def are_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)


def is_pandas_series(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series)


class RecordEncoder:
    """Plain cells are read one at a time. The others go, a column at a time, through the code that reads tables."""

    def __init__(self, schema: Schema, reading: Mapping[str, Any]) -> None:
        self.schema, self.reading, self.habits = schema, reading, Habits(schema, reading)
        self._readers = list(map(reader_for, schema.columns))
        self._names = frozenset(schema.names)
        self._keys_among = lru_cache(KEY_SETS_KEPT)(self._find_keys)

    def as_dict(self, record: Any) -> Any:
        """A pandas row becomes one."""
        if type(record) is dict or not is_pandas_series(record):
            return record
        if not self.schema.named and len(record) == len(self.schema.names):
            record = record.set_axis(self.schema.names)
        return record.to_dict()

    def encode(self, records: Sequence[Any], unseen: UnseenLevels) -> np.ndarray:
        rows = list(map(self._cells_in, records))
        values = list(map(self._plain_values, rows))
        odd: dict[int, dict[int, Any]] = {}
        for number, own in enumerate(values):
            if None in own:
                for place in (place for place, value in enumerate(own) if value is None):
                    odd.setdefault(place, {})[number] = rows[number][place]
        matrix = np.array(values, np.float64)
        for place, cells in odd.items():
            for numbers, typed in self._typed(column := self.schema.columns[place], cells):
                matrix[numbers, place] = encoded = encode(column, typed)
                if column.kind == "category" and column.unseen_code in encoded:
                    unseen.add(column, typed, encoded == column.unseen_code)
        return self.habits.applied(matrix)

    def encode_one(self, record: Any) -> np.ndarray:
        record = self.as_dict(record)
        if (row := self._plain_row(self._cells_in(record))) is None:
            row = self.encode([record], unseen := UnseenLevels())
            unseen.report()
        return row

    def encode_lone_row(self, frame: Any) -> np.ndarray | None:
        """What `encode_frame` would give, for a pandas or Polars frame of one row whose cells are all plain."""
        pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
        if pandas and type(frame) is pandas.DataFrame and len(frame) == 1:
            # Its public ways to a row are slower, or cast all the cells to one type.
            if not hasattr(frame, "_iter_column_arrays"):
                return None
            names, cells = frame.columns.tolist(), [cells[0] for cells in frame._iter_column_arrays()]
        elif polars and type(frame) is polars.DataFrame and len(frame) == 1:
            names, cells = frame.columns, frame.row(0)
        else:
            return None
        if names != self.schema.names:
            by_name = dict(zip(names, cells, strict=True))
            if not (self.schema.named and len(by_name) == len(names) and self._names <= by_name.keys()):
                return None
            cells = [by_name[name] for name in self.schema.names]
        return self._plain_row(cells)

    def _plain_row(self, cells: Sequence[Any]) -> np.ndarray | None:
        values = self._plain_values(cells)
        if None in values:  # most often, a level that is new or spelt in another way
            unseen = UnseenLevels()
            for place in [place for place, value in enumerate(values) if value is None]:
                column, cell = self.schema.columns[place], cells[place]
                if not (type(cell) is str and _has_words_for_levels(column) and self._tidied(cell) == cell):
                    return None
                (values[place],) = codes_of(column, [cell])
                if values[place] == column.unseen_code:
                    unseen.count(column, cell)
            unseen.report()
        return self.habits.applied(np.array([values], np.float64))

    def _tidied(self, text: str) -> str | None:
        text = text.rstrip("\0").strip()
        return None if not text or text in self.habits.missing else text

    def _plain_values(self, cells: Sequence[Any]) -> list[float | None]:
        return [read(cell) for read, cell in zip(self._readers, cells, strict=False)]

    def _cells_in(self, record: Any) -> list[Any]:
        if type(record) is not dict and not isinstance(record, Mapping):
            raise HornbeamError(
                f"A record must be a dict of column names and values, not {type(record).__name__}."
            )
        if record.keys() >= self._names:
            return list(map(record.get, self.schema.names))
        flat = dict(_flattened(record))
        return list(map(flat.get, self._keys_among(tuple(flat))))

    def _find_keys(self, keys: tuple[str, ...]) -> list[str]:
        """Each column's key, matched as a file's header is. Absent ones are named once for each set of keys."""
        names, present = self.schema.names, set(keys)
        spare = [key for key in keys if key not in self._names]
        found = [name if name in present else find_name(name, spare) or name for name in names]
        if absent := [name for name in found if name not in present]:
            unused = {fold(key): key for key in spare if key not in found}
            slips = "".join(
                f" Is {quote(unused[close])} meant for {quote(name)}?"
                for name in absent
                for close in difflib.get_close_matches(fold(name), unused, 1, LIKELY_SLIP)
            )
            notify(f"A record has no key for {listing(absent)}, so it is taken as missing there.{slips}")
        return found

    def _typed(self, column: Column, cells: dict[int, Any]) -> Iterator[tuple[list[int], Cells]]:
        """Row numbers and their cells, for each type of value. Among text, numbers would be taken for text."""
        by_type: dict[type, dict[int, Any]] = {}
        for number, cell in cells.items():
            by_type.setdefault(str if isinstance(cell, str) else type(cell), {})[number] = cell
        for kind, own in by_type.items():
            if kind is str:
                yield list(own), self._from_text(column, own)
            elif issubclass(kind, Mapping | list | tuple | set | np.ndarray):
                raise HornbeamError(
                    f"A record holds a {kind.__name__} under {quote(column.name)}. Give it one value or None."
                )
            else:
                yield list(own), cells_of(np.array(list(own.values()), object), column.name)

    def _from_text(self, column: Column, texts: dict[int, str]) -> Cells:
        """The commonest cases keep clear of Polars, which is slow to start and does not survive a fork."""
        tidied = list(map(self._tidied, texts.values()))
        if not any(tidied) or _has_words_for_levels(column):
            return cells_of(np.array(tidied, object), column.name)
        is_plain = column.is_plain and self.reading.get("decimal") != ","
        if is_plain and all(cell is None or _PLAIN_NUMBER.fullmatch(cell) for cell in tidied):
            return Cells("number", np.array([cell and float(cell) for cell in tidied], np.float64))
        return self._as_a_file_would(column, texts)

    def _as_a_file_would(self, column: Column, texts: dict[int, str]) -> Cells:
        import polars as pl

        from .reading.conversion import type_by_schema
        from .reading.options import ReadOptions

        cells = pl.Series(column.name, list(map(texts.get, range(max(texts) + 1))), pl.String)
        options = ReadOptions(expected={column.name: column}, habits=self.reading)
        return cells_of(type_by_schema(cells.to_frame(), options).to_series()[list(texts)], column.name)


@kept_on_column
def _has_words_for_levels(column: Column) -> bool:
    are_words = column.kind == "category" and all(isinstance(level, str) for level in column.levels)
    return are_words and not are_dates(column.levels)


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested records have dotted names, as in a JSON file."""
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _flattened(cell, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", cell
