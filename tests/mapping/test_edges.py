"""Which vertices an edge joins, and what becomes of one that cannot land."""

import pytest

from onefold import Graph
from tests.support.builders import (
    descend,
    edge,
    edges,
    funnel,
    ingest,
    join,
    join_roles,
    manifest,
    natural,
    refusal,
    typed,
    values,
    vertex,
    write,
)
from tests.support.oracle import digest

BY_BADGE = [{"name": "by_badge", "fields": ["badge"]}]
PERSON = natural("person", "id", "name", secondary_identities=BY_BADGE)
SITE = natural("site", "code", "name")
AT, OWNS, HOSTS = (
    edge("person", "at", "site"),
    edge("person", "owns", "site"),
    edge("site", "hosts", "person"),
)
BOTH = [vertex("person"), vertex("site")]


def graph(declared, **resources):
    return manifest([PERSON, SITE], resources, declared)


def selector(declared):
    return [{key: declared[key] for key in ("source", "target", "relation")}]


@pytest.mark.parametrize(
    ("options", "relations"),
    [
        ({}, {"at", "owns", "hosts"}),
        ({"infer_edges": False}, set()),
        ({"infer_edge_only": selector(AT)}, {"at"}),
        ({"infer_edge_except": selector(AT)}, {"owns", "hosts"}),
        ({"pipeline": [*BOTH, join("person", "at", "site")]}, {"at", "hosts"}),
    ],
)
def test_declared_edges_are_inferred_unless_a_step_or_an_option_says_no(options, relations):
    ingest(graph([AT, OWNS, HOSTS], rows={"pipeline": BOTH} | options), rows="id,code\n1,S\n")

    assert {relation for _, relation, _ in edges()} == relations


def test_a_row_that_a_role_step_skips_is_not_left_to_inference():
    how = {"relation_field": "how", "relation_map": {"A": "at"}, "relation_map_only": True}
    steps = [
        vertex("person", role="p"),
        vertex("site", role="s"),
        join_roles("p", None, "s", **how),
    ]

    ingest(graph([AT, OWNS], rows=steps), rows="id,code,how\n1,S,A\n2,S,owns\n3,S,\n")

    assert edges() == [("1", "at", "S")]


def test_a_field_may_name_any_relation_of_an_edge_declared_without_one():
    steps = [*BOTH, join("person", None, "site", relation_field="how")]
    declared = [edge("person", None, "site", "since")]

    ingest(graph(declared, rows=steps), rows="id,code,how,since\n1,S,built,1990\n1,S,sold,2001\n")

    assert edges("since") == [("1", "built", "S", "1990"), ("1", "sold", "S", "2001")]


def test_links_make_several_edges_in_one_step():
    sites = [vertex("site", {"code": role}, role=role) for role in ("work", "home")]
    links = [{"target_role": "work", "relation": "at"}, {"target_role": "home", "relation": "owns"}]
    step = {"edge": {"links": [link | {"source_role": "p"} for link in links]}}

    ingest(
        graph([AT, OWNS], rows=[vertex("person", role="p"), *sites, step]),
        rows="id,work,home\n1,W,H\n",
    )

    assert edges() == [("1", "at", "W"), ("1", "owns", "H")]


def test_vertices_of_one_list_pair_up_only_within_an_item():
    visits = [
        {"id": 1, "sites": [{"code": "A"}, {"code": "B"}]},
        {"id": 2, "sites": [{"code": "C"}]},
    ]
    inner = descend("visits", vertex("person"), descend("sites", vertex("site")))

    ingest(graph([AT], rows=[inner, join("person", "at", "site")]), rows=[{"visits": visits}])

    assert edges() == [("1", "at", "A"), ("1", "at", "B"), ("2", "at", "C")]


def test_match_target_keeps_the_ends_under_one_key():
    lists = [descend(key, vertex("site")) for key in ("owned", "seen")]
    step = join("person", "owns", "site", match_target="owned")
    record = {"id": 1, "owned": [{"code": "A"}], "seen": [{"code": "B"}]}

    ingest(graph([OWNS], rows=[vertex("person"), *lists, step]), rows=[record])

    assert edges() == [("1", "owns", "A")]


def test_within_one_type_the_shallowest_vertex_points_to_the_rest():
    steps = [descend("team", vertex("person")), vertex("person"), join("person", "leads", "person")]

    ingest(
        graph([edge("person", "leads", "person")], rows=steps),
        rows=[{"id": 1, "team": [{"id": 2}, {"id": 3}]}],
    )

    assert edges() == [("1", "leads", "2"), ("1", "leads", "3")]


def test_a_property_comes_from_the_target_then_the_source_then_their_records():
    steps = [vertex("person"), descend("site", vertex("site"))]
    records = [
        {
            "id": 1,
            "name": "source",
            "day": "outer",
            "site": {"code": "S", "name": "target", "day": "inner"},
        },
        {"id": 2, "name": "source", "site": {"code": "S", "day": "inner"}},
    ]

    ingest(graph([edge("person", "at", "site", "name", "day")], rows=steps), rows=records)

    assert edges("name", "day") == [
        ("1", "at", "S", "target", "outer"),
        ("2", "at", "S", "source", "inner"),
    ]


def test_an_edges_identity_tells_repeats_apart():
    declared = edge("person", "at", "site", "day", identities=[["source", "target", "day"]])

    ingest(graph([declared], rows=BOTH), rows="id,code,day\n1,S,mon\n1,S,tue\n1,S,mon\n1,S,\n")

    assert [day for *_, day in edges("day")] == ["mon", "tue", None]


def test_a_rounded_number_in_an_edges_identity_does_not_fuse_edges():
    declared = edge("person", "at", "site", "ticket", identities=[["source", "target", "ticket"]])

    assert "line 2" in refusal(
        graph([declared], rows=BOTH), rows="id,code,ticket\n1,S,1.23457E+15\n"
    )


def test_an_edges_typed_property_is_checked_and_converted():
    data = graph([edge("person", "at", "site", typed("hours", "INT"))], rows=BOTH)

    assert "rows.csv, line 2" in refusal(data, rows="id,code,hours\n1,S,long\n")

    ingest(data, rows="id,code,hours\n1,S,08\n")
    assert edges("hours") == [("1", "at", "S", 8)]


def visits(**options):
    steps = [vertex("person", lookup_only=True), vertex("site")]
    step = join("person", "at", "site", source_match="by_badge", **options)
    return graph([AT], visits=[*steps, step], people=[vertex("person")])


def test_an_unresolved_edge_waits_for_its_vertex_and_one_with_an_empty_end_is_dropped():
    summary = ingest(visits(), visits="badge,code\nB1,S\nB2,S\n,S\n", people="id,badge\n1,B1\n")
    [counts] = summary.edges
    assert (counts.records, counts.edges, counts.unresolved, counts.dropped) == (3, 1, 1, 1)

    write("people-new.csv", "id,badge\n2,B2\n")
    summary = ingest(visits())

    assert summary.read == ["people:people-new.csv"]
    assert edges() == [("1", "at", "S"), ("2", "at", "S")]


def test_a_lookup_matches_a_value_that_lost_the_fold():
    ingest(visits(), visits="badge,code\nold,S\n", people="id,badge\n1,old\n1,new\n")

    assert edges() == [("1", "at", "S")]


SHARED_BADGE = {"visits": "badge,code\nB,S\n", "people": "id,badge\n9,B\n10,B\n"}


@pytest.mark.parametrize(("policy", "ids"), [("all", ["10", "9"]), ("first", ["10"]), ("skip", [])])
def test_on_ambiguous_settles_a_lookup_with_several_matches(policy, ids):
    ingest(visits(on_ambiguous=policy), **SHARED_BADGE)

    assert [source for source, _, _ in edges()] == ids


def test_on_ambiguous_error_names_the_row_and_the_value():
    message = refusal(visits(on_ambiguous="error"), **SHARED_BADGE)

    assert "visits.csv" in message
    assert "B" in message


def test_a_lookup_by_a_lesser_branch_finds_the_vertex_that_carried_it():
    resources = {
        "calls": [vertex("person", lookup_only=True), vertex("site")],
        "crm": [vertex("person")],
    }
    data = manifest([funnel("person", ["mail", "phone"]), SITE], resources, [AT])

    ingest(data, calls="phone,code\n555,S\n", crm="mail,phone\na@x,555\n")

    assert edges() == [(digest("mail", mail="a@x"), "at", "S")]


def test_find_updates_a_vertex_creates_none_and_its_edges_follow():
    data = graph(
        [AT], people=[vertex("person")], desk=[vertex("person", find="by_badge"), vertex("site")]
    )

    summary = ingest(data, people="id,badge\n1,B1\n", desk="badge,name,code\nB1,Ada,S\nB2,Bo,S\n")

    assert values("name", "person") == {"1": "Ada"}
    assert edges() == [("1", "at", "S")]
    assert (summary.vertices["person"].attached, summary.vertices["person"].unresolved) == (1, 1)

    Graph().ingest(data, {"people": [{"id": 2, "badge": "B2"}]})
    assert values("name", "person") == {"1": "Ada", "2": "Bo"}


def test_a_find_row_cannot_give_a_vertex_a_key_that_contradicts_its_id():
    data = graph([], people=[vertex("person")], desk=[vertex("person", find="by_badge")])

    ingest(data, people="id,badge\n1,B1\n", desk="id,badge\n77,B1\n")

    assert values("id") == {"1": "1"}


def test_a_relation_that_no_edge_declares_is_not_skipped_in_silence():
    step = join_roles("p", None, "s", relation_field="how")
    steps = [vertex("person", role="p"), vertex("site", role="s"), step]

    summary = ingest(graph([AT, OWNS], rows=steps), rows="id,code,how\n1,S,at\n2,S,onws\n")

    assert edges() == [("1", "at", "S")]
    assert summary.notices or any(counts.dropped for counts in summary.edges)


def test_a_list_of_references_gives_an_edge_for_each():
    steps = [vertex("site"), vertex("person", {"badge": "badges"}, lookup_only=True)]
    step = join("person", "at", "site", source_match="by_badge")

    ingest(
        graph([AT], people=[vertex("person")], sites=[*steps, step]),
        people="id,badge\n1,7\n2,8\n",
        sites=[{"code": "S", "badges": [7, 8.0, 9]}],
    )

    assert edges() == [("1", "at", "S"), ("2", "at", "S")]


def test_an_edge_step_between_outer_vertices_needs_something_under_its_own_key():
    inner = descend("lease", join("tenant", "rents", "flat"))
    data = manifest(
        [natural("tenant", "name"), natural("flat", "door")],
        {"r": [vertex("tenant"), vertex("flat"), inner]},
        [edge("tenant", "rents", "flat")],
    )
    leases = [{"start": 1}, [{}, {"start": 2}], None, [], {}, [None], ""]
    records = [{"name": i, "door": "d", "lease": lease} for i, lease in enumerate(leases)]

    ingest(data, r=[*records, {"name": "absent", "door": "d"}])

    assert edges() == [("0", "rents", "d"), ("1", "rents", "d")]
