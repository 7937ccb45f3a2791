"""What a store reads again, keeps, and refuses."""

import os
import shutil
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError, StoreError
from tests.support.builders import (
    branch,
    call,
    edge,
    edges,
    funnel,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    saved,
    typed,
    values,
    vertex,
    vertices,
    write,
)


@pytest.fixture
def loaded():
    write("items-a.csv", "id,code,x\n1,A,10\n")
    write("items-b.csv", "id,code,x\n2,B,20\n")
    ingest(items("code", "x"))


def keyed_by(key, *properties):
    return manifest([natural("item", key, *properties)], {"items": [vertex("item")]})


def delete_sources():
    for path in Path().glob("*.csv"):
        path.unlink()


def test_an_unchanged_file_is_not_read_again_even_if_touched(loaded):
    os.utime("items-a.csv", (0, 0))

    assert ingest(items("code", "x")).read == []


def test_a_changed_file_replaces_its_origin_even_with_the_same_size_and_time(loaded):
    before = Path("items-a.csv").stat()
    write("items-a.csv", "id,code,x\n3,C,30\n")
    os.utime("items-a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert ingest(items("code", "x")).read == ["items:items-a.csv"]
    assert set(vertices()) == {"2", "3"}


@pytest.mark.parametrize(
    ("changed", "x"),
    [
        (items("code", "x", null_values=["10"]), None),
        (items("code", "x", steps=[call("remove_suffix", "x", suffix="0")]), "1"),
        (items("code", typed("x", "INT")), 10),
        (items("code"), None),
    ],
    ids=["connector", "step", "type", "property"],
)
def test_a_change_in_how_a_file_is_read_or_mapped_takes_effect(loaded, changed, x):
    ingest(changed)

    assert values("x")["1"] == x


def test_a_new_keep_rule_or_order_of_resources_needs_no_source():
    def data(order, keep):
        item = natural("item", "id", "x", {"name": "y", "keep": keep})
        return manifest([item], {name: [vertex("item")] for name in order})

    ingest(data("ab", "min"), a="id,x,y\n1,a,a\n", b="id,x,y\n1,b,b\n")
    delete_sources()

    ingest(data("ba", "max"))

    assert vertices() == {"1": {"id": "1", "x": "a", "y": "b"}}


def test_a_new_type_is_checked_against_stored_values_whose_source_is_gone(loaded):
    delete_sources()

    assert "items-a.csv, row 1" in refusal(items(typed("code", "INT"), "x"))


def test_a_file_left_empty_by_a_failed_export_is_refused(loaded):
    write("items-a.csv", "")

    assert "items-a.csv" in refusal(items("code", "x"))


def test_a_vanished_file_stays_with_a_notice_until_it_is_pruned(loaded):
    Path("items-a.csv").unlink()

    [notice] = ingest(items("code", "x")).notices
    assert "items-a.csv" in notice
    assert set(vertices()) == {"1", "2"}

    assert ingest(items("code", "x"), {"prune": True}).removed == ["items:items-a.csv"]
    assert set(vertices()) == {"2"}


def test_a_removed_resource_stays_with_its_types_and_edges_until_it_is_pruned():
    types = [natural("item", "id"), natural("site", "code")]
    resources = {"items": [vertex("item")], "stock": [vertex("item"), vertex("site")]}
    ingest(
        manifest(types, resources, [edge("item", "at", "site")]),
        items="id\n1\n",
        stock="id,code\n2,S\n",
    )

    for _ in range(2):
        assert "stock:stock.csv" in ingest(items()).notices[0]
        assert (set(vertices()), edges()) == ({"1", "2", "S"}, [("2", "at", "S")])

    ingest(items(), {"prune": True})
    assert (set(vertices()), edges()) == ({"1"}, [])


def test_values_of_a_vanished_file_survive_a_manifest_that_leaves_their_property_out(loaded):
    Path("items-a.csv").unlink()
    ingest(items("code"))

    ingest(items("code", "x"))

    assert values("x") == {"1": "10", "2": "20"}


def test_rows_once_set_aside_stay_counted():
    ingest(items(), {"skip_bad_rows": True}, items="id\n1\n2,extra\n")

    assert [origin.skipped for origin in Graph().origins()] == [1]


def test_drop_takes_an_origin_or_a_resource_and_names_the_nearest(loaded):
    with pytest.raises(OnefoldError, match=r"items-a\.csv"):
        Graph().drop("items:items-a.cvs")

    Graph().drop("items:items-a.csv")
    assert [origin.name for origin in Graph().origins()] == ["items:items-b.csv"]

    Graph().drop("items")
    assert (Graph().origins(), vertices()) == ([], {})


def test_another_schemas_manifest_is_refused_but_fresh_replaces_everything(loaded):
    other = keyed_by("code")
    other["schema"]["metadata"]["name"] = "other"
    Path("items-b.csv").unlink()

    assert "--store" in refusal(other)

    ingest(other, {"fresh": True})
    assert set(vertices()) == {"A"}


@pytest.mark.parametrize("options", [{}, {"fresh": True}, {"prune": True}], ids=str)
def test_a_refused_run_changes_nothing(loaded, options):
    before = vertices(), sorted(Path(".onefold").rglob("*"))
    write("items-a.csv", "id,code,x\n3,C,30\n")
    write("items-c.csv", "id\n4,extra\n")

    refusal(items("code", "x"), options)

    assert (vertices(), sorted(Path(".onefold").rglob("*"))) == before


def test_a_changed_identity_needs_rekey_which_needs_no_source(loaded):
    delete_sources()
    assert "--rekey" in refusal(keyed_by("code", "id", "x"))

    ingest(keyed_by("code", "id", "x"), {"rekey": True})

    assert values("x") == {"A": "10", "B": "20"}


def test_a_rekey_on_a_field_never_stored_needs_the_source():
    ingest(items(), items="id,code\n1,A\n")
    Path("items.csv").rename("away")

    assert "'code'" in refusal(keyed_by("code"), {"rekey": True})
    assert set(vertices()) == {"1"}

    Path("away").rename("items.csv")
    ingest(keyed_by("code"), {"rekey": True})
    assert set(vertices()) == {"A"}


def test_a_rekey_on_a_respelt_property_needs_the_source_and_uses_its_raw_text():
    ingest(items(typed("code", "INT")), items="id;code\n1;007\n2;1 234\n")
    Path("items.csv").rename("away")
    assert "'code'" in refusal(keyed_by("code", "id"), {"rekey": True})

    Path("away").rename("items.csv")
    ingest(keyed_by("code", "id"), {"rekey": True})

    assert set(vertices()) == {"007", "1 234"}


def test_a_rekey_moves_edges_whose_source_is_gone():
    def data(key):
        types = [natural("item", key, "id", "sku"), natural("site", "code")]
        return manifest(
            types, {"stock": [vertex("item"), vertex("site")]}, [edge("item", "at", "site")]
        )

    ingest(data("id"), stock="id,sku,code\n1,A,S\n")
    delete_sources()

    ingest(data("sku"), {"rekey": True})

    assert edges() == [("A", "at", "S")]


def test_a_rekey_never_loses_in_silence_the_edges_that_look_a_vertex_up_by_its_old_key():
    def data(key):
        types = [natural("item", key, "id", "sku"), natural("site", "code")]
        resources = {
            "items": [vertex("item")],
            "stock": [vertex("item", lookup_only=True), vertex("site")],
        }
        return manifest(types, resources, [edge("item", "at", "site")])

    ingest(data("id"), items="id,sku\n1,A\n", stock="id,code\n1,S\n")
    delete_sources()

    try:
        ingest(data("sku"), {"rekey": True})
    except StoreError as error:
        assert "stock.csv" in str(error)
    else:
        assert edges() == [("A", "at", "S")]


@pytest.mark.parametrize(
    "changed",
    [
        items("code", "x", steps=[call("tagged_key", "id", tag="a")]),
        manifest([natural("item", "id")], {"items": [vertex("item", {"id": "code"})]}),
        items("code", "x", null_values=["1"]),
    ],
    ids=["call", "from", "null_values"],
)
def test_computing_a_key_another_way_needs_rekey_if_ids_move(loaded, changed):
    assert "--rekey" in refusal(changed)


def test_computing_a_key_another_way_passes_if_no_id_moves(loaded):
    assert ingest(items("code", "x", steps=[call("normalized_key", "id")])).moved == 0


def test_the_id_map_outlives_commits_that_move_nothing(loaded):
    ingest(keyed_by("code", "id"), {"rekey": True})
    write("items-c.csv", "id,code\n3,C\n")

    ingest(keyed_by("code", "id"))

    assert Graph().id_map().to_pylist() == [
        {"type": "item", "old_id": "1", "new_id": "A"},
        {"type": "item", "old_id": "2", "new_id": "B"},
    ]


def test_the_id_map_follows_a_join_made_by_an_edited_file():
    data = manifest(
        [funnel("person", ["mail", branch("phone", link=True)])], {"crm": [vertex("person")]}
    )
    ingest(data, crm="mail,phone\n,555\n")
    [old] = vertices()

    ingest(data, crm="mail,phone\na@x,555\n,555\n")

    [new] = vertices()
    assert Graph().id_map().to_pylist() == [{"type": "person", "old_id": old, "new_id": new}]


def test_a_project_can_be_moved_and_run_from_another_folder():
    write("old/data/items.csv", "id\n1\n")
    Graph("old/store").ingest(saved(items(sub_path="data"), "old/manifest.yaml"))
    shutil.move("old", "new")

    summary = Graph("new/store").ingest(Path("new/manifest.yaml").absolute())

    assert (summary.read, summary.notices, summary.vertices["item"].vertices) == ([], [], 1)


def test_a_type_may_leave_the_manifest_while_a_vanished_file_still_has_records_of_it():
    types = [natural("item", "id"), natural("site", "code")]
    steps = {"items": [vertex("item"), vertex("site")]}
    both = manifest(types, steps, [edge("item", "at", "site")])
    ingest(both, items="id,code\n1,S\n")
    delete_sources()

    ingest(items())
    assert (set(vertices()), edges()) == ({"1"}, [])

    ingest(both)
    assert edges() == [("1", "at", "S")]


def test_a_file_that_two_resources_read_is_two_origins():
    data = manifest([natural("item", "id")], {name: [vertex("item")] for name in "ab"})
    Graph().ingest(data, dict.fromkeys("ab", write("both.csv", "id\n1\n")))

    Graph().drop("a:both.csv")

    assert [origin.name for origin in Graph().origins()] == ["b:both.csv"]
    assert list(vertices()) == ["1"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda graph: graph.ingest(items(), [{"id": 1}]),
        lambda graph: graph.ingest(items(), connections="sqlite:///a.db"),
        lambda graph: graph.drop(),
    ],
    ids=["bare input", "bare connection", "nothing to drop"],
)
def test_a_call_with_a_mistake_in_its_arguments_is_refused_and_commits_nothing(mistake):
    ingest(items(), items="id\n1\n")

    with pytest.raises(OnefoldError, match="name"):
        mistake(Graph())

    assert len(Graph().log()) == 1
