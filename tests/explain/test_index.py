"""What the index answers is what a scan answers."""

import shutil
from pathlib import Path
from random import Random

import pytest

from onefold import AmbiguousError, Graph, OnefoldError
from onefold.explain import handle, stored
from onefold.explain.spelling import ways_in
from onefold.manifest import load_manifest
from tests.support.builders import branch, call, funnel, ingest, manifest, natural, typed, vertex
from tests.support.worlds import people, staff

STORES = Path(__file__).parents[1] / "stores"


def outcome(ask, graph):
    try:
        return ask(graph)
    except AmbiguousError as error:
        return error.vertices
    except OnefoldError as error:
        return str(error)


@pytest.fixture
def agree(monkeypatch):
    """Put questions to a handle that only scans, and to one that takes the index for all."""
    scanning, indexed = Graph(), Graph()

    def check(*questions):
        with monkeypatch.context() as patch:
            patch.setattr(handle._Kept, "quick", lambda *_: None)
            expected = [outcome(ask, scanning) for ask in questions]
        with monkeypatch.context() as patch:
            patch.setattr(stored, "MOST_SCANNED", 0)
            assert [outcome(ask, indexed) for ask in questions] == expected
        return expected

    return check


def getting(type, selector):
    return lambda graph: graph.get(type, selector)


def explaining(type, selector):
    return lambda graph: graph.explain(type, selector)


def looking_up(type, rows):
    def ask(graph):
        found = graph.lookup(type, rows)
        return found.schema, found.to_pylist()

    return ask


@pytest.mark.parametrize(("draw", "seed"), [(people, 1), (staff, 0), (staff, 3)])
def test_random_graphs(agree, draw, seed):
    rng = Random(seed)
    world = draw(rng).write()
    ingest(world.manifest)
    ways = ways_in(load_manifest(world.manifest).vertices["person"])
    rows = [f.values for f in world.oracle().fragments if f.type == "person"]
    selectors = [{f: rng.choice(rows).get(f) for f in way.fields} for way in ways]
    id = rng.choice(Graph().vertices("person")["_id"].to_pylist())

    agree(
        *(getting("person", selector) for selector in [id, *selectors]),
        *(explaining("person", each) for each in (id, rng.choice(selectors))),
        looking_up("person", rng.sample(rows, 15)),
        lambda graph: graph.neighbours("person", id),
        lambda graph: graph.contested(),
    )


def test_a_history_of_increments_versions_lists_and_decisions(agree):
    branches = ["account", branch("mail", link=True), branch("phone", link=True)]
    person = funnel("person", branches, "name", stable_ids=True)
    data = manifest([person], {"crm": {"pipeline": [vertex("person")], "primary_key": ["key"]}})
    crowd = [{"key": f"x{n}", "mail": f"{n}@crowd", "phone": f"9{n // 2}"} for n in range(200)]
    crowd += [{"key": f"y{n}", "phone": f"8{n}"} for n in range(100)]
    crowd += [{"key": f"z{n}", "mail": f"{n}@z", "phone": f"8{n}"} for n in range(100)]
    days = [
        [*crowd, {"key": "a", "phone": "1"}, {"key": "b", "mail": ["b@x", "b@y"], "phone": "2"}],
        [{"key": "c", "mail": "a@x", "phone": "1"}, {"key": "d", "mail": "b@y", "name": "Di"}],
        [
            {"key": "b", "mail": ["b@y", "b@z"], "phone": "3"},
            {"key": "e", "account": "7", "mail": "a@x"},
            {"key": "f", "account": "7", "name": "Fay"},
        ],
    ]
    graph, issued = Graph(), []
    for number, rows in enumerate(days):
        ingest(data, **{f"crm-{number}": rows})
        issued.append(graph.get("person", phone="1").id)
    values = [{"phone": n} for n in "123"] + [{"mail": f"b@{n}"} for n in "xz"] + [{"account": 7}]
    questions = [
        *(getting("person", each) for each in [*values, issued[0]]),
        explaining("person", issued[0]),
        looking_up("person", [*values, *({"_id": id} for id in issued)]),
    ]

    before = agree(*questions)
    assert [found is None for found in before[:5]] == [False, True, False, True, False]
    assert before[6].id == issued[-1]

    graph.decide("apart", "person", "crm-2.jsonl:3", "crm-2.jsonl:2")
    graph.decide("same", "person", "crm-2.jsonl:3", {"mail": "b@z"})
    after = agree(*questions, explaining("person", {"mail": "b@z"}))
    assert [record.row for record in after[-1][0].records] == [2, 1, 3]
    assert [decision.number for decision in after[-1][0].decisions] == [1, 2]


def test_typed_properties_are_as_an_export_has_them(agree):
    types = {"n": "INT", "x": "DOUBLE", "on": "BOOL", "at": "DATETIME"}
    item = natural("item", "id", *(typed(*each) for each in types.items()), "tags", "more")
    row = {"id": "é", "n": 1, "x": 0.1, "on": False, "at": "2026-01-02 03:04", "tags": [1, 2]}
    ingest(manifest([item], {"r": [vertex("item")]}), r=[row | {"more": {"a": [None]}}])

    rows = [row, {"id": "x"}]
    found, _, identified = agree(
        getting("item", {"id": "e\u0301 "}),
        looking_up("item", rows),
        lambda graph: graph.identify("item", rows),
    )

    assert [each.vertex for each in identified] == [found, None]
    assert found.properties["more"] == {"a": [None]}


def test_a_placeholder_in_an_optional_field_names_nothing(agree):
    person = funnel("person", [branch("name", "born", when_all_present=["name"])])
    ingest(
        manifest([person], {"r": [call("normalized_key", "name"), vertex("person")]}),
        r="name\nAda\n",
    )

    assert agree(getting("person", {"name": "ADA", "born": "N/A"})) == [None]


def test_a_store_of_format_1(agree):
    shutil.copytree(STORES / "format-1", ".onefold")
    [retired] = Graph().id_map()["old_id"].to_pylist()

    by_phone, by_id, *_ = agree(
        getting("owner", {"phone": "1"}),
        getting("owner", retired),
        explaining("owner", retired),
        lambda graph: graph.neighbours("owner", retired),
        lambda graph: graph.contested(),
    )

    assert by_phone == by_id
