"""A column is typed, and can fail, only if the job uses it."""

import numpy as np
import polars as pl
import pytest

from hornbeam.tables.reading.options import ReadOptions
from hornbeam.tables.reading.sources import as_table


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_columns_that_are_left_out_stay_beside_their_rows_untyped(tmp_path, writer):
    frame = pl.DataFrame({f"x{place}": range(20) for place in range(50)})
    frame = frame.with_columns(key=pl.Series([*map(str, range(19)), "see note"]))
    getattr(frame, writer)(tmp_path / "table")
    table = as_table(tmp_path / "table", ReadOptions(only=["x0"], drop=["key"], most_unused=3))
    assert table.frame.columns == ["x0"] and table.unused.columns == ["key", "x1", "x2"]
    assert table.filter(np.arange(20) > 17).unused["key"].to_list() == ["18", "see note"]
