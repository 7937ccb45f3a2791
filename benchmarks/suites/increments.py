"""Small changes to a large linked store, beside its full load."""

import json
import random
import shutil
from pathlib import Path

from benchmarks import inputs, jobs
from benchmarks.harness import Bench, expect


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


def _edit(path: Path) -> None:
    """Of each 300 rows one goes, one is repeated, and one names another town."""
    chance, edited = random.Random(1), path.with_suffix(".new")
    with path.open() as lines, edited.open("w") as out:
        out.write(next(lines))
        for line in lines:
            changes = ("", line + line, line.replace("Town", "City"))
            out.write(chance.choice(changes) if chance.random() < 0.01 else line)
    edited.replace(path)
