"""What onefold counts on in DuckDB's limits and failures."""

import random
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pytest

from onefold.engine import Engine, OutOfMemory, QueryError
from onefold.engine.macros import TEXT_OPERATIONS
from onefold.engine.memory import engine_threads

LATE = "SELECT CASE WHEN i > 3000000 THEN {} END FROM range(4000000) AS numbers(i)"


def test_the_default_leaves_room_for_python_in_a_small_container(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "700")  # DuckDB takes it as it takes a cgroup's limit

    with Engine() as by_default, Engine("700MB") as as_told:
        assert by_default.room == pytest.approx(as_told.room, rel=0.01)


def test_many_cores_share_little_memory_among_few_threads():
    assert [engine_threads(share, 64) for share in (10**8, 4 * 10**8, 10**12)] == [1, 2, 64]


def test_a_failure_late_in_a_stream_is_explained():
    with Engine() as engine, pytest.raises(QueryError, match=r"^boom$"):
        list(engine.batches(LATE.format("error('boom')")))


def test_running_out_of_memory_names_the_option():
    hoard = "SELECT len(list(repeat('x', 100) || i)) FROM range(9000000) AS numbers(i)"

    with Engine("200MB") as engine, pytest.raises(OutOfMemory, match="raise --memory"):
        list(engine.batches(hoard))


def test_only_text_that_needs_python_imports_numpy():
    program = """
import sys
from onefold.engine import Engine
with Engine() as engine:
    for text in ("AB", "Aß"):
        texts = engine.table("texts", f"SELECT '{text}' AS x")
        print(ascii(engine.row(f"SELECT casefold(x) FROM {texts}")[0]), "numpy" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)

    assert printed.split() == ["'ab'", "False", "'ass'", "True"]


@pytest.mark.parametrize(
    "run", [Engine.rows, Engine.arrow, lambda engine, sql: list(engine.batches(sql))]
)
def test_ctrl_c_inside_a_function_is_not_the_querys_failure(run):
    def press(texts):
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        return texts

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with Engine("200MB") as engine, pytest.raises(KeyboardInterrupt):
            run(engine, LATE.format(f"{engine.function(press, 1, sys)}(i || '')"))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)


def failing_with_threads(engine, monkeypatch):
    run = engine._run

    def fail(sql):
        result = run(sql)
        if run("SELECT current_setting('threads')") != [(1,)]:
            raise OutOfMemory
        return result

    engine._threads = 2
    engine.connection.execute("SET threads = 2")
    monkeypatch.setattr(engine, "_run", fail)


def test_a_query_that_runs_out_is_tried_alone_unless_it_has_used_up_a_stream(monkeypatch):
    data = pa.table({"n": [1, 2]})
    with Engine() as engine:
        failing_with_threads(engine, monkeypatch)
        engine.lanes = 2
        query = "SELECT current_setting('threads')"

        assert engine.each(engine.row, [query] * 4, cells=0) == [(1,)] * 4
        assert engine.connection.execute(query).fetchall() == [(2,)]
        assert engine.count(engine.register("table", data)) == 2
        with pytest.raises(OutOfMemory):
            engine.count(engine.register("stream", data.to_reader()))


def test_a_json_number_reads_as_python_writes_it():
    draw = random.Random(1)
    numbers = [f"{10 ** draw.uniform(-3, 9):.{draw.randrange(1, 12)}f}" for _ in range(3000)]
    numbers += ["1e2", "15E-1", "9.9999999999999", "7", "70"]
    with Engine() as engine:
        table = engine.constants("numbers", [[number] for number in numbers], "j")
        texts = [text for (text,) in engine.rows(f"SELECT json_text(j) FROM {table}")]

    assert texts == [repr(float(number)).removesuffix(".0") for number in numbers]


@pytest.mark.parametrize(
    ("macro", "operation"), [("casefold", "casefold"), ("lower_text", "lower"), ("nfc", "nfc")]
)
def test_each_character_that_stays_in_the_engine_gets_pythons_answer(macro, operation):
    texts = [f"a{chr(code)}\u304b{chr(code)}\uac00{chr(code)}" for code in range(1, 0xD800)]
    with Engine() as engine:
        table = engine.constants("texts", [[text] for text in texts], "x")
        found = [text for (text,) in engine.rows(f"SELECT {macro}(x) FROM {table}")]

    assert found == list(map(TEXT_OPERATIONS[operation], texts))
