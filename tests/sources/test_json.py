"""JSON and JSON Lines lose nothing, whatever their layout."""

import gzip
import json
import math

import pytest

from onefold import Graph
from tests.core.builders import ingest, items, refusal, values, write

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
