"""CSV and TSV as people save them."""

import csv
import gzip
import io
from random import Random

import pytest

from tests.support.builders import call, ingest, items, refusal, values, vertices, write

CLEAN = "id,name,town\n1,Zoë,Oslo\n2,Bo,東京\n"
EXPECTED = {
    "1": {"id": "1", "name": "Zoë", "town": "Oslo"},
    "2": {"id": "2", "name": "Bo", "town": "東京"},
}
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("Oslo\n", "Oslo\r\n"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "title": 'Members, by id; 5" wide\n\nPrinted today,,\n' + CLEAN,
    "title of two lines": '"Members\nof the club"\n' + CLEAN,
    "separator hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "many empty rows first": "\n" * 150 + CLEAN,
    "loose header": CLEAN.replace("id,name,town", " ID ,Name\u00a0,TOWN"),
    "padded quotes": 'id, name, town\n1, "Zoë" , Oslo \n "2",\t"Bo","  東京"\n',
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "other columns": "x,town,,x,name,id\n0,Oslo,,0,Zoë,1\n0,東京,,0,Bo,2\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_gives_the_clean_files_graph(form):
    summary = ingest(items("name", "town"), items=FORMS[form])

    assert vertices() == EXPECTED
    assert summary.origins[0].rows == 2


@pytest.mark.parametrize(
    ("name", "content", "connector"),
    [
        ("items.tsv.gz", gzip.compress(FORMS["tabs"].encode()), {}),
        ("items.CSV", CLEAN, {}),
        ("items.dat", CLEAN.replace(",", "¦"), {"format": "csv", "delimiter": "¦"}),
        ("items.txt", FORMS["tabs"].encode("utf-16"), {"encoding": "utf-16"}),
        ("items.csv", CLEAN.partition("\n")[2], {"columns": ["id", "name", "town"]}),
        ("items.csv", "id,name,town\n9,x,y\n" + CLEAN, {"skip_rows": 2}),
        ("items.csv", CLEAN + "1,?,-\n", {"null_values": ["?", "-"]}),
    ],
    ids=["gzip", "suffix", "delimiter", "encoding", "columns", "skip_rows", "null_values"],
)
def test_a_connector_says_how_to_read_a_file(name, content, connector):
    write(name, content)

    ingest(items("name", "town", **connector))

    assert vertices() == EXPECTED


def test_cells_stay_text_and_a_short_row_lacks_its_last_cells():
    ingest(items("x"), items="id,x\n007,NA\n12345678901234567890,1.50\n#3,true\n4\n")

    assert values("x") == {"007": "NA", "12345678901234567890": "1.50", "#3": "true", "4": None}


@pytest.mark.parametrize("seed", range(8))
def test_what_pythons_csv_module_writes_is_read_back(seed):
    rng = Random(seed)
    pieces = [*"ab,;|\t\"'\\# é\n", "\r\n", '""', "NULL"]
    cells = {str(i): "".join(rng.choices(pieces, k=rng.randint(0, 6))) for i in range(200)}
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=",;\t|"[seed % 4], quoting=quoting)
    writer.writerows([("x", "id"), *((cell, id) for id, cell in cells.items())])

    ingest(items("x"), items=text.getvalue())

    assert values("x") == {id: cell.strip() or None for id, cell in cells.items()}


def test_files_of_one_resource_may_differ_in_layout():
    write("items-a.csv", "id,name,town\n1,Zoë,Oslo\n")
    write("items-b.csv", "Title\nTown;Id\n東京;2\n")
    write("items-c.csv", "name,id\nBo,2\n")
    write("items-d.csv", "id,name,town\n")
    write("items-e.csv", "")

    ingest(items("name", "town"))

    assert vertices() == EXPECTED


def test_a_file_with_one_column_keeps_its_other_separators():
    ingest(items(), items="id\na;b\nc|d\n")

    assert set(vertices()) == {"a;b", "c|d"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('id,x\n1,"two\nlines"\n\n2,b,extra\n', ["items.csv, line 5"]),
        ("id,x\n" + "1,a\n" * 30_000 + "2,b,,extra\n", ["items.csv, line 30002"]),
        ('id,x\n1,a\n2,"open\n3,c\n', ["items.csv, line 3", "quote"]),
        (b"id,x\n1,a\n2,Zo\xeb\n", ["items.csv, line 3", "encoding"]),
        (b"id,x,y\n" + b"1,a,b\n" * 500 + b"2,b,Zo\xeb\n", ["items.csv, line 502", "encoding"]),
        ("id,x\n1,a\n".encode("utf-16-le"), ["items.csv", "encoding"]),
        ("idd,x\n1,a\n", ["items.csv", "'id'", "'idd'"]),
        ("ID,Id,x\n1,2,a\n", ["items.csv", "'ID'", "'Id'"]),
    ],
    ids=[
        *["long row", "late long row", "open quote", "latin-1", "latin-1 in an unread column"],
        *["utf-16 without a mark", "no key", "ambiguous name"],
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_place(content, words):
    message = refusal(items("x"), items=content)

    assert [word for word in words if word not in message] == [], message


def test_bytes_that_do_not_fit_a_stated_encoding_are_refused_with_their_line():
    rows = b"id,x\n" + b"1,Zo\xeb\n" * 500 + b"2,\x81\n"

    assert "items.csv, line 502" in refusal(items("x", encoding="windows-1252"), items=rows)


def test_a_cut_gzip_file_is_refused():
    write("items.csv.gz", gzip.compress(("id\n" + "\n".join(map(str, range(9999)))).encode())[:-40])

    assert "items.csv.gz" in refusal(items())


def test_bad_rows_can_be_set_aside_and_are_listed():
    data = items("x", steps=[call("round_str", "x")])

    summary = ingest(data, {"skip_bad_rows": True}, items="id,x\n1,1\n2,2,2\n\n3,three\n4,4\n")

    assert values("x") == {"1": 1, "4": 4}
    assert sorted(fault.line for fault in summary.bad_rows) == [3, 5]
    assert summary.origins[0].skipped == 2


def test_a_calls_input_must_be_in_some_header_of_the_resource():
    data = items("x", steps=[call("normalized_key", "colour", "x")])

    assert "'color'" in refusal(data, items="id,color\n1,Red\n")

    write("items-more.csv", "id,colour\n2,Blue\n")
    ingest(data)
    assert values("x") == {"1": None, "2": "blue"}


def test_a_connector_that_matches_no_file_is_an_error():
    write("itmes.csv", CLEAN)

    assert "itmes.csv" in refusal(items())


def test_a_header_repeated_by_joining_files_is_not_loaded_in_silence():
    summary = ingest(items("name", "town"), {"skip_bad_rows": True}, items=CLEAN + CLEAN)

    assert vertices() == EXPECTED or summary.notices
