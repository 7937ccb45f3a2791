"""A push of 1,000 new rows to PostgreSQL, beside the first push of a linked graph."""

import shutil

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, expect
from benchmarks.suites.targets import postgres, sent
from tests.support.servers import running_postgres


def run(bench: Bench) -> None:
    rows, folder, once = bench.size(10_000_000), bench.folder("small_push"), bench.once()
    jobs.ingest(once, folder, inputs.parties(folder, rows, link=True)["linked"])
    (source,) = (folder / "data").iterdir()
    with source.open() as file:
        header, *lines = (next(file) for _ in range(min(rows, 501)))
    days, vertices = iter(range(bench.repeat)), []

    def add_rows() -> None:
        """Half of them move known people to another town."""
        day = next(days)
        known = [f"{line.rstrip()}-{day}\n" for line in lines]
        new = [f"new-{day}-{n}@example.org,,,,,Town 1\n" for n in range(len(lines))]
        source.with_stem(f"{source.stem}_day{day}").write_text("".join([header, *known, *new]))
        summary = once.time([ONEFOLD, "ingest", "manifest.yaml", "--json"], folder).stdout
        vertices.append(jobs.elements(summary))

    with running_postgres() as server:
        database = postgres(server)
        push = [ONEFOLD, "push", database.uri, "--json"]
        first = once.time(push, folder, database.empty)
        later = bench.time(push, folder, add_rows)
        expect("parties after a change", database.count(), vertices[-1])
    timings = {f"{sent(later):,} changed vertices": later, "first": first}
    bench.report(f"Pushes of the graph of {rows:,} rows to PostgreSQL", timings)
    shutil.rmtree(folder)
