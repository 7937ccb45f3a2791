"""Which value survives."""

import hashlib
import json

import pytest

from onefold import Graph
from tests.support.builders import (
    branch,
    edge,
    edges,
    funnel,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    typed,
    values,
    vertex,
    vertices,
    write,
)
from tests.support.oracle import survivor

RULES = {
    "first": "elm",
    "last": "fir",
    "longest": "birch",
    "min": "ash",
    "max": "yew",
    "most_frequent": "oak",
    "all": ["elm", "oak", "birch", "yew", "ash", "fir"],
}


def two_sources(properties, **model):
    """The same properties on a vertex and on an edge, from the resources `old` and `new`."""
    types = [natural("a", "x", *properties), natural("b", "y")]
    resources = {name: [vertex("a"), vertex("b")] for name in ("old", "new")}
    return manifest(types, resources, [edge("a", "to", "b", *properties)], **model)


def said(names, **words_by_day):
    return [{"x": 1, "y": 2, "day": d} | dict.fromkeys(names, w) for d, w in words_by_day.items()]


def test_every_rule_picks_its_value_for_vertices_and_for_edges():
    keeps = {name: name for name in RULES}
    keeps |= {"latest": {"latest": "day"}, "prefer": {"prefer": ["new"]}}
    properties = ["day", *({"name": name, "keep": keep} for name, keep in keeps.items())]

    ingest(
        two_sources(properties),
        old=said(keeps, a="", b="elm", c="oak", y="birch", d="oak"),
        new=said(keeps, e="yew", f="ash", g="fir", z=None),
    )

    on_vertex = {name: values(name, "a")["1"] for name in ("latest", "prefer", *RULES)}
    assert on_vertex == RULES | {"latest": "birch", "prefer": "fir"}
    assert edges(*keeps) == [("1", "to", "2", *RULES.values(), "birch", "yew")]


@pytest.mark.parametrize(("policy", "expected"), [("ignore", "elm"), ("upsert", "oak")])
def test_an_edge_keeps_its_first_value_unless_it_upserts(policy, expected):
    data = two_sources(["tree"], edges_on_duplicate=policy)

    ingest(data, old="x,y,tree\n1,2,\n1,2,elm\n", new="x,y,tree\n1,2,oak\n1,2,\n")

    assert edges("tree") == [("1", "to", "2", expected)]


def test_files_fold_in_the_order_of_their_names_whenever_they_came():
    write("items-b.csv", "id,tree\n1,oak\n")
    ingest(items("tree"))
    write("items-a.jsonl", '{"id": 1, "tree": "elm"}\n')

    ingest(items("tree"))

    assert values("tree") == {"1": "oak"}


def test_zero_and_false_are_values_and_an_empty_one_never_erases():
    records = [{"id": 1, "n": 5, "ok": True}, {"id": 1, "n": 0, "ok": False}, {"id": 1, "n": ""}]

    ingest(items("n", "ok"), items=records)

    assert (values("n"), values("ok")) == ({"1": 0}, {"1": False})


def test_rules_compare_values_in_their_declared_type():
    properties = [
        typed("top", "INT", keep="max"),
        typed("usual", "INT", keep="most_frequent"),
        typed("seen", "DATETIME"),
        {"name": "note", "keep": {"latest": "seen"}},
    ]
    rows = (
        "id,top,usual,seen,note\n1,10,07,2024-01-01T10:00Z,new\n1,9,7,2024-01-01T11:00+05:00,old\n"
    )

    ingest(items(*properties), items=rows + "1,n/a,8,,undated\n")

    assert [values(name)["1"] for name in ("top", "usual", "note")] == [10, 7, "new"]


def test_keep_all_gathers_the_items_of_lists():
    records = [{"id": 1, "tags": ["b", "a"]}, {"id": 1, "tags": ["c", "b"]}]

    ingest(items({"name": "tags", "keep": "all"}), items=records)

    assert values("tags") == {"1": ["b", "a", "c"]}


def test_keep_all_gathers_lone_values_and_lists_alike():
    records = [{"id": 1, "tags": ["b", "a"]}, {"id": 1, "tags": "c"}]

    ingest(items({"name": "tags", "keep": "all"}), items=records)

    assert values("tags") == {"1": ["b", "a", "c"]}


def test_the_last_row_wins_in_a_file_that_is_read_in_parallel():
    rows = "".join(f"{row % 3},{row},{'x' * 60}\n" for row in range(300_000))

    ingest(items("row"), items="id,row,filler\n" + rows)

    assert values("row") == {"0": "299997", "1": "299998", "2": "299999"}


def test_the_last_file_wins_though_an_earlier_one_takes_longer_to_read():
    write("items-a.csv", "id,row\n" + "".join(f"{row % 3},a{row}\n" for row in range(300_000)))
    write("items-b.csv", "id,row\n0,b\n1,b\n")
    write("items-c.csv", "id,row\n0,c\n")

    ingest(items("row"))

    assert values("row") == {"0": "c", "1": "b", "2": "a299999"}


@pytest.mark.parametrize(
    "offered",
    [
        [2.5, -1.0, 10.25, 2.5, 3.5],
        [True, False, False],
        [[2], [1, 5], [2], [3]],
        ["é", "z", "Z", "z"],
    ],
    ids=str,
)
def test_every_rule_serves_every_kind_of_value(offered):
    names = [name for name in RULES if name != "all"]
    said = [("items", {"id": 1} | dict.fromkeys(names, value)) for value in offered]

    ingest(items(*({"name": n, "keep": n} for n in names)), items=[record for _, record in said])

    expected = {name: survivor(name, name, said, "last") for name in names}
    assert vertices() == {"1": {"id": 1, **expected}}
    assert Graph().explain("item", "1")[0].properties == {"id": 1, **expected}


@pytest.mark.parametrize(
    "time", ["0000-01-01", "0001-01-01T00:00:00+02:00", "9999-12-31T23:30:00-05:00"]
)
def test_a_time_outside_the_years_that_programs_can_read_is_a_bad_row(time):
    rows = f"id,seen\n1,0001-01-01\n2,9999-12-31T23:59:59\n3,{time}\n"

    message = refusal(items(typed("seen", "DATETIME")), items=rows)

    assert f"line 4: 'seen' is declared DATETIME, but holds \"{time}\"" in message
    assert "outside the years 1 to 9999" in message
    assert "line 2" not in message and "line 3" not in message


def test_a_funnels_vertex_has_its_own_branchs_values_and_the_last_of_the_others():
    branches = [branch("a", "b", when_all_present=["a"]), branch("b", "c"), branch("c")]
    data = manifest([funnel("thing", branches)], {"rows": [vertex("thing")]})

    ingest(data, rows="a,b,c\nx,,1\nx,,2\nx,,\nx,x,\n,x,x\n,,x\n,x,\n")

    keys = [
        ({"_branch": "a_b", "a": "x", "b": ""}, {"a": "x", "c": "2"}),
        ({"_branch": "a_b", "a": "x", "b": "x"}, {"a": "x", "b": "x"}),
        ({"_branch": "b_c", "b": "x", "c": "x"}, {"b": "x", "c": "x"}),
        ({"_branch": "c", "c": "x"}, {"c": "x"}),
    ]
    assert vertices() == {
        hashlib.sha256(json.dumps(key).encode()).hexdigest(): held for key, held in keys
    }


@pytest.mark.parametrize("odd", [" e", "e\u200b", "e\u00a0"], ids=ascii)
@pytest.mark.parametrize("is_later", [False, True])
def test_one_file_with_plain_keys_does_not_spare_the_others_their_cleaning(odd, is_later):
    write("items-1.jsonl", '{"id": "e", "n": "1"}\n')
    if is_later:
        ingest(items("n"))
    write("items-2.jsonl", json.dumps({"id": odd, "n": "2"}) + "\n")

    ingest(items("n"))

    assert values("n") == {"e": "2"}
