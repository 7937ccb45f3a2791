"""Declared types are checked and applied; undeclared ones follow their values."""

import pyarrow as pa
import pytest

from onefold import Graph
from tests.support.builders import (
    ingest,
    items,
    manifest,
    natural,
    refusal,
    typed,
    values,
    vertex,
    write,
)


def column(*cells):
    return "id|x\n" + "".join(f"{row}|{cell}\n" for row, cell in enumerate(cells))


def read(declared, cells, **connector):
    ingest(items(declared, **connector), items=column(*cells))
    return Graph().vertices("item").sort_by("_id")["x"]


def shown(cells):
    return [None if cell is None else str(cell) for cell in cells.to_pylist()]


UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"


@pytest.mark.parametrize(
    ("declared", "arrow", "expected"),
    [
        ("int", pa.int64(), {"007": "7", "-3": "-3", "4.0": "4", "NULL": None, "#N/A": None}),
        ("UINT", pa.uint64(), {str(2**64 - 1): str(2**64 - 1), "\\N": None}),
        ("FLOAT", pa.float64(), {"0.1": "0.1", "1e3": "1000.0", "n/a": None}),
        ("BOOL", pa.bool_(), {"TRUE": "True", "false": "False", "0": "False", "yes": "True"}),
        ("STRING", pa.string(), {"007": "007", "null": "null"}),
        (
            "DATETIME",
            pa.timestamp("us"),
            {"2024-03-01": "2024-03-01 00:00:00", "2024-03-01T01:30+02:00": "2024-02-29 23:30:00"},
        ),
    ],
)
def test_a_declared_type_is_applied_and_placeholders_are_no_value(declared, arrow, expected):
    cells = read(typed("x", declared), expected)

    assert (cells.type, shown(cells)) == (arrow, list(expected.values()))


def test_uuids_and_lists_are_converted():
    properties = [typed("uuid", "UUID"), typed("sizes", "LIST", item_type="INT")]

    ingest(items(*properties), items=[{"id": 1, "uuid": UUID.upper(), "sizes": ["1", 2]}])

    assert (values("uuid"), values("sizes")) == ({"1": UUID}, {"1": [1, 2]})


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ("INT", "1.5"),
        ("INT", str(2**63)),
        ("INT", "unknown"),
        ("UINT", "-1"),
        ("DOUBLE", "1e999"),
        ("DOUBLE", "12 kg"),
        ("BOOL", "maybe"),
        ("DATETIME", "2023-02-29"),
        ("DATETIME", "01/02/03"),
        ("UUID", "abc"),
    ],
)
def test_a_value_that_does_not_convert_is_a_bad_row(declared, cell):
    message = refusal(items(typed("x", declared)), items=column("", cell))

    assert "items.csv, line 3" in message
    assert cell in message


@pytest.mark.parametrize(
    ("cells", "connector", "expected"),
    [
        (["1,5", "1.234,5", "2.000"], {}, [1.5, 1234.5, 2000]),
        (["1.5", "1,234.5", "2,000"], {}, [1.5, 1234.5, 2000]),
        (["1 234,5", "1\u202f000", "\u22122,5"], {}, [1234.5, 1000, -2.5]),
        (["1'234.5", "12,34,567"], {}, [1234.5, 1234567]),
        (["0,125", "1,234"], {}, [0.125, 1.234]),
        (["1,234", "1.234"], {"decimal": ","}, [1.234, 1234]),
        (["1,234", "1.234"], {"decimal": "."}, [1234, 1.234]),
    ],
)
def test_other_spellings_of_numbers_are_read_where_they_are_clear(cells, connector, expected):
    assert read(typed("x", "DOUBLE"), cells, **connector).to_pylist() == expected


@pytest.mark.parametrize(
    ("cells", "connector"),
    [
        (["01/02/2024", "13/02/2024"], {}),
        (["02/01/2024", "2/13/2024"], {}),
        (["1.2.2024", "13.02.2024"], {}),
        (["1 Feb 2024", "February 13, 2024"], {}),
        (["2024/02/01", "20240213"], {}),
        (["02/01/24", "02/13/24"], {"date_format": "%m/%d/%y"}),
    ],
)
def test_other_spellings_of_dates_are_read_where_they_are_clear(cells, connector):
    found = read(typed("x", "DATETIME"), cells, **connector)

    assert shown(found) == ["2024-02-01 00:00:00", "2024-02-13 00:00:00"]


@pytest.mark.parametrize(
    ("declared", "cells", "connector", "option"),
    [
        ("DOUBLE", ["1,234"], {}, "decimal"),
        ("DOUBLE", ["1,5", "2.5"], {}, "decimal"),
        ("DOUBLE", ["1.5"], {"decimal": ","}, "decimal"),
        ("INT", ["1.000"], {}, "decimal"),
        ("DATETIME", ["01/02/2024"], {}, "date_format"),
        ("DATETIME", ["13/02/2024", "02/13/2024"], {}, "date_format"),
        ("DATETIME", ["13/02/24"], {"date_format": "%d/%m/%Y"}, "date_format"),
    ],
)
def test_an_unclear_spelling_is_refused_with_its_option(declared, cells, connector, option):
    message = refusal(items(typed("x", declared), **connector), items=column(*cells))

    assert "items.csv, line 2" in message
    assert option in message


def test_a_stated_date_format_also_reads_dates_that_look_standard():
    found = read(typed("x", "DATETIME"), ["2024-01-02", "2024-13-02"], date_format="%Y-%d-%m")

    assert shown(found) == ["2024-02-01 00:00:00", "2024-02-13 00:00:00"]


def test_a_date_format_that_is_no_format_is_refused_by_name():
    data = items(typed("x", "DATETIME"), date_format="%Q")

    assert "date_format" in refusal(data, items=column("2024-01-02"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, 2], [1, 2]),
        ([1, 2.5], [1.0, 2.5]),
        ([True, False], [True, False]),
        ([1, "x", True], ["1", "x", "true"]),
        ([10**25 + 1, 2], [10**25 + 1, 2]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([[1, 2], [3]], [[1, 2], [3]]),
        ([[[1, 2], [3, 4]], [[5]]], [[[1, 2], [3, 4]], [[5]]]),
        ([{"a": [1, None]}, ["x", 2]], [{"a": [1, None]}, ["x", 2]]),
    ],
    ids=str,
)
def test_an_undeclared_property_keeps_its_type_and_is_text_where_types_differ(given, expected):
    ingest(items("x"), items=[{"id": row, "x": x} for row, x in enumerate(given)])

    found = values("x")
    assert repr([found[id] for id in sorted(found)]) == repr(expected)


def with_types(**types):
    resource = {"pipeline": [vertex("item")], "types": types}
    return manifest([natural("item", "id", "x")], {"items": resource})


def test_a_resources_types_convert_before_the_steps_and_so_apply_to_keys():
    ingest(with_types(id="int", x="bool"), items="id,x\n007,true\n7,false\n8,\n")

    assert values("x") == {"7": False, "8": None}


def test_a_failure_of_a_resources_types_is_a_bad_row():
    assert "items.csv, line 3" in refusal(with_types(x="int"), items=column("1", "one"))


def test_a_resources_types_do_not_fuse_long_keys_by_rounding_them():
    rows = "id,x\n1.23457E+15,Ada\n1.23457E+15,Bo\n"

    assert "items.csv, line 2" in refusal(with_types(id="float"), items=rows)


PRICES = items(typed("price", "DOUBLE"), typed("weight", "DOUBLE"))


@pytest.mark.parametrize(
    ("files", "price"),
    [
        (["id;price;weight\nA;1.250;3,5\n"], 1250),
        (["id;price;weight\nA;1.250;3.5\n"], 1.25),
        (["id,price,weight\nA,1.250,3\n"], 1.25),
        (['id,price,weight\nA,"1,250",3.5\n'], 1250),
        (["id|price\nA|1.250\n", "id|price\nB|3,5\n"], 1250),
        (["id|price\nA|1.250\n", "weight;id\n3,5;B\n"], 1250),
        (["id;price;weight\nA;1.25;3,5\n"], 1.25),
    ],
    ids=["comma", "point", "plain", "thousands", "other file", "other layout", "own evidence"],
)
def test_a_connector_has_one_decimal_mark(files, price):
    for number, content in enumerate(files):
        write(f"items-{number}.csv", content)

    ingest(PRICES)

    assert values("price")["A"] == price


@pytest.mark.parametrize(
    "rows", ["id;price;weight\nA;1.250;3\n", "id|price|weight\nA|1.250|3,5\nB|2|0.5\n"]
)
def test_a_number_that_nothing_settles_asks_for_the_mark(rows):
    message = refusal(PRICES, items=rows)

    assert "line 2: 'price' is declared DOUBLE, but holds \"1.250\"; set" in message
    assert "'decimal'" in message


def test_the_mark_of_an_earlier_run_holds_for_a_new_file():
    ingest(PRICES, items="id|price\nA|3,5\n")
    write("items-2.csv", "id|price\nB|1.250\n")

    ingest(PRICES)

    assert values("price") == {"A": 3.5, "B": 1250}


def test_a_new_file_that_shows_a_stored_one_to_be_misread_asks_for_the_mark():
    ingest(PRICES, items="id|price\nA|1.250\n")
    write("items-2.csv", "id|price\nB|3,5\n")

    assert "'decimal'" in refusal(PRICES)
    ingest(items(typed("price", "DOUBLE"), typed("weight", "DOUBLE"), decimal=","))
    assert values("price") == {"A": 1250, "B": 3.5}


def test_what_programs_write_for_no_number_or_day_is_no_value():
    rows = "id,x,at\n1,NaN,0000-00-00\n2,nan,0000-00-00 00:00:00\n3,1,NaT\n"

    ingest(items(typed("x", "DOUBLE"), typed("at", "DATETIME")), items=rows)

    assert (values("x"), set(values("at").values())) == ({"1": None, "2": None, "3": 1}, {None})


def test_a_zone_may_follow_a_space():
    cells = ["2026-02-20 10:00:00 -0500", "2026-02-20 16:00 +01:00", "2026-02-20 15:00:00.0 UTC"]

    assert set(shown(read(typed("x", "DATETIME"), cells))) == {"2026-02-20 15:00:00"}


@pytest.mark.parametrize(
    ("declared", "cell", "connector", "advice"),
    [
        ("DOUBLE", "$20.00", {}, "clean it"),
        ("DOUBLE", "$20,00", {"decimal": ","}, "clean it"),
        ("DOUBLE", "3.125-", {}, "leading sign"),
        ("DOUBLE", "#DIV/0!", {}, "'null_values'"),
        ("INT", "1.5", {}, "declare it DOUBLE"),
        ("DATETIME", "2023-02-29", {}, "no such day"),
        ("DATETIME", "45365", {}, "counts days"),
    ],
)
def test_the_advice_fits_the_value(declared, cell, connector, advice):
    message = refusal(items(typed("x", declared), **connector), items=column(cell))

    assert f'holds "{cell}";' in message and advice in message
    assert "'decimal'" not in message and "'date_format'" not in message


def test_a_nested_number_that_json_lacks_leaves_valid_json():
    nested = '{"a": NaN, "b": [-Infinity, inf, 1.5], "NaN": ":NaN,\\"nan"}'
    write("items.jsonl", f'{{"id": 1, "x": {nested}}}\n')

    ingest(items("x"))

    assert values("x") == {"1": {"a": None, "b": ["-inf", "inf", 1.5], "NaN": ':NaN,"nan'}}


def test_a_rounded_key_without_a_plus_is_refused():
    assert "lost its last digits" in refusal(items(), items="id\n1.23457E15\n")
