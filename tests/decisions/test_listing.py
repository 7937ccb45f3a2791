"""The list of decisions is safe in a spreadsheet, and loads again as it was written."""

import csv

from onefold import Graph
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
