"""Tidying text: padding goes, and labels that differ only in case or spaces are one label."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from ...model.schema import Column, Level
from ...support.errors import HornbeamError, quote
from ...support.progress import notify
from ..levels import codes_of
from .names import fold
from .options import LONGEST_CELL

MOST_LABELS = 2000
"""Columns with more values are names or keys, in which case can matter."""
GLANCE_ROWS = 100


def few_labels(cells: pl.Series) -> list[str] | None:
    """The distinct cells, unless there are too many to be labels."""
    head = cells.head(4 * MOST_LABELS)
    distinct = head.unique().drop_nulls().to_list()
    if len(head) < len(cells) and len(distinct) <= MOST_LABELS:
        # One label often fills most rows, and comparing with it is much quicker than hashing.
        usual = Counter(head.head(GLANCE_ROWS).to_list()).most_common(1)[0][0]
        others = (cells if usual is None else cells.filter(cells != usual)).unique().head(MOST_LABELS + 2)
        distinct = list({*distinct, *others.drop_nulls().to_list()})
    return distinct if len(distinct) <= MOST_LABELS else None


def is_tidy(label: str, missing: tuple[str, ...]) -> bool:
    is_blank = label in ("", *missing)
    return label == label.strip() and "\0" not in label and not is_blank and len(label) <= LONGEST_CELL


def tidy(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """Strip padding, and empty the cells that hold nothing else or that the user calls missing."""
    lengths = cells.str.len_bytes()
    longest = lengths.max()
    if isinstance(longest, int) and longest > LONGEST_CELL and (cells.str.len_chars() > LONGEST_CELL).any():
        raise HornbeamError(
            f"Column {quote(cells.name)} holds a cell of over {LONGEST_CELL:,} characters, the limit."
        )
    blanks = ["", *(cell.strip() for cell in missing)]
    stripped = (
        cells.str.strip_chars_end("\0") if cells.str.ends_with("\0").any() else cells
    ).str.strip_chars()
    is_blank = stripped.is_in(blanks)
    if not is_blank.any() and stripped.str.len_bytes().equals(lengths):
        return cells
    return stripped.set(is_blank, None)


def merge_spellings(cells: pl.Series, distinct: list[str] | None) -> pl.Series:
    """Give each label its most common spelling."""
    if distinct is None:
        return cells
    folded = {fold(label) for label in distinct}
    if len(folded) == len(distinct) or len(folded) > max(len(cells) / 2, 10):
        return cells
    counted = cells.drop_nulls().str.strip_chars().rename("label").value_counts(name="rows")
    labels = counted.sort("rows", "label", descending=[True, False])["label"].to_list()
    usual = {fold(label): label for label in reversed(labels)}
    changes = {label: usual[fold(label)] for label in sorted(distinct) if usual[fold(label)] != label}
    example = next(iter(changes))
    notify(
        f"Column {quote(cells.name)} spells labels in several ways: "
        f"read {quote(example)} as {quote(changes[example])}, and so on."
    )
    return cells.replace(changes)


def respell(cells: pl.Series, levels: Sequence[Level]) -> pl.Series:
    """Spell a column's labels as a model's levels, where they match."""
    text = cells.cast(pl.String)
    exact = set(map(str, levels))
    strangers = [label for label in text.unique().drop_nulls() if label not in exact]
    if not strangers or not levels:
        return text
    codes = codes_of(Column(cells.name, "category", tuple(levels)), strangers)
    return text.replace(
        {
            label: str(levels[code - 1])
            for label, code in zip(strangers, codes, strict=True)
            if code <= len(levels)
        }
    )
