"""Excel and OpenDocument sheets. A cell keeps its type, and means what the sheet shows."""

import io
import zipfile
from operator import itemgetter
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import polars as pl
import python_calamine as calamine

from ...support.errors import HornbeamError, listing, quote
from ...support.interface import option
from ...support.progress import notify
from .body import rows_of_body
from .layout import HEAD_ROWS, find_layout
from .limits import BYTES_FOR_AN_OBJECT, check_expansion, is_too_sparse, require_room
from .names import find_name, resolve_name
from .options import Opened, ReadOptions, held
from .records import Gathered, as_text, frame_and_natives, gather
from .sheet_markup import Markup, is_open_document, markup_of

EXACT_DIGITS = 15
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, ParseError, ExpatError, LookupError, RuntimeError)


def read_sheet(content: bytes, options: ReadOptions, source: str) -> Opened:
    try:
        name, rows, markup = _load(content, options.sheet, source)
    except _DAMAGE:
        raise HornbeamError(
            f"{source} is not a whole Excel workbook: it is cut short, encrypted or another kind of archive."
        ) from None
    for row, column in markup.percentages:
        if row < len(rows) and column < len(rows[row]) and type(share := rows[row][column]) in (int, float):
            rows[row][column] = float(f"{share * 100:.{EXACT_DIGITS}g}")
    head = rows[: HEAD_ROWS + (options.skip_rows or 0)]
    width = len(rows[0]) if rows else 0
    left = next((place for place in range(width) if any(row[place] is not None for row in rows)), 0)
    text = [[as_text(cell) or "" for cell in _with_integers(row[left:])] for row in head]
    layout = find_layout(text, options, f"Sheet {quote(name)} of {source}")
    for (top, column), (bottom, right) in markup.merged:
        if layout.first_data_row <= top < len(rows) and column == right < len(rows[top]):
            for cells in rows[top + 1 : bottom + 1]:
                cells[column] = rows[top][column]
    body = rows[layout.first_data_row :]
    columns = (list(map(itemgetter(place), body)) for place in range(left, width))
    frame, natives = frame_and_natives(map(_gathered, layout.names, columns))
    kept = rows_of_body(frame, layout)
    natives = {name: numbers[kept] for name, numbers in natives.items()}
    return held(frame[kept], natives=natives, header_rows=layout.header_rows)


def _gathered(name: str, cells: list[Any]) -> Gathered:
    types = set(map(type, cells)) - {type(None)}
    if types != {float}:
        return gather(name, _with_integers(cells) if float in types else cells)
    numbers = pl.Series(name, cells, pl.Float64)
    whole = numbers.cast(pl.Int64, strict=False)
    return Gathered(whole if numbers.eq_missing(whole).all() else numbers)


def _with_integers(cells: list[Any]) -> list[Any]:
    """A sheet holds every number as a float."""
    return [
        int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e18 else cell
        for cell in cells
    ]


def _load(content: bytes, wanted: str | int | None, source: str) -> tuple[str, list[list[Any]], Markup]:
    markups = {}
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_expansion(len(content), sum(each.file_size for each in archive.infolist()), source)
            markups = markup_of(archive)
            for name in markups if is_open_document(archive) else ():  # all its sheets are loaded at once
                _check_extent(markups[name], name, source)
    with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        name = _choose_sheet(book, wanted, markups)
        markup = markups.get(name, Markup(lists_merged_cells=True))
        _check_extent(markup, name, source)
        sheet = book.get_sheet_by_name(name, load_merged_cells=markup.lists_merged_cells)
        markup.merged += sheet.merged_cell_ranges if markup.lists_merged_cells else []
        rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    if not markups and any(type(cell) is float and 0 < cell < 1 for row in rows[:HEAD_ROWS] for cell in row):
        notify(
            f"In this kind of workbook, a cell shown as 12% is read as 0.12. Save {source} as .xlsx to get 12."
        )
    return name, rows, markup


def _check_extent(markup: Markup, name: str, source: str) -> None:
    if is_too_sparse(markup.rows, markup.columns, markup.filled):
        raise HornbeamError(
            f"Sheet {quote(name)} of {source} reaches row {markup.rows:,} and column {markup.columns:,}, "
            "which is past the limit for a sheet that is almost empty. Delete the cells that lie far from the table."
        )
    require_room(markup.rows * markup.columns * BYTES_FOR_AN_OBJECT, source)


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | int | None, markups: dict[str, Markup]
) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = isinstance(wanted, int) or (wanted.isdecimal() and find_name(wanted, names) is None)
        if by_number and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        return resolve_name(str(wanted), names, "sheet")
    if len(names) < 2:
        return names[0]
    visible = {
        each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible
    }

    def size(name: str) -> tuple[bool, int]:
        if name in markups:
            return name in visible and markups[name].rows > 1, markups[name].filled
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return name in visible and sheet.height > 1, sheet.height * sheet.width

    largest = max(names, key=size)
    notify(
        f"Read the largest sheet, {quote(largest)}. Pass {option('sheet')} for another: "
        f"{listing(name for name in names if name != largest)}."
    )
    return largest
