"""Whatever goes wrong, the store is the old one or the new one, and the next run finishes."""

import io
import os
import shutil
import signal
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError, StoreError
from onefold.store import folder
from tests.support.builders import ingest, items, manifest, natural, saved, vertex, vertices, write
from tests.support.command import onefold
from tests.support.forks import forked, stepping

resource = pytest.importorskip("resource", reason="needs POSIX processes")

STORE = Path(".onefold")
BY_ID = items("code")
BY_CODE = manifest([natural("item", "code", "id")], {"items": [vertex("item")]})
CHANGES = {
    "ingest": lambda: Graph().ingest(BY_ID, {"items": "more.csv"}),
    "rekey": lambda: Graph().ingest(BY_CODE, rekey=True),
    "drop": lambda: Graph().drop("items:items-a.csv"),
}


@pytest.fixture(autouse=True)
def loaded(scratch_folder):
    write("items-a.csv", "id,code\n1,A\n")
    write("items-b.csv", "id,code\n2,B\n")
    write("more.csv", "id,code\n3,C\n")
    ingest(BY_ID)


def ids(store=STORE):
    return sorted(Graph(store).vertices("item")["_id"].to_pylist())


def data_files():
    return sorted(STORE.rglob("*.parquet"))


def restore(copy):
    shutil.rmtree(STORE)
    shutil.copytree(copy, STORE)


def stopping_points(steps):
    """Three are spread over the run, and the others crowd around the commit."""
    commit = steps.index("executemany")
    return [commit // 3, 2 * commit // 3, *range(commit - 1, commit + 6, 2), len(steps) - 2]


def assert_the_next_run_finishes_and_tidies_up():
    ingest(BY_ID, {"rekey": True, "prune": True})

    assert set(ids()) - {"3"} == {"1", "2"}  # an input stays while its file does
    with folder.StoreFolder().reading() as snapshot:
        assert {path.name for path in data_files()} == set(snapshot.commit.files)


@pytest.mark.parametrize("change", CHANGES)
def test_a_killed_run_leaves_the_old_graph_or_the_new(change):
    old, copy = ids(), shutil.copytree(STORE, "copy")
    steps = stepping(CHANGES[change])
    new, seen = ids(), set()

    for point in stopping_points(steps):
        restore(copy)
        assert forked(partial(stepping, CHANGES[change], point, signal.SIGKILL)) is None
        seen.add(tuple(ids()))
        assert_the_next_run_finishes_and_tidies_up()

    assert seen == {tuple(old), tuple(new)}


def test_ctrl_c_before_the_commit_leaves_the_store_as_it_was():
    before, copy = data_files(), shutil.copytree(STORE, "copy")
    steps = stepping(CHANGES["rekey"])
    restore(copy)

    for point in (steps.index("rows"), len(steps) // 2, steps.index("executemany")):
        outcome = forked(partial(stepping, CHANGES["rekey"], point, signal.SIGINT))

        assert isinstance(outcome, KeyboardInterrupt)
        assert (ids(), data_files()) == (["1", "2"], before)


@pytest.mark.parametrize("point", ["mkdir", "rows", "executemany"])
def test_a_first_run_that_is_killed_leaves_no_graph(point):
    shutil.rmtree(STORE)
    run = partial(ingest, BY_ID)
    steps = stepping(run)
    shutil.rmtree(STORE)

    forked(partial(stepping, run, len(steps) - 1 - steps[::-1].index(point), signal.SIGKILL))

    with pytest.raises(StoreError, match="there is no graph"):
        ids()
    run()
    assert ids() == ["1", "2"]


def test_ctrl_c_inside_a_users_function_is_no_bad_row():
    write("slow.py", "import signal\ndef f(x): signal.raise_signal(signal.SIGINT); return x")
    data = items("code", steps=[{"call": {"module": "slow", "foo": "f", "input": "code"}}])

    outcome = forked(lambda: Graph().ingest(data, allow_modules=["slow"], skip_bad_rows=True))

    assert isinstance(outcome, KeyboardInterrupt)
    assert ids() == ["1", "2"]


@pytest.mark.parametrize("room", [0, 600, 4000, 60_000])
def test_a_full_disk_is_a_message_and_changes_nothing(room):
    rows = 1 if room < 5000 else 30_000
    write("items-c.csv", "id,code\n" + "".join(f"n{i},{i * 7919}\n" for i in range(rows)))
    path, before = saved(BY_ID), data_files()

    def run():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        return onefold("ingest", path, exit_code=1).stderr

    message = forked(run)

    assert "disk" in message
    assert (ids(), data_files()) == (["1", "2"], before)


def test_a_read_only_store_can_be_read_and_refuses_a_change():
    with tempfile.TemporaryDirectory() as place:
        store = shutil.copytree(STORE, Path(place, "store"))
        for path in (Path(place), store, *store.rglob("*")):
            path.chmod(0o555)
        ids(), Graph().drop("items")  # so that the child has nothing left to import

        def run():
            if os.getuid() == 0:
                os.setuid(65534)
            return ids(store), onefold("drop", "items", "--store", store, exit_code=1).stderr

        found, message = forked(run)

    assert found == ["1", "2"]
    assert str(store) in message


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 8] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit, lambda path: path.write_bytes(b"")])
def test_a_damaged_file_is_never_read_and_ingest_rebuilds_it(damage):
    expected = vertices()
    for path in data_files():
        damage(path)

    assert "damaged" in onefold("export", exit_code=1).stderr
    assert "damaged" in onefold("explain", "item", "1", exit_code=1).stderr
    ingest(BY_ID)
    assert vertices() == expected


def test_damaged_fragments_whose_source_is_gone_are_refused_until_dropped():
    for path in data_files():
        flip_a_bit(path)
    Path("items-a.csv").unlink()

    with pytest.raises(StoreError, match="damaged"):
        ingest(BY_ID)

    ingest(BY_ID, {"prune": True})
    assert ids() == ["2"]


@pytest.mark.parametrize("content", [b"not a database" * 100, b""], ids=["garbled", "emptied"])
def test_a_damaged_catalog_never_costs_the_stored_fragments(content):
    write(STORE / "catalog.sqlite", content)
    before = data_files()

    with pytest.raises(StoreError, match="damaged"):
        ingest(BY_ID)

    assert data_files() == before


def test_a_store_of_a_newer_format_is_refused_and_left_alone():
    with closing(sqlite3.connect(STORE / "catalog.sqlite")) as catalog:
        catalog.execute("PRAGMA user_version = 99")
    before = data_files()

    for command in (["export"], ["drop", "items"], ["ingest", saved(BY_ID), "--fresh"]):
        assert "upgrade" in onefold(*command, exit_code=1).stderr

    assert data_files() == before


def test_writers_at_once_take_turns_and_lose_nothing():
    def add(name):
        Graph().ingest(BY_ID, {"items": {name: [{"id": name}]}})

    with ThreadPoolExecutor() as pool:
        list(pool.map(add, "xyz"))

    assert ids() == ["1", "2", "x", "y", "z"]


def test_a_writer_that_cannot_get_its_turn_is_refused(monkeypatch):
    monkeypatch.setattr(folder, "WRITER_WAIT_SECONDS", 0)
    refusals = []

    def interfere(_progress):
        with pytest.raises(OnefoldError, match="another process") as caught:
            Graph().drop("items")
        refusals.append(caught.value)

    Graph().ingest(BY_ID, {"items": "more.csv"}, progress=interfere)

    assert refusals
    assert ids() == ["1", "2", "3"]


def test_a_reader_sees_the_old_graph_while_a_writer_works():
    seen = []

    Graph().ingest(BY_CODE, rekey=True, progress=lambda _: seen.append(tuple(ids())))

    assert set(seen) == {("1", "2")}
    assert ids() == ["A", "B"]


class Slow(io.BytesIO):
    """An export's file, which lets something happen once the reader is at work."""

    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile = meanwhile

    def write(self, content):
        if not self.tell():
            self.meanwhile()
        return super().write(content)


def test_a_reader_keeps_its_commit_through_a_later_one_whose_successor_cleans_up():
    two = manifest(
        [natural("a", "id"), natural("b", "code")], {"items": [vertex("a"), vertex("b")]}
    )
    ingest(two, {"fresh": True})
    before = set(data_files())

    Graph().export(out := Slow(partial(ingest, two, items="id,code\n4,D\n")))

    assert len(out.getvalue().splitlines()) == 4
    assert before <= set(data_files())
    assert ingest(two).vertices["b"].vertices == 3
    assert before - set(data_files())
    with folder.StoreFolder().reading() as snapshot:
        assert {path.name for path in data_files()} == snapshot.commit.files


def test_a_drop_is_refused_while_a_reader_keeps_its_files_alive(monkeypatch):
    monkeypatch.setattr(folder, "WRITER_WAIT_SECONDS", 0)
    before = data_files()

    def drop():
        with pytest.raises(StoreError, match=r"a reader .* nothing was changed"):
            Graph().drop("items")

    Graph().export(out := Slow(drop))

    assert len(out.getvalue().splitlines()) == 2
    assert (ids(), len(Graph().log())) == (["1", "2"], 1)
    assert set(before) <= set(data_files())
    Graph().drop("items")
    assert not set(before) & set(data_files())
