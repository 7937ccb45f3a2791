import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from onefold.entities import FragmentError, Store, get_dataset
from onefold.entities.store.names import slug
from onefold.errors import StoreError
from tests.entities.samples import as_lines, comparable, fragment, parsed, random_fragments
from tests.support.command import onefold, write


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


# Kills itself at the nth call or return inside the database's transaction.
KILLED = """
import os, signal, sys
from onefold.entities import get_dataset
dataset, left = get_dataset("d", database_uri=sys.argv[1]), int(sys.argv[2])
def count(frame, event, argument):
    global left
    name = argument.__name__ if event == "c_return" else frame.f_code.co_name
    if event.endswith("return") and name in ("execute", "commit", "_stage"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.setprofile(count)
dataset.write("new.json", replace=True)
"""


def test_a_killed_write_leaves_the_old_dataset_or_the_new_one(db):
    old, new = ([fragment(f"{age}{i}") for i in range(1500)] for age in ("old", "new"))
    write("new.json", as_lines(new))
    dataset, outcomes = get_dataset("d", database_uri=db), []
    for point in range(100):
        dataset.write(old, replace=True)
        done = subprocess.run([sys.executable, "-c", KILLED, db, str(point)])
        stored = {one["id"] for one in dataset.fragments()}
        outcomes.append([{one["id"] for one in side} for side in (old, new)].index(stored))
        if done.returncode != -9:
            break
    assert done.returncode == 0 and outcomes == sorted(outcomes)
    assert outcomes[0] == 0 and outcomes[-2] == 1
    assert len(outcomes) > (20 if "sqlite" in db else 8)  # PostgreSQL takes fewer statements


def test_several_writers_work_at_once(db):
    def write_origin(number):
        fragments = [fragment(f"e{i}") for i in range(1000)]
        get_dataset("d", f"o{number % 3}", db).write(fragments)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write_origin, range(6)))
    assert get_dataset("d", database_uri=db).origins() == {"o0": 1000, "o1": 1000, "o2": 1000}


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
