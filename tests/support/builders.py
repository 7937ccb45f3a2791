"""Small manifests, files and views of a graph, for tests to be written in a few lines."""

import json
import re
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold, write


def manifest(vertices, resources, edges=(), connector=None, **model):
    """Each resource is a pipeline or its options, and reads the files that start with its name."""
    resources = {n: r if isinstance(r, dict) else {"pipeline": r} for n, r in resources.items()}
    graph = {"vertex_config": {"vertices": list(vertices)}, "edge_config": {"edges": list(edges)}}
    connectors = [
        {"resource_name": name, "regex": rf"^{re.escape(name)}[-.]", **(connector or {})}
        for name in resources
    ]
    return {
        "schema": {"metadata": {"name": "test"}, "graph": graph},
        "ingestion_model": {"resources": [{"name": n, **r} for n, r in resources.items()], **model},
        "bindings": {"connectors": connectors},
    }


def natural(name, key, *properties, **options):
    key = [key] if isinstance(key, str) else key
    return {"name": name, "identity": key, "properties": list(properties), **options}


def funnel(name, branches, *properties, **options):
    branches = [branch(b) if isinstance(b, str) else b for b in branches]
    identity = {"branches": branches}
    return {"name": name, "identity_funnel": identity, "properties": list(properties), **options}


def branch(*fields, **options):
    return {"id": "_".join(fields), "fields": list(fields), **options}


def typed(name, type, **options):
    return {"name": name, "type": type, **options}


def edge(source, relation, target, *properties, **options):
    ends = {"source": source, "relation": relation, "target": target}
    return {**ends, "properties": list(properties), **options}


def vertex(name, mapped=None, **options):
    return {"vertex": name, **({"from": mapped} if mapped else {}), **options}


def join(source, relation, target, **options):
    return {"edge": {"from": source, "to": target, "relation": relation, **options}}


def join_roles(source, relation, target, **options):
    return {"edge": {"source_role": source, "target_role": target, "relation": relation, **options}}


def descend(key, *pipeline):
    return {"descend": {"key": key, "pipeline": list(pipeline)}}


def router(type_field, **options):
    return {"vertex_router": {"type_field": type_field, **options}}


def call(function, input, output=None, when=None, **params):
    body = {"foo": function, "input": input.split(), "output": (output or input).split()}
    return {"transform": {"call": body | {"params": params}, **({"when": when} if when else {})}}


def items(*properties, steps=(), **connector):
    """The least manifest: a resource `items` that makes an `item` for each `id`."""
    pipeline = [*steps, vertex("item")]
    return manifest([natural("item", "id", *properties)], {"items": pipeline}, connector=connector)


def write_lines(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def saved(data, name="manifest.yaml"):
    return write(name, json.dumps(data, indent=1, ensure_ascii=False))


def listed(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def ingest(data, options=None, /, **sources):
    """Ingest with a file for each named resource: CSV for a text, JSON Lines for records."""
    for resource, content in sources.items():
        if isinstance(content, str | bytes):
            write(f"{resource}.csv", content)
        else:
            write_lines(f"{resource}.jsonl", content)
    return Graph().ingest(data, **(options or {}))


def refusal(data, options=None, /, **sources):
    with pytest.raises(OnefoldError) as caught:
        ingest(data, options, **sources)
    return str(caught.value)


def in_order(lines):
    return sorted(json.dumps(line, sort_keys=True, ensure_ascii=False) for line in lines)


def exported(*options):
    return [json.loads(line) for line in onefold("export", *options).stdout_bytes.splitlines()]


def vertices(type=None):
    """Each vertex's properties, by id."""
    lines = [line for line in exported() if line["kind"] == "vertex"]
    return {line["id"]: line["properties"] for line in lines if type in (None, line["type"])}


def values(name, type=None):
    """One property's value, by id."""
    return {id: properties.get(name) for id, properties in vertices(type).items()}


def edges(*names):
    """Each edge as its source, relation, target and the named properties."""
    lines = [line for line in exported() if line["kind"] == "edge"]
    found = [
        (e["source"], e["relation"], e["target"], *map(e["properties"].get, names)) for e in lines
    ]
    return sorted(found, key=str)
