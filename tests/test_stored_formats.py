"""Every release opens what an earlier one stored. The folders in `stores` are never rewritten."""

import shutil
from pathlib import Path

import pytest

from onefold import Graph
from onefold.store.catalog import FORMAT
from tests.support.command import onefold
from tests.support.oracle import digest

STORES = Path(__file__).parent / "stores"


@pytest.fixture(params=range(1, FORMAT + 1))
def store(request):
    return shutil.copytree(STORES / f"format-{request.param}", Path(".onefold"))


def test_its_graph_links_and_id_map_are_whole(store):
    graph = Graph()

    assert onefold("export").stdout == (store / "graph.jsonl").read_text("utf-8")
    assert graph.get("owner", phone="1").properties["Full Name"] == "Zoë Ek"
    assert [refusal.value for refusal in graph.contested()] == ["phone=2"]
    assert graph.id_map()["new_id"].to_pylist() == [graph.get("owner", phone="1").id]


def test_its_fragments_fold_again_without_their_sources(store):
    manifest = (store / "manifest.yaml").read_text("utf-8")
    noted = manifest.replace(
        "          properties: [", "          description: again\n          properties: ["
    )
    (store / "manifest.yaml").write_text(noted, "utf-8")
    folded = []

    Graph().ingest(store / "manifest.yaml", progress=folded.append)

    assert {"Folding owner", "Folding car", "Folding owner -drives-> car"} <= set(folded)
    assert onefold("export").stdout == (store / "graph.jsonl").read_text("utf-8")


def test_an_origin_can_be_dropped(store):
    summary = Graph().drop("owners-2.csv")

    assert Graph().get("owner", phone="1").properties == {"phone": "1", "Full Name": "Z. Ek"}
    assert (summary.vertices["owner"].dropped, summary.edges[0].unresolved) == (1, 1)


def test_it_is_sound(store):
    assert Graph().verify().is_sound


def test_the_decisions_stable_ids_and_log_of_format_2_are_whole():
    graph = Graph(shutil.copytree(STORES / "format-2", "store"))

    assert graph.decisions()["note"].to_pylist() == ["one car, registered twice"]
    assert graph.get("car", vin="U1").id == "W00"
    assert [entry.command for entry in graph.log()] == ["ingest", "ingest", "decide 1", "ingest"]
    graph.undo(1)
    assert [graph.get("car", vin=vin).id for vin in ("U1", "W00")] == ["U1", "W00"]


def test_ids_of_format_1_that_todays_rules_move_are_reported_and_need_no_rekey():
    """Its source has `NaN` as a key, and a key with a zero-width space before it."""
    graph = Graph(store := shutil.copytree(STORES / "format-1-nan", Path(".onefold")))

    assert "4 ids moved" in onefold("ingest", store / "manifest.yaml").stderr

    moves = {tuple(row.values()) for row in graph.id_map(since=1).to_pylist()}
    assert moves == {
        ("n", "NaN", None),
        ("n", "\u200bc@d", "c@d"),
        ("p", digest("email", email="NaN"), digest("phone", phone="1")),
        ("p", digest("email", email="NaN"), digest("phone", phone="2")),
        ("p", digest("email", email="\u200bc@d"), digest("email", email="c@d")),
    }
