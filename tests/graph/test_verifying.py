"""`verify` finds what no other command looks for, and what it advises repairs it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from onefold import Graph
from onefold.store import StoreFolder
from onefold.store.catalog import write_commit
from onefold.store.snapshots import stamp
from tests.store.test_faults import flip_a_bit
from tests.support.builders import ingest, manifest, natural, vertex, vertices
from tests.support.command import onefold

ITEMS = manifest([natural("item", "id", "code", stable_ids=True)], {"items": [vertex("item")]})


@pytest.fixture(autouse=True)
def loaded(scratch_folder):
    ingest(ITEMS, items="id,code\n1,A\n2,B\n")
    ingest(ITEMS, items="id,code\n1,A\n2,B\n3,C\n")


def stored():
    with StoreFolder().reading() as snapshot:
        return snapshot.commit


def rewrite(**fields):
    write_commit(StoreFolder().catalog, replace(stored(), **fields))


def rot(file):
    """Damage a file as a failing disk does, which leaves it looking untouched."""
    flip_a_bit(path := Path(".onefold/data", file))
    rewrite(stamps=stored().stamps | {file: stamp(path)})
    return file


def test_a_sound_store_passes_and_stays_as_it_is():
    before = {path: stamp(path) for path in Path(".onefold").rglob("*.*") if path.is_file()}

    assert "that of a fresh fold" in onefold("verify").stdout
    assert json.loads(onefold("verify", "--json").stdout)["differences"] == []
    assert {path: stamp(path) for path in before} == before


@pytest.mark.parametrize("kind", ["fragments", "rows", "feed"])
def test_ingest_repairs_what_verify_says_it_can(kind):
    expected, [table] = vertices(), stored().tables
    files = {"fragments": stored().parts, "rows": table.tiers["rows"], "feed": table.feed}
    file = rot(files[kind][0].file)

    message = onefold("verify", exit_code=1).stderr

    assert f"{file} is damaged" in message
    assert "backup" not in message
    ingest(ITEMS)
    assert Graph().verify().is_sound
    assert vertices() == expected


def test_what_no_source_has_needs_a_backup():
    Graph().decide("same", "item", "1", "3")
    commit = stored()
    Path("items.csv").unlink()
    kept = [commit.parts[0], commit.retired[0], commit.tables[0].tiers["ids"][0]]
    files = [rot(each.file) for each in kept] + [rot(commit.decisions)]

    found = {Path(each.path).name: each.needs_backup for each in Graph().verify().damaged}

    assert found == dict.fromkeys(files, True)


def test_a_damaged_index_is_removed(forced_increments):
    many = "id,code\n" + "".join(f"{number},X\n" for number in range(20))
    ingest(ITEMS, {"fresh": True}, items=many)
    ingest(ITEMS, **{"items-new": "id,code\n4,D\n"})
    assert Graph().verify().is_sound
    flip_a_bit(rows := next(Path(".onefold/index").rglob("rows")))

    assert "an index: it was removed" in onefold("verify", exit_code=1).stderr
    assert not rows.parent.exists()
    assert Graph().verify().is_sound


def test_a_graph_that_is_not_its_fragments_fold_is_found_and_folded_again():
    [old] = stored().tables
    content = {file: Path(".onefold/data", file).read_bytes() for file in old.files}
    checksums = stored().checksums
    ingest(ITEMS, items="id,code\n1,Z\n2,B\n3,C\n4,D\n")
    for file in content:
        Path(".onefold/data", file).write_bytes(content[file])
    rewrite(tables=(old,), checksums=checksums | stored().checksums)

    message = onefold("verify", exit_code=1).stderr

    assert "item: a fresh fold differs in 2 rows" in message
    assert "the count of vertices is 3, and a fresh fold has 4" in message
    ingest(ITEMS, {"fresh": True})
    assert Graph().verify().is_sound
