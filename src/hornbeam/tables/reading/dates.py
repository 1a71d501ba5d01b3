"""Dates and times as people write them."""

import datetime
import re

import polars as pl

from ...model.stored import CENTURY_PIVOT
from .options import DATE_ORDERS
from .zones import in_local_zone

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {
    spelling: str(number) for number, name in enumerate(_MONTHS, 1) for spelling in (name[:3], name)
}
_MONTH_NUMBERS["sept"] = "9"
_MONTH = "(?P<name>" + "|".join(sorted(_MONTH_NUMBERS, key=len, reverse=True)) + r")\.?"
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?:(?:t|,?\s+(?:at\s+)?)(?P<hour>\d{1,2}):(?P<minute>\d{2})(?::(?P<second>\d{2})(?P<fraction>[.,]\d+)?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<zone>z|utc|gmt|[+\-][01]\d(?::?[0-5]\d)?)?)?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_SPELLINGS = (
    r"(?P<y>\d{4})(?:[\-/]|\. ?)(?P<m>\d{1,2})(?:[\-/]|\. ?)(?P<d>\d{1,2})\.?",
    r"(?P<a>\d{1,2})(?:[\-/]|\. ?)(?P<b>\d{1,2})(?:[\-/]|\. ?)(?P<c>\d{4}|\d{2})\.?",
    rf"{_DAY}[\-/\s]?{_MONTH},?[\-/\s]?(?P<y>\d{{4}}|\d{{2}})",
    rf"{_MONTH}[\-/\s]{_DAY}(?:,\s?|[\-/\s])(?P<y>\d{{4}}|\d{{2}})",
    rf"(?P<y>\d{{4}})[\-/\s]{_MONTH}(?:[\-/\s]{_DAY})?",
    rf"{_MONTH}[\-/\s](?P<y>\d{{4}})",
    r"(?P<y>[12]\d{3})[\-/m](?P<m>0[1-9]|1[0-2])",
    r"(?P<m>0[1-9]|1[0-2])/(?P<y>[12]\d{3})",
    r"(?P<y>[12]\d{3})[\-\s]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[\-\s]?(?P<y>[12]\d{3})",
)
_PATTERNS = [f"(?i){_WEEKDAY}{spelling}{_TIME}".replace(r"\d", "[0-9]") for spelling in _SPELLINGS]
_VERSION_NUMBER = r"^(?:\d\.\d{1,2}|\d{2}\.\d)\.\d{2}$"
_PARTS = "y m d a b c name quarter hour minute second fraction half zone".split()
"""The patterns' groups. What `a`, `b` and `c` are depends on the order of day, month and year."""
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|geburt|naissance|nacimiento")


def looks_like_date(cells: pl.Expr) -> pl.Expr:
    """A quick and generous test."""
    numeric = (
        r"\d{1,4}(?:[\-/]|\. ?)\d{1,2}(?:[\-/]|\. ?)\d{1,4}|"
        r"[12]\d{3}[\-/mM]\d\d$|\d\d/[12]\d{3}$|[12]\d{3}[\-\s]?[qQ]\d$|"
        r"[qQ]\d[\-\s]?\d{4}$"
    )
    named = (
        r"(?i:(?:[a-z]{3,9}\.?,?\s+)?(?:\d{1,4}\w{0,2}[\-/\s.]{0,2})?(?:jan|feb|mar|apr|may|jun|jul|aug|"
        r"sep|oct|nov|dec)[a-z]{0,6}[\-/\s.,]{0,2}\d|\d{4}[\-/\s][a-z]{3,9}$)"
    )
    return cells.str.contains(rf"^(?:(?:\w{{3,9}},?\s+)?(?:{numeric})|{named})")


def century_pivot(column: str) -> int:
    """The first two-digit year that is in the 1900s. Nobody was born next year."""
    return datetime.date.today().year % 100 + 1 if _BIRTH.search(column) else CENTURY_PIVOT


def read_dates(cells: pl.Series, pivot: int = CENTURY_PIVOT) -> dict[str, pl.Series]:
    """The cells under each order of day, month and year; null where they cannot be read that way."""
    first = cells[0]
    if (layout := _ISO.get(len(first))) and (cells.str.len_bytes() == len(first)).all() and first[4] == "-":
        moments = cells.str.to_datetime(layout.replace(" ", first[10:11]), time_unit="us", strict=False)
        if not moments.has_nulls():
            return dict.fromkeys(DATE_ORDERS, _simplest(moments))
    parts = _split(cells)
    if parts["a"].null_count() == len(parts):
        return dict.fromkeys(DATE_ORDERS, _assemble(parts, "dmy", pivot))
    return {order: _assemble(parts, order, pivot) for order in DATE_ORDERS}


def _split(cells: pl.Series) -> pl.DataFrame:
    unread = (
        cells.str.to_lowercase()
        .to_frame("cell")
        .with_row_index()
        .filter(~pl.col("cell").str.contains(_VERSION_NUMBER))
    )
    found = [pl.DataFrame(schema={"index": pl.UInt32} | dict.fromkeys(_PARTS, pl.String))]
    for pattern in _PATTERNS:
        if len(unread):
            fits = unread["cell"].str.contains(pattern)
            groups = unread.filter(fits).select("index", pl.col("cell").str.extract_groups(pattern))
            found.append(groups.unnest("cell"))
            unread = unread.filter(~fits)
    everyone = cells.to_frame("cell").with_row_index().select("index")
    return everyone.join(pl.concat(found, how="diagonal"), on="index", how="left", maintain_order="left")


def _assemble(parts: pl.DataFrame, order: str, pivot: int) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def part(name: str) -> pl.Expr:
        return pl.coalesce(number(name), number("abc"[order.index(name)]))

    year = part("y")
    is_whole = pl.coalesce("y", "abc"[order.index("y")]).str.len_bytes() > 2
    century = pl.when(is_whole).then(0).when(year >= pivot).then(1900).otherwise(2000)
    named = pl.col("name").replace_strict(_MONTH_NUMBERS, default=None).cast(pl.Int64)
    month = pl.coalesce(part("m"), named, number("quarter") * 3 - 2)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .when(number("hour") <= 12)
        .then(number("hour") % 12 + 12 * (pl.col("half") == "pm"))
        .otherwise(pl.when(pl.col("half") == "pm").then(number("hour")).otherwise(-1))
    )
    clock = [field.fill_null(0) for field in (hour, number("minute"), number("second"))]
    spelt = pl.concat_str([century + year, month, part("d").fill_null(1), *clock], separator=" ")
    moment = spelt.str.to_datetime("%Y %m %d %H %M %S", time_unit="us", strict=False)
    fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    offset = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    shift = pl.duration(microseconds=fraction - minutes * 60_000_000, time_unit="us")
    moments = parts.select(moment + shift).to_series()
    if parts["zone"].is_null().all():
        return _simplest(moments)
    return in_local_zone(moments.dt.replace_time_zone("UTC"), parts.select(minutes).to_series())


def _simplest(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Date) if (moments.dt.truncate("1d") == moments).all() else moments
