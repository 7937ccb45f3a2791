"""A push leaves others' data alone, and refuses what a database would not keep."""

import json
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold
from tests.support.servers import free_port
from tests.targets.graphs import CRM, exported, shop, things

ROWS = [{"k": "a", "x": "1"}, {"k": "b", "x": "2"}]


def run(database, **statements):
    """Run the statements that suit the database; Ladybug and the other graphs may share some."""
    dialect = database.name if database.name in statements else "cypher"
    for statement in statements[dialect].split(";"):
        database.run(statement)


def refused(graph, database, message):
    before = database.graph()
    with pytest.raises(OnefoldError, match=message):
        graph.push(database.uri)
    assert database.graph() == before


def test_a_table_of_the_same_name_is_refused(database):
    run(
        database,
        postgres="CREATE TABLE thing AS SELECT 'mine' AS _id",
        ladybug="CREATE NODE TABLE THING (_key STRING PRIMARY KEY); CREATE (:THING {_key: 'mine'})",
        cypher="CREATE (:thing {_id: 'mine'})",
    )
    refused(things(ROWS), database, "already has 'thing', which onefold did not write")
    assert len(database.graph()) == 1


def test_others_rows_and_properties_stay(database):
    things(ROWS).push(database.uri)
    run(
        database,
        postgres="ALTER TABLE thing ADD note text; UPDATE thing SET note = 'seen';"
        "INSERT INTO thing (_id, x) VALUES ('mine', '0')",
        ladybug="ALTER TABLE thing ADD note STRING; MATCH (n:thing) SET n.note = 'seen';"
        "CREATE (:thing {_key: 'mine', x: '0'})",
        cypher="MATCH (n:thing) SET n.note = 'seen'; CREATE (:thing {_id: 'mine', x: '0'})",
    )
    things([{"k": "a", "x": "3"}]).push(database.uri)
    found = {line["id"]: line["properties"] for line in database.graph()}
    assert found == {"a": {"k": "a", "x": "3", "note": "seen"}, "mine": {"x": "0"}}

    refused(things([{"k": "mine", "x": "9"}]), database, "already has 'mine'")
    refused(things([{"k": "a", "x": "3", "note": "new"}]), database, "already has 'note'")
    if hasattr(database, "tables"):
        refused(things([{"k": "a"}]), database, "cannot drop or retype 'x'")
    things(ROWS, type="item", fresh=True).push(database.uri)
    assert [line["id"] for line in database.graph()] == ["a", "b", "mine"]


def test_a_vertex_with_others_edges_is_not_removed(database):
    things(ROWS).push(database.uri)
    run(
        database,
        postgres="CREATE TABLE thing__likes__thing (_source text REFERENCES thing, _target text);"
        "INSERT INTO thing__likes__thing VALUES ('b', 'a')",
        ladybug="CREATE REL TABLE thing__likes__thing (FROM thing TO thing);"
        "MATCH (a:thing {k: 'a'}), (b:thing {k: 'b'}) CREATE (b)-[:thing__likes__thing]->(a)",
        cypher="MATCH (a:thing {k: 'a'}), (b:thing {k: 'b'}) CREATE (b)-[:likes]->(a)",
    )
    refused(things([{"k": "a", "x": "3"}]), database, "thing__likes__thing|edges that onefold")
    if database.name != "postgres":
        with pytest.raises(OnefoldError, match="no longer has 'b'"):
            Graph("store").push(database.uri, dry_run=True)
    things([{"k": "a", "x": "3"}, ROWS[1]]).push(database.uri)
    assert [line["kind"] for line in database.graph()] == ["vertex", "vertex", "edge"]


def test_a_users_view_keeps_its_table(postgresql):
    things(ROWS).push(postgresql.uri)
    postgresql.run("CREATE VIEW mine AS SELECT x FROM thing")
    things(ROWS, type="item", fresh=True).push(postgresql.uri)
    assert postgresql.run("SELECT * FROM mine") == []
    things(ROWS, fresh=True).push(postgresql.uri)
    assert len(postgresql.run("SELECT * FROM mine")) == 2


def test_graphs_of_different_names_share_a_database(database):
    first, second = things(ROWS), things(ROWS, type="item", store="second", name="second")
    first.push(database.uri)
    second.push(database.uri)
    third = things(ROWS[:1], store="third", name="third")
    refused(third, database, "belongs to the graph 'test'")
    assert len(database.graph()) == 4

    run(
        database,
        postgres="DROP TABLE thing",
        ladybug="DROP TABLE thing",
        cypher="MATCH (n:thing) DELETE n",
    )
    for _ in range(2):
        third.push(database.uri)
    refused(first, database, "belongs to the graph 'third'")


def test_a_graph_without_a_name_does_not_replace_another(postgresql):
    things(ROWS, name=None).push(postgresql.uri)
    refused(things(ROWS, type="item", store="other", name=None), postgresql, "without a name")


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("postgresql", {"é" * 32: 1}, "cut to 63 bytes"),
        ("postgresql", {"xmin": 1}, "reserved"),
        ("postgresql", {"x": ["a\0b"]}, "NUL, which is in 'x' of 'thing' at 'a'"),
        ("ladybug", {"x": 1, "X": 2}, "taken for 'x'"),
        ("ladybug", {"_LABEL": 1}, "reserved"),
        ("falkordb", {"a`b": 1}, "backtick"),
        ("falkordb", {"x": [1, None]}, "a list with an empty item"),
        ("bolt", {"a\\u0060b": 1}, "escape"),
        ("bolt", {"k": "é" * 4100}, "an id of more than 8,164 bytes"),
        ("bolt", {"_onefold": 1}, "reserved"),
    ],
)
def test_what_a_database_cannot_hold_is_refused(name, row, message, request):
    refused(things([{"k": "a", **row}]), request.getfixturevalue(name), message)


@pytest.mark.parametrize("scheme", ["postgresql", "falkordb", "bolt", "neo4j", "mysql"])
def test_an_unreachable_database_is_a_message_without_the_password(scheme):
    things(ROWS, store=".onefold")
    place = f"127.0.0.1:{free_port()}/db"
    passwords = ["hush", "hush%zz", "hush@hush", "1/hush", "hush#[hush"]
    for rest in [*(f"user:{p}@{place}" for p in passwords), f"{place}?odd=1&password=hush"]:
        output = onefold("push", f"{scheme}://{rest}", exit_code=1).output
        assert output.startswith("Error: ") and output.count("\n") == 1
        assert "hush" not in output


def test_a_wrong_password_is_a_message(bolt):
    things(ROWS, store=".onefold")
    output = onefold("push", bolt.uri.replace("root:", "root:hush"), exit_code=1).output
    assert "cannot push to bolt://127.0.0.1" in output and "hush" not in output


def test_a_file_that_is_no_ladybug_database_is_left_alone(ladybug):
    Path("my graph.lbdb").write_text("my notes")
    with pytest.raises(OnefoldError, match="cannot push to"):
        things(ROWS).push(ladybug.uri)
    assert Path("my graph.lbdb").read_text() == "my notes"


def test_the_command_prints_counts_and_no_password(postgresql, monkeypatch):
    graph = shop(".onefold", crm=CRM[:2])
    uri = postgresql.uri.replace("@", ":hush@") + "?password=hush"
    planned = onefold("push", uri, "--dry-run")
    assert planned.stderr.splitlines()[1].split() == ["person", "3", "0", "0", "0"]
    assert postgresql.tables() == set()
    monkeypatch.setenv("ONEFOLD_TARGET", uri)
    done = onefold("push", "--json")
    assert [table["added"] for table in json.loads(done.stdout)["tables"]] == [3, 2, 3]
    assert postgresql.graph() == exported(graph)
    assert "hush" not in planned.output + done.output
