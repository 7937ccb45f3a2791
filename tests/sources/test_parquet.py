"""What Parquet keeps in its metadata, its folders and its rarer encodings."""

import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onefold import Graph
from tests.support.builders import ingest, items, refusal, saved, values, vertices, write


def test_a_partitioned_folder_gives_its_columns():
    table = pa.table({"id": ["1", "2", "3"], "town": ["a/b", "Hull", None]})
    pq.write_to_dataset(table, "out", partition_cols=["town"])

    ingest(items("town", sub_path="out/**", regex="parquet$"))

    assert values("town") == {"1": "a/b", "2": "Hull", "3": None}


@pytest.mark.parametrize(
    ("log", "kind"), [("t/_delta_log/0.json", "Delta"), ("t/metadata/v1.metadata.json", "Iceberg")]
)
def test_the_files_of_a_table_with_a_log_are_refused(log, kind):
    write(log, "{}")
    folder = "t/data/year=1" if kind == "Iceberg" else "t/year=1"
    Path(folder).mkdir(parents=True)
    pq.write_table(pa.table({"id": ["deleted"]}), f"{folder}/items.parquet")

    assert kind in refusal(items(sub_path="t/**"))


def test_an_index_that_pandas_keeps_in_the_metadata():
    pd.DataFrame({"x": ["a", "b"]}, pd.RangeIndex(101, 105, 2, name="id")).to_parquet(
        "items.parquet"
    )

    ingest(items("x"))

    assert values("x") == {"101": "a", "103": "b"}


def test_an_index_that_no_longer_fits_its_rows_is_refused():
    frame = pd.DataFrame({"x": ["a", "b"]}, pd.RangeIndex(2, name="id"))
    pq.write_table(pa.Table.from_pandas(frame).slice(1), "items.parquet")

    assert "reset_index" in refusal(items("x"))


def test_a_length_of_time_keeps_its_unit():
    for unit in ("s", "ms", "ns"):
        stay = pa.array([timedelta(minutes=90)], pa.duration(unit))
        pq.write_table(pa.table({"id": [unit], "stay": stay}), f"items-{unit}.parquet")

    ingest(items("stay"))

    assert values("stay") == dict.fromkeys(["s", "ms", "ns"], "01:30:00")


PERIODS = {"M": "2024-03", "Q": "2024Q1", "Y": "2024", "D": "2024-03-09"}


def periods():
    columns = {unit: pd.PeriodIndex([text, None], freq=unit) for unit, text in PERIODS.items()}
    return pd.DataFrame({"id": ["a", "b"], **columns})


def test_periods_are_read_as_pandas_shows_them():
    Graph().ingest(items(*PERIODS), {"items": periods()})

    assert vertices() == {"a": {"id": "a", **PERIODS}, "b": {"id": "b"}}


def test_periods_in_a_file_are_read_where_pandas_is_not_imported():
    periods().to_parquet("items.parquet")
    command = [sys.executable, "-m", "onefold", "ingest", saved(items(*PERIODS))]

    subprocess.run(command, check=True, capture_output=True)

    assert vertices()["a"] == {"id": "a", **PERIODS}


def test_binary_keys_that_differ_in_a_space_stay_apart():
    pq.write_table(pa.table({"id": [b"\x01", b"\x01 ", b" \x01", b" "]}), "items.parquet")

    assert ingest(items()).vertices["item"].vertices == 4


def test_a_date_before_the_year_1_is_kept_as_text():
    duckdb.sql("SELECT 1 AS id, DATE '0044-03-15 (BC)' AS x").write_parquet("items.parquet")

    ingest(items("x"))

    assert values("x") == {"1": "0044-03-15 (BC)"}


def test_decimals_that_are_split_into_streams_of_bytes():
    table = pa.table({"id": [Decimal("1.25"), Decimal("2.50")]})
    encoding = {"id": "BYTE_STREAM_SPLIT"}
    pq.write_table(table, "items.parquet", use_dictionary=False, column_encoding=encoding)

    ingest(items())

    assert set(vertices()) == {"1.25", "2.5"}


@pytest.mark.parametrize("at", [4, 20, 60])
def test_a_damaged_page_is_named_by_its_file(at):
    for name in ("a", "b"):
        pq.write_table(pa.table({"id": [1, 2], "x": ["a", "b"]}), f"items-{name}.parquet")
    whole = Path("items-b.parquet").read_bytes()
    write("items-b.parquet", whole[:at] + b"\xff" * 30 + whole[at + 30 :])

    assert "items-b.parquet: is not a readable" in refusal(items("x"))


def test_text_that_was_saved_as_bytes_is_text_and_other_bytes_are_escaped():
    cells = ["Zoë O'Hara".encode(), b"\xff\x00", b"\\xFF\\x00"]
    pq.write_table(pa.table({"id": [1, 2, 3], "x": cells}), "items.parquet")

    ingest(items("x"))

    assert values("x") == {"1": "Zoë O'Hara", "2": r"\xFF\x00", "3": r"\x5CxFF\x5Cx00"}


def test_a_damaged_footer_is_refused_without_the_query():
    write("items.parquet", b"PAR1" + b"x" * 50 + b"PAR1")
    message = refusal(items("x"))
    assert "is not a readable Parquet file" in message and "SELECT" not in message
