"""`same` only joins, `apart` parts its sides, and `undo` restores."""

import os
from collections import defaultdict
from itertools import combinations
from random import Random

import pytest

from onefold import Graph, OnefoldError
from onefold.errors import ChangedError
from tests.support.builders import branch, funnel, ingest, manifest, vertex

SEEDS = range(*map(int, os.environ.get("ONEFOLD_SEEDS", "0,1").split(",")))


def load(*rows, limit=1, order=("mail", "phone", "name")):
    """Each row is `mail,phone,name`, and all but the first branch link."""
    links = [branch(field, link=True) for field in order[1:]]
    person = funnel("person", [branch(order[0], limit=limit), *links])
    people = "\n".join(["mail,phone,name", *rows, ""])
    ingest(manifest([person], {"people": [vertex("person")]}), {"rekey": True}, people=people)


def decide(verdict, first, second):
    decided = Graph().decide(verdict, "person", f"people.csv:{first}", f"people.csv:{second}")
    return decided.summary.vertices["person"]


def ids():
    return {record["row"]: record["id"] for record in Graph().records().to_pylist()}


def together():
    rows = defaultdict(list)
    for row, id in sorted(ids().items()):
        rows[id].append(row)
    return list(rows.values())


def test_same_keeps_a_link_that_the_joined_vertex_would_not_allow():
    load("ann@x,1,Ann", "bea@x,,Bea", ",2,Bea")
    assert together() == [[1], [2, 3]]

    decide("same", 1, 2)

    assert together() == [[1, 2, 3]]


def test_same_settles_the_values_that_the_two_contested():
    load("ann@x,1,Ann", "ann@y,1,Ann", ",1,Ann", ",,Ann", "bea@x,2,", "cy@x,2,", ",2,")

    assert decide("same", 1, 2).contested == 1
    assert together() == [[1, 2, 3, 4], [5], [6], [7]]


@pytest.mark.parametrize(
    "rows",
    [
        ["ann@x,1,", "ann@y,1,", ",1,Nan", ",,Nan"],  # a third has a link of its own
        ["ann@x,,Ann", "ann@y,,Ann", ",5,Ann"],  # is keyed by another value
        ["ann@x,1,", "ann@y,,Ann", ",1,Ann", ",,Ann"],  # had linked to one of the two
    ],
)
def test_records_that_were_in_doubt_between_the_two_join_them(rows):
    load(*rows)

    assert decide("same", 1, 2).contested == 0
    assert len(together()) == 1


def test_same_leaves_a_record_in_doubt_between_one_side_and_a_stranger():
    load("ann@x,,Ann", "ann@y,,", ",1,Ann", "bea@x,,Ann")

    assert decide("same", 1, 2).contested == 1
    assert together() == [[1, 2], [3], [4]]


@pytest.mark.parametrize(
    ("rows", "later", "expected"),
    [
        (["ada@x,,", ",1,"], ["jon@x,1,", ",,Jon", "jon@x,,Jon"], [[1, 2], [3, 4, 5]]),
        (["ada@x,,", ",1,Abara"], ["jon@x,,Abara"], [[1, 2], [3]]),
        ([",1,", ",2,"], ["ada@x,1,", "jon@x,2,"], [[1, 2], [3], [4]]),
        ([",1,", ",2,"], ["ada@x,1,"], [[1, 2, 3]]),
    ],
)
def test_later_records_pass_no_limit_by_way_of_a_same(rows, later, expected, forced_increments):
    load(*rows)
    decide("same", 1, 2)

    load(*rows, *later)

    assert together() == expected
    assert bool(Graph().contested()) == (len(expected) > 1)


def test_a_same_does_not_pass_to_the_other_holder_of_a_shared_phone():
    load("ada@x,1,", ",1,", "jon@x,1,")
    decide("same", 1, 2)

    load("ada@x,,", ",1,", "jon@x,1,")

    assert together() == [[1, 2], [3]]


@pytest.mark.parametrize(("named", "expected"), [(1, [[1, 3], [2]]), (2, [[1], [2, 3]])])
def test_same_stays_with_the_named_part_of_a_vertex(named, expected):
    load("ann@x,,", "ann@y,,", "ann@z,,")
    decide("same", 1, 2)
    decide("same", named, 3)

    Graph().undo(1)

    assert together() == expected


def test_same_follows_its_identifier_into_several_groups_of_one_vertex(forced_increments):
    load(",,Ann", ",,Annie")
    decide("same", 1, 2)

    load("ann@x,,Ann", ",,Annie", ",1,Ann")

    assert together() == [[1, 2, 3]]
    assert Graph().explain("person", {"name": "Annie"})[0].decisions


def test_apart_holds_where_a_rekey_gives_two_identifiers_one_key():
    rows = ["ann@x,1,", "bea@x,1,", "ann@x,,"]
    load(*rows)
    Graph().decide("apart", "person", {"mail": "ann@x"}, {"mail": "bea@x"})

    load(*rows, order=("phone", "mail", "name"))

    assert together() == [[1, 3], [2]]


def test_apart_takes_out_its_record_on_whichever_side_it_was_named(forced_increments):
    person = funnel("person", ["mail", "phone"])
    data = manifest([person], {"people": {"pipeline": [vertex("person")], "primary_key": ["no"]}})
    ingest(data, people="no,mail,phone\nW,wil@x,1\nH,hal@x,2\n")
    Graph().decide("apart", "person", {"mail": "wil@x"}, "people.csv:2")

    ingest(data, people="no,mail,phone\nW,wil@x,1\nH,wil@x,2\n")

    assert together() == [[1], [2]]


def test_a_record_keeps_its_key_when_it_is_apart_from_a_group_that_it_links_to():
    load("ann@x,1,Ann", "ann@x,1,Annie", ",1,")

    Graph().decide("apart", "person", "people.csv:1", {"phone": "1"})

    assert together() == [[1, 2], [3]]


def test_apart_takes_a_linked_record_from_both_sides_of_a_same():
    load("ann@x,1,", "ann@y,,", ",1,")
    decide("same", 1, 2)

    decide("apart", 3, 2)

    assert together() == [[1, 2], [3]]


@pytest.mark.parametrize("sides", [(2, 3), (2, 4)])
def test_same_is_refused_if_any_records_of_the_two_are_apart(sides):
    load("ann@x,1,", ",1,", "bea@x,2,", ",2,")
    decide("apart", *sides)

    with pytest.raises(OnefoldError, match=r"contradicts the decisions 1 \(apart\)"):
        decide("same", 1, 3)


def test_same_is_taken_if_an_apart_only_concerns_a_neighbour():
    load("ann@x,,", "ann@y,1,", "bea@x,1,")
    decide("apart", 1, 3)

    decide("same", 1, 2)

    assert together() == [[1, 2], [3]]


def test_apart_wins_if_later_links_set_it_against_a_same():
    rows = ["ann@x,,", "bea@x,,", ",1,", ",2,"]
    load(*rows)
    decide("same", 1, 2)
    decide("apart", 3, 4)

    load(*rows, "ann@x,1,", "bea@x,2,")

    assert together() == [[1, 3, 5], [2, 4, 6]]
    assert Graph().summary().vertices["person"].overruled == 1


def test_a_record_that_was_taken_out_can_be_taken_out_of_its_next_group():
    load(",1,Ann", ",1,Bea", ",,Ann")
    decide("apart", 1, 2)

    decide("apart", 1, 3)

    assert together() == [[1], [2], [3]]


def test_a_row_that_may_have_moved_since_it_was_seen_is_refused():
    load("ann@x,1,", "ann@x,2,", "ann@x,3,")
    seen = Graph().summary().commit
    load("ann@x,2,", "ann@x,1,", "ann@x,3,")

    with pytest.raises(ChangedError, match="rows may have moved"):
        Graph().decide("apart", "person", "people.csv:1", "people.csv:3", unchanged_since=seen)

    assert not Graph().decisions()


def pairs(ids):
    return {(a, b) for a, b in combinations(sorted(ids), 2) if ids[a] == ids[b]}


@pytest.mark.parametrize("seed", SEEDS)
def test_any_decision_does_what_it_says_and_undo_restores(seed):
    draw = Random(seed)
    rows = [
        [
            f"{field}{draw.randrange(14)}" if draw.random() < share else ""
            for field, share in (("mail", 0.4), ("phone", 0.6), ("name", 1))
        ]
        for _ in range(24)
    ]
    load(*map(",".join, rows), limit=draw.choice([1, 1, 2]))
    states = [ids()]

    for verdict in draw.sample(["same", "same", "apart", "apart"], 4):
        before, had = states[-1], pairs(states[-1])
        parted = set(combinations(before, 2)) - had
        a, b = draw.choice(sorted(had if verdict == "apart" and had else parted))
        refused = {each.value.partition("=")[2] for each in Graph().contested()}
        try:
            decide(verdict, a, b)
        except OnefoldError:
            assert ids() == before
            continue
        states.append(after := ids())

        assert (after[a] == after[b]) == (verdict == "same")
        gained = [(x, y) for x, y in pairs(after) - had]
        if verdict == "same":
            assert had <= pairs(after)
            # Beside the two vertices, only records that are keyed by a value which they contested.
            others = {row for pair in gained for row in pair}
            others -= {row for row in before if before[row] in (before[a], before[b])}
            assert {next(filter(None, rows[row - 1])) for row in others} <= refused
        else:
            # Only a value that was refused can link now, unless a record lost its key.
            freed = {after[row] for row in after if refused.intersection(rows[row - 1])}
            assert {after[x] for x, _ in gained} <= freed | {after[a]}

    for number in reversed(Graph().decisions()["number"].to_pylist()):
        Graph().undo(number)
        states.pop()
        assert ids() == states[-1]
