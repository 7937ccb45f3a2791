"""Tables of SQLite and of a real PostgreSQL server."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from onefold.engine import Engine
from onefold.manifest import Connector
from onefold.sources import TableSource, load_text
from tests.sources.bindings import bound, by_id
from tests.support.command import onefold
from tests.support.forks import forked
from tests.support.servers import free_port
from tests.support.tables import SHOP, run

SECRET = "hunter2x"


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
        "'10.0.0.1'::inet": "10.0.0.1",
        "'10.0.0.1/8'::inet": "10.0.0.1/8",
        "'10.0.0.0/8'::cidr": "10.0.0.0/8",
        "'0044-03-15 BC'::date": "0044-03-15 BC",
        "'0044-03-15 12:00 BC'::timestamp": "0044-03-15T12:00:00 BC",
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
    seen = onefold("ingest", bound(["id"], table="customer"), "--connection", uri).output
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


def ids_in(source):
    with Engine() as engine:
        table, _ = load_text(source.open(engine), ["id"])
        return [id for (id,) in engine.rows(f"SELECT c0 FROM {table}")]


@pytest.mark.parametrize(
    ("kind", "low", "high", "higher"),
    [
        ("int", 9, 10, 11),
        ("text", "'a''a'", "'b''b'", "'c'"),
        ("date", *(f"'2026-01-0{d}'" for d in "123")),
    ],
)
def test_a_cursor_reads_on_from_the_greatest_value_and_keeps_nulls(
    database, kind, low, high, higher
):
    run(database, f"CREATE TABLE t (id int PRIMARY KEY, at {kind})")
    source = TableSource("t", Connector(table_name="t", cursor="at"), database)
    assert (source.state().rows, source.state().cursor) == (0, None)
    run(database, f"INSERT INTO t VALUES (1, NULL), (2, {high}), (3, {low})")

    assert ids_in(source) == ["3", "2", "1"]
    run(database, f"INSERT INTO t VALUES (4, {higher})")
    seen = source.state()
    later = source.since(seen.cursor)

    assert (seen.rows, ids_in(later), later.state().rows) == (3, ["2", "4", "1"], 4)
    assert ids_in(later.since(later.state().cursor)) == ["4", "1"]


def test_a_cursor_must_be_a_column_of_a_table(database):
    run(database, SHOP)
    misspelt = bound(["id"], table="sale", cursor="idd")
    assert "did you mean 'id'" in onefold("ingest", misspelt, exit_code=1).stderr
    misplaced = bound(["id"], regex="a", cursor="id")
    assert "'cursor' is for a table" in onefold("ingest", misplaced, exit_code=1).stderr


@pytest.mark.parametrize("table", ["t", "v"])
def test_rows_that_a_policy_hides_are_not_left_out_in_silence(postgres, table):
    user = "reader_" + postgres[-8:]
    run(
        postgres,
        f"""CREATE ROLE {user} LOGIN; CREATE TABLE t AS SELECT generate_series(1, 3) AS id;
        CREATE VIEW v AS SELECT * FROM t; ALTER VIEW v OWNER TO {user}; GRANT SELECT ON t TO {user};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON t USING (id < 3)""",
    )
    options = ("--connection", postgres.replace("postgres@", f"{user}@"))

    refusal = onefold("ingest", bound(["id"], table=table), *options, exit_code=1).stderr

    assert "'row_security'" in refusal
    assert sorted(by_id(bound(["id"], table=table, row_security=True), *options)) == ["1", "2"]


def test_a_database_in_wal_mode_is_read_without_leaving_files_of_another_user():
    with tempfile.TemporaryDirectory() as place:
        Path(place).chmod(0o777)
        with closing(sqlite3.connect(f"{place}/a.db")) as owner:
            owner.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 7 AS id")
        source = TableSource("t", Connector(table_name="t"), f"sqlite:///{place}/a.db")
        run("sqlite", SHOP)  # so that the child has nothing left to import
        TableSource("sale", Connector(table_name="sale"), "sqlite:///data.db").state()

        def as_another_user():
            if os.getuid() == 0:
                os.setuid(65534)
            else:
                os.geteuid = lambda: 65534
            return source.state().rows

        assert forked(as_another_user) == 1
        assert [path.name for path in Path(place).iterdir()] == ["a.db"]


def test_an_immutable_database_is_read_though_it_is_locked():
    run("sqlite", SHOP)
    Path("data.db").chmod(0o640)
    source = TableSource("sale", Connector(table_name="sale"), "sqlite:///data.db?immutable=1")
    with closing(sqlite3.connect("data.db")) as writer:
        writer.execute("BEGIN EXCLUSIVE")

        assert (len(ids_in(source)), source.mode()) == (4, 0o640)
