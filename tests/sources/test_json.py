"""JSON and JSON Lines lose nothing, whatever their layout."""

import gzip
import json
import math

import pytest

from onefold import Graph
from tests.support.builders import (
    descend,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    values,
    vertex,
    vertices,
    write,
)

RECORDS = [{"id": 1, "x": "Zoë 🙂"}, {"id": 2, "x": 'a "b"\n'}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FILLER = [{"id": row, "x": row} for row in range(30_000)]
FORMS = {
    "items.json": json.dumps(RECORDS, indent=2),
    "items-marked.json": "\ufeff" + json.dumps(RECORDS),
    "items-marked.jsonl": "\ufeff" + LINES,
    "items-spaced.jsonl": "\r\n" + LINES.replace("\n", " \r\n\r\n  "),
    "items-cased.jsonl": LINES.replace('"id"', '" ID"'),
    "items-lines.json": LINES,
    "items.json.gz": gzip.compress(json.dumps(RECORDS).encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_graph(name):
    write(name, FORMS[name])

    ingest(items("x"))

    assert values("x") == {"1": "Zoë 🙂", "2": 'a "b"\n'}


def test_a_json_file_may_hold_one_object_or_an_empty_array():
    write("items-a.json", '{\n  "id": 1,\n  "x": "one"\n}')
    write("items-b.json", "[]")

    ingest(items("x"))

    assert values("x") == {"1": "one"}


def test_large_integers_keep_every_digit():
    numbers = [2**53 + 1, 2**64, 2**64 + 1, -(10**45) - 1]

    ingest(items("x"), items=[{"id": number, "x": {"n": number}} for number in numbers])

    assert values("x") == {str(number): {"n": number} for number in numbers}


def test_a_field_that_changes_type_or_appears_late_loses_nothing():
    ingest(items("x", "y"), items=[*FILLER, {"id": "late", "x": "text", "y": 1.5}])

    found = values("x")
    assert (found["7"], found["late"], values("y")["late"]) == ("7", "text", 1.5)


def test_a_spelling_of_a_key_seen_near_the_start_is_read_throughout_the_file():
    records = [{"id": "early", "Town": "Ely"}, *FILLER, {"id": "late", "Town": "Oslo"}]

    ingest(items("x", "town"), items=records)

    assert values("town")["late"] == "Oslo"


def test_null_values_apply_to_json_too():
    ingest(items("x", null_values=["?"]), items=[{"id": 1, "x": "a"}, {"id": 1, "x": "?"}])

    assert values("x") == {"1": "a"}


@pytest.mark.parametrize("beside", ["", "not json\n"], ids=["alone", "beside a bad row"])
def test_a_repeated_key_takes_its_first_value(beside):
    write("items.jsonl", '{"id": 1, "x": "first", "x": "last"}\n' + beside)

    ingest(items("x"), {"skip_bad_rows": True})

    assert values("x") == {"1": "first"}


def test_nan_is_no_value_and_no_key():
    summary = ingest(items("x"), items=[{"id": 1, "x": float("nan")}, {"id": float("nan")}])

    assert values("x") == {"1": None}
    assert summary.vertices["item"].dropped == 1


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("items.jsonl", '{"id": 1}\n\n{"id": 2\n', 3),
        ("items.jsonl", '{"id": 1}\n[2]\n', 2),
        ("items.jsonl", '{"id": 1}\nnull\n', 2),
        ("items.jsonl", '{"id": 1}\n{"id": 2} {"id": 3}\n', 2),
        ("items.jsonl", '{"id": 1}\n{"id": "\\ud800"}\n', 2),
        ("items.jsonl", b'{"id": 1}\n{"id": "Zo\xeb"}\n', 2),
        ("items.json", '[\n{"id": 1},\n7\n]', 3),
        ("items.json", '[\n{"id": 1},\n{"id": 2}', 3),
        ("items.json", '[\n{"id": 1},\n', 3),
        ("items.json", '[{"id": 1}]\n[{"id": 2}', 2),
        ("items.json", '[\n{"id": 1},\n\n{"id": {"a": 1}}]', 4),
    ],
)
def test_a_bad_record_is_refused_with_its_line(name, content, line):
    write(name, content)

    assert f"{name}, line {line}" in refusal(items())


def test_infinity_is_a_number_and_nan_is_no_value_in_any_spelling():
    words = ["Infinity", "inf", "-Infinity", "-inf", "NaN", "nan", "1.5"]
    write("items.jsonl", "".join(f'{{"id": {i}, "x": {word}}}\n' for i, word in enumerate(words)))

    ingest(items("x"))

    found = Graph().vertices("item").sort_by("_id")["x"].to_pylist()
    assert found == [math.inf, math.inf, -math.inf, -math.inf, None, None, 1.5]


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_key_in_another_case_is_found_however_late_and_deep(as_frame):
    data = manifest(
        [natural("item", "id", "straße"), natural("tag", "label")],
        {"items": [vertex("item"), descend("tags", vertex("tag"))]},
    )
    early = [{"id": i, "straße": "x", "tags": [{"label": "a"}]} for i in range(3000)]
    late = [{"ID ": "late", "Straße": "y", "Tags": [{"LABEL": "b"}]}, {"iD": "last"}]

    if as_frame:
        Graph().ingest(data, {"items": early + late})
    else:
        ingest(data, items=early + late)

    assert (values("straße", "item")["late"], set(vertices("tag"))) == ("y", {"a", "b"})
    assert "last" in vertices("item")


WRAPPED = {
    "wrapped.json": json.dumps({"count": 2, "links": [{"rel": "next"}], "data": RECORDS}),
    "deep.json": json.dumps({"response": {"docs": RECORDS}}, indent=1),
    "arrays.json": json.dumps(RECORDS[:1]) + "\n[]" + json.dumps(RECORDS[1:]),
    "pages.jsonl": "".join(json.dumps({"data": page}) + "\n" for page in ([], RECORDS, [])),
    "listed pages.json": json.dumps([{"data": [record]} for record in RECORDS]),
    "indented.jsonl": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
    "array.jsonl": json.dumps(RECORDS),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_what_an_api_returns(name):
    write(f"items-{name}", WRAPPED[name])

    ingest(items("x"))

    assert values("x") == {"1": "Zoë 🙂", "2": 'a "b"\n'}


def test_two_lists_that_could_hold_the_records_ask_which():
    write("items.json", json.dumps({"new": RECORDS[:1], "old": {"rows": RECORDS[1:]}}))

    assert "'new', 'old.rows'" in refusal(items("x"))
    ingest(items("x", records="old.rows"))
    assert list(values("x")) == ["2"]


@pytest.mark.parametrize("step", [{"key": "data"}, {"any_key": True}], ids=str)
def test_a_wrapper_that_the_pipeline_descends_into_stays_the_record(step):
    write("items.json", json.dumps({"data": RECORDS}))
    pipeline = [{"descend": {**step, "pipeline": [vertex("item")]}}]

    summary = ingest(manifest([natural("item", "id")], {"items": pipeline}))

    assert (summary.origins[0].rows, set(vertices())) == (1, {"1", "2"})


def test_a_key_at_another_depth_is_not_offered_as_its_own_nearest():
    message = refusal(items(), items=[{"person": {"id": 1}}])

    assert "another depth" in message and "nearest" not in message


def test_a_record_of_a_one_line_file_is_named_by_its_number():
    write("items.json", json.dumps([{"id": 1}, {"id": 2}, {"id": {"a": 3}}]))

    assert "items.json, line 1: record 3" in refusal(items())


def test_a_wrapper_that_has_a_key_of_its_records_asks_which_is_meant():
    write("items.json", json.dumps({"id": "export-7", "data": [{"id": 1, "x": "a"}]}))

    assert "hold its records in 'data'" in refusal(items("x"))
    ingest(items("x", records="data"))
    assert values("x") == {"1": "a"}
    ingest(items("x", records=""), {"fresh": True, "accept_losses": True})
    assert values("x") == {"export-7": None}
