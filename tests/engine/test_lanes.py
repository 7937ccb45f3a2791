"""Queries that run side by side behave as if they had run in turn."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from onefold.engine import Engine, QueryError

ENDLESS = "SELECT max(hash(i)) FROM range(1000000000000000) AS numbers(i)"


@pytest.fixture
def engine():
    with Engine() as opened:
        opened.lanes = 3
        yield opened


def test_tables_outlive_their_lane_and_python_is_at_hand_in_each(engine):
    together = threading.Barrier(3, timeout=30)

    def work(text):
        with engine.temporary():
            engine.table("passing", "SELECT 1")
            together.wait()
        return engine.table("kept", f"SELECT casefold('{text}')")

    tables = engine.each(work, ["Aß", "Bß", "Cß"], cells=0)

    assert [engine.row(f"FROM {table}") for table in tables] == [("ass",), ("bss",), ("css",)]
    assert sorted(name for (name,) in engine.rows("SHOW TABLES")) == sorted(tables)


def test_the_first_items_failure_is_raised_and_stops_the_others(engine):
    with pytest.raises(QueryError, match="first"):
        engine.each(engine.rows, ["SELECT error('first')", "SELECT error('second')", ENDLESS], 0)

    assert engine.row("SELECT 1") == (1,)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_stops_every_lane(engine):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    press = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            press.start()
            engine.each(engine.rows, [ENDLESS] * 5, cells=0)
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_each_lane_reads_times_in_utc_whatever_the_machines_zone():
    program = """
from onefold.engine import Engine
with Engine() as engine:
    engine.lanes = 2
    query = "SELECT time_text(TIMESTAMPTZ '2020-01-01 00:00:00Z')"
    print(*(time for (time,) in engine.each(engine.row, [query] * 2, cells=0)))
"""
    far_east = os.environ | {"TZ": "Asia/Tokyo"}

    printed = subprocess.check_output([sys.executable, "-c", program], env=far_east, text=True)

    assert printed.split() == ["2020-01-01T00:00:00"] * 2


def test_a_temporary_block_drops_the_tables_of_its_lanes(engine):
    with engine.temporary():
        engine.each(lambda number: engine.table("one", f"SELECT {number}"), range(3), 0)

    assert engine.count("duckdb_tables()") == 0
