"""Finding duplicates without labels: time and pairwise F1, beside Splink."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmarks import dirty_data
from benchmarks.harness import ONEFOLD, Bench, Timing

# The steps and comparisons of its tutorial, with blocking rules tight enough for a million rows.
# It prints its own time, so that its imports and reading are not held against it.
SPLINK = """
import time, duckdb, splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
connection = duckdb.connect()
connection.execute("CREATE TABLE people AS FROM read_csv('things.csv', all_varchar = true)")
start = time.perf_counter()
settings = SettingsCreator(
    link_type="dedupe_only",
    unique_id_column_name="rec",
    comparisons=[
        cl.NameComparison("first_name"),
        cl.NameComparison("surname"),
        cl.DateOfBirthComparison("dob", input_is_string=True),
        cl.LevenshteinAtThresholds("street"),
        cl.ExactMatch("city").configure(term_frequency_adjustments=True),
        cl.LevenshteinAtThresholds("postcode", 1),
        cl.EmailComparison("email"),
    ],
    blocking_rules_to_generate_predictions=[
        block_on("first_name", "surname"),
        block_on("surname", "dob"),
        block_on("first_name", "dob"),
        block_on("postcode", "first_name"),
        block_on("street", "dob"),
        block_on("email"),
    ],
)
linker = Linker(DuckDBAPI(connection).register("people"), settings)
sure = [block_on("first_name", "surname", "dob"), block_on("email")]
linker.training.estimate_probability_two_random_records_match(sure, recall=0.7)
linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
for rule in (block_on("first_name", "surname"), block_on("dob", "city")):
    linker.training.estimate_parameters_using_expectation_maximisation(rule)
pairs = linker.inference.predict(threshold_match_probability=0.2)
clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.5)
print(time.perf_counter() - start)
connection.execute(f"COPY (SELECT rec, cluster_id FROM {clusters.physical_name}) TO 'splink.csv'")
"""


def run(bench: Bench) -> None:
    many, few = bench.size(1_000_000), bench.size(20_000)
    for rows in (many // 10, many):
        folder = bench.folder("matching")
        truth = dirty_data.write(dirty_data.people(11, rows), folder / "things.csv", rows)
        timings = _onefold(bench, folder, truth)
        if bench.peers:
            timings |= _splink(bench, folder, truth)
        bench.report(f"{rows:,} people in households", timings)
    for things in (dirty_data.organisations, dirty_data.affiliations):
        folder = bench.folder("matching")
        truth = dirty_data.write(things(11, few), folder / "things.csv", few)
        bench.report(f"{few:,} records of {things.__name__}", _onefold(bench, folder, truth))


def _onefold(bench: Bench, folder: Path, truth: Mapping[str, int]) -> dict[str, Timing]:
    with (folder / "things.csv").open(encoding="utf-8") as file:
        vertex = {"name": "thing", "properties": next(csv.reader(file)), "identity": ["rec"]}
    resource = {"name": "things", "primary_key": ["rec"], "pipeline": [{"vertex": "thing"}]}
    manifest = {
        "schema": {"metadata": {"name": "m"}, "graph": {"vertex_config": {"vertices": [vertex]}}},
        "ingestion_model": {"resources": [resource]},
        "bindings": {"connectors": [{"resource_name": "things", "regex": "^things.csv"}]},
    }
    (folder / "manifest.yaml").write_text(json.dumps(manifest))
    once = bench.once()
    once.time([ONEFOLD, "ingest", "manifest.yaml"], folder)
    shutil.copytree(folder / ".onefold", folder / "unmatched")
    proposing = bench.time([ONEFOLD, "match", "--store", "unmatched"], folder)
    accepting = once.time([ONEFOLD, "match", "--accept", "0.5"], folder)
    lines = once.time([ONEFOLD, "export", "--records"], folder).stdout.splitlines()
    found = {line["key"]: line["id"] for line in map(json.loads, lines)}
    return {"onefold match": proposing, f"with --accept 0.5: F1 {f1(found, truth):.1f}": accepting}


def _splink(bench: Bench, folder: Path, truth: Mapping[str, int]) -> dict[str, Timing]:
    python = bench.environment("splink", "splink>=5,<6") / "python"
    timing = bench.once().time([python, "-c", SPLINK], folder)
    with (folder / "splink.csv").open(encoding="utf-8") as file:
        found = {row["rec"]: row["cluster_id"] for row in csv.DictReader(file)}
    seconds = float(timing.stdout.split()[-1])
    return {f"Splink at 0.5: F1 {f1(found, truth):.1f}": Timing(seconds, timing.peak_mb)}


def f1(found: Mapping[str, object], truth: Mapping[str, int]) -> float:
    """Over all pairs of records that are in one cluster, in percent."""

    def pairs(clusters: Iterable[object]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(clusters).values())

    right = pairs((cluster, truth[record]) for record, cluster in found.items())
    return 200 * right / max(1, pairs(found.values()) + pairs(truth.values()))
