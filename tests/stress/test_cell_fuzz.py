"""Generated cells, files and columns. Each is read as it was meant, or refused with a clear message."""

import contextlib
import datetime
import json
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hornbeam as hb

FRAGMENTS = [*'10-/.,: e%$()TZ+"\n\r\t;é', "2024", "Mar", "Q1", "pm", "NA", "true", "2024-03-13", "9" * 20]
JSON_VALUES = ["1", "1.5", "null", "true", '"a"', '"1"', "[]", "[1]", "{}", '{"a":1}', "NaN", '"2024-01-01"']


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "table").write_bytes(content.encode())
        return hb.read_table(tmp_path / "table", **options)

    return write_and_read


def as_csv(cells):
    return "key,cell\n" + "".join(f'r{row},"{cell}"\n' for row, cell in enumerate(cells))


def as_json_lines(values):
    return "".join(f'{{"key": {row}, "cell": {value}}}\n' for row, value in enumerate(values))


@pytest.mark.parametrize("spelling", ["{!r}", "{:.17e}", "{:+.17E}", " {!r} ", "${!r}"])
def test_floats_of_any_size_read_back_exactly(read, spelling):
    values = np.random.default_rng(0).integers(2**64, size=300, dtype=np.uint64).view(np.float64)
    values = values[np.isfinite(values)].tolist()
    assert read(as_csv(map(spelling.format, values)))["cell"].to_list() == values


@pytest.mark.parametrize("grouping", ["", ",", ".", " ", "'", "\xa0"])
@pytest.mark.parametrize("negative", ["-{}", "({})", "{}-", "\u2212{}"])
def test_whole_numbers_of_up_to_64_bits_read_back_exactly(read, grouping, negative):
    chance = random.Random(0)
    values = [chance.choice([1, -1]) * chance.getrandbits(bits) for bits in range(63, 0, -1)]
    cells = [(negative if value < 0 else "{}").format(f"{abs(value):,}") for value in values]
    assert read(as_csv(cell.replace(",", grouping) for cell in cells))["cell"].to_list() == values


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S%z",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S %z",
        "%B %d, %Y at %I:%M %p",
        "%d-%b-%y %H:%M",
    ],
)
def test_times_read_back_as_the_standard_library_reads_them(read, spelling):
    chance, cells = random.Random(spelling), []
    for _ in range(200):
        zone = datetime.timezone(datetime.timedelta(minutes=15 * chance.randint(-48, 56)))
        moment = datetime.datetime(1000, 1, 2, tzinfo=zone) + datetime.timedelta(chance.uniform(0, 3e6))
        cells.append(moment.strftime(spelling.replace("%y", f"{chance.randrange(25) * 4:02}")))
    assert read(as_csv(cells))["cell"].to_list() == [
        datetime.datetime.strptime(cell, spelling) for cell in cells
    ]


@pytest.mark.parametrize("cell", ["0001-01-01T00:00:00Z", "0001-01-01 00:00", "01/01/0001"])
def test_a_year_of_four_digits_is_not_moved_to_another_century(read, cell):
    assert read(as_csv([cell, cell.replace("0001", "2024")]))["cell"].dt.year().to_list() == [1, 2024]


@pytest.mark.parametrize(
    "cell",
    ["2024-03-13 25:00 pm", "2024-03-13 10:00+99:99", "2024-03-\u0661\u0663 10:00", "2024-02-30 10:00"],
)
def test_a_time_that_cannot_be_read_is_not_made_into_another(read, cell):
    with pytest.raises(hb.HornbeamError, match="row 10"):
        read(as_csv([*(f"2024-03-0{day} 10:00" for day in range(1, 10)), cell]))


def test_a_json_number_keeps_its_point_beside_text_with_decimal_commas(read):
    with contextlib.suppress(hb.HornbeamError):
        assert float(read(as_json_lines(["1.234", '"1,5"', '"2,5"']))["cell"][0]) == 1.234


@pytest.mark.parametrize("values", [["1", "7" * 42], ['{"a": 1}', "77"]], ids=["long", "beside a record"])
def test_a_json_value_does_not_silently_become_missing(read, values):
    with contextlib.suppress(hb.HornbeamError):
        assert "77" in str(read(as_json_lines(values)).row(1))


@pytest.mark.parametrize(
    "value", ["[[1], 2]", "[" * 3000 + "]" * 3000, "1" * 5000], ids=["ragged", "deep", "long"]
)
def test_json_that_fits_no_column_is_read_or_refused(read, value):
    with contextlib.suppress(hb.HornbeamError):
        read(as_json_lines([value]))


@pytest.mark.parametrize(("name", "kept"), [("*", "*"), ("^a.*$", "^a.*$_")])
def test_a_column_name_is_not_taken_for_a_pattern(read, name, kept):
    expected = {kept: [1, 2], "b": ["x", "y"]}
    assert read(f"{name},b\n$1,x\n$2,y\n", header=True).to_dict(as_series=False) == expected
    lines = f'{{"{name}": "$1", "b": "x"}}\n{{"{name}": "$2", "b": "y"}}'
    assert read(lines).to_dict(as_series=False) == expected
    assert read(json.dumps({name: {"x": 1}, "b": 2})).columns == [f"{name}.x", "b"]


def test_a_jumble_of_fragments_is_read_or_refused(read):
    chance = random.Random(0)
    for _ in range(40):
        width = chance.randint(1, 3)
        rows = [
            ",".join("".join(chance.choices(FRAGMENTS, k=chance.randint(0, 4))) for _ in range(width))
            for _ in range(chance.randint(1, 6))
        ]
        with contextlib.suppress(hb.HornbeamError):
            read("\n".join(rows))


def test_a_jumble_of_json_values_is_read_or_refused(read):
    chance = random.Random(0)
    for _ in range(40):
        with contextlib.suppress(hb.HornbeamError):
            read(as_json_lines(chance.choices(JSON_VALUES, k=chance.randint(1, 4))))


def objects(*values):
    return pd.Series(values, dtype=object)


def fit_to_tell_apart(pair):
    """A tree that predicts which of two cells a row holds, and its table."""
    rows = np.arange(40) % 2
    X = pair.gather(rows).to_frame("cell") if isinstance(pair, pl.Series) else pair[rows].to_frame("cell")
    return hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, rows), X


PAIRS = {
    "number and text": objects(1, "a"),
    "decimals": objects(Decimal("1.5"), Decimal("2.5")),
    "missing time": objects(pd.NaT, pd.Timestamp("2024-01-01")),
    "first and last dates": objects(datetime.date.min, datetime.date.max),
    "bytes": objects(b"a", b"\xff"),
    "durations in two units": objects(np.timedelta64(1, "D"), np.timedelta64(1, "s")),
    "periods": pd.Series(pd.period_range("2024-01", periods=2, freq="M")),
    "intervals": pd.Series(pd.cut([1, 5], 2)),
    "sparse": pd.Series(pd.arrays.SparseArray([np.nan, 1.0])),
    "half floats": pd.Series([1, 2], dtype=np.float16),
    "widest integers": pd.Series([-(2**63), 2**63 - 1]),
    "widest floats": pd.Series([-1.7e308, 1.7e308]),
    "infinities": pd.Series([-np.inf, np.inf]),
    "arrow dates": pd.Series([datetime.date(2024, 1, 1), None], dtype=pd.ArrowDtype(pa.date32())),
    "times of day": pl.Series([datetime.time(1), None]),
}
AWKWARD_PAIRS = {
    "beyond any float": objects(10**400, 1),
    "arrow lists": pd.Series([[1], [2]], dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
    "arrays": objects(np.arange(2), np.arange(3)),
    "unsigned 128 bits": pl.Series([1, 2], dtype=pl.UInt128),
    "binary": pl.Series([b"a", b"b"]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_saved_tree_tells_two_unusual_cells_apart(tmp_path, name):
    tree, X = fit_to_tell_apart(PAIRS[name])
    tree.save(tmp_path / "tree.hb")
    tree = hb.load(tmp_path / "tree.hb")
    assert tree.predict(X[:2]).round().tolist() == [0, 1]
    assert tree.to_json() and tree.to_sql("data") and tree.to_text()


@pytest.mark.parametrize("name", AWKWARD_PAIRS)
def test_an_awkward_column_is_used_or_refused_by_name(name):
    try:
        tree, X = fit_to_tell_apart(AWKWARD_PAIRS[name])
    except (ValueError, TypeError) as error:
        assert '"cell"' in str(error)
    else:
        assert tree.predict(X[:2]).round().tolist() == [0, 1]
