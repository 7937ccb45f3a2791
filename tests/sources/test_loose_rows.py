"""Rows of delimited text that are no records, or whose quotes mean something else."""

import csv
import io
from random import Random

import pytest

from onefold import SourceError
from onefold.engine import Engine
from onefold.manifest import Connector
from onefold.sources import OptionNeeded, as_source, contents, load
from tests.support.builders import ingest, items, refusal, typed, write

NAMES = ["id", "name", "town"]
HEAD = "id,name,town\n1,Ash,York\n2,Birch,Hull\n"
ROWS = [("1", "Ash", "York"), ("2", "Birch", "Hull")]


@pytest.fixture(scope="module")
def engine():
    with Engine() as shared:
        yield shared


@pytest.fixture
def read(engine):
    def rows_and_reader(content, **options):
        reader = as_source(write("a.csv", content), "a", Connector(**options)).open(engine, NAMES)

        def query(scan):
            return scan.layers.query({f"v{i}": v.text for i, v in enumerate(scan.values.values())})

        with engine.temporary():
            return engine.rows(f"FROM {load([reader], NAMES, query)}"), reader

    return rows_and_reader


@pytest.mark.parametrize(
    "ending",
    [
        *["\x1a", "\x1a\r\n", "\n(2 rows affected)\n", "(2 rows)", "2 rows selected.\n"],
        *["ID,Name,TOWN\n", '\ufeff"id", name ,town\n', "(2 row(s) affected),,\n"],
        "\n(2 rows affected)\n\nCompletion time: 2026-03-01T10:00:00.1+01:00\n",
    ],
)
def test_what_is_unmistakably_no_record_is_skipped(read, ending):
    rows, reader = read(HEAD + ending)

    assert (rows, reader.bad_rows) == (ROWS, [])
    assert len(reader.notices) == (0 if "\x1a" in ending else 1)


@pytest.mark.parametrize(
    "content",
    [
        "sep=^\n" + HEAD.replace(",", "^"),
        "id,name,town,\n1,Ash,York,x\n2,Birch,Hull,\n",
        "id,name,town\n--,----,----\n1,Ash,York\n2,Birch,Hull\n",
        " id | name | town\n----+------+-----\n 1 | Ash | York\n 2 | Birch | Hull\n(2 rows)\n\n",
        HEAD.encode("utf-16"),
        "\ufeff".encode("utf-16-be") + HEAD.encode("utf-16-be"),
    ],
    ids=["sep line", "unnamed column", "sqlcmd", "psql", "UTF-16", "UTF-16 big-endian"],
)
def test_a_form_that_programs_write(read, content):
    rows, reader = read(content)

    assert (rows, reader.bad_rows) == (ROWS, [])


@pytest.mark.parametrize(
    ("footer", "lines"),
    [
        ("Total,,30\n", [4]),
        (",Grand total:,EUR 30.00\n,,\n", [4]),
        ("\n\nCustomer report\nGenerated 2026-03-01 10:00\n", [6, 7]),
        ("Printed on 1 March,,\n", [4]),
        ("\nRows:,2\n", [5]),
    ],
)
def test_a_footer_is_a_bad_row_until_the_connector_settles_it(read, footer, lines):
    rows, reader = read(HEAD + footer)

    assert (rows, [fault.line for fault in reader.bad_rows]) == (ROWS, lines)
    assert f"'skip_footer' to {len(lines)}" in reader.bad_rows[0].message
    for options, more in ({"skip_footer": len(lines)}, 0), ({"skip_footer": 0}, len(lines)):
        rows, reader = read(HEAD + footer, short_rows=True, **options)
        assert (len(rows), reader.bad_rows) == (2 + more, [])


@pytest.mark.parametrize(
    "last", ["Total,Energy,Paris\n", "3,,\n", "3\n", "\n3,Cedar,Ely\n", "3,Cedar\n4,Elm\n"]
)
def test_a_last_record_is_not_taken_for_a_footer(read, last):
    rows, reader = read(HEAD + last)

    assert (len(rows), reader.bad_rows) == (2 + len(last.split()), [])


@pytest.mark.parametrize(
    ("broken", "lines"),
    [
        ("3,Cedar\nof Lebanon,Ely\n", [4, 5]),
        ("3,a\n\nb\nc,Ely\n", [4, 6, 7]),
        ("Mill Lane\n", [4]),
        ("```\n", [4]),
    ],
)
def test_the_parts_of_a_broken_row_are_bad_rows(read, broken, lines):
    content = HEAD + broken + "4,Elm,Bath\n"

    rows, reader = read(content)

    assert [row[0] for row in rows] == ["1", "2", "4"]
    assert [fault.line for fault in reader.bad_rows] == lines
    assert len(read(content, short_rows=True)[0]) == 3 + len(lines)


def test_a_file_whose_rows_are_short_by_habit_needs_no_option(read):
    rows, reader = read("id,name,town\n" + "ann,A\nbo,B\ncy,C,Ely\ndi,D\ned,E,Hull\n" * 3)

    assert (len(rows), reader.bad_rows) == (15, [])


def test_an_unquoted_delimiter_is_not_hidden_by_a_trailing_one(read):
    _, reader = read("id,name,town,\n1,Ash,York,\n2,Birch, Bo,Hull,\n")

    assert [fault.line for fault in reader.bad_rows] == [3]


def test_a_header_in_another_order_cannot_be_skipped(read):
    with pytest.raises(SourceError, match="line 4: this row is a header"):
        read(HEAD + "Town,ID,Name\nEly,3,Cedar\n")


@pytest.mark.parametrize("delimiter", "\t|")
@pytest.mark.parametrize(
    "names",
    [['"Lantern Hill', "Plain", 'Single 12"'], ['"Open', "Plain"], ['"Weird" Al', "Plain"]],
    ids=["swallows", "unclosed", "stray"],
)
def test_a_quote_in_an_unquoted_dump_asks_for_the_option(delimiter, names, read):
    rows = [(str(i), name, "Ely") for i, name in enumerate(names)]
    content = "".join(delimiter.join(row) + "\n" for row in [NAMES, *rows])

    with pytest.raises(OptionNeeded, match=r"line 2: .*'quote'"):
        ingest(items("name", "town"), items=content)
    assert read(content, quote="")[0] == rows


@pytest.mark.parametrize("name", ['pipe 5", steel', 'say "hi"', '5"', 'a\\b,"c'])
def test_backslash_escapes_ask_for_the_option(name, read):
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    content = f'id,name,town\n1,"{escaped}",\n2,"Birch",Hull\n'

    assert "'escape'" in refusal(items("name", "town"), items=content)
    assert read(content, escape="\\")[0] == [("1", name, None), ROWS[1]]


def test_a_backslash_that_escapes_nothing_stays(read):
    assert read('id,name,town\n1,"C:\\dir\\",\\N\n')[0] == [("1", "C:\\dir\\", "\\N")]
    dump = 'id\tname\ttown\n1\t"a\\\tb\\\nc\t\\N\n'
    assert read(dump, quote="", escape="\\", null_values=["\\N"])[0] == [("1", '"a\tb\nc', None)]
    assert read("id,name,town\n1,'a, ''b''',\"\n", quote="'")[0] == [("1", "a, 'b'", '"')]


@pytest.mark.parametrize("seed", range(24))
def test_blocks_of_any_size_give_the_rows_that_pythons_csv_module_wrote(read, seed, monkeypatch):
    """Plain blocks and parsed ones take turns, and cells of several lines lie across them."""
    chance = Random(seed)
    monkeypatch.setattr(contents, "BLOCK", chance.choice([40, 100, 400]))
    pieces = ["a", "é", "b c"] * chance.choice([2, 40]) + [",", '"', "\n", "\r\n", "\r"]
    text, expected, lines = io.StringIO(), [], []
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, quoting=quoting)
    writer.writerow(NAMES)
    for number in range(300):
        if chance.random() < 0.03:
            text.write(chance.choice(["\n", ",,\r\n", '"", ,\r\n', "ID,Name,Town\r\n"]))
        lines.append(len(text.getvalue().encode().splitlines()) + 1)
        cells = [str(number), *("".join(chance.choices(pieces, k=2)) for _ in range(2))]
        writer.writerow(cells)
        expected.append(tuple(cell.strip() or None for cell in cells))

    rows, reader = read(text.getvalue())

    assert (rows, reader.bad_rows) == (expected, [])
    assert [f.line for f in reader.faults(dict.fromkeys(range(1, 301), ""))] == lines


@pytest.mark.parametrize(
    "row",
    [",,", '"",\u00a0, ', "ID,Name,town", "\ufeffid, name,town", "", "7,a,b,", "7,\ta ,b\u2003"],
)
def test_one_odd_row_amid_many_plain_blocks(read, row, monkeypatch):
    monkeypatch.setattr(contents, "BLOCK", 100)
    plain = "1, Ash ,York\n" * 100

    rows, reader = read(f"id,name,town\n{plain}{row}\n{plain}")

    odd = [("7", "a", "b")] if row.startswith("7") else []
    assert (rows, reader.bad_rows) == ([ROWS[0]] * 100 + odd + [ROWS[0]] * 100, [])


def test_a_late_bad_value_is_named_by_its_line_among_skipped_ones():
    rows = "".join(f"{i},{i}\n" for i in range(60_000))

    message = refusal(
        items(typed("x", "INT")), items=f"id,x\n\n{rows}id,x\n{rows}last,many\n{rows}"
    )

    assert "items.csv, line 120004" in message


def test_the_widest_row_is_read(read):
    names = [*NAMES, *(f"n{i}" for i in range(9_997))]

    assert read(",".join(names) + "\n" + ",".join(names).replace("id,name", "1,Ash") + "\n")[0] == [
        ("1", "Ash", "town")
    ]


def test_a_file_that_breaks_off_in_its_last_row_has_a_bad_row(read):
    rows, reader = read(HEAD + "3,Ced")

    assert rows == ROWS
    assert [(fault.line, "cut off" in fault.message) for fault in reader.bad_rows] == [(4, True)]


@pytest.mark.parametrize(
    ("ending", "options"), [("\n", {}), ("\n(3 rows)", {}), (",", {}), ("", {"short_rows": True})]
)
def test_a_short_last_row_that_is_known_to_be_whole_is_a_record(read, ending, options):
    rows, reader = read(HEAD + "3,Cedar" + ending, **options)

    assert (rows, reader.bad_rows) == ([*ROWS, ("3", "Cedar", None)], [])
