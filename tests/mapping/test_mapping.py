"""Vertex, descend, router and transform steps."""

import pytest

from onefold import SourceError
from tests.support.builders import (
    call,
    descend,
    edge,
    edges,
    funnel,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    router,
    values,
    vertex,
    vertices,
)

PERSON = natural("person", "id", "name", "town")


def people(*pipeline):
    return manifest([PERSON], {"people": list(pipeline)})


def test_from_beats_a_transform_output_which_beats_a_column_of_that_name():
    steps = [call("normalized_key", "city", "town"), call("normalized_key", "city", "name")]

    ingest(
        people(*steps, vertex("person", {"name": "alias"})),
        people="id,name,alias,town,city,undeclared\n1,Ada,Lady A,Hull,YORK,x\n",
    )

    assert vertices() == {"1": {"id": "1", "name": "Lady A", "town": "york"}}


def test_from_follows_dotted_paths_but_prefers_a_field_with_a_dot_in_its_name():
    step = vertex("person", {"name": "names.1.text", "town": "home.town"})
    records = [
        {"id": 1, "names": [{}, {"text": "Ada"}], "home": {"town": "York"}},
        {"id": 2, "names": "none", "home.town": "Hull"},
    ]

    ingest(people(step), people=records)

    assert (values("name"), values("town")) == ({"1": "Ada", "2": None}, {"1": "York", "2": "Hull"})


@pytest.mark.parametrize(
    ("step", "filled"),
    [
        (vertex("person", keep_fields=["id", "town"]), {"id", "town"}),
        (vertex("person", {"id": "id"}, extraction_scope="mapped_only"), {"id"}),
    ],
)
def test_a_step_can_limit_what_is_filled_by_name(step, filled):
    ingest(people(step), people="id,name,town\n1,Ada,York\n")

    assert set(vertices()["1"]) == filled


def test_an_employees_name_never_lands_on_the_manager():
    data = people(vertex("person"), vertex("person", {"id": "boss"}))

    ingest(data, people="id,name,boss\n1,Ada,2\n")

    assert values("name") == {"1": "Ada", "2": None}


def test_a_column_left_to_no_step_is_refused_until_keep_fields_gives_it_one():
    worker, boss = vertex("person", {"id": "no"}), vertex("person", {"id": "boss"})

    message = refusal(people(worker, boss), people="no,name,boss\n1,Ada,2\n")
    assert "'name'" in message
    assert "keep_fields" in message

    ingest(people(worker | {"keep_fields": ["name"]}, boss))
    assert values("name") == {"1": "Ada", "2": None}


def test_a_composite_key_may_be_partly_mapped_and_partly_computed():
    steps = [call("normalized_key", "b"), vertex("seat", {"a": "hall"})]

    ingest(
        manifest([natural("seat", ["a", "b", "c"])], {"seats": steps}), seats="hall,b,c\n1,X,3\n"
    )

    assert list(vertices()) == ['["1","x","3"]']


def test_calls_chain_and_every_vertex_step_sees_the_last_value():
    steps = [call("remove_prefix", "id", prefix="P-"), call("normalized_key", "id")]
    resources = {"rows": [vertex("a"), *steps, vertex("b")]}

    ingest(manifest([natural("a", "id"), natural("b", "id")], resources), rows="id\nP-X\n")

    assert (list(vertices("a")), list(vertices("b"))) == (["x"], ["x"])


def test_a_rename_removes_the_old_field_and_skips_an_absent_one():
    rename = {"rename": {"name": "town", "nickname": "name"}}

    ingest(people(rename, vertex("person")), people="id,name\n1,York\n")

    assert vertices() == {"1": {"id": "1", "town": "York"}}


def test_when_gates_a_step_by_exact_match():
    shout = {"field": "kind", "in": ["loud"]}
    steps = [call("normalized_key", "name", "town", when=shout), vertex("person")]

    ingest(
        people(*steps), people="id,kind,name,town\n1,loud,ADA,York\n2,LOUD,BO,Hull\n3,loud,,Ely\n"
    )

    assert values("town") == {"1": "ada", "2": "Hull", "3": "Ely"}


def test_a_closed_gate_keeps_a_call_from_failing():
    step = call("round_str", "x", "n", when={"field": "kind", "in": ["number"]})

    ingest(items("n", steps=[step]), items="id,kind,x\n1,number,2.6\n2,word,many\n")

    assert values("n") == {"1": 3, "2": None}


def test_use_takes_a_named_transform_and_replaces_its_params_wholly():
    named = {"name": "part", "module": "graflo.util.transform", "foo": "split_keep_part"}
    named |= {"input": "path", "params": {"sep": "-", "keep": 0}}
    steps = [
        {"call": {"use": "part", "output": "name"}},
        {"call": {"use": "part", "output": "town", "params": {"keep": 1}}},
    ]
    data = manifest([PERSON], {"people": [*steps, vertex("person")]}, transforms=[named])

    ingest(data, people="id,path\n1,a-b/c\n")

    assert vertices() == {"1": {"id": "1", "name": "a", "town": "c"}}


@pytest.mark.parametrize(
    "key", [natural, lambda name, key: funnel(name, [{"id": "b", "fields": key}])]
)
def test_each_dress_step_makes_its_own_vertex(key):
    dress = {"key": "name", "value": "value"}
    steps = [{"call": {"input": field, "dress": dress}} for field in ("low", "high")]
    data = manifest([key("metric", ["name", "value"])], {"days": [*steps, vertex("metric")]})

    ingest(data, days="low,high\n1,9\n2,\n")

    pairs = {(metric["name"], metric["value"]) for metric in vertices().values()}
    assert pairs == {("low", "1"), ("high", "9"), ("low", "2")}


def test_a_nested_record_inherits_no_field():
    data = people(descend("staff", vertex("person")))

    ingest(data, people=[{"town": "York", "staff": [{"id": "a"}, None, 7]}, {"staff": {"id": "b"}}])

    assert vertices() == {"a": {"id": "a"}, "b": {"id": "b"}}


def test_any_key_descends_into_every_value():
    data = people({"any_key": True, "pipeline": [vertex("person")]})

    ingest(data, people=[{"boss": {"id": 1}, "staff": [{"id": 2}, {"id": 3}], "size": 3}])

    assert set(vertices()) == {"1", "2", "3"}


def test_a_scalar_item_is_the_argument_of_a_call():
    tidy = {"call": {"foo": "normalized_key", "output": "id"}}

    ingest(people(descend("names", tidy, vertex("person"))), people=[{"names": ["ADA", " Bo", 7]}])

    assert set(vertices()) == {"ada", "bo", "7"}


def test_two_lists_in_a_composite_key_are_never_silently_joined():
    data = manifest([natural("seat", ["a", "b"])], {"seats": [vertex("seat")]})

    assert "seats.jsonl, line 1" in refusal(data, seats=[{"a": [1, 2], "b": [3, 4]}])


def test_a_list_in_a_natural_key_gives_a_vertex_and_an_edge_for_each_item():
    types = [natural("post", "id"), natural("tag", "label")]
    steps = [vertex("post"), vertex("tag", {"label": "tags"})]
    posts = [{"id": 1, "tags": ["a", "b"]}, {"id": 2, "tags": "a"}, {"id": 3, "tags": []}]

    ingest(manifest(types, {"posts": steps}, [edge("post", "has", "tag")]), posts=posts)

    assert edges() == [("1", "has", "a"), ("1", "has", "b"), ("2", "has", "a")]


@pytest.mark.parametrize(("only", "tanks"), [(False, {"2"}), (True, set())])
def test_a_router_tries_an_unmapped_value_as_a_type_and_skips_unknown_ones(only, tanks):
    step = router("kind", type_map={"P": "pump"}, type_map_only=only)
    data = manifest([natural("pump", "id"), natural("tank", "id")], {"assets": [step]})

    ingest(data, assets="id,kind\n1,P\n2,tank\n3,valve\n4,\n")

    assert (set(vertices("pump")), set(vertices("tank"))) == ({"1"}, tanks)


def test_a_router_reads_numbers_as_type_codes():
    data = manifest([natural("pump", "id")], {"assets": [router("kind", type_map={1: "pump"})]})

    ingest(data, assets=[{"id": "a", "kind": 1}, {"id": "b", "kind": "1"}, {"id": "c", "kind": 2}])

    assert set(vertices()) == {"a", "b"}


def test_rows_that_no_route_takes_and_a_list_that_no_record_has_earn_a_notice():
    steps = [router("kind"), descend("pats", vertex("pump"))]

    summary = ingest(
        manifest([natural("pump", "id")], {"assets": steps}),
        assets=[{"id": 1, "kind": "pump", "parts": [{"id": 3}]}, {"id": 2, "kind": "pmup"}],
    )

    assert "'pmup'" in " ".join(summary.notices)
    assert "'pats'" in " ".join(summary.notices)


def test_a_bad_item_sets_its_whole_record_aside():
    steps = [vertex("person"), descend("team", call("round_str", "id"), vertex("person"))]
    records = [{"id": "a", "team": [{"id": 1}, {"id": "x"}]}, {"id": "b", "team": [{"id": 2}]}]

    summary = ingest(people(*steps), {"skip_bad_rows": True}, people=records)

    assert set(vertices()) == {"b", "2"}
    assert [fault.line for fault in summary.bad_rows] == [1]


def test_later_items_win_and_the_record_itself_wins_over_its_items():
    team = [{"id": 1, "name": f"item {i}", "town": f"item {i}"} for i in range(12)]

    ingest(
        people(vertex("person"), descend("team", vertex("person"))),
        people=[{"id": 1, "name": "record", "team": team}],
    )

    assert (values("name"), values("town")) == ({"1": "record"}, {"1": "item 11"})


def test_a_list_in_a_cell_is_not_skipped_in_silence_by_a_descend_step():
    data = people(vertex("person"), descend("team", vertex("person")))

    try:
        summary = ingest(data, people='id,team\n1,"[{""id"": 2}]"\n')
    except SourceError as error:
        assert "people.csv" in str(error)
    else:
        assert "2" in vertices() or summary.notices or summary.vertices["person"].dropped
