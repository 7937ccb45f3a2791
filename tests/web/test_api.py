import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from onefold import Graph
from onefold.store import StoreFolder, folder
from tests.support.builders import ingest, items
from tests.support.command import onefold
from tests.web.shop import MARKUP, ORDER, PEOPLE, Client, load, serving


def test_each_vertex_comes_as_its_export_line(shop):
    lines = map(json.loads, onefold("export", "--store", shop.store).stdout.splitlines())
    vertices = [line for line in lines if line["kind"] == "vertex"]
    assert len(vertices) == 11
    for line in vertices:
        assert shop.ask(f"/api/vertices/{line['type']}/{quote(line['id'], safe='')}").json == line
        if email := line["properties"].get("email"):
            assert shop.ask(f"/api/vertices/person?email={email}").json == line
        [answer] = shop.ask(f"/api/lookup/{line['type']}", [{"_id": line["id"]}]).json
        assert answer["vertex"] == line


def test_none_is_404_and_several_are_409(shop):
    assert shop.ask("/api/vertices/person?email=nobody@example.org").status == 404
    assert shop.ask(f"/api/vertices/person/{shop.id('mira')[:12]}").status == 404
    several = shop.ask("/api/vertices/person?phone=555-0102")
    assert several.status == 409
    assert {each["id"] for each in several.json["vertices"]} == {shop.id("jon"), shop.id("ada")}


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/api/vertices/persn?email=a", None, 400, "did you mean 'person'"),
        ("/api/vertices/person?mail=a", None, 400, "did you mean 'email'"),
        ("/api/vertices/person", None, 400, "at least one field"),
        ("/api/vertices/person?email=a&email=b", None, 400, "each field once"),
        ("/api/vertices/person?email=%00%FF'", None, 404, "no 'person' has"),
        ("/api/search?q=a&limit=0", None, 422, "limit"),
        ("/api/changes?since=9999", None, 400, "9999"),
        ("/api/lookup/person", "[", 422, "JSON"),
        ("/api/lookup/person", [{"email": "\ud800"}], 422, "email"),
        ("/api/decisions", {"verdict": "maybe"}, 422, "verdict"),
        ("/api/decisions", dict.fromkeys(["type", "left", "right"], "\ud800"), 422, "left"),
    ],
)
def test_a_bad_request_gets_its_cause(running, path, body, status, words):
    answer = running.ask(path, body)
    assert answer.status == status
    assert words in answer.json["error"]


def test_a_batch_is_answered_in_order(shop):
    rows = [{"phone": "555-0102"}, {"email": "x"}, {"phone": "555-0101"}, {"_id": shop.id("wen")}]
    answers = shop.ask("/api/lookup/person", rows).json
    assert [each["matches"] for each in answers] == [2, 0, 1, 1]
    ids = [each["vertex"] and each["vertex"]["id"] for each in answers]
    assert ids == [None, None, shop.id("mira"), shop.id("wen")]
    assert shop.ask("/api/lookup/person", []).json == []


def test_a_batch_spells_infinity_as_an_export_does(tmp_path):
    ingest(items("size"), items=[{"id": "a", "size": float("inf")}])
    with serving(graph := Graph()) as server:
        [answer] = Client(server, graph, tmp_path).ask("/api/lookup/item", [{"id": "a"}]).json
    assert answer["vertex"]["properties"] == {"id": "a", "size": "inf"}


def test_a_store_of_format_1_is_served():
    store = shutil.copytree(Path(__file__).parents[1] / "stores/format-1", "store")
    with serving(graph := Graph(store)) as server:
        client = Client(server, graph, store)
        for path in ("/", "/review", "/decisions", "/search?q=1", "/api/vertices/owner?phone=1"):
            assert client.ask(path).status == 200


def test_explain_search_and_neighbours(shop):
    [mira] = shop.ask("/api/search?q=holt").json
    explained = shop.ask(f"/api/explain/person/{mira['id']}").json
    assert [claim["value"] for claim in explained["choices"]["name"]["lost"]] == [MARKUP]
    [group] = shop.ask(f"/api/neighbours/person/{mira['id']}").json
    assert [edge["vertex"]["id"] for edge in group["edges"]] == [ORDER]


def test_the_description_has_every_question(running):
    paths = running.ask("/api/openapi.json").json["paths"]
    assert {"/api/vertices/{type}/{id}", "/api/lookup/{type}", "/api/changes"} <= set(paths)
    assert running.ask("/docs").status == 404


def test_a_join_shows_in_the_changes_and_both_ids_lead_to_it(shop):
    since, body = shop.graph.summary().commit, shop.verdict("same", "lars", "wen")
    commit = shop.ask("/api/decisions", body).json["commit"]

    changes = shop.ask(f"/api/changes?since={since}")
    assert list(map(json.loads, changes.text.splitlines())) == shop.graph.changes(since) != []
    assert changes.headers["onefold-commit"] == str(commit)
    for id in (body["left"], body["right"]):
        assert shop.ask(f"/api/vertices/person/{id}").json["id"] == shop.id("wen")


def test_a_decision_on_a_changed_vertex_is_refused_with_the_new_state(shop):
    stale = shop.verdict("same", "lars", "fiona", commit=shop.graph.summary().commit)
    shop.ask("/api/decisions", shop.verdict("same", "lars", "wen"))

    refused = shop.ask("/api/decisions", stale)

    assert refused.status == 409
    assert {each["id"] for each in refused.json["vertices"]} == {shop.id("wen"), shop.id("fiona")}
    assert len(shop.decisions()) == 1


def test_under_the_lock_reads_go_on_and_a_decision_waits_and_is_made_once(shop, monkeypatch):
    body = shop.verdict("apart", "lars", "wen")
    with ThreadPoolExecutor() as pool:
        with StoreFolder(shop.store).writing():
            with monkeypatch.context() as patch:
                patch.setattr(folder, "WRITER_WAIT_SECONDS", 0.01)
                assert shop.ask("/api/decisions", body).status == 503
            waiting = [pool.submit(shop.ask, "/api/decisions", body) for _ in range(2)]
            assert shop.ask(f"/vertex?type=person&id={body['left']}").status == 200
            assert not any(each.done() for each in waiting)
        assert sorted(len(each.result().json["numbers"]) for each in waiting) == [0, 1]
    assert shop.decisions("verdict") == [("apart",)]


def test_a_row_is_not_taken_out_once_an_ingest_may_have_moved_it(tmp_path):
    graph = load(tmp_path / "store")
    with serving(graph) as server, ThreadPoolExecutor() as pool:
        client = Client(server, graph, tmp_path / "store")
        body = {"type": "person", "id": client.id("mira"), "origin": "crm:frame", "row": 2}
        body["commit"] = graph.summary().commit
        waiting = []

        def ask_meanwhile(_):
            if not waiting:
                waiting.append(pool.submit(client.ask, "/api/take-out", body))
                time.sleep(0.5)

        load(client.store, [*PEOPLE[4:], *PEOPLE[:4]], progress=ask_meanwhile)

        assert waiting[0].result().status == 409
        assert client.ask("/api/take-out", body).status == 409
    assert client.decisions() == []
