"""What makes a key, and what id it gives."""

import pytest

from tests.support.builders import (
    branch,
    call,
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
from tests.support.oracle import digest


def keyed(declared, *steps):
    return manifest([declared], {"items": [*steps, vertex(declared["name"])]})


def test_numbers_and_padded_text_are_one_key_but_another_spelling_is_not():
    write(
        "items.jsonl", "".join(f'{{"id": {id}}}\n' for id in (42, 42.0, '" 42"', "4.2e1", '"42.0"'))
    )

    ingest(items())

    assert vertices() == {"42": {"id": "42"}, "42.0": {"id": "42.0"}}


def test_zero_is_one_key_whatever_its_sign():
    write("items.jsonl", '{"id": 0}\n{"id": -0}\n{"id": -0.0}\n')

    ingest(items())

    assert list(vertices()) == ["0"]


def test_keys_are_compared_in_nfc_and_keep_their_case():
    ingest(items(), items="id\ncaf\u00e9\ncafe\u0301\nCaf\u00e9\n\ufb01\nfi\n")

    assert set(vertices()) == {"caf\u00e9", "Caf\u00e9", "\ufb01", "fi"}


def test_keys_that_differ_only_after_a_nul_stay_apart():
    ingest(items(), items=[{"id": "\u00e9\0a"}, {"id": "\u00e9\0b"}])

    assert set(vertices()) == {"\u00e9\0a", "\u00e9\0b"}


def test_a_composite_id_is_compact_json_and_a_partial_key_is_dropped():
    summary = ingest(keyed(natural("seat", ["a", "b"])), items='a,b\n1,23\n12,3\né,"x,y"\n1,\n')

    assert set(vertices()) == {'["1","23"]', '["12","3"]', '["é","x,y"]'}
    assert summary.vertices["seat"].dropped == 1


def test_with_no_identity_all_properties_are_the_key():
    ingest(keyed({"name": "pair", "properties": ["b", "a"]}), items="a,b\n1,2\n")

    assert list(vertices()) == ['["2","1"]']


def test_a_hashed_identity_takes_a_missing_field_as_empty_and_drops_an_empty_record():
    declared = {"name": "item", "hash_identity_properties": ["k", "Z"], "properties": ["note"]}

    summary = ingest(keyed(declared), items="k,Z,note\ncafé,,a\n,null,b\n")

    assert vertices() == {digest(k="café", Z=""): {"k": "café", "note": "a"}}
    assert summary.vertices["item"].dropped == 1


def test_a_funnel_takes_the_first_complete_branch_and_discards_an_incoming_id():
    person = funnel("person", ["mail", branch("phone", "land")])

    summary = ingest(keyed(person), items="id,mail,phone,land\n9,a@x,5,NO\n9,,5,NO\n9,,5,\n")

    assert vertices() == {
        digest("mail", mail="a@x"): {"mail": "a@x", "phone": "5", "land": "NO"},
        digest("phone_land", phone="5", land="NO"): {"phone": "5", "land": "NO"},
    }
    assert summary.vertices["person"].branches == {"mail": 1, "phone_land": 1}


SUSPECTS = ["NULL", "\\N", "N/a", "#N/A", "None", "UNKNOWN", "-", "NA", "0", "tbd"]


@pytest.mark.parametrize(
    ("declared", "kept"),
    [
        (natural("item", "key"), SUSPECTS[4:]),
        (funnel("item", ["key"]), SUSPECTS[7:]),
        (funnel("item", ["key"], placeholders=["TBD"]), SUSPECTS[:-1]),
        (funnel("item", ["key"], placeholders=[]), SUSPECTS),
    ],
)
@pytest.mark.parametrize("tag", ["", "crm:"])
def test_placeholders_are_no_key_even_under_a_tag(declared, kept, tag):
    steps = [call("tagged_key", "key", tag="crm")] if tag else []

    ingest(keyed(declared, *steps), items=[{"key": key} for key in SUSPECTS])

    assert set(values("key").values()) == {tag + key for key in kept}


def test_a_placeholder_in_a_key_field_never_replaces_its_value():
    person = funnel("person", ["mail", "phone"], "note")

    ingest(keyed(person), items="mail,phone,note\na@x,555,ok\na@x,unknown,unknown\n")

    assert list(vertices().values()) == [{"mail": "a@x", "phone": "555", "note": "unknown"}]


def test_a_key_field_is_never_converted():
    ingest(items(typed("id", "INT")), items="id\n007\n7\nseven\n")

    assert values("id") == {"007": "007", "7": "7", "seven": "seven"}


@pytest.mark.parametrize("key", [["a"], {"a": 1}])
def test_a_list_or_an_object_in_a_digest_is_a_bad_row(key):
    message = refusal(keyed(funnel("item", ["key"])), items=[{"key": "a"}, {"key": key}])

    assert "items.jsonl, line 2" in message


@pytest.mark.parametrize("key", ["1.23457E+15", "1,23457E+15", "1E+15", "1.23457E+015", "-1.2E+18"])
def test_a_key_that_a_spreadsheet_rounded_is_a_bad_row(key):
    message = refusal(items("name"), items=f"id;name\n{key};Ada\n{key};Bo\n")

    assert "items.csv, line 2" in message
    assert key in message


@pytest.mark.parametrize(("name", "params"), [("normalized_key", {}), ("tagged_key", {"tag": "a"})])
def test_a_rounded_key_is_noticed_through_a_function(name, params):
    step = call(name, "id", **params)

    assert "items.csv, line 2" in refusal(items(steps=[step]), items="id\n1.23457E+15\n")


def test_codes_that_only_resemble_a_rounded_number_are_keys():
    ingest(items(), items="id\n12E45\n1E5\nE+15\n")

    assert set(vertices()) == {"12E45", "1E5", "E+15"}


def test_a_placeholder_outside_ascii_is_no_key():
    declared = natural("item", "id", placeholders=["weiß nicht", "Néant"])

    ingest(keyed(declared), items="id\nWeiß nicht\nNÉANT\nne\u0301ant\nknown\n")

    assert list(vertices()) == ["known"]
