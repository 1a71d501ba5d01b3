"""Telling what kind of source a path or URL is, and reading it."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from ...support.errors import HornbeamError, printable
from ...support.interface import option
from ...support.shortage import is_for_want_of_memory
from .conversion import type_opened, with_natives_typed
from .data_frames import as_polars
from .delimited import Delimited
from .json_lines import is_json, read_json
from .limits import require_room
from .locations import Source, files_of, name_of, opener_of, path_of, root_of
from .native_types import type_native
from .options import Opened, ReadOptions, Table
from .parquet import PARQUET_MARK, in_batches, scan_file, scan_files
from .text_files import OPENING, TextFile

BYTES_IN_A_CELL = 8
FEWEST_BYTES_IN_A_CELL = 4
SQLITE_MARK = b"SQLite format 3\0"
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Source,
    *,
    table: str | None = None,
    query: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    skip_rows: int | None = None,
    missing: Sequence[str] = (),
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
    only: Sequence[str] = (),
) -> pl.DataFrame:
    """Read a file, "-" for standard input, or a database URL as a typed Polars frame.

    Each keyword is the command line's option of that name. Columns in `categorical`, and a database's
    foreign keys, come back as text. What was assumed or skipped goes to the `hornbeam` logger.
    """
    keywords = {name: value for name, value in locals().items() if name != "source"}
    result = read(source, ReadOptions(**keywords, most_unused=0, for_learning=False))
    return result.frame.with_columns(result.frame[name].cast(pl.String) for name in result.categorical)


def as_table(data: Any, options: ReadOptions) -> Table:
    """Read a source, or take a pandas, Polars or Arrow frame as it is."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data, options)
    return type_native(as_polars(data), options)


def read(source: Source, options: ReadOptions, opened: Opened | None = None) -> Table:
    with explained(source):
        opened = opened or open_source(source, options)
        require_room(opened.cells * FEWEST_BYTES_IN_A_CELL, name_of(source))
        table = type_opened(opened, options)
    if table.frame.is_empty():
        raise HornbeamError(f"{name_of(source)} has no rows.")
    return table


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Turn the failures of decompressors, decoders and parsers into one line about the source."""
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise HornbeamError(
            f"{name_of(source)} is cut short or damaged: it cannot be decompressed. Copy it again."
        ) from None
    except UnicodeError:
        raise HornbeamError(
            f"{name_of(source)} mixes text encodings, or is cut short. "
            f"Pass {option('encoding')} to name one, or save it as UTF-8."
        ) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if is_for_want_of_memory(error):
            raise MemoryError from None
        cause = printable(str(error).splitlines()[0][:200])
        raise HornbeamError(f"{name_of(source)} is cut short, damaged or inconsistent: {cause}") from None


def open_source(source: Source, options: ReadOptions) -> Opened:
    location = os.fspath(source)
    if re.match(r"postgres(ql)?(\+\w+)?://", location):
        from .postgres import read_postgres

        return read_postgres(location, options)
    if scheme := re.match(r"(?!sqlite:)([A-Za-z][\w+]+)://", location):
        raise HornbeamError(
            f"Hornbeam does not read {scheme[1]}:// addresses. "
            "Pass a file, or a postgresql:// or sqlite:/// URL."
        )
    path, name = path_of(location), name_of(source)
    if location == "-" or (path.exists() and not path.is_dir()):
        opened = _open_file(location, options)
        return with_natives_typed(opened, options) if opened.natives and options.expected else opened
    files, root = files_of(path), root_of(path)
    if not files and not path.is_dir():
        raise HornbeamError(f"There is no file {name}.")
    if len(files) == 1 and not path.is_dir() and "=" not in str(files[0].relative_to(root)):
        return open_source(files[0], options)
    return in_batches(scan_files(files, root, name, path.is_dir()), options)


def _open_file(location: str, options: ReadOptions) -> Opened:
    """Its first bytes tell its kind, whatever its name."""
    path, name, opener = path_of(location), name_of(location), opener_of(location)
    with opener() as stream:
        start = stream.read(len(SQLITE_MARK))
    is_database, is_workbook = start == SQLITE_MARK, start.startswith(WORKBOOK_MARKS)
    if (options.table or options.query) and not is_database:
        raise HornbeamError(
            f"{name} is not a database, so {option('table')} and {option('query')} do not apply."
        )
    if options.sheet is not None and not is_workbook:
        raise HornbeamError(f"{name} is not a workbook, so {option('sheet')} does not apply.")
    if is_database and not isinstance(stream, io.BufferedReader):
        raise HornbeamError(f"{name} is a SQLite database that is compressed or piped. Pass the plain file.")
    if is_database:
        from .sqlite import read_sqlite

        return read_sqlite(path, options)
    if is_workbook:
        from .excel import read_sheet

        with opener() as stream:
            return read_sheet(stream.read(), options, name)
    if start.startswith(PARQUET_MARK):
        return in_batches(scan_file(opener, path), options)
    size = 0 if location == "-" else path.stat().st_size
    return _open_text(TextFile(opener, name, options.encoding), size, options)


def _open_text(file: TextFile, size: int, options: ReadOptions) -> Opened:
    with file.open() as stream:
        if is_json(stream.read(OPENING)):
            stream.seek(0)
            return read_json(stream, file.name)
    delimited = Delimited(file, options)
    return Opened(
        delimited.batches,
        first_look=lambda: delimited.batches(parse_numbers=True),
        cells=size // BYTES_IN_A_CELL,
        header_rows=delimited.layout.header_rows,
    )
