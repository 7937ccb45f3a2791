"""A push leaves others' data alone, and refuses what a database would not keep."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold
from tests.support.servers import free_port
from tests.targets.databases import Postgres
from tests.targets.graphs import CRM, BareIds, exported, pushed, shop, things

ROWS = [{"k": "a", "x": "1"}, {"k": "b", "x": "2"}]


def run(database, **statements):
    """Run the statements that suit the database; Ladybug and the other graphs may share some."""
    dialect = database.name if database.name in statements else "cypher"
    for statement in statements[dialect].split(";"):
        database.run(statement)


def refused(graph, database, message):
    before = database.graph()
    for dry_run in (True, False):
        with pytest.raises(OnefoldError, match=message):
            graph.push(database.uri, dry_run=dry_run)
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
    refused(things([{"k": "a", "x": "3"}]), database, "no longer has 'b'")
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


@pytest.mark.parametrize("name", ["test", None])
def test_most_of_what_another_store_pushed_is_not_removed_unasked(postgresql, name):
    many = [{"k": str(n), "x": "1"} for n in range(4)]
    things(many, store="first", name=name).push(postgresql.uri)
    refused(things(ROWS, type="item", store="other", name=name), postgresql, "4 of the 4 rows")
    refused(things(many[:1], store=".onefold", name=name), postgresql, "--accept-losses")
    onefold("push", postgresql.uri, "--accept-losses")
    assert len(postgresql.graph()) == 1
    assert pushed(things(ROWS, store=".onefold", name=name), postgresql) == {"thing": (2, 0, 1)}


def test_a_dry_run_names_the_view_that_needs_a_column(postgresql):
    things(ROWS).push(postgresql.uri)
    postgresql.run("CREATE VIEW mine AS SELECT x FROM thing")
    postgresql.run("CREATE INDEX ON thing (x); ALTER TABLE thing ADD CHECK (x <> '')")
    refused(things(ROWS, ["k"]), postgresql, "'x' of 'thing', which 'view mine' depends on")
    postgresql.run("DROP VIEW mine")
    pushed(things(ROWS, ["k"]), postgresql)


def test_a_push_needs_no_privilege_but_to_create_its_tables(postgresql):
    name = postgresql.uri.rpartition("/")[2]
    postgresql.run(f"CREATE ROLE {name} LOGIN; REVOKE TEMP ON DATABASE {name} FROM PUBLIC")
    postgresql.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    plain = Postgres(postgresql.uri.replace("postgres@", f"{name}@"))
    refused(things(ROWS), plain, "may not create tables")
    postgresql.run(f"GRANT CREATE ON SCHEMA public TO {name}")
    pushed(things(ROWS), plain)
    postgresql.run(f"REVOKE CREATE ON SCHEMA public FROM {name}")
    assert pushed(things([{"k": "a", "x": "3"}, {"k": "c"}]), plain) == {"thing": (1, 1, 1)}


@pytest.mark.parametrize("id", ["é" * 2048 + "a", "a\x01b", " a", "a\n", ""])
def test_an_id_that_would_crash_falkordb_is_refused(falkordb, id):
    refused(BareIds([id, "other"]), falkordb, "FalkorDB cannot hold an .*id")
    pushed(BareIds(["é" * 2048, "a \x02b", "\xa0a"]), falkordb)


@pytest.mark.parametrize("value", ["DATE '20240-01-01'", "TIMESTAMP '20240-01-01 10:00:00'"])
def test_a_far_year_is_refused_over_bolt_and_kept_by_postgresql(bolt, postgresql, value):
    graph = things(duckdb.sql(f"SELECT 'a' AS k, {value} AS x").to_arrow_table(), ["x"])
    refused(graph, bolt, "a year outside 1 to 9999, which is in 'x'")
    graph.push(postgresql.uri)
    (found,) = postgresql.run("SELECT x::text FROM thing")
    assert found["x"] in ("20240-01-01", "20240-01-01 10:00:00")


def test_ladybug_refuses_a_dot_in_a_type(ladybug):
    refused(things([{"k": "a"}], type="a.b"), ladybug, "cannot hold the name 'a.b'")
    pushed(things([{"k": "a", "x.y": "1"}], fresh=True), ladybug)


def test_ladybug_refuses_a_load_that_its_memory_would_not_hold(ladybug):
    things([{"k": str(n)} for n in range(20_001)])
    refused(Graph("store", memory="300MB"), ladybug, "allow --memory 500MB")


@pytest.mark.skipif(sys.platform != "linux", reason="it sets ulimit -v")
def test_ladybug_works_with_few_addresses_and_an_odd_temporary_folder(ladybug):
    graph = shop()
    Path("temp [1]*").mkdir()
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", sys.executable, "-m", "onefold"]
    settings = os.environ | {"TMPDIR": str(Path("temp [1]*").absolute())}
    subprocess.run([*limited, "push", "--store", "store", ladybug.uri], env=settings, check=True)
    assert ladybug.graph() == exported(graph)


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("postgresql", {"é" * 32: 1}, "cut to 63 bytes"),
        ("postgresql", {"xmin": 1}, "reserved"),
        ("postgresql", {"x": ["a\0b"]}, "NUL, which is in 'x' of 'thing' at 'a'"),
        ("postgresql", {"x": {"y": "a\0b"}}, "NUL, which is in 'x' of 'thing' at 'a'"),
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
