"""A sheet means what it shows."""

import datetime

import pytest
import xlsxwriter
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from polars.testing import assert_frame_equal
from samples import error_of

import hornbeam as hb

AS_CSV = "region,share,start,span\n" + "".join(
    f"{'North' if row < 3 else 'South'},{row + 7}%,{row + 8}:30,{row + 36}:00\n" for row in range(6)
)


def test_percentages_times_and_merged_labels_in_excel(tmp_path, read):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        formats = [book.add_format({"num_format": code}) for code in ("0.0%", "h:mm", "[h]:mm")]
        sheet.merge_range(1, 2, 1, 5, "A title across the table")
        sheet.write_row(3, 2, ["region", "share", "start", "span"])
        sheet.merge_range(4, 2, 6, 2, "North")
        sheet.merge_range(7, 2, 9, 2, "South")
        for row in range(6):
            for place, value in enumerate([(row + 7) / 100, (row + 8.5) / 24, (row + 36) / 24]):
                sheet.write(4 + row, 3 + place, value, formats[place])
        for number in range(1, 25):
            sheet.write_row(10 + number, 2, [number, f"The figure of part {number} is an estimate."])
    assert_frame_equal(hb.read_table(tmp_path / "t.xlsx"), read(AS_CSV))


def write_ods(path, rows):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="Data")
    for cells in rows:
        sheet.addElement(row := TableRow())
        for cell in cells:
            row.addElement(cell)
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


def word(text, **more):
    return TableCell(valuetype="string", stringvalue=text, **more)


def test_the_same_in_open_document(tmp_path, read):
    rows = [
        [
            CoveredTableCell() if row % 3 else word("South" if row else "North", numberrowsspanned=3),
            TableCell(valuetype="percentage", value=(row + 7) / 100),
            TableCell(valuetype="time", timevalue=f"PT{row + 8:02}H30M00S"),
            TableCell(valuetype="time", timevalue=f"PT{row + 36}H00M00S"),
        ]
        for row in range(6)
    ]
    write_ods(tmp_path / "t.ods", [map(word, ["region", "share", "start", "span"]), *rows])
    assert_frame_equal(hb.read_table(tmp_path / "t.ods"), read(AS_CSV))


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_native_number_is_not_parsed_again(tmp_path, options):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["native", 1.234, 2.345, 3])
        sheet.write_column(0, 1, ["text", "1,5", "2,5", "1.234"])
        sheet.write_column(0, 2, ["both", 1.234, "2,5", "n/a"])
        sheet.write_column(0, 3, ["sign", 0.5, 0.25, 1], book.add_format({"num_format": '0.0"%"'}))
        sheet.write_column(0, 4, ["day", datetime.date(2024, 2, 1), "31/01/2024", datetime.date(2024, 2, 3)])
    assert hb.read_table(tmp_path / "t.xlsx", **options).rows() == [
        (1.234, 1.5, 1.234, 0.5, datetime.date(2024, 2, 1)),
        (2.345, 2.5, 2.5, 0.25, datetime.date(2024, 1, 31)),
        (3, 1234, None, 1, datetime.date(2024, 2, 3)),
    ]


def test_a_cell_in_the_far_corner_is_refused_and_spoils_no_other_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Data").write_column(0, 0, ["n", 1, 2, 3])
        stray = book.add_worksheet("Stray")
        stray.write("A1", "n")
        stray.write("XFD1048576", 1)
    assert "row 1,048,576 and column 16,384" in error_of(
        lambda: hb.read_table(tmp_path / "t.xlsx", sheet="Stray")
    )
    assert hb.read_table(tmp_path / "t.xlsx").height == 3
