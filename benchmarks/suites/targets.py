"""Pushes to real servers beside GraFlo's loads, and each export beside hand-written SQL."""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, Timing, expect
from benchmarks.suites.scale import LIMIT
from tests.support.servers import running_postgres
from tests.targets.servers import running_falkordb

_ROWS = "(SELECT * FROM 'party.parquet' ORDER BY _id)"
_PROPERTIES = ", ".join(f'"{name}" := "{name}"' for name in inputs.PARTY_FIELDS)
_ESCAPED = """replace(replace("{}", '&', '&amp' || chr(59)), '<', '&lt' || chr(59))"""
_DATA = ", ".join(
    f"""'<data key="{name}">' || {_ESCAPED.format(name)} || '</data>'"""
    for name in ["_id", *inputs.PARTY_FIELDS]
)
EXPORTS_SQL = {
    "jsonl": "COPY (SELECT 'vertex' kind, 'party' \"type\", _id id,"
    f" struct_pack({_PROPERTIES}) properties FROM {_ROWS}) TO 'sql.jsonl'",
    "parquet": f"COPY {_ROWS} TO 'sql.parquet'",
    "csv": f"COPY {_ROWS} TO 'sql.csv'",
    "graphml": f"""COPY (SELECT concat('<node id="party:', _id, '">', {_DATA}, '</node>')"""
    f" FROM {_ROWS}) TO 'sql.graphml' (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t')",
    "neo4j-admin": f"COPY (SELECT *, 'party' \":LABEL\" FROM {_ROWS}) TO 'sql.csv'",
}


GRAFLO_LOAD = """
import json, sys
from graflo import GraphManifest
from graflo.connections.onto import DBConfig
from graflo.hq import GraphEngine, IngestionParams
if __name__ == "__main__":
    manifest = GraphManifest.from_dict(json.load(open("manifest.yaml")))
    manifest.finish_init()
    database = DBConfig.from_dict(json.load(open("db.yaml")))
    params = IngestionParams(n_cores=2, max_in_flight_batches=int(sys.argv[1]))
    engine = GraphEngine(database.connection_type)
    engine.define_and_ingest(manifest, database, params, recreate_schema=True)
"""


@dataclass(frozen=True)
class Database:
    name: str
    uri: str
    empty: Callable[[], object]
    count: Callable[[], int]
    """How many parties it holds."""
    graflo: dict[str, str] | None = None
    """GraFlo's settings for the same database."""


def run(bench: Bench) -> None:
    rows = bench.size(1_000_000)
    with running_postgres() as server:
        pushes(bench, postgres(server), rows)
    with running_falkordb() as port:
        pushes(bench, falkordb(port), bench.size(200_000))
    pushes(bench.once(), ladybug(bench.work / "push/graph.lbdb"), rows)
    exports(bench, rows)
    under_a_limit(bench.once(), 10 * rows)


def pushes(bench: Bench, database: Database, rows: int) -> None:
    folder = bench.folder("push")
    vertices = inputs.parties(folder, rows)["vertices"]
    push = [ONEFOLD, "push", database.uri, "--json"]

    ingest = jobs.ingest(bench, folder, vertices)
    first = bench.time(push, folder, database.empty)
    expect("parties after a push", database.count(), vertices)
    loads = {"onefold ingest and push": ingest + first}
    unchanged = bench.time(push, folder)
    expect("rows sent again", sent(unchanged), 0)

    (source,) = (folder / "data").iterdir()
    original, once = source.read_text(), bench.once()
    turns = iter(range(bench.repeat))

    def change_a_hundredth() -> None:
        source.write_text(changed(original, next(turns)))
        summary = once.time([ONEFOLD, "ingest", "manifest.yaml", "--json"], folder).stdout
        expected.append(jobs.elements(summary))

    expected: list[int] = []
    later = bench.time(push, folder, change_a_hundredth)
    expect("parties after a change", database.count(), expected[-1])
    verified = once.time([*push, "--verify"], folder)
    expect("rows that --verify repaired", sent(verified), 0)
    source.write_text(original)

    if bench.peers and database.graflo:
        (folder / "db.yaml").write_text(json.dumps(database.graflo))
        python = bench.environment("graflo", "graflo==1.24.0") / "python"
        # Two batches in flight, its default, deadlock in PostgreSQL where keys repeat.
        command = [python, "graflo_load.py", "1" if database.name == "PostgreSQL" else "2"]
        (folder / "graflo_load.py").write_text(GRAFLO_LOAD)
        loads["GraFlo"] = once.time(command, folder, database.empty)
        expect("GraFlo's parties", database.count(), vertices)
    bench.report(f"{rows:,} rows into {database.name}", loads)
    bench.report(
        f"Pushes of {vertices:,} vertices to {database.name}",
        {
            "first": first,
            f"{sent(later) / vertices:.1%} changed": later,
            "no change": unchanged,
            "--verify": verified,
        },
    )


def changed(text: str, turn: int) -> str:
    """Another town or identifier at each turn, in enough rows for 1% of the vertices."""
    lines = text.splitlines()
    for n in range(1, len(lines), 120):
        lines[n] = (
            f"new{turn}-{lines[n]}" if n % 600 == 1 and "@" in lines[n] else f"{lines[n]}-{turn}"
        )
    return "\n".join(lines) + "\n"


def sent(push: Timing) -> int:
    tables = json.loads(push.stdout)["tables"]
    return sum(table["added"] + table["updated"] + table["removed"] for table in tables)


def postgres(server: str) -> Database:
    import psycopg

    def empty() -> None:
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute("DROP DATABASE IF EXISTS bench")
            connection.execute("CREATE DATABASE bench")
            connection.execute("CHECKPOINT")

    def count() -> int:
        with psycopg.connect(f"{server}/bench") as connection:
            where = "SELECT schemaname FROM pg_tables WHERE tablename = 'party'"
            ((schema,),) = connection.execute(where)
            return connection.execute(f"SELECT count(*) FROM {schema}.party").fetchone()[0]

    graflo = {"db_type": "postgres", "uri": server, "username": "postgres", "password": "none"}
    return Database("PostgreSQL", f"{server}/bench", empty, count, graflo | {"database": "bench"})


def falkordb(port: int) -> Database:
    from falkordb import FalkorDB

    client = FalkorDB(host="127.0.0.1", port=port)

    def count() -> int:
        return (
            client.select_graph("bench").query("MATCH (n:party) RETURN count(n)").result_set[0][0]
        )

    graflo = {"db_type": "falkordb", "uri": f"redis://127.0.0.1:{port}", "database": "bench"}
    uri = f"falkordb://127.0.0.1:{port}/bench"
    return Database("FalkorDB", uri, client.connection.flushall, count, graflo)


def ladybug(path: Path) -> Database:
    import ladybug

    def count() -> int:
        with closing(ladybug.Database(path, read_only=True)) as database:
            return (
                ladybug.Connection(database)
                .execute("MATCH (n:party) RETURN count(n)")
                .get_all()[0][0]
            )

    return Database("Ladybug", f"ladybug:///{path}", lambda: path.unlink(missing_ok=True), count)


def export(bench: Bench, folder: Path, format: str, vertices: int, *options: str) -> Timing:
    import pyarrow.parquet

    timing = bench.time([ONEFOLD, "export", "--format", format, "-o", format, *options], folder)
    output = folder / format
    (file,) = output.glob("vertices/*") if output.is_dir() else [output]
    if format == "parquet":
        found = pyarrow.parquet.read_metadata(file).num_rows
    else:
        with file.open() as lines:
            found = sum("Town " in line for line in lines)
    expect(f"vertices in {format}", found, vertices)
    file.unlink()
    return timing


def under_a_limit(bench: Bench, rows: int) -> None:
    folder = bench.folder("push")
    vertices = inputs.parties(folder, rows, link=True)["linked"]
    jobs.ingest(bench, folder, vertices)
    timings = {
        f"export as {format}": export(bench, folder, format, vertices, *LIMIT)
        for format in EXPORTS_SQL
    }
    with running_postgres() as server:
        for database in (postgres(server), ladybug(folder / "graph.lbdb")):
            push = [ONEFOLD, "push", database.uri, *LIMIT]
            timings[f"push to {database.name}"] = bench.time(push, folder, database.empty)
            expect("parties after a push", database.count(), vertices)
    bench.report(f"The {vertices:,} vertices of {rows:,} rows under {' '.join(LIMIT)}", timings)
    shutil.rmtree(folder)


def exports(bench: Bench, rows: int) -> None:
    folder = bench.folder("export")
    vertices = inputs.parties(folder, rows)["vertices"]
    once = bench.once()
    jobs.ingest(once, folder, vertices)
    once.time([ONEFOLD, "export", "--format", "parquet", "-o", "start"], folder)
    # The hand-written queries start, as an export does, from vertices in no order.
    shuffle = "SELECT * FROM 'start/vertices/party.parquet' ORDER BY hash(_id)"
    jobs.sql(once, folder, f"COPY ({shuffle}) TO 'party.parquet'", vertices)
    for format, script in EXPORTS_SQL.items():
        timings = {
            "onefold export": export(bench, folder, format, vertices),
            "hand-written SQL": jobs.sql(bench, folder, script, vertices),
        }
        bench.report(f"{vertices:,} vertices as {format}", timings)
    shutil.rmtree(folder)
