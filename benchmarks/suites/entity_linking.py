"""`onefold link` beside `aggregate`, and beside nomenklatura's `xref` and `apply`."""

import shutil
from collections import Counter
from collections.abc import Mapping
from math import comb
from pathlib import Path

import orjson

from benchmarks.entity_data import write_registers
from benchmarks.harness import ONEFOLD, Bench, expect

THRESHOLDS = ("0.7", "0.9")


def run(bench: Bench) -> None:
    _beside_aggregate(bench)
    if bench.peers:
        _beside_nomenklatura(bench)


def _beside_aggregate(bench: Bench) -> None:
    folder, count = bench.folder("entity-linking"), bench.size(1_000_000)
    things = write_registers(folder / "in.ijson", count)
    timings = {
        command: bench.time([ONEFOLD, command, "-i", "in.ijson", "-o", "out.ijson"], folder)
        for command in ("aggregate", "link")
    }
    precision, recall = _score(things, _ours(folder))
    expect("link is precise, and finds half", precision > 0.95 and recall > 0.5, True)
    bench.report(f"link, {count:,} entities", timings)


def _beside_nomenklatura(bench: Bench) -> None:
    nk = bench.environment("nomenklatura", "nomenklatura==4.17.4") / "nk"
    folder, count = bench.folder("entity-linking-peer"), bench.size(10_000)
    things = write_registers(folder / "in.ijson", count)
    timings = {
        "onefold": bench.time([ONEFOLD, "link", "-i", "in.ijson", "-o", "out.ijson"], folder)
    }
    scores = {"onefold": _score(things, _ours(folder))}
    for threshold in THRESHOLDS:
        name, own = f"nomenklatura, from {threshold}", folder / threshold
        own.mkdir()
        shutil.copy(folder / "in.ijson", own)
        xref = [nk, "xref", "in.ijson", "--auto-threshold", threshold, "--limit", str(count)]
        apply = [nk, "apply", "in.ijson", "-o", "out.ijson"]
        timings[name] = bench.once().time(xref, own) + bench.once().time(apply, own)
        pairs = zip(_read(own / "in.ijson"), _read(own / "out.ijson"), strict=True)
        scores[name] = _score(things, {before["id"]: after["id"] for before, after in pairs})
    bench.report(f"link, {count:,} entities", timings)
    for name, (precision, recall) in scores.items():
        print(f"  {name:<36}precision {precision:.3f}, recall {recall:.3f}")


def _read(path: Path) -> list[dict]:
    return list(map(orjson.loads, path.read_bytes().splitlines()))


def _ours(folder: Path) -> dict[str, str]:
    entities = _read(folder / "out.ijson")
    return {old: one["id"] for one in entities for old in (one["id"], *one["referents"])}


def _score(things: Mapping[str, int], new_ids: Mapping[str, str]) -> tuple[float, float]:
    """Precision and recall, over pairs of ids."""

    def pairs(labels):
        return sum(comb(size, 2) for size in Counter(labels).values())

    right = pairs((thing, new_ids[old]) for old, thing in things.items())
    return right / (pairs(new_ids[old] for old in things) or 1), right / pairs(things.values())
