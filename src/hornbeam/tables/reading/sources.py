"""Telling what kind of source a path or URL is, and reading it."""

import glob
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from ...errors import HornbeamError, hide_passwords, printable, quote
from ...progress import notify
from ..frames import frame_of, is_frame
from ..writing import as_series
from .conversion import Batches, type_native, type_text
from .delimited import Delimited
from .json_lines import is_json, read_json
from .layout import JUNK
from .names import check_width
from .options import ReadOptions, Table
from .text_files import Opener, TextFile

Source = str | os.PathLike[str]
BATCH_CELLS = 2**22
BYTES_IN_A_CELL = 8


class Opened(NamedTuple):
    batches: Batches
    is_typed: bool = False  # if not, columns of text may hold numbers or dates
    categorical: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    first_look: Batches | None = None  # quicker than `batches`, but clean numbers have lost their text
    cells: int = 0  # roughly, if the source can be read without holding it whole
    readers: Sequence[Callable[[], pl.DataFrame]] = ()  # one for each batch, if another process can call them


def read_table(
    source: Source,
    *,
    table: str | None = None,
    query: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: bool | None = None,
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
    result = read(
        source, ReadOptions(**{name: value for name, value in locals().items() if name != "source"})
    )
    return result.frame.with_columns(result.frame[name].cast(pl.String) for name in result.categorical)


def as_table(data: Any, options: ReadOptions) -> Table:
    """Read a source, or take a pandas, Polars or Arrow frame as it is."""
    if isinstance(data, Table):
        return data
    return (
        read(data, options) if isinstance(data, str | os.PathLike) else type_native(as_polars(data), options)
    )


def as_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if not (is_frame(data) or isinstance(data, dict)):
        raise HornbeamError(
            f"The data must be a path, a database URL or a data frame, not {type(data).__name__}."
        )
    if type(data).__module__.startswith("pandas"):
        frame = frame_of(data.rename(columns=str))
        data = [as_series(name, frame.cells(place)) for place, name in enumerate(frame.names)]
    table = pl.DataFrame(data)
    if table.is_empty():
        raise HornbeamError("The data has no rows.")
    return table


def read(source: Source, options: ReadOptions) -> Table:
    with explained(source):
        table = type_opened(open_source(source, options), options)
    if table.frame.is_empty():
        raise HornbeamError(f"{name_of(source)} has no rows.")
    return table


def type_opened(opened: Opened, options: ReadOptions) -> Table:
    if opened.is_typed:
        table = type_native(pl.concat(opened.batches()), options)
    else:
        table = type_text(opened.first_look or opened.batches, opened.batches, options)
    frame = table.frame
    if not opened.is_typed and (junk := [name for name in frame.columns if _is_junk(frame[name])]):
        frame = pl.DataFrame([cells for cells in frame.get_columns() if cells.name not in junk])
    names = set(frame.columns)
    return replace(
        table,
        frame=frame,
        categorical=(table.categorical | opened.categorical) & names,
        keys=opened.keys & names,
    )


def _is_junk(cells: pl.Series) -> bool:
    """A column with no name and no content, as separators at the ends of lines leave."""
    if not re.fullmatch(r"column_\d+", cells.name):
        return False
    return cells.null_count() == len(cells) or (
        cells.dtype == pl.String and (cells.str.strip_chars(JUNK) == "").all()
    )


def name_of(source: Source) -> str:
    return "Standard input" if source == "-" else quote(hide_passwords(os.fspath(source)))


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
            f"{name_of(source)} mixes text encodings, or is cut short. Save it again as UTF-8."
        ) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = printable(str(error).splitlines()[0][:200])
        raise HornbeamError(f"{name_of(source)} is cut short, damaged or inconsistent: {cause}") from None


def open_source(source: Source, options: ReadOptions) -> Opened:
    text = os.fspath(source)
    if re.match(r"postgres(ql)?(\+\w+)?://", text):
        from .postgres import read_postgres

        return _held(read_postgres(text, options), is_typed=True)
    if scheme := re.match(r"(?!sqlite:)([A-Za-z][\w+]+)://", text):
        raise HornbeamError(
            f"Hornbeam does not read {scheme[1]}:// addresses. "
            "Pass a file, or a postgresql:// or sqlite:/// URL."
        )
    path, name = _path_of(text), name_of(source)
    if text != "-" and (path.is_dir() or not path.exists()):
        return _open_many(path, name, options)

    opener = _opener(text, path)
    with opener() as stream:
        start = stream.read(16)
    is_database = start == b"SQLite format 3\0"
    is_workbook = start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    if (options.table or options.query) and not is_database:
        raise HornbeamError(f"{name} is not a database, so --table and --query do not apply.")
    if options.sheet is not None and not is_workbook:
        raise HornbeamError(f"{name} is not a workbook, so --sheet does not apply.")
    if is_database:
        from .sqlite import read_sqlite

        return _held(read_sqlite(path, options), is_typed=False)
    if start.startswith(b"PAR1") or is_workbook:
        with opener() as stream:
            if is_workbook:
                from .excel import Sheet

                return Opened(Sheet(stream.read(), options, name))
            return _parquet(
                pl.scan_parquet(path.absolute(), glob=False)
                if isinstance(stream, io.BufferedReader)
                else pl.scan_parquet(stream.read())
            )
    file = TextFile(opener, name)
    with file.open() as stream:
        if is_json(stream.read(4096)):
            stream.seek(0)
            return _held(Table(read_json(stream.read(), name)), is_typed=False)
    delimited = Delimited(file, options)
    return Opened(
        delimited.batches,
        first_look=lambda: delimited.batches(parse_numbers=True),
        cells=0 if text == "-" else path.stat().st_size // BYTES_IN_A_CELL,
    )


def _opener(text: str, path: Path) -> Opener:
    plain: Callable[[], Any]
    if text == "-" or not path.is_file():  # a pipe can be read only once
        content = sys.stdin.buffer.read() if text == "-" else path.read_bytes()
        plain, target = (lambda: io.BytesIO(content)), None
    else:
        plain, target = (lambda: path.open("rb")), path
    with plain() as stream:
        if stream.read(2) != b"\x1f\x8b":
            return plain
    unzipped: Callable[[], Any] = lambda: gzip.open(target or plain())  # noqa: E731, SIM115
    return unzipped


def _held(table: Table, is_typed: bool) -> Opened:
    return Opened(lambda: iter([table.frame]), is_typed, table.categorical, table.keys)


def parquet_files(path: Path) -> list[str]:
    """The Parquet files that a path names: itself, those under a folder, or those that match a pattern."""
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix in (".parquet", ".pq") and file.is_file())
        return sorted(str(file) for file in found if not file.name.startswith((".", "_")))
    return [str(path)] if path.is_file() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207


def is_read_from(file: Path, source: Source) -> bool:
    """Whether reading `source` would read `file`, under any of its names."""
    text = os.fspath(source)
    if not file.is_file():
        return False
    if text == "-":
        return sys.stdin is sys.__stdin__ and os.path.samestat(os.fstat(0), file.stat())
    path = _path_of(text)
    return ("://" not in text or text.startswith("sqlite://")) and any(
        map(file.samefile, parquet_files(path))
    )


def _path_of(text: str) -> Path:
    return Path(
        unquote(text.removeprefix("sqlite://").removeprefix("/")) if text.startswith("sqlite://") else text
    ).expanduser()


def _open_many(path: Path, name: str, options: ReadOptions) -> Opened:
    files = parquet_files(path)
    if not files:
        raise HornbeamError(
            f"{name} holds no Parquet files." if path.is_dir() else f"There is no file {name}."
        )
    if len(files) == 1 and "=" not in files[0]:
        return open_source(files[0], options)
    for file in files:
        with Path(file).open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise HornbeamError(
                    f"{name} matches {quote(file)}, which is not Parquet. "
                    "Only Parquet files can be read together."
                )
    if len(files) > 1:
        notify(f"Read {len(files):,} Parquet files as one table.")
    parts = [pl.scan_parquet(Path(file).absolute(), glob=False, hive_partitioning=True) for file in files]
    return _parquet(pl.concat(parts, how="diagonal_relaxed"))


def _parquet(scan: pl.LazyFrame) -> Opened:
    width = len(scan.collect_schema())
    check_width(width)
    rows = scan.select(pl.len()).collect().item()
    step = max(BATCH_CELLS // max(width, 1), 2**17)
    readers = [scan.slice(start, step).collect for start in range(0, max(rows, 1), step)]
    return Opened(lambda: (each() for each in readers), is_typed=True, cells=rows * width, readers=readers)
