"""Through any history, every id that was issued leads to its heirs and to nobody else.

The histories add, edit and drop records, change the funnel, and forget somebody.
"""

import os
from collections import defaultdict
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

from onefold import AmbiguousError, Graph
from tests.support.builders import branch, funnel, ingest, manifest, vertex, write
from tests.support.oracle import digest
from tests.support.oracle.history import State, heirs

SEEDS = range(*map(int, os.environ.get("ONEFOLD_SEEDS", "0,1").split(",")))
FUNNELS = [
    [branch("mail"), branch("phone", link=True)],
    [branch("mail", limit=2), branch("phone", link=True)],
    [branch("phone"), branch("mail", link=True)],
    [branch("mail"), branch("phone")],
]


class People:
    """Files of numbered people, whose identifiers come from small pools."""

    def __init__(self, draw, is_stable):
        self.draw, self.is_stable = draw, is_stable
        self.branches, self.files, self.last = FUNNELS[0], {}, 0
        self.forgotten_rows, self.forgotten_values = set(), set()
        self.add_file(), self.add_file()

    def identifiers(self):
        mail, phone = self.draw.choice([*"abcdefg", "", "", ""]), self.draw.choice([*"uvwxyz", ""])
        drawn = {"mail": mail and f"{mail}@mail.test", "phone": phone and f"phone-{phone}"}
        return {f: "" if value in self.forgotten_values else value for f, value in drawn.items()}

    def add_file(self):
        self.files[f"people-{self.last}.csv"] = rows = {}
        for _ in range(3):
            self.add(rows)

    def add(self, rows):
        self.last += 1
        rows[f"p{self.last}"] = self.identifiers()

    def change(self):
        name = self.draw.choice(list(self.files))
        rows, kind = self.files[name], self.draw.random()
        row = self.draw.choice(list(rows))
        if kind < 0.45:
            field = self.draw.choice(["mail", "phone"])
            rows[row] = rows[row] | {field: self.identifiers()[field]}
        elif kind < 0.65:
            self.add(rows)
            del rows[row]
        elif kind < 0.75:
            self.add_file()
        elif kind < 0.87 and len(self.files) > 1:
            del self.files[name]
            Path(name).unlink(missing_ok=True)
        else:
            self.branches = self.draw.choice(FUNNELS)

    def ingest(self, graph):
        for name, rows in self.files.items():
            lines = [f"{no},{row['mail']},{row['phone']}\n" for no, row in rows.items()]
            write(name, "no,mail,phone\n" + "".join(lines))
        person = funnel("person", self.branches, stable_ids=self.is_stable)
        people = {"pipeline": [vertex("person")], "primary_key": ["no"]}
        declared = manifest([person], {"people": people})
        commit = graph.ingest(declared, rekey=True, prune=True, accept_losses=True).commit
        return commit, self.state()

    def state(self):
        rows = (item for rows in self.files.values() for item in rows.items())
        return State(self.branches, {no: row for no, row in rows if no not in self.forgotten_rows})

    def forget(self, graph, ids):
        """Erase somebody who shares no identifier. Their rows stay in the files."""
        state = self.state()
        for each in sorted(ids, key=sorted):
            own = state.identifiers(each)
            if not any(own & state.identifiers(other) for other in ids if other != each):
                self.forgotten_rows |= each
                self.forgotten_values |= {value for _, value in own}
                erased = {ids[each]} | {
                    id for id, to in mapped(graph, 0).items() if ids[each] in to
                }
                return graph.forget("person", ids[each]).commit, erased
        return graph.summary().commit, set()


def readable_content():
    paths = [path for path in Path(".onefold").rglob("*") if path.is_file()]
    return "".join(
        str(pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes())
        for path in paths
    )


def ids_of(graph):
    members = defaultdict(set)
    for record in graph.records().to_pylist():
        members[record["id"]].add(record["key"])
    return {frozenset(keys): id for id, keys in members.items() if id}


def mapped(graph, since):
    leads = defaultdict(set)
    for row in graph.id_map(since=since).to_pylist():
        leads[row["old_id"]] |= {row["new_id"]} - {None}
    return dict(leads)


def heirs_of(before, after):
    """For each vertex, those that must be its heirs and those that may be."""
    sure, possible = {}, {}
    for each in before.vertices:
        by_record, by_identifier = heirs(before, after, each)
        is_bereft = not each <= after.records.keys() and before.fields == after.fields
        same_key = {v for v in after.vertices if before.key_of[each] in after.identifiers(v)}
        sure[each] = by_record | (by_identifier if is_bereft else set())
        possible[each] = by_record | by_identifier | same_key
    return sure, possible


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("is_stable", "in_increments"), [(False, False), (True, False), (True, True)]
)
def test_ids_follow_their_heirs(seed, is_stable, in_increments, request):
    if in_increments:
        request.getfixturevalue("forced_increments")
    people, graph = People(Random(f"{seed} {is_stable} {in_increments}"), is_stable), Graph()
    commit, after = people.ingest(graph)
    now = ids_of(graph)
    descendants = {id: {each} for each, id in now.items()}
    carried = {id: after.identifiers(each) for each, id in now.items()}

    for day in range(4):
        if day == 2:
            commit, erased = people.forget(graph, now)
            after, now = (
                people.state(),
                {v: id for v, id in now.items() if not v <= people.forgotten_rows},
            )
            assert ids_of(graph) == now
            descendants = {id: each for id, each in descendants.items() if id not in erased}
        people.change(), people.change()
        since, before, was = commit, after, now
        commit, after = people.ingest(graph)
        now, leads = ids_of(graph), mapped(graph, since)
        assert set(now) == after.vertices, day  # so no two vertices have one id
        sure, possible = heirs_of(before, after)
        holder = {id: each for each, id in now.items()}

        for each, id in was.items():
            reached = {holder[heir] for heir in leads.get(id, {id})}
            assert sure[each] <= reached <= possible[each], (day, each)
            if is_stable and id in holder:
                assert holder[id] in possible[each], (day, each)
            elif is_stable and sure[each]:  # it was joined to a vertex whose id stays
                assert any(reached & possible[other] for other in was if other != each), (day, each)
        if is_stable:
            for id in holder.keys() & carried.keys() - set(was.values()):  # it came back
                assert carried[id] & after.identifiers(holder[id]), (day, holder[id])

        for id, found in descendants.items():
            descendants[id] = {heir for each in found for heir in sure[each]}
        for id, each in holder.items():
            descendants[id] = {each}
            carried[id] = carried.get(id, set()) | after.identifiers(each)

    leads = mapped(graph, 0)
    for id, found in descendants.items():
        if id in holder:
            assert graph.get("person", id).id == id
            continue
        sure = {now[each] for each in found}
        assert sure <= leads[id] <= holder.keys()
        try:  # `get` follows the id's last vertex, and the map also parts that left it before
            heir = graph.get("person", id)
        except AmbiguousError:
            assert len(leads[id]) > 1
        else:
            assert sure <= ({heir.id} if heir else set()) <= leads[id]
    assert graph.verify().is_sound
    content = readable_content()
    assert not [value for value in people.forgotten_values if value in content]


def test_an_id_that_came_back_and_retired_again_leads_to_its_last_heir():
    declared = manifest([funnel("person", FUNNELS[0])], {"people": [vertex("person")]})
    for row in (",x", ",y", ",x", "c,x"):
        ingest(declared, people=f"mail,phone\n{row}\n")

    leads = mapped(Graph(), 0)

    assert leads[digest("phone", phone="x")] == {digest("mail", mail="c")}


def test_a_deleted_record_is_followed_by_each_of_its_identifiers():
    people = {"pipeline": [vertex("person")], "primary_key": ["no"]}
    declared = manifest([funnel("person", FUNNELS[0])], {"people": people})

    ingest(declared, people="no,mail,phone\n1,a,x\n")
    ingest(declared, people="no,mail,phone\n2,a,y\n3,,x\n")

    id = digest("mail", mail="a")
    assert mapped(Graph(), 1) == {id: {id, digest("phone", phone="x")}}


def test_an_id_that_outlived_a_split_and_then_ended_leads_to_the_part_that_left():
    people = {"pipeline": [vertex("person")], "primary_key": ["no"]}
    declared = manifest([funnel("person", FUNNELS[0])], {"people": people})
    for rows in ("1,a,\n2,a,", "1,a,\n2,b,", "1,c,\n2,b,", "2,b,"):
        ingest(declared, people=f"no,mail,phone\n{rows}\n")

    id, heir = digest("mail", mail="a"), digest("mail", mail="b")
    assert Graph().get("person", id).id == heir
    assert Graph().lookup("person", [{"_id": id}])["_id"].to_pylist() == [heir]
