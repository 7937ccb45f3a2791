from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.discovery.samples import bound, by_id, loaded, people, pick, save
from tests.support.command import onefold, write


def book(rows, top=1, left=1, adjust=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for r, row in enumerate(rows, top):
        for c, value in enumerate(row, left):
            workbook.active.cell(r, c, value)
    adjust(workbook.active)
    workbook.save("book.xlsx")


def manifest(*properties, **connector):
    return bound(list(properties), regex="book", **connector)


def column(values, **layout):
    book([["id", "x"], *enumerate(values)], **layout)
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
def test_each_cell_keeps_its_value(cells, expected):
    assert column(cells, top=3, left=2) == expected


def test_dates_of_the_1904_system():
    def adjust(sheet):
        sheet.parent.epoch = CALENDAR_MAC_1904

    assert column([date(2020, 1, 2)], adjust=adjust) == ["2020-01-02"]


def test_a_padding_format_keeps_its_zeros():
    def adjust(sheet):
        sheet["C2"].number_format = sheet["C3"].number_format = "00000"

    assert column([501, 90210], left=2, adjust=adjust) == ["00501", "90210"]


def test_a_merged_cell_fills_its_rows():
    merged = column(["north", None, None], left=2, adjust=lambda sheet: sheet.merge_cells("C2:C3"))
    assert merged == ["north", "north", None]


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
    ("row", "message"),
    [
        ([2, "#DIV/0!"], "cell C5 holds an error value"),
        ([2, "=1+1"], "cell C5 holds a formula that was never calculated"),
        ([2, 1234567890123456789], "cell C5 has over 15 digits"),
        ([2, "b", "note"], "cell D5 is filled, and its column has no name"),
    ],
)
def test_an_unsound_cell_makes_a_bad_row(row, message):
    book([["id", "x"], [1, "a"], [], row, [3, "c"]], top=2, left=2)
    assert f"row 5: {message}" in onefold("ingest", manifest("id", "x"), exit_code=1).stderr
    assert sorted(by_id("m.yaml", "--skip-bad-rows")) == ["1", "3"]


def test_an_error_in_a_column_that_is_not_read_is_harmless():
    book([["id", "x"], [1, "#REF!"]])
    assert list(by_id(manifest("id"))) == ["1"]


def test_a_bad_value_names_its_row_in_the_sheet():
    book([["Title"], ["id", "x"], [1, 1], [], [2, "many"]])
    path = manifest("id", {"name": "x", "type": "INT"})
    assert "sheet 'Sheet', row 5" in onefold("ingest", path, exit_code=1).stderr


def test_sheets_are_chosen_by_header_or_by_name():
    everyone, workbook = people(30), openpyxl.Workbook()
    for name, rows in {"Staff": pick(everyone, "email"), "Pay": pick(everyone, "phone")}.items():
        sheet = workbook.create_sheet(name)
        for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
            sheet.append(row)
    workbook.save("book.xlsx")
    assert set(by_id(manifest("phone"))) == {person["phone"] for person in everyone}
    misspelt = manifest("phone", sheet="Pai")
    assert "did you mean 'Pay'" in onefold("ingest", misspelt, exit_code=1).stderr
    other = save("other.csv", everyone)
    assert "book.xlsx#Staff" in onefold("discover", "book.xlsx", other, exit_code=1).stderr
    onefold("discover", "book.xlsx#Staff", other, "--write", "new.yaml")
    assert len(loaded("new.yaml")[0]) == 30


def test_another_kind_of_file_is_refused():
    write("book.xlsx", "id\n1\n")
    assert "is not a readable workbook" in onefold("ingest", manifest("id"), exit_code=1).stderr
