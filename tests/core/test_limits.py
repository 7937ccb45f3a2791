"""Large input within the limits loads whole; past them it is refused with the limit."""

import pytest

from onefold import ManifestError, load_manifest
from tests.core.builders import (
    descend,
    ingest,
    items,
    manifest,
    natural,
    refusal,
    values,
    vertex,
    write,
)


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_cell_of_several_megabytes_loads(form):
    cell = "x" * 3_000_000

    ingest(items("x"), items=f"id,x\n1,{cell}\n" if form == "csv" else [{"id": 1, "x": cell}])

    assert len(values("x")["1"]) == len(cell)


def test_a_line_past_the_limit_is_refused():
    message = refusal(items(), items=b"id\n" + b"x" * (2**26 + 1))

    assert "items.csv, line 2" in message
    assert "64 MiB" in message


def wide(columns):
    return ",".join(f"c{i}" for i in range(columns)) + ",id\n" + "x," * columns + "1\n"


def test_a_thousand_columns_load_and_twenty_thousand_are_refused():
    ingest(items("c7"), items=wide(1_000))
    assert values("c7") == {"1": "x"}

    assert "10,000" in refusal(items("c7"), items=wide(20_000))


def test_a_type_may_have_hundreds_of_properties():
    ingest(items(*(f"c{i}" for i in range(300))), items=wide(300))

    assert values("c299") == {"1": "x"}


def test_a_pipeline_may_descend_a_dozen_levels():
    step, record = vertex("item"), {"id": 1}
    for _ in range(12):
        step, record = descend("inner", step), {"inner": [record, {}]}

    ingest(manifest([natural("item", "id")], {"items": [step]}), items=[record])

    assert values("id") == {"1": 1}


def test_json_nested_absurdly_deep_is_refused_with_its_line():
    write("items.jsonl", '{"id": 1}\n{"id": 2, "x": ' + "[" * 100_000 + "]" * 100_000 + "}\n")

    assert "items.jsonl, line 2" in refusal(items("x"))


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))


@pytest.mark.parametrize(
    "text",
    [ALIASES, "a: &a [*a]", "a: " + "{a: " * 300 + "}" * 300, "#" * (2**24 + 1)],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_a_manifest_past_a_limit_is_refused(text):
    with pytest.raises(ManifestError, match="limit"):
        load_manifest(write("manifest.yaml", text))
