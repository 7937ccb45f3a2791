import json
import shutil
import signal
import sqlite3
from functools import partial
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError, StoreError
from onefold.store import StoreFolder, folder
from tests.erasure.traces import stored_text
from tests.support.builders import (
    branch,
    call,
    edge,
    edges,
    funnel,
    ingest,
    manifest,
    natural,
    values,
    vertex,
    write_lines,
)
from tests.support.command import onefold, write
from tests.support.forks import forked, stepping

MIRA = {"email": "mira@x.org"}
SHOP = manifest(
    [natural("person", "email", "name"), natural("item", "sku")],
    {"r": {"primary_key": ["login"], "pipeline": [vertex("person"), vertex("item")]}},
    [edge("person", "has", "item")],
)
ROWS = "login,email,name,sku\nmira1,mira@old.org,Mira,a\nmira1,mira@x.org,Mira,a\nb,bo@x.org,Bo,b\n"


def people(*steps, key="email"):
    return manifest([natural("person", key, "email", "n")], {"r": [*steps, vertex("person")]})


def test_earlier_versions_edges_and_primary_keys_go_and_stay_out():
    ingest(SHOP, r=ROWS)
    onefold("forget", "email=mira@x.org", "--dry-run")
    assert len(values("name", "person")) == 2

    Graph().forget("person", MIRA)
    assert "mira" not in stored_text()
    assert ingest(SHOP, {"fresh": True}).kept_out == 2
    assert "mira" not in stored_text()
    assert values("name") == {"bo@x.org": "Bo", "a": None, "b": None}
    assert edges() == [("bo@x.org", "has", "b")]

    write("r.z.csv", "login,email,name,sku\nmira1,cy@x.org,Cy,c\n")
    ingest(SHOP)
    assert values("name") == {"bo@x.org": "Bo", "cy@x.org": "Cy", "b": None, "c": None}
    assert "mira" not in stored_text()


def test_a_file_of_requests_is_one_commit_or_none():
    ingest(people(), r="email,n\nmira@x.org,1\nbo@x.org,2\ncy@x.org,3\nmira@y.org,4\n")
    graph = Graph()
    graph.decide("same", "person", MIRA, {"email": "mira@y.org"})
    graph.decide("apart", "person", {"email": "bo@x.org"}, {"email": "cy@x.org"})
    onefold("forget", "--file", write("q", "email=mira@x.org\nemail=no@x.org\n"), exit_code=1)
    assert len(graph.log()) == 3

    onefold("forget", "person", "--file", write("q", "\ufeffemail=mira@x.org\r\n\r\ncy@x.org\r\n"))
    assert (len(graph.log()), graph.decisions().num_rows) == (4, 0)
    assert list(values("n")) == ["bo@x.org"]
    assert "mira" not in stored_text()


def test_find_rows_go():
    by_badge = [{"name": "by_badge", "fields": ["badge"]}]
    described = manifest(
        [natural("person", "email", "badge", "note", secondary_identities=by_badge)],
        {"a": [vertex("person")], "b": [vertex("person", find="by_badge")]},
    )
    ingest(described, a="email,badge\nmira@x.org,7\nbo@x.org,8\n", b="badge,note\n7,mira\n8,ok\n")
    Graph().forget("person", MIRA)
    assert "mira" not in stored_text()
    ingest(described, b="badge,note\n7,mira again\n8,good\n")
    assert "mira" not in stored_text()
    assert values("note") == {"bo@x.org": "good"}


def test_lookups_go():
    described = manifest(
        [natural("person", "email", "note"), natural("item", "sku")],
        {
            "a": [vertex("person")],
            "b": [vertex("person", lookup_only=True), vertex("item")],
        },
        [edge("person", "has", "item")],
    )
    ingest(described, a="email\nmira@x.org\nbo@x.org\n", b="email,sku\nmira@x.org,1\nbo@x.org,2\n")
    Graph().forget("person", MIRA)
    assert "mira" not in stored_text()
    ingest(described, b="email,sku\nmira@x.org,3\nbo@x.org,2\n")
    assert "mira" not in stored_text()
    assert edges() == [("bo@x.org", "has", "2")]


def test_another_spelling_is_kept_out_only_once_the_recipe_changes():
    ingest(people(), r="email,n\nMira@x.org,1\nBo@x.org,2\nb.o@x.org,3\n")
    Graph().forget("person", {"email": "Mira@x.org"}, {"email": "Bo@x.org"})
    assert ingest(people(), r="email,n\nMira@x.org,1\nmi.ra@x.org,4\nb.o@x.org,3\n").kept_out == 1
    assert set(values("n")) == {"mi.ra@x.org", "b.o@x.org"}

    ingest(
        people(call("normalized_key", "email")),
        {"rekey": True},
        r="email,n\nMira@x.org,1\nb.o@x.org,3\n",
    )
    assert set(values("n")) == {"b.o@x.org"}


@pytest.mark.parametrize("is_frame", [False, True])
def test_a_recipe_that_changes_the_digits_lets_nobody_back_in(is_frame):
    def load(rows, *steps, **options):
        data = manifest([natural("person", "phone", "n")], {"r": [*steps, vertex("person")]})
        inputs = {"r": rows if is_frame else write_lines("r.jsonl", rows)}
        return Graph().ingest(data, inputs, **options)

    rows = [{"phone": "020 7946 0001", "n": "mira"}, {"phone": "020 7946 0002", "n": "bo"}]
    load(rows)
    Graph().forget("person", {"phone": "020 7946 0001"})
    with_code = call("normalized_phone", "phone", country_code="44")

    assert load(rows[::-1], with_code, rekey=True).kept_out == 1
    load([rows[1], {"phone": "+44 20 7946 0001", "n": "mira again"}], with_code)
    assert values("n") == {"442079460002": "bo"}
    assert "mira" not in stored_text()


def test_a_source_that_the_old_recipe_cannot_read_earns_a_notice():
    ingest(people(call("normalized_key", "mail", "email")), r="mail,n\nmira@x.org,1\nbo@x.org,2\n")
    Graph().forget("person", MIRA)
    renamed = people(call("normalized_key", "address", "email"))
    summary = ingest(renamed, r="address,n\nmira@x.org,1\nbo@x.org,2\n")

    assert summary.kept_out == 1
    assert "repeat the requests" in str(summary.notices)


def test_a_step_that_reads_another_column_does_not_take_its_people_for_the_forgotten():
    def by(column):
        return manifest([natural("person", "email")], {"r": [vertex("person", {"email": column})]})

    ingest(by("buyer"), r="buyer,seller\nmira@x.org,bo@x.org\n")
    Graph().forget("person", MIRA)
    ingest(by("seller"), {"rekey": True})

    assert list(values("email")) == ["bo@x.org"]


def members(rows, **options):
    person = funnel("person", ["account", branch("email", link=True), "phone"], "n", **options)
    crm = {"primary_key": ["no"], "deleted_when": {"field": "op", "in": ["D"]}}
    data = manifest([person], {"r": crm | {"pipeline": [vertex("person")]}})
    return ingest(data, r="no,op,account,email,phone,n\n" + rows)


@pytest.mark.parametrize("way", ["email", "row", "id", "stable id"])
def test_someone_who_was_deleted_can_be_forgotten(way):
    rows = "1,,,mira@x.org,7,Mira\n2,,bo,,7,Bo\n3,,,mira@y.org,,M\n"
    load = partial(members, stable_ids=way == "stable id")
    load(rows)
    graph = Graph()
    id = graph.get("person", MIRA).id
    graph.decide("apart", "person", MIRA, {"account": "bo"}, note="mira is his sister")
    if way == "id":  # which then moves before it ends
        load(rows + "1,,mira1,mira@x.org,7,Mira\n")
    rows += "1,,mira1,mira@x.org,7,Mira\n"
    load(rows := rows + "1,,mira1,mira@y.org,7,Mira\n3,D,,,,\n1,D,,,,\n")

    graph.forget("person", {"email": MIRA, "row": "r.csv:4"}.get(way, id))

    assert "mira" not in stored_text()
    assert id not in stored_text()
    load(rows + "4,,mira1,,,Mira\n5,,cy,,7,Cy\n")
    assert sorted(values("n").values()) == ["Bo", "Cy"]


@pytest.mark.parametrize("selector", [MIRA, "mira@x.org"], ids=["key", "id"])
def test_someone_who_was_taken_out_of_the_source_can_be_forgotten(selector):
    write("r-other.csv", "email,n\nbo@x.org,2\ncy@x.org,3\n")
    ingest(people(), r="email,n\nmira@x.org,mira\ndee@x.org,4\n")
    ingest(people(), r="email,n\ndee@x.org,4\n")
    assert "mira" in stored_text()

    Graph().forget("person", selector)

    assert "mira" not in stored_text()
    assert ingest(people(), r="email,n\nmira@x.org,mira\ndee@x.org,4\n").kept_out == 1


def test_a_deleted_record_goes_with_the_vertex_that_has_its_identifier():
    rows = "1,,mira1,mira@x.org,,Mira\n1,,mira1,mira@y.org,,Mira\n1,D,,,,\n2,,,mira@x.org,,M\n"
    members(rows)
    Graph().forget("person", MIRA)

    assert "mira" not in stored_text()


def test_a_deleted_record_of_someone_else_with_that_identifier_keeps_them_not_out():
    rows = "1,,bo,,7,Bo\n1,D,,,,\n2,,mira1,mira@x.org,7,Mira\n"
    members(rows)
    Graph().forget("person", MIRA)
    members(rows + "1,,bo,,8,Bo\n")

    assert list(values("n").values()) == ["Bo"]


def test_an_earlier_value_that_may_mean_someone_else_is_refused():
    rows = "1,,,mira@x.org,,Mira\n1,,,cy@x.org,,Cy\n2,,a,,7,A\n3,,b,,7,B\n2,D,,,,\n3,D,,,,\n"
    members(rows.splitlines()[0])
    members(rows)
    several = onefold("forget", "phone=7", exit_code=1).output
    living = onefold("forget", "email=mira@x.org", exit_code=1).output
    assert "account=a; account=b" in several
    assert "now person email=cy@x.org" in living

    (retired,) = Graph().id_map(since=0)["old_id"].to_pylist()

    onefold("forget", living.split()[-1])

    assert "mira" not in stored_text()
    assert retired not in stored_text()
    members(rows + "1,,,cy@x.org,,Cyril\n")
    assert list(values("n").values()) == ["Cyril"]


def test_someone_who_is_only_looked_up_can_be_forgotten():
    described = manifest(
        [natural("person", "email"), natural("item", "sku")],
        {"r": [vertex("person", lookup_only=True), vertex("item")]},
        [edge("person", "has", "item")],
    )
    ingest(described, r="email,sku\nmira@x.org,1\nmira@x.org,2\nbo@x.org,3\n")
    Graph().forget("person", MIRA)

    assert "mira" not in stored_text()
    assert "bo@x.org" in stored_text()


def test_an_identifier_keeps_out_after_it_has_ceased_to_be_the_key():
    ingest(people(), r="email,n\nmira@x.org,1\nbo@x.org,2\n")
    Graph().forget("person", MIRA)
    ingest(people(key="n"), {"rekey": True}, r="email,n\nmira@x.org,7\nbo@x.org,2\n")
    assert values("email") == {"2": "bo@x.org"}


def test_a_shared_identifier_keeps_neither_others_nor_their_decisions_out():
    person = funnel("person", ["email", branch("phone")], "who")
    described = manifest([person], {"r": [vertex("person")]})
    rows = "who,email,phone\nmira,mira@x.org,1\nbo,,1\ncy,cy@x.org,\n"
    ingest(described, r=rows)
    Graph().decide("apart", "person", "r.csv:2", {"email": "cy@x.org"})
    Graph().forget("person", MIRA)
    ingest(described, r=rows + "dee,dee@x.org,1\n")
    assert sorted(values("who").values()) == ["bo", "cy", "dee"]
    assert Graph().decisions().num_rows == 1


def test_a_decision_on_another_vertex_of_the_row_still_holds():
    ingest(SHOP, r=ROWS + "c,cy@x.org,Cy,a\n")
    Graph().decide("apart", "item", "r.csv:2", "r.csv:4")
    assert len(values("sku", "item")) == 3
    Graph().forget("person", MIRA)
    assert len(values("sku", "item")) == 3
    assert "mira" not in stored_text()


def test_a_cursor_at_a_forgotten_row_still_notices_a_deletion():
    described = manifest(
        [natural("person", "email")],
        {"r": {"primary_key": ["email"], "pipeline": [vertex("person")]}},
    )
    described["bindings"] = {
        "connectors": [{"resource_name": "r", "table_name": "t", "cursor": "n"}]
    }
    database = sqlite3.connect("t.db", isolation_level=None)
    database.execute("CREATE TABLE t (email TEXT, n INTEGER)")
    database.execute("INSERT INTO t VALUES ('a', 1), ('b', 2), ('c', 3), ('mira@x.org', 4)")
    run = partial(onefold, "ingest", write("m.json", json.dumps(described)), "--connection")
    run("sqlite:///t.db")
    Graph().forget("person", MIRA)
    database.execute("DELETE FROM t WHERE email = 'a'")
    database.close()
    run("sqlite:///t.db")
    assert set(values("email")) == {"b", "c"}
    assert "mira" not in stored_text()


def test_a_store_of_the_first_format_forgets():
    shutil.copytree(Path(__file__).parents[1] / "stores/format-1", ".onefold")
    Path(".onefold/graph.jsonl").unlink()  # the fixture's expected export
    assert "zoë ek" in stored_text()
    Graph().forget("owner", {"phone": "1"})
    assert "zoë ek" not in stored_text()


def test_an_open_reader_makes_it_fail_and_change_nothing(monkeypatch):
    monkeypatch.setattr(folder, "WRITER_WAIT_SECONDS", 0.05)
    ingest(people(), r="email,n\nmira@x.org,1\n")
    with StoreFolder(None).reading(), pytest.raises(StoreError, match="a reader"):
        Graph().forget("person", MIRA)
    assert list(values("n")) == ["mira@x.org"]
    Graph().forget("person", MIRA)
    assert values("n") == {}
    assert "mira" not in stored_text()
    with pytest.raises(OnefoldError, match="no 'person'"):
        Graph().forget("person", MIRA)


def test_a_kill_leaves_the_old_store_or_the_new():
    ingest(people(), r="email,n\nmira@x.org,1\nbo@x.org,2\n")
    copy, seen = shutil.copytree(".onefold", "copy"), set()

    def work():
        Graph().forget("person", MIRA)

    steps = stepping(work)
    commit = steps.index("executemany")
    for point in [*range(commit - 5, commit + 5), *(i * len(steps) // 10 for i in range(10))]:
        shutil.rmtree(".onefold")
        shutil.copytree(copy, ".onefold")
        assert forked(partial(stepping, work, point, signal.SIGKILL)) is None
        seen.add(found := tuple(sorted(values("n"))))
        if found == ("bo@x.org",):  # the next write removes the files that were left
            ingest(people())
            assert "mira" not in stored_text()
    assert seen == {("bo@x.org", "mira@x.org"), ("bo@x.org",)}
