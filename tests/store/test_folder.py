"""Who may read a store, and what its log says."""

import json
import os
from pathlib import Path

import pytest

from onefold import Graph
from tests.support.builders import ingest, items, write
from tests.support.command import onefold


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(("source", "closed"), [(0o600, 0o077), (0o640, 0o007)])
def test_a_store_is_no_more_readable_than_its_least_readable_source(source, closed, is_first):
    write("items-a.csv", "id\n1\n").chmod(0o644)
    if not is_first:
        ingest(items())
    write("items-b.csv", "id\n2\n").chmod(source)

    ingest(items())
    ingest(items(), items="id\n3\n")

    assert Path(".onefold").stat().st_mode & closed == 0


def test_the_log_lists_each_commit_with_what_it_read_and_did():
    ingest(items("code"), items="id,code\n1,A\n2,B\n")
    ingest(items("code"))
    ingest(items("code"), items="id,code\n1,Z\n3,C\n4,D\n")
    onefold("drop", "items")

    entries = json.loads(onefold("log", "--json").stdout)

    names = ("number", "command", "read", "added", "changed", "removed")
    assert [tuple(map(entry.get, names)) for entry in entries] == [
        (1, "ingest", ["items:items.csv"], 2, 0, 0),
        (2, "ingest", ["items:items.csv"], 2, 1, 1),
        (3, "drop", [], 0, 0, 3),
    ]
    assert onefold("log").stdout.splitlines()[-1].endswith("drop; removed items:items.csv")


def test_a_folder_of_the_users_own_keeps_its_files_and_its_privacy():
    write("mine/.gitignore", "*\n")
    notes = write("mine/pushed/notes.txt", "kept")
    Path("mine").chmod(0o700)
    write("items.csv", "id\n1\n").chmod(0o644)

    Graph("mine").ingest(items())

    assert notes.read_text() == "kept"
    assert Path("mine").stat().st_mode & 0o777 == 0o700
