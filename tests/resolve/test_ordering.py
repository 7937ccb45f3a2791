"""Values of no declared type are put in order as numbers or times, or not at all."""

import pytest

from tests.support.builders import ingest, items, manifest, natural, refusal, values, vertex

KEPT = items(
    {"name": "low", "keep": "min"},
    {"name": "high", "keep": "max"},
    {"name": "place", "keep": {"latest": "at"}},
    "at",
)
CHANGES = {"pipeline": [vertex("item")], "primary_key": ["id"], "sequence": "at"}
SEQUENCED = manifest([natural("item", "id", "place")], {"items": CHANGES})


def rows(later, earlier):
    lines = (f"1,{at},{at},{at},{place}\n" for at, place in ((later, "new"), (earlier, "old")))
    return "id,low,high,at,place\n" + "".join(lines)


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("10", "9"),
        ("100000000000000000001", "99999999999999999999"),
        ("2024-01-01T09:00:00+00:00", "2024-01-01T10:00:00+02:00"),
        ("02/03/2024", "25/01/2024"),
    ],
)
def test_numbers_and_times_are_not_compared_as_text(later, earlier):
    ingest(KEPT, items=rows(later, earlier))
    assert [str(values(name)["1"]) for name in ("low", "high", "place")] == [earlier, later, "new"]

    ingest(SEQUENCED, {"fresh": True})
    assert values("place") == {"1": "new"}


@pytest.mark.parametrize("declared", [KEPT, SEQUENCED], ids=["keep", "sequence"])
@pytest.mark.parametrize(
    ("later", "earlier", "cause"),
    [("10", "2024-01-01", "of several kinds"), ("02/03/2024", "04/01/2024", "in two ways")],
)
def test_values_with_no_clear_order_are_refused(declared, later, earlier, cause):
    assert cause in refusal(declared, items=rows(later, earlier))
