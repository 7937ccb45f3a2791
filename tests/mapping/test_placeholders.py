"""What stands for no value is found in the source's text, before any call can hide it."""

from random import Random

import pytest

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import literal
from onefold.manifest import load_manifest
from onefold.manifest.changes import schema_changes
from onefold.manifest.patterns import case_folded, exact_pattern
from onefold.mapping.asking import as_pipelines_spell
from onefold.mapping.placeholders import unless_placeholder
from onefold.mapping.plan import plan_resource
from tests.mapping.fragments import mapped
from tests.support.builders import branch, call, funnel, items, manifest, natural, refusal, vertex
from tests.support.oracle import mapping as oracle
from tests.support.oracle.identity import VertexType

EVERY_KEY = ["NaN", "NaT", "<NA>", "undefined", "(null)", "[object Object]", "#REF!", "#DIV/0!"]
EVERY_KEY += [" NaN\t", "\ufeffNaN", "undefined\u200b"]
FUNNEL_KEYS = ["nan", "0000000", "(000) 000-0000", "{00000000-0000-0000-0000-000000000000}"]
REAL = ["NAN", "NA", "Nan", "NAT", "Undefined", "0", "000000", "00000001", "#REF", "NaNa", "Ω"]


def people(*steps, **options):
    kind = funnel("person", [branch("code", **options)])
    return manifest([kind], {"people": [*steps, vertex("person")]})


def codes(data, texts):
    return [row.get("code") for row in mapped(data, [{"code": text} for text in texts])["person"]]


def test_a_funnel_loses_what_programs_write_for_nothing_and_keeps_real_codes():
    junk = EVERY_KEY + FUNNEL_KEYS

    assert codes(people(), junk + REAL) == [None] * len(junk) + REAL


def test_a_natural_key_keeps_nan_and_zeros_and_a_secondary_identity_does_not():
    kind = natural("item", "id", secondary_identities=[["code"]])
    records = [{"id": text, "code": text} for text in ["NaN", *FUNNEL_KEYS]]

    rows = mapped(manifest([kind], {"items": [vertex("item")]}), records)["item"]

    assert rows == [{}, *({"id": text} for text in FUNNEL_KEYS)]


def test_own_placeholders_replace_the_defaults():
    data = people(call("normalize_label", "code"))
    data["schema"]["graph"]["vertex_config"]["vertices"][0]["placeholders"] = ["t.b.d."]

    assert codes(data, ["NaN", "N/A", "T.B.D."]) == ["nan", "n a", None]


def test_a_call_neither_hides_a_placeholder_nor_makes_one():
    data = people(call("normalize_label", "code"), ignore=["(not *)"])

    found = codes(data, ["N/A", "\u200b#REF!", " Unknown ", "(NOT set)", "NAN", "not set"])

    assert found == [None, None, None, None, "nan", "not set"]


def test_a_placeholder_fails_no_call_and_stays_in_other_properties():
    steps = [
        call("split_keep_part", "raw", "id", sep="-", keep=1),
        call("remove_prefix", "raw", "note", prefix="x"),
    ]

    rows = mapped(items("note", steps=steps), [{"raw": "NaN"}, {"raw": "a-b"}])["item"]

    assert rows == [{"note": "NaN"}, {"id": "b", "note": "a-b"}]


def test_marks_go_before_a_tag_can_hide_them():
    assert codes(people(call("tagged_key", "code", tag="t")), ["\u200e7\u200b"]) == ["t:7"]


def test_coalesce_fields_passes_over_placeholders():
    first = {"foo": "coalesce_fields", "strategy": "all", "params": {"fields": ["a", "b"]}}
    records = [{"a": "N/A", "b": "x"}, {"a": "NaN", "b": "-"}, {"a": "y", "b": "x"}]

    rows = mapped(people({"call": first | {"output": "code"}}), records)["person"]

    assert rows == [{"code": "x"}, {}, {"code": "y"}]


def test_the_items_of_lists_are_screened():
    as_given = codes(people(link=True), [["NaN", "a", 7, None, ""], ["nan"], []])
    steps = [call("split", "code", sep=";"), call("normalize_label", "code")]

    assert as_given == [["a", 7], None, None]
    assert codes(people(*steps, link=True), ["N/A; NAN;nan;;B", "-"]) == [["nan", "b"], None]


def test_a_natural_key_that_calls_made_from_a_list_keeps_nan():
    kind = natural("airport", "code", secondary_identities=[["alias"]])
    steps = [call("normalized_key", "alias"), vertex("airport", lookup_only=True)]

    rows = mapped(manifest([kind], {"r": steps}), [{"alias": ["NAN", "nan", "NaN"]}])["airport"]

    assert rows == [{"alias": "nan"}]


def test_ignore_takes_stars_and_placeholders_do_not():
    ignored = case_folded(["test*@*", exact_pattern("***"), "Straße.*"])
    texts = ["TEST1@x", "a*", "***", "STRASSE.\n", "ab", "strasse-", "a test@x"]
    with Engine() as engine:
        kept = [unless_placeholder(literal(text), ["a*"], ignored) for text in texts]

        assert engine.row(f"SELECT {', '.join(kept)}") == (None,) * 4 + tuple(texts[4:])


def test_an_ignore_of_everything_is_refused():
    assert "ignores every value" in refusal(people(ignore=["***"]))


def planned(data):
    loaded = load_manifest(data)
    return plan_resource(loaded, next(iter(loaded.resources.values())))


def test_recipes_are_those_that_stores_of_the_first_format_hold():
    steps = [call("normalized_key", "raw", "code"), call("tagged_key", "code", tag="t")]
    plan = planned(people(*steps, ignore=["x"]))

    assert plan.recipes() == {"person": {"code": "8c5d761b500dc59649fd"}}
    assert plan.fingerprint != "6657a562f7b3ca6d3ee5"


@pytest.mark.parametrize(
    ("steps", "is_read_again"), [([], False), ([call("try_int", "code")], True)]
)
def test_ignore_needs_a_new_read_only_before_calls(steps, is_read_again):
    before, after = planned(people(*steps)), planned(people(*steps, ignore=["x"]))

    assert (before.fingerprint != after.fingerprint) == is_read_again


def test_what_settles_a_suspect_value_is_no_rekey_but_a_lower_limit_is():
    old, new = map(load_manifest, (people(), people(ignore=["x"], genuine=["y"], limit=9)))

    assert schema_changes(old, new) == []
    assert [change.detail for change in schema_changes(new, old)] == ["limit of code: from 9 to 1"]


def asked(text, *pipelines):
    resources = {f"r{i}": steps for i, steps in enumerate(pipelines)}
    data = load_manifest(manifest([funnel("person", ["code"])], resources))
    layers = Layers("SELECT 1 AS one")
    if (sql := as_pipelines_spell(data, "person", "code", layers, literal(text))) is None:
        return "as given"
    with Engine() as engine:
        return engine.row(layers.query({"spelt": sql}))[0]


def test_a_value_that_is_asked_for_is_spelt_as_the_pipelines_agree():
    plain = [vertex("person")]
    folded = [call("normalized_key", "code"), *plain]
    renamed = [
        call("split", "a"),
        call("normalized_key", "a", "b"),
        {"rename": {"b": "code"}},
        *plain,
    ]
    gated = [call("normalized_key", "code", when={"field": "kind", "in": ["x"]}), *plain]

    assert asked("Ann", plain) == "as given"
    assert asked("Ann", folded, renamed) == "ann"
    assert asked("N/A", folded) is None
    assert asked("Ann", plain, folded) == asked("Ann", gated) == "as given"


@pytest.mark.parametrize("seed", range(4))
def test_keys_agree_with_the_oracle(seed):
    rng = Random(seed)
    pool = [
        *EVERY_KEY[:7],
        *EVERY_KEY[8:],
        *FUNNEL_KEYS,
        *REAL,
        "N/A",
        " a-b ",
        "\u200bx",
        "-",
        7,
        None,
    ]
    functions = ["normalized_key", "normalize_label"]
    steps = [call(rng.choice(functions), "raw", "code"), call("normalize_label", "code")][
        : seed % 3
    ]
    kind = funnel("person", [branch("code", link=True)])
    data = manifest([kind], {"people": [*steps, vertex("person")]})
    name = "raw" if steps else "code"
    records = [{name: rng.choice([rng.choice(pool), rng.sample(pool, 3)])} for _ in range(300)]
    expected = []
    for record in records:
        oracle.transform(level := oracle.Level([*steps], dict(record)))
        expected.append(oracle.key_value(VertexType(kind), "code", "code", level))

    def as_texts(value):
        return oracle.each_item(lambda item: item and str(item), value)

    rows = mapped(data, records)["person"]

    assert [as_texts(row.get("code")) for row in rows] == list(map(as_texts, expected))
