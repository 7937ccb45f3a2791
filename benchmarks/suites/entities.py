"""The FollowTheMoney commands and the Python API, beside `ftm` and `ftmstore`."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson
import psycopg

from benchmarks.entity_data import MAPPING, write_fragments, write_seats
from benchmarks.harness import ONEFOLD, Bench, Timing, expect
from tests.support.servers import postgres_programs, running_postgres

# followthemoney-store can read only under followthemoney 3.
STORE_PEER = ("followthemoney==3.8.5", "followthemoney-store==3.1.0", "psycopg2-binary")

API_SCRIPT = """
import json
from {module} import get_dataset
dataset = get_dataset("bench", database_uri="sqlite:///api.store")
bulk = dataset.bulk()
for number, line in enumerate(open("in.ijson", "rb")):
    bulk.put(json.loads(line), fragment=str(number))
bulk.flush()
print(sum(1 for entity in dataset.iterate()))
"""


def run(bench: Bench) -> None:
    ftm, old_ftm = {"onefold": ONEFOLD}, {"onefold": ONEFOLD}
    if bench.peers:
        ftm["ftm 4.11.2"] = bench.environment("ftm", "followthemoney==4.11.2") / "ftm"
        old_ftm["ftm 3.8.5"] = bench.environment("ftm-store", *STORE_PEER) / "ftm"
    _aggregate(bench, ftm)
    _map_csv(bench, ftm)
    database = bench.work / "entities-store" / "bench.store"
    forget = partial(database.unlink, missing_ok=True)
    _store(bench, old_ftm, "SQLite", f"sqlite:///{database}", forget, 400_000)
    if postgres_programs():
        with running_postgres() as server:
            uri = f"{server}/postgres"
            for_both = uri.replace("postgresql:", "postgresql+psycopg2:")
            _store(bench, old_ftm, "PostgreSQL", for_both, partial(_drop, uri), 100_000)
    _python_api(bench, old_ftm)
    _past_memory(bench)


def _fragments(bench: Bench, job: str, usual: int) -> tuple[Path, int, int]:
    folder, count = bench.folder(f"entities-{job}"), bench.size(usual)
    return folder, count, write_fragments(folder / "in.ijson", count)


def _content(path: Path) -> tuple[int, int]:
    """The number of entities, and a checksum that ignores every order."""
    count = checksum = 0
    with path.open("rb") as file:
        for entity in map(orjson.loads, file):
            values = frozenset((k, v) for k, held in entity["properties"].items() for v in held)
            checksum += hash((entity["id"], entity["schema"], values))
            count += 1
    return count, checksum


def _timer(bench: Bench, program: Path) -> Bench:
    """A peer takes most of the suite's time, so it runs once."""
    return bench if program == ONEFOLD else bench.once()


def _compare(
    bench: Bench,
    job: str,
    folder: Path,
    tools: dict[str, Path],
    steps: list[list[str]],
    entities: int,
    before: Callable[[], object] = lambda: None,
) -> None:
    """Time each tool's steps. All must leave the same entities in `out.ijson`."""
    timings, contents = {}, []
    for name, program in tools.items():
        (folder / "out.ijson").unlink(missing_ok=True)
        timer = _timer(bench, program)
        timings[name] = timer.time([program, *steps[0]], folder, before)
        for step in steps[1:]:
            timings[name] += timer.time([program, *step], folder)
        contents.append(_content(folder / "out.ijson"))
        expect(f"{job}, {name}", contents[-1], (entities, contents[0][1]))
    bench.report(job, timings)


def _aggregate(bench: Bench, tools: dict[str, Path]) -> None:
    folder, count, entities = _fragments(bench, "aggregate", 1_000_000)
    steps = [["aggregate", "-i", "in.ijson", "-o", "out.ijson"]]
    _compare(bench, f"aggregate, {count:,} fragments", folder, tools, steps, entities)


def _map_csv(bench: Bench, tools: dict[str, Path]) -> None:
    folder, count = bench.folder("entities-map"), bench.size(200_000)
    write_seats(folder / "in.csv", count)
    (folder / "mapping.yml").write_text(MAPPING)
    steps = [["map-csv", "mapping.yml", "-i", "in.csv", "-o", "out.ijson"]]
    _compare(bench, f"map-csv, {count:,} rows", folder, tools, steps, 3 * count)
    write_seats(folder / "in.csv", count, as_typed=True)
    (folder / "mapping.yml").write_text(MAPPING.replace("born}", 'born, format: "%d.%m.%Y"}'))
    job = f"map-csv, countries by name and dates by format, {count:,} rows"
    _compare(bench, job, folder, tools, steps, 3 * count)
    with (folder / "out.ijson").rename(folder / "in.ijson").open("rb") as file:
        entities = len({orjson.loads(line)["id"] for line in file})
    steps = [["aggregate", "-i", "in.ijson", "-o", "out.ijson"]]
    job = f"aggregate, those {3 * count:,} signed fragments"
    _compare(bench, job, folder, tools, steps, entities)


def _store(
    bench: Bench,
    tools: dict[str, Path],
    kind: str,
    uri: str,
    forget: Callable[[], object],
    usual: int,
) -> None:
    folder, count, entities = _fragments(bench, "store", usual)
    steps = [
        ["store", "write", "--db", uri, "-d", "bench", "-i", "in.ijson"],
        ["store", "iterate", "--db", uri, "-d", "bench", "-o", "out.ijson"],
    ]
    job = f"store write, then iterate, {kind}, {count:,} fragments"
    _compare(bench, job, folder, tools, steps, entities, forget)


def _drop(uri: str) -> None:
    with psycopg.connect(uri) as connection:
        connection.execute("DROP TABLE IF EXISTS ftm_bench")


def _python_api(bench: Bench, tools: dict[str, Path]) -> None:
    folder, count, entities = _fragments(bench, "api", 100_000)
    forget, timings = partial((folder / "api.store").unlink, missing_ok=True), {}
    for name, program in tools.items():
        ours = program == ONEFOLD
        python = sys.executable if ours else program.with_name("python")
        script = API_SCRIPT.format(module="onefold.entities" if ours else "ftmstore")
        timings[name] = _timer(bench, program).time([python, "-c", script], folder, forget)
        expect(f"the Python API, {name}", int(timings[name].stdout), entities)
    bench.report(f"Python API: bulk put, then iterate, SQLite, {count:,} fragments", timings)


def _past_memory(bench: Bench) -> None:
    folder, count, entities = _fragments(bench, "large", 1_000_000)
    tenth, count, entities = (folder / "in.ijson").read_bytes(), count * 10, entities * 10
    with (folder / "in.ijson").open("wb") as file:
        file.writelines(tenth.replace(b'{"id": "', b'{"id": "%d' % n) for n in range(10))
    jobs = {
        "aggregate": ["-i", "in.ijson", "-o", "out.ijson"],
        "store write": ["--db", "sqlite:///large.store", "-d", "bench", "-i", "in.ijson"],
        "store iterate": ["--db", "sqlite:///large.store", "-d", "bench", "-o", "out.ijson"],
    }
    timings = {}
    for job, options in jobs.items():
        command = [ONEFOLD, *job.split(), "--memory", "700MB", *options]
        timings[job] = _with_all_processes(partial(bench.once().time, command, folder))
        expect(f"{job} stays within 1 GiB", timings[job].peak_mb <= 2**30 / 1e6, True)
        if "out.ijson" in options:
            with (folder / "out.ijson").open("rb") as file:
                expect(f"entities of {job}", sum(1 for _ in file), entities)
    bench.report(f"--memory 700MB, {count:,} fragments (memory of all processes)", timings)
    shutil.rmtree(folder)


def _with_all_processes(job: Callable[[], Timing]) -> Timing:
    """A job's timing, with the sum of its processes' peaks where Linux's /proc tells them."""
    peaks = {os.getpid(): 0}
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job)
        while not wait([running], timeout=0.1).done:
            for status in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError, KeyError):  # it has ended, or is the kernel's
                    told = dict(re.findall(r"(\w+):\s+(\d+)", status.read_text()))
                    if int(told["PPid"]) in peaks:
                        peaks[int(told["Pid"])] = int(told["VmHWM"])
    timing = running.result()
    return replace(timing, peak_mb=max(timing.peak_mb, sum(peaks.values()) * 1024 / 1e6))
