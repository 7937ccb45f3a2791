"""Conflicts: each is named, comes with its remedy, and stops the merge."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from onefold.union import MergeError, merge_manifests, preview_merge
from tests.support.command import onefold
from tests.union.sides import data, edge, merge, side

LEFT = side(
    "shop",
    {"Asset": "no serial id", "Part": "no", "Job": "job"},
    {
        "assets": "vertex: Asset",
        "parts": "[vertex: Part, {vertex: Asset, lookup_only: true, from: {no: asset}}]",
        "jobs": "[vertex: Job, vertex: Part]",
    },
    [edge("Part", "in", "Asset", "since")],
)
RIGHT = side("field", {"Device": "device sn", "Site": "site"}, {"devices": "vertex: Device"})


def one(rest, left="Asset"):
    return f"vertex_equivalences: [{{left: {left}, right: Device, into: M, {rest}}}]"


def keyed(entries, rest="", left="Asset"):
    return one(f"digest_field: d, identity: [{entries}], {rest}", left)


OWN = "{local_key: {assets: {field: no}, devices: {field: device}}}"
UNITED = "properties: [{left: no, right: device, into: k}]"


def derived(spec, name="k"):
    return keyed(f"{{name: {name}, sources: {{{spec}}}}}, {OWN}")


def tagged(left, right):
    assets, devices = f"{{field: no, tag: {left}}}", f"{{field: device, tag: {right}}}"
    return keyed(f"local_key: {{assets: {assets}, devices: {devices}}}")


@pytest.mark.parametrize(
    ("op", "kind", "words"),
    [
        (one("", "Aset"), "unknown-member", "did you mean 'Asset'"),
        (one("properties: [{right: s, into: x}]"), "unknown-property", "'s'"),
        (keyed("serail"), "unknown-property", "did you mean 'serial'"),
        ("renames: {left: {vertices: {Nope: X}}}", "dangling-entry", "'Nope'"),
        ("canonical_maps: {both: {properties: {Job: {x: y}}}}", "dangling-entry", "allow_dangling"),
        ("field_types: {vertices: {Job: {x: INT}}}", "dangling-entry", "'x'"),
        ("canonical_maps: {left: {vertices: {Job: Part, Part: X}}}", "disagreement", "again"),
        ("canonical_maps: {left: {vertices: {Job: X, Part: X}}}", "name-collision", "allow_merges"),
        ("renames: {left: {vertices: {Job: Site}}}", "name-collision", "right_Site"),
        ("renames: {left: {vertices: {Job: sites}}}", "near-collision", "'sites'"),
        ("renames: {left: {resources: {jobs: devices}}}", "name-collision", "r_devices"),
        ("vertex_equivalences: [{left: Asset, right: Device}]", "unnamed-cluster", "`into: Asset`"),
        (
            "vertex_equivalences: [{left: Asset, right: Device, into: Job}]",
            "occupied-into",
            "left_Job",
        ),
        (one("}, {left: Job, right: Site, into: M"), "shared-into", "another `into`"),
        (one("}, {left: Asset, right: Site"), "cluster-overlap", "'Asset'"),
        (one("") + "\ncanonical_maps: {left: {vertices: {Job: M}}}", "incomplete", "'Job'"),
        (one("") + "\nrenames: {left: {vertices: {Asset: X}}}", "double-home", "`into`"),
        (
            one("properties: [{left: no, into: a}, {left: no, into: b}]"),
            "property-disagreement",
            "'b'",
        ),
        (one("properties: [{left: no, into: serial}]"), "property-rename-collision", "'serial'"),
        (one(UNITED, "[Asset, Part]"), "self-relation", "`allow: [self_relations]`"),
        (one("", "[Job, Part]"), "observation-fusion", "`allow: [observation_fusion]`"),
        (one(""), "identity-disagreement", "assets: {field: no}"),
        (keyed("serial"), "identity-coverage", "right 'Device'"),
        (one(f"identity: [{OWN}]"), "identity-collision", "`digest_field: id_digest`"),
        (keyed(OWN) + "\norigins: {left: field}", "origin", "both sides"),
        (keyed(OWN) + "\norigins: {left: a-b}", "origin", "`origins: {left: left}`"),
        (tagged("x", "x"), "key-space", "own `tag`"),
        (tagged("x", "a__b"), "key-space", "'a__b'"),
        (keyed(OWN, "retire: keep"), "ambiguous-reference", "retire"),
        (
            keyed(
                "serial",
                "allow: self_relations, properties: [{right: sn, into: serial}]",
                "[Asset, Part]",
            ),
            "ambiguous-reference",
            "into: Asset_no",
        ),
        (derived("asets: {input: serial}"), "derived-identity", "did you mean 'assets'"),
        (derived("assets: {Part: {input: serial}}"), "derived-identity", "'Part'"),
        (derived("assets: {input: serial, foo: nope}"), "derived-identity", "'nope'"),
        (derived("assets: {input: [serial, no]}"), "derived-identity", "1 input"),
        (derived("assets: {input: serial}", "no"), "derived-identity", "replace a key"),
        (derived("assets: {input: no}", "serial"), "derived-identity", "replace a property"),
        (keyed(f"{OWN}, serial"), "derived-identity", "put it last"),
        (keyed("[k, serial]", "derive: {k: {assets: {input: no}}}"), "derived-identity", "partly"),
        ("renames: {left: {properties: {Asset: {serial: since}}}}", "unfaithful-edge", "'parts'"),
    ],
)
def test_a_conflict_is_named(op, kind, words):
    preview = preview_merge(LEFT, RIGHT, data(op))
    assert preview.result is None
    assert any(c.kind == kind and words in str(c.as_fault()) for c in preview.conflicts)


@pytest.mark.parametrize(
    ("ours", "theirs", "kind"),
    [
        ("properties: [{name: w, type: INT}]", "properties: [{name: w, type: BOOL}]", "field-type"),
        ("properties: [{name: w, keep: min}]", "properties: [{name: w, keep: max}]", "keep"),
        (
            "properties: [{name: w, semantics: {unit: kg}}]",
            "properties: [{name: w, semantics: {unit: lb}}]",
            "field-units",
        ),
        ("placeholders: [x]", "", "placeholder"),
        ("", "hash_identity_properties: [a]", "identity-mode"),
        (
            "secondary_identities: [{name: s, fields: a}]",
            "secondary_identities: [{name: s, fields: b}]",
            "secondary-identity",
        ),
    ],
)
def test_declarations_that_clash(ours, theirs, kind):
    sides = [side("s", {"T": data(f"{{identity: k, {spec}}}")}) for spec in (ours, theirs)]
    conflicts = preview_merge(*sides, {"name_conflict": "union_right"}).conflicts
    assert [conflict.kind for conflict in conflicts] == [f"{kind}-conflict"]


def test_edges_that_are_told_apart_differently():
    dated = edge("T", "r", "T") | {"identities": [["source", "target", "day"]]}
    sides = side("a", {"T": "k"}, edges=["T r T"]), side("b", {"T": "k"}, edges=[dated])
    with pytest.raises(MergeError, match=r"edge-type-disagreement.*'day'"):
        merge_manifests(*sides, {"name_conflict": "union_right"})


def test_a_new_identity_that_would_lose_dressed_vertices():
    steps = [{"call": {"input": c, "dress": {"key": "no", "value": "serial"}}} for c in "ab"]
    left = side("shop", {"Asset": "no serial"}, {"assets": [*steps, {"vertex": "Asset"}]})
    with pytest.raises(MergeError, match="unfaithful-step"):
        merge_manifests(left, RIGHT, data(keyed(OWN)))


FAULTY = """\
renames: {left: {vertices: {Job: Site}}}
vertex_equivalences:
  - {left: Asset, right: Device}
"""


def test_all_conflicts_come_at_once_under_the_table_and_nothing_is_written():
    said = merge(LEFT, RIGHT, FAULTY, exit_code=1).stderr
    assert said.splitlines()[:2] == [
        "type   left   right   via",
        "Asset  Asset  Device  equivalence",
    ]
    assert "3 faults" in said
    assert "merge.yaml, line 3: unnamed-cluster" in said
    assert said.count("to settle it: ") == 3
    assert not Path("union.yaml").exists()


def test_the_preview_prints_the_table_and_notes_and_writes_nothing():
    op = derived("assets: {input: serial}, devices: {input: sn}")
    printed = merge(LEFT, RIGHT, op, "--preview", "-o", "union.yaml").stdout
    assert "M     Asset  Device  equivalence" in printed
    assert "note: lookup_demotion: left 'Asset'" in printed
    assert not Path("union.yaml").exists()


def test_the_preview_as_json():
    summary = json.loads(merge(LEFT, RIGHT, FAULTY, "--preview", "--json", exit_code=1).stdout)
    assert summary["types"][0]["right"] == ["Device"]
    assert (summary["conflicts"][0]["kind"], summary["conflicts"][0]["line"]) == (
        "unnamed-cluster",
        3,
    )


def test_a_suggestion_settles_names_and_guesses_no_key():
    merge(LEFT, RIGHT, FAULTY, "--suggest", "next.yaml")
    conflicts = preview_merge(LEFT, RIGHT, "next.yaml").conflicts
    assert [conflict.kind for conflict in conflicts] == ["identity-disagreement"]
    assert "# Still to decide: identity-disagreement" in Path("next.yaml").read_text()


def test_a_suggestion_keeps_equal_names_apart_and_keeps_spellings():
    op = "{name: 007, allow_dangling_entries: true}"
    merge(LEFT, LEFT, op, "--suggest", "next.yaml")
    union = merge_manifests(LEFT, LEFT, "next.yaml")
    assert (union.name, len(union.vertices), len(union.resources)) == ("007", 6, 6)


@pytest.mark.parametrize("options", [("--suggest", "left.yaml"), ("-o", "merge.yaml")])
def test_no_input_is_replaced_by_a_file_of_another_kind(options):
    assert "also uses" in merge(LEFT, RIGHT, FAULTY, *options, exit_code=1).stderr
    assert preview_merge("left.yaml", "right.yaml", "merge.yaml").conflicts


def texts_of(svg):
    return ["".join(node.itertext()) for node in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_the_plot_of_a_refusal_shows_every_conflict():
    merge(LEFT, RIGHT, FAULTY, "--plot", "merge.svg", exit_code=1)
    text = " ".join(texts_of("merge.svg"))
    for words in ("refused", "1. unnamed-cluster", "2. name-collision", "3. identity-disagreement"):
        assert words in text


def test_names_stay_text_in_the_plot():
    name = '<b>&amp;"\\N\\G</b>'
    merge(side("a", {name: "k"}), RIGHT, {}, "--plot", "merge.svg")
    assert texts_of("merge.svg").count(name) == 2


def test_a_plot_must_be_svg():
    assert ".svg" in onefold("merge", "a", "b", "--plot", "merge.png", exit_code=2).stderr
