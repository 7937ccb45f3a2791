"""What 50M linked rows need in time, memory and disk, and what a day's change then costs."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import inputs, jobs
from benchmarks.harness import Bench

LIMIT = ("--memory", "2GB")


def run(bench: Bench) -> None:
    rows, folder = bench.size(50_000_000), bench.folder("sizing")
    vertices = inputs.parties(folder, rows, link=True, files=10)["linked"]
    sizes = {"the CSV files": _size(folder / "data")}
    with _disk_samples(folder) as taken:
        timings = {"full load": jobs.ingest(bench.once(), folder, vertices, *LIMIT)}
    sizes["the most that the load took"] = max(taken)
    sizes["the store"] = _size(folder / ".onefold")
    timings |= jobs.new_parties(bench, folder, vertices, *LIMIT)
    sizes["the store with its index"] = _size(folder / ".onefold")
    bench.report(f"{rows:,} linked rows under {' '.join(LIMIT)}", timings)
    for name, size in sizes.items():
        print(f"  {name:<36}{size / 1e9:8.2f} GB")
    shutil.rmtree(folder)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@contextmanager
def _disk_samples(folder: Path) -> Iterator[list[int]]:
    """The disk space taken since the start, each second. It includes the spill."""
    at_start, samples, done = shutil.disk_usage(folder).used, [0], threading.Event()

    def sample() -> None:
        while not done.wait(1):
            samples.append(shutil.disk_usage(folder).used - at_start)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()
