"""Manifests and sources that take each stage through its different queries."""

import io
import json
import random

import pyarrow.parquet as pq

from onefold import Graph
from onefold.files import pieces
from onefold.store import StoreFolder
from tests.support.command import write


def manifest(vertices, resources, edges=()):
    """A resource reads the files whose names start with its own."""
    graph = {"vertex_config": {"vertices": vertices}, "edge_config": {"edges": list(edges)}}
    pipelines = [{"name": name, "pipeline": steps} for name, steps in resources.items()]
    document = {
        "schema": {"metadata": {"name": "test"}, "graph": graph},
        "ingestion_model": {"resources": pipelines},
        "bindings": {"connectors": [{"resource_name": r, "regex": f"^{r}"} for r in resources]},
    }
    return write("manifest.yaml", json.dumps(document))


def exported(store):
    Graph(store).export(out := io.BytesIO())
    assert out.getvalue()
    return out.getvalue().decode().split("\n")


def stored(store):
    """Each folded file's types and rows, and what the catalog says of it."""

    def content(file):
        tables = [pq.ParquetFile(piece).read() for piece in pieces(snapshot.path(file))]
        types = {field.name: str(field.type).replace(" not null", "") for field in tables[0].schema}
        return types, sorted(repr(row) for each in tables for row in each.to_pylist())

    with StoreFolder(store).reading() as snapshot:
        return [
            (table.key, table.columns, table.counts, content(file))
            for table in snapshot.commit.tables
            for file in table.files
        ]


def people(steps=(), link=True, stable_ids=False):
    """Three files of people whose phones form chains, some contested and some refused."""
    draw = random.Random(5)
    for file in range(3):
        rows = [
            f"{f'{draw.randrange(25)}@é.example' if draw.random() < 0.5 else 'N/A'},"
            f"{draw.randrange(40)},name {file}.{row}\n"
            for row in range(25)
        ]
        write(f"people{file}.csv", "email,phone,name\n" + "".join(rows))
    branches = [
        {"id": "email", "fields": ["email"], "limit": 2},
        {"id": "phone", "fields": ["phone"], "link": link},
    ]
    person = {
        "name": "person",
        "properties": ["email", "phone", "name"],
        "identity_funnel": {"branches": branches},
        "stable_ids": stable_ids,
    }
    return manifest([person], {"people": [*steps, {"vertex": "person"}]})


def orders():
    """Nested JSON, each type and `keep` rule, edges, and a lookup by a secondary key."""
    uuid = "{}23e4567-e89b-12d3-a456-426614174000".format
    records = [
        {
            "order": ["A\\1", "${spark.master}", "e\u0301 'x'", "é 'x'"][row % 4],
            "total": [1e21, 0.1, None][row % 3],
            "count": str(2**64 - 1 - row),
            "token": uuid("1f8"[row % 3]),
            "at": ["1500-03-01T00:00:00", "2024-02-29T12:30+05:45", None][row % 3],
            "paid": row % 2 == 0,
            "note": ["😀😀", "abc", None, "abc", "z"][row % 5],
            "status": f"s{row}",
            "tags": [f"t{row % 3}", "t"],
            "sizes": [[1, None], [1, 2], [0]][row % 3],
            "extra": {"big": 10**25, "row": [row]},
            "lines": [{"code": f"C{(row + i) % 4}", "amount": row * i} for i in range(row % 3)],
        }
        for row in range(12)
    ]
    write("orders.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    write("goods.csv", "sku;code;price\n1;C0;1.234,5\n2;C1;7\n3;C1;8\n;C2;9\n")
    order = [
        "order",
        {"name": "total", "keep": "max"},
        {"name": "count", "type": "UINT", "keep": "min"},
        {"name": "token", "type": "UUID", "keep": "max"},
        {"name": "at", "type": "DATETIME", "keep": "first"},
        {"name": "paid", "keep": "most_frequent"},
        {"name": "note", "keep": "longest"},
        {"name": "status", "keep": {"latest": "at"}},
        {"name": "tags", "keep": "all"},
        {"name": "sizes", "keep": "max"},
        "extra",
    ]
    good = ["sku", "code", {"name": "price", "type": "DOUBLE"}]
    by_code = [{"name": "by_code", "fields": ["code"]}]
    vertices = [
        {"name": "order", "properties": order, "identity": ["order"]},
        {"name": "good", "properties": good, "identity": ["sku"], "secondary_identities": by_code},
    ]
    lines = [
        {"vertex": "good", "lookup_only": True},
        {"from": "order", "to": "good", "target_match": "by_code"},
    ]
    resources = {
        "goods": [{"vertex": "good"}],
        "orders": [{"vertex": "order"}, {"key": "lines", "pipeline": lines}],
    }
    holds = {"source": "order", "target": "good", "relation": "holds", "properties": ["amount"]}
    return manifest(vertices, resources, [holds])


def notes(steps=(), value="text"):
    """One plain type, read from the files `notes*`."""
    note = {"name": "note", "properties": ["id", value], "identity": ["id"]}
    return manifest([note], {"notes": [*steps, {"vertex": "note"}]})
