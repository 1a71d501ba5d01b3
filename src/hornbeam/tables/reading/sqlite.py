"""SQLite tables and queries, opened read-only."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Container
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote as percent_encoded

import polars as pl

from ...model.sql import identifier
from ...model.stored import Stored
from ...support.errors import HornbeamError, listing, quote
from ...support.interface import option
from .names import resolve_name, unique_names
from .options import Opened, ReadOptions, held
from .records import Gathered, frame_and_natives, gather, joined

BATCH_ROWS = 50_000
_NEEDS_TO_WRITE = ("SQLITE_CANTOPEN", "SQLITE_READONLY_DIRECTORY", "SQLITE_READONLY_CANTINIT")
_TABLES = """
    SELECT name FROM sqlite_master AS own WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
    AND NOT EXISTS (
        SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'
        AND substr(own.name, length(name) + 1) IN ('_data', '_idx', '_content', '_docsize', '_config')
        AND substr(own.name, 1, length(name)) = name
    )
"""
"""All but those in which a full-text index keeps its parts."""


def read_sqlite(path: Path, options: ReadOptions) -> Opened:
    """Columns of text, or of mixed values, come back as text for the caller to type."""
    try:
        try:
            return _read(uri_of(path.resolve()), options)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname not in _NEEDS_TO_WRITE:
                raise
            return _read_in_closed_folder(path.resolve(), options)
    except sqlite3.Error as error:
        cause = quote(error)
        if "authoriz" in str(error) or "readonly" in str(error):
            cause = "it would write, and Hornbeam's connection is read-only"
        raise HornbeamError(f"SQLite could not read from {quote(path)}: {cause}.") from None


def uri_of(path: PurePath) -> str:
    """SQLite takes no host, so the server of a UNC path stays in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{percent_encoded(os.fsencode(text), '/:')}?mode=ro"


def _read_in_closed_folder(path: Path, options: ReadOptions) -> Opened:
    """To read a database with a write-ahead log, SQLite makes a file beside it."""
    log = path.with_name(f"{path.name}-wal")
    if not log.exists():
        return _read(f"{uri_of(path)}&immutable=1", options)
    with tempfile.TemporaryDirectory() as folder:
        for file in (path, log):
            shutil.copyfile(file, Path(folder, file.name))
        return _read(uri_of(Path(folder, path.name)), options)


def _read(uri: str, options: ReadOptions) -> Opened:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        if not options.query:
            return _read_table(database, _choose_table(database, options.table))
        database.execute("PRAGMA query_only = ON")
        database.set_authorizer(_keep_to_this_file)
        return _fetch(database, options.query)


def _keep_to_this_file(action: int, *_: str | None) -> int:
    """ATTACH and VACUUM INTO would make another."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _read_table(database: sqlite3.Connection, table: str) -> Opened:
    described = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", [table]).fetchall()
    references = database.execute('SELECT "from" FROM pragma_foreign_key_list(?)', [table]).fetchall()
    flags = {name for name, kind, _ in described if kind.upper().startswith("BOOL")}
    keys = [name for name, _, place in described if place]
    return _fetch(database, f"SELECT * FROM {identifier(table)}", flags)._replace(
        categorical=frozenset(name for (name,) in references),
        # One part of a key of several columns, such as a store or a day, does not identify a row.
        keys=frozenset(keys if len(keys) == 1 else ()),
    )


def _fetch(database: sqlite3.Connection, query: str, flags: Container[str] = ()) -> Opened:
    cursor = database.execute(query)
    own_names = [column[0] for column in cursor.description or ()]
    pieces: dict[str, list[Gathered]] = {name: [] for name in unique_names(own_names)}
    while rows := cursor.fetchmany(BATCH_ROWS):
        for name, values in zip(pieces, zip(*rows, strict=True), strict=True):
            pieces[name].append(gather(name, values))
    frame, natives = frame_and_natives(joined(each or [gather(name, [])]) for name, each in pieces.items())
    stored = {}
    for name, own in zip(pieces, own_names, strict=True):
        cells = frame[name]
        if own in flags and cells.dtype == pl.Int64 and cells.is_in([0, 1]).all():
            frame = frame.with_columns(cells.cast(pl.Boolean))
        is_mixed = cells.dtype == pl.String and any(piece.has_numbers for piece in pieces[name])
        stored[name] = Stored(None if own == name else own, is_mixed=is_mixed)
    return held(frame, natives=natives, database="sqlite", stored=stored)


def _choose_table(database: sqlite3.Connection, wanted: str | None) -> str:
    tables = [name for (name,) in database.execute(_TABLES)]
    if not tables:
        raise HornbeamError("The database has no tables.")
    if wanted is None and len(tables) > 1:
        raise HornbeamError(
            f"Pass {option('table')} or {option('query')} to say what to read. "
            f"The database has these tables: {listing(tables)}."
        )
    if wanted is None:
        return tables[0]
    return resolve_name(wanted if wanted in tables else wanted.removeprefix("main."), tables, "table")
