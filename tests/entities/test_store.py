import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from onefold.entities import FragmentError, Store, get_dataset
from onefold.entities.store.names import slug
from onefold.errors import StoreError
from tests.entities.samples import (
    as_lines,
    comparable,
    fragment,
    parsed,
    peak_bytes,
    random_fragments,
)
from tests.support.command import onefold


def store(command, db, *options, fragments=(), **more):
    return onefold("store", command, "--db", db, *options, stdin=as_lines(fragments), **more)


def names(db):
    entities = parsed(store("iterate", db, "-d", "d").stdout)
    return {entity["id"]: sorted(entity["properties"]["name"]) for entity in entities}


def execute(db, statement):
    import psycopg

    connection = sqlite3.connect("test.store") if "sqlite" in db else psycopg.connect(db)
    with closing(connection):
        connection.execute(statement)
        connection.commit()


def test_either_tool_reads_what_the_other_wrote(db, ftm_with_store, small_batches):
    theirs_db = db.replace("postgresql:", "postgresql+psycopg2:")
    text = as_lines(one | {"n": n} for n, one in enumerate(random_fragments(4, 600)))
    ftm_with_store("store", "write", "--db", theirs_db, "-d", "Theirs", "-o", "o", stdin=text)
    onefold("store", "write", "--db", theirs_db, "-d", "My-Data", "-o", "o", stdin=text)
    ours = parsed(store("iterate", db, "-d", "Theirs").stdout)
    theirs = parsed(ftm_with_store("store", "iterate", "--db", theirs_db, "-d", "My-Data"))
    assert len(ours) > 100
    assert list(map(comparable, ours)) == list(map(comparable, theirs))
    assert store("list", db).stdout.split() == ["My-Data", "theirs"]


def test_origins_grow_and_are_replaced_or_deleted_alone(db):
    first, second = fragment("a", name=["A"]), fragment("a", name=["B"])
    store("write", db, "-d", "d", "-o", "x", fragments=[first, first])
    store("write", db, "-d", "d", "-o", "x", fragments=[second, dict(reversed(first.items()))])
    store("write", db, "-d", "d", "-o", "y'", fragments=[fragment("b", name=["C"])])
    assert store("list", db, "--origins").stdout.split()[3:] == ["d", "x", "2", "d", "y'", "1"]
    store("write", db, "-d", "d", "-o", "x", "--replace", fragments=[second])
    assert "empty" in store("write", db, "-d", "d", "-o", "x", "--replace", exit_code=1).stderr
    unset = store("write", db, "-d", "d", "-o", "", "--replace", fragments=[first], exit_code=1)
    assert "origin to replace is empty" in unset.stderr
    assert "no fragment matches" in store("delete", db, "-d", "d", "-o", "").stderr
    store("delete", db, "-d", "d", "-o", "x", "-e", "b")
    assert names(db) == {"a": ["B"], "b": ["C"]}
    store("delete", db, "-d", "d", "-o", "y'")
    assert names(db) == {"a": ["B"]}
    store("delete", db, "-d", "d")
    assert store("list", db).stdout == ""


def test_reading_creates_nothing(db):
    assert "unknown dataset 'd'" in store("iterate", db, "-d", "d", exit_code=1).stderr
    dataset = get_dataset("d", database_uri=db)
    assert (len(dataset), list(dataset.fragments()), dataset.delete()) == (0, [], 0)
    assert len(Store(db)) == 0 and not list(Path().iterdir())


def test_names_that_share_a_table_are_refused(db):
    store("write", db, "-d", "My-Data", fragments=[fragment("a")])
    for command in ("write", "iterate", "delete"):
        assert "'My-Data'" in store(command, db, "-d", "my.data", exit_code=1).stderr


def test_table_names_are_those_of_ftm():
    slugify = pytest.importorskip("normality").slugify
    for name in [*(f"A{chr(code)}b" for code in range(1, 300)), "Дата 1"]:
        assert slug(name) == slugify(name, sep="_")


def test_a_failed_write_raises_and_changes_nothing(db, small_batches):
    store("write", db, "-d", "d", fragments=[fragment("a", name=["A"])])
    many = [fragment(f"e{i}", name=["E"]) for i in range(500)]
    bad_line = store("write", db, "-d", "d", "--replace", fragments=[*many, {}], exit_code=1)
    assert "line 501" in bad_line.stderr
    execute(db, "CREATE UNIQUE INDEX one_each ON ftm_d (origin)")
    store("write", db, "-d", "d", "--replace", fragments=many, exit_code=1)
    writer = get_dataset("d", database_uri=db).bulk()
    writer.put(many[0])
    with pytest.raises(StoreError):
        writer.flush()
    assert names(db) == {"a": ["A"]}
    execute(db, "DROP INDEX one_each")
    writer.flush()
    assert names(db) == {"a": ["A"], "e0": ["E"]}


def test_a_table_may_be_named_stage(db):
    dataset = Store(db, prefix="").get("stage")
    dataset.write([fragment("a")])
    dataset.write([fragment("b")], replace=True)
    assert list(dataset.fragments()) == [fragment("b")]


def test_an_id_in_a_list_matches_only_itself():
    dataset = get_dataset("d")
    dataset.write([fragment("a"), fragment("a\0b"), fragment("é")])
    assert dataset.delete(["a\0b", "é"]) == 2
    assert list(dataset.fragments()) == [fragment("a")]
    with pytest.raises(StoreError, match="not valid Unicode"):
        dataset.delete(["a", "\udcff"])


def test_another_programs_virtual_table_is_passed_over():
    store("write", "sqlite:///test.store", "-d", "d")
    with closing(sqlite3.connect("test.store")) as connection:
        connection.executescript("""PRAGMA writable_schema = ON; INSERT INTO sqlite_master
            VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING absent(a)')""")
    assert store("list", "sqlite:///test.store").stdout == "d\n"


def test_documents_are_read_a_few_at_a_time(db):
    dataset = get_dataset("d", database_uri=db)
    dataset.write(fragment(f"e{i}", "PlainText", bodyText=["x" * 10**5]) for i in range(300))
    ids = []
    assert peak_bytes(lambda: ids.extend(entity["id"] for entity in dataset.entities())) < 15e6
    assert len(ids) == 300


def test_a_fragment_that_is_no_json_is_named():
    with pytest.raises(FragmentError, match="'a' cannot be written as JSON"):
        get_dataset("d").put(fragment("a") | {"tags": {1}})


def test_the_python_api(db):
    model = pytest.importorskip("followthemoney").model
    dataset = get_dataset("d", database_uri=db)
    with dataset.bulk(size=2) as writer:
        writer.put(fragment("a", name=["overwritten"]))
        writer.put(model.get_proxy(fragment("a", "LegalEntity", name=["B"])), fragment=2)
        writer.put(fragment("a", name=["A"]))
        writer.put(fragment("b", name=["old"]), origin="o")
    dataset.put(fragment("b", name=["C"]), origin="o")
    assert len(dataset) == 2 and dataset.get("c") is None
    assert sorted(dataset.get("a").get("name")) == ["A", "B"]
    assert [p.schema.name for p in dataset.partials("a")] == ["LegalEntity", "Person"]
    assert list(dataset.fragments(["b", "c"])) == [fragment("b", name=["C"]) | {"origin": "o"}]
    for entity in dataset.iterate(entity_id=["a", "b"]):
        dataset.put(fragment(entity.id + "2"))
    assert dataset.delete("a", fragment=2) == 1
    assert [entity.id for entity in dataset] == ["a", "a2", "b", "b2"]
    dataset.drop()
    assert not dataset.exists()


def test_an_unfinished_bulk_stores_nothing_and_says_so(db):
    dataset = get_dataset("d", database_uri=db)
    with pytest.raises(FragmentError), dataset.bulk(size=1) as writer:
        writer.put(fragment("a"))
        writer.put({"id": "b"})
    with pytest.warns(RuntimeWarning, match="flush"):
        dataset.bulk().put(fragment("a"))
    assert len(dataset) == 0


def test_what_cannot_be_merged_is_named_or_skipped(db):
    dataset = get_dataset("d", database_uri=db)
    dataset.write([fragment("a"), fragment("b"), fragment("c"), fragment("c", "Vessel")])
    execute(db, "INSERT INTO ftm_d VALUES ('b', 'o', '1', NULL, '{}')")
    assert "'b' of origin 'o'" in store("iterate", db, "-d", "d", exit_code=1).stderr
    with pytest.warns(UserWarning, match="skipped 1 entity"):
        assert [entity["id"] for entity in dataset.entities(skip_errors=True)] == ["a"]


def test_postgres_refuses_what_it_would_lose(postgres):
    nul = [fragment("a", name=["\\u0000"]), fragment("b", name=["\0"])]
    assert "line 2" in store("write", postgres, "-d", "d", fragments=nul, exit_code=1).stderr
    assert "63" in store("write", postgres, "-d", "d" * 60, exit_code=1).stderr


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "x@hunter2", "hunter2/x"])
def test_a_password_is_never_shown(postgres, password):
    uri = postgres.replace("postgres@", f"postgres:{password}@") + "_absent"
    for given in (uri, uri.replace("postgresql", "mysql")):
        assert "hunter2" not in store("list", given, exit_code=1).output


def test_the_environment_names_the_store(monkeypatch):
    monkeypatch.setenv("FTM_STORE_URI", "sqlite:///test.store")
    monkeypatch.setenv("FTM_STORE_PREFIX", "mine")
    get_dataset("d").put(fragment("a"))
    assert len(Store("sqlite:///test.store", "mine").get("d")) == 1
    assert len(Store("sqlite:///test.store", "ftm")) == 0


def test_a_slow_reader_outlasts_the_servers_limit_on_idle_transactions(postgres):
    get_dataset("d", database_uri=postgres).write(fragment(f"e{i}") for i in range(3000))
    strict = f"{postgres}?options=-cidle_in_transaction_session_timeout%3D300"
    entities = get_dataset("d", database_uri=strict).entities()
    next(entities)
    time.sleep(0.6)
    assert len(list(entities)) == 2999


def test_iterate_does_not_replace_its_database():
    onefold("store", "write", "-d", "d", stdin=as_lines([fragment("a")]))
    onefold("store", "iterate", "-d", "d", "-o", "followthemoney.store", exit_code=1)
    assert parsed(onefold("store", "iterate", "-d", "d").stdout)[0]["id"] == "a"
