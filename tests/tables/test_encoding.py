import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import error_of

from hornbeam.model.schema import Column, Schema
from hornbeam.tables.cells import cells_of
from hornbeam.tables.encoding import encode_frame
from hornbeam.tables.frames import frame_of
from hornbeam.tables.levels import UnseenLevels, codes_of
from hornbeam.tables.reading.conversion import type_by_schema
from hornbeam.tables.reading.options import ReadOptions


@pytest.mark.parametrize("rows", [30, 40_000])
@pytest.mark.parametrize("dtype", ["category", "string", object])
@pytest.mark.parametrize("spell", ["Shop {}".format, " shop  {}".format])
def test_some_rows_of_a_column_of_many_levels(rows, dtype, spell, caplog):
    numbers = np.random.default_rng(0).integers(600, size=40_000)
    table = pd.DataFrame({"shop": [spell(each) if each % 7 else None for each in numbers]}).astype(dtype)
    column = Column("shop", "category", tuple(f"Shop {number}" for number in range(300)))
    codes = encode_frame(
        Schema((column,), True), frame_of(table[:rows]), 1, unseen=(unseen := UnseenLevels())
    )
    expected = np.where(numbers % 7, np.minimum(numbers + 1, 301), 0)[:rows]
    np.testing.assert_array_equal(codes[:, 0], expected)
    unseen.report()
    assert f"never saw, in {np.count_nonzero(expected == 301):,} rows" in caplog.text


def test_a_level_matches_however_its_accents_are_stored():
    column = Column("city", "category", ("Zurich", "Z\xfcrich"))
    assert codes_of(column, ["Zu\u0308rich", "ZU\u0308RICH", "zurich"]) == [2, 2, 1]


def test_a_column_without_any_of_the_dates_that_a_model_needs_is_not_called_a_few_gaps():
    serials = pl.DataFrame({"day": list(map(str, range(45370, 45380)))})
    options = ReadOptions(expected={"day": Column("day", "date")})
    assert 'should hold dates, but has only cells such as "45370"' in error_of(
        lambda: type_by_schema(serials, options)
    )


def test_a_time_is_the_same_float_as_an_object_and_in_an_array():
    moments = np.random.default_rng(0).integers(-(10**9), 10**9, 2000).astype("datetime64[us]")
    objects = moments.astype(datetime.datetime)
    np.testing.assert_array_equal(cells_of(objects, "at").values, cells_of(moments, "at").values)
