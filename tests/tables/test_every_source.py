"""One table means the same whatever holds it."""

import csv
import datetime
import io
import itertools

import numpy as np
import polars as pl
import xlsxwriter
from samples import into_sqlite

from benchmarks.postgres import upload


def orders(rows=900):
    random = np.random.default_rng(0)
    region = np.repeat(["East", "North", "West"], rows // 3)
    share, minutes = random.integers(400, size=rows) / 10, random.integers(1440, size=rows)
    risk = 0.05 + 0.3 * (share > 25) + 0.35 * (minutes > 1080) + 0.25 * (region == "North")
    start = [datetime.time(*divmod(each, 60)) for each in minutes.tolist()]
    late = np.where(random.random(rows) < risk, "yes", "no")
    return pl.DataFrame({"share": share, "start": start, "late": late, "region": region})


def write_sheet(table, path):
    with xlsxwriter.Workbook(path) as book:
        sheet, top = book.add_worksheet(), 1
        sheet.write_row(0, 0, table.columns)
        sheet.write_column(1, 0, table["share"] / 100, book.add_format({"num_format": "0.0%"}))
        sheet.write_column(1, 1, table["start"], book.add_format({"num_format": "hh:mm"}))
        sheet.write_column(1, 2, table["late"])
        for label, run in itertools.groupby(table["region"]):
            bottom = top + len(list(run)) - 1
            sheet.merge_range(top, 3, bottom, 3, label)
            top = bottom + 1


def test_the_same_rules_and_predictions(tmp_path, database, postgres, cli):
    table = orders()
    as_text = table.with_columns(pl.format("{}%", "share"), pl.col("start").dt.strftime("%H:%M"))
    as_text.write_csv(tmp_path / "t.csv")
    write_sheet(table, tmp_path / "t.xlsx")
    table.cast({"share": pl.Float32}).write_parquet(tmp_path / "parts", partition_by="region")
    into_sqlite(as_text, tmp_path / "t.db").close()
    upload(database, "data", table)
    database.execute("ALTER TABLE data ALTER start TYPE time USING start::time")
    sources = [[tmp_path / name] for name in ("t.csv", "t.xlsx", "parts", "t.db")]
    found = []
    for source in [*sources, [postgres, "--table", "data"]]:
        rules = cli("rules", *source, "--target", "late", "--json").json["rules"]
        cli("fit", *source, "--target", "late", "--model", "tree", "-o", tmp_path / "m.hb")
        chances = [
            [
                row["probability_yes"]
                for row in csv.DictReader(io.StringIO(cli("predict", tmp_path / "m.hb", *each).out))
            ]
            for each in (source, sources[0])
        ]
        found.append(([(rule["text"], rule["all_rows"], rule["rate"]) for rule in rules], chances))
    assert len(found[0][0]) >= 2 and all(each == found[0] for each in found)
