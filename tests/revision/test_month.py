"""Daily loads with corrections, reviews, erasures and pushes end where a fresh load does.

For a month at full size, set TEST_MONTH=30,8000: the days, and the people of the first.
"""

import json
import os
from collections import defaultdict
from pathlib import Path
from random import Random

import psycopg
import pytest

from onefold import AmbiguousError, Graph
from tests.erasure.traces import stored_text
from tests.revision.month import IDENTIFIERS, Shop, shop_manifest, tags
from tests.support.builders import exported, in_order, saved
from tests.support.command import onefold

DAYS, PEOPLE = map(int, os.environ.get("TEST_MONTH", "5,40").split(","))
SEEDS = range(*map(int, os.environ.get("TEST_SEEDS", "1,2").split(",")))


def address(line):
    return tuple(map(line.get, ("type", "id", "source", "relation", "target")))


def identifiers(properties):
    return {value for name in IDENTIFIERS for value in properties.get(name) or ()}


def without_ids(lines):
    """Stable ids depend on the order of events, so people go by what they hold."""
    names = {
        line["id"]: json.dumps(line["properties"]) for line in lines if line.get("type") == "person"
    }
    return in_order(
        line | {end: names[line[end]] for end in ("id", "source") if line.get(end) in names}
        for line in lines
    )


class Operator:
    """Runs the shop's graph, and keeps a copy by the change feed."""

    def __init__(self, shop, database):
        self.shop, self.database, self.graph = shop, database, Graph()
        self.copy, self.since = {}, 0
        self.issued = {}
        """The identifiers that each id had when it was last seen."""
        self.together = defaultdict(set)
        self.forgotten, self.accepted = set(), 0

    def follow_feed(self):
        for line in exported("--changes", "--since", self.since):
            change = line.pop("change")
            assert (self.copy.pop(address(line), None) is None) == (change == "added")
            if change == "removed":
                continue
            self.copy[address(line)] = line
            if line.get("type") == "person":
                self.issued[line["id"]] = held = identifiers(line["properties"])
                for tag in tags(held):
                    self.together[tag] |= tags(held)
        self.since = self.graph.summary().commit

    def named(self, member):
        return f"account={member['account']}"

    def members(self, count):
        """Some that nobody has decided about."""
        undecided = [
            member
            for tag, member in self.shop.members.items()
            if self.together[tag] == {tag} and "account" in member
        ]
        return self.shop.draw.sample(undecided, count)

    def correct(self):
        a, b, c, d = map(self.named, self.members(4))
        onefold("decide", "apart", "person", a, "vs", b, "--note", f"{a} is not {b}")
        onefold("decide", "same", "person", c, "vs", d, "--note", f"{c} is {d}")

    def undo(self):
        onefold(
            "decide", "undo", self.shop.draw.choice(self.graph.decisions()["number"].to_pylist())
        )

    def review(self):
        fields = ("--field", "name", "--field", "street", "--field", "town")
        earlier = len(self.graph.decisions())
        onefold("match", "person", *fields, "--accept", 0.9)
        self.accepted += len(self.graph.decisions()) - earlier

    def forget(self):
        """A member, and someone who has left and has no vertex any more."""
        people = [line for line in self.copy.values() if line.get("type") == "person"]
        seen = tags([line["properties"] for line in people])
        gone = [row for row in self.shop.left if not tags(row) & (seen | self.forgotten)]
        gone = [row for row in gone if "account" in row]
        for member in [*self.members(1), *gone[:1]]:
            (tag,) = tags(member["number"])
            values = {member["account"], member["email"], member["number"]}
            values |= {
                r["email"] for r in self.shop.said["crm"] if r["number"] in values and "email" in r
            }
            # The request is about a person, who may be several vertices.
            for line in people:
                if tag in tags(line["properties"]):
                    values |= identifiers(line["properties"])
            ids = [line["id"] for line in people if tag in tags(line["properties"])]
            Path("requests").write_text("\n".join(ids or [self.named(member)]))
            onefold("forget", "person", "--file", "requests")
            self.shop.erased |= values
            self.shop.retire(tag)
            self.forgotten.add(tag)
        assert not tags(stored_text()) & self.forgotten
        self.copy, self.since = {}, 0

    def leads(self, id):
        try:
            found = self.graph.get("person", id)
        except AmbiguousError as error:
            return error.vertices
        return [found] if found else []

    def kin(self, people):
        """All who were ever one vertex with those, or with such a one."""
        more = people.union(*(self.together[tag] for tag in people))
        return people if more == people else self.kin(more)

    def database_rows(self, table, *columns):
        with psycopg.connect(self.database) as connection:
            query = f'SELECT {", ".join(columns)} FROM "{table}"'
            return sorted(connection.execute(query).fetchall(), key=str)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_month(seed, postgres, request):
    if PEOPLE < 10_000 and seed % 4 < 2:
        request.getfixturevalue("forced_increments")
    shop, data = Shop(Random(seed), PEOPLE), shop_manifest(stable_ids=bool(seed % 2))
    operator = Operator(shop, postgres)
    chores = [None, operator.correct, operator.review, operator.forget, operator.undo]
    for day in range(1, DAYS + 1):
        shop.write_day(day)
        assert "Warning" not in onefold("ingest", saved(data), "--prune").output
        operator.follow_feed()
        if chore := chores[(day - 1) % len(chores)]:
            chore()
            operator.follow_feed()
        onefold("push", postgres, "--records")

    lines = exported()
    assert operator.accepted
    assert in_order(operator.copy.values()) == in_order(lines)
    assert not tags(stored_text()) & operator.forgotten
    check_database(operator, lines)
    check_ids(operator, lines)
    onefold("verify")

    shop.write_archive(Path("archive"))
    onefold("ingest", saved(data, "archive/manifest.yaml"), "--store", "fresh")
    Graph("fresh").load_decisions(operator.graph.decisions())
    fresh, same = exported("--store", "fresh"), without_ids if seed % 2 else in_order
    assert set(same(lines)) == set(same(fresh))
    counts = [graph.summary().vertices["page"] for graph in (operator.graph, Graph("fresh"))]
    assert counts[0].records == counts[1].records


def check_database(operator, lines):
    def rows(kind, name, *cells):
        found = (line | line["properties"] for line in lines if line.get(kind) == name)
        return sorted((tuple(map(line.get, cells)) for line in found), key=str)

    held = ("name", "town", *IDENTIFIERS)
    assert operator.database_rows("person", "_id", *held) == rows("type", "person", "id", *held)
    assert operator.database_rows("order", "_id", "total") == rows("type", "order", "id", "total")
    for table in ("person__viewed__page", "person__placed__order", "order__has__product"):
        expected = rows("relation", table.split("__")[1], "source", "target")
        assert operator.database_rows(table, "_source", "_target") == expected
    for table, expected in [
        ("_records", operator.graph.records()),
        ("_retired_ids", operator.graph.id_map(since=0)),
    ]:
        found = operator.database_rows(table, *(f'"{name}"' for name in expected.column_names))
        assert found == sorted((tuple(row.values()) for row in expected.to_pylist()), key=str)


def check_ids(operator, lines):
    """Every id leads to what has become of its vertex, and to no stranger."""
    today = {line["id"]: line["properties"] for line in lines if line.get("type") == "person"}
    cookies = {cookie for each in today.values() for cookie in each.get("cookie", ())}
    mapped = defaultdict(set)
    for row in operator.graph.id_map(since=0).to_pylist():
        mapped[row["old_id"]] |= {row["new_id"]} - {None}
    for id, held in operator.issued.items():
        if id in today:
            continue
        heirs = {vertex.id for vertex in operator.leads(id)}
        if tags(held) & operator.forgotten:
            assert id not in mapped
        else:
            assert id in mapped
            # If an id came back and retired again, the map has the heirs of both its lives.
            assert heirs <= mapped[id]
            assert bool(heirs) == bool(mapped[id])
            heirs = mapped[id]
        now = {value for heir in heirs for value in identifiers(today[heir])}
        assert held & cookies <= now, id
        assert all(tags(today[heir]) & operator.kin(tags(held)) for heir in heirs), id
