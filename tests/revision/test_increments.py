"""Any history of small commits gives the graph, and the counts, of one fresh load."""

import io
import json
import os
import shutil
from contextlib import suppress
from random import Random

import pytest

from onefold import Graph, OnefoldError
from onefold.revision import increments, tables
from tests.revision.histories import Shop
from tests.support.builders import in_order

SEEDS = range(*map(int, os.environ.get("TEST_SEEDS", "1,2").split(",")))


@pytest.fixture
def refolded_afresh(monkeypatch, forced_increments):
    """The types that are folded afresh although increments are forced."""
    names, refold = [], tables.refold_vertices

    def noting(change, name):
        if change.before.commit.id:
            names.append(name)
        return refold(change, name)

    monkeypatch.setattr(tables, "refold_vertices", noting)
    return names


def lines(graph, export="export", *args, **options):
    getattr(graph, export)(out := io.BytesIO(), *args, **options)
    return [json.loads(line) for line in out.getvalue().splitlines()]


def counts(graph):
    summary = graph.summary()
    named = summary.vertices | {edge.relation: edge for edge in summary.edges}
    return {(name, what): n for name, each in named.items() for what, n in vars(each).items()}


def address(line):
    names = ("type", "id", "source", "relation", "target")
    return (*map(line.get, names), line.get("properties", {}).get("count"))


def fresh_load(shop, graph):
    shutil.rmtree("fresh", ignore_errors=True)
    fresh = Graph("fresh")
    fresh.ingest(shop.manifest)
    if len(decisions := graph.decisions()):
        with pytest.MonkeyPatch.context() as patch:  # later data may have set them at odds
            patch.setattr("onefold.decisions.refuse_contradictions", lambda *_: None)
            patch.setattr(tables, "INCREMENTS_FROM", 10**9)
            patch.setattr(tables, "refold_vertices", REFOLD)
            fresh.load_decisions(decisions)
    return fresh


REFOLD = tables.refold_vertices


def decide(shop, graph):
    draw, numbers = shop.draw, graph.decisions()["number"].to_pylist()
    with suppress(OnefoldError):  # the draw may name a dropped record, or contradict another
        if numbers and draw.random() < 0.25:
            graph.undo(draw.choice(numbers))
        elif draw.random() < 0.4:
            graph.decide("same", "person", shop.record(), shop.record())
        else:
            first = shop.record()
            other = draw.choice(graph.explain("person", first)[0].records)
            graph.decide("apart", "person", first, f"{other.origin}:{other.row}")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_gives_a_fresh_loads_graph_and_its_feed_replays_it(seed, refolded_afresh):
    shop, graph = Shop(Random(seed)), Graph()
    since = graph.ingest(shop.manifest).commit
    replica = {address(line): line for line in lines(graph)}

    for day in range(4):
        shop.change()
        removed = graph.ingest(shop.manifest, prune=True, accept_losses=True).removed
        if seed % 2:
            decide(shop, graph)

        fresh, summary = fresh_load(shop, graph), graph.summary()
        assert in_order(lines(graph)) == in_order(lines(fresh)), day
        assert counts(graph) == counts(fresh), day
        if removed:  # an erasure cuts the feed
            since, replica = summary.commit, {address(line): line for line in lines(graph)}
        elif day % 2:
            for line in lines(graph, "export_changes", since=since):
                change = line.pop("change")
                assert (replica.pop(address(line), None) is None) == (change == "added")
                if change != "removed":
                    replica[address(line)] = line
            assert in_order(replica.values()) == in_order(lines(graph)), day
            since = summary.commit

    assert len(refolded_afresh) <= 4


def test_edges_take_an_increment_beside_a_type_that_is_folded_afresh(refolded_afresh, monkeypatch):
    shop, graph = Shop(Random(2)), Graph()
    graph.ingest(shop.manifest)
    partly = increments.Increment.of_vertices
    monkeypatch.setattr(
        increments.Increment,
        "of_vertices",
        lambda self, found, decided: partly(self, [t for t in found if t.type != "item"], decided),
    )
    shop.add_file("orders", 5)
    with monkeypatch.context() as patch:
        patch.setattr(tables, "refold_edges", None)
        graph.ingest(shop.manifest)

    assert refolded_afresh == ["item"]
    fresh = fresh_load(shop, graph)
    assert (in_order(lines(graph)), counts(graph)) == (in_order(lines(fresh)), counts(fresh))
