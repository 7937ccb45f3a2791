"""Spark makes DuckDB's graph, and each engine carries on from the other's store."""

import shutil
import sys
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError
from onefold.files import pieces
from tests.spark import graphs
from tests.spark.graphs import exported, stored
from tests.support.command import write

pytestmark = pytest.mark.xdist_group("spark")

ODD_STORE = "a [store]*, {50%20} é"


def ingest_on_both(spark, manifest, *args, **options):
    ours = Graph(ODD_STORE, engine=spark).ingest(manifest, *args, **options)
    theirs = Graph("duck").ingest(manifest, *args, **options)
    assert exported(ODD_STORE) == exported("duck")
    assert stored(ODD_STORE) == stored("duck")
    assert ours == theirs
    return ours


def test_nested_records_types_rules_and_lookups(spark):
    ingest_on_both(spark, graphs.orders())


def test_files_and_keys_are_divided_among_tasks_and_duckdb_carries_on(spark, monkeypatch):
    monkeypatch.setattr("onefold.engine.spark.scans.TASK_BYTES", 600)
    monkeypatch.setattr("onefold.engine.spark.engine.SMALL_INPUT", 1)
    ingest_on_both(spark, manifest := graphs.people(link=False))
    assert max(len(pieces(file)) for file in Path(ODD_STORE, "data").iterdir()) > 1

    write("people3.csv", "email,phone,name\nnew@example.org,1,New\n")
    Graph(ODD_STORE).ingest(manifest)
    Graph("duck").ingest(manifest, fresh=True)
    assert exported(ODD_STORE) == exported("duck")


def test_small_steps_cost_no_job(spark, monkeypatch, only_scans_run_on_spark):
    monkeypatch.setattr("onefold.engine.spark.scans.TASK_BYTES", 300)
    spark.sparkContext.setJobGroup("small", "")
    ingest_on_both(spark, graphs.people())
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("small")) == 1  # the scan


def test_a_cell_of_several_lines_is_not_cut(spark, monkeypatch, only_scans_run_on_spark):
    monkeypatch.setattr("onefold.engine.spark.scans.TASK_BYTES", 100)
    lines = "9,looks like a row\n" * 10
    write("notes.csv", f'id,text\n1,"{lines}"\n2,plain\n')
    ingest_on_both(spark, graphs.notes())
    assert len(Graph(ODD_STORE).vertices("note")) == 2


def test_a_drop(spark, only_scans_run_on_spark):
    manifest = graphs.people(link=False)
    Graph("mixed").ingest(manifest)
    Graph("mixed", engine=spark).drop("people:people1.csv")
    Path("people1.csv").unlink()
    Graph("fresh").ingest(manifest)
    assert exported("mixed") == exported("fresh")


def test_links_decisions_and_stable_ids_go_through_joins_and_splits(spark):
    manifest = graphs.people(stable_ids=True)
    rows = "email,phone,name hers,100,Her hers,101,Him a,102,A b,103,B x,98, y,98, y,99, z,99,"
    write("people3.csv", rows.replace(" ", "\n"))
    graph = Graph("duck")
    graph.ingest(manifest)
    graph.decide("same", "person", {"email": "a"}, {"email": "b"})
    graph.decide("apart", "person", "people:people3.csv:2", "people:people3.csv:1")
    shutil.copytree("duck", ODD_STORE)
    write("people1.csv", "email,phone,name\n" + "".join(f"new{n},{n},N\n" for n in range(9)))

    ingest_on_both(spark, manifest)

    assert Graph(ODD_STORE).id_map().to_pylist() == graph.id_map().to_pylist() != []
    counts = stored("duck")[0][2]
    assert counts["joins"] and counts["contested"] and counts["refused_sets"]


def test_a_rekey_moves_the_same_ids(spark):
    write("notes.csv", "id,text\nA,x\na,y\nb,z\n")
    for store in (ODD_STORE, "duck"):
        Graph(store).ingest(graphs.notes())
    ingest_on_both(
        spark, graphs.notes([{"call": {"foo": "normalized_key", "input": "id"}}]), rekey=True
    )
    moved = Graph(ODD_STORE).id_map().to_pylist()
    assert moved == [{"type": "note", "old_id": "A", "new_id": "a"}]


def test_bad_rows_are_refused_or_set_aside_at_their_lines(spark, monkeypatch):
    monkeypatch.setattr("onefold.engine.spark.scans.TASK_BYTES", 1)
    write("notes1.csv", "id,n\n1,1\n2,2,too many\n3\n")
    write("notes2.csv", "id,n\n\n4,1.5\n1,5\n")
    manifest = graphs.notes(value={"name": "n", "type": "INT"})
    with pytest.raises(OnefoldError, match=r"(?s)notes1.csv, line 3.*notes2.csv, line 3"):
        Graph(ODD_STORE, engine=spark).ingest(manifest)
    assert not list(Path(ODD_STORE).rglob("*.parquet"))
    assert len(ingest_on_both(spark, manifest, skip_bad_rows=True).bad_rows) == 2


def test_a_frame_and_a_function_that_the_workers_cannot_import(spark, monkeypatch):
    import pyarrow as pa

    write("spark_shouting.py", "END = '!'\ndef shout(text):\n    return text.upper() + END\n")
    monkeypatch.delitem(sys.modules, "spark_shouting", raising=False)
    manifest = graphs.notes(
        [{"call": {"module": "spark_shouting", "foo": "shout", "input": "text"}}]
    )
    frame = pa.table({"id": [1, 2, 1], "text": ["first", None, "straße"]})
    write("notes.csv", "id,text\n3,from a file\n")
    inputs = {"notes": {"frame": frame, "file": "notes.csv"}}
    ingest_on_both(spark, manifest, inputs, allow_modules=["spark_shouting"])
    assert all(text in "".join(exported(ODD_STORE)) for text in ("STRASSE!", "FROM A FILE!"))


def test_a_function_on_the_items_of_a_list(spark):
    write("spark_halving.py", "def half(number):\n    return number / 2\n")
    write("notes.jsonl", '{"items": [{"id": "a", "text": 3}, {"id": "b"}]}\n')
    call = {"call": {"module": "spark_halving", "foo": "half", "input": "text"}}
    note = {"name": "note", "properties": ["id", "text"], "identity": ["id"]}
    steps = [{"key": "items", "pipeline": [call, {"vertex": "note"}]}]
    ingest_on_both(
        spark, graphs.manifest([note], {"notes": steps}), allow_modules=["spark_halving"]
    )
    assert '"text":1.5' in exported(ODD_STORE)[0]


def test_a_module_that_cannot_be_sent_is_refused(spark):
    write("spark_locked.py", "import threading\nL = threading.Lock()\nf = lambda x: L and x\n")
    write("notes.csv", "id,text\n1,x\n")
    manifest = graphs.notes([{"call": {"module": "spark_locked", "foo": "f", "input": "text"}}])
    with pytest.raises(OnefoldError, match="cannot send the module 'spark_locked'"):
        Graph(engine=spark).ingest(manifest, allow_modules=["spark_locked"])


def test_the_users_session_is_left_as_it_was(spark):
    write("notes.csv", "id,text\n")
    before = spark.conf.getAll
    ingest = Graph(engine="spark").ingest(graphs.notes())
    assert ingest == Graph("duck").ingest(graphs.notes())
    assert spark.conf.getAll == before
    assert spark.active() is spark
    assert spark.sql("SHOW VIEWS").collect() == []


def test_a_second_master_in_one_process_is_refused(spark):
    with pytest.raises(OnefoldError, match=r"already runs Spark on local\[2\]"):
        Graph(engine="local[1]").ingest(graphs.people())
