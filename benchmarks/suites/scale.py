"""Ten times the usual size under a memory limit, and runs with little to do."""

import json

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, expect
from onefold.errors import counted

LIMIT = ("--memory", "700MB")


def run(bench: Bench) -> None:
    usual, timings = bench.size(1_000_000), {}
    for rows in (usual, 10 * usual):
        folder = bench.folder("scale")
        vertices = inputs.parties(folder, rows, link=True)["linked"]
        timings[f"ingest {rows:,} rows"] = jobs.ingest(bench, folder, vertices, *LIMIT)
    again = bench.time([ONEFOLD, "ingest", "manifest.yaml", "--json", *LIMIT], folder)
    expect("origins read again", json.loads(again.stdout)["read"], [])
    timings["ingest again, nothing new"] = again
    timings["export"] = bench.time([ONEFOLD, "export", "-o", "graph.jsonl", *LIMIT], folder)
    with (folder / "graph.jsonl").open("rb") as lines:
        expect("lines exported", sum(1 for _ in lines), vertices)
    stored, read = (
        sum(file.stat().st_size for file in (folder / name).rglob("*") if file.is_file())
        for name in (".onefold", "data")
    )
    inputs.party_manifest(folder, ["weak", "phone", "email"], name="swapped.yaml")
    rekey = [ONEFOLD, "ingest", "swapped.yaml", "--rekey", "--json", *LIMIT]
    timings["rekey"] = bench.once().time(rekey, folder)
    expect("vertices after the rekey", jobs.elements(timings["rekey"].stdout), vertices)
    bench.report("Linking under --memory 700MB", timings)
    print(f"  bytes per row: {read / rows:.0f} in CSV, {stored / rows:.0f} in the store")

    timings = {}
    for files in (1, bench.size(5000)):
        folder = bench.folder("files")
        vertices = inputs.parties(folder, usual, files=files)["vertices"]
        timings[counted(files, "file")] = jobs.ingest(bench, folder, vertices)
    bench.report(f"{usual:,} rows in one file or many", timings)
