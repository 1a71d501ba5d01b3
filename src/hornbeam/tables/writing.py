"""Writing a table of results as CSV or Parquet."""

import errno
import gzip
import json
import os
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from ..support.errors import HornbeamError, quote
from ..support.files import replacing
from .cells import Cells
from .reading.clocks import as_times, spell_duration

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^\s*[+\-]?[\d.,]+(?:[eE][+\-]?\d+)?%?\s*$|^-+$|^-[\d:.]+$"


def as_series(name: str, cells: Cells) -> pl.Series:
    if cells.kind == "category":
        labels = pl.Series(name, [*cells.labels, None], strict=False)
        return labels.gather(np.where(cells.is_missing(), len(cells.labels), cells.values.astype(np.int64)))
    series = pl.Series(name, cells.values, nan_to_null=True)
    if cells.kind == "date":
        return (series * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC" if cells.utc else None))
    if cells.clock:
        return as_times(series)
    return series if cells.missing is None else series.set(pl.Series(cells.missing), None)


def _spelt_out(cells: pl.Series) -> pl.Series:
    """Text for the types that CSV lacks."""
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype == pl.Time:
        return cells.dt.strftime("%H:%M:%S%.f")
    if not (cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object)):
        return cells
    spell: Any = partial(json.dumps, ensure_ascii=False, default=str) if cells.dtype.is_nested() else str
    spell = spell_duration if cells.dtype == pl.Duration else spell
    return pl.Series(
        cells.name, [None if cell is None else spell(cell) for cell in cells.to_list()], pl.String
    )


def as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    is_formula = (risky & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).rename(cells.name)


def write_table(batches: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write to `path`, whole or not at all, in the format that its name says; or as CSV to standard output."""
    path = path or "-"
    suffixes = [suffix.lower() for suffix in Path(path).suffixes[-2:]]
    suffix = suffixes[-1] if suffixes else ""
    separator = "\t" if ".tsv" in suffixes else ","
    if suffix in (".xlsx", ".xls", ".json", ".jsonl", ".db", ".sqlite"):
        raise HornbeamError(
            f"Results are written as CSV or Parquet, so {quote(path)} must end in .csv, .tsv or .parquet."
        )
    with replacing(path) as file:
        if suffix in (".parquet", ".pq"):
            _write_parquet(batches, file)
        elif suffix == ".gz":
            with gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                _write_csv(batches, packed, separator)
        else:
            _write_csv(batches, file, separator)


def _write_csv(batches: Iterable[pl.DataFrame], file: IO[bytes] | gzip.GzipFile, separator: str) -> None:
    for number, batch in enumerate(batches):
        safe = pl.DataFrame([as_text(_spelt_out(cells)) for cells in batch.get_columns()])
        safe.columns = as_text(pl.Series(batch.columns)).to_list()
        file.write(safe.write_csv(include_header=number == 0, separator=separator).encode())


def _write_parquet(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    # Parts on disk let Polars stream them into one file, so memory does not grow with the rows.
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, batch in enumerate(batches):
            part = Path(folder) / f"{number}.arrow"
            part.write_bytes(batch.write_ipc(None, compression="lz4").getbuffer())
            parts.append(pl.scan_ipc(part))
        try:
            pl.concat(parts, how="vertical_relaxed").sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
            raise OSError(errno.EIO, str(error).splitlines()[0]) from None
