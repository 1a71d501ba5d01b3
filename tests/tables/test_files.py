import csv
import datetime
import gzip
import io
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from samples import error_of

import hornbeam as hb
from hornbeam.tables.reading import delimited


def random_table(random, rows):
    def gappy(values):
        return [None if place > 1 and random.random() < 0.1 else value for place, value in enumerate(values)]

    return pl.DataFrame(
        {
            "name": gappy(
                random.choice(["Zoë", "O'Brien", 'say "hi"', "a,b;c", "two\nlines", "None"], rows).tolist()
            ),
            "amount": gappy([12.5, *(random.normal(size=rows - 1) * 5000).round(2).tolist()]),
            "count": random.integers(-5, 3_000_000, rows).tolist(),
            "zip": [f"{each:05}" for each in [7, *random.integers(99999, size=rows - 1)]],
            "day": gappy(
                [
                    datetime.date(2024, 1, 31) + datetime.timedelta(int(each))
                    for each in [0, *random.integers(900, size=rows - 1)]
                ]
            ),
            "flag": gappy((random.random(rows) < 0.5).tolist()),
        }
    )


@pytest.mark.parametrize("seed", range(120))
def test_a_table_in_a_random_dialect_reads_back_equal(read, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    table = random_table(random, pick(12, 60, 400))
    mark, grouping = pick((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"))
    money, gap, pad = (
        pick("{}", "${}", "{} €", "{}%"),
        pick("", "NA", "?", "n/a", "NULL", "-"),
        pick("{}", "{}", " {} "),
    )
    dates = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d")

    def spell(cell, name):
        if cell is None:
            return "" if name == "name" else gap
        if name in ("amount", "count"):
            text = f"{cell:,}".translate({ord(","): grouping, ord("."): mark})
            return money.format(text) if name == "amount" else text
        return cell.strftime(dates) if name == "day" else str(cell).upper() if name == "flag" else cell

    text, ending = io.StringIO(), pick("\n", "\r\n", "\r")
    writer = csv.writer(
        text,
        delimiter=pick(*",;\t|"),
        lineterminator=ending,
        quoting=pick(csv.QUOTE_ALL, csv.QUOTE_ALL if ending == "\r" else csv.QUOTE_MINIMAL),
    )
    writer.writerows(
        pick(
            [], [], [["Sales report"], []], [["Sales report", "", "", "", "", ""], ["Exported", "2024-03-01"]]
        )
    )
    writer.writerow(map(pad.format, table.columns))
    for place, row in enumerate(table.rows(named=True)):
        writer.writerows(
            [[]] * (place == 7 and seed % 4 == 0)
            + [[pad.format(spell(cell, name)) for name, cell in row.items()]]
        )
    writer.writerows(
        pick(
            [],
            [],
            [[], ["Source: the ledger"]],
            [["Total", spell(round(table["amount"].sum(), 2), "amount"), "", "", "", ""]],
        )
    )
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    assert_frame_equal(read(gzip.compress(content) if seed % 5 == 0 else content), table)


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2.5", 2.5),
        ("NA", None),
        ("01234", "01234"),
        ("  0123", "0123"),
        ('"1,234.5"', 1234.5),
        ("9" * 25, "9" * 25),
    ],
)
def test_a_late_cell_counts_as_much_as_an_early_one(read, last, expected, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 40_000)
    table = read("a,b\n" + "".join(f"{row},x\n" for row in range(50_000)) + f"{last},x\n")
    assert table.height == 50_001 and table["a"][-1] == expected and str(table["a"][7]) in ("7", "7.0")


def test_a_late_code_keeps_its_zeros_after_a_padded_separator(read):
    assert read("a, zip\n" + "1, 12345\n" * 300 + "2, 00123\n")["zip"].tail(2).to_list() == ["12345", "00123"]


@pytest.mark.parametrize("hours_ahead", [None, 0, -8, 5.5])
@pytest.mark.parametrize(
    "layout", ["%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%m/%d/%Y %I:%M:%S %p"]
)
def test_times_that_differ_in_every_row(read, layout, hours_ahead):
    zone = None if hours_ahead is None else datetime.timezone(datetime.timedelta(hours=hours_ahead))
    start, layout = datetime.datetime(1969, 1, 1, tzinfo=zone), layout + "%z" * bool(zone)
    steps = np.random.default_rng(0).random(3000) * 2e9
    cells = [(start + datetime.timedelta(seconds=step)).strftime(layout) for step in steps]
    expected = [datetime.datetime.strptime(cell, layout) for cell in cells]
    lines = "".join(f"1,{cell}\n" for cell in ["", *cells, "n/a"])
    assert read("n,at\n" + lines)["at"].to_list() == [None, *expected, None]
    assert 'row 3,003 holds "soon" (and 1 more row)' in error_of(
        lambda: read(f"n,at\n{lines}1,soon\n1,soon\n")
    )


def test_quoted_line_breaks_across_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 33_000)
    table = pl.DataFrame({"note": [f"line\n{row},\nend" for row in range(20_000)], "n": range(20_000)})
    assert_frame_equal(read(table.write_csv()), table)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01234", "99999"], ["01234", "99999"]),
        (["31/01/24", "01/02/24"], [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)]),
        (["NA", "DE", "", "None"], ["NA", "DE", None, "None"]),
        (["(12.50)", "\u22123", "4-", "-.17"], [-12.5, -3, -4, -0.17]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1949-01", "1949-02"], [datetime.date(1949, 1, 1), datetime.date(1949, 2, 1)]),
        (
            ["1/31/2024 12:05 AM", "2/1/2024 3:00 PM"],
            [datetime.datetime(2024, 1, 31, 0, 5), datetime.datetime(2024, 2, 1, 15)],
        ),
        (["2024-01-31T12:00:00.25+01:30"], [datetime.datetime(2024, 1, 31, 10, 30, 0, 250000, datetime.UTC)]),
        (["Yes", "yes ", "Yes", "No"], ["Yes", "Yes", "Yes", "No"]),
        (["Zo\xeb", "Zoe\u0308", "Zo\xeb", "Zoe"], ["Zo\xeb", "Zo\xeb", "Zo\xeb", "Zoe"]),
        (["12:05 am", "13:05 pm"], [datetime.time(0, 5), datetime.time(13, 5)]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_cells_are_typed(read, cells, expected):
    assert (
        read("n,cell\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))["cell"].to_list()
        == expected
    )


@pytest.mark.parametrize(
    ("content", "words", "remedy", "expected"),
    [
        (
            "n,d\n1,02/01/2024\n2,03/01/2024\n3,04/01/2024\n",
            ['"d"', "date_order="],
            {"date_order": "dmy"},
            datetime.date(2024, 1, 2),
        ),
        ('n,d\n1,"1,234"\n2,"2,500"\n', ['"d"', "decimal="], {"decimal": "."}, 1234),
        ("n;d\n1;1,234\n2;2,500\n", ['"d"', "decimal="], {"decimal": ","}, 1.234),
        (
            "n,d\n" + "1,5\n" * 9 + "2,see note\n",
            ['"d"', "row 10", 'missing=["see note"]'],
            {"missing": ["see note"]},
            5,
        ),
        ("n,d\n1,$5\n2,€6\n", ['"d"', "mixes units"], {"categorical": ["d"]}, "$5"),
        ("n,d\n1,2,3\n4,5,6\n", ["Line 2", "3 fields"], {"skip_rows": 1, "header": False}, 3),
    ],
)
def test_an_ambiguous_file_names_the_cause_and_the_option_that_settles_it(
    read, content, words, remedy, expected
):
    message = error_of(lambda: read(content))
    assert all(word in message for word in words)
    assert read(content, **remedy)[0, -1] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n\n", "empty"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (b"a,b\n", "no rows"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8", "cut short"),
        (b'a,b\n1,x\n2,"open', "cut short"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 9999)[:60], "cut short"),
        (b"PAR1" + bytes(50), "cut short"),
        (b"PK\x03\x04" + bytes(50), "cut short"),
        (b'{"a": 1}\n{"a": ', "cut short"),
        (b'[{"a": 1}, {"a": 2},]', "2},"),
        (b"a,b\n1," + b"x" * 1_100_000 + b"\n", "limit"),
        (b",".join([b"a"] * 70_000) + b"\n" + b",".join([b"1"] * 70_000), "limit"),
    ],
    ids=range(13),
)
def test_a_broken_file_gets_a_one_line_cause(read, content, cause):
    assert cause in error_of(lambda: read(content))


def test_units_and_totals_are_reported_and_not_learnt_from(read, caplog):
    rows = "".join(f"shop {row % 2},{row},{row * 1.5}\n" for row in range(1, 9))
    for totals in ("Total,36,54", ",36,54"):
        assert read(f"shop,weight,price\n,kg,EUR\n{rows}{totals}\n")["weight"].to_list() == list(range(1, 9))
    assert "row of units" in caplog.text and caplog.text.count("totals row") == 2
    assert read("sex,n\nTotal,3\nMen,1\nWomen,2\nTotal,9\n").height == 4


def test_names_that_repeat_are_absent_or_are_years(read):
    assert read("a,a,,a_2\n1,2,3,4\n").columns == ["a", "a_3", "column_3", "a_2"]
    assert read("1,x,2.5\n2,y,3.5\n3,x,4\n").rows()[0] == (1, "x", 2.5)
    assert read("country,2019,2020\nPeru,5,6\nChad,7,8\n").columns == ["country", "2019", "2020"]


def test_json_lines_keep_a_late_key(read):
    lines = [{"a": row, "when": "2024-01-31"} for row in range(5000)] + [{"a": 0.5, "late": {"key": "x"}}]
    table = read("\n".join(map(json.dumps, lines)), "table.jsonl")
    assert (
        table.row(-1, named=True) == {"a": 0.5, "when": None, "late.key": "x"}
        and table["when"].dtype == pl.Date
    )


def test_a_workbook_with_a_cover_sheet_a_title_and_text_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Title")
        sheet.write_row(3, 1, ["tiny", "zip", "text", "day"])
        for row in range(1, 6):
            sheet.write_row(
                3 + row,
                1,
                [row * 1.25e-11 if row != 3 else "n/a", "0123", f"{row},5", datetime.date(2024, 1, row)],
            )
    table = hb.read_table(tmp_path / "book.xlsx")
    assert (
        table.row(0) == (1.25e-11, "0123", 1.5, datetime.date(2024, 1, 1)) and table["tiny"].null_count() == 1
    )
    assert 'Did you mean "Data"' in error_of(lambda: hb.read_table(tmp_path / "book.xlsx", sheet="Dta"))


def test_a_folder_or_pattern_of_parquet_files(tmp_path):
    table = pl.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2023, 2023, 2024]})
    table.write_parquet(tmp_path / "parts", partition_by="year")
    for source in (tmp_path / "parts", tmp_path / "parts" / "*" / "*.parquet"):
        assert_frame_equal(hb.read_table(source), table)


def test_files_as_their_publishers_saved_them(public):
    for entry in json.loads((public / "raw" / "manifest.json").read_text()):
        path = public / "raw" / entry["file"]
        if "header has 6 names" in entry["quirk"]:
            assert "7 fields but the header has 6" in error_of(lambda: hb.read_table(path))  # noqa: B023
            continue
        table = hb.read_table(path)
        assert table.shape == (entry["rows"], entry["columns"])
        for cells in table.select(pl.col(pl.String)).get_columns():
            assert (cells.str.contains(r"^-?[\d.,]+$").mean() or 0) < 0.5 or cells.name == "Time"


@pytest.mark.parametrize("seed", range(4))
def test_mangled_text_is_read_or_refused(read, seed):
    random = np.random.default_rng(seed)
    clean, outcomes = random_table(random, 12).write_csv().encode(), set()
    for _ in range(60):
        content = bytearray(clean[: random.integers(1, len(clean) * 2)])
        for place in random.integers(len(content), size=random.integers(6)):
            content[place] = random.choice(list(b',;"\n\r0.-/ e\xe9\x00'))
        try:
            outcomes.add(read(bytes(content)).height > 0)
        except hb.HornbeamError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("usual", ["No", ""])
def test_a_spelling_first_met_far_down_is_merged(read, usual):
    cells = ["No", "No", "Yes", "Yes", *[usual] * 20_000, "YES", "no ", "Maybe"]
    table = read("n,answer\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert table["answer"].tail(4).to_list() == [usual or None, "Yes", "No", "Maybe"]
