"""Finding files, unpacking them, and telling what has changed in one."""

import bz2
import gzip
import hashlib
import io
import lzma
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

from onefold import Graph
from onefold.engine import Engine
from onefold.manifest import Connector
from onefold.sources import as_source, data_files, load_text, would_find
from tests.support.builders import ingest, items, refusal, values, write

CSV = b"id,x\n1,a\n2,b\n"


def zipped(content, *names):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("export/rows.csv", "__MACOSX/export/._rows.csv"):
            archive.writestr(name, content)
    return out.getvalue()


PACKS = {
    "csv.gz": gzip.compress,
    "csv.bz2": bz2.compress,
    "csv.xz": lzma.compress,
    "csv.zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("suffix", PACKS)
def test_a_compressed_file_has_the_rows_and_the_digest_of_its_content(suffix):
    path = write(f"items.{suffix}", PACKS[suffix](CSV))

    ingest(items("x"))

    assert values("x") == {"1": "a", "2": "b"}
    assert as_source(path, "items").digest_and_size() == (hashlib.sha256(CSV).hexdigest(), len(CSV))


@pytest.mark.parametrize("suffix", PACKS)
def test_a_compressed_file_that_was_cut_short_is_refused(suffix):
    content = b"id\n" + b"".join(b"%d\n" % (i * 7919) for i in range(9999))
    write(f"items.{suffix}", PACKS[suffix](content)[:-40])

    assert f"items.{suffix}: cannot be unpacked" in refusal(items())


def test_an_archive_of_several_files_names_them():
    write("items.zip", zipped(CSV, "a.csv", "b.csv"))

    assert "'a.csv', 'b.csv'" in refusal(items())


@pytest.fixture
def tree():
    write("out/items-top.csv", "id\n0\n")
    write("out/year=2025/town=New%20York/items-a.csv", "id\n1\n")
    write("out/year=2026/town=__HIVE_DEFAULT_PARTITION__/items-a.jsonl", '{"id": "2"}\n')
    write("out/year=2026/items-own.csv", "id,Year\n3,1999\n")
    for junk in ("_SUCCESS", "_temporary/0/items-a.csv", ".old/items-a.csv", ".items-a.csv.crc"):
        write(f"out/{junk}", "id\njunk\n")


@pytest.mark.parametrize("given", [None, {"items": "out"}], ids=["glob", "input"])
def test_a_tree_of_folders_is_read_with_the_columns_in_their_names(tree, given):
    Graph().ingest(items("year", "town", sub_path="out/**"), given)

    assert values("year") == {"0": None, "1": "2025", "2": "2026", "3": "1999"}
    assert values("town") == {"0": None, "1": "New York", "2": None, "3": None}
    assert len(data_files(Path("out"))) == 4


def test_the_same_bytes_in_another_partition_have_another_digest():
    first, second = (as_source(write(f"year={year}/a.csv", CSV), "a") for year in (1, 2))

    assert first.digest_and_size() != second.digest_and_size()


@pytest.mark.parametrize(
    ("sub_path", "found"),
    [("out/**", True), ("out/*/*", True), ("./**/b", True), ("out/*", False), ("out", False)],
)
def test_a_connector_knows_the_files_that_it_would_find(sub_path, found):
    write("out/a/b/items.csv", CSV)
    connector = Connector(regex="^items", sub_path=sub_path)

    assert would_find(connector, "out/a/b/items.csv", Path()) == found
    if found:
        assert [o.source for o in ingest(items(sub_path=sub_path)).origins] == ["out/a/b/items.csv"]


def test_a_folder_whose_name_looks_like_a_glob_is_that_folder():
    write("in [new]/items.csv", CSV)

    assert ingest(items(sub_path="in [new]")).origins[0].rows == 2


@pytest.mark.parametrize(
    ("name", "old", "added"),
    [
        ("a.csv", "Title\r\nx;id\r\na;1\r\n", 'b;2\r\n\r\n"c\nc";3'),
        ("a.jsonl", '{"id": 1}\n', '{"id": 2}\n\n{"ID": 3}\n'),
    ],
)
def test_a_file_that_has_grown_gives_only_its_new_rows(name, old, added):
    source = as_source(write(name, old), name)
    digest, size = source.digest_and_size()
    assert source.appended(size, digest) is None
    write(name, old + added)

    with Engine() as engine:
        reader = source.appended(size, digest).open(engine, ["id"])
        table, _ = load_text(reader, ["id"])

        assert engine.rows(f"SELECT c0 FROM {table}") == [("2",), ("3",)]
        assert reader.faults({2: "?"})[0].line == old.count("\n") + 3


@pytest.mark.parametrize(
    ("name", "old", "new", "options"),
    [
        ("a.csv", "id\n1\n", "id\n7\n2\n", {}),
        ("a.csv", "id\n1", "id\n12\n", {}),
        ("a.csv", "id\n1\nend\n", "id\n1\nend\n2\n", {"skip_footer": 1}),
        ("a.json", '{"id": 1}\n', '{"id": 1}\n{"id": 2}\n', {}),
        ("a.jsonl", '{\n"id": 1}\n', '{\n"id": 1}\n{\n"id": 2}\n', {}),
    ],
    ids=["changed", "last row goes on", "footer", "document", "indented"],
)
def test_any_other_change_needs_the_whole_file(name, old, new, options):
    source = as_source(write(name, old), name, Connector(**options))
    digest, size = source.digest_and_size()
    write(name, new)

    assert source.appended(size, digest) is None


@pytest.mark.parametrize("added", ["Total,,3\n", "Mill Lane,York\n"])
def test_an_appended_row_is_judged_as_in_the_whole_file(added):
    rows = "id,x,y\n1,a,1\n2,b,2\n" if "Total" in added else "id,x,y\n1,a,1\n2,Flat 2\n"
    ingest(items("x"), items=rows)

    assert "line 4" in refusal(items("x"), items=rows + added)


def test_a_file_tells_its_mode():
    write("a.csv", CSV).chmod(0o640)

    assert (as_source("a.csv", "a").mode(), as_source([{}], "frame").mode()) == (0o640, None)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("items.csv", gzip.compress(CSV), "gzip"),
        ("items.csv", zipped(CSV), "a workbook or an archive"),
        ("items.xls", zipped(CSV), ".xlsx"),
        ("items.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password"),
        ("items.db", b"SQLite format 3\0", "'table_name'"),
    ],
    ids=["gzip", "zip", "newer workbook", "locked workbook", "database"],
)
def test_a_misnamed_file_is_refused_for_what_it_is(name, content, cause):
    write(name, content)

    assert cause in refusal(items("x"))


@pytest.mark.parametrize(("sub_path", "cause"), [("out", "out/**"), ("out/a/items.csv", "a file")])
def test_a_sub_path_that_is_too_high_or_too_deep_says_so(sub_path, cause):
    write("out/a/items.csv", CSV)

    assert cause in refusal(items("x", sub_path=sub_path))
