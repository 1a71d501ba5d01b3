"""Data sets as Spark, Hive and pandas leave them."""

import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import error_of

import hornbeam as hb


def write_parts(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"y": [number]}).write_parquet(root / name)


def test_a_folder_holds_the_parts_that_pyarrow_finds(tmp_path):
    hidden = ["_temporary/0/a.parquet", ".ipynb_checkpoints/a.parquet", "_metadata", ".a.parquet.crc"]
    write_parts(tmp_path, ["a.parquet", "b.PARQUET", "c.parq", "000000_0", "more/d.pq", *hidden])
    assert (
        sorted(hb.read_table(tmp_path)["y"])
        == sorted(pq.read_table(tmp_path)["y"].to_pylist())
        == [0, 1, 2, 3, 4]
    )
    (tmp_path / "README").write_text("Notes")
    assert hb.read_table(tmp_path).height == 5
    (tmp_path / "e.parquet").touch()
    assert "e.parquet" in error_of(lambda: hb.read_table(tmp_path))


def test_a_delta_table_is_refused(tmp_path):
    write_parts(tmp_path, ["old.parquet", "new.parquet", "_delta_log/0.checkpoint.parquet"])
    (tmp_path / "_delta_log" / "0.json").write_text('{"remove": {"path": "old.parquet"}}')
    assert "Delta table" in error_of(lambda: hb.read_table(tmp_path))


def test_partitions_lie_below_the_root_and_are_typed_together(tmp_path):
    root = tmp_path / "y=9" / "set [1]"
    names = [
        "zip=01234/n=1/part.2",
        "zip=01234/n=1/part.10",
        "zip=1234/n=2.5/a",
        "zip=a%2Fb/n=__HIVE_DEFAULT_PARTITION__/a",
    ]
    write_parts(root, names)
    expected = [(0, "01234", 1), (1, "01234", 1), (2, "1234", 2.5), (3, "a/b", None)]
    assert sorted(hb.read_table(root).rows()) == expected
    assert hb.read_table(root / "zip=01234").rows() == [(0, 1), (1, 1)]


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-JAN", "M", "W", "W-MON", "W-SAT", "D", "h", "min", "s"]
)
def test_a_period_is_its_start(tmp_path, frequency):
    periods = pd.Series(
        [*pd.period_range("2024-02-07", periods=3, freq=frequency), None], dtype=f"period[{frequency}]"
    )
    periods.to_frame("period").to_parquet(tmp_path / "t.parquet")
    found = hb.read_table(tmp_path / "t.parquet")["period"].cast(pl.Datetime).to_list()
    assert found == [*periods[:3].dt.start_time, None]


def test_int96_reaches_any_year(tmp_path):
    moments = [datetime.datetime(1500, 1, 1), datetime.datetime(9999, 12, 31, 23)]
    table = pa.table({"at": moments})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert hb.read_table(tmp_path / "t.parquet")["at"].to_list() == moments


def test_predict_writes_any_carried_column_as_text(tmp_path, cli):
    hb.DecisionTreeRegressor().fit(pl.DataFrame({"x": [1, 2]}), [1, 2]).save(tmp_path / "m.hb")
    columns = {
        "x": [2],
        "list": [["=a", "é"]],
        "record": [{"a": datetime.date(2024, 1, 31)}],
        "bytes": [b"\xff\x00"],
        "uuid": pa.array([bytes(range(16))], pa.uuid()),
        "span": [datetime.timedelta(hours=36)],
        "start": [datetime.time(18, 30)],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    cli("predict", tmp_path / "m.hb", tmp_path / "t.parquet", "-o", tmp_path / "p.csv")
    assert pl.read_csv(tmp_path / "p.csv").row(0) == (
        *(2, '["=a", "é"]', '{"a": "2024-01-31"}', "ff00", bytes(range(16)).hex()),
        *("36:00:00", "18:30:00", 2),
    )
