import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from onefold.manifest import Connector
from onefold.sources.database import TableSource
from tests.discovery.samples import bound, by_id, key_of, loaded, people, pick, save
from tests.support.command import onefold
from tests.support.servers import free_port

SECRET = "hunter2x"


def run(uri, script):
    if uri.startswith("sqlite"):
        with closing(sqlite3.connect("data.db")) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(uri, autocommit=True) as connection:
            connection.execute(script)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    uri = "sqlite:///data.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    monkeypatch.setenv("ONEFOLD_CONNECTION", uri)
    return uri


def discover(*tables):
    names = (f"table:{table}" for table in tables)
    return json.loads(onefold("discover", *names, "--json", "--write", "m.yaml").stdout)


SHOP = """
    CREATE TABLE customer (id int PRIMARY KEY, name text, referrer_id int REFERENCES customer);
    CREATE TABLE profile (owner int PRIMARY KEY REFERENCES customer (ID), colour text);
    CREATE TABLE sale (id int PRIMARY KEY, name text, customer_id int REFERENCES Customer);
    INSERT INTO customer VALUES (1, 'Ann', NULL), (2, 'Bo', 1), (3, 'Cy', 1);
    INSERT INTO profile VALUES (1, 'red'), (3, 'blue');
    INSERT INTO sale VALUES (1, 'tea', 2), (2, 'jam', 2), (3, 'egg', 3), (4, 'gift', NULL);
"""


def named_edges():
    vertices, edges = loaded()
    names = {(v["type"], v["id"]): v["properties"]["name"] for v in vertices}
    return sorted(
        (names[e["source_type"], e["source"]], e["relation"], names[e["target_type"], e["target"]])
        for e in edges
    )


def test_a_primary_key_that_is_a_foreign_key_is_the_shared_key(database):
    run(database, SHOP)
    found = discover("customer", "profile")
    assert (found["strategy"], found["confidence"]) == ("natural", 1)
    assert key_of(found) == {("id", "owner")}
    assert [alignment["declared"] for alignment in found["alignments"]] == [True]
    colours = {v["properties"]["name"]: v["properties"].get("colour") for v in loaded()[0]}
    assert colours == {"Ann": "red", "Bo": None, "Cy": "blue"}


def test_declared_keys_need_no_rows(database):
    run(database, SHOP + "DELETE FROM profile; DELETE FROM sale;")
    found = discover("customer", "profile", "sale")
    assert [alignment["values"] for alignment in found["alignments"]] == [0, 0]
    assert len(loaded()[0]) == 3


def test_a_foreign_key_between_different_things_is_an_edge(database):
    run(database, SHOP)
    assert discover("sale", "customer", "profile")["key"] == []
    assert named_edges() == [
        ("Bo", "referrer", "Ann"),
        ("Cy", "referrer", "Ann"),
        ("egg", "customer", "Cy"),
        ("jam", "customer", "Bo"),
        ("tea", "customer", "Bo"),
    ]
    assert len(loaded()[0]) == 7


def test_foreign_keys_to_a_composite_key_and_to_a_unique_column(database):
    run(
        database,
        """CREATE TABLE bay (a int, b int, name text UNIQUE, PRIMARY KEY (b, a));
        CREATE TABLE box (name text PRIMARY KEY, x int, y int, spare text REFERENCES bay (name),
                          FOREIGN KEY (y, x) REFERENCES bay);
        INSERT INTO bay VALUES (1, 2, 'left'), (2, 1, 'right');
        INSERT INTO box VALUES ('crate', 1, 2, 'right');""",
    )
    discover("bay", "box")
    assert named_edges() == [("crate", "bay", "left"), ("crate", "spare", "right")]


def test_two_primary_keys_are_not_one_key_for_being_declared(database):
    rows, others = (
        ", ".join(f"({i}, '{person['email']}')" for i, person in enumerate(people(30)[::order]))
        for order in (1, -1)
    )
    run(
        database,
        f"""CREATE TABLE a (id int PRIMARY KEY, mail text); INSERT INTO a VALUES {rows};
        CREATE TABLE b (id int PRIMARY KEY, login text); INSERT INTO b VALUES {others};""",
    )
    assert key_of(discover("a", "b")) == {("mail", "login")}
    save("c.csv", pick(people(30)[:20] + people(10, 2), "email"))
    onefold("discover", "table:a", "c.csv", "--write", "m.yaml", "--force")
    assert len(loaded()[0]) == 40


def test_odd_names_stay_names_and_the_last_row_by_primary_key_wins(database):
    run(
        database,
        """CREATE TABLE "it's; a ""t"" %s" (n int PRIMARY KEY, id text, "a""b" text);
        INSERT INTO "it's; a ""t"" %s" VALUES (2, '007', 'new'), (1, '007', 'old');""",
    )
    found = by_id(bound(["id", 'a"b'], table='it\'s; a "t" %s'))
    assert found == {"007": {"id": "007", 'a"b': "new"}}


def test_a_missing_table_names_the_nearest(database):
    run(database, SHOP)
    refusal = onefold("ingest", bound(["id"], table="customers"), exit_code=1).stderr
    assert "no such table; did you mean 'customer'?" in refusal


def test_a_failure_late_in_a_table_stores_nothing(database):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)"
    overflow = "abs(-9223372036854775807 - i / 30000)"
    run(database, f"CREATE VIEW t AS {numbers} SELECT i AS id, {overflow} AS x FROM n")
    refusal = onefold("ingest", bound(["id", "x"], table="t"), exit_code=1).stderr
    assert refusal.strip() in (
        "Error: t: cannot read the table: integer overflow",
        "Error: t: cannot read the table: bigint out of range",
    )
    onefold("export", exit_code=1)


def test_sqlite_cells_keep_their_own_types():
    run(
        "sqlite",
        """CREATE TABLE t (id, big int, mixed, raw blob); INSERT INTO t VALUES
        (1, 9007199254740993, '007', x'00ff'), (2, NULL, 0.1234567890123, NULL)""",
    )
    manifest = bound(["id", "big", "mixed", "raw"], table="t")
    assert by_id(manifest, "--connection", "sqlite:///data.db") == {
        "1": {"id": 1, "big": 9007199254740993, "mixed": "007", "raw": "00ff"},
        "2": {"id": 2, "mixed": "0.1234567890123"},
    }


def test_a_sqlite_cell_of_another_type_is_kept_however_late_it_comes():
    run(
        "sqlite",
        """CREATE TABLE t (id int, name text, size real, late);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
        INSERT INTO t SELECT i, 'n' || i, i / 4.0, CASE WHEN i > 5000 THEN i END FROM n""",
    )
    manifest = bound(["id", "name", "size", "late"], table="t")
    options = ("--connection", "sqlite:///data.db?timeout=9")
    found = by_id(manifest, *options)
    assert found["5001"] == {"id": 5001, "name": "n5001", "size": 1250.25, "late": 5001}
    run("sqlite", "UPDATE t SET name = x'41' WHERE id = 6000")
    found["6000"]["name"] = "41"
    assert by_id(manifest, *options) == found


def test_without_a_primary_key_the_last_row_wins_whatever_the_indexes(database):
    run(
        database,
        f"""CREATE TABLE t (id int, name text, rest text); CREATE INDEX covering ON t (id, name);
        INSERT INTO t VALUES (1, 'old', '{"x" * 500}'), (1, 'new', '');""",
    )
    assert by_id(bound(["id", "name"], table="t"))["1"]["name"] == "new"


def test_a_foreign_key_to_a_partitioned_table_is_one_key(postgres):
    run(
        postgres,
        """CREATE TABLE bay (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF bay FOR VALUES FROM (0) TO (9);
        CREATE TABLE box (bay_id int REFERENCES bay)""",
    )
    bay, box = (
        TableSource(name, Connector(table_name=name), postgres).declared_keys()
        for name in ("bay", "box")
    )
    assert [key.table for key in box.foreign] == [bay.table]


def test_a_missing_sqlite_file_is_not_created():
    manifest = bound(["id"], table="t")
    refusal = onefold("ingest", manifest, "--connection", "sqlite:///no.db", exit_code=1).stderr
    assert "names no file" in refusal
    assert not Path("no.db").exists()


def test_postgres_types_arrive_unchanged(postgres):
    cells = {
        "9007199254740993::int8": 9007199254740993,
        "1.1::float4": 1.1,
        "0.1::float8 + 0.2": 0.1 + 0.2,
        "7::amount": 7,
        "8::small_amount": 8,
        "true": True,
        "'294276-01-01'::timestamp": "294276-01-01T00:00:00",
        "daterange('2020-01-02', '2020-02-03')": "[2020-01-02,2020-02-03)",
        "ARRAY['2020-01-02 03:00+02'::timestamptz]": ["2020-01-02T01:00:00+00:00"],
        "'007 '::char(6)": "007",
        "'é'::text": "é",
        r"'\x00ff'::bytea": "00ff",
        "'2020-01-02'::date": "2020-01-02",
        "'infinity'::date": "infinity",
        "'-infinity'::timestamp": "-infinity",
        "'2020-01-02 03:04:05.678901'::timestamp": "2020-01-02T03:04:05.678901",
        "'2020-01-02 03:04:05+02'::timestamptz": "2020-01-02T01:04:05Z",
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "ARRAY[1, 2]": [1, 2],
        """'{"a": "b"}'::jsonb""": {"a": "b"},
    }
    columns = ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(cells))
    name = postgres.rpartition("/")[2]
    run(
        postgres,
        f"ALTER DATABASE {name} SET DateStyle = German; ALTER DATABASE {name} SET TimeZone = Japan;"
        "CREATE DOMAIN amount AS int; CREATE DOMAIN small_amount AS amount;"
        "CREATE SCHEMA s; CREATE TABLE s.t AS"
        f" SELECT 123456789012345678901234567890.50 AS id, {columns}",
    )
    names = [f"c{i}" for i in range(len(cells))]
    found = by_id(bound(["id", *names], table="t", schema="s"), "--connection", postgres)
    assert [found["123456789012345678901234567890.5"][name] for name in names] == [*cells.values()]


def test_the_connection_is_neither_stored_nor_printed(postgres):
    run(postgres, SHOP)
    uri = postgres.replace("postgres@", f"postgres:{SECRET}@")
    tables = ("table:customer", "table:sale")
    seen = onefold("discover", *tables, "--connection", uri, "--write", "m.yaml").output
    seen += onefold("ingest", "m.yaml", "--connection", uri).output
    kept = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"customer" in kept
    for part in (SECRET, "127.0.0.1", postgres.rpartition("/")[2]):
        assert part not in seen
        assert part.encode() not in kept


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        (f"postgresql://postgres:{SECRET}@{{host}}/absent", 'database "absent" does not exist'),
        (f"postgresql://nobody:{SECRET}@{{host}}/postgres", 'role "nobody" does not exist'),
        (f"postgresql://postgres:{SECRET}@127.0.0.1:{{unused}}/x", "refused"),
        (f'postgresql://postgres:a"{SECRET}%zz@{{host}}/x', "percent-encode"),
        (f"mysql://root:{SECRET}@{{host}}/x", "must start with"),
    ],
)
def test_a_failed_connection_names_its_cause_and_no_secret(postgres_server, uri, cause):
    uri = uri.format(host=postgres_server.partition("@")[2], unused=free_port())
    refusal = onefold("ingest", bound(["id"], table="t"), "--connection", uri, exit_code=1).output
    assert cause in refusal
    assert SECRET not in refusal
    assert SECRET not in onefold("discover", uri, "b.csv", exit_code=2).output


def test_a_named_connection_carries_over_to_the_written_manifest(monkeypatch):
    run("sqlite", SHOP)
    monkeypatch.setenv("ONEFOLD_CONNECTION", "sqlite:///data.db")
    discover("customer", "profile")
    text = Path("m.yaml").read_text().replace("resource_name: c", "name: c, resource_name: c")
    Path("m.yaml").write_text(text + "  connector_connection: [{connector: c, conn_proxy: shop}]\n")
    onefold("discover", "m.yaml", "--write", "new.yaml")
    assert "conn_proxy: shop" in Path("new.yaml").read_text()
