"""Entities take the same ways out as a store's graph."""

import csv
import json
from pathlib import Path

import networkx
import pytest

from onefold import OnefoldError
from onefold.entities import get_dataset
from onefold.entities.graph_view import DatasetGraph
from tests.entities.samples import FIRMS, REFERRING, as_lines
from tests.entities.samples import fragment as entity
from tests.support.command import onefold, write
from tests.targets.databases import edge, in_order, vertex
from tests.targets.graphs import exported


def store(fragments):
    onefold("store", "write", "-d", "firms", stdin=as_lines(fragments))


def directs(type, source, **properties):
    return edge(type, source, "Directorship", "Company", "acme", properties)


def test_relationships_become_edges():
    store(FIRMS)
    result = onefold("export", "--dataset", "firms")
    assert result.stderr == ""
    assert in_order(map(json.loads, result.stdout.splitlines())) == in_order(
        [
            vertex("Person", "ada", {"label": "Ada", "name": ["Ada"], "birthDate": ["1980"]}),
            vertex("Company", "acme", {"label": "Acme", "name": ["Acme", "Acme, Ltd"]}),
            vertex("Company", "beta", {"label": "Company"}),
            directs("Person", "ada", id="d1", role=["chair"]),
            directs("Person", "ada", id="d2"),
            directs("Company", "beta", id="d2"),
        ]
    )
    onefold("export", "-d", "firms", "--format", "graphml", "-o", "firms.graphml")
    assert networkx.read_graphml("firms.graphml").in_degree("Company:acme") == 3


def test_a_relationship_with_a_missing_end_or_that_is_an_end_is_a_vertex():
    loose = entity("o1", "Ownership", owner=["ada", "nobody"], asset=["acme"])
    link = entity("u1", "UnknownLink", subject=["ada"], object=["d1"])
    store([*FIRMS, loose, link, entity("o2", "Ownership", owner=["ada"])])
    result = onefold("export", "-d", "firms")
    assert "2 relationships with a missing end" in result.stderr
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert {line.get("id") for line in lines} == {"ada", "acme", "beta", "o1", "o2", "d1", None}
    assert vertex("Ownership", "o1", {"label": "Ownership", **loose["properties"]}) in lines
    assert edge("Ownership", "o2", "owner", "Person", "ada", {}) in lines
    assert edge("Person", "ada", "Ownership", "Company", "acme", {"id": "o1"}) in lines
    assert edge("Person", "ada", "UnknownLink", "Directorship", "d1", {"id": "u1"}) in lines


def test_references_become_edges_and_vertices_get_labels():
    files = [write("a.ijson", as_lines(FIRMS)), write("b.ijson", as_lines(REFERRING))]
    notices = []
    lines = exported(DatasetGraph(files, notify=notices.append))
    assert notices == ["no edge for 1 reference to an absent entity, such as 'gone'"]
    edges = [(e["source"], e["relation"], e["target"]) for e in lines if e["kind"] == "edge"]
    assert sorted(one for one in edges if one[1] != "Directorship") == [
        ("ada", "addressEntity", "home"),
        ("ban", "entity", "acme"),
        ("ban", "entity", "ada"),
        ("club", "parent", "acme"),
        ("d3", "director", "ada"),
        ("d3", "organization", "club"),
        ("d3", "proof", "deed"),
    ]
    assert ("ada", "Directorship", "club") in edges
    labels = {v["id"]: v["properties"]["label"] for v in lines if v["kind"] == "vertex"}
    assert (labels["home"], labels["ban"], labels["deed"]) == ("Elm Row", "P-1", "Document")
    assert labels.keys() == {end for source, _, target in edges for end in (source, target)}


def test_an_absent_dataset_is_refused_and_an_empty_one_is_empty():
    with pytest.raises(OnefoldError, match="no dataset 'firms'"):
        exported(DatasetGraph(get_dataset("firms")))
    store(FIRMS[:1])
    get_dataset("firms").delete("ada")
    assert exported(DatasetGraph(get_dataset("firms"))) == []
    onefold("export", "--db", "sqlite:///other", exit_code=2)


def test_files_export_as_csv_with_plain_cells():
    path = write("a.ijson", as_lines([*FIRMS, entity("sum", "Company", name=["=1+1", "Sum"])]))
    onefold("export", "-i", path, "--format", "jsonl", "-o", path, exit_code=1)
    onefold("export", "-i", path, "--format", "csv", "-o", "out")
    with Path("out/vertices/Company.csv").open(encoding="utf-8") as file:
        assert [(row["label"], row["name"]) for row in csv.DictReader(file)] == [
            ("Acme", "Acme; Acme, Ltd"),
            ("Company", ""),
            ("'=1+1", "'=1+1; Sum"),
        ]
