"""The processes that several suites time."""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.harness import ONEFOLD, Bench, Timing, expect

NEW_ROWS = 1000

_RUN_SQL = """
import duckdb, sys
connection = duckdb.connect()
results = {s.strip(): connection.execute(s).fetchall() for s in sys.argv[1].split(";")}
print(sum(rows[0][0] for statement, rows in results.items() if statement.startswith("COPY")))
"""

PARTIES_SQL = """
CREATE MACRO key(x) AS CASE
  WHEN lower(trim(x)) NOT IN ('', 'null', '\\n', 'n/a', '#n/a', 'none', 'unknown', '-')
  THEN nfc_normalize(trim(x)) END;
CREATE MACRO quoted(x) AS to_json(x)::VARCHAR;
CREATE TABLE rows AS
  SELECT key(email) email, key(phone) phone, key(country) country, key(name) "name", key(dob) dob,
         nullif(trim(city), '') city
  FROM read_csv('data/parties*', all_varchar = true);
COPY (
  SELECT sha256(CASE
      WHEN email IS NOT NULL THEN '{"_branch": "email", "email": ' || quoted(email) || '}'
      WHEN phone || country IS NOT NULL THEN '{"_branch": "phone", "country": ' || quoted(country)
        || ', "phone": ' || quoted(phone) || '}'
      ELSE '{"_branch": "weak", "dob": ' || quoted(dob) || ', "name": ' || quoted(name) || '}'
    END) AS id, arg_max(COLUMNS(*), rowid)
  FROM rows GROUP BY id HAVING id IS NOT NULL
) TO 'party.parquet'
"""


def forget(folder: Path) -> None:
    shutil.rmtree(folder / ".onefold", ignore_errors=True)


def elements(summary: str) -> int:
    """The vertices and edges in an ingest's JSON summary."""
    found = json.loads(summary)
    return sum(v["vertices"] for v in found["vertices"].values()) + sum(
        e["edges"] for e in found["edges"]
    )


def ingest(
    bench: Bench, folder: Path, expected: int, *options: str, manifest: str = "manifest.yaml"
) -> Timing:
    """A first load by the command."""
    timing = bench.time(
        [ONEFOLD, "ingest", manifest, "--json", *options], folder, lambda: forget(folder)
    )
    expect("onefold's vertices and edges", elements(timing.stdout), expected)
    return timing


def ingest_again(
    bench: Bench,
    folder: Path,
    before: Callable[[], object] = lambda: None,
    options: Sequence[str] = (),
) -> Timing:
    """A later load by the command. `before` changes the sources."""
    return bench.time([ONEFOLD, "ingest", "manifest.yaml", "--json", *options], folder, before)


def new_parties(bench: Bench, folder: Path, vertices: int, *options: str) -> dict[str, Timing]:
    """Daily files for a loaded store of parties. Half their rows move known people."""
    with (folder / "data/parties-00001.csv").open() as file:
        header, *known = (next(file) for _ in range(NEW_ROWS // 2 + 1))
    days: list[int] = []

    def add_rows() -> None:
        days.append(day := len(days))
        moved = [f"{line.rstrip()}-{day}\n" for line in known]
        new = [f"new-{day}-{n}@example.org,+1{day}{n:06},US,,,Town 1\n" for n in range(len(known))]
        (folder / f"data/parties-day-{day}.csv").write_text("".join([header, *moved, *new]))

    first = ingest_again(bench.once(), folder, add_rows, options)
    later = ingest_again(bench, folder, add_rows, options)
    expect("vertices", elements(later.stdout), vertices + len(days) * len(known))
    expect("rows read", json.loads(later.stdout)["rows_read"], NEW_ROWS)
    return {"the run that builds the index": first, f"{NEW_ROWS:,} new rows": later}


def python(
    bench: Bench, folder: Path, program: str, expected: int, is_first_load: bool = False
) -> Timing:
    """A program that has `onefold` imported, and prints a count."""
    command = [sys.executable, "-c", f"import onefold\n{program}"]
    timing = bench.time(command, folder, lambda: forget(folder) if is_first_load else None)
    expect("the program's count", int(timing.stdout), expected)
    return timing


def sql(bench: Bench, folder: Path, script: str, expected: int) -> Timing:
    """Hand-written statements, whose COPYs write the vertices and edges."""
    timing = bench.time([sys.executable, "-c", _RUN_SQL, script], folder)
    expect("rows from hand-written SQL", int(timing.stdout.split()[-1]), expected)
    return timing
