"""Other systems can join on the records and on the retired ids."""

import csv
import io
import json
from pathlib import Path

import pyarrow.parquet
import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold, write
from tests.targets.graphs import manifest, things

HEAD = "number,email,phone\n"


def people(*rows):
    funnel = [
        {"id": name, "fields": [name], "link": name == "phone"} for name in ("email", "phone")
    ]
    person = {"name": "person", "identity_funnel": {"branches": funnel}}
    described = manifest([person], {"crm": [{"vertex": "person"}]})
    described["ingestion_model"]["resources"][0]["primary_key"] = ["number"]
    graph = Graph()
    graph.ingest(described, {"crm": write("crm.csv", HEAD + "\n".join(rows))})
    return graph


def test_the_records_are_the_same_in_each_format():
    graph = people("=C1,ann@example.org,1", "C2,,1", "C3,,")
    (ann,) = graph.vertices("person")["_id"].to_pylist()
    common = {"type": "person", "resource": "crm", "origin": "crm:crm.csv"}
    expected = [
        common | {"id": id, "row": row, "key": key}
        for id, row, key in [(ann, 1, "=C1"), (ann, 2, "C2"), (None, 3, "C3")]
    ]
    assert graph.records().to_pylist() == expected
    assert list(map(json.loads, onefold("export", "--records").stdout.splitlines())) == expected
    onefold("export", "--records", "-o", "records.parquet", "--type", "person")
    assert pyarrow.parquet.read_table("records.parquet").to_pylist() == expected
    text = onefold("export", "--records", "--format", "csv").stdout
    found = [(row["key"], row["id"]) for row in csv.DictReader(io.StringIO(text))]
    assert found == [("'=C1", ann), ("C2", ann), ("C3", "")]
    with graph.connect() as connection:
        joined = connection.sql("SELECT key, email FROM records JOIN person ON id = _id ORDER BY 1")
        assert joined.fetchall() == [("=C1", "ann@example.org"), ("C2", "ann@example.org")]
    onefold("export", "--records", "--format", "graphml", exit_code=1)
    assert "would replace" in onefold("export", "--records", "-o", "crm.csv", exit_code=1).stderr


def test_a_type_named_records_keeps_its_view():
    with things([{"k": "a"}], type="Records").connect() as connection:
        query = "SELECT k, row FROM records JOIN _records ON id = _id"
        assert connection.sql(query).fetchall() == [("a", 1)]


def test_postgresql_keeps_both_tables_current(postgresql):
    def ids():
        return {row["key"]: row["id"] for row in postgresql.run("SELECT * FROM _records")}

    people("C1,,1", "C2,bo@example.org,").push(postgresql.uri, records=True)
    old = ids()["C1"]
    graph = people("C1,ann@example.org,1", "C2,bo@example.org,")
    onefold("push", postgresql.uri)
    assert ids() == {row["key"]: row["id"] for row in graph.records().to_pylist()}
    moved = {"type": "person", "old_id": old, "new_id": ids()["C1"]}
    assert postgresql.run("SELECT type, old_id, new_id FROM _retired_ids") == [moved]
    assert json.loads(onefold("export", "--id-map", "--since", 1).stdout) == moved
    assert graph.id_map(since=2).num_rows == 0
    onefold("push", postgresql.uri, "--no-records")
    assert postgresql.tables() == {"person", "_onefold"}


def test_the_next_push_removes_what_was_erased(postgresql):
    graph = people("C1,ann@example.org,1")
    graph.push(postgresql.uri, records=True)
    graph.drop("crm.csv")
    onefold("push", postgresql.uri)
    assert postgresql.run("SELECT key FROM _records UNION SELECT email FROM person") == []
    assert not Path(".onefold/pushed").exists()


def test_the_next_push_removes_what_was_forgotten(postgresql):
    people("C1,ann@example.org,1", "C2,bo@example.org,").push(postgresql.uri, records=True)
    onefold("forget", "email=ann@example.org")
    onefold("push", postgresql.uri)
    assert postgresql.run("SELECT key FROM _records") == [{"key": "C2"}]
    assert postgresql.run("SELECT email FROM person") == [{"email": "bo@example.org"}]


def test_only_postgresql_takes_records(ladybug):
    with pytest.raises(OnefoldError, match="needs PostgreSQL"):
        people("C1,,1").push(ladybug.uri, records=True)
