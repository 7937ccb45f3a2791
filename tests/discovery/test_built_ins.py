import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import values
from onefold.engine.values import Value
from onefold.manifest.signatures import SIGNATURES
from onefold.mapping import normalizers


def results(function, texts, **params):
    q = Layers(f"SELECT * FROM {values(enumerate(texts), 'n', 'x')}")
    query = q.query({"n": "n", "y": function(q, Value("x"), **params).text})
    with Engine() as engine:
        return [text for _, text in sorted(engine.rows(query))]


def test_numbers_agree_with_decimal():
    rng = random.Random(1)

    def digits():
        return "".join(rng.choices("0019", k=rng.randint(1, 9)))

    texts = [
        rng.choice(["", "-"]) + digits() + rng.choice(["", f".{digits()}"]) for _ in range(300)
    ]
    expected = [f"{Decimal(text).normalize():f}" for text in texts]
    assert results(normalizers.normalized_number, texts) == expected


def test_what_is_no_plain_number_stays():
    texts = ["0A1", "1e5", "01.2.0", "1,000", "+01", None]
    assert results(normalizers.normalized_number, [*texts, " .50 "]) == [*texts, "0.5"]


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        (None, {"(202) 555-0100": "2025550100", "+44 (0)20 7946 0000": "442079460000"}),
        (None, {"ask Ann": "ask Ann", "555-0100 x12": "555-0100 x12", "12-3": "12-3"}),
        (1, {"202.555.0100": "12025550100", "1-202-555-0100": "12025550100"}),
        (44, {"020 7946 0000": "442079460000", "0049 30 901820": "4930901820"}),
        (39, {"06 6988 0000": "390669880000", "+1 202 555 0100": "12025550100"}),
    ],
)
def test_phones(code, spellings):
    assert results(normalizers.normalized_phone, spellings, country_code=code) == [
        *spellings.values()
    ]


def test_dates_agree_with_strftime():
    moments = [datetime(1990, 1, 1) + timedelta(hours=36 * i) for i in range(300)]
    texts = [moment.strftime("%d/%m/%Y %H:%M" if moment.hour else "%d %b %Y") for moment in moments]
    expected = [(moment if moment.hour else moment.date()).isoformat() for moment in moments]
    odd = ["31 Feb 2020", "01/02/03 04:05", "soon"]
    formats = ["%d/%m/%Y %H:%M", "%d %b %Y"]
    assert results(normalizers.normalized_date, texts + odd, formats=formats) == expected + odd


@pytest.mark.parametrize("formats", [["%Y"], ["%Y-%m-%d %Q"], "%Y-%m-%d", []])
def test_layouts_that_would_fuse_or_fail_are_refused(formats):
    assert SIGNATURES["normalized_date"].faults({"formats": formats})
