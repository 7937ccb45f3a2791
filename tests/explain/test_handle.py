"""A `Graph` that stays open."""

import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onefold import Graph
from onefold.engine.portions import grouped_table
from onefold.explain import handle, stored
from tests.support.builders import ingest, items

INDEX = Path(".onefold/index")


@pytest.fixture
def graph():
    ingest(items("name"), items="id,name\n" + "".join(f"{n},name {n}\n" for n in range(40)))
    graph = Graph()
    assert graph.get("item", "1")
    assert not INDEX.exists()  # one question is not worth it
    assert graph.get("item", id=1)
    assert INDEX.exists()
    return graph


def test_it_sees_each_commit_and_keeps_its_store_in_another_folder(graph, monkeypatch):
    ingest(items("name"), items="id,name\n1,renamed\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    for each in (graph, graph, pickle.loads(pickle.dumps(graph))):
        assert each.get("item", "1").properties["name"] == "renamed"


def test_it_serves_many_threads(graph):
    def ask(n):
        if n % 10 == 0:
            return graph.explain("item", str(n))[0].properties["name"]
        if n % 10 == 1:
            return graph.lookup("item", [{"id": n}])["name"][0].as_py()
        return graph.get("item", id=n).properties["name"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(40))) == [f"name {n}" for n in range(40)]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_an_idle_one_blocks_no_erasure_and_lets_go_of_its_files(graph, monkeypatch):
    def mapped():
        return str(INDEX.absolute()) in Path("/proc/self/maps").read_text()

    monkeypatch.setattr(handle, "_WATCH_SECONDS", 0.02)
    assert mapped()

    Graph().drop("items")

    deadline = time.monotonic() + 20
    while mapped() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not mapped()
    assert [graph.get("item", "1"), graph.get("item", id=1)] == [None, None]


def test_it_clears_the_folders_that_a_large_question_leaves(graph):
    with graph._handle.stored() as (stored_graph, _):
        engine = stored_graph.engine
        grouped_table(engine, "many", "SELECT 1 AS n", ["n"], engine.room // 50, "FROM portion")
        assert any(path.is_dir() for path in engine.scratch.iterdir())
    assert not list(engine.scratch.iterdir())


def test_a_damaged_or_deleted_index_is_rebuilt(graph):
    for path in INDEX.rglob("*"):
        if path.is_file() and path.name != "checksums":
            os.truncate(path, 100)
    assert graph.get("item", id=2).id == "2"

    shutil.rmtree(INDEX)
    assert graph.get("item", id=3).id == "3"
    graph.close()
    assert [graph.get("item", id=n).id for n in (4, 5)] == ["4", "5"]
    assert INDEX.exists()


def test_a_store_whose_index_cannot_be_written_answers(graph, monkeypatch):
    shutil.rmtree(INDEX)
    INDEX.write_text("")  # unlike permissions, this stops any user
    monkeypatch.setattr(stored, "MOST_SCANNED", 0)
    graph.close()

    assert graph.get("item", id=2).id == "2"
    assert graph.explain("item", "2")[0].record_count == 1
