"""Made-up tables whose right answers are known by construction."""

import csv
import json
import random
import tempfile
from pathlib import Path

from onefold import Graph
from tests.support.command import onefold

SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
HASH_TWINS = ("aisle-00-shelf00", "aisle-09-shelf07")
"""DuckDB 2.0 gives these one hash."""


def word(rng, syllables=3):
    return "".join(rng.choices(SYLLABLES, k=syllables))


def people(count, seed=1):
    rng = random.Random(seed)
    phones = rng.sample(range(2_020_000_000, 9_890_000_000), count)
    return [
        {
            "email": f"{word(rng)}.{word(rng)}@example.org",
            "name": f"{word(rng, 2).title()} {word(rng).title()}",
            "phone": str(phone),
            "country": rng.choice(["DE", "FR", "NA", "NO", "US", "JP"]),
            "score": f"{rng.uniform(0, 1000):.3f}",
        }
        for phone in phones
    ]


def shuffled(rows, seed=2):
    return random.Random(seed).sample(list(rows), len(rows))


def pick(rows, *kept, **made):
    """Some columns as they are; others renamed, or computed from the row and its number."""
    return [
        {name: row[name] for name in kept}
        | {name: how(row, i) if callable(how) else row[how] for name, how in made.items()}
        for i, row in enumerate(rows, 1)
    ]


def counter(_row, number):
    return number


def save(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


def discovered(*tables, options=()):
    files = [save(f"{name}.csv", rows) for name, rows in zip("abc", tables, strict=False)]
    return json.loads(onefold("discover", *files, "--json", *options).stdout)


def key_of(found):
    return {tuple(part.values()) for part in found["key"]}


def loaded(manifest="m.yaml", *options):
    """The vertices and the edges that a manifest gives."""
    onefold("ingest", manifest, "--fresh", *options)
    lines = [json.loads(line) for line in onefold("export").stdout.splitlines()]
    return [[line for line in lines if line["kind"] == kind] for kind in ("vertex", "edge")]


def bound(properties, **connector):
    """A manifest that keys one source's rows by the first of some properties."""
    vertex = {"name": "t", "properties": properties, "identity": properties[:1]}
    manifest = {
        "schema": {"graph": {"vertex_config": {"vertices": [vertex]}}},
        "ingestion_model": {"resources": [{"name": "r", "pipeline": [{"vertex": "t"}]}]},
        "bindings": {"connectors": [{"resource_name": "r", **connector}]},
    }
    Path("m.yaml").write_text(json.dumps(manifest))
    return "m.yaml"


def by_id(manifest, *options):
    return {vertex["id"]: vertex["properties"] for vertex in loaded(manifest, *options)[0]}


def things(proposal, *frames):
    """The properties of each vertex that a proposal's manifest gives."""
    graph = Graph(tempfile.mkdtemp(dir="."))
    graph.ingest(proposal.manifest(), {f"frame{i}": rows for i, rows in enumerate(frames, 1)})
    return graph.vertices("entity").to_pylist()
