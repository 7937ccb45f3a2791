"""Many small files are read as one, and each still gives what it would give alone."""

import gzip
from random import Random

import pytest

from onefold import Graph, SourceError
from onefold.engine import Engine
from onefold.sources import as_source, load
from onefold.sources.delimited.reader import FEWEST_BUNDLED
from tests.support.builders import ingest, items, refusal, values, write

MANIFEST = items("note")
ODD_FILES = {
    "plain": ("id,note\nx,a\ny,b\n", {"x": "a", "y": "b"}),
    "no last line end": ("id,note\nx,a", {"x": "a"}),
    "mixed line ends": ("\ufeffid,note\r\nx,a\r\n\r\ny,b\rz,c\n", {"x": "a", "y": "b", "z": "c"}),
    "no rows": ("id,note\n", {}),
    "empty rows": ("id,note\n,\n  \nx,a\n", {"x": "a"}),
    "short row": ("id,note\nx\ny,b\n", {"x": None, "y": "b"}),
    "quotes": ('id,note\n"x","a, ""b"""\ny, "c"\n', {"x": 'a, "b"', "y": "c"}),
    "two lines": ('id,note\nx,"a\n\nb"\n', {"x": "a\n\nb"}),
    "other breaks": ("id,note\nx,a\x0bb\u2028c\x85d\n", {"x": "a\x0bb\u2028c\x85d"}),
}


def write_usual_files(suffix="", pack=lambda text: text):
    for i in range(FEWEST_BUNDLED):
        write(f"items-{i:02}.csv{suffix}", pack(f"id,note\n{i},n{i}\nall,from {i}\n"))
    return {str(i): f"n{i}" for i in range(FEWEST_BUNDLED)} | {"all": f"from {FEWEST_BUNDLED - 1}"}


@pytest.mark.parametrize("form", ODD_FILES)
def test_a_file_among_many_gives_its_own_rows(form):
    content, expected = ODD_FILES[form]
    usual = write_usual_files()
    write("items-07b.csv", content)

    summary = ingest(MANIFEST)

    assert values("note") == usual | expected
    rows = {origin.source: origin.rows for origin in summary.origins}
    assert rows.pop("items-07b.csv") == len(expected)
    assert set(rows.values()) == {2}


def test_stray_quotes_around_a_cell_of_two_lines_put_nothing_into_it():
    for i in range(FEWEST_BUNDLED):
        write(f"items-{i:02}.csv", f"id,note,size\n{i},n,1\n")
    write("items-99.csv", 'id,note,size\n5","a\nb",7"\n')

    ingest(MANIFEST)

    assert values("note")['5"'] == "a\nb"


def test_gzipped_files_keep_their_places():
    usual = write_usual_files(".gz", lambda text: gzip.compress(text.encode()))

    ingest(MANIFEST)

    assert values("note") == usual
    (found,) = Graph().explain("item", {"id": "7"})
    assert [(r.origin, r.row) for r in found.records] == [("items:items-07.csv.gz", 1)]


@pytest.mark.parametrize(
    "bad",
    [
        b"x,a,b",
        b"x,\xff",
        b'x,"a',
        b'x,"a""\ny,b',
        b'5","a',
        b'x,"a" "b',
        b'x,"a" "b"',
        b"1.23457E+15,a",
    ],
)
def test_a_bad_row_among_many_files_is_named(bad):
    write_usual_files()
    write("items-99.csv", b"id,note\n\ny,b\n" + bad + b"\n")

    assert "items-99.csv, line 4" in refusal(MANIFEST)


@pytest.mark.parametrize("others", [0, FEWEST_BUNDLED - 2, FEWEST_BUNDLED])
def test_the_engine_reads_any_scrap_of_csv_as_python_does(others):
    pieces = ["x", ",", ",", "\n", "\n", "\r\n", "\r", '"', '"', '""', " ", "é", "x,y\n", '" "']
    paths = [write(f"{i}.csv", "id,note\n1,a\n") for i in range(others)]
    chance = Random(others)
    with Engine() as engine:
        for _ in range(20 if others else 80):
            scrap = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
            files = [*paths, write("scrap.csv", "id,note\n" + scrap)]

            assert read(engine, files, by_python=False) == read(engine, files, by_python=True), (
                scrap
            )


def read(engine, files, by_python):
    try:
        readers = [as_source(file, "items").open(engine, ["id", "note"]) for file in files]
        for reader in readers if by_python else ():
            while reader.mend():
                pass
        table = load(readers, ["id", "note"], lambda scan: scan.layers.query(texts(scan)))
    except SourceError as error:
        return str(error)
    return engine.rows(f"FROM {table}"), readers[-1].bad_rows


def texts(scan):
    return {"_file": "_file"} | {name: value.text for name, value in scan.values.items()}
