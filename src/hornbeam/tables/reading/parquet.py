"""One Parquet file or many, as a lazy frame."""

import io
from pathlib import Path

import polars as pl

from ...support.errors import HornbeamError, quote
from ...support.progress import notify
from .text_files import Opener

PARQUET_MARK = b"PAR1"


def scan_file(opener: Opener, path: Path) -> pl.LazyFrame:
    with opener() as stream:
        if isinstance(stream, io.BufferedReader):  # neither zipped nor a pipe
            return pl.scan_parquet(path.absolute(), glob=False)
        return pl.scan_parquet(stream.read())


def scan_files(files: list[str], name: str) -> pl.LazyFrame:
    for file in files:
        with Path(file).open("rb") as stream:
            if stream.read(len(PARQUET_MARK)) != PARQUET_MARK:
                raise HornbeamError(
                    f"{name} matches {quote(file)}, which is not Parquet. "
                    "Only Parquet files can be read together."
                )
    if len(files) > 1:
        notify(f"Read {len(files):,} Parquet files as one table.")
    parts = [pl.scan_parquet(Path(file).absolute(), glob=False, hive_partitioning=True) for file in files]
    return pl.concat(parts, how="diagonal_relaxed")
