"""SQLite tables and queries, opened read-only."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

from ...model.sql import identifier
from ...support.errors import HornbeamError, listing, quote
from .names import resolve_name, unique_names
from .options import ReadOptions, Table
from .records import series_of

BATCH_ROWS = 50_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def read_sqlite(path: Path, options: ReadOptions) -> Table:
    """Columns of text, or of mixed values, come back as text for the caller to type."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            if not options.query:
                return _read_table(database, _choose_table(database, options.table))
            database.set_authorizer(_allow_only_reading)
            return Table(_fetch(database, options.query))
    except sqlite3.Error as error:
        cause = quote(error)
        if "not authorized" in str(error):
            cause = "it would write, and Hornbeam's connection is read-only"
        raise HornbeamError(f"SQLite could not read from {quote(path)}: {cause}.") from None


def _allow_only_reading(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY


def _read_table(database: sqlite3.Connection, table: str) -> Table:
    described = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", [table]).fetchall()
    references = database.execute('SELECT "from" FROM pragma_foreign_key_list(?)', [table]).fetchall()
    frame = _fetch(database, f"SELECT * FROM {identifier(table)}")
    flags = {name for name, kind, _ in described if kind.upper().startswith("BOOL")}
    for name in flags & set(frame.columns):
        if frame[name].dtype == pl.Int64 and frame[name].is_in([0, 1]).all():
            frame = frame.with_columns(frame[name].cast(pl.Boolean))
    keys = [name for name, _, place in described if place]
    return Table(
        frame,
        categorical=frozenset(name for (name,) in references),
        # One part of a key of several columns, such as a store or a day, does not identify a row.
        keys=frozenset(keys if len(keys) == 1 else ()),
    )


def _fetch(database: sqlite3.Connection, query: str) -> pl.DataFrame:
    cursor = database.execute(query)
    names = unique_names([column[0] for column in cursor.description or ()])
    pieces = []
    while rows := cursor.fetchmany(BATCH_ROWS):
        columns = zip(names, zip(*rows, strict=True), strict=True)
        pieces.append(pl.DataFrame([series_of(name, cells) for name, cells in columns]))
    return pl.concat(pieces, how="vertical_relaxed") if pieces else pl.DataFrame(schema=names)


def _choose_table(database: sqlite3.Connection, wanted: str | None) -> str:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    tables = [name for (name,) in database.execute(query)]
    if not tables:
        raise HornbeamError("The database has no tables.")
    if wanted is None and len(tables) > 1:
        raise HornbeamError(f"Pass --table or --query. The database has these tables: {listing(tables)}.")
    if wanted is None:
        return tables[0]
    return resolve_name(wanted if wanted in tables else wanted.removeprefix("main."), tables, "table")
