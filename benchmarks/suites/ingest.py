"""The main job beside GraFlo and hand-written SQL, and the cost of starting."""

import gzip
import json
import shutil
import sys
from pathlib import Path

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, Timing, expect

ORDERS_SQL = """
CREATE TABLE orders AS
  SELECT order_id, placed, total, lower(trim(customer.email)) email, customer.name "name", items
  FROM read_json('data/orders.jsonl');
CREATE TABLE lines AS
  SELECT order_id, unnest(items, recursive := true) FROM orders;
COPY (SELECT order_id, arg_max(placed, rowid), arg_max(total, rowid) FROM orders GROUP BY 1)
  TO 'order.parquet';
COPY (SELECT email, arg_max(name, rowid) FROM orders GROUP BY 1) TO 'customer.parquet';
COPY (SELECT sku, arg_max(title, rowid) FROM lines GROUP BY 1) TO 'product.parquet';
COPY (SELECT DISTINCT email, order_id FROM orders) TO 'placed.parquet';
COPY (SELECT order_id, sku, arg_min(qty, rowid) FROM lines GROUP BY 1, 2) TO 'contains.parquet'
"""
THROUGH_PYTHON = """
summary = onefold.Graph().ingest("manifest.yaml")
print(sum(v.vertices for v in summary.vertices.values()) + sum(e.edges for e in summary.edges))
"""


def run(bench: Bench) -> None:
    flat, nested = bench.size(1_000_000), bench.size(200_000)
    for title, generate, rows, script in (
        (
            f"{flat:,} CSV rows through a three-branch funnel",
            inputs.parties,
            flat,
            jobs.PARTIES_SQL,
        ),
        (f"{nested:,} nested JSON orders", inputs.orders, nested, ORDERS_SQL),
    ):
        folder = bench.folder(generate.__name__)
        counts = generate(folder, rows)
        expected = counts["vertices"] + counts.get("edges", 0)
        timings = {
            "onefold ingest": jobs.ingest(bench, folder, expected),
            "Graph.ingest": jobs.python(
                bench, folder, THROUGH_PYTHON, expected, is_first_load=True
            ),
            "hand-written SQL": jobs.sql(bench, folder, script, expected),
        }
        if bench.peers:
            timings["GraFlo"] = graflo(bench, folder, counts["vertices"])
        bench.report(title, timings)

    folder = bench.folder("ten-rows")
    imports = "import duckdb"
    timings = {
        "onefold ingest": jobs.ingest(bench, folder, inputs.parties(folder, 10)["vertices"]),
        "importing DuckDB": bench.time([sys.executable, "-c", imports], folder),
        "onefold --help": bench.time([ONEFOLD, "--help"], folder),
    }
    bench.report("Ten rows", timings)


def graflo(bench: Bench, folder: Path, vertices: int) -> Timing:
    program = bench.environment("graflo", "graflo==1.24.0") / "graflo"
    out = folder / "graflo-out"
    (folder / "db.yaml").write_text(f"db_type: graflo_backend\noutput_dir: {out.name}\n")
    command = [program, "ingest", "--db-config-path", "db.yaml", "--schema-path", "manifest.yaml"]
    command += ["--n-cores", "2", "--fresh-start", "true"]
    timing = bench.time(command, folder, lambda: shutil.rmtree(out, ignore_errors=True))
    # Its file backend appends records and leaves the folding to a reader, so count their keys.
    keys = {"party": "id", "order": "order_id", "customer": "email", "product": "sku"}
    found = set()
    for path in (out / "vertices").iterdir():
        kind = path.name.partition(".")[0]
        with gzip.open(path) as lines:
            found.update((kind, json.loads(line)[keys[kind]]) for line in lines)
    expect("GraFlo's vertices", len(found), vertices)
    return timing
