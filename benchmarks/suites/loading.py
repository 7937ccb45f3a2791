"""What a day's run costs when a thousand files are loaded already, or one long log is."""

import json
import shutil
from itertools import count
from pathlib import Path

from benchmarks import jobs
from benchmarks.harness import ONEFOLD, Bench, expect

NEW_ROWS = 1_000
VISITOR = {"name": "visitor", "identity": ["cookie"], "properties": ["email", "path"]}
MANIFEST = {
    "schema": {"metadata": {"name": "days"}, "graph": {"vertex_config": {"vertices": [VISITOR]}}},
    "ingestion_model": {"resources": [{"name": "events", "pipeline": [{"vertex": "visitor"}]}]},
    "bindings": {"connectors": [{"resource_name": "events", "regex": r"\.csv$"}]},
}


def add_rows(file: Path, first: int, rows: int) -> None:
    header = "" if file.exists() else "cookie,email,path\n"
    with file.open("a", encoding="utf-8") as out:
        out.write(header)
        out.writelines(f"c{n},p{n}@example.org,/{n % 97}\n" for n in range(first, first + rows))


def time_a_day(bench: Bench, job: str, files: int, rows: int) -> None:
    """New rows come in a file of their own if there are several, and else at the one's end."""
    folder = bench.folder("loading")
    (folder / "manifest.yaml").write_text(json.dumps(MANIFEST), "utf-8")
    for day in range(files):
        add_rows(folder / f"day-{day}.csv", day * rows, rows)
    total, days = files * rows, count(files)
    first = jobs.ingest(bench, folder, total)
    command = [ONEFOLD, "ingest", "manifest.yaml", "--json"]
    unchanged = bench.time(command, folder)

    def add_a_day() -> None:
        nonlocal total
        add_rows(folder / f"day-{next(days) if files > 1 else 0}.csv", total, NEW_ROWS)
        total += NEW_ROWS

    added = bench.time(command, folder, add_a_day)
    expect("vertices", jobs.elements(added.stdout), total)
    timings = {"first load": first, "nothing new": unchanged, f"{NEW_ROWS:,} new rows": added}
    bench.report(job, timings)
    shutil.rmtree(folder)


def run(bench: Bench) -> None:
    rows = bench.size(2_000)
    time_a_day(bench, f"1,000 files of {rows:,} rows, and one more", 1_000, rows)
    time_a_day(bench, f"A file of {1_000 * rows:,} rows that grows", 1, 1_000 * rows)
