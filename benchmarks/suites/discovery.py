"""Discovery on long, wide, tiny and many files, beside ingesting them; and under a memory limit."""

import json
import shutil
from pathlib import Path

import duckdb

from benchmarks import jobs
from benchmarks.harness import ONEFOLD, Bench, Timing, expect

CELLS = (
    "'w' || hash(n, {salt}) % 1000000007",
    "hash(n, {salt}) % 100000",
    "'kind ' || hash(n, {salt}) % 12",
    "hash(n, {salt}) % 1000000 / 100",
    "DATE '1990-01-01' + (hash(n, {salt}) % 9000)::INT",
)


def write_pair(folder: Path, rows: int, width: int) -> int:
    """Two files that share 80% of their people, and every other attribute. Counts the people.

    No names are alike, the addresses differ in case, and each file numbers its own rows.
    """
    for side, (name, case) in enumerate((("left", "lower"), ("right", "upper"))):
        cells = [
            CELLS[i % len(CELLS)].format(salt=i + 1000 * side * (i % 2)) + f" AS {name}_{i}"
            for i in range(width - 2)
        ]
        first = side * (rows // 5)
        duckdb.sql(
            "SET enable_progress_bar = false;"
            f"COPY (SELECT row_number() OVER () AS id,"
            f" {case}('p' || hash(n) || '@example.org') AS {name}_contact, {', '.join(cells)}"
            f" FROM (FROM range({first}, {first + rows}) people(n) ORDER BY hash(n, {side})))"
            f" TO '{folder / name}.csv'"
        )
    return rows + rows // 5


def discover(bench: Bench, folder: Path, rows: int, width: int, *options: str) -> Timing:
    command = [ONEFOLD, "discover", "left.csv", "right.csv", "--json", "--write", "m.yaml"]
    timing = bench.time([*command, *options], folder)
    found = json.loads(timing.stdout)
    expect("key", found["key"], [{"left": "left_contact", "right": "right_contact"}])
    expect("shared values", found["evidence"]["keys"][0]["shared"], rows - rows // 5)
    aligned = {tuple(alignment["columns"].values()) for alignment in found["alignments"]}
    same = {(f"left_{i}", f"right_{i}") for i in ("contact", *range(0, width - 2, 2))}
    expect("attributes that are not aligned", same - aligned, set())
    return timing


def write_many(folder: Path, files: int, rows: int, step: int) -> list[str]:
    """Files of six columns. Each starts `step` people after the last, and numbers its rows."""
    cells = ", ".join(cell.format(salt=i) + f" AS x{i}" for i, cell in enumerate(CELLS[1:], 1))
    for number in range(files):
        duckdb.sql(
            f"COPY (SELECT row_number() OVER () AS id, 'p' || hash(n) || '@example.org' AS email,"
            f" {cells} FROM (FROM range({number * step}, {number * step + rows}) people(n)"
            f" ORDER BY hash(n, {number}))) TO '{folder}/file{number}.csv'"
        )
    return [f"file{number}.csv" for number in range(files)]


def run(bench: Bench) -> None:
    for step, sharing in ((5, "that share people"), (200, "that share nobody")):
        folder = bench.folder("discovery")
        files = write_many(folder, 30, 200, step)
        discovery = bench.time([ONEFOLD, "discover", *files, "--write", "m.yaml"], folder)
        ingest = jobs.ingest(bench, folder, 200 + 29 * step, manifest="m.yaml")
        job = f"30 files of 200 rows {sharing}"
        bench.report(job, {"onefold ingest": ingest, "onefold discover": discovery})

    for rows, width in ((bench.size(1_000_000), 20), (bench.size(10_000), 200), (100, 6)):
        folder = bench.folder("discovery")
        people = write_pair(folder, rows, width)
        discovery = discover(bench, folder, rows, width)
        ingest = jobs.ingest(bench, folder, people, manifest="m.yaml")
        job = f"Two files of {rows:,} rows and {width} columns"
        bench.report(job, {"onefold ingest": ingest, "onefold discover": discovery})

    rows, folder = bench.size(10_000_000), bench.folder("discovery")
    write_pair(folder, rows, 6)
    bounded = discover(bench, folder, rows, 6, "--memory", "700MB")
    job = f"Two files of {rows:,} rows and 6 columns under --memory 700MB"
    bench.report(job, {"onefold discover": bounded})
    expect("at most 1 GiB resident", bounded.peak_mb * 1e6 <= 2**30, True)
    shutil.rmtree(folder)
