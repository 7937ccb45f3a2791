"""Frames, Parquet and lists of dicts stand in for text files, and keep their types."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onefold import Graph, SourceError
from tests.support.builders import (
    descend,
    edge,
    edges,
    items,
    manifest,
    natural,
    typed,
    values,
    vertex,
    vertices,
    write,
)


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), "items.parquet")
    return "items.parquet"


FRAMES = {
    "dicts": list,
    "generator": iter,
    "arrow": pa.Table.from_pylist,
    "arrow stream": lambda records: pa.Table.from_pylist(records).to_reader(),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "parquet": parquet,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_graph(kind):
    types = [natural("order", "id", "paid", "total", "note"), natural("product", "sku")]
    pipeline = [vertex("order"), descend("lines", vertex("product"))]
    data = manifest(types, {"items": pipeline}, [edge("order", "holds", "product", "count")])
    records = [
        {"id": 1, "paid": True, "total": 2.5, "note": "é", "lines": [{"sku": "a", "count": 2}]},
        {"id": 2, "paid": None, "total": None, "note": "", "lines": []},
        {"id": None, "paid": False, "total": 1.0, "note": None, "lines": None},
    ]

    Graph().ingest(data, {"items": FRAMES[kind](records)})

    assert vertices("order") == {
        "1": {"id": 1, "paid": True, "total": 2.5, "note": "é"},
        "2": {"id": 2},
    }
    assert edges("count") == [("1", "holds", "a", 2)]


@pytest.mark.parametrize("kind", ["arrow", "pandas", "polars", "parquet"])
def test_dates_and_decimals_keep_their_type(kind):
    record = {
        "day": date(2024, 2, 29),
        "moment": datetime(2024, 2, 29, 1, 2, 3, 456),
        "instant": datetime(2024, 2, 29, 1, tzinfo=UTC),
        "price": Decimal("12345678901234567890.10"),
    }

    Graph().ingest(items(*record), {"items": FRAMES[kind]([{"id": 1, **record}])})

    assert Graph().vertices("item").select(list(record)).to_pylist() == [record]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (pa.array([42.0, float("nan"), 0.1]), {"42", "0.1"}),
        (pa.array([42.0, 0.1], pa.float32()), {"42", "0.1"}),
        (pa.array([Decimal("42.00"), Decimal("100.00")]), {"42", "100"}),
        (pa.array([2**64 - 1], pa.uint64()), {str(2**64 - 1)}),
        (pa.array(["a", " a", "b"]).dictionary_encode(), {"a", "b"}),
        (pa.array([date(2024, 2, 29)]), {"2024-02-29"}),
        (pa.array([[1, 2], None]), {"1", "2"}),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_a_typed_key_is_the_same_key_as_its_text(keys, expected):
    Graph().ingest(items(), {"items": pa.table({"id": keys})})

    assert set(vertices()) == expected


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([1_700_000_000_000_000_001, 1_700_000_000_000_000_002], pa.timestamp("ns")),
        pa.array([1_700_000_000_000_000_001, 1_700_000_000_000_000_002], pa.timestamp("ns", "UTC")),
        pa.array([b"\xff\x00", b"\xfe\x00"]),
        pa.array([time(1, 2, 3), time(1, 2, 4)]),
        pa.array([timedelta(days=1), timedelta(days=2)]),
    ],
    ids=lambda keys: str(keys.type),
)
def test_different_keys_of_a_rare_type_stay_different(keys):
    Graph().ingest(items(), {"items": pa.table({"id": keys})})

    assert len(vertices()) == 2


def test_a_pandas_index_and_a_column_of_mixed_types_are_read():
    frame = pd.DataFrame({"id": [1, 2, 3], "x": [7, "seven", pd.NA]}).set_index("id")

    Graph().ingest(items("x"), {"items": frame})

    assert values("x") == {"1": "7", "2": "seven", "3": None}


def test_a_frame_replaces_the_last_one_of_its_name():
    Graph().ingest(items(), {"items": {"march": [{"id": 1}], "april": [{"id": 2}]}})

    Graph().ingest(items(), {"items": {"april": [{"id": 3}]}})

    assert set(vertices()) == {"1", "3"}


def test_a_bad_row_of_a_frame_is_named_by_its_number():
    frame = pa.table({"id": [1, 2], "x": ["1", "many"]})

    with pytest.raises(SourceError, match="row 2"):
        Graph().ingest(items(typed("x", "INT")), {"items": frame})


@pytest.mark.parametrize("given", [7, [7], {"id": [1, 2]}, pd.Series([1])], ids=repr)
def test_what_is_no_frame_is_refused(given):
    with pytest.raises(SourceError):
        Graph().ingest(items(), {"items": given})


def test_a_file_that_is_not_parquet_is_refused_by_name():
    with pytest.raises(SourceError, match=r"items\.parquet"):
        Graph().ingest(items(), {"items": write("items.parquet", "id\n1\n")})


@pytest.mark.parametrize("kind", ["arrow", "parquet"])
def test_columns_that_differ_in_case_or_share_a_name_with_the_engines_stay_apart(kind):
    record = {"id": "1", "x": "a", "X": "b", "file_index": "c", "filename": "d"}

    Graph().ingest(items(*record), {"items": FRAMES[kind]([record])})

    assert vertices() == {"1": record}


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([Decimal(10**20 + 1), Decimal("1.50")], pa.decimal128(38, 2)),
        pa.array([1.1, 42.0], pa.float32()),
    ],
    ids=lambda keys: str(keys.type),
)
def test_a_nested_number_neither_loses_nor_gains_a_digit(keys):
    data = manifest([natural("item", "id")], {"items": [descend("inner", vertex("item"))]})
    nested = pa.table({"inner": pa.StructArray.from_arrays([keys], ["id"])})

    Graph().ingest(data, {"items": nested})

    assert set(map(Decimal, vertices())) == set(map(Decimal, keys.cast(pa.string()).to_pylist()))


@pytest.mark.parametrize("empty", [[], pa.table({"id": pa.array([], pa.int64())}), pd.DataFrame()])
def test_an_empty_frame_empties_its_origin(empty):
    Graph().ingest(items(), {"items": [{"id": 1}]})

    Graph().ingest(items(), {"items": empty}, accept_losses=True)

    assert vertices() == {}


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_time_with_a_zone_is_the_same_instant_in_any_unit(unit):
    instant = datetime(2024, 2, 29, 1, 2, 3, tzinfo=UTC)
    frame = pa.table({"id": ["a"], "at": pa.array([instant], pa.timestamp(unit, "Asia/Tokyo"))})

    Graph().ingest(items("at"), {"items": frame})

    assert Graph().vertices("item")["at"].to_pylist() == [instant]


def test_a_decimal_that_the_engine_would_round_is_refused_if_it_is_read():
    long = pa.array([Decimal(12345678901234567891)], pa.decimal256(76, 38))
    pq.write_table(pa.table({"id": ["a"], "x": [1.5], "amount": long}), "items.parquet")

    with pytest.raises(SourceError, match="'amount' are past the limit of 38 digits"):
        Graph().ingest(items("amount"))
    Graph().ingest(items("x"))
    assert vertices() == {"a": {"id": "a", "x": 1.5}}
