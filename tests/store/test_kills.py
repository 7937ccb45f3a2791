"""A kill during a migration or a compacting increment leaves the old store or the new one."""

import io
import shutil
import signal
from functools import partial

import pytest

from onefold import Graph
from onefold.store import StoreFolder
from tests.store.test_faults import STORE, data_files, restore, stopping_points
from tests.support.builders import ingest, items, write
from tests.support.forks import forked, stepping
from tests.test_stored_formats import STORES


def stored():
    with StoreFolder().reading() as snapshot:
        assert all(map(snapshot.is_whole, snapshot.commit.files))
        return snapshot.commit


def state():
    Graph().export(out := io.BytesIO())
    commit = stored()
    lines = tuple(sorted(out.getvalue().splitlines()))
    return commit.format, commit.number, len(Graph().log()), lines


def assert_kills_leave_the_old_or_the_new(change):
    old, copy = state(), shutil.copytree(STORE, "copy")
    change(), restore(copy)  # so that no step is an import's
    steps = stepping(change)
    new, seen = state(), set()

    for point in stopping_points(steps):
        restore(copy)
        assert forked(partial(stepping, change, point, signal.SIGKILL)) is None
        if (found := state()) not in seen:
            change()
            assert state() == new
            assert {path.name for path in data_files()} == stored().files
        seen.add(found)

    assert old != new
    assert seen == {old, new}


def test_a_killed_migration():
    shutil.copytree(STORES / "format-1", STORE)

    assert_kills_leave_the_old_or_the_new(partial(Graph().ingest, STORE / "manifest.yaml"))


@pytest.mark.usefixtures("forced_increments")
def test_a_killed_increment_that_compacts():
    for day in range(2):
        ingest(items("code"), **{f"items-{day}": f"id,code\n{day},A\n"})
    write("items-2.csv", "id,code\n2,A\n")
    steps = []

    assert_kills_leave_the_old_or_the_new(
        partial(Graph().ingest, items("code"), progress=steps.append)
    )

    Graph().ingest(items("code"))
    assert "Finding what changed" in steps
    assert [part.rows for part in stored().parts] == [3]
