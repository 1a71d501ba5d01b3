"""Going through a source or a frame a batch at a time, for saved rules and saved models alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import polars as pl

from ..support.errors import HornbeamError
from ..tables.reading.data_frames import as_polars
from ..tables.reading.locations import name_of
from ..tables.reading.options import Opened, ReadOptions
from ..tables.reading.sources import explained, open_source

FRAME = "The data"


class SourceBatch(NamedTuple):
    frame: pl.DataFrame  # as it was read, and never empty
    first_row: int  # from 1
    is_typed: bool  # whether the source has types of its own


@contextmanager
def open_batches(data: Any, options: ReadOptions) -> Iterator[Iterator[SourceBatch]]:
    """Within the block, a failure to read or type a batch becomes one line about the source."""
    if isinstance(data, str | os.PathLike):
        with explained(data):
            yield _numbered(open_source(data, options), name_of(data))
    else:
        with explained(FRAME):
            yield _numbered(Opened(lambda: iter([as_polars(data)]), is_typed=True), FRAME)


def _numbered(opened: Opened, name: str) -> Iterator[SourceBatch]:
    first_row = 1
    for frame in opened.batches():
        if frame.height:
            yield SourceBatch(frame, first_row, opened.is_typed)
            first_row += frame.height
    if first_row == 1:
        raise HornbeamError(f"{name} has no rows.")
