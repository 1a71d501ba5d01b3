"""What a workbook's XML says beyond its values: each sheet's extent, percentages and, in ODS, merged cells."""

import posixpath
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

import polars as pl

from .limits import MOST_SPARSE_CELLS

CHUNK = 2**22
BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_ATTRIBUTE, _ADDRESS = r'\sr="', "[A-Z]{1,3}[0-9]{1,10}"
_FILLED_ADDRESS = f'{_ATTRIBUTE}{_ADDRESS}"(?:[^>]*[^/>])?>'
_WORKBOOK = "xl/workbook.xml"

Place = tuple[int, int]
"""A row and a column, from 0."""


@dataclass
class Markup:
    rows: int = 0  # up to the last cell that holds anything
    columns: int = 0
    filled: int = 0
    lists_merged_cells: bool = False  # in a form that the reader gives, at the cost of a second pass
    percentages: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)


def is_open_document(archive: ZipFile) -> bool:
    return "content.xml" in archive.namelist()


def markup_of(archive: ZipFile) -> dict[str, Markup]:
    """By the sheet's name. Empty for a workbook that is not XML."""
    if is_open_document(archive):
        return _OpenDocument(archive).sheets
    if _WORKBOOK not in archive.namelist():
        return {}
    links = {link.get("Id"): link.get("Target", "") for link in _root(archive, "xl/_rels/workbook.xml.rels")}
    styles, sheets = _percent_styles(archive), {}
    for sheet in _root(archive, _WORKBOOK).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        path = posixpath.normpath(posixpath.join("/xl", links[link])).lstrip("/")
        sheets[sheet.attrib["name"]] = _excel_sheet(archive, path, styles)
    return sheets


def _root(archive: ZipFile, path: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(path))


def _percent_styles(archive: ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = _root(archive, "xl/styles.xml")
    is_percent = dict.fromkeys(BUILT_IN_PERCENT_FORMATS, True) | {
        each.get("numFmtId", ""): "%" in _LITERAL_TEXT.sub("", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = [each.get("numFmtId", "") for each in styles.iterfind("{*}cellXfs/{*}xf")]
    return [str(number) for number, each in enumerate(formats) if is_percent.get(each)]


def _excel_sheet(archive: ZipFile, path: str, percent_styles: list[str]) -> Markup:
    markup = Markup()
    for text in _whole_tags(archive, path):
        # The reader makes room for every cell up to the last address, whatever size the sheet claims to be.
        addresses = pl.Series([text]).str.extract_all(_FILLED_ADDRESS)[0]
        letters, rows = _letters_and_rows(addresses.str.slice(len(' r="')))
        markup.lists_merged_cells |= "mergeCell" in text
        markup.filled += len(addresses)
        markup.rows = max(markup.rows, int(rows.to_numpy().max(initial=-1)) + 1)
        markup.columns = max([markup.columns, *(_column_number(each) + 1 for each in letters.unique())])
        if percent_styles:
            shown = rf"""<(?:\w+:)?c(?:\s[^>]*)?\ss="(?:{"|".join(percent_styles)})"[^>]*"""
            tags = pl.Series([text]).str.extract_all(shown)[0]
            letters, rows = _letters_and_rows(tags.str.extract(f"{_ATTRIBUTE}({_ADDRESS})").drop_nulls())
            markup.percentages += zip(rows, map(_column_number, letters), strict=True)
    return markup


def _letters_and_rows(addresses: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Of text that starts with an address, such as B12."""
    addresses = addresses.str.splitn('"', 2).struct[0]
    letters = addresses.str.strip_chars_end(string.digits)
    return letters, addresses.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64) - 1


def _whole_tags(archive: ZipFile, path: str) -> Iterator[str]:
    with archive.open(path) as stream:
        rest = b""
        while chunk := stream.read(CHUNK):
            text, end, rest = (rest + chunk).rpartition(b">")
            rest = rest[-CHUNK:]
            yield (text + end).replace(b"'", b'"').decode("ascii", "ignore")


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters))) - 1


class _OpenDocument:
    """Rows and cells have no addresses there, and may stand for many."""

    def __init__(self, archive: ZipFile) -> None:
        self.sheets: dict[str, Markup] = {}
        self.sheet, self.rows, self.column = Markup(), range(0), 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        with archive.open("content.xml") as stream:
            parser.ParseFile(stream)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.sheet, self.rows = (
                self.sheets.setdefault(attributes.get("table:name", ""), Markup()),
                range(0),
            )
        elif tag == "table:table-row":
            count = int(attributes.get("table:number-rows-repeated", 1))
            self.rows, self.column = range(self.rows.stop, self.rows.stop + count), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.column
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self._note_cells(range(first, self.column), attributes)

    def _note_cells(self, columns: range, attributes: dict[str, str]) -> None:
        sheet, top = self.sheet, self.rows.start
        sheet.rows, sheet.columns = self.rows.stop, max(sheet.columns, columns.stop)
        sheet.filled += 1
        if (
            attributes["office:value-type"] == "percentage"
            and len(self.rows) * len(columns) < MOST_SPARSE_CELLS
        ):
            sheet.percentages += ((row, column) for row in self.rows for column in columns)
        if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            width = int(attributes.get("table:number-columns-spanned", 1))
            sheet.merged += (((top, each), (top + height - 1, each + width - 1)) for each in columns)
