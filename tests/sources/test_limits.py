"""Large input within the limits loads whole; past them it is refused with the limit."""

import pytest

from onefold import ManifestError, load_manifest
from tests.support.builders import (
    descend,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    values,
    vertex,
    write,
)


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_cell_of_several_megabytes_loads(form):
    cell = "x" * 3_000_000

    ingest(items("x"), items=f"id,x\n1,{cell}\n" if form == "csv" else [{"id": 1, "x": cell}])

    assert len(values("x")["1"]) == len(cell)


@pytest.mark.parametrize("form", ["one line", "many lines", "json"])
def test_a_last_row_that_is_longer_than_the_engines_buffer_loads(form):
    cell = ("x" * 999 + ("\n" if form == "many lines" else "x")) * 40_000 + "x"
    rows = "id,x\n" + "0,a\n" * 50 + (f'1,"{cell}"\n' if form == "many lines" else f"1,{cell}\n")

    summary = ingest(items(), items=[{"id": 0}, {"id": 1, "x": cell}] if form == "json" else rows)

    assert summary.vertices["item"].vertices == 2


def test_an_open_quote_far_from_the_end_of_a_large_file_is_refused():
    rows = "id,x\n" + "0,a\n" * 50 + '1,"b\n' + ("2," + "c" * 997 + "\n") * 40_000

    assert "items.csv, line 52" in refusal(items(), items=rows)


def test_a_large_file_whose_cells_hold_csv_loads():
    cell = "a,b\r\n" * 500 + '""c"",""d""\r\n' * 100
    rows = "id,x\r\n" + "".join(f'{i},"{cell}"\r\n' for i in range(2_500))  # past one thread's 8 MB

    assert ingest(items(), items=rows).vertices["item"].vertices == 2_500


def test_a_line_past_the_limit_is_refused():
    message = refusal(items(), items=b"id\n" + b"x" * (2**26 + 1))

    assert "items.csv, line 2" in message
    assert "64 MiB" in message


def wide(columns):
    return ",".join(f"c{i}" for i in range(columns)) + ",id\n" + "x," * columns + "1\n"


def test_a_thousand_columns_load_and_twenty_thousand_are_refused():
    ingest(items("c7"), items=wide(1_000))
    assert values("c7") == {"1": "x"}

    assert "10,000" in refusal(items("c7"), items=wide(20_000))


def test_a_type_may_have_hundreds_of_properties():
    ingest(items(*(f"c{i}" for i in range(300))), items=wide(300))

    assert values("c299") == {"1": "x"}


def test_a_pipeline_may_descend_a_dozen_levels():
    step, record = vertex("item"), {"id": 1}
    for _ in range(12):
        step, record = descend("inner", step), {"inner": [record, {}]}

    ingest(manifest([natural("item", "id")], {"items": [step]}), items=[record])

    assert values("id") == {"1": 1}


def test_json_nested_absurdly_deep_is_refused_with_its_line():
    write("items.jsonl", '{"id": 1}\n{"id": 2, "x": ' + "[" * 100_000 + "]" * 100_000 + "}\n")

    assert "items.jsonl, line 2" in refusal(items("x"))


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))


@pytest.mark.parametrize(
    "text",
    [ALIASES, "a: &a [*a]", "a: " + "{a: " * 300 + "}" * 300, "#" * (2**24 + 1)],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_a_manifest_past_a_limit_is_refused(text, monkeypatch):
    monkeypatch.setattr("onefold.manifest.document.MAX_NODES", 10_000)

    with pytest.raises(ManifestError, match="limit"):
        load_manifest(write("manifest.yaml", text))


def up_to_byte(size):
    """Rows that end just where one of the engine's threads or buffers starts."""
    rows = "id,x\n" + "".join(f"{i:07},{'f' * 9991}\n" for i in range(size // 10_000 - 1))
    return rows + "pad," + "p" * (size - len(rows) - 5) + "\n"


@pytest.mark.parametrize(
    ("size", "tail", "ids"),
    [
        (7_999_998, "k,l\nshort\nlast,row\n", ["k", "short", "last"]),
        (7_999_998, "k,l\nm,n\r\no,p\r\n", ["k", "m", "o"]),
        (7_999_990, '",,\n",yy\nyy,"\n"\n",\nx",""\n', [",,", "yy", ",\nx"]),
        (31_999_999, "last,row", ["last"]),
    ],
    ids=["short row", "other line end", "cells of several lines", "no line end"],
)
def test_no_row_is_lost_where_the_engine_divides_a_file(size, tail, ids):
    ingest(items(), items=up_to_byte(size) + tail)

    assert {id for id in values("id") if not id.isdigit()} == {"pad", *ids}
