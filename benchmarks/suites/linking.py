"""Linking beside Splink, a long chain, what follows a load, and what each safeguard costs."""

import itertools
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import onefold
from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, Timing, expect

# It prints its own time, so that its imports and reading are not held against it.
SPLINK = """
import time, duckdb
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
connection = duckdb.connect()
connection.execute('''CREATE TABLE parties AS SELECT row_number() OVER () AS unique_id, *
                      FROM read_csv('data/parties*', all_varchar = true)''')
start = time.perf_counter()
rules = [block_on("email"), block_on("phone", "country"), block_on("name", "dob")]
settings = SettingsCreator(link_type="dedupe_only", blocking_rules_to_generate_predictions=rules)
api = DuckDBAPI(connection)
linker = Linker(api.register("parties"), settings)
pairs = linker.inference.deterministic_link()
clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs)
seconds = time.perf_counter() - start
query = f"SELECT count(DISTINCT cluster_id) FROM {clusters.physical_name}"
print(seconds, connection.execute(query).fetchall()[0][0])
"""
LOOKUP = """
found = onefold.Graph().lookup("party", "data/parties-00000.csv")
print(len(found) - found["_id"].null_count)
"""

ACCEPT = """
import pyarrow as pa
graph = onefold.Graph()
ids = graph.vertices("party")["_id"]
pairs = pa.table({{"left": ids[:{count}], "right": ids[{count}:2 * {count}]}})
print(len(graph.accept("party", pairs).numbers))
"""
LOAD = """
print(onefold.Graph().ingest("manifest.yaml", fresh=True).vertices["party"].vertices)
"""
# No option turns the check off, so this takes out its sketch and the gate that reads it.
WITHOUT_CHECK = """
from onefold.resolve import suspects
suspects.variety = lambda records: "0"
"""


def run(bench: Bench) -> None:
    _linking(bench)
    _chain(bench)
    _suspect_check(bench)


def _linking(bench: Bench) -> None:
    rows, folder = bench.size(1_000_000), bench.folder("linking")
    counts = inputs.parties(folder, rows, link=True)
    inputs.party_manifest(folder, name="plain.yaml")
    inputs.party_manifest(folder, ["weak", "phone", "email"], name="swapped.yaml")
    plain = jobs.ingest(bench, folder, counts["vertices"], manifest="plain.yaml")
    linked = jobs.ingest(bench, folder, counts["linked"])
    timings = {
        "what linking adds": Timing(linked.seconds - plain.seconds, linked.peak_mb),
        "ingest without links": plain,
        "ingest with links": linked,
    }
    if bench.peers:
        python = bench.environment("splink", "splink>=5,<6") / "python"
        splink = bench.time([python, "-c", SPLINK], folder)
        seconds, clusters = splink.stdout.split()[-2:]
        expect("Splink's clusters", int(clusters), counts["linked"])
        timings["Splink's linking and clustering"] = Timing(float(seconds), splink.peak_mb)
    bench.report(f"{rows:,} rows with two linking branches", timings)

    def restore() -> None:
        jobs.forget(folder)
        shutil.copytree(folder / "loaded", folder / ".onefold")

    shutil.copytree(folder / ".onefold", folder / "loaded")
    explain = bench.time([ONEFOLD, "explain", "party", "parties-00000.csv:1", "--json"], folder)
    expect("vertices explained", len(json.loads(explain.stdout)), 1)
    lookup = jobs.python(bench, folder, LOOKUP, rows)
    report = bench.time([ONEFOLD, "report", "-o", "report.html"], folder)
    plan = bench.time([ONEFOLD, "plan", "swapped.yaml", "--allow-high-risk", "--json"], folder)
    expect(
        "vertices planned", json.loads(plan.stdout)["effects"]["party"]["after"], counts["linked"]
    )
    rekey = bench.time([ONEFOLD, "ingest", "swapped.yaml", "--rekey", "--json"], folder, restore)
    expect("vertices after the rekey", jobs.elements(rekey.stdout), counts["linked"])
    asked = {"explain": explain, "Graph.lookup of every row": lookup, "report": report}
    bench.report("On that store", {"ingest": linked, **asked, "plan": plan, "rekey": rekey})

    _decisions(bench, folder, counts["linked"], linked, restore)

    declared = json.loads((folder / "manifest.yaml").read_text())
    declared["schema"]["graph"]["vertex_config"]["vertices"][0]["stable_ids"] = True
    (folder / "stable.yaml").write_text(json.dumps(declared))
    stable = jobs.ingest(bench, folder, counts["linked"], manifest="stable.yaml")
    bench.report("A first load", {"ids from keys": linked, "stable ids": stable})


def _decisions(
    bench: Bench, folder: Path, vertices: int, load: Timing, restore: Callable[[], None]
) -> None:
    restore()
    count, pairs = min(bench.size(100_000), vertices // 2), itertools.count(1, 2)
    without = jobs.python(bench, folder, LOAD, vertices)
    accepting = jobs.python(bench.once(), folder, ACCEPT.format(count=count), count)
    decided = jobs.python(bench, folder, LOAD, vertices - count)
    timings = {
        "a first load": load,
        f"what {count:,} add to a fresh one": Timing(
            decided.seconds - without.seconds, decided.peak_mb
        ),
        "accepting them": accepting,
    }

    restore()
    ids = onefold.Graph(folder / ".onefold").vertices("party")["_id"]

    def decide() -> Timing:
        place = next(pairs)
        sides = ids[place].as_py(), "vs", ids[place + 1].as_py()
        return bench.once().time([ONEFOLD, "decide", "same", "party", *sides], folder)

    timings["a decision that builds the index"] = decide()
    later = sorted((decide() for _ in range(bench.repeat)), key=lambda timing: timing.seconds)
    timings["one more decision"] = later[len(later) // 2]
    bench.report("Decisions", timings)


def _chain(bench: Bench) -> None:
    rows, timings = bench.size(1_000_000), {}
    for links in (rows // 10, rows):
        folder = bench.folder("chain")
        timings[f"{links:,} links"] = jobs.ingest(
            bench, folder, inputs.chain(folder, links)["vertices"]
        )
    bench.report("One chain", timings)


def _suspect_check(bench: Bench) -> None:
    """Its cost grows with how near the data comes to holding a suspect."""
    rows = bench.size(1_000_000)
    shapes = {
        "one phone each": (1, False),
        "up to four phones each": (4, False),
        "up to eight phones each": (8, False),
        "lists of up to four phones": (4, True),
    }
    for name, (most, in_lists) in shapes.items():
        folder = bench.folder("suspects")
        people = _people_with_phones(folder, rows, most, in_lists)
        timings = {
            label: jobs.python(bench, folder, program + LOAD, people, is_first_load=True)
            for label, program in (("without the check", WITHOUT_CHECK), ("with it", ""))
        }
        bench.report(f"The suspect check on {rows:,} rows, {name}", timings)


def _people_with_phones(folder: Path, rows: int, most: int, in_lists: bool) -> int:
    """Rows about a third as many people, each with an address. Gives their number."""
    inputs.party_manifest(folder, link=True)
    chance, people = random.Random(4), set()
    with (folder / "data/parties.jsonl").open("w") as out:
        for _ in range(rows):
            people.add(person := chance.randrange(rows // 3))
            phones = [f"+44{7_000_000_000 + 8 * person + n}" for n in range(1 + person % most)]
            record = {
                "email": f"user{person}@example.org",
                "phone": phones[: chance.randint(1, most)] if in_lists else chance.choice(phones),
                "country": "GB",
                "city": f"Town {chance.randrange(900)}",
            }
            out.write(json.dumps(record) + "\n")
    return len(people)
