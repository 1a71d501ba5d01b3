"""SQL is executed in the table that its rule or model came from."""

import csv
import datetime
import io
import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest

import hornbeam as hb
from hornbeam.model.condition import Condition
from hornbeam.model.derived import ARITHMETIC, DATE_PARTS, Derived, combination, date_part
from hornbeam.model.sql_conditions import where_clause
from hornbeam.tables.cells import cells_of
from hornbeam.tables.encoding import describe, encode
from hornbeam.tables.reading.options import ReadOptions
from hornbeam.tables.reading.sources import as_table

ROWS = 240


def assert_conditions_select_their_rows(table, connection, dialect=None):
    """Random conditions on each column, on the parts of each date, and on arithmetic of the first numbers."""
    random, encoded = np.random.default_rng(0), {}
    for cells in table.frame.drop("id").get_columns():
        found = cells_of(cells, cells.name)
        column = describe(cells.name, found)
        encoded[column] = encode(column, found)
    numbers = [column for column in encoded if column.kind == "number"][:2]
    derived = [date_part(part, each) for each in encoded if each.kind == "date" for part in DATE_PARTS]
    derived += [combination(operation, *numbers) for operation in ARITHMETIC]
    encoded |= {each: each.compute(*map(encoded.get, each.operands)) for each in derived}
    reading = table.reading_of(table.frame.columns)
    for column, values in encoded.items():
        for trial in range(6):
            missing = trial % 2 == 1
            if column.kind == "category":
                codes = np.flatnonzero(random.random(column.unseen_code) < 0.5) + 1
                condition = Condition(column, codes=frozenset(codes.tolist()), missing=missing)
            else:
                cut = float(random.choice(values[np.isfinite(values)]))
                cut += 1e-7 * isinstance(column, Derived)  # SQLite's parser may be off in the last bit
                condition = Condition(column, *((cut, None) if trial < 3 else (None, cut)), missing=missing)
            clause = where_clause([condition], reading, dialect, for_any_rows=bool(dialect))
            found = connection.execute(f"SELECT CAST(id AS INTEGER) FROM data WHERE {clause}").fetchall()
            expected = table.frame["id"].filter(condition.matches(values)).to_list()
            assert sorted(row[0] for row in found) == expected, clause


def assert_model_scores_as_predict(cli, folder, source, connection, dialect):
    cli(
        "fit",
        *source,
        "--target",
        "y",
        "--drop",
        "id",
        "--model",
        "forest",
        "--trees",
        12,
        "-o",
        folder / "m.hb",
    )
    predicted = list(csv.DictReader(io.StringIO(cli("predict", folder / "m.hb", *source).out)))
    rows = connection.execute(
        cli("export", folder / "m.hb", "--format", "sql", "--dialect", dialect).out
    ).fetchall()
    assert [row[-1] for row in rows] == [row["prediction"] for row in predicted]
    expected = [float(row["probability_yes"]) for row in predicted]
    np.testing.assert_allclose([row[-2] for row in rows], expected, rtol=1e-9)


def untidy_text(random):
    """What `.import` leaves in SQLite: every cell is text."""

    def some(*choices):
        return [choices[place] for place in random.integers(len(choices), size=ROWS)]

    def gappy(cells, *gaps):
        return [gaps[row % len(gaps)] if row % 9 == 8 else cell for row, cell in enumerate(cells)]

    def moments(layout):
        start = datetime.datetime(1975, 1, 31, tzinfo=datetime.timezone(datetime.timedelta(hours=5.5)))
        return [
            (start + datetime.timedelta(minutes=int(each))).strftime(layout)
            for each in random.integers(2e7, size=ROWS)
        ]

    amounts = (random.normal(size=ROWS) * 3000).round(2)
    return {
        "id": list(map(str, range(ROWS))),
        "plain": gappy(map(str, random.integers(-20, 120, ROWS)), "", "n/a", "-999", "note 3"),
        "money": gappy((f"${each:,.2f}" if each > 0 else f"(${-each:,.2f})" for each in amounts), "", "?"),
        "euros": [f"{each:,.2f} €".translate({44: ".", 46: ","}) for each in amounts],
        "share": some("5%", "12.5%", "100%", "3-", "inf", "-"),
        "tier ": some("Gold", "Gold", "gold ", " GOLD", "Silver", "Silver\t", "Tin", ""),
        "flag": some("true", "FALSE", "True ", ""),
        "start": gappy(moments("%H:%M"), ""),
        "lunch": moments("%I:%M:%S %p"),
        "span": [f"{each // 60}:{each % 60:02}:00" for each in random.integers(5000, size=ROWS)],
        **{
            f"day {number}": gappy(moments(layout), "", "NA")
            for number, layout in enumerate(
                [
                    "%Y-%m-%d",
                    "%Y-%m-%dT%H:%M:%S%z",
                    "%d/%m/%Y",
                    "%m/%d/%y %I:%M %p",
                    "%d %b %Y",
                    "%B %d, %Y",
                    "%Y-%m",
                ]
            )
        },
        "iso": moments("%Y-%m-%d %H:%M:%S"),
        "y": some("yes", "no"),
    }


def test_in_sqlite_where_every_cell_is_text(tmp_path, cli):
    columns = untidy_text(np.random.default_rng(0))
    connection = sqlite3.connect(tmp_path / "t.db", isolation_level=None)
    connection.execute(f"CREATE TABLE data ({', '.join(f'[{name}] TEXT' for name in columns)}, mixed, code)")
    columns |= {"mixed": [1.234, "2,5", 7, "n/a"] * (ROWS // 4), "code": [2, "D", 11, "5 7"] * (ROWS // 4)}
    connection.executemany(
        f"INSERT INTO data VALUES ({', '.join('?' * len(columns))})", zip(*columns.values(), strict=True)
    )
    table = as_table(tmp_path / "t.db", ReadOptions(missing=["-999", "note 3"]))
    assert table.frame.select(pl.col(pl.String)).columns == ["tier", "y", "code"]
    for dialect in (None, "sqlite"):
        assert_conditions_select_their_rows(table, connection, dialect)
    source = [tmp_path / "t.db", "--missing=-999", "--missing", "note 3"]
    assert_model_scores_as_predict(cli, tmp_path, source, connection, "sqlite")


def test_in_postgresql_whatever_the_types(database, postgres, tmp_path, cli):
    database.execute(f"""
        SET TIME ZONE 'Asia/Tokyo'; SELECT setseed(0); CREATE TYPE mood AS ENUM ('sad', 'ok', 'OK');
        CREATE TABLE data AS SELECT n AS id,
            CASE n % 7 WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity' ELSE round(random() * 9) END::float8 AS "x ",
            (round(random() * 10) / 10)::real AS tenths,
            CASE n % 5 WHEN 0 THEN 'NaN' ELSE round(random()::numeric, 2) END AS exact,
            (random() * 50)::numeric::money AS cash,
            round(random() * 3000) * interval '1 minute' AS span,
            time '00:00' + round(random() * 1400) * interval '1 minute' AS start,
            json_build_object('a', n % 3) AS details,
            (enum_range(NULL::mood))[n % 3 + 1] AS mood,
            (ARRAY['Gold', 'gold ', 'Tin', NULL])[n % 4 + 1] AS tier,
            (date '2023-01-01' + n * 3)::text AS day,
            to_char(date '2023-01-01' + n * interval '31 hours', 'YYYY-MM-DD"T"HH24:MI:SS"+02:00"') AS sent,
            timestamptz '2023-01-01 00:00Z' + n * interval '29 hours' AS at,
            n % 2 = 0 AS flag,
            CASE WHEN random() < 0.5 THEN 'yes' ELSE 'no' END AS y
        FROM generate_series(1, {ROWS}) AS n
    """)
    table = as_table(postgres, ReadOptions(table="data"))
    for dialect in (None, "postgresql"):
        assert_conditions_select_their_rows(table, database, dialect)
    assert_model_scores_as_predict(cli, tmp_path, [postgres, "--table", "data"], database, "postgresql")


def test_in_duckdb_on_the_parquet_file(tmp_path, cli):
    random = np.random.default_rng(0)
    moments = pl.Series(random.integers(10**8, size=ROWS) * 10**6).cast(pl.Datetime("us"))
    frame = pl.DataFrame(
        {
            "id": range(ROWS),
            "x": random.choice([0, 1.5, 2, np.nan, np.inf], ROWS),
            "tenths": (random.integers(10, size=ROWS) / 10).astype(np.float32),
            "tier": random.choice(["Gold", "gold ", *"abcdefghijkl"], ROWS),
            "at": moments.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
            "text": moments.shuffle(1).dt.strftime("%Y-%m-%dT%H:%M:%S"),
            "start": moments.dt.time(),
            "y": random.choice(["yes", "no"], ROWS),
        }
    )
    frame.write_parquet(tmp_path / "t.parquet")
    connection = duckdb.connect()
    connection.execute(f"SET TimeZone = 'Asia/Tokyo'; CREATE VIEW data AS FROM '{tmp_path}/t.parquet'")
    for dialect in (None, "duckdb"):
        assert_conditions_select_their_rows(
            as_table(tmp_path / "t.parquet", ReadOptions()), connection, dialect
        )
    assert_model_scores_as_predict(cli, tmp_path, [tmp_path / "t.parquet"], connection, "duckdb")


@pytest.mark.parametrize("cut", [0.3, 0.6, 0.7])
def test_a_rule_on_float32_tenths_names_the_planted_cut(cut):
    random = np.random.default_rng(0)
    tenths = random.integers(11, size=3000) / 10
    y = random.random(3000) < np.where(tenths <= cut, 0.8, 0.1)
    data = pl.DataFrame({"x": tenths.astype(np.float32), "y": y})
    texts = [rule.text for rule in hb.find_rules(data, "y", positive=True).rules]
    assert texts == [
        rule.text for rule in hb.find_rules(data.with_columns(x=tenths), "y", positive=True).rules
    ]
    assert f"x <= {cut}" in texts or f"x > {cut}" in texts
