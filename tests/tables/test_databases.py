import datetime
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import polars as pl
import pytest
from samples import error_of, into_sqlite

import hornbeam as hb
from benchmarks.postgres import upload
from hornbeam.tables.reading.options import ReadOptions
from hornbeam.tables.reading.sqlite import read_sqlite, uri_of

NOBODY = 65534


def test_one_table_gives_the_same_rules_from_every_source(churn, tmp_path, database, postgres, cli):
    table = hb.read_table(churn)
    table.write_parquet(tmp_path / "t.parquet")
    table.write_excel(tmp_path / "t.xlsx")
    table.write_ndjson(tmp_path / "t.jsonl")
    into_sqlite(table, tmp_path / "t.db").close()
    upload(database, "Odd name", table)
    expected = cli("rules", churn, "--target", "churn", "--json").json
    sources = [[tmp_path / name] for name in ("t.parquet", "t.xlsx", "t.jsonl", "t.db")]
    sources += [
        [f"sqlite:///{tmp_path}/t.db", "--query", "SELECT * FROM data"],
        [postgres, "--table", "public.Odd name"],
    ]
    for source in sources:
        assert cli("rules", *source, "--target", "churn", "--json").json == expected
    for rule in expected["rules"]:
        assert database.execute(f'SELECT count(*) FROM "Odd name" WHERE {rule["sql"]}').fetchone() == (
            rule["all_rows"],
        )


def test_postgresql_types_keep_their_values(database, postgres):
    database.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'ok');
        CREATE TABLE t (tiny numeric, cash money, m mood, u uuid, nothing int,
            b bool, d date, at timestamptz, span interval, s text, list int[]);
        INSERT INTO t VALUES
            (1.2e-11, 12.50, 'ok', '00000000-0000-0000-0000-00000000000a',
                NULL, true, '2024-01-31', '2024-01-31 12:00+02', '90 min', 'NA', '{1}'),
            ('NaN', -1234.56, NULL, NULL, NULL, false, NULL, NULL, NULL, E'a,"\\n', NULL)
    """)
    assert hb.read_table(postgres, table="t").rows() == [
        (
            1.2e-11,
            12.5,
            "ok",
            "00000000-0000-0000-0000-00000000000a",
            None,
            True,
            datetime.date(2024, 1, 31),
            datetime.datetime(2024, 1, 31, 10, tzinfo=datetime.UTC),
            5400,
            "NA",
            "{1}",
        ),
        (None, -1234.56, None, None, None, False, None, None, None, 'a,"\n', None),
    ]
    assert '"due"' in error_of(lambda: hb.read_table(postgres, query="SELECT 'infinity'::date AS due"))
    assert "no rows" in error_of(lambda: hb.read_table(postgres, query="SELECT * FROM t WHERE false;"))
    assert hb.read_table(postgres, query="SELECT NULL::int AS x UNION ALL SELECT 5 % 3")["x"].to_list() == [
        None,
        2,
    ]


@pytest.mark.parametrize(
    "query",
    [
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT 1) AS a; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_cannot_write(database, postgres, query):
    database.execute(
        "CREATE TABLE t AS SELECT 1 AS x; CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM t RETURNING "
        "x' LANGUAGE sql"
    )
    assert "read-only" in error_of(lambda: hb.read_table(postgres, query=query))
    assert database.execute("SELECT count(*) FROM t").fetchone() == (1,)


def test_sqlite_is_read_only_and_is_never_created(tmp_path):
    into_sqlite(pl.DataFrame({"x": [1]}), tmp_path / "t.db").close()
    for query in ("DELETE FROM data RETURNING *", f"VACUUM INTO '{tmp_path}/copy.db'"):
        error_of(lambda: hb.read_table(tmp_path / "t.db", query=query))  # noqa: B023
    error_of(lambda: hb.read_table(f"sqlite:///{tmp_path}/absent.db"))
    assert hb.read_table(tmp_path / "t.db").height == 1 and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_keys_come_from_the_catalog(kind, request, tmp_path):
    source = tmp_path / "t.db" if kind == "sqlite" else request.getfixturevalue("postgres")
    connection = (
        sqlite3.connect(source, isolation_level=None)
        if kind == "sqlite"
        else request.getfixturevalue("database")
    )
    connection.execute("CREATE TABLE shops (n int PRIMARY KEY)")
    connection.execute("CREATE TABLE orders (docket int PRIMARY KEY, shop int REFERENCES shops, late int)")
    connection.execute("INSERT INTO shops VALUES (0), (1), (2)")
    connection.execute(
        "INSERT INTO orders VALUES " + ", ".join(f"({row**3}, {row % 3}, {row % 2})" for row in range(40))
    )
    check = hb.check_columns(source, "late", table="orders")
    assert check["docket"].verdict == "id" and check["shop"].kind == "category"
    assert 'Did you mean "orders"' in error_of(lambda: hb.read_table(source, table="order"))


def test_connection_failures_are_one_line_without_the_password(
    database, postgres, free_port, cli, monkeypatch, tmp_path
):
    database.execute("DROP ROLE IF EXISTS guarded; CREATE ROLE guarded LOGIN PASSWORD 'right'")
    address = postgres.split("@")[1]
    for url, cause in [
        (f"postgresql://guarded:s3cr3t@{address}", "password authentication failed"),
        (f"postgresql://guarded@{address}?password=s3cr3t", "password authentication failed"),
        (f"postgresql://guarded:s3cr3t@127.0.0.1:{free_port()}/db", "refused"),
        (f"postgresql://guarded:x@s3cr3t@{address}", "%40"),
        (f"postgresql://guarded:s3cr3t%zz@{address}", "malformed"),
        (f"mysql://guarded:s3cr3t@{address}", "does not read"),
    ]:
        error = cli("check", url, "--table", "t", "--target", "y", status=2).err
        assert cause in error and "s3cr3t" not in error
    assert (
        "s3cr3t"
        not in cli("check", "a.csv", f"postgresql://guarded:s3cr3t@{address}", "--target", "y", status=2).err
    )

    (tmp_path / "pgpass").write_text("*:*:*:guarded:right\n")
    (tmp_path / "pgpass").chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    monkeypatch.setenv("PGUSER", "guarded")
    assert hb.read_table(f"postgresql://{address}", query="SELECT current_user").item() == "guarded"


def test_a_query_may_end_in_a_comment_and_a_parameter_may_hold_an_at_sign(database, postgres):
    query = "select '; -- a', current_setting('application_name') /* ; */; -- c"
    assert hb.read_table(f"{postgres}?application_name=me@corp", query=query).row(0) == ("; -- a", "me@corp")


def test_a_column_that_a_model_does_not_use_cannot_fail(database, postgres, tmp_path, cli):
    hb.DecisionTreeRegressor().fit(pl.DataFrame({"x": [1, 2]}), [1, 2]).save(tmp_path / "m.hb")
    printed = cli(
        "predict", tmp_path / "m.hb", postgres, "--query", "SELECT 2 AS x, 'infinity'::date AS due"
    ).out
    assert printed.splitlines()[1] == "2,infinity,2.0"


def test_sqlite_numbers_are_not_parsed_again(tmp_path, cli):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("CREATE TABLE t (x REAL)")
        connection.executemany("INSERT INTO t VALUES (?)", [[1.234]] * 50_000 + [["2,5"]])
    assert hb.read_table(tmp_path / "t.db")["x"].unique().sort().to_list() == [1.234, 2.5]
    hb.DecisionTreeRegressor().fit(pl.DataFrame({"x": [1, 3, 1000]}), [1, 3, 1000]).save(tmp_path / "m.hb")
    cli("predict", tmp_path / "m.hb", tmp_path / "t.db", "--decimal", ",", "-o", tmp_path / "p.csv")
    assert pl.read_csv(tmp_path / "p.csv")["prediction"].unique().sort().to_list() == [1, 3]


def test_sqlite_virtual_tables(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript(
            "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a b')"
        )
    for query in (
        None,
        "SELECT body FROM notes WHERE notes MATCH 'b'",
        """SELECT value FROM json_each('["a b"]')""",
    ):
        assert hb.read_table(tmp_path / "t.db", query=query).item() == "a b"


def test_a_unc_path_is_no_host_to_sqlite(tmp_path):
    assert uri_of(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db?mode=ro"
    into_sqlite(pl.DataFrame({"x": [1]}), tmp_path / "t.db").close()
    with closing(sqlite3.connect(uri_of(PurePosixPath(f"/{tmp_path}/t.db")), uri=True)) as connection:
        assert connection.execute("SELECT x FROM data").fetchall() == [(1,)]


@pytest.mark.parametrize("with_log", [False, True])
def test_a_wal_database_in_a_read_only_folder(tmp_path, with_log):
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 7 AS x")
        if not with_log:
            connection.close()
        for file in ("t.db", "t.db-wal")[: 1 + with_log]:
            shutil.copy(tmp_path / file, folder)
        Path(folder).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or NOBODY)  # root may write anywhere
        try:
            opened = read_sqlite(Path(folder, "t.db"), ReadOptions())
        finally:
            os.seteuid(user)
        assert next(opened.batches()).item() == 7 and len(list(Path(folder).iterdir())) == 1 + with_log
