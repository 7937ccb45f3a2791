"""Junk, lists, refused sets and decisions at once give the vertices that the rules describe."""

import json
import os
from itertools import chain, combinations
from random import Random

import pytest

from onefold import Graph
from tests.support.builders import branch, funnel, ingest, manifest, vertex
from tests.support.oracle import digest
from tests.support.oracle.identity import VertexType
from tests.support.oracle.linking import link, own_key

SEEDS = range(*map(int, os.environ.get("ONEFOLD_SEEDS", "0,3").split(",")))
FIELDS = {"mail": 14, "phone": 22, "card": 22}
JUNK = ["none@junk.example", "X@JUNK.EXAMPLE", "n/a", "", None]


def crowd(draw):
    def value(field):
        return (
            draw.choice(JUNK) if draw.random() < 0.4 else f"{field}{draw.randrange(FIELDS[field])}"
        )

    def cell(field):
        is_list = draw.random() < (0.1 if field == "mail" else 0.3)
        return [value(field) for _ in range(draw.randint(0, 3))] if is_list else value(field)

    branches = [
        branch(field, link=True, limit=draw.choice([1, 1, 2]), ignore=["*@junk.example"])
        for field in FIELDS
    ]
    return funnel("person", branches), [{field: cell(field) for field in FIELDS} for _ in range(30)]


def assert_as_the_oracle(kind, carried, summary, **decisions):
    final, refused = link(kind.branches, [each for each in carried if any(each)], **decisions)
    ids = {record["row"]: record["id"] for record in Graph().records().to_pylist()}
    assert ids == {row: final.get(own_key(each)) for row, each in enumerate(carried, 1)}
    counts = summary.vertices["person"]
    assert (counts.contested, counts.refused_sets) == (
        refused["contested"],
        refused["refused_sets"],
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_each_record_is_in_the_oracles_vertex(seed, monkeypatch):
    person, records = crowd(draw := Random(seed))
    kind = VertexType(person)
    carried = list(map(kind.carried, records))

    summary = ingest(manifest([person], {"people": [vertex("person")]}), people=records)

    assert_as_the_oracle(kind, carried, summary)

    spelt = {
        digest(field, **{field: f"{field}{number}"}): json.dumps({field: f"{field}{number}"})
        for field, count in FIELDS.items()
        for number in range(count)
    }
    # Groups that share a value are drawn, so that the decisions meet links and refusals.
    keyed = [each for each in carried if any(each)]
    sharing = {
        (own_key(one), own_key(other))
        for one, other in combinations(keyed, 2)
        if own_key(one) != own_key(other) and set(chain(*one)) & set(chain(*other))
    }
    pairs = draw.sample(sorted(sharing), min(6, len(sharing)))
    pairs += [tuple(draw.sample(sorted(set(map(own_key, keyed))), 2)) for _ in range(2)]
    decisions = {"apart": pairs[:2], "same": pairs[2:]}
    monkeypatch.setattr("onefold.decisions.refuse_contradictions", lambda *_: None)
    rows = [
        {"verdict": verdict, "type": "person", "left": spelt[left], "right": spelt[right]}
        for verdict, chosen in decisions.items()
        for left, right in chosen
    ]

    assert_as_the_oracle(kind, carried, Graph().load_decisions(rows).summary, **decisions)
