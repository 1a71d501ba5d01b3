"""Dates and times as people write them."""

import datetime
import re

import polars as pl

from ...model.schema import SECONDS_PER_DAY
from ...model.stored import CENTURY_PIVOT
from ..iso import ISO_DATE
from .clocks import hour_of_day
from .distinct import Distinct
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
    r"(?:t|,?\s+(?:at\s+)?)(?P<hour>\d{1,2}):(?P<minute>\d{2})(?::(?P<second>\d{2})(?P<fraction>[.,]\d+)?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<zone>z|utc|gmt|[+\-][01]\d(?::?[0-5]\d)?)?$"
).replace(r"\d", "[0-9]")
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
_PATTERNS = [f"{_WEEKDAY}{spelling}$".replace(r"\d", "[0-9]") for spelling in _SPELLINGS]
_VERSION_NUMBER = r"^(?:\d\.\d{1,2}|\d{2}\.\d)\.\d{2}$"
_PARTS = "y m d a b c name quarter".split()
"""The patterns' groups. What `a`, `b` and `c` are depends on the order of day, month and year."""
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
    if (moments := _read_iso(cells)) is not None:
        return dict.fromkeys(DATE_ORDERS, moments)
    # Days and times of day repeat even where moments do not, so the two are read apart.
    text = cells.set(cells.str.contains(_VERSION_NUMBER), None).str.to_lowercase()
    without_times = text.str.replace(_TIME, "")
    days = Distinct(without_times)
    parts = _split(days.cells)
    since_midnight, minutes_ahead = _read_times(text.str.strip_prefix(without_times))

    def reading(order: str) -> pl.Series:
        moments = days.spread(_midnights(parts, order, pivot)) + since_midnight
        if minutes_ahead is None:
            return _simplest(moments)
        return in_local_zone(moments.dt.replace_time_zone("UTC"), minutes_ahead)

    if parts["a"].null_count() == len(parts):
        return dict.fromkeys(DATE_ORDERS, reading("dmy"))
    return {order: reading(order) for order in DATE_ORDERS}


def _read_iso(cells: pl.Series) -> pl.Series | None:
    """The quick way for a column that a program wrote. None unless all its cells have one layout."""
    longest = cells[cells.str.len_bytes().arg_max() or 0]
    if not (found := ISO_DATE.fullmatch(longest)) or not cells.str.contains(f"^{ISO_DATE.pattern}$").all():
        return None
    to_the_minute = "%Y-%m-%d" + (f"{longest[10]}%H:%M" if ":" in longest else "")
    seconds = ":%S" * (longest[16:17] == ":") + "%.f" * ("." in longest)
    moments = _parsed(cells, to_the_minute + seconds + "%#z" * bool(found["zone"]))
    if moments.has_nulls():
        return None
    if not found["zone"]:
        return _simplest(moments)
    on_the_clock = _parsed(cells.str.head(len("2024-03-13 18:30")), to_the_minute)
    return in_local_zone(moments, on_the_clock.dt.epoch("s") // 60 - moments.dt.epoch("s") // 60)


def _parsed(cells: pl.Series, layout: str) -> pl.Series:
    return cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)


def _split(cells: pl.Series) -> pl.DataFrame:
    unread = everyone = cells.to_frame("cell").with_row_index()
    found = [pl.DataFrame(schema={"index": pl.UInt32} | dict.fromkeys(_PARTS, pl.String))]
    for pattern in _PATTERNS:
        if len(unread):
            fits = unread["cell"].str.contains(pattern)
            groups = unread.filter(fits).select("index", pl.col("cell").str.extract_groups(pattern))
            found.append(groups.unnest("cell"))
            unread = unread.filter(~fits)
    return everyone.join(pl.concat(found, how="diagonal"), on="index", how="left", maintain_order="left")


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _midnights(parts: pl.DataFrame, order: str, pivot: int) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.coalesce(_number(name), _number("abc"[order.index(name)]))

    year = part("y")
    is_whole = pl.coalesce("y", "abc"[order.index("y")]).str.len_bytes() > 2
    century = pl.when(is_whole).then(0).when(year >= pivot).then(1900).otherwise(2000)
    named = pl.col("name").replace_strict(_MONTH_NUMBERS, default=None).cast(pl.Int64)
    month = pl.coalesce(part("m"), named, _number("quarter") * 3 - 2)
    spelt = pl.concat_str([century + year, month, part("d").fill_null(1)], separator=" ")
    return _parsed(parts.select(spelt).to_series(), "%Y %m %d")


def _read_times(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """How long after its day's midnight each is, in UTC; and how many minutes ahead of UTC, if any says."""
    times = Distinct(text)
    parts = times.cells.str.extract_groups(_TIME).struct.unnest()
    hours = hour_of_day(_number("hour"), pl.col("half"))
    minute, second = _number("minute"), _number("second").fill_null(0)
    fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    offset = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    ahead = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    microseconds = ((hours * 60 + minute - ahead) * 60 + second) * 10**6 + fraction
    is_valid = (hours < 24) & (minute < 60) & (second <= 60)
    since_midnight = times.spread(parts.select(pl.when(is_valid).then(microseconds)).to_series())
    minutes_ahead = times.spread(parts.select(ahead).to_series()).fill_null(0)
    return (
        since_midnight.set(text == "", 0).cast(pl.Duration("us")),
        None if parts["zone"].is_null().all() else minutes_ahead,
    )


def _simplest(moments: pl.Series) -> pl.Series:
    return (
        moments.cast(pl.Date) if (moments.dt.epoch("us") % (SECONDS_PER_DAY * 10**6) == 0).all() else moments
    )
