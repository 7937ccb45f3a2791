"""Small manifests with their data, and the graph that ingesting one gives."""

import json
from hashlib import sha256
from pathlib import Path

from onefold.manifest.document import dump_yaml, parse_yaml, plain
from tests.support.command import onefold, write

EXAMPLES = Path(__file__).parents[2] / "examples"


def side(name, types, resources=None, edges=(), **ingestion):
    """A manifest as data. A type's first property is its key; each resource reads NAME.csv."""
    vertices = [
        {"name": kind, **spec}
        if isinstance(spec, dict)
        else {"name": kind, "properties": spec.split(), "identity": spec.split()[:1]}
        for kind, spec in types.items()
    ]
    resources = resources or {}
    graph = {
        "vertex_config": {"vertices": vertices},
        "edge_config": {"edges": [edge(*e.split()) if isinstance(e, str) else e for e in edges]},
    }
    pipelines = [
        {"name": key, "pipeline": data(steps) if isinstance(steps, str) else steps}
        for key, steps in resources.items()
    ]
    connectors = [{"resource_name": key, "regex": f"^{key}\\.csv$"} for key in resources]
    return {
        "schema": {"metadata": {"name": name}, "graph": graph},
        "ingestion_model": {"resources": pipelines, **ingestion},
        "bindings": {"connectors": connectors},
    }


def edge(source, relation, target, *properties):
    return {"source": source, "relation": relation, "target": target, "properties": [*properties]}


def data(text):
    return plain(parse_yaml(text))


def save(name, content):
    return write(name, content if isinstance(content, str) else dump_yaml(content))


def tables(**files):
    for name, text in files.items():
        write(f"{name}.csv", "\n".join(text.split()) + "\n")


def merge(left, right, op, *options, exit_code=0):
    files = save("left.yaml", left), save("right.yaml", right)
    options = options or ("-o", "union.yaml")
    return onefold("merge", *files, "--op", save("merge.yaml", op), *options, exit_code=exit_code)


def graph(manifest="union.yaml"):
    """Properties by (type, id), and by (source, relation, target)."""
    store = f"{manifest}.store"
    onefold("ingest", manifest, "--store", store)
    vertices, edges = {}, {}
    for line in map(json.loads, onefold("export", "--store", store).stdout.splitlines()):
        if line["kind"] == "vertex":
            vertices[line["type"], line["id"]] = line["properties"]
        else:
            source, target = ((line[f"{end}_type"], line[end]) for end in ("source", "target"))
            edges[source, line["relation"], target] = line["properties"]
    return vertices, edges


def keyed(kind, **field):
    """The vertex that a funnel's one-field branch gives."""
    (branch,) = field
    return kind, sha256(
        json.dumps({**field, "_branch": branch}, sort_keys=True).encode()
    ).hexdigest()
