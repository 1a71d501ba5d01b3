"""Settling the columns of a source that has types of its own."""

from dataclasses import replace

import polars as pl

from ...model.stored import AS_READ, Stored
from ..iso import ISO_DATE, ISO_TIME
from ..singles import are_decimals
from .choice import chosen_columns, unused_columns
from .dates import read_dates
from .labels import few_labels, merge_spellings
from .names import resolve_names
from .numbers import as_decimals
from .options import ReadOptions, Table
from .sentinels import finite_sentinels, without_missing
from .stored import stored_labels
from .text_types import find_habits


def type_native(frame: pl.DataFrame, options: ReadOptions) -> Table:
    settled = {name: _settled(frame[name], options) for name in chosen_columns(frame.columns, options)}
    return Table(
        pl.DataFrame([cells for cells, _ in settled.values()]),
        frozenset(resolve_names(options.categorical, frame.columns)),
        habits=find_habits([], set(), options),
        unused=pl.DataFrame([frame[name] for name in unused_columns(frame.columns, options)]),
        stored={name: stored for name, (_, stored) in settled.items()},
    )


def _settled(written: pl.Series, options: ReadOptions) -> tuple[pl.Series, Stored]:
    missing = tuple(options.missing)
    if written.dtype == pl.String:
        cells = without_missing(written, missing)
        first = cells[cells.is_not_null().arg_max() or 0] if len(cells) else None
        labels = merge_spellings(cells, few_labels(cells))
        stored = stored_labels(written, labels, has_empty_text=True)
        if not first or not (ISO_DATE.fullmatch(first) or ISO_TIME.fullmatch(first)):
            return labels, stored
        return _zoned(labels) if options.for_learning else labels, replace(stored, type="text")
    if not written.dtype.is_numeric():
        return written, Stored(type="interval" if written.dtype == pl.Duration else "plain")
    is_single = written.dtype == pl.Float32 and options.for_learning
    numbers = as_decimals(written) if is_single and are_decimals(written.to_numpy()) else written
    cells = without_missing(numbers, missing)
    gaps = finite_sentinels(missing) if missing and cells.null_count() > numbers.null_count() else ()
    if numbers is written and not gaps:
        return cells, AS_READ
    return cells, Stored(type="plain" if numbers is written else "float32", gaps=gaps)


def _zoned(text: pl.Series) -> pl.Series:
    """Text that is all ISO times with an offset, as moments in their zone. Other text as it is."""
    present = text.drop_nulls()
    if not present.str.contains(r"^\d{4}-\d\d-\d\d.*:.*[+\-]\d\d:?\d\d$").all():
        return text
    distinct = present.unique()
    moments = read_dates(distinct)["ymd"]
    return text if moments.has_nulls() else text.replace_strict(distinct, moments, default=None)
