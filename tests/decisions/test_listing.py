"""The list of decisions is safe in a spreadsheet, and loads again as it was written."""

import csv

import pytest

from onefold import Graph, OnefoldError
from tests.support.builders import ingest, items, write
from tests.support.command import onefold

NOTES = ["=1+1", "'=quoted", ' @x, "y"\nz', "it's plain"]


def test_no_cell_is_a_formula_and_the_list_gives_another_store_the_same_graph():
    ingest(items(), items="id\n=A1\n" + "".join(f"{number}\n" for number in range(4)))
    for number, note in enumerate(NOTES):
        verdict = "apart" if number % 2 else "same"
        Graph().decide(verdict, "item", {"id": "=A1"}, {"id": number}, note=note, who="-me")
    other = Graph("other")
    other.ingest(items())

    path = write("decisions.csv", onefold("decide", "list").stdout_bytes)
    onefold("decide", "load", path, "--store", "other")

    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert other.decisions()["note"].to_pylist() == NOTES
    assert other.decisions().drop_columns("batch") == Graph().decisions().drop_columns("batch")
    assert sorted(other.vertices("item")["_id"].to_pylist()) == ["0", "1", "3"]


def test_sides_that_could_fit_no_record_are_refused():
    ingest(items("name"), items="id,name\n1,a\n2,b\n")
    sides = ['{"ID": "1"}', '{"_key": {"key": "1"}}', '{"_content": {"x": ""}}', "1", '{"id": 1}']
    rows = [{"verdict": "same", "type": "item", "left": s, "right": '{"id": "2"}'} for s in sides]

    with pytest.raises(OnefoldError) as caught:
        Graph().load_decisions(rows)

    message = str(caught.value)
    assert message.count("names a field that 'item' lacks") == 2
    assert "has a 'resource' and a 'key'" in message
    assert "is a JSON object" in message
    assert "row 5" not in message


def test_a_side_that_sleeps_as_a_digest_is_not_recorded_as_text():
    write("items-2.csv", "id\n2\n")
    ingest(items(), items="id\n1\n")
    Graph().decide("same", "item", "1", "2")
    onefold("drop", "items:items-2.csv")
    listed = Graph().decisions()
    Graph("other").ingest(items())

    assert Graph().load_decisions(listed).numbers == []
    with pytest.raises(OnefoldError, match="digest of a dropped record"):
        Graph("other").load_decisions(listed)


def test_a_list_in_another_encoding_is_refused_with_advice_that_can_be_followed():
    ingest(items(), items="id\nä\nb\n")
    text = 'verdict,type,left,right\nsame,item,"{""id"":""ä""}","{""id"":""b""}"\n'

    with pytest.raises(OnefoldError, match="not UTF-8; save the file as UTF-8"):
        Graph().load_decisions(write("list.csv", text.encode("windows-1252")))
