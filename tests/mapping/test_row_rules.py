"""A resource's `primary_key`, `sequence`, `deleted_when` and `where`."""

import pytest

from onefold import OnefoldError
from onefold.manifest import load_manifest
from onefold.mapping.plan import plan_resource
from tests.mapping.fragments import mapped, run_mapping
from tests.support.builders import call, descend, manifest, natural, refusal, typed, vertex

DELETED = {"field": "op", "in": ["D"]}


def orders(**rules):
    kinds = [natural("order", "id", typed("total", "INT")), natural("part", "sku")]
    pipeline = [vertex("order"), descend("lines", call("try_int", "sku"), vertex("part"))]
    return manifest(kinds, {"orders": {"pipeline": pipeline, **rules}})


def test_rows_that_are_out_leave_only_their_keys_and_are_not_checked():
    where = [{"field": "shop", "not_in": ["test"]}]
    data = orders(primary_key=["id"], sequence="n", deleted_when=DELETED, where=where)
    records = [
        {"id": " a\u200b", "n": 1, "total": 5, "lines": [{"sku": "p"}]},
        {"id": "b", "n": 2, "op": "D", "shop": "test", "total": "bad", "lines": [{"sku": "q"}]},
        {"id": "c", "n": 3, "shop": "test", "total": "bad", "lines": [{"sku": {}}]},
        {"shop": "test"},
    ]

    result, rows = run_mapping(data, records)

    assert rows["orders"] == [
        {"key": "a", "sequence": "1"},
        {"key": "b", "sequence": "2", "out": "deleted"},
        {"key": "c", "sequence": "3", "out": "filtered"},
    ]
    assert (len(rows["order"]), rows["part"]) == (1, [{"sku": "p"}])
    assert (result.contents[1].rows, result.contents[1].filtered) == (4, 2)
    assert set(result.contents[1].columns) == {
        "id",
        "n",
        "op",
        "shop",
        "total",
        "lines",
        "lines.sku",
    }


def test_a_file_of_deletions_needs_only_the_primary_key():
    data = orders(primary_key=["shop", "no"], deleted_when=DELETED)

    rows = mapped(data, "shop,no,op\nA,1,D\n")

    assert rows == {"orders": [{"key": '["A","1"]', "out": "deleted"}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,no,n,op\n1,,1,D\n", "line 2.*'no' has no value"),
        ("id,no,n\n1,NULL,1\n", "line 2.*'no' has no value"),
        ("id,no,n\n1,1, \n", "line 2.*'n' has no value"),
        ("id,no,n\n1,1.23457E+15,1\n", "lost its last digits"),
        ("id,No.,n\n1,1,1\n", "need the column 'no'"),
    ],
)
def test_a_row_needs_its_key_and_its_sequence(text, message):
    with pytest.raises(OnefoldError, match=message):
        mapped(orders(primary_key=["no"], sequence="n", deleted_when=DELETED), text)


def test_a_skipped_row_replaces_no_other():
    _, rows = run_mapping(orders(primary_key=["id"]), "id,total\n1,5\n1,x\n", skip_bad_rows=True)

    assert rows["orders"] == [{"key": "1"}]


@pytest.mark.parametrize(
    ("test", "kept"),
    [
        ({"in": ["a.b", True]}, "1 4"),
        ({"not_in": ["a.b", "true"]}, "2 3 5"),
        ({"not_in": [""]}, "1 2 4 5"),
        ({"like": "a.*"}, "1 2"),
        ({"like": "*"}, "1 2 4 5"),
        ({"not_like": ["*.b", "t*"]}, "3 5"),
    ],
)
def test_where(test, kept):
    text = "id,x\n1,a.b\n2,A.B\n3,\n4,TRUE\n5,axb\n"

    rows = mapped(orders(where=[{"field": "x", **test}]), text)["order"]

    assert [row["id"] for row in rows] == kept.split()


def test_rules_that_cannot_work_are_faults_of_the_manifest():
    message = refusal(orders(sequence="n", where=[{"field": "x", "in": ["a"], "like": "b"}]))

    assert "'sequence' needs a 'primary_key'" in message
    assert "a condition takes one of" in message


def test_key_columns():
    loaded = load_manifest(orders(primary_key=["no"]))

    assert plan_resource(loaded, loaded.resources["orders"]).key_columns == [
        "no",
        "lines.sku",
        "id",
    ]
