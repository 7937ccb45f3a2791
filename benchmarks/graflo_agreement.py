"""Compare onefold's graph with GraFlo's, on seeded manifests that use its rarer keys.

    python -m benchmarks.graflo_agreement PYTHON [SEEDS]

PYTHON is the interpreter of an environment with graflo 1.24. onefold loads each manifest as GraFlo
writes it back, with all its defaults. The draws avoid the differences in docs/switching.md.
"""

import json
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

import onefold

Data = dict[str, Any]

CAST_WITH_GRAFLO = """
import asyncio, json, sys
from graflo import GraphManifest
from graflo.hq import Caster
for line in sys.stdin:
    data, records = json.loads(line)
    manifest = GraphManifest.from_dict(data)
    written = manifest.to_dict()
    manifest.finish_init()
    caster = Caster(manifest.graph_schema, manifest.ingestion_model)
    graph = asyncio.run(caster.cast_normal_resource(records, "kits")).graph
    edges = [[*key, *edge] for key, found in graph.edges.items() for edge in found]
    print(json.dumps([written, graph.vertices, edges]))
"""
BUILT_IN = {"module": "graflo.util.transform"}


def draw_records(chance: Random) -> list[Data]:
    """A value follows from its vertex's key, so that it does not matter which record wins."""

    def parts(most: int, depth: int) -> list[Data]:
        numbers = chance.sample(range(30), chance.randint(0, most))
        return [
            {"id": f"P{n}", "grade": f"g{n % 4}", "sub-parts": parts(2, 0) if depth else []}
            for n in numbers
        ]

    records = []
    for number in range(25):
        maker = chance.randrange(6)
        groups = chance.sample(["goes-with", "replaces", "hidden"], chance.randint(0, 3))
        records.append(
            {
                "id": str(uuid.UUID(int=number + 1 << 100, version=4)),
                "shortName": f" Kit {number} ",
                "colour": f"Tone{number % 5}",
                "finish": f"X-Matt{number % 3}",
                "maker": {"id": f"M{maker}", "sort": ["firm", "person", "club"][maker % 3]},
                "parts": parts(3, 1),
                "spare-parts": parts(2, 0),
                "related": {key: [{"id": f"P{chance.randrange(30, 40)}"}] for key in groups},
            }
        )
    return records


def draw_transforms(chance: Random) -> list[Data]:
    fold = BUILT_IN | {"foo": "normalized_key"}
    gated = BUILT_IN | {"foo": "gated_normalized_key", "params": {"prefix": "X"}}
    names = chance.choice([{}, {"keys": {"mode": "include", "names": ["shortName"]}}])
    on_keys = BUILT_IN | {"foo": "camel_to_snake", "target": "keys"} | names
    on_values = [
        fold | {"input": ["colour", "finish"], "strategy": "each"},
        fold | {"input": ["colour", "finish"], "output": ["a", "b"], "strategy": "each"},
        fold | {"input_groups": [["colour"], ["finish"]], "output_groups": [["b"], ["a"]]},
        gated
        | {"input_groups": [["finish", "colour"], ["colour", "finish"]], "output": ["a", "b"]},
    ]
    calls = [on_keys] if chance.random() < 0.4 else [chance.choice(on_values)]
    return [{"transform": {"call": call}} for call in calls]


def draw_edge_steps(chance: Random) -> list[Data]:
    places = ["parts", "sub-parts", "spare-parts", "related", "hidden"]
    to_parts: Data = {"from": "kit", "to": "part"}
    to_parts |= chance.choice([{"relation": "parts"}, {"relation_from_key": True}])
    to_parts |= chance.choice([{}, {"exclude_target": chance.choice(places)}])
    to_parts |= chance.choice([{}, {"match_target": chance.choice(places)}])
    to_parts |= chance.choice([{}, {"emit_inverse": True}])
    weights = [
        {"name": "kit", "fields": ["colour"]},
        {"name": "kit", "map": {"finish": "surface"}},
        {"name": "kit", "fields": ["colour"], "keep_vertex_name": False},
    ]
    to_parts |= chance.choice([{}, {"vertex_weights": [chance.choice(weights)]}])
    from_maker: Data = {"from": "firm", "to": "kit", "relation": "made"}
    from_maker |= chance.choice([{}, {"properties": ["sort"]}, {"exclude_source": "maker"}])
    rivals = {"from": "part", "to": "part", "relation": "rivals"}
    rivals |= {"match_source": "spare-parts", "match_target": "related"}
    return [{"edge": step} for step in [to_parts, from_maker, rivals][: chance.randint(1, 3)]]


def draw_manifest(chance: Random) -> Data:
    makers = ["firm", "person", "club"]
    kit = {"name": "kit", "properties": ["short_name", "colour", "finish", "a", "b"]}
    vertices = [
        kit | {"assigned": True},
        {"name": "part", "properties": ["id", "grade"], "identity": ["id"]},
        *({"name": name, "properties": ["id", "sort"], "identity": ["id"]} for name in makers),
    ]
    edges = [
        {"source": "kit", "target": "part"},
        {"source": "kit", "target": "part", "relation": "parts"},
        {"source": "part", "target": "kit", "relation": "part_of"},
        {"source": "firm", "target": "kit", "relation": "made"},
        {"source": "part", "target": "part", "relation": "rivals", "directed": False},
    ]
    inverses = [{"relation": "parts", "inverse": "part_of"}]
    part = {"vertex": "part"}
    router = {"type_field": "sort", "vertex_types": ["firm", chance.choice(makers[1:])]}
    pipeline = [
        *draw_transforms(chance),
        {"vertex": "kit"},
        {"key": "maker", "pipeline": [{"vertex_router": router}]},
        {"key": "parts", "pipeline": [part, {"key": "sub-parts", "pipeline": [part]}]},
        {"key": "spare-parts", "pipeline": [part]},
        {"key": "related", "pipeline": [{"any_key": True, "pipeline": [part]}]},
        *draw_edge_steps(chance),
    ]
    graph = {
        "vertex_config": {"vertices": vertices},
        "edge_config": {"edges": edges, "inverses": inverses, "symmetric": ["rivals"]},
    }
    resource = {"name": "kits", "infer_edges": False, "pipeline": pipeline}
    return {
        "schema": {"metadata": {"name": "kits"}, "graph": graph},
        "ingestion_model": {"resources": [resource]},
    }


def facts(owner: tuple[str | None, ...], properties: Data) -> set[tuple[str | None, ...]]:
    """That a vertex or edge exists, and each of its values."""
    return {owner, *((*owner, name, str(v)) for name, v in properties.items() if v is not None)}


def graflo_facts(vertices: Data, edges: list[Any]) -> set[tuple[str | None, ...]]:
    found = [facts((kind, v["id"]), v) for kind, listed in vertices.items() for v in listed]
    found += [facts((a["id"], relation, b["id"]), own) for _, _, relation, a, b, own in edges]
    return set().union(*found)


def onefold_facts(manifest: Data, records: list[Data]) -> set[tuple[str | None, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        source, export = Path(folder, "kits.json"), Path(folder, "graph.jsonl")
        source.write_text(json.dumps(records))
        graph = onefold.Graph(Path(folder, "store"))
        graph.ingest(manifest, inputs={"kits": source})
        graph.export(export)
        lines = [json.loads(line) for line in export.read_text().splitlines()]
    owners = {"vertex": ("type", "id"), "edge": ("source", "relation", "target")}
    found = [facts(tuple(map(e.get, owners[e["kind"]])), e["properties"]) for e in lines]
    return set().union(*found)


def main(python: str, seeds: str = "40") -> int:
    cases = [(draw_manifest(c), draw_records(c)) for c in map(Random, range(int(seeds)))]
    given = "".join(json.dumps(case) + "\n" for case in cases)
    answers = subprocess.check_output([python, "-c", CAST_WITH_GRAFLO], input=given, text=True)
    counts: Counter[str] = Counter()
    for seed, ((_, records), line) in enumerate(zip(cases, answers.splitlines(), strict=True)):
        written, vertices, edges = json.loads(line)
        theirs, ours = graflo_facts(vertices, edges), onefold_facts(written, records)
        counts.update({"manifests": 1, "equal graphs": ours == theirs, "facts": len(theirs)})
        for name, extra in (("GraFlo", theirs - ours), ("onefold", ours - theirs)):
            if extra:
                print(f"seed {seed}: only {name} has {len(extra)}, such as {min(extra, key=str)}")
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    return int(counts["equal graphs"] < counts["manifests"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
