"""GraFlo's rarer keys. `benchmarks/graflo_agreement.py` compares them with GraFlo itself."""

import pytest

from tests.support.builders import (
    descend,
    edge,
    edges,
    ingest,
    items,
    join,
    manifest,
    natural,
    refusal,
    router,
    typed,
    values,
    vertex,
    vertices,
)
from tests.support.command import write

KINDS = [
    natural("kit", "id", "colour"),
    natural("part", "id", "grade"),
    natural("firm", "id", "town"),
]
KIT = {
    "id": "K",
    "colour": "red",
    "spare-parts": [{"id": "a", "grade": "x", "inner": [{"id": "b", "grade": "y"}]}],
    "related": {"goes-with": [{"id": "c"}], "hidden": {"id": "d"}, "count": 2},
    "makers": [{"id": "F", "town": "Hull"}, {"id": "G", "town": "Leeds"}],
}


def kits(*steps, declared=(), **config):
    pipeline = [
        vertex("kit"),
        descend("spare-parts", vertex("part"), descend("inner", vertex("part"))),
        descend("related", {"any_key": True, "pipeline": [vertex("part")]}),
        descend("makers", vertex("firm")),
        *steps,
    ]
    data = manifest(KINDS, {"kits": pipeline}, [edge("kit", None, "part"), *declared])
    data["schema"]["graph"]["edge_config"] |= config
    return data


@pytest.mark.parametrize(
    ("options", "reached"),
    [
        ({"exclude_target": "spare-parts"}, "cd"),
        ({"exclude_target": "hidden"}, "abc"),
        ({"match_target": "hidden"}, "d"),
        ({"match_target": "spare-parts", "exclude_target": "inner"}, "a"),
        ({"match": "inner"}, ""),
    ],
)
def test_places_choose_the_ends(options, reached):
    ingest(kits(join("kit", None, "part", **options)), kits=[KIT])

    assert "".join(target for _, _, target in edges()) == reached


def test_the_deeper_key_names_the_relation_and_a_declared_inverse_mirrors_it():
    step = join("kit", None, "part", relation_from_key=True, emit_inverse=True)
    step["edge"] |= {"properties": ["grade"]}
    inverses = [{"relation": "spare_for", "inverse": "spare_parts"}]

    ingest(kits(step, declared=[edge("part", "spare_for", "kit")], inverses=inverses), kits=[KIT])

    assert edges("grade") == [
        ("K", "goes_with", "c", None),
        ("K", "hidden", "d", None),
        ("K", "inner", "b", "y"),
        ("K", "spare_parts", "a", "x"),
        ("a", "spare_for", "K", "x"),
    ]


def test_weights_come_from_the_edges_own_end_or_from_the_first_other_vertex():
    weights = [
        {"name": "part", "fields": ["grade"]},
        {"name": "firm", "map": {"town": "first"}},
        {"name": "firm", "map": {"town": "chosen"}, "filter": {"id": "G"}},
    ]
    step = join("kit", None, "part", match_target="spare-parts", vertex_weights=weights)
    bare = {"id": "L", "spare-parts": [{"id": "e", "grade": "z"}]}

    ingest(kits(step), kits=[KIT, bare])

    assert edges("part@grade", "first", "chosen") == [
        ("K", None, "a", "x", "Hull", "Leeds"),
        ("K", None, "b", "y", "Hull", "Leeds"),
        ("L", None, "e", "z", None, None),
    ]


def test_extra_weights_reach_inferred_edges():
    weights = [{"name": "kit", "fields": ["colour"]}]
    resource = {
        "pipeline": [vertex("kit"), vertex("part", {"id": "part"})],
        "extra_weights": [{"edge": {"source": "kit", "target": "part"}, "vertex_weights": weights}],
    }
    data = manifest(KINDS, {"kits": resource}, [edge("kit", "has", "part")])

    ingest(data, kits="id,colour,part\nK,red,a\n")

    assert edges("kit@colour") == [("K", "has", "a", "red")]


@pytest.mark.parametrize(
    ("test", "kept"),
    [
        ({"field": "n", "operator": "__gt__", "value": 9}, "b"),
        ({"field": "n", "cmp_operator": "!=", "value": 9}, "bcd"),
        (["IN", ["x", "z"], "tag"], "ad"),
        ({"if_then": [["==", "x", "tag"], ["<", 0, "n"]]}, "bcd"),
        (["OR", [{"field": "n", "operator": "IS_NULL"}, {"NOT": [["<=", 10, "n"]]}]], "cd"),
    ],
)
def test_filters_leave_out_a_vertex_and_its_edges(test, kept):
    kinds = [natural("kit", "kit"), natural("part", "id", "n", "tag", filters=[test])]
    data = manifest(kinds, {"kits": [vertex("kit"), vertex("part")]}, [edge("kit", "has", "part")])

    summary = ingest(data, kits="kit,id,n,tag\nK,a,9,x\nK,b,10,y\nK,c,,y\nK,d,many,z\n")

    assert "".join(sorted(vertices("part"))) == "".join(end for _, _, end in edges()) == kept
    assert any(f"leave out {4 - len(kept)} record" in text for text in summary.notices)


def test_a_filter_sees_dressed_values_from_pythons_own_conversions():
    measure = natural("measure", ["name", "value"], filters=[[">", 0, "value"]])
    dress = {"module": "builtins", "foo": "int", "dress": {"key": "name", "value": "value"}}
    steps = [{"call": dress | {"input": [name]}} for name in ("low", "high")]

    ingest(manifest([measure], {"r": [*steps, vertex("measure")]}), r=[{"low": "-1", "high": 7.9}])

    assert list(vertices()) == ['["high","7"]']


def test_an_assigned_id_is_a_given_uuid_and_never_a_random_one():
    data = manifest(
        [{"name": "kit", "properties": ["n"], "assigned": True}], {"r": [vertex("kit")]}
    )
    given = "123E4567-e89b-12d3-a456-426614174000"

    assert "line 2" in refusal(data, r="id,n\nK,1\n")
    ingest(data, r=f"id,n\n{given},1\n,2\n")
    assert list(vertices()) == [given]


def test_vertex_types_limit_a_router():
    ingest(manifest(KINDS, {"r": [router("is", vertex_types=["kit"])]}), r="is,id\nkit,K\npart,a\n")

    assert list(vertices()) == ["K"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"input": ["a", "b"], "strategy": "each"}, {"a": "x", "b": "y"}),
        ({"input_groups": ["a", "b"], "output": ["b", "a"]}, {"a": "y", "b": "x"}),
        ({"input_groups": [["a"]], "output_groups": [["b"]]}, {"a": "X", "b": "x"}),
    ],
)
def test_a_call_for_each_group(keys, expected):
    step = {"call": {"foo": "normalized_key", **keys}}

    ingest(items("a", "b", steps=[step]), items="id,a,b\n1,X,Y\n")

    assert vertices() == {"1": {"id": "1", **expected}}


@pytest.mark.parametrize(
    "content",
    [
        "x_itemId,fullName,oldName\n1,Ann,Bo\n",
        [{"x_itemId": 1, "fullName": "Ann", "oldName": "Bo"}],
    ],
)
def test_calls_on_keys_rename_the_sources_fields(content):
    write("naming.py", "def last(name):\n    return name.split('_item_')[-1]\n")
    on_keys = {"target": "keys", "keys": {"mode": "exclude", "names": ["oldName"]}}
    steps = [
        {"call": on_keys | {"foo": "camel_to_snake"}},
        {"call": on_keys | {"module": "naming", "foo": "last"}},
    ]
    data = items("full_name", typed("old_name", "STRING"), steps=steps)

    ingest(data, {"allow_modules": ["naming"]}, items=content)

    assert (values("full_name"), values("old_name")) == ({"1": "Ann"}, {"1": None})


def test_two_columns_cannot_get_one_name():
    step = {"call": {"foo": "camel_to_snake", "target": "keys"}}

    assert "both 'aB' and 'a_b'" in refusal(items("a_b", steps=[step]), items="id,aB,a_b\n1,2,3\n")


def test_a_path_that_is_always_null_is_no_missing_column():
    step = vertex("item", {"town": "home.town", "zip": "home.post.zip", "typo": "home.twon"})
    data = manifest([natural("item", "id", "town", "zip", "typo")], {"items": [step]})

    summary = ingest(data, items=[{"id": 1, "home": {"town": None, "post": None}}])

    (warning,) = summary.notices
    assert "no source has 'home.twon'" in warning
    assert "'home.town'" not in warning.partition("(")[0]
    assert "zip" not in warning


def test_a_filter_tells_apart_numbers_that_a_double_cannot():
    number = 1234567890123456789
    part = natural("part", "id", "n", filters=[{"field": "n", "operator": ">", "value": number}])
    rows = f"id,n\na,{number}\nb,{number + 1}\nc,2e18\nd,1.5\n"

    ingest(manifest([part], {"r": [vertex("part")]}), r=rows)

    assert sorted(vertices()) == ["b", "c"]
