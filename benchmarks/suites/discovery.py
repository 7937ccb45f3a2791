"""Discovery on long and on wide files, beside ingesting the manifest that it writes."""

import json
import shutil
from pathlib import Path

import duckdb

from benchmarks import jobs
from benchmarks.harness import ONEFOLD, Bench, expect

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
            f"COPY (SELECT row_number() OVER () AS id,"
            f" {case}('p' || hash(n) || '@example.org') AS {name}_contact, {', '.join(cells)}"
            f" FROM (FROM range({first}, {first + rows}) people(n) ORDER BY hash(n, {side})))"
            f" TO '{folder / name}.csv'"
        )
    return rows + rows // 5


def run(bench: Bench) -> None:
    for rows, width in ((bench.size(1_000_000), 20), (bench.size(10_000), 200)):
        folder = bench.folder(f"discovery-{width}")
        people = write_pair(folder, rows, width)
        command = [ONEFOLD, "discover", "left.csv", "right.csv", "--json", "--write", "m.yaml"]
        discovery = bench.time(command, folder)
        found = json.loads(discovery.stdout)
        expect("key", found["key"], [{"left": "left_contact", "right": "right_contact"}])
        expect("shared values", found["evidence"]["keys"][0]["shared"], 2 * rows - people)
        aligned = {tuple(alignment["columns"].values()) for alignment in found["alignments"]}
        same = {(f"left_{i}", f"right_{i}") for i in ("contact", *range(0, width - 2, 2))}
        expect("attributes that are not aligned", same - aligned, set())
        ingest = jobs.ingest(bench, folder, people, manifest="m.yaml")
        job = f"Two files of {rows:,} rows and {width} columns"
        bench.report(job, {"onefold ingest": ingest, "onefold discover": discovery})
        shutil.rmtree(folder)
