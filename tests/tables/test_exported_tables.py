"""Text files as survey tools, banks and statistics offices export them, and frames as people hold them."""

import datetime
import gzip
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import error_of

import hornbeam as hb
from hornbeam.tables.cells import cells_of
from hornbeam.tables.reading import limits
from hornbeam.tables.reading.options import ReadOptions
from hornbeam.tables.reading.sources import as_table


def column_of(cells, name="cell"):
    return f"n,{name}\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells))


def body(*columns):
    return "".join(",".join(str(cells[row % len(cells)]) for cells in columns) + "\n" for row in range(60))


NUMBERS, ANSWERS = range(30, 37), ["Yes", "No"]


@pytest.mark.parametrize(
    "cells",
    [
        [*range(1, 17)] * 5 + ["D", "C", "5 7", "13 15", "B", "A"] * 3,
        [*range(1, 54)] * 8 + ["At-Large"] * 7,
        [*range(110_000, 110_850, 10), *(f"STON/O {each}" for each in range(15))],
    ],
    ids=["boats", "districts", "tickets"],
)
def test_codes_that_are_mostly_numbers_are_a_category(read, cells, caplog):
    assert read(column_of(cells))["cell"].to_list() == list(map(str, cells))
    assert 'Read column "cell" as text' in caplog.text


@pytest.mark.parametrize("measurements", [np.arange(200) / 8, range(140, 200)])
def test_strays_among_measurements_are_an_error_only_where_they_are_used(read, measurements):
    content = column_of([*measurements, "see note", "see note"])
    assert 'missing=["see note"]' in error_of(lambda: read(content))
    assert read(content, drop=["cell"]).width == 1


@pytest.mark.parametrize(
    ("header", "columns", "names"),
    [
        (
            'Q1,Time,Q2\nHow are you?,Time,Again?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n',
            [NUMBERS, NUMBERS, ANSWERS],
            ["Q1", "Time", "Q2"],
        ),
        (
            "score,left\nThe rating given at the last call,Whether the account was closed\n",
            [NUMBERS, ANSWERS],
            ["score", "left"],
        ),
        ("ID,Cycle?,Gender\n,Response,Response\n", [range(60), ANSWERS, "MF"], ["ID", "Cycle?", "Gender"]),
        (
            "ID,Rank,,Gender\n,Bus,Tram,Response\n",
            [range(60), NUMBERS, NUMBERS, "MF"],
            ["ID", "Rank Bus", "Rank Tram", "Gender"],
        ),
        (
            "ID,Rank,,,,Sex\n,A,B,C,D,Response\n",
            [range(60), *[NUMBERS] * 4, "MF"],
            ["ID", "Rank A", "Rank B", "Rank C", "Rank D", "Sex"],
        ),
        (
            ",X1,X2,X3,Y\nID,LIMIT_BAL,SEX,AGE,default next month\n",
            [NUMBERS] * 5,
            ["ID", "LIMIT_BAL", "SEX", "AGE", "default next month"],
        ),
        (
            "ID,Which?,,Sex\n,Bus,Tram,Response\n",
            [range(60), ["Bus", ""], ["", "", "Tram"], "MF"],
            ["ID", "Which? Bus", "Which? Tram", "Sex"],
        ),
        (
            "ID,Age,Which?,\n,,Bus,Tram\n",
            [range(60), NUMBERS, ["Bus", ""], ["", "", "Tram"]],
            ["ID", "Age", "Which? Bus", "Which? Tram"],
        ),
        ("x1,x2,x3\nkg,m,s\n", [NUMBERS] * 3, ["x1", "x2", "x3"]),
        (
            ",Men,,Women,\nshop,low,high,low,high\n",
            [NUMBERS] * 5,
            ["shop", "Men low", "Men high", "Women low", "Women high"],
        ),
        (
            ",Sales,,Cost,\nshop,2023,2024,2023,2024\n",
            ["ab", *[NUMBERS] * 4],
            ["shop", "Sales 2023", "Sales 2024", "Cost 2023", "Cost 2024"],
        ),
        ("Sales,,Page 1\nshop,low,high\n", [NUMBERS] * 3, ["shop", "low", "high"]),
    ],
    ids=range(12),
)
def test_a_header_of_several_rows_gives_the_names_and_only_the_data(read, header, columns, names):
    table = read(header + body(*columns))
    assert table.columns == names and table.height == 60


def test_a_first_row_with_rare_labels_is_data(read):
    assert read("a,b,c,n\nrare,odd,new,5\n" + body(ANSWERS, ANSWERS, ANSWERS, NUMBERS)).height == 61
    assert read("a,b\nrare,odd\n" + body(ANSWERS, ANSWERS)).height == 61


def test_the_option_that_a_refusal_names_fixes_the_header(read):
    content = "age,score\nin years,0\n" + body(np.arange(60) / 4, NUMBERS)
    assert "header_rows=2" in error_of(lambda: read(content))
    assert read(content, header_rows=2).shape == (60, 2)
    assert read("a,b\nResponse,Response\n" + body(ANSWERS, ANSWERS), header_rows=1).height == 61


@pytest.mark.parametrize("note", ["{0},Includes the islands of part {0}.,", "{0}) Includes the islands.,,"])
def test_numbered_footnotes_are_skipped(read, note):
    notes = "\nNotes:,,\n" + "".join(note.format(number) + "\n" for number in range(1, 25))
    assert read("code,name,people\n" + body(range(60), ["Isle of Man", "Peru"], NUMBERS) + notes).height == 60


@pytest.mark.parametrize("line", ["{} {} ? x\n", "  {:4}  {:6} ?   x \n"])
def test_cells_between_spaces(read, line):
    table = read("".join(line.format(row, row / 4) for row in range(30)))
    assert table.row(2)[:4] == (2, 0.5, "?", "x") and table.shape == (30, 4)


@pytest.mark.parametrize(
    "cells", [["full name", "Al Day", "Bo Ek", "Cy Fo"], ["1 Mar 2024", "2 Mar 2024", "3 Mar 2024"]]
)
def test_spaces_in_a_single_column_separate_nothing(read, cells):
    assert read("\n".join(cells)).width == 1


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("sum", ["£7.40", "+ £1,100.00", "- £2.00"], [7.4, 1100, -2]),
        ("day", ["2019.04.19.", "2019. 4. 20."], [datetime.date(2019, 4, 19), datetime.date(2019, 4, 20)]),
        (
            "start",
            ["18:30", "7:05 pm", "0:00:09"],
            [datetime.time(18, 30), datetime.time(19, 5), datetime.time(0, 0, 9)],
        ),
        ("wide", ["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3]),
        ("padded", ["Bonn\0", "Bonn"], ["Bonn", "Bonn"]),
        ("span", ["36:00", "0:30"], [129_600, 1800]),
        ("race", ["45:30", "1:05:30"], ["45:30", "1:05:30"]),
        ("born", ["16/07/68", "21/03/05"], [datetime.date(1968, 7, 16), datetime.date(2005, 3, 21)]),
    ],
)
def test_cells_are_typed(read, name, cells, expected):
    assert read(column_of(cells, name))[name].to_list() == expected


def test_a_short_year_far_ahead_gets_a_notice(read, caplog):
    read(column_of(["16/07/68", "21/03/85"]))
    assert "2068" in caplog.text


def test_a_stray_quote_in_a_tsv_is_part_of_its_cell(read):
    titles = ["plain", '"Open start', "mid", 'size 5"', "end"]
    assert read("k\ttitle\tn\n" + "".join(f"a\t{each}\t1\n" for each in titles))["title"].to_list() == titles
    assert read('k\ttitle\tn\na\t"two\nlines"\t1\nb\tone\t2\n')["title"].to_list() == ["two\nlines", "one"]


def test_a_first_cell_that_looks_like_zlib(read):
    assert read("f,n\nx^2,1\nx^3,2\n")["f"].to_list() == ["x^2", "x^3"]


def test_a_code_page_is_named_and_can_be_set(read, caplog):
    content = "město,n\nPlzeň,1\nTřebíč,2\n"
    for encoding in ("utf-8", "utf-16", "utf-16-le"):
        assert read(content.encode(encoding))[1, 0] == "Třebíč" and not caplog.text
    read(content.encode("cp1250"))
    assert "Windows-1252" in caplog.text and "encoding=" in caplog.text
    assert read(content.encode("cp1250"), encoding="windows-1250")[1, 0] == "Třebíč"
    assert "no encoding" in error_of(lambda: read(content, encoding="zip"))


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_json_number_is_not_parsed_again(read, options):
    lines = [{"a": each, "b": "1,5"} for each in (1.234, "2,5", 1e-7, "1.234,5", -1500.125)]
    assert read("\n".join(map(json.dumps, lines)), **options)["a"].to_list() == [
        1.234,
        2.5,
        1e-7,
        1234.5,
        -1500.125,
    ]


def test_json_with_a_new_key_in_each_record_is_refused(read):
    assert "30,000 different keys" in error_of(
        lambda: read("".join(f'{{"k{row}": 1}}\n' for row in range(30_000)))
    )


@pytest.mark.parametrize(("start", "filler"), [(b"", b"a"), (b"a,b\n1,2\n3,4\n", b"\n"), (b'{"a": "', b"a")])
def test_a_gzip_that_unfolds_past_the_limit_is_refused(read, monkeypatch, start, filler):
    monkeypatch.setattr(limits, "EXPANDS_FREELY", 2**20)
    assert "500 times its size" in error_of(lambda: read(gzip.compress(start + filler * 2**23)))


def test_a_long_run_of_blank_lines_is_refused(read):
    assert "limit" in error_of(lambda: read("a,b\n1,2\n3,4\n" + "\n" * 2**24))


def test_times_and_zoned_text_mean_the_same_in_every_frame():
    times = [datetime.time(18, 30), None, datetime.time(0, 0, 1)]
    for column in (pd.Series(times), pl.Series(times), pd.Series(["18:30", None, "00:00:01"])):
        cells = cells_of(column, "start")
        assert cells.clock
        np.testing.assert_array_equal(cells.values, [66_600, np.nan, 1])
    for frame in (pd, pl):
        cells = cells_of(frame.Series(["2013-01-01T11:00:00Z", "2013-01-01T12:00:00+01:00"]), "at")
        assert cells.utc and cells.values.tolist() == [1_357_038_000] * 2


def test_a_rule_on_a_time_of_day_reads_as_a_clock(tmp_path):
    random = np.random.default_rng(0)
    minutes = random.integers(1440, size=1500)
    y = random.random(1500) < np.where(minutes > 1080, 0.8, 0.1)
    pl.DataFrame({"start": [f"{each // 60}:{each % 60:02}" for each in minutes], "y": y}).write_csv(
        tmp_path / "t.csv"
    )
    assert re.match(r"start >=? (17:5|18:0)", hb.find_rules(tmp_path / "t.csv", "y").rules[0].text)


def test_a_pandas_column_of_lists_is_left_out(caplog):
    data = pd.DataFrame({"tags": [["a"], []] * 30, "x": range(60), "y": [0, 0, 1] * 20})
    hb.check_columns(data, "y")
    assert 'Left out "tags"' in caplog.text


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Asia/Tokyo", datetime.timezone(datetime.timedelta(hours=5.5))]
)
def test_a_job_gets_the_local_calendar_of_zoned_times(tmp_path, zone):
    data = pd.DataFrame({"at": pd.date_range("2022-01-01", periods=24, freq="MS", tz=zone), "n": range(24)})
    data.to_csv(tmp_path / "t.csv", index=False)
    data.to_parquet(tmp_path / "t.parquet")
    for source in (
        data,
        data.astype({"at": str}),
        pa.table(data),
        tmp_path / "t.csv",
        tmp_path / "t.parquet",
    ):
        local = as_table(source, ReadOptions()).frame["at"].dt.replace_time_zone(None)
        assert local.to_list() == data["at"].dt.tz_localize(None).tolist()
    assert hb.read_table(tmp_path / "t.csv")["at"].dtype.time_zone == "UTC"
