"""Seeded inputs. Each generator writes a manifest and its files, and gives the counts to expect."""

import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_GIVEN = ["Ada", "Bao", "Chidi", "Dana", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun", "Kaia"]
_FAMILY = ["Abara", "Berg", "Costa", "Dietz", "Endo", "Faber", "Gill", "Holt", "Ito", "Jovic"]
_COUNTRIES = ["GB", "US", "DE", "FR", "NG", "JP", "BR"]

PARTY_FIELDS = ["email", "phone", "country", "name", "dob", "city"]
PARTY_BRANCHES = {"email": ["email"], "phone": ["phone", "country"], "weak": ["name", "dob"]}


def write_manifest(
    folder: Path,
    vertices: list[dict[str, Any]],
    pipelines: dict[str, list[dict[str, Any]]],
    edges: Iterable[dict[str, Any]] = (),
    name: str = "manifest.yaml",
) -> None:
    """Each resource reads the files in `data` whose names start with its own."""
    graph = {"vertex_config": {"vertices": vertices}, "edge_config": {"edges": list(edges)}}
    connectors = [{"regex": f"^{r}", "sub_path": "data", "resource_name": r} for r in pipelines]
    manifest = {
        "schema": {"metadata": {"name": "bench", "version": "1.0.0"}, "graph": graph},
        "ingestion_model": {
            "resources": [{"name": r, "pipeline": p} for r, p in pipelines.items()]
        },
        "bindings": {"connectors": connectors},
    }
    (folder / "data").mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(manifest, indent=1))


def party_manifest(
    folder: Path,
    order: Iterable[str] = PARTY_BRANCHES,
    link: bool = False,
    name: str = "manifest.yaml",
) -> None:
    branches: list[dict[str, Any]] = [{"id": b, "fields": PARTY_BRANCHES[b]} for b in order]
    for branch in branches[1:] if link else ():
        branch["link"] = True
    party = {"name": "party", "properties": PARTY_FIELDS, "identity_funnel": {"branches": branches}}
    write_manifest(folder, [party], {"parties": [{"vertex": "party"}]}, name=name)


def parties(
    folder: Path, rows: int, link: bool = False, files: int = 1, accent: str = "", seed: int = 1
) -> dict[str, int]:
    """Rows about half as many people, each with some of three identifiers.

    Gives the number of `vertices` without links, and with them: `linked`.
    """
    party_manifest(folder, link=link)
    chance = random.Random(seed)
    people = max(1, rows // 2)
    keyed, linked = bytearray(people), bytearray(people)
    for file in range(files):
        with (folder / f"data/parties-{file:05}.csv").open("w", encoding="utf-8") as out:
            out.write(",".join(PARTY_FIELDS) + "\n")
            for _ in range(file, rows, files):
                p = chance.randrange(people)
                email = f"user{accent}{p}@example.org" if chance.random() < 0.6 else ""
                phone = f"+44{7_000_000_000 + p}" if chance.random() < 0.7 else ""
                name = f"{_GIVEN[p % 11]}{accent} {_FAMILY[p % 10]}-{p:x}"
                dob = f"{1940 + p % 61}-{1 + p % 12:02}-{1 + p % 28:02}"
                out.write(
                    f"{email},{phone},{_COUNTRIES[p % 7]},{name},{dob},Town"
                    f" {chance.randrange(900)}\n"
                )
                keyed[p] |= 1 if email else 2 if phone else 4
                linked[p] = 1
    return {"vertices": sum(map(int.bit_count, keyed)), "linked": sum(linked)}


def orders(folder: Path, rows: int, seed: int = 2) -> dict[str, int]:
    """Nested orders, whose customers' addresses vary in case and padding."""
    normalise = {"module": "graflo.util.transform", "foo": "normalized_key", "input": ["email"]}
    vertices = [
        {"name": "order", "properties": ["order_id", "placed", "total"], "identity": ["order_id"]},
        {"name": "customer", "properties": ["email", "name"], "identity": ["email"]},
        {"name": "product", "properties": ["sku", "title"], "identity": ["sku"]},
    ]
    edges: list[dict[str, Any]] = [
        {"source": "customer", "target": "order", "relation": "placed"},
        {"source": "order", "target": "product", "relation": "contains", "properties": ["qty"]},
    ]
    pipeline: list[dict[str, Any]] = [
        {"vertex": "order"},
        {
            "key": "customer",
            "pipeline": [{"transform": {"call": normalise}}, {"vertex": "customer"}],
        },
        {"key": "items", "pipeline": [{"vertex": "product"}]},
    ]
    write_manifest(folder, vertices, {"orders": pipeline}, edges)
    chance = random.Random(seed)
    customers, products, lines = set(), set(), 0
    with (folder / "data/orders.jsonl").open("w") as out:
        for number in range(rows):
            who = chance.randrange(max(1, rows // 4))
            email = chance.choice(
                ["user{}@example.org", " User{}@Example.org", "USER{}@EXAMPLE.ORG "]
            )
            skus = chance.sample(range(5000), chance.randint(1, 4))
            order = {
                "order_id": f"O{number}",
                "placed": f"2026-{1 + number % 12:02}-{1 + number % 28:02}",
                "total": chance.randrange(100, 90_000) / 100,
                "customer": {
                    "email": email.format(who),
                    "name": f"{_GIVEN[who % 11]} {_FAMILY[who % 10]}",
                },
                "items": [
                    {"sku": f"S{s}", "title": f"Product {s}", "qty": chance.randint(1, 9)}
                    for s in skus
                ],
            }
            out.write(json.dumps(order) + "\n")
            customers.add(who)
            products.update(skus)
            lines += len(skus)
    return {"vertices": rows + len(customers) + len(products), "edges": rows + lines}


def chain(folder: Path, links: int, seed: int = 3) -> dict[str, int]:
    """Records that join into one vertex only through each other, in a shuffled order."""
    branches = [
        {"id": "a", "fields": ["a"], "limit": links + 1},
        {"id": "b", "fields": ["b"], "link": True},
    ]
    vertex = {"name": "thing", "identity_funnel": {"branches": branches}}
    write_manifest(folder, [vertex], {"chain": [{"vertex": "thing"}]})
    rows = [f"a{(i + 1) // 2},b{i // 2}\n" for i in range(2 * links)]
    random.Random(seed).shuffle(rows)
    (folder / "data/chain.csv").write_text("a,b\n" + "".join(rows))
    return {"vertices": 1}
