"""Built-in functions run as SQL and give Python's answers."""

from random import Random

import pytest

from tests.support import plain_functions
from tests.support.builders import call, ingest, items, refusal, values, vertices

PIECES = [
    *"aBz09_-/.:' \t\n\x1f%\\",
    *"\u00dfİıſΣς\u01c5\ufb01\u212a\u00a0\u2003\u200b\u0301\u00e9\uff21\u00b2\u0663\U0001f642",
    *["ID-", "id-", "//", "_x", "n/a", "हिन्दी"],
]
NUMERALS = [
    *["0", "-0", "007", "+5", " 12 ", "1_000", "2.5", "3.5", "-2.5", "0.125", "2.675", "-0.04"],
    *["1e3", ".5", "5.", "\u0663\u0664", "25", "35", "1250", "123456789.987654321", "1e-7"],
]


def results(function, inputs, outputs="out", **params):
    """What one call makes of each input."""
    data = items(*outputs.split(), steps=[call(function, "text", outputs, **params)])
    ingest(data, items=[{"id": i, "text": text} for i, text in enumerate(inputs)])
    found = vertices()
    rows = [tuple(map(found[str(i)].get, outputs.split())) for i in range(len(inputs))]
    return {text: row if len(row) > 1 else row[0] for text, row in zip(inputs, rows, strict=True)}


@pytest.mark.parametrize(
    ("function", "params"),
    [
        ("normalized_key", {}),
        ("normalized_key", {"strip_prefix": "ID-", "casefold": False}),
        ("normalized_key", {"strip_chars": "a'\u00e9\u0301\\"}),
        ("affix_gated_key", {"prefix": "ID-"}),
        ("affix_gated_key", {"prefix": "\u00df", "suffix": "\U0001f642", "casefold": False}),
        ("tagged_key", {"tag": "it's", "sep": "%"}),
        ("tagged_key", {"tag": None}),
        ("normalize_label", {}),
        ("regex_replace", {"pattern": r"(\d)|[-_]", "replacement": r"<\1>"}),
        ("regex_extract", {"pattern": r"[aB](\W+)"}),
        ("split_keep_part", {}),
        ("split_keep_part", {"sep": "\u0301", "keep": [-1, 0]}),
        ("remove_prefix", {"prefix": "\u00e9"}),
        ("remove_suffix", {"suffix": "\u0301"}),
    ],
)
def test_a_text_function_gives_pythons_answer(function, params):
    rng = Random(function)
    texts = ["".join(rng.choices(PIECES, k=rng.randint(1, 5))) for _ in range(1500)]

    found = results(function, texts, **params)

    assert found == {t: getattr(plain_functions, function)(t, **params) or None for t in texts}


@pytest.mark.parametrize("ndigits", [None, 0, 2, -1])
def test_round_str_rounds_as_python_does(ndigits):
    rng = Random(1)
    numerals = NUMERALS + [
        f"{rng.randint(-9999, 9999) * 5}e-{rng.randint(0, 3)}" for _ in range(500)
    ]

    found = results("round_str", numerals, ndigits=ndigits)

    assert found == {text: plain_functions.round_str(text, ndigits) for text in numerals}


def test_try_int_converts_what_python_would_and_leaves_the_rest():
    texts = [*NUMERALS, "1__0", "_1", "- 1", "0x10", "9" * 30, "\u00b2"]

    assert results("try_int", texts) == {t: str(plain_functions.try_int(t)) for t in texts}


@pytest.mark.parametrize(
    ("function", "dates"),
    [
        ("parse_date_standard", ["2020-02-29", "1999-1-2", "0987-12-31"]),
        ("parse_date_conf", ["20200229", "19990102"]),
    ],
)
def test_a_date_is_spread_over_year_month_and_day(function, dates):
    found = results(function, dates, "year month day")

    assert found == {date: getattr(plain_functions, function)(date) for date in dates}


@pytest.mark.parametrize(
    ("function", "params", "expected"),
    [
        ("camel_to_snake", {}, {"HTTPServerId": "http_server_id", "aB2C": "a_b2_c", "É": "é"}),
        ("snake_to_camel", {}, {"a_b": "aB", "order_état": "orderÉtat", "one": "one"}),
        ("snake_to_camel", {"upper_first": True}, {"a_b": "AB", "one": "One"}),
        ("parse_date_yahoo", {}, {"2020-01-02": "2020-01-02T12:00:00Z"}),
        ("normalized_key", {}, {42: "42", 1.5: "1.5", True: "true"}),
    ],
)
def test_known_answers(function, params, expected):
    assert results(function, list(expected), **params) == expected


def test_functions_of_two_inputs():
    steps = [
        call("gated_normalized_key", "gate text", "key", prefix="ok"),
        call("parse_date_ibes", "day time", "moment"),
    ]
    rows = "id,gate,text,day,time\n1,okay,AB,20200102,10:30:00\n2,no,AB,20200102,\n"

    ingest(items("key", "moment", steps=steps), items=rows)

    assert values("key") == {"1": "ab", "2": None}
    assert values("moment") == {"1": "2020-01-02T10:30:00Z", "2": None}


def test_coalesce_fields_takes_the_first_that_is_not_blank():
    first = {"foo": "coalesce_fields", "strategy": "all", "params": {"fields": ["a", "b"]}}
    records = [{"id": 1, "a": " ", "b": "x"}, {"id": 2, "a": 0, "b": "y"}, {"id": 3}]

    ingest(items("out", steps=[{"call": first | {"output": "out"}}]), items=records)

    assert values("out") == {"1": "x", "2": "0", "3": None}


@pytest.mark.parametrize(
    ("function", "text", "params"),
    [
        ("round_str", "12 kg", {}),
        ("parse_date_standard", "2021-02-29", {}),
        ("parse_date_standard", "0000-01-01", {}),
        ("split_keep_part", "a/b", {"keep": 2}),
    ],
)
def test_a_call_that_python_would_fail_is_a_bad_row(function, text, params):
    data = items("out", steps=[call(function, "text", "out", **params)])

    message = refusal(data, items=f"id,text\n1,\n2,{text}\n")

    assert "items.csv, line 3" in message
    assert text in message
