"""Inputs of other shapes, each beside hand-written SQL. A job gives that SQL and the count."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from benchmarks import inputs, jobs
from benchmarks.harness import Bench

Job = tuple[str, int]
READ = "CREATE TABLE rows AS FROM read_csv('data/rows.csv', all_varchar = true);"


def _write(folder: Path, query: str, name: str = "rows.csv") -> None:
    duckdb.connect().execute(f"COPY ({query}) TO '{folder / 'data' / name}'")


def _folded(key: str, rows: str = "rows", columns: str = "*", to: str = "out") -> str:
    return (
        f"COPY (SELECT trim({key}), arg_max(COLUMNS({columns}), rowid) FROM {rows}"
        f" GROUP BY 1) TO '{to}.parquet'"
    )


def _items(folder: Path, *steps: dict[str, object], fields: tuple[str, ...] = ("a", "b")) -> None:
    item = {"name": "item", "properties": list(fields), "identity": ["code"]}
    inputs.write_manifest(folder, [item], {"rows": [*steps, {"vertex": "item"}]})


def two_hundred_columns(folder: Path, size: int) -> Job:
    rows, names = size // 10, tuple(f"c{i}" for i in range(200))
    _items(folder, fields=names)
    cells = ", ".join(f"'v' || hash(i, {n}) % 5000 AS {name}" for n, name in enumerate(names))
    _write(folder, f"SELECT i // 2 AS code, {cells} FROM range({rows}) t(i)")
    return READ + _folded("code"), (rows + 1) // 2


def fifty_types_behind_a_router(folder: Path, size: int) -> Job:
    types = [f"t{i}" for i in range(50)]
    vertices = [{"name": t, "properties": ["a", "b"], "identity": ["code"]} for t in types]
    inputs.write_manifest(folder, vertices, {"rows": [{"vertex_router": {"type_field": "kind"}}]})
    _write(
        folder, f"SELECT 't' || i % 50 kind, i code, 'a' || i a, i % 97 b FROM range({size}) t(i)"
    )
    return READ + ";".join(
        _folded("code", f"rows WHERE kind = '{t}'", "['a', 'b']", t) for t in types
    ), size


def json_five_lists_deep(folder: Path, size: int) -> Job:
    rows, pipeline = size // 64, [{"vertex": "n5"}]
    for depth in reversed(range(5)):
        pipeline = [{"vertex": f"n{depth}"}, {"key": "parts", "pipeline": pipeline}]
    vertices = [{"name": f"n{d}", "properties": ["a"], "identity": ["code"]} for d in range(6)]
    edges = [{"source": f"n{d}", "target": f"n{d + 1}"} for d in range(5)]
    inputs.write_manifest(folder, vertices, {"rows": pipeline}, edges)

    def node(code: str, depth: int) -> dict[str, object]:
        parts = {"parts": [node(f"{code}.{i}", depth + 1) for i in "12"]} if depth < 5 else {}
        return {"code": code, "a": depth, **parts}

    (folder / "data/rows.jsonl").write_text(
        "".join(json.dumps(node(f"r{i}", 0)) + "\n" for i in range(rows))
    )
    script = ["CREATE TABLE n0 AS FROM read_json('data/rows.jsonl', maximum_depth = -1)"]
    for d in range(1, 6):
        script += [
            f"CREATE TABLE n{d} AS SELECT code parent, unnest(parts, max_depth := 2) FROM n{d - 1}",
            f"COPY (SELECT DISTINCT parent, code FROM n{d}) TO 'e{d}.parquet'",
        ]
    return ";".join(
        script + [_folded("code", f"n{d}", "['a']", f"n{d}") for d in range(6)]
    ), rows * 125


def keys_outside_ascii(folder: Path, size: int) -> Job:
    """The SQL hashes unescaped text, so its ids differ; it is a floor."""
    return jobs.PARTIES_SQL, inputs.parties(folder, size, accent="ø石ß")["vertices"]


def typed_columns_and_a_cleaned_key(folder: Path, size: int) -> Job:
    """The SQL neither checks nor folds case as Python does; it is a floor."""
    types = {"age": "INT", "balance": "DOUBLE", "seen": "DATETIME"}
    properties = ["street", *({"name": name, "type": its} for name, its in types.items())]
    item = {"name": "item", "properties": properties, "identity": ["code"]}
    clean = {"call": {"foo": "normalized_key", "input": "code"}}
    inputs.write_manifest(folder, [item], {"rows": [clean, {"vertex": "item"}]})
    _write(
        folder,
        "SELECT ['Zoë ', 'ZOË ', 'zoë '][i % 3 + 1] || i // 3 code, i % 200 || ', High St' street,"
        " i % 97 age, i % 99991 / 100 balance, TIMESTAMP '2026-01-01' + to_seconds(i) seen"
        f" FROM range({size}) t(i)",
    )
    typed = "CREATE TABLE rows AS FROM read_csv('data/rows.csv');"
    return typed + _folded("lower(code)"), (size + 2) // 3


def one_key_for_all_rows(folder: Path, size: int) -> Job:
    _items(folder)
    _write(folder, f"SELECT 'k' code, 'a' || i a, i % 97 b FROM range({size}) t(i)")
    return READ + _folded("code"), 1


def edges_by_lookup(folder: Path, size: int) -> Job:
    nodes = max(1000, size // 20)
    ends = [{"vertex": "node", "role": r, "lookup_only": True, "from": {"code": r}} for r in "ab"]
    pipelines = {
        "nodes": [{"vertex": "node"}],
        "rows": [*ends, {"edge": {"source_role": "a", "target_role": "b"}}],
    }
    edge = {"source": "node", "target": "node", "properties": ["weight"]}
    inputs.write_manifest(folder, [{"name": "node", "identity": ["code"]}], pipelines, [edge])
    _write(folder, f"SELECT 'n' || i code FROM range({nodes}) t(i)", "nodes.csv")
    pairs = f"'n' || i % {nodes} a, 'n' || (i * 7 + i // {nodes}) % {nodes} b"
    _write(folder, f"SELECT {pairs}, i % 97 weight FROM range({size}) t(i)")
    return READ + (
        "CREATE TABLE nodes AS SELECT DISTINCT trim(code) code FROM 'data/nodes.csv';"
        "COPY nodes TO 'node.parquet';"
        "COPY (SELECT trim(a), trim(b), arg_min(weight, rowid) FROM rows"
        " WHERE trim(a) IN (FROM nodes) AND trim(b) IN (FROM nodes) GROUP BY 1, 2) TO 'out.parquet'"
    ), nodes + size


def gzipped_csv(folder: Path, size: int) -> Job:
    vertices = inputs.parties(folder, size)["vertices"]
    (plain,) = (folder / "data").iterdir()
    with plain.open("rb") as text, gzip.open(f"{plain}.gz", "wb", compresslevel=3) as packed:
        shutil.copyfileobj(text, packed)
    plain.unlink()
    return jobs.PARTIES_SQL, vertices


def windows_1252(folder: Path, size: int) -> Job:
    """The SQL hashes unescaped text, so its ids differ; it is a floor."""
    vertices = inputs.parties(folder, size, accent="ø")["vertices"]
    (file,) = (folder / "data").iterdir()
    file.write_text(file.read_text("utf-8"), "cp1252")
    manifest = json.loads((folder / "manifest.yaml").read_text())
    manifest["bindings"]["connectors"][0]["encoding"] = "windows-1252"
    (folder / "manifest.yaml").write_text(json.dumps(manifest))
    return jobs.PARTIES_SQL.replace("all_varchar", "encoding = 'latin-1', all_varchar"), vertices


def short_rows(folder: Path, size: int) -> Job:
    vertices = inputs.parties(folder, size)["vertices"]
    (file,) = (folder / "data").iterdir()
    file.write_text(file.read_text().replace(",Town 7\n", "\n"))
    return jobs.PARTIES_SQL.replace("all_varchar", "null_padding = true, all_varchar"), vertices


def a_users_function(folder: Path, size: int) -> Job:
    """The SQL uses the engine's own function; it is a floor."""
    (folder / "own.py").write_text("def backwards(text):\n    return text[::-1]\n")
    _items(folder, {"call": {"module": "own", "foo": "backwards", "input": "code"}})
    _write(folder, f"SELECT 'k' || i // 2 code, 'a' || i a, i % 97 b FROM range({size}) t(i)")
    return READ + _folded("reverse(code)"), (size + 1) // 2


def an_sqlite_table(folder: Path, size: int) -> Job:
    """The SQL reads the same rows from CSV; it is a floor."""
    _items(folder)
    manifest = json.loads((folder / "manifest.yaml").read_text())
    manifest["bindings"] = {"connectors": [{"table": "items", "resource_name": "rows"}]}
    (folder / "manifest.yaml").write_text(json.dumps(manifest))
    with closing(sqlite3.connect(folder / "rows.db")) as database, database:
        database.execute("CREATE TABLE items (code TEXT, a TEXT, b INTEGER)")
        database.executemany(
            "INSERT INTO items VALUES (?, ?, ?)",
            ((f"k{i // 2}", f"a{i}", i % 97) for i in range(size)),
        )
    _write(folder, f"SELECT 'k' || i // 2 code, 'a' || i a, i % 97 b FROM range({size}) t(i)")
    return READ + _folded("code"), (size + 1) // 2


JOBS = (
    two_hundred_columns,
    fifty_types_behind_a_router,
    json_five_lists_deep,
    keys_outside_ascii,
    typed_columns_and_a_cleaned_key,
    one_key_for_all_rows,
    edges_by_lookup,
    gzipped_csv,
    windows_1252,
    short_rows,
    a_users_function,
    an_sqlite_table,
)


def run(bench: Bench) -> None:
    options = ("--allow-module", "own", "--connection", "sqlite:///rows.db")
    for job in JOBS:
        folder = bench.folder(job.__name__)
        script, expected = job(folder, bench.size(1_000_000))
        timings = {
            "hand-written SQL": jobs.sql(bench, folder, script, expected),
            "onefold ingest": jobs.ingest(bench, folder, expected, *options),
        }
        bench.report(job.__name__.replace("_", " ").capitalize(), timings)
