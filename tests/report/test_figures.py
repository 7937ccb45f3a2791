"""The page's numbers are those that the oracle counts, one record at a time."""

from collections import Counter, defaultdict
from copy import deepcopy
from random import Random

import pytest

from tests.report.reading import cards, examples, numbers, report, rows, section, summary, totals
from tests.support.builders import ingest
from tests.support.oracle import Oracle
from tests.support.worlds import WORLDS, people, staff

CASES = [*((draw, 0) for draw in WORLDS), (people, 1), (people, 2), (staff, 1), (staff, 2)]


@pytest.mark.parametrize(("draw", "seed"), CASES)
def test_the_figures_are_the_oracles(draw, seed):
    world = draw(Random(seed)).write()
    oracle = world.oracle()
    ingest(world.manifest)

    page = report()

    assert totals(page)["Vertices"] == len(oracle.vertices)
    assert totals(page)["Edges"] == len(oracle.edges)
    assert totals(page)["Contested values"] == sum(c["contested"] for c in oracle.counts.values())
    for name in oracle.types:
        check_sources(section(page, name), oracle, name)
        check_vertices(section(page, name), oracle, name)
        check_prospects(section(page, name), world, oracle, name)
    for row in rows(section(page, "Edges")) if oracle.declared else []:
        counts = oracle.counts[row["From"], row.get("Relation"), row["To"]]
        for column in ("Records", "Dropped", "Unresolved", "Ambiguous"):
            assert row[column] == counts[column.lower()]


def reached(oracle, name):
    """Each record of a type, with the ids of its vertices."""
    said = (f for f in oracle.fragments if f.type == name and not f.step.get("lookup_only"))
    return [(fragment, oracle._reach(fragment) or []) for fragment in said]


def resources_by_id(oracle, name):
    found = defaultdict(list)
    for fragment, ids in reached(oracle, name):
        for id in ids:
            found[id].append(fragment.resource)
    return found


def check_sources(shown, oracle, name):
    kind, expected = oracle.types[name], defaultdict(Counter)
    for fragment, ids in reached(oracle, name):
        column = "find" if ids else "no vertex"
        if ids and fragment.writes:
            names = [branch["id"] for branch in kind.branches] or ["keyed"]
            column = names[[*map(bool, kind.identifiers(fragment.values))].index(True)]
        expected[fragment.resource].update(["Records", column])
    for resources in map(set, resources_by_id(oracle, name).values()):
        for resource in resources:
            expected[resource].update({"Vertices": 1, "Of those, shared": len(resources) > 1})
    [card] = cards(shown, "sources")
    found = {row.pop("Source"): Counter(row) for row in rows(card)}
    found.pop("All", None)
    assert found == expected
    lost = sum(counts["no vertex"] for counts in expected.values())
    assert sum(summary(example)[2] for example in examples(shown, "losses")) == lost


def check_vertices(shown, oracle, name):
    behind = resources_by_id(oracle, name).values()
    sizes = sorted(map(len, behind), reverse=True)
    [card] = cards(shown, "sizes")
    assert sum(row["Vertices"] for row in rows(card)) == len(sizes)
    for row in rows(card):
        least, _, most = row["Records"].partition("–")
        assert row["Vertices"] == sum(int(least) <= size <= int(most or least) for size in sizes)
    largest = [summary(example)[2] for example in examples(shown, "largest")]
    assert largest == [size for size in sizes if size > 1][:5]
    for card in cards(shown, "overlaps"):
        found = {
            row["Known to"].removesuffix("alone").strip(): row["Vertices"] for row in rows(card)
        }
        assert found == Counter(" ".join(sorted(set(resources))) for resources in behind)


def check_prospects(shown, world, oracle, name):
    branches = oracle.types[name].branches
    lacking = [i for i, branch in enumerate(branches) if i and not branch.get("link")]
    for index, card in zip(lacking, cards(shown, "prospect"), strict=True):
        changed = deepcopy(world.manifest)
        Oracle(changed, {}).types[name].branches[index]["link"] = True
        after = Oracle(changed, world.data)
        pairs = zip(oracle._written(name), after._written(name), strict=True)
        moves = {(old.id, new.id) for old, new in pairs if old.id}
        fused = {new for new, count in Counter(new for _, new in moves).items() if count > 1}
        split = sum(count > 1 for count in Counter(old for old, _ in moves).values())
        expected = [len({old for old, new in moves if new in fused}), len(fused)] if fused else []
        expected += [split] if split else []
        vertices = [each.counts[name]["vertices"] for each in (after, oracle)]
        expected += vertices if vertices[0] != vertices[1] else []
        refused = [after.counts[name][count] for count in ("contested", "refused_sets")]
        assert numbers(card.find("p")) == expected + (refused if any(refused) else [])
