"""Periods as planners write them: 202401, 20240131, Jan-24, 2024-W02, or a year beside a month."""

import polars as pl

from ..problem.name_hints import words_of
from ..support.errors import HornbeamError, listing, quote
from ..tables.cells import cells_of
from ..tables.writing import as_series

FIRST_YEAR, LAST_YEAR = 1800, 2200
_WEEK = r"(?i)^(\d{4})[\-\s/]?(?:w|wk|cw)\s?(\d{1,2})$"
_WEEK_FIRST = r"(?i)^(?:w|wk|cw)\s?(\d{1,2})[\-\s/](\d{4})$"
_PARTS = {
    "year": "year",
    "yr": "year",
    "quarter": "quarter",
    "qtr": "quarter",
    "month": "month",
    "mon": "month",
}
_PARTS |= {"week": "week", "wk": "week", "day": "day", "hour": "hour", "hr": "hour"}


def _dates(text: pl.Series, *layouts: str) -> pl.Series | None:
    """Under the first layout that reads every cell as a date of our age."""
    for layout in layouts:
        dates = text.str.to_date(layout, strict=False)
        years = dates.dt.year()
        if (
            dates.null_count() == text.null_count() < len(text)
            and years.is_between(FIRST_YEAR, LAST_YEAR).all()
        ):
            return dates
    return None


def spelt_dates(column: pl.Series, is_expected: bool = False) -> pl.Series | None:
    """The column as dates, if it holds or spells them. `is_expected` settles what could also be a counter."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    cells = cells_of(column, column.name)
    if cells.kind == "date":
        return as_series(column.name, cells)
    if column.dtype.is_float():
        if not (column.drop_nans() % 1 == 0).all():
            return None
        column = column.cast(pl.Int64, strict=False)
    if not (column.dtype.is_integer() or column.dtype in (pl.String, pl.Categorical, pl.Enum)):
        return None
    distinct = column.drop_nulls().unique()
    dates = _read(distinct.cast(pl.String).str.strip_chars(), is_expected)
    return None if dates is None else column.replace_strict(distinct, dates, default=None)


def _read(text: pl.Series, is_expected: bool) -> pl.Series | None:
    if text.str.contains(r"^\d{8}$").all():
        return _dates(text, "%Y%m%d")
    if text.str.contains(r"^\d{4}-?\d\d$").all():
        # A counter that happens to pass 202401 does not leap from 12, or 52, to the next year's 01.
        is_one_year = text.str.head(4).n_unique() == 1 and not is_expected
        digits = text.str.replace("-", "")
        months = _dates(digits + "01", "%Y%m%d")
        return months if months is not None or is_one_year else _dates(digits + "1", "%G%V%u")
    weeks = text.str.replace(_WEEK, "$1 W$2").str.replace(_WEEK_FIRST, "$2 W$1")
    if weeks.str.contains(r"^\d{4} W\d+$").all():
        return _dates(weeks + " 1", "%G W%V %u")
    words = text.str.replace(r"[\-/\s'.]+", " ").str.replace(r"(?i)^sept\b", "sep")
    return _dates("1 " + words, "%d %B %y", "%d %y %B", "%d %B %Y")


def part_named(name: str) -> str | None:
    """Which part of a date a column's name says that it holds."""
    words = words_of(name)
    return _PARTS.get(words[-1]) or _PARTS.get(words[0]) if words else None


def joined_dates(table: pl.DataFrame, names: tuple[str, ...]) -> pl.Series:
    """A year, with a quarter, a month, an ISO week, or a month and a day; or a date. Then perhaps an hour."""
    parts: dict[str | None, pl.Series] = {}
    for name in names:
        is_dated = table[name].dtype in (pl.Date, pl.Datetime) or cells_of(table[name], name).kind == "date"
        parts["date" if is_dated else part_named(name)] = table[name]
    dates = _from_parts(parts) if len(parts) == len(names) else None
    if dates is None:
        raise HornbeamError(
            f"The columns {listing(names)} do not make a date. They must be named as a year and its quarter, "
            "month, week, or month and day, and hold those. Or join them into one column."
        )
    return dates


def _from_parts(parts: dict[str | None, pl.Series]) -> pl.Series | None:
    hours = parts.pop("hour", None)
    if set(parts) == {"date"}:
        dates = spelt_dates(parts["date"])
    else:
        dates = _from_numbers(
            {part: column.cast(pl.String).str.replace(r"\.0$", "") for part, column in parts.items()}
        )
    if dates is None or hours is None:
        return dates
    if not hours.dtype.is_numeric():
        return None
    return pl.select(pl.lit(dates).cast(pl.Datetime("us")) + pl.duration(hours=pl.lit(hours))).to_series()


def _from_numbers(text: dict[str | None, pl.Series]) -> pl.Series | None:
    def number(part: str) -> pl.Series:
        return text[part].str.extract(r"^\D*(\d+)$").fill_null(text[part])

    if set(text) == {"year", "quarter"}:
        months = {str(quarter): str(3 * quarter - 2) for quarter in range(1, 5)}
        return _dates(
            text["year"] + " " + number("quarter").replace_strict(months, default="0") + " 1", "%Y %m %d"
        )
    if set(text) == {"year", "week"}:
        return _dates(text["year"] + " " + number("week") + " 1", "%G %V %u")
    if {"year", "month"} <= set(text) <= {"year", "month", "day"}:
        spelt = text["year"] + " " + number("month") + " " + text.get("day", "1")
        return _dates(spelt, "%Y %m %d", "%Y %B %d")
    return None


def not_periods(column: pl.Series) -> HornbeamError:
    return HornbeamError(
        f"The time column {quote(column.name)} holds text such as {quote(column.drop_nulls()[0])}. "
        "It needs dates or period numbers: convert it, or pass the file's path and let Hornbeam read it."
    )
