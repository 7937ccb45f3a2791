"""Linking joins vertices that share a value, unless a more trusted identifier forbids it."""

from random import Random

import networkx
import pytest

import onefold
from onefold import Graph
from tests.support.builders import (
    branch,
    edge,
    edges,
    exported,
    funnel,
    ingest,
    manifest,
    natural,
    values,
    vertex,
    vertices,
)
from tests.support.oracle import Oracle, digest


def linked(*resources, limit=1):
    branches = [branch("mail", limit=limit), branch("phone", link=True), branch("card", link=True)]
    person = funnel("person", branches, {"name": "name", "keep": "all"})
    return manifest([person], {name: [vertex("person")] for name in resources or ["crm"]})


def groups():
    return sorted("".join(sorted(names)) for names in values("name", "person").values())


def test_a_record_with_both_identifiers_joins_the_two_under_the_more_trusted():
    summary = ingest(linked(), crm="name,mail,phone\nA,a@x,\nB,,555\nC,a@x,555\n")

    assert values("name") == {digest("mail", mail="a@x"): ["A", "B", "C"]}
    assert summary.vertices["person"].joins == 1


def test_a_phone_shared_by_two_addresses_is_contested_and_links_nothing():
    summary = ingest(linked(), crm="name,mail,phone\nA,a@x,555\nB,b@x,555\nC,,555\n")

    assert groups() == ["A", "B", "C"]
    assert summary.vertices["person"].contested == 1
    [refusal] = Graph().contested()
    assert (refusal.value, refusal.against, refusal.held) == ("phone=555", "mail", 2)


def test_a_higher_limit_allows_the_join_and_the_smallest_digest_is_the_id():
    ingest(linked(limit=2), crm="name,mail,phone\nA,a@x,555\nB,b@x,555\n")

    assert list(vertices()) == [min(digest("mail", mail=mail) for mail in ("a@x", "b@x"))]


def test_a_group_already_past_a_limit_still_takes_a_record_that_adds_no_value():
    ingest(linked(), crm="name,mail,phone,card\nA,a@x,1,\nB,a@x,2,K\nC,,,K\n")

    assert groups() == ["ABC"]


def test_a_chain_of_allowed_links_stays_apart_if_the_whole_is_not_allowed():
    summary = ingest(linked(), crm="name,mail,phone,card\nA,a@x,,K\nB,,5,K\nC,,5,L\nD,d@x,,L\n")

    assert groups() == ["A", "BC", "D"]
    assert (summary.vertices["person"].contested, summary.vertices["person"].refused_sets) == (0, 1)
    assert sorted(refusal.value for refusal in Graph().contested()) == ["card=K", "card=L"]


def test_dropping_the_bridge_splits_the_vertex_and_the_id_map_tells_of_it():
    sources = {"crm": "name,mail,phone\nA,a@x,\nB,,555\n", "bridge": "name,mail,phone\nC,a@x,555\n"}
    ingest(linked("crm", "bridge"), **sources)

    Graph().drop("bridge")

    assert groups() == ["A", "B"]
    by_mail, by_phone = digest("mail", mail="a@x"), digest("phone", phone="555")
    moves = {(row["old_id"], row["new_id"]) for row in Graph().id_map().to_pylist()}
    assert moves == {(by_mail, by_mail), (by_mail, by_phone)}


def test_edges_and_lookups_follow_the_joined_vertex():
    person = funnel("person", ["mail", branch("phone", link=True)])
    resources = {
        "calls": [vertex("person", lookup_only=True), vertex("site")],
        "visits": [vertex("person"), vertex("site")],
        "crm": [vertex("person")],
    }
    ingest(
        manifest([person, natural("site", "code")], resources, [edge("person", "at", "site")]),
        calls="phone,code\n555,S1\n",
        visits="phone,code\n555,S2\n",
        crm="mail,phone\na@x,555\n",
    )

    ada = digest("mail", mail="a@x")
    assert edges() == [(ada, "at", "S1"), (ada, "at", "S2")]


@pytest.mark.parametrize("links", [300, 500, 1500])
def test_without_limits_the_vertices_are_the_connected_components(links):
    rng = Random(links)
    pairs = [(f"m{rng.randrange(500)}", f"p{rng.randrange(500)}") for _ in range(links)]

    ingest(linked(limit=links), crm=[{"name": m, "mail": m, "phone": p} for m, p in pairs])

    parts = networkx.connected_components(networkx.Graph(pairs))
    assert groups() == sorted("".join(sorted(n for n in part if n[0] == "m")) for part in parts)


@pytest.mark.parametrize("seed", range(6))
def test_with_limits_the_vertices_are_the_oracles(seed):
    rng = Random(seed)
    branches = [branch(f, link=rng.random() < 0.8, limit=rng.randint(1, 3)) for f in "abcd"]
    data = manifest([funnel("person", branches, "row")], {"crm": [vertex("person")]})
    records = [
        {"row": row} | {f: rng.randrange(150) for f in rng.sample("abcd", rng.randint(1, 3))}
        for row in range(300)
    ]
    oracle = Oracle(data, {"crm": {"crm.jsonl": records}})

    found = ingest(data, crm=records).vertices["person"]

    assert oracle.differences(exported()) == []
    expected = oracle.counts["person"]
    assert (found.contested, found.refused_sets) == (
        expected["contested"],
        expected["refused_sets"],
    )


def test_a_chain_a_hundred_times_longer_takes_only_a_few_more_rounds():
    def statements(length):
        chain = [{"mail": i // 2, "phone": (i + 1) // 2} for i in range(length)]
        inspection = onefold.inspect(linked(limit=length), {"crm": chain}, limit=1)
        assert inspection.summary.vertices["person"].vertices == 1
        return len(inspection.sql)

    assert statements(20_000) < 3 * statements(200)
