"""A small store with awkward values, and a server and a client for it."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import onefold
from onefold.web import WebServer

MARKUP = "\"'`</title></svg></bdi><u id=x>&amp;<img src=x.png>{{7*7}}"
ORDER = f"../a/b?c#d%2F\n{MARKUP}"
PEOPLE = [
    ("mira@example.org", "555-0101", "Mira Holt", "12 Quarry Lane", "Leeds"),
    (None, "555-0101", MARKUP, None, "Otley"),
    ("jon@example.org", "555-0102", "يوسف حداد", "4 Mill Street", "York"),
    ("ada@example.org", "555-0102", "山田 花子", "9 Orchard Close", "Hull"),
    ("margit@example.org", None, "Margit Hollander", "77 Harbour Road", "Ashby"),
    ("margit@example.com", None, "Margit Holander", "77 Harbour Rd", "Ashby"),
    ("olga@example.org", None, "Ольга Соколова", "230 Station Avenue", MARKUP),
    ("olga@example.com", None, "Ольга Соколва", "230 Station Ave", MARKUP),
    ("lars@example.org", None, "Lars Nyberg", "1 Chapel Row", "Corwen"),
    ("fiona@example.org", None, "Fiona Castell", "58 Beacon Hill", "Dunmore"),
    ("wen@example.org", None, "Wen Zhao", "16 Weavers Court", "Fairlie"),
]
FIELDS = ["email", "phone", "name", "street", "town"]
BRANCHES = [
    {"id": "email", "fields": ["email"]},
    {"id": "phone", "fields": ["phone"], "link": True},
]
PERSON = {
    "name": "person",
    "properties": ["email", "phone", {"name": "name", "keep": "first"}, "street", "town"],
    "identity_funnel": {"branches": BRANCHES},
}
MANIFEST = {
    "schema": {
        "metadata": {"name": "shop"},
        "graph": {
            "vertex_config": {
                "vertices": [
                    PERSON,
                    {"name": "order", "properties": ["no", "ship"], "identity": ["no"]},
                ]
            },
            "edge_config": {"edges": [{"source": "person", "target": "order", "relation": "pays"}]},
        },
    },
    "ingestion_model": {
        "resources": [{"name": "crm", "pipeline": [{"vertex": "person"}, {"vertex": "order"}]}]
    },
}


def load(store, people=PEOPLE, **options):
    rows = [dict(zip(FIELDS, person, strict=True), no=None) for person in people]
    rows[0] |= {"no": ORDER, "ship": {"to": ["Leeds", 1]}}
    graph = onefold.Graph(store)
    graph.ingest(MANIFEST, {"crm": rows}, **options)
    return graph


@contextmanager
def serving(graph, **options):
    server = WebServer(graph, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@dataclass
class Client:
    server: WebServer
    graph: onefold.Graph
    store: Path

    def ask(self, path, body=None, method=None, **headers):
        """A header that is None is left out. The response gains `text`, and `json` if it is so."""
        usual = {"authorization": f"Bearer {self.server.token}", "content-type": "application/json"}
        sent = {name: value for name, value in (usual | headers).items() if value is not None}
        method = method or ("GET" if body is None else "POST")
        body = json.dumps(body) if isinstance(body, dict | list) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as connection:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            response.text = response.read().decode()
        if response.headers["content-type"] == "application/json":
            response.json = json.loads(response.text)
        return response

    def id(self, name):
        return self.graph.get("person", email=f"{name}@example.org").id

    def verdict(self, verdict, left, right, **more):
        ids = {"left": self.id(left), "right": self.id(right)}
        return {"verdict": verdict, "type": "person", **ids, **more}

    def decisions(self, *columns):
        return [tuple(row[c] for c in columns) for row in self.graph.decisions().to_pylist()]
