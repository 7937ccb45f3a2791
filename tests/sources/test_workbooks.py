"""Workbooks, written by libraries other than the one that reads them."""

import gzip
import re
import shutil
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import odfdo
import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.table import Table

from tests.sources.bindings import bound, by_id
from tests.support.command import onefold, write


def placed(rows, top, left):
    return [(r, c, value) for r, row in enumerate(rows, top) for c, value in enumerate(row, left)]


def book(rows, top=1, left=1, adjust=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for cell in placed(rows, top, left):
        workbook.active.cell(*cell)
    adjust(workbook.active)
    workbook.save("book.xlsx")


def xls_book(rows, top=1, left=1):
    formats = {date: "d/m/yy", datetime: "d/m/yy h:mm", time: "h:mm", timedelta: "[h]:mm"}
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Sheet")
    for r, c, value in placed(rows, top - 1, left - 1):
        style = xlwt.easyxf(num_format_str=formats.get(type(value), "General"))
        if value in ("#N/A", "#DIV/0!"):
            sheet.row(r).set_cell_error(c, value.rstrip("!") + "!")
        else:
            sheet.write(r, c, value / timedelta(1) if type(value) is timedelta else value, style)
    workbook.save("book.xls")


def ods_cell(value):
    """A cell as LibreOffice saves it."""
    if value in ("#N/A", "#DIV/0!"):
        cell = odfdo.Cell("", text=value, formula="of:=[.Z1]")
        cell.set_attribute("calcext:value-type", "error")
        cell.set_attribute("office:string-value", "")
        return cell
    if value == "=1+1":
        return odfdo.Cell(formula="of:=1+1")
    is_time = isinstance(value, time)
    return odfdo.Cell(timedelta(hours=value.hour, minutes=value.minute) if is_time else value)


def ods_book(rows, top=1, left=1, adjust=lambda sheet: None):
    document, sheet, other = odfdo.Document("spreadsheet"), odfdo.Table("Sheet"), odfdo.Table("A")
    other.set_cell("C5", ods_cell("#DIV/0!"))
    for r, c, value in placed(rows, top - 1, left - 1):
        sheet.set_cell((c, r), ods_cell(value))
    adjust(sheet)
    document.body.clear()
    document.body.extend([other, sheet])
    document.save("book.ods")


def terse_book(rows, **layout):
    """With a namespace prefix, line breaks and no cell references, as report tools write it."""
    book(rows, **layout)
    with zipfile.ZipFile("book.xlsx") as packed:
        parts = {name: packed.read(name) for name in packed.namelist()}
    xml = re.sub(rb'<c r="[C-Z]\d+"', b"<c", parts["xl/worksheets/sheet1.xml"])
    xml = re.sub(rb"<(/?)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")
    parts["xl/worksheets/sheet1.xml"] = xml.replace(b"</x:f>", b"</x:f>\n")
    with zipfile.ZipFile("book.xlsx", "w") as packed:
        for name, content in parts.items():
            packed.writestr(name, content)


def manifest(*properties, **connector):
    return bound(list(properties), regex="book", **connector)


def column(values, saved=book, **layout):
    saved([["id", "x"], *enumerate(values)], **layout)
    found = by_id(manifest("id", "x"))
    return [found[str(i)].get("x") for i in range(len(values))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "NA", "NULL", " a ", "true"], ["007", "NA", "NULL", "a", "true"]),
        ([1, None, 123456789012345], [1, None, 123456789012345]),
        ([0.1234567890123, 1e-12, 2], [0.1234567890123, 1e-12, 2.0]),
        ([True, False], [True, False]),
        ([1, "NA", "#N/A"], ["1", "NA", None]),
        ([0.1234567890123, "007", True, 1e-12], ["0.1234567890123", "007", "true", "1e-12"]),
        ([date(2020, 1, 2), date(1900, 3, 1)], ["2020-01-02", "1900-03-01"]),
        ([date(2020, 1, 2), "soon", 7], ["2020-01-02", "soon", "7"]),
        ([datetime(2020, 1, 2, 3, 4, 5)], ["2020-01-02T03:04:05"]),
        ([time(3, 4), time(0, 0), "late"], ["03:04:00", "00:00:00", "late"]),
        ([timedelta(hours=30), timedelta(minutes=1)], ["30:00:00", "00:01:00"]),
        ([timedelta(hours=30), "none"], ["30:00:00", "none"]),
    ],
)
@pytest.mark.parametrize("saved", [book, xls_book, ods_book])
def test_each_cell_keeps_its_value(cells, expected, saved):
    assert column(cells, saved, top=3, left=2) == expected


def test_dates_of_the_1904_system():
    def adjust(sheet):
        sheet.parent.epoch = CALENDAR_MAC_1904

    assert column([date(2020, 1, 2)], adjust=adjust) == ["2020-01-02"]


@pytest.mark.parametrize("saved", [book, terse_book])
def test_a_padding_format_keeps_its_zeros(saved):
    def adjust(sheet):
        sheet["C2"].number_format = sheet["C3"].number_format = "00000"

    assert column([501, 90210], saved, left=2, adjust=adjust) == ["00501", "90210"]


@pytest.mark.parametrize(
    ("saved", "merge"),
    [
        (book, lambda sheet: sheet.merge_cells("C2:C3")),
        (ods_book, lambda sheet: sheet.set_span("C2:C3")),
    ],
)
def test_a_merged_cell_fills_its_rows(saved, merge):
    assert column(["north", None, None], saved, left=2, adjust=merge) == ["north", "north", None]


def test_a_title_and_empty_rows_are_harmless():
    book([["Members"], [], [" ID ", "Name"], [1, "Ann"], [], [2, "Bo"]], top=2, left=3)
    assert by_id(manifest("id", "name")) == {
        "1": {"id": 1, "name": "Ann"},
        "2": {"id": 2, "name": "Bo"},
    }


def test_a_sheet_without_a_header():
    book([["skipped"], [1, "Ann"]], left=2)
    found = by_id(manifest("id", "name", columns=["empty", "id", "name"], skip_rows=1))
    assert found == {"1": {"id": 1, "name": "Ann"}}


def test_a_header_alone_gives_no_rows():
    book([["id", "name"]])
    assert by_id(manifest("id", "name")) == {}


@pytest.mark.parametrize(
    ("writers", "cells", "message"),
    [
        ([book, xls_book, ods_book], ["#DIV/0!"], "cell C5 holds an error value"),
        ([book, terse_book, ods_book], ["=1+1"], "cell C5 holds a formula that was never"),
        ([book, xls_book, ods_book], [1234567890123456789], "cell C5 has over 15 digits"),
        ([book, xls_book], [date(1899, 1, 1)], "cell C5 is a date too early"),
        ([book, xls_book, ods_book], ["b", "note"], "cell D5 is filled, and its column has no"),
    ],
)
def test_an_unsound_cell_makes_a_bad_row(writers, cells, message):
    for saved in writers:
        saved([["id", "x"], [1, "a"], [], [2, *cells], [3, "c"]], top=2, left=2)
        refused = onefold("ingest", manifest("id", "x"), "--fresh", exit_code=1)
        assert f"row 5: {message}" in refused.stderr
        assert sorted(by_id("m.yaml", "--skip-bad-rows")) == ["1", "3"]
        next(Path().glob("book.*")).unlink()


def test_an_error_in_a_column_that_is_not_read_is_harmless():
    book([["id", "x"], [1, "#REF!"]])
    assert list(by_id(manifest("id"))) == ["1"]


def test_a_bad_value_names_its_row_in_the_sheet():
    book([["Title"], ["id", "x"], [1, 1], [], [2, "many"]])
    path = manifest("id", {"name": "x", "type": "INT"})
    assert "sheet 'Sheet', row 5" in onefold("ingest", path, exit_code=1).stderr


def test_a_workbook_that_was_cut_short_is_refused():
    xls_book([["id"], [1]])
    write("book.xls", Path("book.xls").read_bytes()[:4000])
    assert "is not a readable workbook" in onefold("ingest", manifest("id"), exit_code=1).stderr


def with_sheet(name, rows, state="visible"):
    def adjust(sheet):
        other = sheet.parent.create_sheet(name)
        other.sheet_state = state
        for row in rows:
            other.append(row)

    return adjust


def refusal(path):
    return onefold("ingest", path, exit_code=1).stderr


def test_a_sheet_is_chosen_by_its_header_or_its_name_and_is_named():
    book([["id"], [1]], adjust=with_sheet("Pay", [["id", "sum"], [2, 5]]))

    assert "read the sheet 'Pay'" in onefold("ingest", manifest("id", "sum")).stderr
    assert "fit equally" in refusal(manifest("id"))
    assert "did you mean 'Pay'" in refusal(manifest("id", sheet="Pai"))
    assert list(by_id(manifest("id", sheet="pay"))) == ["2"]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_its_name(state):
    book([["id"], [1]], adjust=with_sheet("Old", [["id", "x"], [9, "stale"]], state))

    assert list(by_id(manifest("id", "x"))) == ["1"]
    assert "hidden sheet 'Old'" in refusal(manifest("x"))
    assert list(by_id(manifest("id", "x", sheet="Old"))) == ["9"]


@pytest.mark.parametrize(
    ("number_format", "number", "shown"),
    [
        ("00000-0000", 21011234, "02101-1234"),
        ('"C-"0000', 17, "C-0017"),
        (r"000\-00\-0000;@", 12345678, "012-34-5678"),
        ("00-00", 123456, "1234-56"),
        ('0 "kg"', 17, 17),
        ("#,##0.00", 1200, 1200),
    ],
)
def test_a_format_that_makes_a_code_is_applied(number_format, number, shown):
    def adjust(sheet):
        sheet["B2"].number_format = number_format

    assert column([number], adjust=adjust) == [shown]


@pytest.mark.parametrize("beside", [date(2024, 3, 2), datetime(2024, 3, 2, 10), "soon"], ids=str)
def test_a_date_is_one_key_whatever_its_neighbours(beside):
    book([["day"], [datetime(2024, 3, 1)], [beside]])

    assert "2024-03-01" in by_id(manifest("day"))


def test_a_declared_row_of_totals_and_a_repeated_header_are_skipped():
    def adjust(sheet):
        sheet.add_table(Table(displayName="Sales", ref="A1:B5", totalsRowCount=1))

    book([["id", "sum"], ["a", 1], ["ID", "Sum"], ["b", 2], ["All of them", 3]], adjust=adjust)

    assert "skipped 2 rows" in onefold("ingest", manifest("id", "sum")).stderr
    assert sorted(by_id("m.yaml")) == ["a", "b"]


@pytest.mark.parametrize("footer", [[["Total", 3]], [[], ["Printed by the sales office"]]])
def test_a_footer_is_a_bad_row_until_the_connector_settles_it(footer):
    book([["id", "sum"], ["a", 1], ["b", 2], *footer])

    assert "'skip_footer' to 1" in refusal(manifest("id", "sum"))
    assert sorted(by_id(manifest("id", "sum", skip_footer=1))) == ["a", "b"]
    assert len(by_id(manifest("id", "sum", skip_footer=0))) == 3


def test_an_unnamed_last_column_is_left_out():
    book([["id"], [1, "x"], [2, "y"]])

    assert sorted(by_id(manifest("id"))) == ["1", "2"]


@pytest.mark.parametrize("corner", ["XFD1048576", "BZ1048576", "XFD900"])
def test_a_stray_far_cell_costs_no_memory(corner):
    def on_another_sheet(sheet):
        notes = sheet.parent.create_sheet("Notes")
        notes["A1"] = notes[corner] = "x"
        sheet[corner].number_format = "0.00"  # a format alone is harmless

    book([["id"], [1]], adjust=on_another_sheet)
    assert list(by_id(manifest("id"))) == ["1"]
    assert f"'Notes' reaches to {corner}" in refusal(manifest("x"))


def test_a_stray_far_cell_of_an_ods_is_refused():
    ods_book([["id"], [1]], adjust=lambda sheet: sheet.set_value("BZ900000", "x"))

    assert "reaches to BZ900000" in refusal(manifest("id"))


def test_a_binary_workbook_and_a_compressed_one():
    shutil.copy(Path(__file__).with_name("members.xlsb"), "book.xlsb")
    book([["id", "name"], [3, "Cy"]])
    write("book.xlsx.gz", gzip.compress(Path("book.xlsx").read_bytes()))
    Path("book.xlsx").unlink()

    assert [row["name"] for _, row in sorted(by_id(manifest("id", "name")).items())] == [
        "Ann",
        "Bo",
        "Cy",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("id\n1\n", "'format' to csv"), ("\ufeff <html><table><tr><td>id", "it is HTML")],
)
def test_another_kind_of_file_is_called_by_its_name(content, cause):
    write("book.xls", content)

    assert cause in refusal(manifest("id"))
