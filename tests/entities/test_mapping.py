import csv
import functools
import gzip
import http.server
import json
import random
import sqlite3
import sys
import threading
from contextlib import closing
from itertools import zip_longest
from pathlib import Path

import pytest
from click.testing import CliRunner

from onefold.cli.main import cli
from tests.entities.samples import comparable, parsed
from tests.support.command import onefold, write

pytest.importorskip("followthemoney")

EXAMPLE = Path(__file__).parents[2] / "examples/followthemoney"
WHOLE_FORMAT = """
a_dataset_with_a_name_that_is_longer_than_one_block_of_the_signature_hash:
  title: Ignored
  queries:
    - csv_url: rows.csv
      filters_not: {kind: [old]}
      entities:
        seat:
          schema: Directorship
          key_literal: " seat"
          keys: [ref, name]
          properties:
            director: {entity: person, required: true}
            organization: {entity: company}
            role: {template: "{{kind}} of {{ref}} "}
        person:
          schema: Person
          key: name
          keys: [ref]
          properties:
            include: parts/names.yml
            birthDate: {column: day, format: "%d.%m.%Y"}
            nationality: {literal: se, column: country}
            notes: {columns: [kind, name], join: "; ", split: ";"}
        company:
          schema: Company
          id_column: ref
          properties:
            name: {column: name}
            country: {column: country, fuzzy: true, required: true}
            parent: {literal: holding}
    - csv_urls: [rows.csv]
      filters: {kind: [new, null]}
      entities:
        ship: {schema: Vessel, key: ref, key_literal: 7, properties: {flag: {column: country}}}
"""
CELLS = {
    "ref": ["", "1", "12", "c-3"],
    "name": ["", "Ann  Lee", '"Bo"', " Zoe\u0308\u200b ", "1", "李\n明", "a\u00a0b;c", "\u200b"],
    "kind": ["", "old", "new", "New"],
    "day": ["", "01.02.1990", "1990-02-01"],
    "country": ["", "Germany", "SE", "Nowhere"],
}


def mapping(properties="{name: {column: name}}", keys="ref", source=""):
    entity = f"{{schema: Person, keys: [{keys}], properties: {properties}}}"
    return write("m.yml", f"ds:\n  query:\n    {source}\n    entities:\n      p: {entity}\n")


def execute(db, *statements):
    import psycopg

    connection = sqlite3.connect("test.store") if "sqlite" in db else psycopg.connect(db)
    with closing(connection):
        for statement in statements:
            connection.execute(statement)
        connection.commit()
    return db.replace("postgresql:", "postgresql+psycopg:")


def bag(text):
    return sorted(json.dumps(comparable(one), sort_keys=True) for one in parsed(text))


@pytest.mark.parametrize("in_workers", [False, True])
@pytest.mark.filterwarnings("ignore:Mapping uses a deprecated")
def test_the_whole_format_gives_the_fragments_of_ftm(ftm, request, in_workers):
    command, text = "map-csv m.yml -i rows.csv --no-sign -d other", WHOLE_FORMAT
    if in_workers:  # where a fuzzy search would take each two seconds to prepare
        request.getfixturevalue("small_batches")
        command, text = "map m.yml", WHOLE_FORMAT.replace("fuzzy: true, ", "")
    chance = random.Random(5)
    with Path("rows.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([chance.choice(cells) for cells in CELLS.values()] for _ in range(400))
        csv.writer(file).writerows([CELLS, *rows])
    write("parts/names.yml", "name: {column: name}\nalias: {literals: [X, Y]}")
    write("m.yml", text)
    ours = bag(onefold(*command.split()).stdout)
    assert len(ours) > 400 and ours == bag(ftm(*command.split()))


def test_joined_tables_give_the_fragments_of_ftm(ftm, db, monkeypatch):
    uri = execute(
        db,
        "CREATE TABLE people (id int, name text, share float, born date)",
        "CREATE TABLE homes (person int, name text, town text)",
        """INSERT INTO people VALUES
            (1, ' Al ', 1.23456, '1990-01-02'), (2, 'Bo', 100, NULL), (3, 'Cy', NULL, NULL)""",
        "INSERT INTO homes VALUES (1, 'a', 'X'), (1, 'b', ''), (2, 'c', 'Y')",
    )
    monkeypatch.setenv("PEOPLE", uri)
    source = """database: $PEOPLE
    tables: [{table: people, alias: p}, homes]
    joins: [{left: p.id, right: homes.person}]
    filters: {p.id: [1, 2, 3]}"""
    properties = (
        "{name: {column: p.name}, notes: {columns: [share, town]}, birthDate: {column: born}}"
    )
    path = mapping(properties, "p.id, homes.name, share", source)
    ours = bag(onefold("map", path).stdout)
    assert len(ours) == 3 and ours == bag(ftm("map", path))
    attack = "people; DROP TABLE homes"
    for bad in (
        source.replace("table: people", f"table: '{attack}'"),
        source.replace("p.id:", "1=1:"),
    ):
        onefold("map", mapping(properties, "p.id", bad), exit_code=1)
    assert (
        "several tables" in onefold("map", mapping(keys="p.id", source=source), exit_code=1).stderr
    )


TYPED_CELLS = {
    "numeric(10, 2)": ["1.5", "100", "0", "-0.25"],
    "decimal(20, 8)": ["1.5", "0", "0.0000001"],
    "numeric": ["1.50", "100", "12345678901"],
    "numeric(10, 0)": ["10"],
    "boolean": ["TRUE", "FALSE"],
    "timestamp": ["'2020-01-02 03:04:05'", "'2020-01-02 03:04:05.5'", "'2020-01-02'"],
    "date": ["'2020-01-02'"],
    "double precision": ["1.5", "100", "1.23456"],
    "bigint": ["100"],
}


def test_typed_cells_give_the_ids_of_ftm(ftm, db):
    columns = [f"c{place}" for place in range(len(TYPED_CELLS))]
    rows = zip_longest(*TYPED_CELLS.values(), fillvalue="NULL")
    uri = execute(
        db,
        f"CREATE TABLE t ({', '.join(map(' '.join, zip(columns, TYPED_CELLS, strict=True)))})",
        *(f"INSERT INTO t VALUES ({', '.join(row)})" for row in rows),
    )
    entities = {
        name: {"schema": "Person", "key": name, "properties": {"notes": {"column": name}}}
        for name in columns
    }
    query = {"database": uri, "table": "t", "entities": entities}
    path = write("m.yml", json.dumps({"ds": {"query": query}}))
    ours = bag(onefold("map", path).stdout)
    assert len(ours) == sum(map(len, TYPED_CELLS.values())) and ours == bag(ftm("map", path))


@pytest.mark.parametrize(
    "test", ["filters: {ref: [1.5, 20]}", "filters_not: {ref: 3}", "filters: {live: true}"]
)
def test_joins_and_filters_compare_decimals_by_their_value(ftm, db, test):
    uri = execute(
        db,
        "CREATE TABLE a (ref numeric(9, 2), live boolean)",
        "CREATE TABLE b (id float, name text)",
        "INSERT INTO a VALUES (1.5, TRUE), (20, TRUE), (3, FALSE), (NULL, NULL)",
        "INSERT INTO b VALUES (1.5, 'Al'), (20, 'Bo'), (3, 'Cy'), (2, 'Di')",
    )
    lines = [f"database: {uri}", "tables: [a, b]", "joins: [{left: ref, right: id}]", test]
    path = mapping(source="\n    ".join(lines))
    ours = bag(onefold("map", path).stdout)
    assert len(ours) == 2 and ours == bag(ftm("map", path))


def test_cells_that_ftm_would_round_or_stop_at_stay_whole():
    uri = execute(
        "sqlite:///test.store",
        "CREATE TABLE t (ref numeric(20, 0), name datetime)",
        f"INSERT INTO t VALUES ({2**60}, 'soon'), ({2**60 + 1}, 7), ('n/k', ' '), (1e999, NULL)",
    )
    path = mapping("{notes: {columns: [ref, name]}}", source=f"database: {uri}\n    table: t")
    notes = [one["properties"]["notes"] for one in parsed(onefold("map", path).stdout)]
    assert notes == [[str(2**60), "soon"], [str(2**60 + 1), "7"], ["n/k"], ["Infinity"]]


def test_a_file_is_fetched_over_http():
    write("rows.csv", "ref,name\n1,Al\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"csv_url: http://me:hunter2@127.0.0.1:{server.server_port}"
        found = onefold("map", mapping(source=f"{address}/rows.csv"))
        missing = onefold("map", mapping(source=f"{address}/absent.csv"), exit_code=1)
        server.shutdown()
    assert parsed(found.stdout)[0]["properties"] == {"name": ["Al"]}
    assert "answered 404" in missing.stderr and "hunter2" not in missing.stderr


def test_countries_ask_for_the_extra(empty_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "rigour", None)
    path = mapping("{nationality: {column: name}}")
    assert "'ftm' extra" in onefold("map-csv", path, stdin="ref,name\n1,se\n", exit_code=1).stderr


def test_years_of_two_digits_are_told_of_once():
    path = mapping('{birthDate: {column: day, format: "%d.%m.%y"}}')
    result = onefold("map-csv", path, stdin="ref,day\n1,1.2.55\n2,1.2.70\n")
    days = [one["properties"]["birthDate"] for one in parsed(result.stdout)]
    assert days == [["2055-02-01"], ["1970-02-01"]]
    assert result.stderr == "read 2 dates of p.birthDate with two-digit years as 1969 to 2068\n"


def test_filters_not_drops_a_tables_nulls_but_not_its_empty_texts(ftm):
    with closing(sqlite3.connect("a.db")) as connection:
        connection.executescript("""CREATE TABLE t (ref, name, kind); INSERT INTO t VALUES
            ('1', 'Al', 'old'), ('2', 'Bo', NULL), ('3', 'Cy', ''), ('4', 'Di', 'new')""")
    path = mapping(source="database: sqlite:///a.db\n    table: t\n    filters_not: {kind: old}")
    ours = bag(onefold("map", path).stdout)
    assert len(ours) == 2 and ours == bag(ftm("map", path))


def test_a_file_url_is_read_and_a_key_that_means_nothing_is_reported():
    rows = write("my rows/é.csv", "ref,name\nNULL,Al\nn/a,Bo\nNULL,Cy\nNULLE,Di\n")
    result = onefold("map", mapping(source=f"csv_url: {rows.resolve().as_uri()}"))
    assert len(parsed(result.stdout)) == 4
    assert "kept 3 keys of 'ref'" in result.stderr and "'NULL', 'n/a'" in result.stderr


@pytest.mark.parametrize(("packings", "encoding"), [(1, "gzip"), (2, "gzip"), (1, "identity")])
def test_a_packed_file_is_fetched_however_it_is_served(packings, encoding):
    body = functools.reduce(lambda data, _: gzip.compress(data), range(packings), b"ref,name\n1,Al")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Encoding", encoding)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"csv_url: http://127.0.0.1:{server.server_port}/rows.csv.gz"
        found = onefold("map", mapping(source=address))
        server.shutdown()
    assert parsed(found.stdout)[0]["properties"] == {"name": ["Al"]}


@pytest.mark.parametrize(
    "text",
    ["\ufeffref;name\r\n1;Åsa\r\n", "People\n\n REF ,Name\n\n1, Åsa \n,\n", "name\tref\rÅsa\t1"],
)
def test_a_file_as_it_is_saved_gives_the_clean_result(text):
    clean = onefold("map-csv", mapping(), stdin="ref,name\n1,Åsa\n").stdout
    assert "Åsa" in clean
    assert onefold("map-csv", mapping(), "-i", write("my rows/data", text)).stdout == clean


@pytest.mark.parametrize("encoding", ["windows-1252", "shift_jis"])
@pytest.mark.parametrize("command", ["map m.yml", "map-csv m.yml -i rows.csv"])
def test_another_encoding_is_asked_for_and_read(command, encoding):
    mapping(source="csv_url: rows.csv")
    write("rows.csv", ("ref,name\n" + "1,Al\n" * 200 + "2,§sa\n").encode(encoding))
    message = onefold(*command.split(), exit_code=1).stderr
    assert "give --encoding" in message and "connector" not in message
    assert "§sa" in onefold(*command.split(), "--encoding", encoding).stdout
    assert "unknown encoding" in onefold(*command.split(), "--encoding", "x", exit_code=1).stderr


def test_a_damaged_gzip_file_is_refused():
    packed = gzip.compress(b"ref,name\n" + b"1,Al\n" * 50_000 + b"2,Bo\n", compresslevel=0)
    path = write("rows.csv.gz", packed.replace(b"2,Bo", b"2,Bx"))
    assert "cannot be unpacked" in onefold("map-csv", mapping(), "-i", path, exit_code=1).stderr


def test_rejected_pieces_are_counted_for_each_row_that_is_written():
    path = mapping("{nationality: {column: name, split: /}}")
    result = onefold("map-csv", path, stdin="ref,name\n1,se/?/ \n2,se/?/ \n,se/?/ \n3,no\n")
    assert [one["properties"]["nationality"] for one in parsed(result.stdout)] == [
        ["se"],
        ["se"],
        ["no"],
    ]
    assert "rejected 2 values of p.nationality" in result.stderr


def test_what_is_left_out_or_shares_an_id_is_counted():
    path = mapping("{name: {column: name, required: true}, birthDate: {column: day}}", "a, b")
    rows = "a,b,name,day\n1,23,Al,soon\n12,3,Bo,soon\n3,12,Cy,\n,,Di,\n4,5,,\n6,7,Ed,\n6,7,Ed,\n"
    result = onefold("map-csv", path, stdin=rows)
    assert len(parsed(result.stdout)) == 5
    assert sorted(result.stderr.splitlines()) == [
        "different keys share 1 id, such as '(1, 23) and (3, 12)'",
        "rejected 2 values of p.birthDate as no valid date, such as 'soon'",
        "skipped 1 row for 'p' without a key",
        "skipped 1 row for 'p' without the required 'name', such as '4 5'",
    ]


def test_keys_that_the_engine_hashes_alike_are_told_apart():
    one, other = "0" * 23, "00000008" + "0" * 15  # DuckDB 2.0 hashes both orders to one number
    rows = f"a,b,name\n{one},{other},Al\n{other},{one},Bo\n"
    assert "share 1 id" in onefold("map-csv", mapping(keys="a, b"), stdin=rows).stderr


def test_signing_keeps_an_id_whole():
    path = write("m.yml", "ds: {query: {entities: {p: {schema: Person, id_column: ref}}}}")
    signed = onefold("map-csv", path, stdin="ref\np_1\nc.1\nc.2\n").stdout
    merged = parsed(onefold("aggregate", stdin=signed).stdout)
    assert [entity["id"] for entity in merged] == ["p_1", "c.1", "c.2"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("ref,nane\n1,Al\n", "unknown column 'name'; did you mean 'nane'"),
        ("", "is empty"),
        ("ref,name\n1,Al\n2,Bo,Cy\n", "line 3"),
        ("ref,name\n1,Al\n1.23457E+15,Bo\n", "spreadsheet"),
        ("ref,name\n-1.23457e+15,Bo\n", "spreadsheet"),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_written(rows, words):
    result = onefold("map-csv", mapping(), stdin=rows, exit_code=1)
    assert words in result.stderr and not result.stdout


@pytest.mark.parametrize("name", [" ", "\udcff"])
def test_a_dataset_name_must_be_text(name):
    assert "no dataset name" in onefold("map-csv", mapping(), "-d", name, exit_code=1).stderr


def test_a_mapping_hears_of_all_its_faults_at_once():
    path = mapping("{nme: {colum: name}, parent: {entity: p}, ownershipOwner: {column: a}}")
    message = onefold("map", path, exit_code=1).stderr
    for words in ("line 5", "mean 'name'", "mean 'column'", "circle", "reverse", "'csv_url'"):
        assert words in message
    assert "includes itself" in onefold("map", write("i.yml", "include: i.yml"), exit_code=1).stderr


def test_malformed_mappings_never_give_a_traceback():
    from ruamel.yaml import YAML

    chance, codes = random.Random(6), set()
    odd = [None, 7, True, "", "x", "%Q%d%d", "{{", "\0", [], [None], [[1]], {}, {"x": None}]
    write("rows.csv", ",".join(CELLS) + "\n1,Al,new,01.02.1990,se\n")
    write("parts/names.yml", "name: {column: name}")
    sound = json.dumps(YAML(typ="safe").load(WHOLE_FORMAT))
    for _ in range(50):
        document = node = json.loads(sound)
        while (
            isinstance(node, dict | list) and node and (node is document or chance.random() < 0.9)
        ):
            parent = node
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            node = node["queries"] if key == "title" else node[key]
        parent[key] = chance.choice(odd)
        write("m.yml", json.dumps(document))
        codes.add(CliRunner().invoke(cli, ["map", "m.yml"], catch_exceptions=False).exit_code)
    assert codes == {0, 1}


def test_the_example_gives_its_entities():
    fragments = onefold("map-csv", EXAMPLE / "mapping.yml", "-i", EXAMPLE / "directors.csv").stdout
    entities = onefold("aggregate", stdin=fragments).stdout
    assert entities == (EXAMPLE / "entities.ijson").read_text("utf-8")


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("csv_url: kept", "map"),
        ("csv_url: file://{folder}/kept", "map"),
        ("database: sqlite:///kept\n    table: t", "map"),
        ("csv_url: other", "map-csv -i kept"),
    ],
)
def test_fragments_replace_neither_a_source_nor_the_mapping(source, command):
    kept, path = write("kept", "ref,name\n1,Al\n"), mapping(source=source.format(folder=Path.cwd()))
    for output in (kept, path):
        before = Path(output).read_bytes()
        assert "also uses" in onefold(*command.split(), path, "-o", output, exit_code=1).stderr
        assert Path(output).read_bytes() == before


def test_fragments_do_not_replace_a_file_that_the_mapping_includes():
    write("rows.csv", "ref,name\n1,Al\n")
    included = mapping(source="csv_url: rows.csv")
    path, before = write("outer.yml", f"include: {included}"), Path(included).read_bytes()
    assert "also uses" in onefold("map", path, "-o", included, exit_code=1).stderr
    assert Path(included).read_bytes() == before
