"""What the records of two sides become in a union."""

import json
import shutil
from pathlib import Path

import pytest

from onefold.manifest import RouterStep, load_manifest
from tests.support.command import onefold, write
from tests.union.sides import EXAMPLES, data, edge, graph, keyed, merge, side, tables

DEVICES = side("field", {"Device": "device sn"}, {"devices": "vertex: Device"})


def by_serial(left, resource, serial, own_key, extra=""):
    return f"""
    vertex_equivalences:
      - left: {left}
        right: Device
        into: Machine
        identity:
          - {{name: key, sources: {{{resource}: {serial}, devices: {{input: sn}}}}}}
          - local_key: {{{resource}: {own_key}, devices: {{field: device}}}}
        {extra}
    """


def machine(**field):
    return keyed("Machine", **field)


def routers():
    pipelines = (resource.pipeline for resource in load_manifest("union.yaml").resources.values())
    return [step for steps in pipelines for step in steps if isinstance(step, RouterStep)]


def test_the_worked_union_from_another_folder():
    shutil.copytree(EXAMPLES / "union", "their files")
    Path("out/deep").mkdir(parents=True)
    left, right, op = (f"their files/{name}.yaml" for name in ("workshop", "telemetry", "merge"))
    onefold("merge", left, right, "--op", op, "-o", "out/deep/union.yaml")
    vertices, edges = graph("out/deep/union.yaml")
    lathe, saw = machine(serial_key="kx-5510"), machine(local_key="workshop:102")
    assert {v for v in vertices if v[0] == "Machine"} == {lathe, saw, machine(serial_key="mq-0830")}
    assert (vertices[lathe]["label"], vertices[lathe]["firmware"]) == ("Lathe", "4.2")
    assert set(edges) == {
        (("WorkOrder", "9001"), "services", lathe),
        (("WorkOrder", "9002"), "services", saw),
    }


def test_a_router_stays_whole_and_only_its_combined_rows_are_matched():
    shutil.copytree(EXAMPLES / "router-union", ".", dirs_exist_ok=True)
    onefold("merge", "inventory.yaml", "warranty.yaml", "--op", "merge.yaml", "-o", "union.yaml")
    vertices, _ = graph()
    assert len(routers()) == 1
    assert len(vertices) == 5
    assert vertices[keyed("Equipment", serial_key="gr-204")]["expires"] == "2029-05-31"
    assert vertices[keyed("Equipment", local_key="left:Valve:3")] == {
        "item_no": "3",
        "label": "Main shut-off",
        "local_key": "left:Valve:3",
    }


@pytest.mark.parametrize(("scope", "reached"), [("side", False), ("union", True)])
def test_a_router_reaches_the_other_sides_types_only_if_asked(scope, reached):
    tables(items="kind,no,device Pump,1, Device,2,d2", devices="device,sn d1,s")
    left = side("plant", {"Pump": "no"}, {"items": "type_field: kind"})
    merge(left, DEVICES, {"router_scope": scope, "renames": {"left": {"vertices": {"Pump": "P"}}}})
    assert set(graph()[0]) == {("P", "1"), ("Device", "d1"), *[("Device", "d2")] * reached}


def test_two_local_keys_filled_from_one_row():
    tables(assets="no,site 1,north", devices="device,hall d1,h1")
    left = side("a", {"Asset": "no", "Site": "site"}, {"assets": "[vertex: Asset, vertex: Site]"})
    right = side("b", {"Dev": "device", "Hall": "hall"}, {"devices": "[vertex: Dev, vertex: Hall]"})
    op = """
    vertex_equivalences:
      - {left: Asset, right: Dev, into: Machine,
         identity: [local_key: {assets: {field: no}, devices: {field: device}}]}
      - {left: Site, right: Hall, into: Place,
         identity: [local_key: {assets: {field: site}, devices: {field: hall}}]}
    """
    merge(left, right, op)
    assert set(graph()[0]) == {
        machine(local_key="a:1"),
        machine(local_key="b:d1"),
        keyed("Place", local_key="a:north"),
        keyed("Place", local_key="b:h1"),
    }


def test_two_members_made_by_one_row_stay_two():
    tables(rigs="pump,serial,motor p1,S1,m1", devices="device,sn d1,s1")
    types = {"Pump": "pump serial", "Motor": "motor"}
    left = side("a", types, {"rigs": "[vertex: Pump, vertex: Motor]"}, ["Motor turns Pump"])
    allow = "allow: [self_relations, observation_fusion]"
    merge(
        left, DEVICES, by_serial("[Pump, Motor]", "rigs", "{input: serial}", "{field: pump}", allow)
    )
    vertices, edges = graph()
    motor = machine(local_key="left:Motor:m1")
    assert vertices[motor] == {"motor": "m1", "local_key": "left:Motor:m1"}
    assert set(edges) == {(motor, "turns", machine(key="s1"))}


@pytest.mark.parametrize("key", ["id", "device"])
def test_an_own_key_named_like_the_digest_or_like_the_other_sides(key):
    tables(assets=f"{key},serial 7,A", devices="device,sn 7,B", jobs=f"job,{key} j1,7")
    resources = {
        "assets": "vertex: Asset",
        "jobs": "[vertex: Job, {vertex: Asset, lookup_only: true}]",
    }
    left = side("shop", {"Asset": f"{key} serial", "Job": "job"}, resources, ["Job on Asset"])
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: serial}", f"{{field: {key}}}"))
    vertices, edges = graph()
    assert vertices[machine(key="a")][f"shop__{key}"] == "7"
    assert set(edges) == {(("Job", "j1"), "on", machine(key="a"))}


@pytest.mark.parametrize("parent", ["lookup_only: true", "role: parent"])
def test_a_self_referring_edge(parent):
    tables(assets="no,serial,parent 1,S1, 2,S2,1 3,,2", devices="device,sn d1,s1")
    steps = f"""
    - vertex: Asset
    - {{vertex: Asset, from: {{no: parent}}, {parent}}}
    - {{from: Asset, to: Asset}}
    """
    left = side("shop", {"Asset": "no serial"}, {"assets": steps}, ["Asset in Asset"])
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    vertices, edges = graph()
    one, two, three = machine(key="s1"), machine(key="s2"), machine(local_key="shop:3")
    assert set(vertices) == {one, two, three}
    assert set(edges) == {(two, "in", one), (three, "in", two)}


def test_a_parent_named_by_its_own_key_is_no_second_vertex_without_a_local_key():
    tables(assets="no,serial,parent 1,S1, 2,S2,1", devices="device,sn d1,s1")
    steps = "[vertex: Asset, {vertex: Asset, from: {no: parent}}]"
    left = side("shop", {"Asset": "no serial"}, {"assets": steps}, ["Asset in Asset"])
    op = data(by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    del op["vertex_equivalences"][0]["identity"][-1]
    merge(left, DEVICES, op)
    vertices, edges = graph()
    assert set(vertices) == {machine(key="s1"), machine(key="s2")}
    assert set(edges) == {(machine(key="s2"), "in", machine(key="s1"))}


def test_a_folded_type_gets_its_key_through_from_and_is_no_match_for_a_lookup():
    tables(assets="no,serial 1,S1", lines="ref 1", devices="device,sn d,x", jobs="job,no j1,1")
    resources = {
        "assets": "vertex: Asset",
        "lines": "{vertex: Line, from: {no: ref}}",
        "jobs": "[vertex: Job, {vertex: Asset, lookup_only: true}]",
    }
    types = {"Asset": "no serial", "Line": "no", "Job": "job"}
    fold = {"left": {"vertices": {"Asset": "Machine", "Line": "Machine"}, "allow_merges": True}}
    op = data(by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    merge(side("shop", types, resources, ["Job on Asset"]), DEVICES, op | {"canonical_maps": fold})
    vertices, edges = graph()
    assert vertices[machine(local_key="left:Line:1")]["no"] == "1"
    assert set(edges) == {(("Job", "j1"), "on", machine(key="s1"))}


def test_a_misspelt_input_is_an_error_at_ingest():
    tables(assets="no,serial 1,S1", devices="device,sn d1,s1")
    left = side("shop", {"Asset": "no serial"}, {"assets": "vertex: Asset"})
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: seriel}", "{field: no}"))
    assert "'seriel'" in onefold("ingest", "union.yaml", exit_code=1).stderr


def test_an_attached_resource_adds_to_matches_and_counts_the_rest():
    tables(assets="no,serial 1,S1", checks="no,state 1,worn 2,new", devices="device,sn d1,s1")
    resources = {"checks": "vertex: Asset", "assets": "vertex: Asset"}
    left = side("shop", {"Asset": "no serial state"}, resources)
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    summary = json.loads(onefold("ingest", "union.yaml", "--json").stdout)
    assert {v: found["state"] for v, found in graph()[0].items()} == {machine(key="s1"): "worn"}
    assert summary["vertices"]["Machine"]["unresolved"] == 1


def test_columns_and_outputs_named_like_the_other_sides_properties_fill_nothing():
    tables(assets="no,serial,raw,key,local_key 1,,X,k,l", devices="device,sn d1,s1")
    steps = "[call: {foo: normalized_key, input: raw, output: sn}, vertex: Asset]"
    left = side("shop", {"Asset": "no serial"}, {"assets": steps})
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    assert graph()[0][machine(local_key="shop:1")] == {"no": "1", "local_key": "shop:1"}


def test_derive_at_picks_the_depth():
    record = {"no": "1", "serial": "top", "parts": [{"no": "2", "serial": "S1"}]}
    write("assets.jsonl", json.dumps(record))
    tables(devices="device,sn d1,s1")
    steps = "[vertex: Asset, {key: parts, pipeline: [vertex: Asset]}]"
    left = side("shop", {"Asset": "no serial"}, {"assets": steps}, ["Asset has Asset"])
    left["bindings"]["connectors"][0]["regex"] = "assets.jsonl"
    arguments = "Asset", "assets", "{input: serial}", "{field: no}"
    refusal = merge(left, DEVICES, by_serial(*arguments), exit_code=1).stderr
    assert "`derive_at: {assets: [1]}` or `derive_at: {assets: []}`" in refusal
    merge(left, DEVICES, by_serial(*arguments, "derive_at: {assets: [1]}"))
    assert set(graph()[1]) == {(machine(local_key="shop:1"), "has", machine(key="s1"))}


def test_a_derived_composite_with_a_gate_and_a_bare_local_key():
    tables(assets="no,host,zone,state 1,DB,East,live 2,DB,East,gone", probes="p,h,z 9,db,east")
    left = side("a", {"Asset": "no"}, {"assets": "vertex: Asset"})
    right = side("b", {"Probe": "p"}, {"probes": "vertex: Probe"})
    op = """
    vertex_equivalences:
      - left: Asset
        right: Probe
        into: Machine
        derive:
          host_key: {assets: {input: host, when: {field: state, in: live}}, probes: {input: h}}
          zone_key: {assets: {input: zone}, probes: {input: z}}
        identity:
          - [host_key, zone_key]
          - {name: own, sep: /, local_key: {assets: {field: no, tag: null}, probes: {field: p}}}
    """
    merge(left, right, op)
    vertices, _ = graph()
    assert vertices.pop(machine(own="2"))["no"] == "2"
    assert [(found["no"], found["p"], found["own"]) for found in vertices.values()] == [
        ("1", "9", "b/9")
    ]


def test_each_side_keeps_its_edge_properties_and_its_rule_for_duplicates():
    tables(
        ours="p,c,since,rate ann,oslo,1,x ann,oslo,2,x",
        theirs="p,c,since,rate bo,rome,x,1 bo,rome,x,2",
    )
    types, steps = {"P": "p", "C": "c"}, "[vertex: P, vertex: C]"
    left = side("a", types, {"ours": steps}, [edge("P", "in", "C", "since")])
    rated = [edge("P", "in", "C", "rate")]
    right = side("b", types, {"theirs": steps}, rated, edges_on_duplicate="upsert")
    merge(left, right, "name_conflict: union_right")
    assert graph()[1] == {
        (("P", "ann"), "in", ("C", "oslo")): {"since": "1"},
        (("P", "bo"), "in", ("C", "rome")): {"rate": "2"},
    }


def test_relations_from_a_field_follow_renames_and_stay_on_their_side():
    tables(ours="p,c,how a,x,likes b,x,hates c,x,", theirs="p,c,how d,x,likes e,x,other")
    types = {"P": "p", "C": "c"}
    steps = """
    - {vertex: P, role: s}
    - {vertex: C, role: t}
    - {source_role: s, target_role: t, relation_field: how}
    """
    left = side("a", types, {"ours": steps}, ["P likes C"])
    right = side("b", types, {"theirs": steps}, ["P hates C", edge("P", None, "C")])
    merge(left, right, "{name_conflict: union_right, renames: {left: {relations: {likes: loves}}}}")
    found = {(source[1], relation) for source, relation, _ in graph()[1]}
    assert found == {("a", "loves"), ("d", "likes"), ("e", "other")}


def test_renames_are_simultaneous():
    tables(rows="a,b,x,y 1,2,3,4", devices="device,sn d1,s1")
    left = side("l", {"A": "a x y", "B": "b"}, {"rows": "[vertex: A, vertex: B]"}, ["A to B"])
    op = """
    renames:
      left: {vertices: {A: B, B: A}, properties: {A: {x: y, y: x, a: k}}, resources: {rows: r}}
    """
    merge(left, DEVICES, op)
    vertices, edges = graph()
    assert vertices["B", "1"] == {"k": "1", "y": "3", "x": "4"}
    assert set(edges) == {(("B", "1"), "to", ("A", "2"))}


def test_a_union_takes_in_a_third_manifest():
    shutil.copytree(EXAMPLES / "union", ".", dirs_exist_ok=True)
    onefold("merge", "workshop.yaml", "telemetry.yaml", "--op", "merge.yaml", "-o", "two.yaml")
    tables(leases="lease,serial L1,KX-5510 L2,")
    op = """
    vertex_equivalences:
      - left: Machine
        right: Lease
        into: Machine
        identity:
          - {name: serial_key, sources: {leases: {input: serial}}}
          - local_key: {leases: {field: lease}}
    """
    leases = side("finance", {"Lease": "lease"}, {"leases": "vertex: Lease"})
    merge(Path("two.yaml").read_text(), leases, op)
    (before, edges_before), (vertices, edges) = graph("two.yaml"), graph()
    assert vertices.keys() == {*before, machine(local_key="finance:L2")}
    assert vertices[machine(serial_key="kx-5510")]["lease"] == "L1"
    assert edges == edges_before


def test_a_list_of_own_keys_still_gives_an_edge_for_each():
    tables(assets="no,serial 1,S1 2,", devices="device,sn d1,s1")
    write("jobs.jsonl", json.dumps({"job": "j1", "assets": ["1", "2"]}))
    lookup = "[vertex: Job, {vertex: Asset, from: {no: assets}, lookup_only: true}]"
    resources = {"assets": "vertex: Asset", "jobs": lookup}
    left = side("shop", {"Asset": "no serial", "Job": "job"}, resources, ["Job on Asset"])
    left["bindings"]["connectors"][1]["regex"] = "jobs.jsonl"
    merge(left, DEVICES, by_serial("Asset", "assets", "{input: serial}", "{field: no}"))
    assert {target for *_, target in graph()[1]} == {machine(key="s1"), machine(local_key="shop:2")}


def test_a_shared_property_as_the_key_with_old_secondaries_and_the_rights_policy():
    tables(books="mark,isbn m1,11", stock="sku,ean,bin s1,11,A s2,22,A s3,33,B")
    tables(picks="pick,bin p1,A p2,B")
    left = side("a", {"Title": "mark isbn"}, {"books": "vertex: Title"})
    product = {"properties": ["ean"], "identity": "sku", "secondary_identities": [["bin"]]}
    picks = """
    - vertex: Pick
    - {vertex: Product, lookup_only: true}
    - {from: Pick, to: Product, target_match: secondary}
    """
    types, resources = (
        {"Product": product, "Pick": "pick"},
        {"stock": "vertex: Product", "picks": picks},
    )
    right = side("b", types, resources, ["Pick of Product"], endpoints_on_ambiguous="skip")
    op = """
    vertex_equivalences:
      - {left: Title, right: Product, into: Book, identity: [isbn],
         properties: [{right: ean, into: isbn}, {right: bin, into: shelf}]}
    """
    merge(left, right, op)
    vertices, edges = graph()
    assert vertices["Book", "11"] == {"mark": "m1", "isbn": "11", "sku": "s1", "shelf": "A"}
    assert set(edges) == {(("Pick", "p2"), "of", ("Book", "33"))}
