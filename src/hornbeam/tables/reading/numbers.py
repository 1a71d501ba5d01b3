"""Numbers as people write them."""

from typing import NamedTuple

import polars as pl

from .. import singles

GAPS = (
    "",
    *"na n/a n.a. n.a n/d nan nat null (null) none nil missing unknown <na> \\n".split(),
    *"? - -- --- \u2013 \u2014 . .. ... \u2026 * ** *** ****".split(),
    *"#n/a #na #div/0! #value! #num! #ref! #name? #null!".split(),
)
"""Cells that mean "missing" among numbers, dates or booleans. Among text they are levels like any other."""
_LONGEST_GAP = max(len(gap.encode()) for gap in GAPS)

_UNIT = r"(?:(?:US|CA|AU|NZ|HK|[RAC])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|kr\.?|zł|%)"
_SHAPE = rf"^[(+\-\u2212]?\s?{_UNIT}?\s?[(+\-\u2212]?[.,]?\d[\d.,'\u2019\s]*(?:[eE][+\-]?\d+)?\)?\s?{_UNIT}?[)\-]?$"
INFINITY = r"(?i)^[+\-]?inf(?:inity)?$"
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-%"}
"""As East Asian keyboards type them."""
_WHOLE = r"^[+\-]?[0-9]+$"


def _pattern(decimal: str, grouping: str) -> str:
    group = rf"[{grouping}'\u2019\s]"
    whole = (
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|"
        rf"[1-9][0-9]?(?:{grouping}[0-9]{{2}})+{grouping}[0-9]{{3}})"
    )
    return rf"^[+\-]?(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+\-]?[0-9]+)?$"


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}


def are_gaps(cells: pl.Series) -> pl.Series:
    short = cells.filter(cells.str.len_bytes() <= _LONGEST_GAP)
    return cells.is_in(short.filter(short.str.to_lowercase().is_in(GAPS)).implode()).fill_null(True)


def looks_numeric(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace_many(_FULL_WIDTH).str.contains(_SHAPE) | cells.str.contains(INFINITY)


class Readings(NamedTuple):
    """Each cell as plain digits under each decimal mark; null where it cannot be read that way."""

    by_mark: dict[str, pl.Series]
    units: list[str]
    has_commas: bool


def read_numbers(cells: pl.Series) -> Readings:
    cells = cells.str.replace_many(_FULL_WIDTH)
    cell = pl.col("cell")
    bare = (
        cell.str.replace(_UNIT, "")
        .str.strip_chars()
        .str.replace(r"^\(\s?(.*?)\s?\)$|^([^\-].*)-$", "-${1}${2}")
    )
    bare = bare.str.replace(r"^[\-\u2212]\s*", "-").str.replace(r"^\+\s*", "")
    frame = cells.to_frame("cell").with_columns(bare=pl.when(looks_numeric(cell)).then(bare))

    def reading(mark: str) -> pl.Expr:
        digits = pl.col("bare").str.replace_all(rf"[^0-9eE+\-{mark}]", "").str.replace(",", ".", literal=True)
        return (
            pl.when(pl.col("bare").str.contains(_PATTERNS[mark]))
            .then(digits)
            .when(cell.str.contains(INFINITY))
            .then(cell)
            .alias(mark)
        )

    both = frame.select(map(reading, _PATTERNS))
    numeric = frame.filter(pl.col("bare").is_not_null())["cell"]
    return Readings(
        by_mark=both.to_dict(),
        units=numeric.str.extract(f"({_UNIT})").drop_nulls().unique().sort().to_list(),
        has_commas=bool(frame["bare"].str.contains(",", literal=True).any()),
    )


def as_numbers(digits: pl.Series) -> pl.Series | None:
    """Whole numbers if all are, else floats. None for codes: digits with a leading zero, or too many for 64 bits."""
    whole = digits.cast(pl.Int64, strict=False)
    if whole.null_count() == digits.null_count():
        return None if (digits.str.starts_with("0") & (digits.str.len_bytes() > 1)).any() else whole
    if digits.head(64).str.contains(_WHOLE).all() and digits.str.contains(_WHOLE).all():
        return None
    floats = digits.cast(pl.Float64, strict=False)
    return floats.fill_nan(None) if floats.null_count() == digits.null_count() else None


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The quick way for clean columns: digits with a decimal point, and the usual spellings of a gap."""
    probe = [cell.strip() for cell in cells.head(8).to_list() if cell]
    if cells.null_count() == len(cells) or not all(_is_plain(cell) or cell.lower() in GAPS for cell in probe):
        return None
    if any("." in cell for cell in probe):
        floats = cells.cast(pl.Float64, strict=False)
        if floats.null_count() == cells.null_count() and floats.is_not_nan().all():
            return floats
    elif (numbers := as_numbers(cells)) is not None and numbers.null_count() < len(cells):
        return numbers
    stripped = cells.str.strip_chars()
    unread = stripped.cast(pl.Float64, strict=False).fill_nan(None).is_null()
    if unread.all():
        return None
    others = stripped.filter(unread).unique().head(64)
    if not all(cell is None or cell.lower() in GAPS for cell in others):
        return None
    return as_numbers(stripped.set(unread, None))


def _is_plain(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def without_decimal_mark(numbers: pl.Series) -> pl.Series:
    """Text that means these numbers under either mark, such as 1234e-3."""
    parts = numbers.cast(pl.String).str.extract_groups(
        r"^(?<whole>-?\w+?)(?:\.(?<part>\d+))?(?:e(?<power>.+))?$"
    )
    fraction = pl.col("part").fill_null("")
    power = pl.col("power").cast(pl.Int64).fill_null(0) - fraction.str.len_bytes()
    spelt = pl.when(numbers.is_finite()).then(pl.concat_str("whole", fraction, pl.lit("e"), power))
    return parts.struct.unnest().select(spelt.otherwise("whole")).to_series().rename(numbers.name)


def as_decimals(cells: pl.Series) -> pl.Series:
    decimals = pl.Series(cells.name, singles.as_decimals(cells.to_numpy()))
    return decimals.set(cells.is_null(), None) if cells.has_nulls() else decimals
