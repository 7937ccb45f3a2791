"""Linking beside Splink, a long chain, and the questions that follow a load."""

import json
import shutil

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


def run(bench: Bench) -> None:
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

    timings = {}
    for links in (rows // 10, rows):
        folder = bench.folder("chain")
        timings[f"{links:,} links"] = jobs.ingest(
            bench, folder, inputs.chain(folder, links)["vertices"]
        )
    bench.report("One chain", timings)
