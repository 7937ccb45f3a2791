"""Questions to a linked store: on an open handle, and `explain` as a whole process."""

import csv
import json
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, expect

QUESTIONS = 1_000


def median_of(name: str, ask: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
    """Print the median time of a question, and give the answers."""
    times, answers = [], []
    for argument in arguments:
        start = time.perf_counter()
        answers.append(ask(argument))
        times.append(time.perf_counter() - start)
    print(f"  {name:<36}{statistics.median(times) * 1000:8.2f} ms", flush=True)
    return answers


def ask_a_handle(store: Path, rows: list[dict[str, str]]) -> None:
    import pyarrow as pa

    import onefold

    graph = onefold.Graph(store)
    emails = [row["email"] for row in rows if row["email"]]
    median_of("the first get", lambda email: graph.get("party", email=email), emails[:1])
    found = median_of("get by the key", lambda email: graph.get("party", email=email), emails)
    expect("addresses", [vertex.properties["email"] for vertex in found], emails)
    linked = median_of(
        "get by a linking value", lambda r: graph.get("party", name=r["name"], dob=r["dob"]), rows
    )
    expect("names", [vertex.properties["name"] for vertex in linked], [r["name"] for r in rows])
    expect("vertices", median_of("get by id", lambda v: graph.get("party", v.id), found), found)
    absent = median_of("get of what is absent", lambda e: graph.get("party", email=f"x{e}"), emails)
    expect("absent vertices", set(absent), {None})
    frames = [pa.Table.from_pylist(rows)] * 9
    tables = median_of(f"lookup of {len(rows):,} rows", lambda t: graph.lookup("party", t), frames)
    expect("ids", tables[-1]["_id"].to_pylist(), [vertex.id for vertex in linked])
    searched = median_of("search by an identifier", graph.search, emails[:21])
    expect("vertices", searched, [[vertex] for vertex in found[:21]])
    median_of("search by a name", graph.search, [row["name"] for row in rows[:5]])
    expect("vertices", median_of("search that finds nothing", graph.search, ["zq"] * 3), [[]] * 3)
    median_of("explain", lambda vertex: graph.explain("party", vertex.id), found[:21])
    graph.close()


def ask_about_orders(bench: Bench) -> None:
    """A store with edges, whose pipeline normalises the addresses."""
    import onefold

    size, folder = bench.size(100_000), bench.folder("asking")
    jobs.ingest(bench.once(), folder, sum(inputs.orders(folder, size).values()))
    with (folder / "data/orders.jsonl").open(encoding="utf-8") as file:
        orders = list(map(json.loads, islice(file, QUESTIONS)))
    graph = onefold.Graph(folder / ".onefold")
    print(f"\n{size:,} orders with their edges, on an open handle")
    shouted = [order["customer"]["email"].upper() for order in orders]
    found = median_of(
        "get of a value to respell", lambda e: graph.get("customer", email=e), shouted
    )
    expect("ids", [vertex.id for vertex in found], [email.strip().lower() for email in shouted])
    ids = [order["order_id"] for order in orders[:21]]
    edges = median_of("neighbours", lambda id: graph.neighbours("order", id), ids)
    counts = [sum(group.count for group in groups) for groups in edges]
    expect("edges", counts, [1 + len(order["items"]) for order in orders[:21]])
    graph.close()


def run(bench: Bench) -> None:
    size, folder = bench.size(1_000_000), bench.folder("asking")
    loaded = jobs.ingest(bench.once(), folder, inputs.parties(folder, size, link=True)["linked"])
    with (folder / "data/parties-00000.csv").open(encoding="utf-8") as file:
        rows = list(islice(csv.DictReader(file), 0, None, max(1, size // QUESTIONS)))[:QUESTIONS]
    email = next(row["email"] for row in rows if row["email"])
    command = [ONEFOLD, "explain", "party", f"email={email}", "--json"]
    first, later = bench.once().time(command, folder), bench.time(command, folder)
    expect("the address", json.loads(later.stdout)[0]["properties"]["email"], email)
    timings = {"first load": loaded, "explain that builds the index": first, "explain": later}
    bench.report(f"A linked store of {size:,} rows, whole processes", timings)

    print("\nOn an open handle, medians")
    ask_a_handle(folder / ".onefold", rows)
    ask_about_orders(bench)
