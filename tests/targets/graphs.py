"""Small graphs to deliver."""

import atexit
import datetime as dt
import decimal
import hashlib
import io
import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from onefold import Graph
from onefold.engine import Engine
from onefold.targets import Deliverable, Elements, GraphView
from tests.targets.databases import in_order

AWKWARD = [
    'it\'s "quoted", `ticked` \\ and \\u0060 \\',
    "two\nlines\r\nand\ta tab\n\\.\nend",
    "<b>&amp;</b> ]]> '); DROP TABLE x; -- $1 %s {a,b} NULL",
    "Zoë 北京 🙂",
]
CRM = [
    {"email": "ada@example.org", "phone": "1", "name": "Ada", "city": "Leeds"},
    {"email": "bao@example.org", "phone": "2", "name": "Bao"},
    *({"email": f"{n}@example.org", "name": f"Person {n}"} for n in range(20)),
]
SALES = [
    {"email": "ada@example.org", "sku": "S1", "day": "Mon", "qty": 1, "tier": "gold"},
    {"email": "ada@example.org", "sku": "S1", "day": "Tue", "qty": 2},
    {"phone": "2", "sku": "S2", "day": "Mon", "qty": 3, "city": "York"},
]

_MADE = Path(tempfile.mkdtemp(prefix="shops-"))
atexit.register(shutil.rmtree, _MADE)


def manifest(vertices, pipelines, edges=(), name="test"):
    graph = {"vertex_config": {"vertices": vertices}, "edge_config": {"edges": list(edges)}}
    resources = [{"name": name, "pipeline": steps} for name, steps in pipelines.items()]
    metadata = {"metadata": {"name": name}} if name else {}
    return {"schema": {**metadata, "graph": graph}, "ingestion_model": {"resources": resources}}


def shop(
    store="store",
    crm=CRM,
    sales=SALES,
    properties=("name", "city", "tier"),
    branches=("email", "phone"),
    link=False,
    name="shop",
    **options,
):
    """People who buy products, some of them twice."""
    funnel = [{"id": b, "fields": [b], "link": link and b == "phone"} for b in branches]
    person = {"name": "person", "properties": properties, "identity_funnel": {"branches": funnel}}
    product = {"name": "product", "identity": ["sku"]}
    buys = {"source": "person", "target": "product", "relation": "buys"}
    buys |= {"properties": ["day", "qty"], "identities": [["source", "target", "day"]]}
    steps = {"crm": [{"vertex": "person"}], "sales": [{"vertex": "person"}, {"vertex": "product"}]}
    described = manifest([person, product], steps, [buys], name)
    return _ingested(store, described, {"crm": crm, "sales": sales}, accept_losses=True, **options)


def _ingested(store, *args, **options):
    """Each database's tests make the same stores, so an ingest that was run before is copied."""
    before = Graph(store).log()[-1].id if Path(store).exists() else store
    made = _MADE / hashlib.sha256(repr((before, args, options)).encode()).hexdigest()
    if made.exists():
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(made, store)
    else:
        Graph(store).ingest(*args, **options)
        shutil.copytree(store, made)
    return Graph(store)


def things(rows, properties=None, type="thing", store="store", name="test", **options):
    """One vertex for each row, by its `k`."""
    properties = properties or list(dict.fromkeys(key for row in rows for key in row))
    vertex = {"name": type, "properties": properties, "identity": ["k"]}
    graph = Graph(store)
    described = manifest([vertex], {"rows": [{"vertex": type}]}, name=name)
    graph.ingest(described, {"rows": rows}, accept_losses=True, **options)
    return graph


def awkward(name):
    """A graph with `name` in every name, and awkward text in every id and value."""
    a, b, note = f"a{name}", f"b{name}", f"note{name}"
    vertices = [
        {"name": a, "properties": [note, "texts", "Case"], "identity": ["k"]},
        {"name": b, "identity": ["j"]},
    ]
    edges = [
        {"source": a, "target": b, "relation": f"r{name}", "properties": [note]},
        {"source": b, "target": a},
    ]
    steps = [{"vertex": a}, {"vertex": b}]
    steps += [{"edge": {k: v for k, v in edge.items() if k != "properties"}} for edge in edges]
    rows = [{"k": t, "j": t, note: t, "texts": [t, "x"], "Case": "c"} for t in AWKWARD]
    graph = Graph("store")
    graph.ingest(manifest(vertices, {"rows": steps}, edges), {"rows": rows})
    return graph


def typed():
    """One vertex with a value of each type, and one with none."""
    declared = {"int": "INT", "uint": "UINT", "real": "DOUBLE", "flag": "BOOL", "uuid": "UUID"}
    properties = [{"name": name, "type": type} for name, type in declared.items()]
    properties += [{"name": "time", "type": "DATETIME"}]
    properties += [{"name": "ints", "type": "LIST", "item_type": "INT"}]
    row = {
        "k": "007",
        "int": str(-(2**63)),
        "uint": str(2**63 - 1),
        "real": "0.1",
        "flag": "false",
        "uuid": "0e37df36-f698-11e6-8dd4-cb9ced3df976",
        "time": "2020-02-29T10:20:30.123456",
        "ints": [1, 2],
        "nested": {"a": [1, 2]},
        "day": dt.date(2020, 2, 29),
        "instant": dt.datetime(2020, 2, 29, 10, tzinfo=dt.UTC),
        "money": decimal.Decimal("12345678901234567890.25"),
    }
    table = pa.Table.from_pylist([row, {"k": "empty"}])
    return things(table, [*properties, "nested", "day", "instant", "money"])


class BareIds(Deliverable):
    """Vertices with any ids, as entities may have; a manifest would trim them."""

    def __init__(self, ids):
        self.ids = ids

    @contextmanager
    def _view(self):
        with Engine() as engine:
            rows = f"{engine.register('ids', pa.table({'_id': self.ids}))} AS elements"
            kind = Elements("thing", None, None, rows, {}, len(self.ids), repr(self.ids))
            yield GraphView(engine, (kind,), "commit")


def exported(graph):
    out = io.BytesIO()
    graph.export(out)
    return in_order(map(json.loads, out.getvalue().splitlines()))


def pushed(graph, database, **options):
    """Push, compare, and give the rows that were added, updated and removed."""
    summary = graph.push(database.uri, **options)
    assert database.graph() == exported(graph)
    assert summary.commit in database.commits()
    return counts(summary)


def counts(summary):
    moved = {t.name: (t.added, t.updated, t.removed) for t in summary.tables}
    return {name: numbers for name, numbers in moved.items() if any(numbers)}
