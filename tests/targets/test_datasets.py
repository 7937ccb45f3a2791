"""FollowTheMoney datasets take the same ways out."""

import json

import networkx
import pytest

from onefold import OnefoldError
from onefold.entities import get_dataset
from onefold.entities.graph_view import DatasetGraph
from tests.support.command import onefold
from tests.targets.databases import edge, in_order, vertex
from tests.targets.graphs import exported


def entity(id, schema, **properties):
    return {"id": id, "schema": schema, "properties": properties}


FRAGMENTS = [
    entity("ada", "LegalEntity", name=["Ada"]),
    entity("ada", "Person", birthDate=["1980"]),
    entity("acme", "Company", name=["Acme", "Acme, Ltd"]),
    entity("beta", "Company"),
    entity("d1", "Directorship", director=["ada"], organization=["acme"], role=["chair"]),
    entity("d2", "Directorship", director=["ada", "beta"], organization=["acme"]),
]


def write(fragments):
    onefold("store", "write", "-d", "firms", stdin="\n".join(map(json.dumps, fragments)))


def directs(type, source, **properties):
    return edge(type, source, "Directorship", "Company", "acme", properties)


def test_relationships_become_edges():
    write(FRAGMENTS)
    result = onefold("export", "--dataset", "firms")
    assert result.stderr == ""
    assert in_order(map(json.loads, result.stdout.splitlines())) == in_order(
        [
            vertex("Person", "ada", {"name": ["Ada"], "birthDate": ["1980"]}),
            vertex("Company", "acme", {"name": ["Acme", "Acme, Ltd"]}),
            vertex("Company", "beta", {}),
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
    write([*FRAGMENTS, loose, link, entity("o2", "Ownership", owner=["ada"])])
    result = onefold("export", "-d", "firms")
    assert "2 relationships with a missing end" in result.stderr
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert {line.get("id") for line in lines} == {"ada", "acme", "beta", "o1", "o2", "d1", None}
    assert vertex("Ownership", "o1", loose["properties"]) in lines
    assert edge("Person", "ada", "Ownership", "Company", "acme", {"id": "o1"}) in lines
    assert edge("Person", "ada", "UnknownLink", "Directorship", "d1", {"id": "u1"}) in lines


def test_a_dataset_is_kept_in_sync(database):
    write(FRAGMENTS)
    dataset = get_dataset("firms")
    onefold("push", database.uri, "--dataset", "firms")
    assert database.graph() == exported(DatasetGraph(dataset))
    dataset.delete("d2")
    dataset.delete("beta")
    DatasetGraph(dataset).push(database.uri)
    assert database.graph() == exported(DatasetGraph(dataset))
    assert len(database.graph()) == 3


def test_an_absent_dataset_is_refused_and_an_empty_one_is_empty():
    with pytest.raises(OnefoldError, match="no dataset 'firms'"):
        exported(DatasetGraph(get_dataset("firms")))
    write(FRAGMENTS[:1])
    get_dataset("firms").delete("ada")
    assert exported(DatasetGraph(get_dataset("firms"))) == []
    onefold("export", "--db", "sqlite:///other", exit_code=2)
