"""Lists as identifiers, and the functions that get at them."""

import pytest

from onefold import OnefoldError
from tests.mapping.fragments import mapped
from tests.support.builders import branch, call, funnel, items, manifest, refusal, vertex


def people(*branches):
    return manifest([funnel("person", branches)], {"people": [vertex("person")]})


def results(function, inputs, **params):
    data = items("out", steps=[call(function, "text", "out", **params)])
    rows = mapped(data, [{"id": i, "text": text} for i, text in enumerate(inputs)])["item"]
    return [row.get("out") for row in rows]


def test_a_linking_branch_keeps_its_lists():
    records = [{"a": ["x", 2], "b": list(range(500))}, {"a": "y"}]

    assert mapped(people(branch("a", "b", link=True)), records)["person"] == records


@pytest.mark.parametrize(
    ("branches", "record", "message"),
    [
        ([branch("a")], {"a": ["x"]}, "'link: true' takes a list"),
        ([branch("a", "b"), branch("a", link=True)], {"a": ["x"]}, "a key is one value"),
        ([branch("a", link=True)], {"a": ["x", ["y"]]}, "a list of lists"),
        ([branch("a", link=True)], {"a": {"x": 1}}, "an object"),
        ([branch("a", link=True)], {"a": ["x", "1.23457E+15"]}, "lost its last digits"),
        ([branch("a", "b", link=True)], {"a": [1, 2], "b": list(range(501))}, "over 1,000"),
    ],
)
def test_other_lists_are_bad_rows(branches, record, message):
    with pytest.raises(OnefoldError, match=f"line 1.*{message}"):
        mapped(people(*branches), [record])


@pytest.mark.parametrize(
    ("function", "params", "expected"),
    [
        (
            "split",
            {},
            {'a, b"\t,,': ["a", 'b"'], " , ": None, '["x", 1]': ["x", "1"], "[a": ["[a"]},
        ),
        ("regex_replace", {"pattern": r"\D"}, {"a1-2": "12", "it's": None}),
        ("regex_replace", {"pattern": "(.)'(.)", "replacement": r"\2\\\1"}, {"a'b": "b\\a"}),
        ("regex_extract", {"pattern": r"\d+"}, {"a12b3": "12", "ab": None}),
        ("regex_extract", {"pattern": r"[(]id=(\pL+)"}, {"(id=Ωb)": "Ωb"}),
        ("regex_extract", {"pattern": "(a)(b)", "group": 2}, {"ab": "b"}),
        (
            "normalized_email",
            {},
            {
                " Ann.Lee+x@X.org": "ann.lee+x@x.org",
                "Lee, Ann <Ann@x.org>": "ann@x.org",
                "MAILTO:É@straße.de": "é@straße.de",
                "A <a@x>, B <b@y>": "a <a@x>, b <b@y>",
                "no address": None,
            },
        ),
        (
            "normalized_phone",
            {},
            {
                "12025550101.0": "12025550101",
                "'+1 202 555 0101": "12025550101",
                "'12025550101.0": "12025550101",
                "202.555.010.0": "2025550100",
                "'tis 1.0": "'tis 1.0",
            },
        ),
    ],
)
def test_known_answers(function, params, expected):
    assert results(function, expected, **params) == list(expected.values())


@pytest.mark.parametrize(
    ("function", "params"),
    [
        ("normalized_key", {"strip_prefix": "ID-"}),
        ("normalized_phone", {"country_code": 44}),
        ("normalized_date", {"formats": ["%d/%m/%Y"]}),
        ("normalized_email", {}),
        ("normalized_number", {}),
        ("tagged_key", {"tag": "t"}),
        ("snake_to_camel", {}),
        ("regex_extract", {"pattern": r"\d+"}),
    ],
)
def test_a_function_makes_of_each_item_what_it_makes_of_a_value(function, params):
    texts = ["ID-Straße", "020 7946 0000", "31/01/2020", 'A"@x.org', "007", "n/a", "a_b", " ", None]

    *alone, together, nothing = results(function, [*texts, texts, []], **params)

    assert together == [result for result in alone if result is not None]
    assert nothing is None


@pytest.mark.parametrize("function", ["split", "normalized_key"])
def test_a_list_of_objects_fails_a_call(function):
    with pytest.raises(OnefoldError, match=f"line 2.*{function} takes no object"):
        results(function, [["a"], ["a", {"b": 1}]])


@pytest.mark.parametrize(
    ("function", "params"),
    [
        ("regex_extract", {"pattern": "(?<=a)b"}),
        ("regex_extract", {"pattern": "(a)", "group": 2}),
        ("regex_replace", {"pattern": "a", "replacement": r"\1"}),
    ],
)
def test_a_bad_pattern_is_a_fault_of_the_manifest(function, params):
    assert "cannot be used" in refusal(items(steps=[call(function, "id", **params)]))
