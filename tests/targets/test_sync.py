"""Every database, read back through its own driver, equals the export."""

import datetime as dt
import decimal
import io
import json
import random
import string
import uuid
from pathlib import Path

import orjson
import pytest

from onefold import Graph
from tests.support.command import write
from tests.targets.graphs import (
    AWKWARD,
    CRM,
    SALES,
    awkward,
    counts,
    exported,
    manifest,
    pushed,
    shop,
    things,
    typed,
)


def test_a_push_sends_only_what_changed(database):
    buys = "person__buys__product"
    assert pushed(shop(), database) == {"person": (23, 0, 0), "product": (2, 0, 0), buys: (3, 0, 0)}
    assert pushed(shop(), database) == {}
    sales = [SALES[0], SALES[1] | {"qty": 9}, SALES[2]]
    assert pushed(shop(sales=sales), database) == {buys: (0, 1, 0)}
    linked = shop(sales=sales, link=True, rekey=True)
    assert pushed(linked, database) == {"person": (0, 1, 1), buys: (1, 0, 1)}
    rekeyed = shop(sales=sales, branches=("phone", "email"), rekey=True)
    assert pushed(rekeyed, database)["person"] == (2, 1, 1)
    rekeyed.drop("sales")
    assert pushed(rekeyed, database) == {"person": (0, 1, 1), "product": (0, 0, 2), buys: (0, 0, 3)}


def test_properties_and_types_come_change_and_go(database):
    rows = [{"k": "a", "n": "1", "old": "x"}, {"k": "b", "new": "y"}, {"k": "c"}]
    pushed(things(rows, ["n", "old"]), database)
    assert pushed(things(rows, ["n", "old", "new"]), database) == {"thing": (0, 1, 0)}
    assert pushed(things(rows, [{"name": "n", "type": "INT"}, "new"]), database) == {
        "thing": (0, 1, 0)
    }
    renamed = things(rows, type="item", fresh=True)
    assert pushed(renamed, database) == {"item": (3, 0, 0), "thing": (0, 0, 3)}
    if hasattr(database, "tables"):
        assert set(database.tables()) == {"item", "_onefold"}


def test_a_change_of_two_characters_is_always_sent(postgresql):
    """Eight bytes apart, they cancel out in the engine's hash() for one row in 256."""

    def rows(seed):
        chance = random.Random(seed)
        pairs = ["1234567".join(chance.sample(letters[seed], 2)) for _ in range(8000)]
        return [{"k": n, "x": "-" * (n % 8) + pair + "-" * 8} for n, pair in enumerate(pairs)]

    letters = [string.ascii_lowercase, string.ascii_uppercase]
    things(rows(0)).push(postgresql.uri)
    assert counts(things(rows(1)).push(postgresql.uri)) == {"thing": (0, 8000, 0)}


def test_text_that_moves_between_properties_is_sent(postgresql):
    for row in [{"x": "ab", "y": "c"}, {"x": "a", "y": "bc"}, {"x": "abc"}, {"y": "abc"}]:
        pushed(things([{"k": "k", **row}], ["x", "y"]), postgresql)


def test_a_dry_run_counts_and_changes_nothing(database):
    graph = shop()
    planned = counts(graph.push(database.uri, dry_run=True))
    assert not Path("my graph.lbdb").exists()
    assert database.graph() == []
    assert pushed(graph, database) == planned
    before = database.graph()
    graph.drop("sales")
    planned = counts(graph.push(database.uri, dry_run=True))
    assert database.graph() == before
    assert pushed(graph, database) == planned != {}


def test_an_edge_keeps_its_place_when_a_property_named_source_changes(postgresql):
    def cited(source):
        edge = {"source": "a", "target": "b", "properties": ["source"]}
        edge["identities"] = [["source", "target"]]
        types = [{"name": name, "identity": [name]} for name in "ab"]
        steps = {"rows": [{"vertex": "a"}, {"vertex": "b"}]}
        graph = Graph("store")
        graph.ingest(manifest(types, steps, [edge]), {"rows": [{"a": 1, "b": 2, "source": source}]})
        return graph

    pushed(cited("a letter"), postgresql)
    assert pushed(cited("a book"), postgresql) == {"a__b": (0, 1, 0)}


def test_ladybug_gets_each_column_that_changed(ladybug):
    row = {"k": "a", "x": ["a,b"], "y": "same", "z": 1.5}
    for change in ({}, {"x": ["a", "b"]}, {"x": None}, {"x": ["a", "b"], "z": 2.5}):
        pushed(things([row | change, row | {"k": "b"}]), ladybug)
    pushed(things([row | {"y": None}, row | {"k": "b"}]), ladybug)


def test_lost_rows_are_noticed_and_repaired(database):
    graph = shop()
    pushed(graph, database)
    if database.name == "postgres":
        database.run("DELETE FROM person WHERE name = 'Ada'")
    else:
        database.run("MATCH (n:person) WHERE n.name = 'Ada' DETACH DELETE n")
    # The others can count their rows without a scan.
    assert pushed(graph, database, verify=database.name == "postgres")["person"] == (1, 0, 0)
    if database.name == "postgres":
        database.run("TRUNCATE person, product, person__buys__product, _onefold")
    else:
        database.run("MATCH (n) DETACH DELETE n")
    assert pushed(graph, database)["person"] == (23, 0, 0)


@pytest.mark.parametrize("name", ["postgresql", "ladybug"])
def test_a_dropped_column_or_table_is_repaired(name, request):
    database, graph = request.getfixturevalue(name), shop()
    pushed(graph, database)
    database.run("ALTER TABLE person DROP city")
    database.run("DROP TABLE person__buys__product")
    assert pushed(graph, database) == {"person": (0, 23, 0), "person__buys__product": (3, 0, 0)}


@pytest.mark.parametrize("name", ["falkordb", "bolt"])
def test_a_doubled_edge_is_repaired(name, request):
    database, graph = request.getfixturevalue(name), shop()
    pushed(graph, database)
    database.run("MATCH (a)-[e:buys {qty: 3}]->(b) CREATE (a)-[f:buys]->(b) SET f = properties(e)")
    assert len(database.graph()) == len(exported(graph)) + 1
    pushed(graph, database, verify=True)


def test_another_store_sends_only_the_difference(database):
    first = shop()
    pushed(first, database)
    assert pushed(shop("other", crm=CRM[:-1]), database) == {"person": (0, 0, 1)}
    assert pushed(first, database) == {"person": (1, 0, 0)}
    assert pushed(shop("third"), database) == {}


def test_names_and_values_stay_text(database):
    graph = awkward(" '\"<&>%s$1\n é" + "`" * (database.name != "falkordb"))
    assert len(exported(graph)) == 16
    pushed(graph, database)
    graph.drop("rows")
    pushed(graph, database)


def test_values_keep_their_types(database):
    time = dt.datetime(2020, 2, 29, 10, 20, 30, 123456)
    native = {
        "k": "007",
        "int": -(2**63),
        "uint": 2**63 - 1,
        "real": 0.1,
        "flag": False,
        "ints": [1, 2],
        "uuid": uuid.UUID("0e37df36-f698-11e6-8dd4-cb9ced3df976"),
        "time": time,
        "day": time.date(),
        "instant": dt.datetime(2020, 2, 29, 10, tzinfo=dt.UTC),
        "money": decimal.Decimal("12345678901234567890.25"),
        "nested": {"a": [1, 2]},
    }
    nested = {"nested": '{"a":[1,2]}'}
    texts = nested | {name: str(native[name]) for name in ("uuid", "money")}
    times = {"time": time.isoformat(), "day": "2020-02-29", "instant": "2020-02-29T10:00:00Z"}
    as_text = {"postgres": {}, "ladybug": nested, "bolt": texts, "falkordb": texts | times}
    graph = typed()
    graph.push(database.uri)
    full, empty = (line["properties"] for line in database.graph())
    assert full == native | as_text[database.name]
    assert empty == {"k": "empty"}
    assert counts(graph.push(database.uri)) == {}
    assert counts(graph.push(database.uri, verify=True)) == {}
    before = database.graph()
    if database.name == "postgres":
        database.run("UPDATE thing SET ints = NULL, nested = NULL, time = NULL")
    else:
        database.run("MATCH (n:thing) SET n.ints = NULL")
    assert counts(graph.push(database.uri, verify=True)) == {"thing": (0, 1, 0)}
    assert database.graph() == before


def test_verify_puts_back_what_was_edited(database):
    graph = shop()
    pushed(graph, database)
    if database.name == "postgres":
        database.run("UPDATE person SET tier = 'tin' WHERE name IN ('Ada', 'Bao')")
        database.run("UPDATE person__buys__product SET qty = 0 WHERE day = 'Tue'")
    else:
        database.run("MATCH (n:person) WHERE n.name IN ['Ada', 'Bao'] SET n.tier = 'tin'")
        database.run("MATCH ()-[e]->() WHERE e.day = 'Tue' SET e.qty = 0")
    graph = shop(properties=["name", "city", "tier", "new"])
    planned = counts(graph.push(database.uri, verify=True, dry_run=True))
    edited = {"person": (0, 2, 0), "person__buys__product": (0, 1, 0)}
    assert pushed(graph, database, verify=True) == planned == edited
    assert pushed(shop(crm=[], sales=[SALES[0] | {"qty": 8}], fresh=True), database, verify=True)


@pytest.mark.parametrize("name", ["postgresql", "ladybug", "falkordb"])
def test_many_batches_and_a_vertex_with_thousands_of_edges(name, request):
    def sales(numbers, qty):
        common = {"email": "ada@example.org", "day": "Mon"}
        return [common | {"sku": f"S{n}", "qty": qty if n % 3 else None} for n in numbers]

    database = request.getfixturevalue(name)
    shop(sales=sales(range(10_500), 1)).push(database.uri)
    found = pushed(shop(sales=sales(range(3000, 10_800), 2)), database)
    assert found == {"product": (300, 0, 3000), "person__buys__product": (300, 5000, 3000)}


def test_each_of_many_parallel_edges_gets_its_own_change(database):
    def sales(days, factor):
        common = {"email": "ada@example.org", "sku": "S1"}
        return [common | {"day": f"day {n}", "qty": n * factor if n % 2 else 1} for n in days]

    shop(sales=sales(range(600), 1)).push(database.uri)
    found = pushed(shop(sales=sales(range(100, 650), 2)), database)
    assert found == {"person__buys__product": (50, 250, 100)}


def test_postgresql_keeps_awkward_text_in_a_stream_and_in_an_update(postgresql):
    texts = [*AWKWARD, "\\N", "\\", "plain", None]

    def rows(shift):
        cells = (texts[(n + shift) % len(texts)] for n in range(9000))
        return [{"k": f"{n}\t\\x", "x": x, "xs": [x or "-", "y"]} for n, x in enumerate(cells)]

    pushed(things(rows(0)), postgresql)
    assert pushed(things(rows(1)), postgresql) == {"thing": (0, 9000, 0)}


def test_a_nested_nan_is_null_everywhere(postgresql):
    odd = '{"a": NaN, "b": [Infinity, -Infinity, -1e-7], "NaN": "x\\\\\\":NaN", "c": null}'
    graph = things(write("a.jsonl", f'{{"k": "a", "x": {odd}}}'), ["x"])
    out = io.BytesIO()
    graph.export(out)
    strict = {"a": None, "b": ["inf", "-inf", -1e-7], "NaN": 'x\\":NaN', "c": None}
    assert orjson.loads(out.getvalue())["properties"]["x"] == strict
    assert orjson.loads(graph.vertices("thing")["x"][0].as_py()) == strict
    pushed(graph, postgresql)


def test_marks_and_receipts_of_the_first_release_still_count(postgresql):
    graph = things([{"k": "a", "x": 1}])
    line = {"source": "thing", "target": None, "relation": None, "version": "v", "tally": [1, 0, 0]}
    receipt = {"format": 1, "kinds": [line | {"properties": {"k": "VARCHAR", "x": "BIGINT"}}]}
    postgresql.run(f"""
        CREATE TABLE thing (_id text PRIMARY KEY, _onefold bigint, k text, x bigint);
        INSERT INTO thing VALUES ('a', 829281695818486359, 'a', 1);
        CREATE TABLE _onefold (graph text PRIMARY KEY, commit text, record text);
        INSERT INTO _onefold VALUES ('test', 'earlier', '{json.dumps(receipt)}')""")
    assert pushed(graph, postgresql) == {}
