"""Excel and OpenDocument sheets, as text cells."""

import fastexcel
import polars as pl

from ...support.errors import HornbeamError, listing, quote
from ...support.progress import notify
from .body import body_of
from .layout import HEAD_ROWS, find_layout
from .names import find_name, resolve_name
from .options import ReadOptions


def read_sheet(content: bytes, options: ReadOptions, source: str) -> pl.DataFrame:
    try:
        book = fastexcel.read_excel(content)
        name = _choose_sheet(book, options.sheet)
        cells = _read_cells(book, name)
    except fastexcel.FastExcelError:
        raise HornbeamError(
            f"{source} is not a whole Excel workbook: it is cut short, encrypted or another kind of archive."
        ) from None
    head = cells.head(HEAD_ROWS + (options.skip_rows or 0))
    rows = [[cell or "" for cell in row] for row in head.rows()]
    layout = find_layout(rows, options.header, options.skip_rows, f"Sheet {quote(name)} of {source}")
    cells = cells.slice(layout.first_data_row)
    cells.columns = layout.names
    return next(body_of(iter([cells]), layout, announce=True))


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = isinstance(wanted, int) or (wanted.isdecimal() and find_name(wanted, names) is None)
        if by_number and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        return resolve_name(str(wanted), names, "sheet")
    if len(names) == 1:
        return names[0]

    def size(name: str) -> tuple[bool, int]:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        return sheet.visible == "visible" and sheet.height > 1, sheet.height * sheet.width

    largest = max(names, key=size)
    notify(
        f"Read the largest sheet, {quote(largest)}. Pass --sheet for another: "
        f"{listing(name for name in names if name != largest)}."
    )
    return largest


def _read_cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    # The reader rounds a number when it turns it into text, so fractions are read again as numbers.
    text, numbers = load("string"), load("float")
    columns = []
    for cells, exact in zip(text.get_columns(), numbers.get_columns(), strict=True):
        shown = cells.cast(pl.Float64, strict=False)
        columns.append(exact.cast(pl.String).zip_with((shown != exact).fill_null(False), cells))
    return pl.DataFrame(columns)
