"""Small changes to a large linked store, beside its full load."""

import json
import random
import shutil
from pathlib import Path

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, expect
from onefold import Graph


def run(bench: Bench) -> None:
    for rows in (bench.size(1_000_000), bench.size(10_000_000)):
        folder = bench.folder("increments")
        vertices = inputs.parties(folder, rows, link=True, files=2)["linked"]
        timings = {"full load": jobs.ingest(bench.once(), folder, vertices)}
        timings |= jobs.new_parties(bench, folder, vertices)
        _edit(folder / "data/parties-00000.csv")
        timings["half the rows again, 1% changed"] = jobs.ingest_again(bench.once(), folder)
        bench.report(f"Changes to a linked store of {rows:,} rows", timings)
        shutil.rmtree(folder)
    with_edges(bench)
    with_erasures(bench)
    after_many_commits(bench)


def with_edges(bench: Bench) -> None:
    """New orders of known customers. They name a good part of all products."""
    rows, folder = bench.size(1_000_000), bench.folder("increments")
    counts = inputs.orders(folder, rows)
    timings = {"full load": jobs.ingest(bench.once(), folder, sum(counts.values()))}
    with (folder / "data/orders.jsonl").open() as file:
        orders = [json.loads(next(file)) for _ in range(min(rows, jobs.NEW_ROWS))]
    days: list[int] = []

    def add_orders() -> None:
        days.append(day := len(days))
        new = (order | {"order_id": f"{order['order_id']}-{day}"} for order in orders)
        (folder / f"data/orders_day{day}.jsonl").write_text("\n".join(map(json.dumps, new)))

    timings["the run that builds the index"] = jobs.ingest_again(bench.once(), folder, add_orders)
    timings[f"{len(orders):,} new orders"] = later = jobs.ingest_again(bench, folder, add_orders)
    added = len(days) * sum(2 + len(order["items"]) for order in orders)
    expect("vertices and edges", jobs.elements(later.stdout), sum(counts.values()) + added)
    bench.report(f"Changes to a store of {rows:,} orders with edges", timings)
    shutil.rmtree(folder)


def with_erasures(bench: Bench) -> None:
    """What it costs to forget people, and from then on to keep them out."""
    rows, folder = bench.size(1_000_000), bench.folder("increments")
    vertices = inputs.parties(folder, rows, link=True, files=2)["linked"]
    timings = {"full load": jobs.ingest(bench.once(), folder, vertices)}
    timings["--fresh"] = jobs.ingest_again(bench.once(), folder, options=["--fresh"])
    ids = Graph(folder / ".onefold").vertices("party")["_id"].to_pylist()
    ids = random.Random(1).sample(ids, min(100, vertices // 2))
    (folder / "requests.txt").write_text("\n".join(ids))
    forget = [ONEFOLD, "forget", "party", "--file", "requests.txt"]
    timings[f"forget {len(ids)} people"] = bench.once().time(forget, folder)
    again = jobs.ingest_again(bench.once(), folder, options=["--fresh"])
    expect("vertices", jobs.elements(again.stdout), vertices - len(ids))
    timings["--fresh, keeping them out"] = again
    timings |= jobs.new_parties(bench, folder, vertices - len(ids))
    bench.report(f"Erasure in a linked store of {rows:,} rows", timings)
    shutil.rmtree(folder)


def after_many_commits(bench: Bench) -> None:
    """Each commit is a file of 50 people."""
    commits, folder = bench.size(1_000), bench.folder("increments")
    vertices = inputs.parties(folder, bench.size(200_000), link=True)["linked"]
    jobs.ingest(bench.once(), folder, vertices)
    with next(folder.glob("data/*.csv")).open() as file:
        header = next(file)
    days: list[int] = []

    def add_rows() -> None:
        days.append(day := len(days))
        new = (f"new-{day}-{n}@example.org,+1{day}{n:06},US,,,Town 1\n" for n in range(50))
        (folder / f"data/parties-day-{day}.csv").write_text("".join([header, *new]))

    jobs.ingest_again(bench.once(), folder, add_rows)  # it builds the index
    timings = {"the first commits": jobs.ingest_again(bench, folder, add_rows)}
    while len(days) < commits:
        add_rows()
        Graph(folder / ".onefold").ingest(folder / "manifest.yaml")
    timings[f"after {commits:,}"] = last = jobs.ingest_again(bench, folder, add_rows)
    expect("vertices", jobs.elements(last.stdout), vertices + 50 * len(days))
    bench.report("Small commits to a linked store", timings)
    shutil.rmtree(folder)


def _edit(path: Path) -> None:
    """Of each 300 rows one goes, one is repeated, and one names another town."""
    chance, edited = random.Random(1), path.with_suffix(".new")
    with path.open() as lines, edited.open("w") as out:
        out.write(next(lines))
        for line in lines:
            changes = ("", line + line, line.replace("Town", "City"))
            out.write(chance.choice(changes) if chance.random() < 0.01 else line)
    edited.replace(path)
