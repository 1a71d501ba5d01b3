"""One Parquet file or many, in batches."""

import base64
import io
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from ...support.errors import HornbeamError, count_of, listing, quote
from ...support.progress import notify
from ..cells import without_extension
from .arrow import ODD_OFFSET, from_arrow
from .choice import columns_to_read
from .column_types import TextColumn
from .names import check_width
from .options import Opened, ReadOptions
from .text_files import Opener

BATCH_CELLS = 2**22
FEWEST_BATCH_ROWS = 2**17
PARQUET_MARK = b"PAR1"
SUFFIXES = (".parquet", ".parq", ".pq")
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
TABLE_LOGS = {"Delta": "_delta_log/*.json", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie/hoodie.*"}
"""Such a table's folder keeps rows that were since deleted or rewritten."""


def scan_file(opener: Opener, path: Path) -> pl.LazyFrame:
    with opener() as stream:
        # A plain file need not be held, as one that is zipped or piped must be.
        return _scan(path.absolute() if isinstance(stream, io.BufferedReader) else stream.read())


def scan_files(files: list[Path], root: Path, name: str, is_folder: bool) -> pl.LazyFrame:
    """Folders such as year=2024 below the root add columns."""
    for kind, log in TABLE_LOGS.items():
        if any(root.glob(log)):
            raise HornbeamError(
                f"{name} is a {kind} table, whose files may hold deleted rows. Export it as plain Parquet."
            )
    files = _only_parquet(files, name, is_folder)
    if len(files) > 1:
        notify(f"Read {len(files):,} Parquet files as one table.")
    partitions, parts = _partitions(files, root), []
    for number, file in enumerate(files):
        scan = _scan(file.absolute())
        own = scan.collect_schema()
        added = [pl.lit(cells.slice(number, 1)).first() for cells in partitions if cells.name not in own]
        parts.append(scan.with_columns(added))
    return pl.concat(parts, how="diagonal_relaxed")


def in_batches(scan: pl.LazyFrame, options: ReadOptions) -> Opened:
    names = scan.collect_schema().names()
    check_width(len(names))
    wanted = columns_to_read(names, options)
    width = len(wanted)
    scan = scan.with_columns(pl.lit(None).alias(name) for name in names if name not in wanted)
    rows = scan.select(pl.len()).collect().item()
    step = max(BATCH_CELLS // max(width, 1), FEWEST_BATCH_ROWS)
    readers = [scan.slice(start, step).collect for start in range(0, max(rows, 1), step)]
    return Opened(lambda: (each() for each in readers), is_typed=True, cells=rows * width, readers=readers)


def _only_parquet(files: list[Path], name: str, is_folder: bool) -> list[Path]:
    others = {file for file in files if not _is_parquet(file)}
    for file in sorted(others):
        if not is_folder or file.suffix.lower() in SUFFIXES:
            raise HornbeamError(
                f"{name} matches {quote(file)}, which is not Parquet. Only Parquet files can be read together."
            )
    if len(others) == len(files):
        raise HornbeamError(f"{name} holds no Parquet files.")
    if others:
        names = listing(sorted(file.name for file in others), 3)
        notify(f"Left out {count_of(len(others), 'file')} of another kind than Parquet: {names}.")
    return [file for file in files if file not in others]


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(PARQUET_MARK)) == PARQUET_MARK


def _partitions(files: list[Path], root: Path) -> list[pl.Series]:
    """A column for each key, with a cell for each file, typed over all of them."""
    pairs = [
        [part.split("=", 1) for part in file.parts[len(root.parts) : -1] if "=" in part] for file in files
    ]
    keyed = [{unquote(key): unquote(value) for key, value in each} for each in pairs]
    keys = dict.fromkeys(key for each in keyed for key in each)
    return [_typed(pl.Series(key, [each.get(key) for each in keyed], pl.String)) for key in keys]


def _typed(cells: pl.Series) -> pl.Series:
    column = TextColumn(cells, missing=(NO_PARTITION,))
    try:
        return column.convert(ReadOptions(decimal="."), {})
    except HornbeamError:
        return column.text


def _scan(source: Path | bytes) -> pl.LazyFrame:
    arrow_schema = base64.b64decode(pl.read_parquet_metadata(source).get("ARROW:schema", ""))
    if re.search(ODD_OFFSET.encode(), arrow_schema):
        return from_arrow(_arrow_file(source).read()).lazy()
    scan = pl.scan_parquet(source, glob=False)
    schema = scan.collect_schema()
    if pl.Datetime("ns") in schema.dtypes():
        # Spark's timestamps come as nanoseconds, which reach only from 1677 to 2262.
        wide = [column.name for column in _arrow_file(source).schema if column.physical_type == "INT96"]
        schema.update({name: pl.Datetime("us") for name in wide if schema.get(name) == pl.Datetime("ns")})
        scan = pl.scan_parquet(source, glob=False, schema=schema)
    extended = [name for name, dtype in schema.items() if isinstance(dtype, pl.BaseExtension)]
    return scan.with_columns(
        pl.col(name).map_batches(
            without_extension, without_extension(pl.Series(dtype=schema[name])).dtype, is_elementwise=True
        )
        for name in extended
    )


def _arrow_file(source: Path | bytes) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(source if isinstance(source, Path) else io.BytesIO(source))
