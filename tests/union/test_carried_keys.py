"""What a side says of junk values, ids, changes and lookups holds after a merge."""

import pytest

from onefold.manifest import load_manifest
from onefold.union import MergeError, merge3, merge_manifests
from tests.support.command import write
from tests.union.sides import data, graph, keyed, merge, side, tables


def people(name, key="email", **branch):
    branches = [{"id": "email", "fields": [key], **branch}, {"id": "tel", "fields": ["tel"]}]
    person = {"properties": [key, "tel"], "identity_funnel": {"branches": branches}}
    return side(name, {"Person": person}, {name: "vertex: Person"})


def equivalence(identity):
    entry = f"left: Person, right: Person, properties: [{{right: mail, into: email}}], {identity}"
    return data(f"vertex_equivalences: [{{{entry}}}]")


@pytest.mark.parametrize(
    ("identity", "field"),
    [
        ("", "email"),
        ("identity: [tel, email]", "email"),
        ("identity: [{name: k, sources: {a: {input: email}, b: {input: mail}}}, tel]", "k"),
    ],
)
def test_each_sides_junk_fuses_nothing(identity, field):
    tables(a="email,tel none1, none1,1 none1,2 ann,", b="mail,tel junk, junk,3 junk,4 ann,")
    left, right = people("a", ignore="none*", genuine="ann"), people("b", "mail", ignore="junk")

    merge(left, right, equivalence(identity))

    expected = {keyed("Person", tel=tel) for tel in "1234"} | {keyed("Person", **{field: "ann"})}
    assert set(graph()[0]) == expected
    branches = load_manifest("union.yaml").vertices["Person"].branches
    assert {b.fields: b.genuine for b in branches} == {(field,): ("ann",), ("tel",): ()}


@pytest.mark.parametrize(("identity", "genuine"), [("identity: [email]", []), ("", ["junk"])])
def test_an_ignore_that_cannot_hold_is_refused(identity, genuine):
    sides = people("a", genuine=genuine), people("b", "mail", ignore="junk")

    with pytest.raises(MergeError, match=r"ignore-conflict: .*'junk'"):
        merge_manifests(*sides, equivalence(identity))


def test_stable_ids_and_the_rules_of_a_resource_are_kept():
    left, right = people("a"), people("b", "mail")
    right["schema"]["graph"]["vertex_config"]["vertices"][0]["stable_ids"] = True
    rules = "{primary_key: mail, sequence: n, deleted_when: {field: op, in: D},"
    right["ingestion_model"]["resources"][0] |= data(rules + " where: {field: tel, not_in: '0'}}")

    union = merge_manifests(left, right, equivalence("identity: [tel, email]"))

    assert union.vertices["Person"].stable_ids
    assert union.resources["b"].but(pipeline=()) == (
        load_manifest(right).resources["b"].but(pipeline=())
    )


def shelves(name, policy, finds):
    item, pick = f"Item{name}", f"Pick{name}"
    types = {item: {"properties": ["sku", "bin", "note"], "identity": "sku"}, pick: "pick"}
    types[item]["secondary_identities"] = [{"name": "bin", "fields": ["bin"]}]
    picks = f"""
    - vertex: {pick}
    - {{vertex: {item}, {"find: bin" if finds else "lookup_only: true"}}}
    - {{from: {pick}, to: {item}, target_match: bin}}
    """
    tables(**{f"stock{name}": "sku,bin s1,A s2,A", f"picks{name}": "pick,bin,note p1,A,seen"})
    resources = {f"stock{name}": f"{{vertex: {item}, keep_fields: [sku, bin]}}"}
    policies = {"endpoints_on_ambiguous": policy} if policy else {}
    edges = [f"{pick} of{name} {item}"]
    return side(name, types, resources | {f"picks{name}": picks}, edges, **policies)


@pytest.mark.parametrize("policies", [(None, "all"), ("all", None)])
@pytest.mark.parametrize("finds", [(False, False), (True, False), (False, True)])
def test_each_side_treats_an_ambiguous_lookup_as_it_did(policies, finds):
    merge(*map(shelves, "LR", policies, finds), {})

    vertices, edges = graph()

    asks_for_all = "LR"[policies.index("all")]
    assert [relation for _, relation, _ in edges] == [f"of{asks_for_all}"] * 2
    noted = [kind for (kind, _), properties in vertices.items() if "note" in properties]
    assert noted == [f"Item{asks_for_all}"] * 2 * finds[policies.index("all")]


def test_finds_under_two_policies_are_refused():
    with pytest.raises(MergeError, match=r"lookup-policy-conflict.*'picksR' with 'all'"):
        merge_manifests(shelves("L", None, True), shelves("R", "all", True))


def test_two_peoples_verdicts_on_one_branch_combine():
    base = people("a", ignore=["old", "kept"])
    left = people("a", ignore=["kept", "ours"], limit=2, link=True)
    right = people("a", ignore=["old", "kept", "theirs"], genuine=["ann"])
    both = people("a", ignore=["kept", "ours", "theirs"], genuine=["ann"], limit=2, link=True)

    assert merge3(base, left, right).to_data() == load_manifest(both).to_data()


KITS = """
- vertex: kit
- {key: spare-parts, pipeline: [{vertex: part}]}
- {key: related, pipeline: [{any_key: true, pipeline: [{vertex: part}]}]}
- {key: makers, pipeline: [{type_field: is, vertex_types: [firm]}]}
- {from: kit, to: part, %s}
"""
KIT = """{"id": "K", "size": 3, "spare-parts": [{"id": "a", "grade": "x"}, {"id": "z"}],
"related": {"goes-with": [{"id": "c", "grade": "y"}], "hidden": {"id": "d", "grade": "y"}},
"makers": [{"is": "firm", "id": "F", "town": "Hull"}, {"is": "part", "id": "G", "grade": "x"}]}"""
NEW_NAMES = {"kit": "Set", "part": "Piece", "firm": "Maker", "spare_parts": "spares"}
NEW_NAMES |= {"spare_for": "fits", "grade": "class", "town": "city"}


def kits(options):
    part = data("{properties: [id, grade], identity: id, filters: [[IN, [x, y], grade]]}")
    types = {"kit": "id colour", "part": part, "firm": "id town"}
    edges = ["kit spare_parts part", "kit goes_with part", "part spare_for kit", "kit by firm"]
    manifest = side("a", types, {"kits": KITS % options}, edges)
    manifest["schema"]["graph"]["edge_config"] |= data(
        "inverses: [{relation: spare_for, inverse: spare_parts}]"
    )
    manifest["ingestion_model"]["resources"][0] |= data(
        "extra_weights: [{edge: {source: kit, target: firm},"
        " vertex_weights: [{name: firm, fields: [town]}]}]"
    )
    manifest["bindings"]["connectors"][0]["regex"] = "^kits.json$"
    write("kits.json", KIT)
    return manifest


@pytest.mark.parametrize("with_own_edge", [False, True], ids=["as written", "spelt out"])
@pytest.mark.parametrize(
    "options",
    [
        "relation_from_key: true, emit_inverse: true, exclude_target: hidden, properties: [size]",
        "relation: goes_with, match_target: hidden",
        "relation: spare_parts, vertex_weights: [{name: part, fields: [grade], map: {grade: g}},"
        " {name: firm, map: {town: made_in}, filter: {town: Hull}}]",
    ],
)
def test_the_rarer_keys_follow_their_new_names(options, with_own_edge):
    left = kits(options)
    right = side("b", {"X": "id", "Y": "id"}, edges=["Y sells X"] * with_own_edge)
    op = """
    renames:
      left:
        vertices: {part: Piece}
        relations: {spare_parts: spares, spare_for: fits}
        properties: {part: {grade: class}}
    vertex_equivalences:
      - {left: kit, right: X, into: Set}
      - {left: firm, right: Y, into: Maker, properties: [{left: town, into: city}]}
    """
    merge(left, right, op)

    def new(name):
        return tuple(map(new, name)) if isinstance(name, tuple) else NEW_NAMES.get(name, name)

    vertices, edges = graph("left.yaml")
    assert len(edges) > 1
    assert graph() == (
        {new(key): {new(p): value for p, value in it.items()} for key, it in vertices.items()},
        {new(key): properties for key, properties in edges.items()},
    )


def test_filters_of_one_member_are_refused():
    right = side("b", {"part": "id grade"})

    with pytest.raises(MergeError, match=r"filter-conflict: .*'part'"):
        merge_manifests(kits("relation: goes_with"), right, {"name_conflict": "union_right"})


def test_a_connector_keeps_its_address():
    left = people("a")
    left["bindings"]["connectors"][0]["sub_path"] = "s3://bucket/people/"

    union = merge_manifests(left, side("b", {"X": "id"}))

    assert union.bindings.connectors[0].sub_path == "s3://bucket/people/"


@pytest.mark.parametrize("proxies", [("crm", "erp"), ("crm", None), (None, "erp"), ("crm", "crm")])
def test_each_sides_tables_keep_their_connection(proxies):
    sides = [side(name, {name.upper(): "id"}, {name: [{"vertex": name.upper()}]}) for name in "ab"]
    for manifest, name, proxy in zip(sides, "ab", proxies, strict=True):
        connectors = [{"resource_name": name, "table_name": "people"}]
        manifest["bindings"] = {"connectors": connectors, "conn_proxy": proxy}

    bindings = merge_manifests(*sides).bindings

    assert tuple(map(bindings.connection_of, bindings.connectors)) == proxies
