"""Ingest with linking on a local Spark, beside DuckDB on the same cores."""

from benchmarks import inputs, jobs
from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    for rows in (bench.size(1000), bench.size(1_000_000)):
        folder = bench.folder("spark")
        vertices = inputs.parties(folder, rows, link=True)["linked"]
        timings = {
            engine: jobs.ingest(bench, folder, vertices, "--engine", engine)
            for engine in ("duckdb", "spark")
        }
        bench.report(f"{rows:,} rows with two linking branches; memory is Python's alone", timings)
