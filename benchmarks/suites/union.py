"""Merge two manifests of up to 500 types each, to show that the time grows linearly."""

from pathlib import Path

from benchmarks.harness import ONEFOLD, Bench, expect
from onefold.manifest import load_manifest
from onefold.manifest.document import dump_yaml


def run(bench: Bench) -> None:
    timings = {}
    for types in dict.fromkeys((4, *map(bench.size, (125, 250, 500)))):
        folder = bench.folder(f"union-{types}")
        write_inputs(folder, types)
        merge = ["merge", "left.yaml", "right.yaml", "--op", "merge.yaml", "-o", "union.yaml"]
        timings[f"onefold, {types} types a side"] = bench.time([ONEFOLD, *merge], folder)
        check(folder / "union.yaml", types)
    bench.report("Merge two manifests; every other type is combined on a derived key", timings)


def write_inputs(folder: Path, types: int) -> None:
    for side in ("left", "right"):
        (folder / f"{side}.yaml").write_text(dump_yaml(manifest(side, types)))
    equivalences = [equivalence(number) for number in range(0, types, 2)]
    (folder / "merge.yaml").write_text(dump_yaml({"vertex_equivalences": equivalences}))


def manifest(side: str, types: int) -> dict:
    """A ring of types, each with a resource that writes it and looks up the next."""
    vertices, edges, resources = [], [], []
    for number in range(types):
        name, following = f"{side}{number}", f"{side}{(number + 1) % types}"
        vertices.append({"name": name, "properties": ["no", "serial", side], "identity": ["no"]})
        edges.append({"source": name, "target": following, "relation": f"{side}_feeds"})
        lookup = {"vertex": following, "from": {"no": "next_no"}, "lookup_only": True}
        resources.append({"name": name, "pipeline": [{"vertex": name}, lookup]})
    graph = {"vertex_config": {"vertices": vertices}, "edge_config": {"edges": edges}}
    return {
        "schema": {"metadata": {"name": side}, "graph": graph},
        "ingestion_model": {"resources": resources},
    }


def equivalence(number: int) -> dict:
    names = (f"left{number}", f"right{number}")
    return {
        "left": names[0],
        "right": names[1],
        "into": f"both{number}",
        "identity": [
            {"name": "serial_key", "sources": {name: {"input": "serial"} for name in names}},
            {"local_key": {name: {"field": "no"} for name in names}},
        ],
    }


def check(path: Path, types: int) -> None:
    union, combined = load_manifest(path), (types + 1) // 2
    funnels = sum(vertex.mode == "funnel" for vertex in union.vertices.values())
    steps = (step for resource in union.resources.values() for step in resource.pipeline)
    lookups = sum(bool(getattr(step, "target_match", None)) for step in steps)
    expect("vertex types", len(union.vertices), 2 * types - combined)
    expect("combined types", funnels, combined)
    expect("edge types", len(union.edges), 2 * types)
    expect("lookups by an own key", lookups, 2 * combined)
