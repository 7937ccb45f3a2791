"""Ingesting a union gives each side's own graph, but for the declared renames and fusions.

The expected graph comes from each side's own export, with the fusions worked out here.
"""

import json
import random
from collections import defaultdict

import pytest

from onefold import load_manifest
from tests.support.command import onefold
from tests.union.sides import edge, graph, keyed, merge, save, side, tables

PROPERTIES = ["colour", "size", "note"]
KEYS = ["1", "2", "3", "4"]


class RandomSide:
    """Three types, two of which may be combined. Every table has every column, to tempt leaks."""

    def __init__(self, name, rng):
        self.name, self.rng = name, rng
        self.types = [f"{name}{letter}" for letter in "ABC"]
        self.members = self.types[: rng.choice([1, 2, 2])]
        self.folded = self.members[1:] if rng.random() < 0.3 else []
        self.key = {kind: rng.choice(["id", "no", f"{kind}_no"]) for kind in self.types}
        self.properties = {kind: rng.sample(PROPERTIES, rng.randint(0, 2)) for kind in self.types}
        self.serials = {
            (kind, key): rng.choice(["", "", "S1", "s1", "S2", "s3"])
            for kind in self.types
            for key in KEYS
        }
        self.resources, self.files, self.edges = {}, {}, {}
        self.sources, self.local_keys, self.unmatched = {}, {}, set()
        rng.choice([self.write_apart, self.write_routed, self.write_in_one_row])()
        for number in range(2):
            rng.choice([self.link, self.link, self.link_routed])(f"{name}_links{number}")
        if rng.random() < 0.4:
            self.attach()

    def manifest(self):
        types = {t: " ".join([self.key[t], "serial", *self.properties[t]]) for t in self.types}
        return side(self.name, types, self.resources, self.edges.values())

    def table(self, name, pipeline, rows):
        rows = [
            {column: f"{name}.{column}.{number}" for column in [*PROPERTIES, "since", "rate"]} | row
            for number, row in enumerate(rows)
        ]
        self.resources[name] = pipeline
        self.files[name] = " ".join(",".join(row) for row in [rows[0], *map(dict.values, rows)])

    def records(self, kind):
        """Each key with its serial number, and one of them again without."""
        return [*((key, self.serials[kind, key]) for key in KEYS), (KEYS[0], "")]

    def declare(self, resource, kind, key, serial):
        if kind in self.members and kind not in self.folded:
            self.sources.setdefault(resource, {})[kind] = {"input": serial}
            self.local_keys.setdefault(resource, {})[kind] = {"field": key, "tag": kind}

    def write_apart(self):
        for kind in self.types:
            column = self.rng.choice([self.key[kind], "ref"])
            step = {"vertex": kind, "from": {self.key[kind]: column} if column == "ref" else {}}
            rows = [{column: key, "serial": serial} for key, serial in self.records(kind)]
            self.table(f"{kind}_rows", [step], rows)
            self.declare(f"{kind}_rows", kind, column, "serial")

    def write_routed(self):
        name = f"{self.name}_rows"
        rows = [
            {"kind": kind.lower() if key < "3" else kind, "serial": serial}
            | dict.fromkeys(self.key.values(), key)
            for kind in self.types
            for key, serial in self.records(kind)
        ]
        strays = [rows[0] | {"kind": kind} for kind in ("Thing", "leftC", "rightC")]
        router = {"type_field": "kind", "type_map": {kind.lower(): kind for kind in self.types}}
        self.table(name, [router], rows + [r for r in strays if r["kind"] not in self.types])
        for kind in self.types:
            self.declare(name, kind, self.key[kind], "serial")

    def write_in_one_row(self):
        name, steps = f"{self.name}_rows", []
        rows = [{} for _ in range(len(KEYS) + 1)]
        for kind in self.types:
            mapping = {self.key[kind]: f"{kind}_ref", "serial": f"{kind}_serial"}
            steps.append({"vertex": kind, "from": mapping})
            for row, record in zip(
                rows, self.rng.sample(self.records(kind), len(rows)), strict=True
            ):
                row.update(zip(mapping.values(), record, strict=True))
            self.declare(name, kind, *mapping.values())
        self.table(name, steps, rows)

    def relation(self, source, target):
        relation = self.rng.choice(["feeds", "backs"])
        properties = self.rng.sample(["since", "rate"], self.rng.randint(0, 2))
        self.edges.setdefault(
            (source, relation, target), edge(source, relation, target, *properties)
        )
        return relation

    def link(self, name):
        source, target = self.rng.choices(self.types, weights=[3, 2, 1], k=2)
        relation = self.relation(source, target)
        steps = [
            {"vertex": kind, "from": {self.key[kind]: column}, "lookup_only": True}
            for kind, column in ((source, "a"), (target, "b"))
        ]
        manner = self.rng.choice(["inferred", "types", "roles", "field"])
        if manner == "types":
            steps.append({"from": source, "to": target, "relation": relation})
        elif manner != "inferred":
            steps = [step | {"role": role} for step, role in zip(steps, "ab", strict=True)]
            named = {"relation": relation} if manner == "roles" else {"relation_field": "how"}
            steps.append({"source_role": "a", "target_role": "b", **named})
        self.table(name, steps, self.pairs())

    def link_routed(self, name):
        relation = self.relation(*self.rng.choices(self.types, weights=[3, 2, 1], k=2))
        steps = [
            {
                "type_field": f"{end}_kind",
                "vertex_from_map": {kind: {self.key[kind]: end} for kind in self.types},
                "lookup_only": True,
            }
            for end in "ab"
        ]
        steps.append({"source_role": "a_kind", "target_role": "b_kind", "relation": relation})
        kinds = [{"a_kind": a, "b_kind": b} for a in self.types for b in self.types]
        self.table(name, steps, [row | ends for ends in kinds for row in self.pairs()[:3]])

    def pairs(self):
        return [
            {"a": self.rng.choice(KEYS), "b": self.rng.choice([*KEYS, "9"]), "how": how}
            for how in ("feeds", "backs", "feeds", "backs", "drives", "other", "")
        ]

    def attach(self):
        kind = self.types[0]
        rows = [{self.key[kind]: key} for key in ("2", "8")]
        self.table(f"{self.name}_extra", [{"vertex": kind}], rows)
        self.unmatched.add((kind, "8"))

    def destination(self, vertex):
        kind, key = vertex
        if kind not in self.members:
            return vertex
        if kind in self.folded:
            return keyed("Thing", local_key=f"{self.name}:{kind}:{key}")
        if serial := self.serials[vertex]:
            return keyed("Thing", serial_key=serial.lower())
        return keyed("Thing", local_key=f"{kind}:{key}")


def merge_file(left, right):
    equivalence = {
        "into": "Thing",
        "allow": ["self_relations", "observation_fusion"],
        "identity": [
            {"name": "serial_key", "sources": left.sources | right.sources},
            {"local_key": left.local_keys | right.local_keys},
        ],
    }
    maps = {}
    for each in (left, right):
        equivalence[each.name] = [kind for kind in each.members if kind not in each.folded]
        maps[each.name] = {"vertices": dict.fromkeys(each.members, "Thing"), "allow_merges": True}
    maps["right"] |= {"relations": {"backs": "drives"}, "allow_dangling_entries": True}
    return {
        "canonical_maps": maps,
        "vertex_equivalences": [equivalence],
        "name_conflict": "union_right",
    }


def declare_genuine(serials):
    """The draw gives one serial number to many things, which an ingest would doubt."""
    union = load_manifest("union.yaml").to_data()
    for vertex in union["schema"]["graph"]["vertex_config"]["vertices"]:
        if vertex["name"] == "Thing":
            vertex["identity_funnel"]["branches"][0]["genuine"] = sorted(serials)
    save("union.yaml", union)


def assert_made_of(found, expected):
    """The same things with the same properties, and each value is one that a side had."""
    assert found.keys() == expected.keys()
    for thing, properties in found.items():
        own = [(name.rpartition("__")[2], value) for name, value in properties.items()]
        own = [(name, value) for name, value in own if name not in ("serial_key", "local_key")]
        assert {name for name, _ in own} == expected[thing].keys(), thing
        assert all(value in expected[thing][name] for name, value in own), thing


@pytest.mark.parametrize("seed", range(6))
def test_the_union_gives_each_sides_own_graph(seed):
    rng = random.Random(seed)
    sides = [RandomSide(name, rng) for name in ("left", "right")]
    tables(**sides[0].files, **sides[1].files)
    merge(*(each.manifest() for each in sides), merge_file(*sides))
    declare_genuine({serial for each in sides for serial in each.serials.values() if serial})

    vertices, edges = (defaultdict(lambda: defaultdict(set)) for _ in range(2))
    for each in sides:
        own_vertices, own_edges = graph(f"{each.name}.yaml")
        assert each.unmatched <= own_vertices.keys()
        things = [
            (vertices[each.destination(vertex)], properties)
            for vertex, properties in own_vertices.items()
            if vertex not in each.unmatched
        ]
        for (source, relation, target), properties in own_edges.items():
            relation = "drives" if (each.name, relation) == ("right", "backs") else relation
            ends = each.destination(source), relation, each.destination(target)
            things.append((edges[ends], properties))
        for values, properties in things:
            for name, value in properties.items():
                values[name].add(value)

    summary = onefold("ingest", "union.yaml", "--store", "union.yaml.store", "--json").stdout
    unresolved = json.loads(summary)["vertices"]["Thing"]["unresolved"]
    assert unresolved == sum(len(each.unmatched) for each in sides)
    found_vertices, found_edges = graph()
    assert_made_of(found_vertices, vertices)
    assert_made_of(found_edges, edges)
