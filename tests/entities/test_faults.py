import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from onefold.entities import get_dataset
from tests.entities import interrupted
from tests.entities.samples import as_lines, fragment
from tests.support.command import write

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@pytest.fixture(autouse=True)
def inputs():
    for age, fragments in interrupted.AGES.items():
        write(f"{age}.json", as_lines(fragments))


def start(*args):
    return subprocess.Popen([sys.executable, *args], **PIPES)


def start_writing(db, origin, file):
    return start("-m", "onefold", "store", "write", "--db", db, "-d", "d", "-o", origin, "-i", file)


@pytest.mark.parametrize("before", ["none", "old"])
def test_a_killed_write_leaves_the_old_dataset_or_the_new_one(db, before):
    if before == "old":
        interrupted.write(db, "old")
    outcomes = json.loads(start(interrupted.__file__, "kill", db).communicate()[0])
    undone = outcomes.count(before)
    assert undone >= 20 and set(outcomes[undone:]) == {"new"}
    assert interrupted.held(db) == "new"


def test_a_reader_never_sees_half_a_write(db):
    interrupted.write(db, "old")
    with ThreadPoolExecutor(1) as reader, start(interrupted.__file__, "pause", db) as first:
        assert first.stdout.readline() == "paused\n"
        seen = reader.submit(interrupted.held, db)
        # SQLite's readers wait for the commit, for longer than the driver's own timeout.
        wait([seen], timeout=1.2 if "sqlite" in db else None)
        first.communicate("\n")
    assert seen.result() == ("new" if "sqlite" in db else "old")
    assert interrupted.held(db) == "new"


def test_a_second_writer_waits_its_turn(db):
    interrupted.write(db, "old")
    with start(interrupted.__file__, "pause", db) as first:
        assert first.stdout.readline() == "paused\n"
        second = start_writing(db, "other", "old.json")
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1.2)
        first.communicate("\n")
    second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    stored = get_dataset("d", database_uri=db).fragments()
    assert Counter((f["id"][:3], f.get("origin")) for f in stored) == {
        ("new", None): 1500,
        ("old", "other"): 1500,
    }


def test_processes_create_and_fill_one_dataset_at_once(db):
    with ExitStack() as running:
        writers = [running.enter_context(start_writing(db, f"o{n % 2}", "-")) for n in range(4)]
        for writer in writers:  # more than a pipe holds, so each has started by the end
            writer.stdin.write(as_lines(fragment(f"e{i}") for i in range(3000)))
        for writer in writers:
            writer.stdin.close()
    assert [writer.returncode for writer in writers] == [0] * 4
    assert get_dataset("d", database_uri=db).origins() == {"o0": 3000, "o1": 3000}


def test_threads_share_a_store(db):
    def write_origin(number):
        get_dataset("d", f"o{number % 3}", db).write("old.json")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write_origin, range(6)))
    assert get_dataset("d", database_uri=db).origins() == {"o0": 1500, "o1": 1500, "o2": 1500}
